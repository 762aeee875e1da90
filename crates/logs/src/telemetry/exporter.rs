//! The Prometheus text of dcgm-exporter: one scrape, or many in a row.
//! See <https://prometheus.io/docs/instrumenting/exposition_formats/>.

use kerntime_notice::Code;

use super::Quantity;
use super::samples::Samples;
use crate::words::quoted;
use crate::{Log, Options, Runs, hosts};

/// DCGM marks a missing value with a number from here up.
const BLANK: f64 = 0x7fff_fff0 as f64;

struct Line<'a> {
    /// Without `DCGM_FI_`.
    name: &'a str,
    labels: Vec<(&'a str, &'a str)>,
    value: f64,
}

pub(crate) fn recognises(head: &str, _: &Options) -> bool {
    head.contains("DCGM_FI_")
        && head.lines().any(|line| parse(hosts::without_prefix(line)).is_some())
}

pub(crate) fn read(log: &Log, _: &Options, runs: &mut Runs) -> Result<(), String> {
    let mut samples = Samples::default();
    for text in log.text.split_inclusive('\n') {
        let (prefix, text) = hosts::prefix(text).map_or((None, text), |it| (Some(it.0), it.1));
        let Some(Line { name, labels, value }) = parse(text) else {
            samples.ragged += usize::from(text.starts_with("DCGM_FI_"));
            continue;
        };
        let label = |key: &str| {
            labels.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|&(_, value)| value)
        };
        // Switches and CPUs have no such label.
        let Some(index) = label("gpu").and_then(|index| index.parse().ok()) else { continue };
        let quantity = match name {
            "DEV_GPU_UTIL" => Some(Quantity::Utilization),
            "DEV_FB_USED" => Some(Quantity::MemoryUsed),
            "DEV_POWER_USAGE" => Some(Quantity::Power),
            "DEV_GPU_TEMP" => Some(Quantity::Temperature),
            _ => None,
        };
        if quantity.is_some() && !text.ends_with('\n') {
            let message = "The last line has no end, so its value may be cut.";
            samples.warnings.insert(Code::CutFile, message);
        }
        if label("GPU_I_ID").is_some() {
            let message = "Each MIG instance counts as a sample of its GPU.";
            samples.warnings.insert(Code::MigInstances, message);
        }
        let host = label("Hostname").or(label("instance")).filter(|host| !host.is_empty());
        let gpu = samples.gpu(host.or(prefix), Some(index));
        gpu.name = gpu.name.take().or_else(|| label("modelName").map(quoted));
        match (quantity, name, Some(value).filter(|&value| value < BLANK)) {
            (Some(quantity), ..) => gpu.add(quantity, Some(value)),
            (_, "DEV_XID_ERRORS", Some(code @ 1.0..)) => {
                gpu.faults.insert(format!("reports XID {code}"));
            }
            (_, "DEV_ROW_REMAP_FAILURE", Some(1.0..)) => {
                gpu.faults.insert("failed to remap a row of memory".to_owned());
            }
            (_, "DEV_ECC_DBE_VOL_TOTAL", Some(1.0..)) => {
                gpu.faults.insert("has uncorrected memory errors".to_owned());
            }
            _ => {}
        }
    }
    samples.finish("dcgm-exporter", log, runs);
    Ok(())
}

/// `DCGM_FI_NAME{key="value",...} value [time]`
fn parse(line: &str) -> Option<Line<'_>> {
    let (name, mut rest) = line.trim_start().strip_prefix("DCGM_FI_")?.split_once('{')?;
    let mut labels = Vec::new();
    loop {
        rest = rest.trim_start_matches([',', ' ']);
        if let Some(after) = rest.strip_prefix('}') {
            let value = after.split_whitespace().next()?.parse().ok()?;
            return Some(Line { name: name.trim_end(), labels, value });
        }
        let (key, value) = rest.split_once("=\"")?;
        let mut is_escaped = false;
        let end = value.find(|letter| {
            let is_end = letter == '"' && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
            is_end
        })?;
        labels.push((key, &value[..end]));
        rest = &value[end + 1..];
    }
}
