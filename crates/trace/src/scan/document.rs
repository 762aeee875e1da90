//! The top level of a trace, as a state machine that can pause at the end of any block.

use super::events::{EventReader, RunEnd};
use crate::json::lookahead::{Place, Restart, Text};
use crate::json::tolerant::{Parser, Separator};
use crate::json::{Stop, skip_space};
use crate::kineto::MetadataKey;
use crate::{Error, Fault, Foreign, Limits, Trace};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Start,
    /// Among the members of the top-level object.
    Members(Separator),
    /// In the event list.
    Events(Separator),
    /// Skipping unreadable text.
    Lost {
        in_events: bool,
    },
    Complete,
    /// Past the document, in text that has been reported as trailing.
    Trailing,
}

/// Whether the machine can go on from a position, or needs more text there.
enum Next {
    Continue(usize),
    Wait(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// No event list has been seen. If none comes, the input is this.
    Unknown(Foreign),
    Object,
    BareArray,
}

pub(super) struct Document {
    state: State,
    form: Form,
    has_schema_key: bool,
    events: EventReader,
    limits: Limits,
    /// Bytes of text before the current block.
    offset: u64,
    trace: Trace,
}

impl Document {
    pub fn new(limits: Limits) -> Self {
        Self {
            state: State::Start,
            form: Form::Unknown(Foreign::OtherJson),
            has_schema_key: false,
            events: EventReader::new(limits),
            limits,
            offset: 0,
            trace: Trace::default(),
        }
    }

    /// Reads as far as it can, and returns how many bytes it is done with.
    pub fn advance(&mut self, text: Text) -> Result<usize, Error> {
        let mut at = 0;
        loop {
            let next = self.step(text, at)?;
            self.check_event_count()?;
            match next {
                Next::Continue(next) => at = next,
                Next::Wait(done) => {
                    self.check_length(done, text.bytes.len())?;
                    self.offset += done as u64;
                    return Ok(done);
                }
            }
        }
    }

    /// Whether an event may open at the very next byte, with nothing to repair before it.
    pub fn expects_event(&self) -> bool {
        self.state == State::Events(Separator::OneComma)
    }

    /// Takes whole events that were read elsewhere from the next `len` bytes.
    pub fn accept_events(
        &mut self,
        events: Trace,
        len: usize,
        then: Separator,
    ) -> Result<(), Error> {
        self.trace.append_events(events);
        self.offset += len as u64;
        self.state = State::Events(then);
        self.check_event_count()
    }

    pub fn finish(mut self) -> Result<Trace, Error> {
        let is_whole = matches!(self.state, State::Complete | State::Trailing);
        let foreign = match self.form {
            _ if self.state == State::Start => Foreign::Empty,
            Form::Unknown(foreign) if is_whole => foreign,
            Form::Unknown(_) => Foreign::BrokenJson,
            Form::BareArray if !self.trace.has_chrome_events => {
                if is_whole {
                    Foreign::OtherJson
                } else {
                    Foreign::BrokenJson
                }
            }
            Form::Object | Form::BareArray => {
                if !is_whole {
                    self.trace.damage.note(Fault::CutText);
                }
                return Ok(self.trace);
            }
        };
        Err(Error::NotATrace(foreign))
    }

    fn step(&mut self, text: Text, from: usize) -> Result<Next, Error> {
        // A line break can mark a restart, so white space matters while lost.
        if let State::Lost { in_events } = self.state {
            return Ok(self.search(text, from, in_events));
        }
        let at = skip_space(text.bytes, from);
        let Some(&byte) = text.bytes.get(at) else {
            return Ok(Next::Wait(at));
        };
        self.state = match (self.state, byte) {
            (State::Start, b'{') => State::Members(Separator::AtStart),
            (State::Start, b'[') => {
                self.form = Form::BareArray;
                State::Events(Separator::AtStart)
            }
            (State::Start, _) => {
                return Err(Error::NotATrace(Foreign::from_head(&text.bytes[at..])));
            }
            (State::Members(separator), b',') => State::Members(separator.after_comma()),
            (State::Members(separator), b'}') => {
                self.check_separator(separator, true);
                if let Form::Unknown(foreign) = self.form {
                    return Err(Error::NotATrace(foreign));
                }
                State::Complete
            }
            (State::Members(separator), _) => return self.member(text, at, separator),
            (State::Events(separator), b',') => State::Events(separator.after_comma()),
            (State::Events(separator), b']') => {
                self.check_separator(separator, true);
                match self.form {
                    Form::BareArray => State::Complete,
                    _ => State::Members(Separator::AfterItem),
                }
            }
            (State::Events(separator), b'{') => return self.event_run(text, at, separator),
            (State::Events(Separator::AtStart), _) if self.form == Form::BareArray => {
                let is_json = matches!(byte, b'"' | b'[' | b'-' | b'0'..=b'9');
                return Err(Error::NotATrace(if is_json {
                    Foreign::OtherJson
                } else {
                    Foreign::Text
                }));
            }
            (State::Events(_), _) => return self.recover(text, at, Stop::Malformed),
            (State::Complete, _) => {
                self.trace.damage.note(Fault::TrailingData);
                State::Trailing
            }
            (State::Trailing | State::Lost { .. }, _) => return Ok(Next::Wait(text.bytes.len())),
        };
        Ok(Next::Continue(at + 1))
    }

    fn event_run(&mut self, text: Text, at: usize, separator: Separator) -> Result<Next, Error> {
        self.check_separator(separator, false);
        // Set now, so that a repair above is not counted again after a wait.
        self.state = State::Events(Separator::OneComma);
        match self.events.read_run(text, at, &mut self.trace) {
            RunEnd::After(end) => {
                self.state = State::Events(Separator::AfterItem);
                Ok(Next::Continue(end))
            }
            RunEnd::Stopped(start, stop) => self.recover(text, start, stop),
            RunEnd::TooLong(start) => Err(self.too_long(start)),
        }
    }

    fn member(&mut self, text: Text, at: usize, separator: Separator) -> Result<Next, Error> {
        let mut parser = Parser::new(text, at, self.limits.max_depth);
        let outcome = match parser.key() {
            Ok(key) => {
                self.recognise(&key)?;
                self.member_value(&key, &mut parser)
            }
            Err(stop) => Err(stop),
        };
        match outcome {
            Ok(state) => {
                self.check_length(at, parser.at)?;
                self.check_separator(separator, false);
                self.trace.damage.add(&parser.damage);
                self.state = state;
                Ok(Next::Continue(parser.at))
            }
            Err(stop) => self.recover(text, at, stop),
        }
    }

    fn member_value(&mut self, key: &[u8], parser: &mut Parser) -> Result<State, Stop> {
        if key == b"traceEvents" && parser.peek()? == b'[' {
            parser.at += 1;
            self.form = Form::Object;
            return Ok(State::Events(Separator::AtStart));
        }
        if let Some(key) = MetadataKey::named(key) {
            let mut json = Vec::new();
            parser.rewrite(Place::Member, &mut json)?;
            key.decode(&mut json, &mut self.trace.metadata).ok_or(Stop::Malformed)?;
        } else {
            parser.value(Place::Member)?;
        }
        Ok(State::Members(Separator::AfterItem))
    }

    /// Tells other JSON by its keys; the kinds that can be huge, before their bulk is read.
    fn recognise(&mut self, key: &[u8]) -> Result<(), Error> {
        let Form::Unknown(guess) = &mut self.form else {
            return Ok(());
        };
        match key {
            b"schema" => self.has_schema_key = true,
            b"nodes" if self.has_schema_key => {
                return Err(Error::NotATrace(Foreign::ExecutionTrace));
            }
            b"traces" if self.has_schema_key => return Err(Error::NotATrace(Foreign::Report)),
            b"rocprofiler-sdk-tool" => return Err(Error::NotATrace(Foreign::RocprofResults)),
            b"ph" => *guess = Foreign::LooseEvents,
            _ => {}
        }
        Ok(())
    }

    /// Decides what becomes of the event or member at `start`, which could not be read.
    fn recover(&mut self, text: Text, start: usize, stop: Stop) -> Result<Next, Error> {
        match stop {
            Stop::TooDeep => Err(Error::TooDeep {
                offset: self.offset + start as u64,
                limit: self.limits.max_depth,
            }),
            // At the end of the input it is cut, unless an unclosed bracket swallowed later events.
            Stop::Incomplete if !text.is_last || text.find_restart(start + 1).is_err() => {
                Ok(Next::Wait(start))
            }
            Stop::Incomplete | Stop::Malformed => {
                self.trace.damage.note(Fault::Unreadable);
                self.state = State::Lost { in_events: matches!(self.state, State::Events(_)) };
                Ok(Next::Continue(start + 1))
            }
        }
    }

    fn search(&mut self, text: Text, from: usize, in_events: bool) -> Next {
        match text.find_restart(from) {
            // Outside the list, what looks like an event is a device or other metadata.
            Ok(Restart::Event(at)) if !in_events => Next::Continue(at),
            Ok(Restart::Event(at)) => {
                self.state = State::Events(Separator::OneComma);
                Next::Continue(at)
            }
            Ok(Restart::DocumentKey(at)) => {
                self.state = State::Members(Separator::OneComma);
                Next::Continue(at)
            }
            Err(resume) => Next::Wait(resume),
        }
    }

    fn check_separator(&mut self, separator: Separator, closes: bool) {
        if !separator.fits(closes) {
            self.trace.damage.note(Fault::MisplacedComma);
        }
    }

    fn check_event_count(&self) -> Result<(), Error> {
        let limit = self.limits.max_events;
        if self.trace.event_count > limit {
            return Err(Error::TooManyEvents { limit });
        }
        Ok(())
    }

    fn check_length(&self, start: usize, end: usize) -> Result<(), Error> {
        if end - start > self.limits.max_value_bytes {
            return Err(self.too_long(start));
        }
        Ok(())
    }

    fn too_long(&self, start: usize) -> Error {
        Error::ValueTooLong {
            offset: self.offset + start as u64,
            limit: self.limits.max_value_bytes,
        }
    }
}
