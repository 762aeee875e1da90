//! The `kernel_trace.csv` of rocprofv3. Releases add and rename columns, so each is found by name.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use super::{Dispatch, Record, Recording};
use crate::{Error, Fault, Limits, Trace, time};

/// The table of counters has the other four too, in a row for each counter.
const REQUIRED: [&str; 5] = ["Kind", "Agent_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp"];

/// That of a table which starts with our header. A spreadsheet may have chosen another than the comma.
pub(crate) fn delimiter(head: &[u8]) -> Option<u8> {
    let header = head.split(|byte| matches!(byte, b'\n' | b'\r')).next()?;
    [b',', b';', b'\t'].into_iter().find(|delimiter| {
        let names = header.split(|byte| byte == delimiter);
        let names = Vec::from_iter(names.map(unquoted));
        REQUIRED.iter().all(|name| names.contains(&name.as_bytes()))
    })
}

pub(crate) fn read(content: impl Read, delimiter: u8, limits: &Limits) -> Result<Trace, Error> {
    let mut table = ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(content);
    let header = table.byte_headers().map_err(unreadable)?.clone();
    let column = |name: &str| header.iter().position(|it| it.eq_ignore_ascii_case(name.as_bytes()));
    let [_, agent, name, start, end] = REQUIRED.map(column);
    let [queue, correlation, registers] = ["Queue_Id", "Correlation_Id", "VGPR_Count"].map(column);
    let local_memory = column("LDS_Block_Size").or_else(|| column("Group_Segment_Size"));
    let [grid, workgroup] = ["Grid_Size", "Workgroup_Size"]
        .map(|size| ["X", "Y", "Z"].map(|axis| column(&format!("{size}_{axis}"))));

    let (mut recording, mut row, mut is_cut) = (Recording::default(), ByteRecord::new(), false);
    while table.read_byte_record(&mut row).map_err(unreadable)? {
        if std::mem::replace(&mut is_cut, row.len() < header.len()) || row.len() > header.len() {
            let line = row.position().map_or(0, csv::Position::line);
            return Err(damaged(format!("a row near line {line} does not fit the header")));
        }
        // The tables of several processes may have been joined, each with its header.
        if is_cut || row == header {
            continue;
        }
        recording.trace.event_count += 1;
        if recording.trace.event_count > limits.max_events {
            return Err(Error::TooManyEvents { limit: limits.max_events });
        }
        let text = |column: Option<usize>| column.and_then(|at| row.get(at)).unwrap_or_default();
        let number = |column| time::integer(text(column));
        let size = |column| u64::try_from(number(column)?).ok();
        if text(start).windows(2).any(|it| it.eq_ignore_ascii_case(b"E+")) {
            return Err(damaged("a spreadsheet has rounded its times".to_owned()));
        }
        let record = Record {
            process: 0,
            start_ns: number(start),
            end_ns: number(end),
            correlation: number(correlation),
            name: recording.trace.names.intern(text(name)),
        };
        // As in `4`, `Agent 4` or `GPU 2`.
        let device = text(agent).rsplit(|&byte| byte == b' ').next().and_then(time::integer);
        let dispatch = Dispatch {
            grid: grid.map(size),
            workgroup: workgroup.map(size),
            local_memory_bytes: size(local_memory),
            vector_registers: size(registers),
        };
        recording.add_kernel(record, device, number(queue), dispatch);
    }
    recording.trace.damage.note_many(Fault::CutText, is_cut.into());
    Ok(recording.finish())
}

fn unquoted(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(name)
}

fn unreadable(error: csv::Error) -> Error {
    let detail = error.to_string();
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        _ => damaged(detail),
    }
}

fn damaged(detail: String) -> Error {
    Error::Damaged { what: "rocprofv3's table of kernels", detail }
}
