//! Where links lead. `web/route.js` reads the page's addresses.

use crate::page::{GpuId, Target};

/// Longer names are searched for by their start, which keeps addresses short.
const SEARCHED_CHARS: usize = 8_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Links {
    /// The page has a timeline.
    Timeline,
    /// A file has a section for each of several traces.
    Sections,
    None,
}

impl Links {
    pub fn to(self, target: &Target) -> Option<String> {
        let address = |view: &str, GpuId { trace, device }: &GpuId, fields: &[(&str, &str)]| {
            let mut query = form_urlencoded::Serializer::new(String::new());
            let given = fields.iter().filter(|(_, value)| !value.is_empty());
            let query = query.append_pair("device", &device.to_string()).extend_pairs(given);
            format!("#{view}?trace={trace}&{}", query.finish())
        };
        let with = |in_job: &bool| ("with", if *in_job { "job" } else { "" });
        Some(match (self, target) {
            (
                Self::Sections,
                Target::Overview { trace }
                | Target::Range { gpu: GpuId { trace, .. }, in_job: true, .. },
            ) => {
                format!("#trace-{trace}")
            }
            (Self::Sections | Self::None, _) => return None,
            (_, Target::Overview { trace }) => format!("#overview?trace={trace}"),
            (_, Target::Range { gpu, start_ns, end_ns, in_job }) => {
                let [from, to] = [start_ns, end_ns].map(u64::to_string);
                address("timeline", gpu, &[with(in_job), ("from", &from), ("to", &to)])
            }
            (_, Target::Event { gpu, id, in_job }) => {
                address("timeline", gpu, &[with(in_job), ("event", id)])
            }
            (_, Target::Name { gpu, name: text, .. } | Target::Row { gpu, selector: text }) => {
                address("timeline", gpu, &[("find", &format!("{text:.SEARCHED_CHARS$}"))])
            }
            (_, Target::Path { gpu, .. }) => address("timeline", gpu, &[("path", "1")]),
            (_, Target::Frame { gpu, stack }) => address("time", gpu, &[("stack", stack)]),
            (_, Target::WhatIf { trace, scale, alone }) => {
                let scale = String::from_iter(form_urlencoded::byte_serialize(scale.as_bytes()));
                let scope = if *alone { "&scope=alone" } else { "" };
                format!("#whatif?trace={trace}&scale={scale}{scope}")
            }
        })
    }

    /// For use inside one trace's own section.
    pub fn within_trace(self) -> Self {
        if self == Self::Sections { Self::None } else { self }
    }
}
