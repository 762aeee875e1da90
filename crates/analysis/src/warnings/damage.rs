//! What the reader repaired or dropped.

use kerntime_notice::Code;
use kerntime_trace::{Fault, Trace};

use super::{counted, warning};
use crate::Warning;

pub(super) fn of_damage(trace: &Trace) -> Vec<Warning> {
    let mut damage = trace.damage.clone();
    // A recording leaves these out, and says how many there were.
    damage.note_many(Fault::Untimed, trace.metadata.capture.untimed_records);
    let describe = |(fault, count)| {
        let (code, message) = describe(fault, count, damage.unreadable_bytes);
        warning(code, count, message)
    };
    damage.iter().map(describe).collect()
}

fn describe(fault: Fault, count: u64, unreadable_bytes: u64) -> (Code, String) {
    let places = counted(count, "place", "places");
    let events = counted(count, "event", "events");
    let records = counted(count, "record", "records");
    let strings = counted(count, "string", "strings");
    let values = counted(count, "value", "values");
    match fault {
        Fault::CutText => (Code::CutFile, "The trace ends early, as when a job is killed. Every whole event was kept, but kernels may be missing, so the ratios can be too low.".to_owned()),
        Fault::CutMetadata => (Code::CutMetadata, "The file ends early, after its last event. Only metadata, such as the rank, can be missing.".to_owned()),
        Fault::SpoiltField => (Code::SpoiltFields, format!("The damage in {events} is to a name, time, device or launch, so the numbers may be off.")),
        Fault::CutStream => (Code::CutCompression, "The compressed stream ends early. All that precedes the cut was read, with no checksum to check it against.".to_owned()),
        Fault::Unreadable => (Code::UnreadableText, format!("Skipped {unreadable_bytes} bytes that could not be repaired, in {places}. Any event there is missing from the numbers.")),
        Fault::TrailingData => (Code::TrailingData, "Ignored data after the end of the trace. If it is another trace, pass that as a file of its own.".to_owned()),
        Fault::Untimed => (Code::UntimedEvents, format!("Dropped {events} without a usable time: missing, negative in length, out of range, or 0 and 0.")),
        Fault::NoDevice => (Code::WorkWithoutDevice, format!("Dropped {events} of GPU work with no device number.")),
        Fault::SharedDevice => (Code::ProcessesShareDevice, format!("{} the work of several processes, and the export does not say which GPU each means by it. It is measured as one GPU's. If each process has its own, export again with the table TARGET_INFO_CUDA_DEVICE, or record each process apart.", counted(count, "GPU number has", "GPU numbers have"))),
        Fault::OpaqueGraph => (Code::OpaqueGraphs, format!("{} recorded as one range, whose inside cannot be seen. Each counts as one compute kernel, with any gaps, copies and communication in it. Record with `nsys profile --cuda-graph-trace=node` to see those.", counted(count, "run of a CUDA graph was", "runs of CUDA graphs were each"))),
        Fault::ImpossibleTime => (Code::ImpossibleTimes, format!("Dropped {records} whose time cannot be true: a start at zero, an end long after the trace's, or a time days away from the rest. Any such work is missing from the numbers.")),
        Fault::ImpossibleSample => (Code::ImpossibleSamples, format!("Dropped {} of NVML that no GPU can have.", counted(count, "sample", "samples"))),
        Fault::Repeated => (Code::RepeatedRecords, format!("Dropped {records} that repeated another exactly. Each kernel, copy and call counts once.")),
        Fault::OtherClock => (Code::OtherClock, format!("Dropped {events} of the CPU whose clock has another base than the GPU's. The GPU is measured without them, so nothing is known of marked steps or operators.")),
        Fault::UnknownCategory => (Code::UnknownCategories, format!("Ignored {events} that may be GPU work or launches, in a category that kerntime does not know, so the ratios may be too low. `kerntime report --full` lists the categories.")),
        Fault::BareWord => (Code::BareWords, format!("Accepted {values} like `inf` or `nan`, which JSON does not allow.")),
        Fault::UnescapedQuote => (Code::UnescapedQuotes, format!("Repaired {strings} with unescaped quotes.")),
        Fault::UnescapedBackslash => (Code::UnescapedBackslashes, format!("Repaired {strings} with unescaped backslashes.")),
        Fault::ControlCharacter => (Code::ControlCharacters, format!("Accepted {strings} with raw control characters.")),
        Fault::InvalidUnicode => (Code::InvalidUnicode, format!("Replaced invalid UTF-8 or UTF-16 in {places}.")),
        Fault::MissingValue => (Code::MissingValues, format!("Ignored {} without a value.", counted(count, "key", "keys"))),
        Fault::MisplacedComma => (Code::MisplacedCommas, format!("Repaired a missing or stray comma in {places}.")),
        Fault::DecimalComma => (Code::DecimalCommas, format!("Read {values} with a decimal comma. To avoid them, run the job with LC_NUMERIC=C.")),
        Fault::StringTime => (Code::StringTimestamps, format!("Read the times of {events} from strings; no precision was lost.")),
        Fault::ByteOrderMark => (Code::ByteOrderMark, "Skipped a byte order mark: another program has saved this file.".to_owned()),
        Fault::Utf16 => (Code::Utf16, "Converted the text from UTF-16: another program has saved this file.".to_owned()),
    }
}
