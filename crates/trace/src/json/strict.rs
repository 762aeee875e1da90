//! Skips one valid JSON value (RFC 8259), quickly.
//!
//! `None` means "not sure", whether the text is damaged, unusual or about to end: the tolerant
//! parser then decides. So nothing here may accept what that parser would repair.

use super::{Kind, Token, simd, skip_space, string};

/// The value that starts exactly at `start`, nested no deeper than `depth`.
#[inline(always)]
pub(crate) fn value(text: &[u8], start: usize, depth: usize) -> Option<Token> {
    let window = simd::window(text, start)?;
    let (end, kind) = match window[0] {
        b'"' => string(text, start)?,
        b'0'..=b'9' => (start + number_len(window)?, Kind::Word),
        b'[' | b'{' => (nested(text, start, depth.checked_sub(1)?)?, Kind::Nested),
        _ => (start + rare_word_len(text, start)?, Kind::Word),
    };
    Some(Token { start, end, kind })
}

/// An unsigned number. An exponent is left to the caller, who finds no delimiter there.
#[inline(always)]
fn number_len(window: &simd::Window) -> Option<usize> {
    let stops = simd::non_digits(window);
    let whole = stops.trailing_zeros() as usize;
    if whole == 0 || (window[0] == b'0' && whole > 1) {
        return None;
    }
    if *window.get(whole)? != b'.' {
        return Some(whole);
    }
    let end = (stops & (stops - 1)).trailing_zeros() as usize;
    (end > whole + 1 && end < simd::WIDTH).then_some(end)
}

fn rare_word_len(text: &[u8], start: usize) -> Option<usize> {
    match text[start..] {
        [b'-', ..] => Some(1 + number_len(simd::window(text, start + 1)?)?),
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(5),
        _ => None,
    }
}

#[inline(always)]
fn string(text: &[u8], start: usize) -> Option<(usize, Kind)> {
    let at = next_special(text, start + 1)?;
    if text[at] == b'"' {
        Some((at + 1, Kind::PlainString))
    } else {
        Some((encoded_string_end(text, start, at)?, Kind::EncodedString))
    }
}

#[inline(always)]
fn next_special(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let special = simd::special_in_string(simd::window(text, at)?);
        if special != 0 {
            return Some(at + special.trailing_zeros() as usize);
        }
        at += simd::WIDTH;
    }
}

#[inline(never)]
fn encoded_string_end(text: &[u8], start: usize, mut at: usize) -> Option<usize> {
    loop {
        at += match text[at] {
            b'"' => return str::from_utf8(&text[start..at]).is_ok().then_some(at + 1),
            b'\\' => string::escape(&text[at..])?.1,
            0x80.. => 1,
            _ => return None,
        };
        at = next_special(text, at)?;
    }
}

#[inline(never)]
fn nested(text: &[u8], start: usize, depth: usize) -> Option<usize> {
    let close = if text[start] == b'[' { b']' } else { b'}' };
    let mut at = skip_space(text, start + 1);
    if *text.get(at)? == close {
        return Some(at + 1);
    }
    loop {
        if close == b'}' {
            at = member_value_start(text, at)?;
        }
        at = skip_space(text, value(text, at, depth)?.end);
        match *text.get(at)? {
            b',' => at = skip_space(text, at + 1),
            byte => return (byte == close).then_some(at + 1),
        }
    }
}

fn member_value_start(text: &[u8], key: usize) -> Option<usize> {
    if *text.get(key)? != b'"' {
        return None;
    }
    let colon = skip_space(text, string(text, key)?.0);
    (*text.get(colon)? == b':').then(|| skip_space(text, colon + 1))
}
