//! Writes events in the text layout of Kineto, 2024 on.

use std::fmt::{self, Display};
use std::io::{self, Write};

pub(crate) const HOST_PID: u32 = 4242;

/// Nanoseconds, shown as microseconds with three decimals.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// A row of the timeline: a process and thread, or a device and stream.
#[derive(Clone, Copy)]
pub(crate) struct Row(pub u32, pub u32);

pub(crate) const HOST: Row = Row(HOST_PID, HOST_PID);

pub(crate) struct Writer<W>(W);

impl<W: Write> Writer<W> {
    pub fn begin(mut out: W, device: u32, rank: u32) -> io::Result<Self> {
        write!(
            out,
            r#"{{
  "schemaVersion": 1,
  "kerntimeSimulated": true,
  "deviceProperties": [{{"id": {device}, "name": "Simulated GPU", "numSms": 108}}],
  "distributedInfo": {{"backend": "nccl", "rank": {rank}}},
  "displayTimeUnit": "ms",
  "traceEvents": [
  {{
    "name": "process_name", "ph": "M", "ts": 0, "pid": {HOST_PID}, "tid": 0,
    "args": {{
      "name": "simulated training job"
    }}
  }}"#
        )?;
        Ok(Self(out))
    }

    /// `name` must need no escaping.
    pub fn range(
        &mut self,
        category: &str,
        name: &str,
        Row(pid, tid): Row,
        (start, end): (u64, u64),
        args: impl Display,
    ) -> io::Result<()> {
        write!(
            self.0,
            r#",
  {{
    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},
    "ts": {}, "dur": {},
    "args": {{
      {args}
    }}
  }}"#,
            Micros(start),
            Micros(end - start)
        )
    }

    /// One end of the arrow from a launch to its work: `s` starts it and `f` finishes it.
    pub fn flow(&mut self, phase: char, id: u64, Row(pid, tid): Row, time: u64) -> io::Result<()> {
        let binding = if phase == 'f' { r#", "bp": "e""# } else { "" };
        write!(
            self.0,
            r#",
  {{
    "ph": "{phase}", "id": {id}, "pid": {pid}, "tid": {tid}, "ts": {},
    "cat": "ac2g", "name": "ac2g"{binding}
  }}"#,
            Micros(time)
        )
    }

    pub fn end(mut self) -> io::Result<()> {
        write!(self.0, "\n  ],\n  \"traceName\": \"simulated\"\n}}\n")?;
        self.0.flush()
    }
}
