//! Puts values into an argument. Only `{name}` is special, so JSON and `${HOME}` pass unchanged.

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// The error is a name that has no value. A value is never searched for further names.
pub(crate) fn fill<'a>(
    argument: &'a str,
    mut value_of: impl FnMut(&str) -> Option<String>,
) -> Result<String, &'a str> {
    let (mut filled, mut rest) = (String::new(), argument);
    while let Some((before, after)) = rest.split_once('{') {
        filled.push_str(before);
        let name_before = |text: &'a str, end| text.split_once(end).filter(|it| is_name(it.0));
        rest = after;
        if let Some((name, after)) = after.strip_prefix('{').and_then(|it| name_before(it, "}}")) {
            filled.extend(["{", name, "}"]);
            rest = after;
        } else if let Some((name, after)) = name_before(after, "}") {
            match value_of(name) {
                Some(value) => filled.push_str(&value),
                None if before.ends_with('$') => filled.extend(["{", name, "}"]),
                None => return Err(name),
            }
            rest = after;
        } else {
            filled.push('{');
        }
    }
    Ok(filled + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_are_replaced() {
        let filled = |text| fill(text, |name| (name == "n").then(|| "{m} 4".to_owned()));
        assert_eq!(filled("-b={n}x{n}"), Ok("-b={m} 4x{m} 4".to_owned()));
        assert_eq!(filled(r#"{"a":{"b":{n}}}"#), Ok(r#"{"a":{"b":{m} 4}}"#.to_owned()));
        assert_eq!(filled("${HOME} {{n}} {} {"), Ok("${HOME} {n} {} {".to_owned()));
        assert_eq!(filled("{m}"), Err("m"));
    }
}
