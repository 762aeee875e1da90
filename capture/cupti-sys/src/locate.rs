//! Finds the CUPTI that this process uses, or would use.
//!
//! A copy that is already mapped always wins, because opening another maps a second CUPTI.

use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{CUPTI_SUCCESS, Cupti};

pub const INSTALL_ADVICE: &str = "install it with `pip install nvidia-cuda-cupti-cu12` \
    (`nvidia-cuda-cupti` for CUDA 13), or name a libcupti.so with --cupti";

/// Newest first, with the major version of CUDA that the driver must support.
const SONAMES: [(&str, u32); 3] =
    [("libcupti.so.13", 13), ("libcupti.so.12", 12), ("libcupti.so.11.8", 11)];
/// The API version of CUPTI 11.8. Earlier records are shorter than those that we read.
const OLDEST_VERSION: u32 = 18;

pub struct Found {
    /// Never unloaded: CUPTI leaves threads and callbacks behind.
    pub library: &'static Cupti,
    pub path: PathBuf,
    /// What `cuptiGetVersion` says.
    pub version: u32,
}

/// `driver_version` is that of `cuDriverGetVersion`; a newer CUPTI than the driver cannot work.
pub fn find_cupti(chosen: Option<&Path>, driver_version: Option<u32>) -> Result<Found, String> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    if let Some(path) = mapped(&maps, "libcupti").or(chosen) {
        return open(path);
    }

    let newest = driver_version.map_or(u32::MAX, |version| version / 1000);
    let sonames = || SONAMES.iter().filter(|(_, major)| *major <= newest).map(|(name, _)| name);
    let folders = folders(mapped(&maps, "libcudart"));
    let files = folders.iter().flat_map(|folder| sonames().map(|name| folder.join(name)));
    let mut first_failure = None;
    for path in files.filter(|path| path.is_file()) {
        match open(&path) {
            Ok(found) => return Ok(found),
            Err(why) => first_failure = first_failure.or(Some(why)),
        }
    }
    sonames().find_map(|name| open(Path::new(name)).ok()).ok_or_else(|| {
        first_failure.unwrap_or_else(|| "no CUPTI that suits the driver was found".to_owned())
    })
}

fn open(path: &Path) -> Result<Found, String> {
    // SAFETY: CUPTI's initialisers are sound, and the bindings come from its header.
    let library = unsafe { Cupti::new(path) };
    let library = library.map_err(|error| format!("CUPTI cannot be loaded: {}", explain(error)))?;
    let library = &*Box::leak(Box::new(library));
    let (name, mut version) = (path.display(), 0);
    let get_version =
        library.cuptiGetVersion.as_ref().map_err(|_| format!("{name} is no CUPTI"))?;
    // SAFETY: the pointer is to a live integer.
    match unsafe { get_version(&mut version) } {
        CUPTI_SUCCESS if version >= OLDEST_VERSION => {
            Ok(Found { library, path: path.to_owned(), version })
        }
        CUPTI_SUCCESS => Err(format!("{name} is older than CUPTI 11.8")),
        code => Err(format!("{name} does not work with this driver (error {code})")),
    }
}

/// The loader's own words, which libloading keeps as the source of its error.
pub(crate) fn explain(error: libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

/// Wheels rename the libraries that they bundle, as in `libcupti-1a2b3c.so.12`.
fn mapped<'a>(maps: &'a str, library: &str) -> Option<&'a Path> {
    let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    let is_library = |path: &&str| {
        let rest = path.rsplit('/').next().and_then(|name| name.strip_prefix(library));
        rest.is_some_and(|rest| rest.starts_with(['.', '-']) && rest.contains(".so"))
    };
    paths.filter(is_library).map(Path::new).next()
}

/// Where to look, from the workload's own CUDA out to the host's toolkit.
fn folders(cudart: Option<&Path>) -> Vec<PathBuf> {
    // The program as it was named, since a virtual environment's Python is a link out of it.
    let program = env::args_os().next().map(PathBuf::from);
    let name = program.as_deref().and_then(Path::file_name);
    let environments = environment_libs(program.as_deref());
    let mut folders = Vec::new();
    // A later `import torch` gets the CUPTI that we open, and fails on an older one than its own.
    if name.is_some_and(is_python) {
        folders.extend(environments.iter().flat_map(|lib| wheels_in(lib)));
    }
    if let Some(beside) = cudart.and_then(Path::parent) {
        let places = ["", "../../cuda_cupti/lib", "../extras/CUPTI/lib64"];
        folders.extend(places.map(|place| beside.join(place)));
    }
    folders.extend(list("LD_LIBRARY_PATH").into_iter().filter(|folder| folder.is_absolute()));
    for lib in environments {
        folders.extend(wheels_in(&lib));
        folders.push(lib);
    }
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable).map(PathBuf::from);
    for toolkit in toolkits.chain(["/usr/local/cuda".into()]) {
        folders.extend(["extras/CUPTI/lib64", "lib64"].map(|place| toolkit.join(place)));
    }
    folders
}

/// The `lib` folders of the Python environments that may be in use, the likeliest first.
fn environment_libs(program: Option<&Path>) -> Vec<PathBuf> {
    let python =
        list("PATH").iter().map(|folder| folder.join("python3")).find(|path| path.exists());
    let prefix_of = |program: Option<&Path>| Some(program?.parent()?.parent()?.to_owned());
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| variable(name).map(Into::into));
    let prefixes =
        [prefix_of(program)].into_iter().chain(named).chain([prefix_of(python.as_deref())]);
    prefixes.flatten().map(|prefix| prefix.join("lib")).collect()
}

fn wheels_in(lib: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(lib).into_iter().flatten().flatten();
    let mut folders = Vec::new();
    for python in entries.filter(|entry| is_python(&entry.file_name())) {
        for packages in ["site-packages", "dist-packages"] {
            let nvidia = python.path().join(packages).join("nvidia");
            folders.extend(["cu13/lib", "cuda_cupti/lib"].map(|place| nvidia.join(place)));
        }
    }
    folders
}

fn is_python(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"python")
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn list(name: &str) -> Vec<PathBuf> {
    variable(name).iter().flat_map(env::split_paths).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_library_is_known_by_its_file_name() {
        let maps = "7f00-7f01 r--p 0 08:01 1   /opt/libcupti.so.d/libc.so.6\n\
                    7f01-7f02 r--p 0 08:01 2   /opt/libcupti_helper.so\n\
                    7f02-7f03 rw-p 0 00:00 0   [heap]\n\
                    7f03-7f04 r--p 0 08:01 3   /my env/torch.libs/libcupti-1a2b.so.12\n";
        let expected = Path::new("/my env/torch.libs/libcupti-1a2b.so.12");
        assert_eq!(mapped(maps, "libcupti"), Some(expected));
        assert_eq!(mapped(maps, "libcudart"), None);
    }
}
