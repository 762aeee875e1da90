//! Notices a process that uses CUDA without the injected library, of which the driver says nothing.

use std::collections::BTreeMap;
use std::fs;

use crate::install::LIBRARY;

/// CUDA opens this, and NVML does not.
const COMPUTE_DEVICE: &str = "nvidia-uvm";

/// Looks at `root` and all that descend from it, and says which is not being recorded.
pub fn find(root: u32) -> Option<String> {
    let mut children = BTreeMap::<u32, Vec<u32>>::new();
    for entry in fs::read_dir("/proc").ok()?.flatten() {
        let pid = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if let Some((pid, parent)) = pid.and_then(|pid| Some((pid, parent_of(pid)?))) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut family = vec![root];
    while let Some(pid) = family.pop() {
        if uses_cuda(pid) && lacks_library(pid) && uses_cuda(pid) {
            return Some(format!(
                "process {pid} used CUDA, but the driver did not load the injected library into it; \
                 a container, sudo or a cleared environment may be in between, so run kerntime inside it"
            ));
        }
        family.extend(children.remove(&pid).unwrap_or_default());
    }
    None
}

fn parent_of(pid: u32) -> Option<u32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before it may hold anything, parentheses too.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?.parse().ok()
}

fn uses_cuda(pid: u32) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors
        .flat_map(|entry| fs::read_link(entry.path()))
        .any(|file| file.ends_with(COMPUTE_DEVICE))
}

fn lacks_library(pid: u32) -> bool {
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    maps.contains("libcuda.so") && !maps.contains(LIBRARY)
}
