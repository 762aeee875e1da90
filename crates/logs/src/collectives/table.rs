//! The standard output of nccl-tests and rccl-tests: any number of runs, among other output.

use std::mem;

use kerntime_notice::Message;

use super::bandwidth::{PRINTED_GBS, collective_named};
use super::debug_lines;
use super::draft::{self, Draft};
use super::layout::Layout;
use crate::ending::{Cause, Ending, Sign};
use crate::training::logs::scan;
use crate::words::{number, quoted};
use crate::{Log, Options, Runs, hosts};

/// Further below a run's footer than this many lines, a job has gone on to other work, and only
/// the end of the whole job still counts.
const EPILOGUE_LINES: usize = 10;

const INTERLEAVED: &str = "several copies of nccl-tests wrote to it at once, as under mpirun or srun \
    when it was built without MPI, and nothing tells whose each row is; build it with MPI=1, or \
    give each copy a log of its own or a label, as `srun -l` does";

/// The lines of a run, in their order. One that comes too early belongs to the next run.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Nothing,
    Version,
    Name,
    Settings,
    Devices,
    Table,
    Footer,
}

pub(crate) fn recognises(head: &str, _: &Options) -> bool {
    head.lines().any(|line| opens_a_run(hosts::without_prefix(line)) || failure(line).is_some())
}

pub(crate) fn read(log: &Log, options: &Options, runs: &mut Runs) -> Result<(), String> {
    let has_settings = |line: &str| comment(line).is_some_and(is_settings);
    for (_, text) in log.text.by_task(has_settings) {
        for (host, text) in hosts::split(&text, is_of_a_run) {
            draft::finish_all(drafts_in(&text, host)?, log, options, runs);
        }
    }
    Ok(())
}

/// `host` is where pdsh or clush ran it.
fn drafts_in(text: &str, host: Option<&str>) -> Result<Vec<Draft>, String> {
    let mut reader = Reader::default();
    text.split_inclusive('\n').for_each(|line| reader.line(line));
    reader.begin(Stage::Nothing);
    if reader.is_interleaved {
        return Err(INTERLEAVED.to_owned());
    }
    let mut drafts = reader.drafts;
    let Some(host) = host else { return Ok(drafts) };
    let has_failed = text.lines().any(|line| hosts::failed_on(line).is_some());
    if has_failed && drafts.iter().all(Draft::has_ended_well) {
        let failure = Some(Message::own("pdsh or clush reports that the command failed"));
        drafts.push(Draft { failure, ..Draft::default() });
    }
    for draft in drafts.iter_mut().filter(|draft| draft.hosts.is_empty()) {
        draft.hosts.insert(quoted(host));
    }
    Ok(drafts)
}

fn is_of_a_run(line: &str) -> bool {
    opens_a_run(line) || failure(line).is_some()
}

fn opens_a_run(line: &str) -> bool {
    comment(line).is_some_and(|comment| {
        comment.starts_with("nccl-tests version")
            || comment.starts_with("Collective test starting:")
            || is_settings(comment)
            || Layout::of_header(comment).is_some()
    })
}

fn comment(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix('#')?.trim())
}

fn is_settings(comment: &str) -> bool {
    comment.starts_with("nThread") && comment.contains("minBytes")
}

/// `HOST: Test NCCL failure file:line 'why'` as the host and the rest. Other ranks' messages may
/// cut into a row.
fn failure(line: &str) -> Option<(&str, &str)> {
    let (before, what) = scan::before(line, ": Test ").zip(scan::after(line, ": Test "))?;
    let kinds = ["NCCL failure", "CUDA failure", "HIP failure", "MPI failure", "timeout"];
    let is_traceback = what.starts_with("failure ") && before.contains(" pid ");
    let host = before.split(" pid ").next()?.split_whitespace().next_back()?;
    let is_failure = is_traceback || kinds.iter().any(|kind| what.starts_with(kind));
    (is_failure && !before.contains('"')).then_some((host, what))
}

#[derive(Default)]
struct Reader {
    drafts: Vec<Draft>,
    draft: Draft,
    stage: Stage,
    layout: Layout,
    is_in_place_only: bool,
    /// The start of a row that other output cut into.
    pending: String,
    hint: Option<&'static str>,
    /// Lines of other output since the footer.
    epilogue: usize,
    /// The line of the first rank in this run's list of devices.
    first_rank: Option<String>,
    /// Whether this run has printed its settings, and not yet its footer.
    awaits_footer: bool,
    /// Whether an earlier run was left so.
    has_lost_a_footer: bool,
    /// Whether runs wrote at the same time.
    is_interleaved: bool,
    ending: Ending,
}

impl Reader {
    fn line(&mut self, line: &str) {
        if let Some((host, what)) = failure(line) {
            self.failure(host, what);
        } else if let Some(comment) = comment(line) {
            self.comment(self.without_debug(comment).trim(), line.ends_with('\n'));
        } else {
            let own = self.without_debug(line);
            let starts_a_cell = own.trim_start().starts_with(|first: char| first.is_ascii_digit());
            if starts_a_cell && matches!(self.stage, Stage::Devices | Stage::Table) {
                self.cells(own, own.len() == line.len() && !line.ends_with('\n'));
            }
            // Of NCCL's own lines, only one that tells of a failure is about the run.
            if own.len() == line.len() || Sign::in_line(line).is_some() {
                self.aside(line);
            }
        }
    }

    /// Closes the run before, if a line of `stage` cannot belong to it.
    fn begin(&mut self, stage: Stage) {
        let has_died = self.draft.failure.is_some() || self.draft.stop.is_some();
        let is_open = self.stage > Stage::Nothing || has_died;
        if is_open && (stage <= self.stage || self.stage == Stage::Nothing) {
            self.drafts.push(mem::take(&mut self.draft));
            self.has_lost_a_footer |= mem::take(&mut self.awaits_footer);
            (self.layout, self.pending, self.epilogue, self.ending) = Default::default();
            self.first_rank = None;
        }
        self.draft.hint = self.draft.hint.or(self.hint.take());
        self.stage = stage;
    }

    fn failure(&mut self, host: &str, what: &str) {
        if self.draft.has_ended_well() {
            self.begin(Stage::Nothing);
        }
        if self.stage < Stage::Devices {
            self.draft.hosts.insert(host.to_owned());
        }
        let what = what.trim().replace(" / '", "'");
        self.draft
            .fail(Message::default().host(&quoted(host)).words(" reports ").foreign(quoted(&what)));
    }

    fn comment(&mut self, comment: &str, is_whole: bool) {
        let value = |name| Some(comment.strip_prefix(name)?.trim_start().strip_prefix(':')?.trim());
        // A footer that no head is waiting for is that of an earlier run, which so has not hung.
        if value("Out of bounds values").is_some() && !mem::take(&mut self.awaits_footer) {
            self.is_interleaved |= self.has_lost_a_footer;
        }
        if let Some(rest) = comment.strip_prefix("nccl-tests version") {
            self.begin(Stage::Version);
            self.draft.version = rest.split_whitespace().next().map(quoted);
        } else if let Some(program) = value("Collective test starting") {
            self.begin(Stage::Name);
            let known = collective_named(program);
            let name = known.or(program.strip_suffix("_perf"));
            self.draft.collective = name.filter(|_| is_whole).map(quoted);
        } else if is_settings(comment) {
            self.begin(Stage::Settings);
            self.awaits_footer = true;
        } else if let Some(rest) = comment.strip_prefix("Rank ").filter(|_| is_whole) {
            self.device(rest);
        } else if comment.starts_with("out-of-place") || comment.starts_with("in-place") {
            self.is_in_place_only = comment.starts_with("in-place");
        } else if let Some(layout) = Layout::of_header(comment) {
            self.begin(Stage::Table);
            self.draft.has_cpu_times = layout.has_cpu_times();
            self.layout = layout;
        } else if let Some(value) = value("Out of bounds values").filter(|_| self.is_in_table()) {
            self.stage = Stage::Footer;
            self.draft.damaged_rows += usize::from(!mem::take(&mut self.pending).is_empty());
            self.draft.out_of_bounds = value.split(' ').next().and_then(|it| it.parse().ok());
            if value.ends_with("FAILED") {
                self.draft.fail("its results are out of bounds");
            }
        } else if let Some(value) = value("Avg bus bandwidth").filter(|_| self.is_in_table()) {
            self.average(value, is_whole);
        } else {
            self.aside(comment);
        }
    }

    fn is_in_table(&self) -> bool {
        self.stage >= Stage::Devices && !self.draft.has_ended
    }

    fn average(&mut self, value: &str, is_whole: bool) {
        let (draft, average) = (&mut self.draft, value.split(' ').next().and_then(number));
        // A last line without its line feed may have lost digits too.
        let is_borne_out = average.zip(draft.mean_busbw_gbs());
        if is_whole || is_borne_out.is_some_and(|(a, b)| (a - b).abs() <= PRINTED_GBS) {
            (draft.avg_busbw_gbs, draft.has_ended, self.stage) = (average, true, Stage::Footer);
        }
        if value.ends_with("FAILED") {
            draft.fail("its mean bus bandwidth is below NCCL_TESTS_MIN_BW");
        }
    }

    /// `R [Group G] Pid P on HOST device D [bus] NAME`
    fn device(&mut self, line: &str) {
        let after = |key| line.split_whitespace().skip_while(|&word| word != key).nth(1);
        let rank = line.split_whitespace().next().and_then(|rank| rank.parse::<u32>().ok());
        let (Some(rank), Some(host)) = (rank, after("on")) else { return };
        // Without MPI, the devices follow the settings; old builds print them after a header.
        if self.stage != Stage::Devices && (self.stage != Stage::Table || self.has_rows()) {
            self.begin(Stage::Devices);
        }
        if rank == 0 {
            self.is_interleaved |= self.first_rank.get_or_insert_with(|| line.to_owned()) != line;
        }
        let draft = &mut self.draft;
        draft.ranks = draft.ranks.max(Some(u64::from(rank) + 1));
        let group = after("Group").and_then(|group| group.parse().ok());
        *draft.ranks_by_group.entry(group.unwrap_or(0)).or_default() += 1;
        draft.add_ranks(quoted(host), 1);
        if draft.gpu.is_none() {
            draft.gpu = line.split_once(']').map(|(_, name)| quoted(name));
        }
    }

    fn without_debug<'a>(&self, line: &'a str) -> &'a str {
        debug_lines::strip(line, &self.draft.hosts, !self.pending.is_empty())
    }

    fn has_rows(&self) -> bool {
        !self.draft.rows.is_empty()
    }

    /// A row is printed in three pieces, between which NCCL may write whole lines.
    fn cells(&mut self, cells: &str, may_be_cut: bool) {
        let last = cells.split_whitespace().next_back();
        if may_be_cut && !matches!(last, Some("0" | "N/A" | "0e+00")) {
            return;
        }
        let is_a_start = |text: &str| {
            let mut words = text.split_whitespace();
            words.by_ref().take(2).all(|word| word.parse::<u64>().is_ok())
                && words.next().is_some_and(|word| word.starts_with(char::is_alphabetic))
        };
        let is_numeric = |word: &str| word == "N/A" || !word.contains(char::is_alphabetic);
        if is_a_start(cells) {
            self.draft.damaged_rows += usize::from(!self.pending.is_empty());
            self.pending.clear();
        } else if self.pending.is_empty()
            || self.pending.len() > 1000
            || !cells.split_whitespace().all(|word| is_numeric(word) || number(word).is_some())
        {
            return;
        }
        self.pending.push_str(cells);
        if let Some(row) = self.layout.row(&self.pending, self.is_in_place_only) {
            self.draft.rows.push(row);
            self.stage = Stage::Table;
            self.pending.clear();
        }
    }

    /// What the shell, the launcher or a script says around a run.
    fn aside(&mut self, line: &str) {
        if line.contains("_perf") && !line.starts_with("Collective test") {
            let programs = line.split_whitespace().filter(|word| word.contains("_perf"));
            let hint = programs.filter_map(collective_named).next();
            let is_before_a_run = matches!(self.stage, Stage::Nothing | Stage::Footer);
            self.hint = hint.filter(|_| is_before_a_run).or(self.hint);
        }
        if self.draft.has_ended_well() {
            return self.after_footer(line);
        } else if self.stage == Stage::Nothing || self.draft.has_ended {
            return;
        }
        // Only the sign is kept: a shell repeats the command, with the variables set before it.
        let Some(sign) = Sign::in_line(line) else { return };
        let shown = sign.in_words();
        match sign.cause {
            Cause::Crash => self.draft.fail(Message::own("it crashed: ").then(&shown)),
            Cause::Scheduler => self.draft.stop = Some(shown),
            Cause::Launcher | Cause::Signal => _ = self.draft.stop.get_or_insert(shown),
            // The run may yet reach its footer, and is incomplete if it does not.
            Cause::Error => {}
        }
    }

    /// The run may die as it shuts down, or the next before it prints. Either is one more attempt.
    fn after_footer(&mut self, line: &str) {
        self.epilogue += usize::from(!line.trim().is_empty());
        self.ending.line_after_mpi(line);
        if self.epilogue > EPILOGUE_LINES {
            self.ending.went_on();
        }
        if let Some(sign) = self.ending.sign() {
            self.begin(Stage::Nothing);
            let why = sign.in_words().words(" below the end of a run");
            match sign.cause {
                Cause::Crash | Cause::Error => self.draft.fail(why),
                Cause::Scheduler | Cause::Launcher | Cause::Signal => self.draft.stop = Some(why),
            }
        }
    }
}
