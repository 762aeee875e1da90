//! The top level of a trace, as a state machine that can pause at the end of any block.

use super::events::{EventReader, RunEnd};
use crate::json::lookahead::{Place, Restart, Text};
use crate::json::tolerant::{Parser, Separator};
use crate::json::{Stop, skip_space};
use crate::producers::MetadataKey;
use crate::{Error, Fault, Foreign, Limits, Reading, Trace};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Start,
    /// Among the members of the top-level object.
    Members(Separator),
    /// In the event list.
    Events(Separator),
    /// Skipping unreadable text.
    Lost,
    Complete,
    /// In text after the end. Events there show that a stray bracket only seemed to end it.
    AfterEnd,
    /// In another document, which is left out.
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
    /// The last byte so far that is not white space.
    last_byte: u8,
    events: EventReader,
    limits: Limits,
    /// Bytes of text before the current block.
    offset: u64,
    trace: Trace,
}

impl Document {
    pub fn new(reading: &Reading) -> Self {
        Self {
            state: State::Start,
            form: Form::Unknown(Foreign::OtherJson),
            has_schema_key: false,
            last_byte: 0,
            events: EventReader::new(reading),
            limits: reading.limits,
            offset: 0,
            trace: Trace::default(),
        }
    }

    /// Reads as far as it can, and returns how many bytes it is done with.
    pub fn advance(&mut self, text: Text) -> Result<usize, Error> {
        self.last_byte = *text.bytes.trim_ascii_end().last().unwrap_or(&self.last_byte);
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
        let is_whole = match self.state {
            State::Complete | State::AfterEnd | State::Trailing => true,
            // Having lost its place, the scanner cannot match the last bracket.
            State::Lost => {
                matches!(self.last_byte, b'}' | b']') && !matches!(self.form, Form::Unknown(_))
            }
            _ => false,
        };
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
                match self.state {
                    State::AfterEnd | State::Trailing => {
                        self.trace.damage.note(Fault::TrailingData)
                    }
                    State::Members(_) => self.trace.damage.note(Fault::CutMetadata),
                    _ if is_whole => {}
                    _ => self.trace.damage.note(Fault::CutText),
                }
                return Ok(self.trace);
            }
        };
        Err(Error::NotATrace(foreign))
    }

    fn step(&mut self, text: Text, from: usize) -> Result<Next, Error> {
        // A line break can mark a restart, so white space matters while lost.
        if matches!(self.state, State::Lost | State::AfterEnd) {
            return Ok(self.search(text, from));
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
                State::Complete
            }
            // A stray `]` only seemed to end the list.
            (State::Members(_), b'{') if self.form == Form::Object => {
                self.trace.damage.note(Fault::Unreadable);
                return self.event_run(text, at, Separator::OneComma);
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
            (State::Complete, _) => match (self.form, byte) {
                // Kineto pastes users' metadata in as it is, with any brace too many.
                (Form::Unknown(_), b',') => {
                    self.trace.damage.note(Fault::Unreadable);
                    State::Members(Separator::OneComma)
                }
                (Form::Unknown(foreign), _) => return Err(Error::NotATrace(foreign)),
                (_, b'{' | b'[') => State::Trailing,
                _ => State::AfterEnd,
            },
            (State::Trailing | State::Lost | State::AfterEnd, _) => {
                return Ok(Next::Wait(text.bytes.len()));
            }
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
                self.recognise(&key, parser.peek() == Ok(b'['))?;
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
            // A restarted job has appended its trace to a cut one.
            if !matches!(self.form, Form::Unknown(_)) {
                return Ok(State::Trailing);
            }
            self.form = Form::Object;
            return Ok(State::Events(Separator::AtStart));
        }
        if let Some(key) = MetadataKey::named(key) {
            let mut json = Vec::new();
            parser.rewrite(Place::Member, key.levels(), &mut json)?;
            key.decode(&mut json, &mut self.trace.metadata).ok_or(Stop::Malformed)?;
        } else {
            parser.value(Place::Member)?;
        }
        Ok(State::Members(Separator::AfterItem))
    }

    /// Tells other JSON by its keys; the kinds that can be huge, before their bulk is read.
    fn recognise(&mut self, key: &[u8], is_list: bool) -> Result<(), Error> {
        let Form::Unknown(guess) = &mut self.form else {
            return Ok(());
        };
        match key {
            b"schema" => self.has_schema_key = true,
            b"nodes" if self.has_schema_key && is_list => {
                return Err(Error::NotATrace(Foreign::ExecutionTrace));
            }
            b"traces" if self.has_schema_key && is_list => {
                return Err(Error::NotATrace(Foreign::Report));
            }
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
                self.trace.damage.unreadable_bytes += 1;
                self.state = State::Lost;
                Ok(Next::Continue(start + 1))
            }
        }
    }

    fn search(&mut self, text: Text, from: usize) -> Next {
        let found = text.find_restart(from);
        let (Ok(Restart::Event(at) | Restart::DocumentKey(at)) | Err(at)) = found;
        if self.state == State::Lost {
            self.trace.damage.unreadable_bytes += (at - from) as u64;
        }
        self.state = match (found, self.state) {
            (Err(_), _) => return Next::Wait(at),
            // Before the list, what looks like an event is a device or other metadata.
            (Ok(Restart::Event(_)), _) if matches!(self.form, Form::Unknown(_)) => State::Lost,
            (Ok(Restart::DocumentKey(_)), State::AfterEnd) => State::Trailing,
            (Ok(Restart::DocumentKey(_)), _) => State::Members(Separator::OneComma),
            (Ok(Restart::Event(_)), state) => {
                if state == State::AfterEnd {
                    self.trace.damage.note(Fault::Unreadable);
                }
                State::Events(Separator::OneComma)
            }
        };
        Next::Continue(at)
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
