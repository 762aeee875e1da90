//! The files that are committed but made by code. A test fails when one is out of date.

use std::fs;
use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use kerntime_report::FullReport;
use kerntime_simulator::Job;
use schemars::generate::SchemaSettings;

const SCHEMA: &str = "docs/report.schema.json";
const SAMPLE: &str = "traces/simulated-training.json.gz";

pub fn run() -> Result<()> {
    fs::write(SCHEMA, schema()?)?;
    let mut sample = GzEncoder::new(Vec::new(), Compression::best());
    sample.write_all(&sample_text())?;
    fs::write(SAMPLE, sample.finish()?)?;
    println!("wrote {SCHEMA} and {SAMPLE}");
    Ok(())
}

fn schema() -> Result<String> {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    Ok(serde_json::to_string_pretty(&generator.into_root_schema_for::<FullReport>())? + "\n")
}

fn sample_text() -> Vec<u8> {
    Job::default().simulate().0
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::shell::root;

    #[test]
    fn the_schema_is_current() {
        let stored = fs::read_to_string(root().join(SCHEMA)).unwrap();
        assert!(stored == schema().unwrap(), "run `cargo xtask generate`");
    }

    #[test]
    fn the_sample_is_current() {
        let mut stored = Vec::new();
        let file = fs::File::open(root().join(SAMPLE)).unwrap();
        flate2::read::GzDecoder::new(file).read_to_end(&mut stored).unwrap();
        assert!(stored == sample_text(), "run `cargo xtask generate`");
    }
}
