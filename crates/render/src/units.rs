//! Numbers as people read them.

use kerntime_logs::Unit;

/// Stands for a value that is undefined, which is not the same as 0.
pub(crate) const UNKNOWN: &str = "n/a";

pub fn duration(ns: u64) -> String {
    three_digits(ns, ["ns", "µs", "ms", "s"])
}

pub(crate) fn size(bytes: u64) -> String {
    three_digits(bytes, ["B", "kB", "MB", "GB"])
}

/// As nccl-tests counts: a size that was rounded down to fit the ranks reads as the one asked for.
pub(crate) fn binary_size(bytes: u64) -> String {
    let power = ((bytes as f64 * 1.001).log2() / 10.0).clamp(0.0, 4.0) as usize;
    let scaled = bytes as f64 / 1024_f64.powi(power as i32);
    format!("{} {}", (scaled * 100.0).round() / 100.0, ["B", "KiB", "MiB", "GiB", "TiB"][power])
}

fn three_digits(value: u64, units: [&str; 4]) -> String {
    let mut scaled = value as f64;
    let mut unit = 0;
    while scaled >= 999.5 && unit + 1 < units.len() {
        scaled /= 1000.0;
        unit += 1;
    }
    let decimals = match scaled {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{scaled:.decimals$} {}", units[unit])
}

/// Three digits, and no more than four decimals.
pub(crate) fn significant(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

/// Rounding never turns "a little" into none, or "nearly all" into all.
pub(crate) fn percent(ratio: Option<f64>) -> String {
    match ratio {
        None => UNKNOWN.to_owned(),
        Some(ratio) if 0.0 < ratio && ratio < 0.0005 => "<0.1%".to_owned(),
        Some(ratio) if (0.9995..1.0).contains(&ratio) => ">99.9%".to_owned(),
        Some(ratio) => format!("{:.1}%", ratio * 100.0),
    }
}

pub(crate) fn percent_of(part: u64, whole: u64) -> String {
    percent((whole > 0).then(|| part as f64 / whole as f64))
}

pub(crate) fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

pub(crate) fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Ns => duration(value.round() as u64),
        Unit::Ratio => percent(Some(value)),
        Unit::Bytes => size(value.round() as u64),
        Unit::Count => count(value.round() as u64),
        Unit::BytesPerSecond => format!("{:.2} GB/s", value / 1e9),
        Unit::Watts => format!("{value:.0} W"),
        Unit::Celsius => format!("{value:.0} °C"),
        Unit::Number if value >= 1000.0 => count(value.round() as u64),
        Unit::Number => format!("{value:.*}", if value < 10.0 { 3 } else { 1 }),
    }
}

/// A difference; that of two ratios is in percentage points.
pub(crate) fn signed(difference: f64, unit: Unit) -> String {
    match unit {
        // Adding zero turns -0.0 into 0.0.
        Unit::Ratio => format!("{:+.1} pt", (difference * 1000.0).round() / 10.0 + 0.0),
        _ => format!(
            "{}{}",
            if difference < 0.0 { '-' } else { '+' },
            quantity(difference.abs(), unit)
        ),
    }
}

pub(crate) fn relative(before: f64, after: f64) -> String {
    format!("{:+.1}%", (after / before - 1.0) * 100.0)
}

/// "1 step", "1,200 steps".
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as u64), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits() {
        let shown =
            [0, 999, 1_000, 9_996, 999_499, 999_500, 222_442_000, 4_000_000_000_000].map(duration);
        assert_eq!(
            shown,
            ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "999 µs", "1.00 ms", "222 ms", "4000 s"]
        );
    }

    #[test]
    fn only_none_and_all_read_as_0_and_100() {
        let shown =
            [None, Some(0.0), Some(1e-9), Some(0.231), Some(0.99999), Some(1.0)].map(percent);
        assert_eq!(shown, ["n/a", "0.0%", "<0.1%", "23.1%", ">99.9%", "100.0%"]);
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!([7, 1_000, 1_020_003].map(count), ["7", "1,000", "1,020,003"]);
    }
}
