//! The few top-level values that are decoded whole.

use simd_json::prelude::*;
use simd_json::tape::Value;

use crate::{Metadata, time};

#[derive(Clone, Copy)]
pub(crate) enum MetadataKey {
    Distributed,
    Devices,
    Simulated,
}

impl MetadataKey {
    pub fn named(key: &[u8]) -> Option<Self> {
        match key {
            b"distributedInfo" => Some(Self::Distributed),
            b"deviceProperties" | b"computeProperties" => Some(Self::Devices),
            b"kerntimeSimulated" => Some(Self::Simulated),
            _ => None,
        }
    }

    /// `None` if `json` cannot be decoded. A value of an unexpected shape just tells nothing.
    pub fn decode(self, json: &mut [u8], metadata: &mut Metadata) -> Option<()> {
        let tape = simd_json::to_tape(json).ok()?;
        let value = tape.as_value();
        match self {
            Self::Distributed => {
                // A process outside any group has rank -1.
                metadata.rank = integer_at(&value, "rank").and_then(|rank| rank.try_into().ok());
            }
            Self::Devices => {
                for device in value.as_array().iter().flat_map(|devices| devices.iter()) {
                    let name = device.get_str("name").filter(|name| !name.is_empty());
                    if let (Some(id), Some(name)) = (integer_at(&device, "id"), name) {
                        metadata.device_names.insert(id, name.to_owned());
                    }
                }
            }
            Self::Simulated => metadata.simulated = value.as_bool() == Some(true),
        }
        Some(())
    }
}

fn integer_at(object: &Value, key: &str) -> Option<i64> {
    let value = object.get(key)?;
    value.as_i64().or_else(|| time::integer(value.as_str()?.as_bytes()))
}
