//! Why a file gave no result, and whether it may have held one.
//!
//! A file is a bystander only if something shows that it is. All else may be a result.

use std::{fmt, io};

use kerntime_analysis::ErrorKind;
use kerntime_notice::Message;
use kerntime_trace::{Error, Foreign};

use crate::detect::Head;
use crate::names::Name;
use crate::{File, other_tools};

/// Each holds the cause, and what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is no result, but a configuration, a note or a checkpoint.
    Bystander(Message),
    /// It may be a result or hold some, as an archive may. A report names it; a check cannot pass.
    Unread(Message),
    /// It is an earlier report that cannot be used. [`crate::select`] decides whether it was needed.
    DamagedReport(Message),
    /// It was meant to give a result.
    Failed(Message),
}

impl Refusal {
    pub fn message(&self) -> &Message {
        match self {
            Self::Bystander(message)
            | Self::Unread(message)
            | Self::DamagedReport(message)
            | Self::Failed(message) => message,
        }
    }

    /// For a file that cannot be opened, or a link that leads nowhere.
    pub fn of_closed(file: &File, why: Message) -> Self {
        let name = Name::new(file.own_name());
        if name.is_of_attributes() || name.is_of_other_binary() {
            Self::Bystander(why)
        } else if name.is_of_json() {
            Self::Failed(why)
        } else {
            Self::unread_if(!name.is_of_a_tool() || name.promises_a_result(), why)
        }
    }

    /// For a pipe, socket or device in a folder, which is not opened since that could wait for ever.
    pub fn of_special(file: &File) -> Self {
        let name = Name::new(file.own_name());
        let why = "it is not a regular file".into();
        Self::unread_if(name.promises_a_result() || name.mentions_a_result(), why)
    }

    /// A link to a folder is not entered: a `latest` would count a run twice, or lead in a circle.
    pub fn of_link_to_folder(leads_to_inputs: bool) -> Self {
        match leads_to_inputs {
            true => Self::Bystander("it is a link to a folder that is read anyway".into()),
            false => Self::Unread(
                "it is a link to a folder, which is not entered; give that folder too".into(),
            ),
        }
    }

    pub(crate) fn of_spool() -> Self {
        let why = "it belongs to a recording that has not ended; wait for that or, if it was \
                   killed, run `kerntime record --recover` on its folder";
        Self::Unread(why.into())
    }

    pub(crate) fn of_io(error: io::Error) -> Self {
        Self::of_analysis(Error::Io(error).into())
    }

    /// The library knows the limit that was passed; the flag that raises it is the binary's.
    pub(crate) fn of_analysis(error: kerntime_analysis::Error) -> Self {
        let flag = match error.kind() {
            ErrorKind::DepthLimit => "--max-depth",
            ErrorKind::ValueLimit => "--max-value-size",
            ErrorKind::EventLimit => "--max-events",
            ErrorKind::ExpansionLimit => "--max-expansion",
            _ => return Self::Failed(error.to_string().into()),
        };
        let remedy = format!("if you trust the file, raise the limit with {flag}");
        Self::Failed(Message::own(format!("{error}; {remedy}")))
    }

    pub(crate) fn of_content(error: Error, file: &File, head: &Head) -> Self {
        let Error::NotATrace(foreign) = error else {
            return Self::of_analysis(error.into());
        };
        let name = Name::new(file.own_name());
        let of_other_tool = other_tools::recognise(head).filter(|_| !name.is_of_source());
        let why = of_other_tool.map(Message::from).or_else(|| conversion(foreign, file));
        let why = why.unwrap_or_else(|| Message::own(foreign.to_string()));
        if name.is_of_attributes() {
            Self::Bystander(why)
        } else if foreign == Foreign::Report && head.has(b"\"kerntime.recording/") {
            Self::Bystander("it is the summary of a recording; its traces lie beside it".into())
        } else if foreign == Foreign::OtherJson && head.has(b"\"profiled_models\"") {
            Self::Bystander("it is a qualification report, which `kerntime verify` checks".into())
        } else if name.is_of_json() && foreign.may_be_a_lost_trace() {
            Self::Failed(why)
        } else {
            Self::unread_if(may_be_a_result(foreign, &name, head), why)
        }
    }

    fn unread_if(may_be_a_result: bool, why: Message) -> Self {
        if may_be_a_result { Self::Unread(why) } else { Self::Bystander(why) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.message().fmt(formatter)
    }
}

/// No arm is a wildcard, so that a new kind of content cannot become a bystander by default.
fn may_be_a_result(foreign: Foreign, name: &Name, head: &Head) -> bool {
    let is_of_a_tool = name.is_of_a_tool() && !name.mentions_a_result();
    match foreign {
        Foreign::NsightReport
        | Foreign::TpuProfile
        | Foreign::RpdDatabase
        | Foreign::Database
        | Foreign::LooseEvents
        | Foreign::Utf32 => true,
        Foreign::TextBeforeTrace => !name.is_of_source(),
        Foreign::ExecutionTrace => false,
        Foreign::Archive(_) => {
            // Spreadsheets and packages are zip archives too.
            let is_what_it_says = head.is_zip() || name.says_it_is_packed();
            let is_other = name.is_of_checkpoint()
                || head.is_of_other_binary()
                || (name.is_of_other_binary() && is_what_it_says);
            !is_other
        }
        Foreign::Binary | Foreign::Perfetto | Foreign::LfsPointer => {
            let is_other = name.is_of_other_binary() || head.is_of_other_binary() || is_of_a_tool;
            name.promises_a_result() || !is_other
        }
        Foreign::Empty => name.promises_a_result() || name.is_of_unfinished_copy(),
        Foreign::OtherDatabase => name.promises_a_result(),
        Foreign::Text
        | Foreign::Html
        | Foreign::Report
        | Foreign::OtherJson
        | Foreign::BrokenJson => {
            let has_remains = head.has_events() || head.has_results_of_traces();
            let is_an_empty_trace = head.is_empty_list() && name.hints_at_a_trace();
            name.promises_a_result() || is_an_empty_trace || (has_remains && !name.is_of_source())
        }
    }
}

/// The message for a format that one command turns into a trace, with that command.
fn conversion(foreign: Foreign, file: &File) -> Option<Message> {
    let is_unrecognised = matches!(foreign, Foreign::Binary | Foreign::Text);
    let foreign =
        Foreign::from_file_name(&file.name).filter(|_| is_unrecognised).unwrap_or(foreign);
    let path = match file.path.as_str() {
        "-" => "FILE".to_owned(),
        flag_like if flag_like.starts_with('-') => format!("./{flag_like}"),
        path => path.to_owned(),
    };
    let command = foreign.conversion(&shlex::try_quote(&path).ok()?)?;
    Some(Message::own(format!("{foreign}: ")).foreign(command))
}
