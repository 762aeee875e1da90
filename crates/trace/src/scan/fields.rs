//! The fields of an event that some producer needs, and the general way to find them.

use crate::Fault;
use crate::json::lookahead::Place;
use crate::json::tolerant::Parser;
use crate::json::{Kind, Stop, Token};
use crate::time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Phase,
    Category,
    Name,
    Process,
    Thread,
    Start,
    Duration,
    Id,
    Device,
    Stream,
    Correlation,
    Collective,
    ElementsIn,
    ElementsOut,
    ElementType,
    GroupSize,
    GroupName,
    GroupRanks,
    SourceRank,
    DestinationRank,
    /// What a tool that merges the traces of a job adds to each event.
    Rank,
    Bytes,
    Shapes,
    Strides,
    InputTypes,
    InputValues,
    Grid,
    Block,
    Registers,
    SharedMemory,
    /// The kernel that a call launches. Only ROCm writes it.
    Kernel,
    Graph,
    GraphNode,
    WaitOnStream,
    WaitOnRecord,
    Event,
    Address,
    DeviceType,
    MemoryDevice,
    MemoryChange,
    Allocated,
    Reserved,
    Value,
    ArgumentName,
    HloOperation,
    HloModule,
    CorrelationId,
    KernelDetails,
    CopyDetails,
    StepName,
    Description,
    /// Every other value lands here, which spares the fast path a branch.
    Unused,
}

impl Field {
    fn of_event_key(key: &[u8]) -> Self {
        match key {
            b"ph" => Self::Phase,
            b"cat" => Self::Category,
            b"name" => Self::Name,
            b"pid" => Self::Process,
            b"tid" => Self::Thread,
            b"ts" => Self::Start,
            b"dur" => Self::Duration,
            b"id" => Self::Id,
            _ => Self::Unused,
        }
    }

    fn of_argument_key(key: &[u8]) -> Self {
        match key {
            b"device" => Self::Device,
            b"stream" => Self::Stream,
            b"correlation" => Self::Correlation,
            b"Collective name" => Self::Collective,
            b"In msg nelems" => Self::ElementsIn,
            b"Out msg nelems" => Self::ElementsOut,
            b"dtype" => Self::ElementType,
            b"Group size" => Self::GroupSize,
            b"Process Group Name" => Self::GroupName,
            b"Process Group Ranks" => Self::GroupRanks,
            b"Src Rank" => Self::SourceRank,
            b"Dst Rank" => Self::DestinationRank,
            b"rank" => Self::Rank,
            b"bytes" => Self::Bytes,
            b"Input Dims" | b"Input dims" => Self::Shapes,
            b"Input Strides" => Self::Strides,
            b"Input type" => Self::InputTypes,
            b"Concrete Inputs" => Self::InputValues,
            b"grid" => Self::Grid,
            b"block" => Self::Block,
            b"registers per thread" => Self::Registers,
            b"shared memory" => Self::SharedMemory,
            b"kernel" => Self::Kernel,
            b"graph id" => Self::Graph,
            b"graph node id" => Self::GraphNode,
            b"wait_on_cuda_event_record_corr_id" => Self::WaitOnRecord,
            b"wait_on_cuda_event_id" | b"event_id" => Self::Event,
            b"Addr" => Self::Address,
            b"wait_on_stream" => Self::WaitOnStream,
            b"Device Type" => Self::DeviceType,
            b"Device Id" => Self::MemoryDevice,
            b"Bytes" => Self::MemoryChange,
            b"Total Allocated" => Self::Allocated,
            b"Total Reserved" => Self::Reserved,
            b"value" => Self::Value,
            b"name" => Self::ArgumentName,
            b"hlo_op" => Self::HloOperation,
            b"hlo_module" => Self::HloModule,
            b"correlation_id" => Self::CorrelationId,
            b"kernel_details" => Self::KernelDetails,
            b"memcpy_details" => Self::CopyDetails,
            b"step_name" | b"step_num" => Self::StepName,
            b"desc" => Self::Description,
            _ => Self::Unused,
        }
    }

    /// Whether a metric may be wrong when this field has such a value.
    fn is_spoilt_by(self, token: Token, text: &[u8]) -> bool {
        let word = (token.kind == Kind::Word).then(|| token.content(text));
        match self {
            Self::Category | Self::Name | Self::Process => token.kind == Kind::Absent,
            // `1,050` may also be a thousand and fifty.
            Self::Start | Self::Duration => {
                word.is_some_and(|word| word.contains(&b',') && time::nanoseconds(word).is_some())
            }
            Self::Device | Self::Correlation => {
                token.kind == Kind::Absent
                    || word.is_some_and(|word| word != b"null" && time::integer(word).is_none())
            }
            _ => false,
        }
    }
}

/// Where each field of one event is in the text.
pub(crate) struct Fields {
    tokens: [Token; Field::Unused as usize + 1],
    /// A bit for each field that this event has, so that the tokens need no clearing.
    present: u64,
}

impl Default for Fields {
    fn default() -> Self {
        Self { tokens: [Token::default(); _], present: 0 }
    }
}

impl Fields {
    #[inline(always)]
    pub fn get(&self, field: Field) -> Token {
        if self.present & 1 << field as u32 == 0 {
            Token::default()
        } else {
            self.tokens[field as usize]
        }
    }

    #[inline(always)]
    pub fn set(&mut self, field: Field, token: Token) {
        self.present |= 1 << field as u32;
        self.tokens[field as usize] = token;
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.present = 0;
    }
}

/// An event as the tolerant parser read it.
#[derive(Default)]
pub(super) struct ParsedEvent {
    pub fields: Fields,
    /// Its values in order, for learning its layout; `None` if that layout must not be learnt.
    pub values: Option<Vec<(Field, Token)>>,
    /// Where its `args` object opens.
    pub arguments_at: Option<usize>,
    has_repeated_field: bool,
    has_spoilt_field: bool,
}

impl ParsedEvent {
    /// Events with more values are too rare to be worth a layout.
    const MAX_VALUES: usize = 128;

    pub fn parse(parser: &mut Parser, text: &[u8]) -> Result<Self, Stop> {
        let mut event = Self { values: Some(Vec::with_capacity(32)), ..Self::default() };
        parser.object(|parser, key| {
            if key == b"args" {
                if parser.peek()? == b'{' {
                    event.arguments_at = Some(parser.at);
                    return parser.object(|parser, key| {
                        parser
                            .value(Place::Member)
                            .map(|token| event.set(Field::of_argument_key(key), token, text))
                    });
                }
                // A layout that skips `args` would skip the real arguments of later events.
                event.values = None;
            }
            parser
                .value(Place::EventMember)
                .map(|token| event.set(Field::of_event_key(key), token, text))
        })?;
        if !parser.damage.is_empty() {
            // A repair that yields a field twice has probably joined two events.
            if event.has_repeated_field {
                return Err(Stop::Malformed);
            }
            if event.has_spoilt_field {
                parser.damage.note(Fault::SpoiltField);
            }
            event.values = None;
        }
        Ok(event)
    }

    fn set(&mut self, field: Field, token: Token, text: &[u8]) {
        // Two keys name a step, and an event may have both.
        let may_repeat = matches!(field, Field::Unused | Field::StepName);
        self.has_repeated_field |= !may_repeat && self.fields.get(field).kind != Kind::Absent;
        self.has_spoilt_field |= field.is_spoilt_by(token, text);
        self.fields.set(field, token);
        match &mut self.values {
            Some(values) if values.len() < Self::MAX_VALUES => values.push((field, token)),
            _ => self.values = None,
        }
    }
}
