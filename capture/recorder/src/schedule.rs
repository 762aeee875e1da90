//! When the recorder asks the processes for a capture: after `--delay`, and on each trigger.

use std::io;
use std::time::{Duration, Instant};

use kerntime_spool::{PrivateFolder, Request};

use crate::journals::Journals;
use crate::summary::Outcome;
use crate::trigger::{self, Answer};
use crate::{Plan, Start};

/// How long a trigger waits for some process to begin.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Schedule {
    private: PrivateFolder,
    /// The capture that the flags ask for, until it is asked for.
    planned: Option<(Duration, Option<Duration>)>,
    started: Instant,
    serial: u32,
    current: Option<Asked>,
}

struct Asked {
    at: Instant,
    duration: Option<Duration>,
    captures_before: usize,
    /// The duration counts from here, so that a slow start of the workload does not use it up.
    first_began: Option<Instant>,
    is_withdrawn: bool,
    trigger: Option<trigger::Call>,
}

impl Schedule {
    pub fn new(plan: &Plan, private: PrivateFolder) -> Self {
        let planned = match plan.start {
            Start::After(delay) => Some((delay, plan.duration)),
            Start::Steps { .. } | Start::Paused => None,
        };
        Self { private, planned, started: Instant::now(), serial: 0, current: None }
    }

    /// `outcomes` are those of all captures that are written so far, in that order.
    pub fn advance(
        &mut self,
        journals: &Journals,
        outcomes: &[Outcome],
        calls: Vec<trigger::Call>,
    ) -> io::Result<()> {
        self.follow_current(journals, outcomes)?;
        if let Some((delay, duration)) = self.planned
            && self.current.is_none()
            && self.started.elapsed() >= delay
        {
            self.ask(duration, journals, None)?;
            self.planned = None;
        }
        for call in calls {
            if self.current.is_some() || journals.capture_count() > outcomes.len() {
                call.answer(&Err("a capture is already running; wait for it to end".to_owned()));
            } else if !journals.can_capture() {
                call.answer(&Err(
                    "no process that can be recorded is using CUDA at present".to_owned()
                ));
            } else {
                self.ask(Some(call.duration), journals, Some(call))?;
            }
        }
        Ok(())
    }

    fn ask(
        &mut self,
        duration: Option<Duration>,
        journals: &Journals,
        trigger: Option<trigger::Call>,
    ) -> io::Result<()> {
        self.serial += 1;
        self.private.set_request(Some(Request { serial: self.serial, duration }))?;
        self.current = Some(Asked {
            at: Instant::now(),
            duration,
            captures_before: journals.capture_count(),
            first_began: None,
            is_withdrawn: false,
            trigger,
        });
        Ok(())
    }

    fn follow_current(&mut self, journals: &Journals, outcomes: &[Outcome]) -> io::Result<()> {
        let Some(asked) = &mut self.current else { return Ok(()) };
        if asked.is_withdrawn && journals.capture_count() == outcomes.len() {
            if let Some(call) = asked.trigger.take() {
                call.answer(&answer(&outcomes[asked.captures_before..]));
            }
            self.current = None;
            return Ok(());
        }
        if journals.capture_count() > asked.captures_before {
            asked.first_began.get_or_insert_with(Instant::now);
        }
        let is_over = match (asked.first_began, asked.duration) {
            (Some(began), Some(duration)) => began.elapsed() >= duration,
            _ => asked.trigger.is_some() && asked.at.elapsed() > PATIENCE,
        };
        if is_over && !asked.is_withdrawn {
            self.private.set_request(None)?;
            asked.is_withdrawn = true;
        }
        Ok(())
    }
}

fn answer(outcomes: &[Outcome]) -> Answer {
    if let Some(why) = outcomes.iter().find_map(|outcome| outcome.failure.clone()) {
        return Err(why);
    }
    let traces = outcomes.iter().filter_map(|outcome| outcome.trace.as_ref());
    match Vec::from_iter(traces.map(|trace| trace.file.clone())) {
        _ if outcomes.is_empty() => {
            Err("no process began to capture; the recording may have reached --max-size".to_owned())
        }
        files if files.is_empty() => Err("no GPU work ran during the capture".to_owned()),
        files => Ok(files),
    }
}
