//! The inside of a string: its escapes, its faults and its value.

use crate::{Damage, Fault};

/// The UTF-16 unit that the escape at the start of `text` stands for, and the escape's length.
pub(crate) fn escape(text: &[u8]) -> Option<(u16, usize)> {
    let byte = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'u' => {
            let add_digit = |unit, &byte| Some(unit << 4 | char::from(byte).to_digit(16)? as u16);
            return Some((text.get(2..6)?.iter().try_fold(0, add_digit)?, 6));
        }
        _ => return None,
    };
    Some((byte.into(), 2))
}

/// Notes each kind of fault in `content` once.
pub(crate) fn audit(content: &[u8], damage: &mut Damage) {
    if content.iter().any(|&byte| byte < b' ') {
        damage.note(Fault::ControlCharacter);
    }
    if str::from_utf8(content).is_err() {
        damage.note(Fault::InvalidUnicode);
    }
    let (mut quote, mut backslash) = (false, false);
    let mut rest = content;
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        let escaped = (rest[at] == b'\\').then(|| escape(&rest[at..]));
        quote |= escaped.is_none();
        backslash |= escaped == Some(None);
        rest = &rest[at + escaped.flatten().map_or(1, |(_, len)| len)..];
    }
    if quote {
        damage.note(Fault::UnescapedQuote);
    }
    if backslash {
        damage.note(Fault::UnescapedBackslash);
    }
}

/// The string's value. One invalid escape shows that its writer escaped nothing, so that all its
/// backslashes stand for themselves, as in `C:\temp\model.py`.
#[inline(never)]
pub(crate) fn decode(content: &[u8]) -> String {
    let text = String::from_utf8_lossy(content);
    unescape(&text).unwrap_or_else(|| text.into_owned())
}

fn unescape(mut text: &str) -> Option<String> {
    let mut value = String::with_capacity(text.len());
    while let Some(at) = text.find('\\') {
        value.push_str(&text[..at]);
        text = &text[at..];
        // Escapes in a row are decoded together, since two may be one surrogate pair.
        let mut units = Vec::new();
        while text.starts_with('\\') {
            let (unit, len) = escape(text.as_bytes())?;
            units.push(unit);
            text = &text[len..];
        }
        value.push_str(&String::from_utf16_lossy(&units));
    }
    Some(value + text)
}
