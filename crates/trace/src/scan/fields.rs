//! The fields of an event that the analysis uses, and the general way to find them.

use std::ops::{Index, IndexMut};

use crate::json::lookahead::Place;
use crate::json::tolerant::Parser;
use crate::json::{Kind, Stop, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Phase,
    Category,
    Name,
    Process,
    Start,
    Duration,
    Device,
    Correlation,
    Collective,
    /// Every other value lands here, which spares the fast path a branch.
    Unused,
}

impl Field {
    fn of_event_key(key: &[u8]) -> Self {
        match key {
            b"ph" => Self::Phase,
            b"cat" => Self::Category,
            b"name" => Self::Name,
            b"pid" => Self::Process,
            b"ts" => Self::Start,
            b"dur" => Self::Duration,
            _ => Self::Unused,
        }
    }

    fn of_argument_key(key: &[u8]) -> Self {
        match key {
            b"device" => Self::Device,
            b"correlation" => Self::Correlation,
            b"Collective name" => Self::Collective,
            _ => Self::Unused,
        }
    }
}

/// Where each field of one event is in the text.
#[derive(Default)]
pub(crate) struct Fields([Token; Field::Unused as usize + 1]);

impl Index<Field> for Fields {
    type Output = Token;

    #[inline(always)]
    fn index(&self, field: Field) -> &Token {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Fields {
    #[inline(always)]
    fn index_mut(&mut self, field: Field) -> &mut Token {
        &mut self.0[field as usize]
    }
}

/// An event as the tolerant parser read it.
#[derive(Default)]
pub(super) struct ParsedEvent {
    pub fields: Fields,
    /// Its values in order, for learning its layout; `None` if that layout must not be learnt.
    pub values: Option<Vec<(Field, Token)>>,
    has_repeated_field: bool,
}

impl ParsedEvent {
    /// Events with more values are too rare to be worth a layout.
    const MAX_VALUES: usize = 128;

    pub fn parse(parser: &mut Parser) -> Result<Self, Stop> {
        let mut event = Self { values: Some(Vec::with_capacity(32)), ..Self::default() };
        parser.object(|parser, key| {
            if key == b"args" {
                if parser.peek()? == b'{' {
                    return parser.object(|parser, key| {
                        parser
                            .value(Place::Member)
                            .map(|token| event.set(Field::of_argument_key(key), token))
                    });
                }
                // A layout that skips `args` would skip the real arguments of later events.
                event.values = None;
            }
            parser.value(Place::EventMember).map(|token| event.set(Field::of_event_key(key), token))
        })?;
        if !parser.damage.is_empty() {
            // A repair that yields a field twice has probably joined two events.
            if event.has_repeated_field {
                return Err(Stop::Malformed);
            }
            event.values = None;
        }
        Ok(event)
    }

    fn set(&mut self, field: Field, token: Token) {
        self.has_repeated_field |=
            field != Field::Unused && self.fields[field].kind != Kind::Absent;
        self.fields[field] = token;
        match &mut self.values {
            Some(values) if values.len() < Self::MAX_VALUES => values.push((field, token)),
            _ => self.values = None,
        }
    }
}
