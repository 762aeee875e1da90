//! Picks values out of a line, wherever a launcher's prefix has pushed them.

pub(crate) fn after<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    Some(&line[before(line, mark)?.len() + mark.len()..])
}

pub(crate) fn before<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    // `contains` is much the faster, and nearly always ends it.
    Some(line.contains(mark).then(|| line.split_once(mark))??.0)
}

/// The finite number at the start of `text`, and what follows it. Commas may group its digits.
pub(super) fn leading_number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim_start();
    let end = text.find(|it: char| !it.is_ascii_digit() && !",.+-eE".contains(it));
    let digits =
        text[..end.unwrap_or(text.len())].trim_end_matches(|it: char| !it.is_ascii_digit());
    let number = digits.replace(',', "").parse::<f64>().ok()?;
    number.is_finite().then(|| (number, &text[digits.len()..]))
}

pub(super) fn number_after(line: &str, mark: &str) -> Option<f64> {
    Some(leading_number(after(line, mark)?)?.0)
}

pub(super) fn count_after(line: &str, mark: &str) -> Option<u64> {
    number_after(line, mark).and_then(count)
}

/// A whole number above 0.
pub(crate) fn count(number: f64) -> Option<u64> {
    ((1.0..9e15).contains(&number) && number.fract() == 0.0).then_some(number as u64)
}

/// `number` of a unit that holds `size` of the smallest, if that comes to at least one.
pub fn scaled(number: f64, size: f64) -> Option<u64> {
    count((number * size).round())
}

/// Makes JSON of what Python's `json`, or a format string, writes for a loss that has diverged.
pub fn quote_non_finite(json: &str) -> String {
    let words = ["NaN", "-Infinity", "Infinity", "nan", "-nan", "inf", "-inf"].into_iter();
    let spellings = words.filter(|word| json.contains(word));
    let spellings = spellings.flat_map(|word| [format!("\": {word}"), format!("\":{word}")]);
    spellings.fold(json.to_owned(), |json, spelling| json.replace(&spelling, "\":\"nan\""))
}

pub(crate) const MIB: f64 = (1 << 20) as f64;
pub const GIB: f64 = (1 << 30) as f64;
