//! The values of options, as users type them on a command line or in the page.

use bytesize::ByteSize;

use crate::collectives::{COLLECTIVES, collective_named};

pub fn parse_collective(text: &str) -> Result<String, String> {
    let name = collective_named(text).map(str::to_owned);
    name.ok_or_else(|| format!("expected one of {}", COLLECTIVES.join(", ")))
}

/// `1G` is 1 GiB, as it is to nccl-tests.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let is_short = text.ends_with(['K', 'M', 'G', 'k', 'm', 'g']);
    let size = format!("{text}{}", if is_short { "iB" } else { "" }).parse::<ByteSize>();
    size.map(|size| size.as_u64()).map_err(|_| "expected a size such as 256MiB or 8G")
}

pub fn parse_ranks(text: &str) -> Result<(String, u64), &'static str> {
    let (scenario, ranks) = text.rsplit_once('=').unwrap_or(("*", text));
    let ranks = ranks.trim().parse().ok().filter(|&ranks| ranks > 0);
    Ok((scenario.trim().to_owned(), ranks.ok_or("expected a scenario and its ranks: dual-*=16")?))
}

pub fn parse_count(text: &str) -> Result<u64, &'static str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = match &*text[number.len()..].to_ascii_uppercase() {
        "" => Some(""),
        "K" => Some("e3"),
        "M" => Some("e6"),
        "B" | "G" => Some("e9"),
        "T" => Some("e12"),
        _ => None,
    };
    let count = power.and_then(|power| format!("{number}{power}").parse::<f64>().ok());
    let count = count.filter(|count| (1.0..9e15).contains(count) && count.fract() == 0.0);
    count.map(|count| count as u64).ok_or("expected a count, such as 124439808, 350M or 8.03B")
}
