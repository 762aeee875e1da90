//! The CSV of `nvidia-smi --query-gpu`, with or without its header and units, and as spreadsheets
//! save it again.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use kerntime_notice::Code;

use super::Quantity;
use super::samples::Samples;
use crate::delimiter::{DELIMITERS, delimiter_of};
use crate::hosts::without_prefix;
use crate::words::quoted;
use crate::{Log, Options, Runs};

/// Without a header, only the start of a file can say that it is telemetry.
const LINES_SNIFFED: usize = 200;
/// Each quantity with its unit and its columns, the best first. The short names are those of the
/// `gpu_telemetry.csv` that training campaigns write.
const QUANTITIES: [(Quantity, &str, &[&str]); 4] = [
    (Quantity::Utilization, "%", &["utilization.gpu", "util_gpu"]),
    (Quantity::MemoryUsed, "MiB", &["memory.used", "mem_used_mb"]),
    (Quantity::Power, "W", &["power.draw", "power.draw.average", "power.draw.instant", "power_w"]),
    (Quantity::Temperature, "C", &["temperature.gpu", "temp_c"]),
];
const SLOWDOWNS: [&str; 4] =
    ["hw_slowdown", "hw_thermal_slowdown", "sw_thermal_slowdown", "hw_power_brake_slowdown"];
/// The same, as bits of `clocks_event_reasons.active`.
const SLOWDOWN_BITS: u64 = 0xe8;

/// Where each thing stands in a row.
struct Columns {
    count: usize,
    delimiter: char,
    quantities: Vec<(usize, Quantity, &'static str, String)>,
    host: Option<usize>,
    index: Option<usize>,
    identity: Option<usize>,
    name: Option<usize>,
    time: Option<usize>,
    slowdowns: Vec<usize>,
}

/// Scripts name the columns too, and other logs quote a row or two, so neither is enough.
static HEADER_SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let names = ["utilization.gpu", "memory.used", "power.draw", "temperature.gpu", "util_gpu"];
    let spellings = names.into_iter().flat_map(|it| [it.to_owned(), it.to_ascii_uppercase()]);
    AhoCorasick::new(spellings).expect("the words are few")
});

pub(crate) fn recognises(head: &str, options: &Options) -> bool {
    let lines = head.lines().map(without_prefix).filter(|line| !line.trim().is_empty());
    let heads_a_row = |(header, row)| {
        Columns::of_header(header).is_some_and(|columns| {
            let cells = cells(row, columns.delimiter);
            cells.len() >= columns.count && cells.iter().any(|cell| is_data(cell))
        })
    };
    let start = Vec::from_iter(lines.clone().take(LINES_SNIFFED));
    let bare_rows = start.iter().filter(|line| is_bare_row(line, options)).count();
    (bare_rows > 0 && bare_rows * 5 >= start.len())
        || (HEADER_SIGNS.is_match(head) && lines.clone().zip(lines.skip(1)).any(heads_a_row))
}

pub(crate) fn read(log: &Log, options: &Options, runs: &mut Runs) -> Result<(), String> {
    let has_header =
        log.text.lines().any(|line| Columns::of_header(without_prefix(line)).is_some());
    // Job scripts print a bare line or two about their GPUs above other results.
    if !has_header && !runs.is_empty() {
        return Ok(());
    }
    let mut reader = Reader::default();
    let starts: fn(&str) -> bool =
        if has_header { |line| Columns::of_header(line).is_some() } else { is_row_of_cells };
    for (host, text) in log.text.by_place(starts) {
        reader.host = host;
        let mut columns = if has_header { None } else { Some(Columns::given(&log.text, options)?) };
        let is_banner = |(_, line): &(usize, &str)| !has_header && !is_bare_row(line, options);
        for (number, line) in (1..).zip(text.split_inclusive('\n')).skip_while(is_banner) {
            if let Some(header) = Columns::of_header(line) {
                columns = Some(header);
            } else if let Some(columns) = &columns {
                reader.row(line, columns).map_err(|why| format!("line {number}: {why}"))?;
            }
        }
    }
    reader.samples.finish("nvidia-smi", log, runs);
    Ok(())
}

fn cells(line: &str, delimiter: char) -> Vec<String> {
    if !line.contains('"') {
        return line.split(delimiter).map(|cell| cell.trim().to_owned()).collect();
    }
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).delimiter(delimiter as u8).buffer_capacity(256);
    let record = reader.from_reader(line.as_bytes()).into_records().next();
    let cells = record.iter().flatten().flatten();
    cells.map(|cell| cell.trim().trim_matches('"').to_owned()).collect()
}

/// A number and the unit after it. A decimal comma can only be one where commas part no cells.
fn amount(cell: &str, delimiter: char) -> Option<(f64, &str)> {
    let digits = cell.trim_end_matches(|last: char| last.is_alphabetic() || last == '%');
    let number = |digits: &str| digits.trim().parse().ok();
    let value = match delimiter {
        ';' if digits.split_once(',').is_some_and(|(_, it)| it.trim().len() < 3) => {
            number(&digits.replace(',', "."))
        }
        _ => number(digits),
    };
    Some((value?, &cell[digits.len()..]))
}

fn is_missing(cell: &str) -> bool {
    cell == "N/A" || (cell.starts_with('[') && cell.ends_with(']'))
}

fn is_data(cell: &str) -> bool {
    is_missing(cell) || cell.starts_with(|first: char| first.is_ascii_digit())
}

fn is_row_of_cells(line: &str) -> bool {
    line.split(DELIMITERS).all(|cell| !cell.contains(": "))
        && line.split(DELIMITERS).any(|cell| is_data(cell.trim()))
}

fn is_bare_row(line: &str, options: &Options) -> bool {
    let line = without_prefix(line);
    if line.len() > 1 << 14 || line.contains(['{', '=']) {
        return false;
    }
    let delimiter = delimiter_of(line);
    let cells = cells(line, delimiter);
    let amounts = Vec::from_iter(cells.iter().map(|cell| amount(cell, delimiter)));
    let with_units = amounts.iter().flatten().filter(|(_, unit)| ["%", "MiB", "W"].contains(unit));
    let has_time = cells.iter().any(|cell| {
        let shape = cell.replace(|letter: char| letter.is_ascii_digit(), "0");
        shape == "0000/00/00 00:00:00.000"
    });
    let is_plain = cells.iter().all(|cell| cell.len() < 50);
    let signs = with_units.count() + usize::from(has_time);
    let is_numeric = line.contains(", ") && amounts.iter().all(Option::is_some);
    let fits = || {
        let columns =
            Columns::named(&options.columns, delimiter).filter(|it| it.count == cells.len());
        columns.is_some_and(|it| it.quantities.iter().any(|(at, ..)| amounts[*at].is_some()))
    };
    (is_plain
        && signs + usize::from(is_numeric || (has_time && amounts.iter().any(Option::is_some))) > 1)
        || fits()
}

impl Columns {
    fn of_header(line: &str) -> Option<Self> {
        let line = line.trim_start().trim_start_matches('#');
        if line.starts_with(|first: char| first.is_ascii_digit()) || !HEADER_SIGNS.is_match(line) {
            return None;
        }
        let delimiter = delimiter_of(line);
        let names = cells(line, delimiter);
        // A command line or a sentence may name the columns too.
        let is_name = |name: &String| {
            name.split(' ').count() < 5 && !name.contains(['=', '{']) && !name.contains("--")
        };
        Self::named(&names, delimiter).filter(|_| names.iter().all(is_name))
    }

    fn given(text: &str, options: &Options) -> Result<Self, String> {
        let row = text.lines().find(|line| is_bare_row(line, options)).unwrap_or_default();
        let count = cells(row, delimiter_of(row)).len();
        let remedy = "name them with --columns, as they were given to `nvidia-smi --query-gpu`";
        match (options.columns.len(), Self::named(&options.columns, delimiter_of(row))) {
            (0, _) => Err(format!("it seems to be nvidia-smi CSV of {count} columns without a header; {remedy}")),
            (given, _) if given != count => Err(format!("it has {count} columns, not {given}; {remedy}")),
            (_, columns) => columns.ok_or(
                "--columns names none of utilization.gpu, memory.used, power.draw and temperature.gpu".to_owned(),
            ),
        }
    }

    fn named(names: &[String], delimiter: char) -> Option<Self> {
        let bare =
            |name: &String| name.split('[').next().unwrap_or(name).trim().to_ascii_lowercase();
        let names = Vec::from_iter(names.iter().map(bare));
        let find =
            |known: &[&str]| known.iter().find_map(|it| names.iter().position(|name| name == it));
        let quantities = QUANTITIES.iter().filter_map(|&(quantity, unit, known)| {
            find(known).map(|at| (at, quantity, unit, names[at].clone()))
        });
        let is_slowdown = |at: &usize| {
            names[*at].split_once('.').is_some_and(|(group, reason)| {
                group.ends_with("_reasons") && (reason == "active" || SLOWDOWNS.contains(&reason))
            })
        };
        let columns = Self {
            count: names.len(),
            delimiter,
            quantities: quantities.collect(),
            host: find(&["hostname", "host", "node"]),
            index: find(&["index", "gpu_id"]),
            identity: find(&[
                "uuid",
                "gpu_uuid",
                "pci.bus_id",
                "gpu_bus_id",
                "serial",
                "gpu_serial",
            ]),
            name: find(&["name", "gpu_name"]),
            time: find(&["timestamp"]),
            slowdowns: (0..names.len()).filter(is_slowdown).collect(),
        };
        (!columns.quantities.is_empty()).then_some(columns)
    }
}

#[derive(Default)]
struct Reader {
    samples: Samples,
    host: Option<String>,
    positions: BTreeMap<String, u64>,
    previous: Vec<String>,
}

impl Reader {
    fn row(&mut self, line: &str, columns: &Columns) -> Result<(), String> {
        let mut cells = cells(line, columns.delimiter);
        while cells.len() > columns.count && cells.last().is_some_and(String::is_empty) {
            cells.pop();
        }
        if !cells.iter().any(|cell| is_data(cell))
            || (cells.len() == 1 && columns.count > 1 && line.ends_with('\n'))
        {
            return Ok(());
        }
        if cells.len() != columns.count
            || (!line.ends_with('\n') && self.seems_cut(&cells, columns))
        {
            self.samples.ragged += 1;
            return Ok(());
        }
        let cell = |at: Option<usize>| {
            at.map(|at| cells[at].as_str()).filter(|cell| !cell.is_empty() && !is_missing(cell))
        };
        let index = cell(columns.index).and_then(|index| index.parse().ok());
        let index = index.or_else(|| {
            let next = self.positions.len() as u64;
            Some(*self.positions.entry(cell(columns.identity)?.to_owned()).or_insert(next))
        });
        // nvidia-smi asks the GPUs within milliseconds of one another.
        let instant = |row: &[String]| Some(row.get(columns.time?)?.get(..21)?.to_owned());
        if index.is_none()
            && !self.previous.is_empty()
            && instant(&cells) == instant(&self.previous)
        {
            let warning =
                "No column tells GPUs apart, so all rows count as one GPU's; query `index` too.";
            self.samples.warnings.insert(Code::GpusNotToldApart, warning);
        }

        let gpu = self.samples.gpu(cell(columns.host).or(self.host.as_deref()), index);
        gpu.rows += 1;
        gpu.name = gpu.name.take().or_else(|| cell(columns.name).map(quoted));
        for (at, quantity, unit, name) in &columns.quantities {
            let cell = &cells[*at];
            let amount = amount(cell, columns.delimiter);
            let is_other = amount
                .map_or(cell.starts_with(|it: char| it.is_ascii_digit()), |(_, own)| {
                    !own.is_empty() && own != *unit
                });
            if is_other {
                return Err(format!(
                    "{name} is `{cell:.40}`, which is no number of {unit}; check the order of the \
                     columns, and write numbers as nvidia-smi does"
                ));
            }
            gpu.add(*quantity, amount.map(|(value, _)| value));
        }
        let is_slowed = |&at: &usize| {
            let bits = cells[at].strip_prefix("0x").and_then(|it| u64::from_str_radix(it, 16).ok());
            cells[at] == "Active" || bits.is_some_and(|bits| bits & SLOWDOWN_BITS != 0)
        };
        gpu.slowed += usize::from(columns.slowdowns.iter().any(is_slowed));
        self.previous = cells;
        Ok(())
    }

    /// Whether a last line without its line feed ends in less than the row before it does.
    fn seems_cut(&self, cells: &[String], columns: &Columns) -> bool {
        let (Some(last), Some(before)) = (cells.last(), self.previous.last()) else { return false };
        match [last, before].map(|cell| amount(cell, columns.delimiter)) {
            [Some((_, unit)), Some((_, whole))] if !whole.is_empty() => unit != whole,
            [Some(_), Some(_)] => last.len() < before.len(),
            _ => last.is_empty() && !before.is_empty(),
        }
    }
}
