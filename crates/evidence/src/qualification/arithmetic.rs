//! The checks that need no file: whether a model's numbers follow from one another.

use super::{IN_WINDOW, MERGED, Model, OBSERVED, PERCENT, RATIO, ROUNDING_US, SUMMED, WINDOW};
use crate::{Check, Status};

const WALL_TIME: &str = "synchronized_wall_time_seconds";

pub(super) fn of_model(model: &Model) -> Vec<Check> {
    let (fields, telemetry) = (&model.json, model.telemetry());
    let number = |key: &str| telemetry[key].as_f64().or(fields[key].as_f64());
    let over = |part: Option<f64>, whole: &str| Some(part? / number(whole)?);
    let samples = number("total_samples");
    // A sample is its context and the one byte that follows.
    let bytes = samples.zip(number("context_length")).map(|(count, length)| count * (length + 1.0));
    let losses = fields["loss_per_microbatch"].as_array().and_then(|losses| {
        Some(losses.iter().map(|loss| loss.as_f64()).sum::<Option<f64>>()? / losses.len() as f64)
    });
    let rules = [
        (telemetry, RATIO, "merged time / window", over(number(MERGED), WINDOW)),
        (
            telemetry,
            PERCENT,
            "100 x ratio",
            number(RATIO).or(over(number(MERGED), WINDOW)).map(|ratio| 100.0 * ratio),
        ),
        (fields, "samples_per_second", "samples / wall time", over(samples, WALL_TIME)),
        (fields, "bytes_per_second", "bytes / wall time", over(bytes, WALL_TIME)),
        (fields, "dataloader_bytes_per_second", "bytes / time", over(bytes, "dataloader_seconds")),
        (fields, "mean_loss", "mean of the losses", losses),
    ];
    let equations = rules.into_iter().filter_map(|(fields, claim, rule, found)| {
        let check = model.near(fields, claim, found?, 0.0)?;
        Some(Check { claim: format!("{claim} = {rule}"), ..check })
    });

    let at_most = |part: &str, whole: &str, tolerance: f64| {
        let (claimed, limit) = number(part).zip(number(whole))?;
        let claim = format!("{part} <= {whole}");
        let check = Check::judged(&model.name, &claim, claimed <= limit + tolerance);
        let check = check.values(telemetry[part].clone(), telemetry[whole].clone());
        Some(match check.status {
            Status::Pass if claimed > limit => check.notable(format!(
                "it is {:.3} µs above, which is the rounding of timestamps in floats",
                claimed - limit
            )),
            _ => check,
        })
    };
    let rounding = number(OBSERVED).unwrap_or(0.0) * ROUNDING_US;
    let bounds = [
        at_most(MERGED, SUMMED, rounding),
        at_most(MERGED, WINDOW, rounding),
        at_most(IN_WINDOW, OBSERVED, 0.0),
    ];
    equations.chain(bounds.into_iter().flatten()).collect()
}
