//! Keeps text from a trace inert, whatever reads the output.

/// Characters that steer a terminal, break a line or reorder the text around them.
pub(crate) fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with anything that a terminal would obey spelled out as an escape.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Inline text for GitHub's Markdown: no markup, HTML, link, mention or end of a table cell.
pub(crate) fn markdown(text: &str) -> String {
    let characters = Vec::from_iter(printable(text).chars());
    let mut safe = String::with_capacity(text.len());
    for (at, &character) in characters.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |before| characters[before]);
        let after = characters.get(at + 1).copied().unwrap_or(' ');
        let needs_backslash = match character {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' => true,
            '_' | '#' => !(before.is_alphanumeric() && after.is_alphanumeric()),
            '(' => before == ']',
            ':' => after != ' ',
            '.' => before.eq_ignore_ascii_case(&'w') && after != ' ',
            _ => false,
        };
        match character {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // GitHub finds mentions after unescaping; a word joiner is invisible and stops it.
            '@' => safe.push_str("@&#8288;"),
            _ => safe.extend(needs_backslash.then_some('\\').into_iter().chain([character])),
        }
    }
    safe
}

/// A CSV cell that no spreadsheet runs as a formula, even one that splits cells at semicolons.
pub(crate) fn spreadsheet(text: &str) -> String {
    let text = printable(text);
    let parts = text.split(';').map(|part| {
        let start = part
            .trim_start_matches(|character: char| character.is_whitespace() || character == '"');
        let is_formula = start.len() > 1 && start.starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    });
    Vec::from_iter(parts).join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminals_get_no_commands() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn markdown_gets_no_markup() {
        for (text, safe) in [
            ("gemm_tile ProfilerStep#3 a.json", "gemm_tile ProfilerStep#3 a.json"),
            ("a|b<img>", r"a\|b&lt;img&gt;"),
            ("![x](http://www.x)", r"!\[x\]\(http\://www\.x)"),
            ("__b__ *i* `c` #1 @all", r"\_\_b\_\_ \*i\* \`c\` \#1 @&#8288;all"),
        ] {
            assert_eq!(markdown(text), safe);
        }
    }

    #[test]
    fn spreadsheets_get_no_formulas() {
        for (text, safe) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("a;-2+3", "a;'-2+3"),
            ("\t=1", r"\t=1"),
            ("-", "-"),
            ("a-b", "a-b"),
        ] {
            assert_eq!(spreadsheet(text), safe);
        }
    }
}
