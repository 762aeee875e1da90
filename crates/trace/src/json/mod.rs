//! JSON at two speeds: [`strict`] skips valid values with SIMD and gives up on anything else,
//! and [`tolerant`] reads what profilers really write. On valid JSON they agree.

pub(crate) mod lookahead;
pub(crate) mod simd;
pub(crate) mod strict;
pub(crate) mod string;
pub(crate) mod tolerant;

/// Where a value is in the text, and what it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Token {
    pub start: usize,
    pub end: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Absent,
    /// A string whose bytes are its value.
    PlainString,
    /// A string that needs [`string::decode`].
    EncodedString,
    /// A number, a literal or a bare word.
    Word,
    /// An array or an object.
    Nested,
}

impl Token {
    /// The value's text; for a string, what is between the quotes.
    #[inline]
    pub fn content(self, text: &[u8]) -> &[u8] {
        let quote = usize::from(self.is_string());
        &text[self.start + quote..self.end - quote]
    }

    #[inline]
    pub fn is_string(self) -> bool {
        matches!(self.kind, Kind::PlainString | Kind::EncodedString)
    }

    /// The content as valid UTF-8, with escapes resolved.
    #[inline(always)]
    pub fn utf8(self, text: &[u8]) -> std::borrow::Cow<'_, [u8]> {
        let content = self.content(text);
        match self.kind {
            Kind::PlainString | Kind::Absent => content.into(),
            Kind::Word | Kind::Nested
                if content.iter().all(|&byte| byte < 0x80 && byte != b'\\') =>
            {
                content.into()
            }
            _ => string::decode(content).into_bytes().into(),
        }
    }
}

/// Why parsing a value stopped short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The answer depends on text that has not arrived.
    Incomplete,
    /// No repair is unambiguous.
    Malformed,
    TooDeep,
}

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// The first position from `at` on that holds no white space, or the end of the text.
#[inline]
pub(crate) fn skip_space(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| is_space(byte)) {
        at += 1;
    }
    at
}
