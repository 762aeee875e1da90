//! A JSON parser that repairs what profilers get wrong, and counts each repair.

use super::lookahead::{Place, Text};
use super::{Kind, Stop, Token, is_space, string};
use crate::{Damage, Fault};

pub(crate) struct Parser<'a> {
    text: Text<'a>,
    depth_left: usize,
    pub at: usize,
    /// The repairs so far. They count only if the value is read to its end.
    pub damage: Damage,
}

impl<'a> Parser<'a> {
    pub fn new(text: Text<'a>, at: usize, max_depth: usize) -> Self {
        Self { text, depth_left: max_depth, at, damage: Damage::default() }
    }

    /// Moves to the next byte that is not white space.
    pub fn peek(&mut self) -> Result<u8, Stop> {
        let byte;
        (byte, self.at) = self.text.next(self.at)?;
        Ok(byte)
    }

    /// Moves past one value of any kind.
    pub fn value(&mut self, place: Place) -> Result<Token, Stop> {
        let first = self.peek()?;
        let start = self.at;
        let kind = match first {
            b'"' => self.string(place)?,
            b'{' => self
                .object(|parser, _| parser.value(Place::Member).map(drop))
                .map(|()| Kind::Nested)?,
            b'[' => self
                .array(|parser| parser.value(Place::Element).map(drop))
                .map(|()| Kind::Nested)?,
            b',' | b'}' => {
                self.damage.note(Fault::MissingValue);
                Kind::Absent
            }
            _ => self.word(place)?,
        };
        Ok(Token { start, end: self.at, kind })
    }

    /// Reads the object that opens here. `member` gets each key and must move past its value.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &[u8]) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.list(b'}', |parser| {
            let key = parser.key()?;
            member(parser, &key)
        })
    }

    /// Moves past a key and its colon.
    pub fn key(&mut self) -> Result<std::borrow::Cow<'a, [u8]>, Stop> {
        if self.peek()? != b'"' {
            return Err(Stop::Malformed);
        }
        let key;
        (key, self.at) = self.text.key(self.at)?.ok_or(Stop::Malformed)?;
        Ok(match self.audit(key) {
            Kind::PlainString => key.into(),
            _ => string::decode(key).into_bytes().into(),
        })
    }

    /// Moves past one value, and writes it to `json` with its faults repaired. What is nested
    /// deeper than `levels` becomes `null`.
    pub fn rewrite(&mut self, place: Place, levels: usize, json: &mut Vec<u8>) -> Result<(), Stop> {
        let open = self.peek()?;
        if !matches!(open, b'{' | b'[') || levels == 0 {
            let token = self.value(place)?;
            match token.kind {
                Kind::Absent | Kind::Nested => json.extend(b"null"),
                Kind::Word if is_valid_word(token.content(self.text.bytes)) => {
                    json.extend(token.content(self.text.bytes))
                }
                _ => write_string(&token.utf8(self.text.bytes), json),
            }
            return Ok(());
        }
        json.push(open);
        if open == b'{' {
            self.object(|parser, key| {
                write_string(key, json);
                json.push(b':');
                parser.rewrite(Place::Member, levels - 1, json).map(|()| json.push(b','))
            })?;
        } else {
            self.array(|parser| {
                parser.rewrite(Place::Element, levels - 1, json).map(|()| json.push(b','))
            })?;
        }
        json.pop_if(|last| *last == b',');
        json.push(if open == b'{' { b'}' } else { b']' });
        Ok(())
    }

    fn array(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.list(b']', |parser| match parser.peek()? {
            b'}' => Err(Stop::Malformed),
            _ => element(parser),
        })
    }

    fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.depth_left = self.depth_left.checked_sub(1).ok_or(Stop::TooDeep)?;
        self.at += 1;
        let mut separator = Separator::AtStart;
        loop {
            let byte = self.peek()?;
            if byte == b',' {
                separator = separator.after_comma();
                self.at += 1;
                continue;
            }
            if !separator.fits(byte == close) {
                self.damage.note(Fault::MisplacedComma);
            }
            if byte == close {
                self.at += 1;
                self.depth_left += 1;
                return Ok(());
            }
            item(self)?;
            separator = Separator::AfterItem;
        }
    }

    fn string(&mut self, place: Place) -> Result<Kind, Stop> {
        let close = self.text.closing_quote(self.at, place)?;
        let kind = self.audit(&self.text.bytes[self.at + 1..close]);
        self.at = close + 1;
        Ok(kind)
    }

    fn audit(&mut self, content: &[u8]) -> Kind {
        let is_plain = |&byte: &u8| matches!(byte, b' '..0x80) && byte != b'"' && byte != b'\\';
        if content.iter().all(is_plain) {
            return Kind::PlainString;
        }
        string::audit(content, &mut self.damage);
        Kind::EncodedString
    }

    fn word(&mut self, place: Place) -> Result<Kind, Stop> {
        let bytes = self.text.bytes;
        let start = self.at;
        let mut has_comma = false;
        loop {
            match *bytes.get(self.at).ok_or(Stop::Incomplete)? {
                // In an object no digit can follow a comma, unless the comma is in a number.
                b',' if place != Place::Element
                    && bytes[self.at - 1].is_ascii_digit()
                    && bytes.get(self.at + 1).ok_or(Stop::Incomplete)?.is_ascii_digit() =>
                {
                    has_comma = true;
                }
                b',' | b':' | b'"' | b'{' | b'}' | b'[' | b']' => break,
                byte if is_space(byte) => break,
                0 => return Err(Stop::Malformed),
                _ => {}
            }
            self.at += 1;
        }
        match &bytes[start..self.at] {
            [] => return Err(Stop::Malformed),
            _ if has_comma => self.damage.note(Fault::DecimalComma),
            word if !is_valid_word(word) => self.damage.note(Fault::BareWord),
            _ => {}
        }
        Ok(Kind::Word)
    }
}

/// What came since the last item of an array or object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Separator {
    AtStart,
    AfterItem,
    OneComma,
    StrayCommas,
}

impl Separator {
    pub fn after_comma(self) -> Self {
        match self {
            Self::AfterItem => Self::OneComma,
            _ => Self::StrayCommas,
        }
    }

    /// Whether valid JSON allows the closing bracket, or else an item, to come next.
    pub fn fits(self, closes: bool) -> bool {
        match self {
            Self::AtStart => true,
            Self::AfterItem => closes,
            Self::OneComma => !closes,
            Self::StrayCommas => false,
        }
    }
}

fn is_valid_word(word: &[u8]) -> bool {
    matches!(word, b"true" | b"false" | b"null") || after_number(word) == Some(&[])
}

fn after_number(word: &[u8]) -> Option<&[u8]> {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let unsigned = word.strip_prefix(b"-").unwrap_or(word);
    let mut rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned))?;
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => {
            after_digits(exponent)
        }
        _ => Some(rest),
    }
}

fn write_string(utf8: &[u8], json: &mut Vec<u8>) {
    json.push(b'"');
    for &byte in utf8 {
        match byte {
            b'"' | b'\\' | ..b' ' => json.extend(format!("\\u{byte:04x}").bytes()),
            _ => json.push(byte),
        }
    }
    json.push(b'"');
}
