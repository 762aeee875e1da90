//! Reads runs of consecutive events into a trace.

use super::fields::{Fields, ParsedEvent};
use super::layout::Layouts;
use crate::json::lookahead::{Place, Text};
use crate::json::tolerant::Parser;
use crate::json::{Stop, skip_space};
use crate::producers::{self, Event};
use crate::{Limits, Reading, Trace};

/// The event's own braces and those of its `args`.
const DEPTH_ABOVE_VALUES: usize = 2;

pub(super) struct EventReader {
    layouts: Layouts,
    limits: Limits,
    /// The repaired `args` of the last event, if arguments are kept. No layout is learnt then.
    arguments: Option<Vec<u8>>,
}

/// Why a run of events ended, and where.
pub(super) enum RunEnd {
    /// No `, {` follows the event that ends here.
    After(usize),
    /// The event that starts here could not be read.
    Stopped(usize, Stop),
    /// The event that starts here is past the limit on length.
    TooLong(usize),
}

impl EventReader {
    pub fn new(reading: &Reading) -> Self {
        Self {
            layouts: Layouts::default(),
            limits: reading.limits,
            arguments: reading.keep_arguments.then(Vec::new),
        }
    }

    /// Reads the event that opens at `start` and all that follow it regularly.
    pub fn read_run(&mut self, text: Text, mut start: usize, trace: &mut Trace) -> RunEnd {
        let bytes = text.bytes;
        let value_depth = self.limits.max_depth.saturating_sub(DEPTH_ABOVE_VALUES);
        let mut fields = Fields::default();
        loop {
            fields.clear();
            let end = match self.layouts.read(bytes, start, value_depth, &mut fields) {
                Some(end) => end,
                None => match self.parse(text, start, &mut fields, trace) {
                    Ok(end) => end,
                    Err(stop) => return RunEnd::Stopped(start, stop),
                },
            };
            if end - start > self.limits.max_value_bytes {
                return RunEnd::TooLong(start);
            }
            let arguments = self.arguments.as_deref().unwrap_or_default();
            producers::add_event(trace, Event { text: bytes, fields: &fields, arguments });

            let comma = skip_space(bytes, end);
            start = skip_space(bytes, comma + 1);
            if bytes.get(comma) != Some(&b',') || bytes.get(start) != Some(&b'{') {
                return RunEnd::After(end);
            }
        }
    }

    #[inline(never)]
    fn parse(
        &mut self,
        text: Text,
        start: usize,
        fields: &mut Fields,
        trace: &mut Trace,
    ) -> Result<usize, Stop> {
        let mut parser = Parser::new(text, start, self.limits.max_depth);
        let event = ParsedEvent::parse(&mut parser, text.bytes)?;
        if let Some(json) = &mut self.arguments {
            json.clear();
            if let Some(at) = event.arguments_at {
                Parser::new(text, at, self.limits.max_depth).rewrite(
                    Place::Member,
                    usize::MAX,
                    json,
                )?;
            }
        } else if let Some(values) = &event.values {
            self.layouts.learn(text.bytes, start..parser.at, values);
        }
        trace.damage.add(&parser.damage);
        *fields = event.fields;
        Ok(parser.at)
    }
}
