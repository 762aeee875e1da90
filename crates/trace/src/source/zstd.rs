//! Zstandard (RFC 8878) with any number of frames. A cut stream gives every whole block.

use std::io::{self, BufRead, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::{peek_past_padding, rejoin, take_head};
use crate::{Error, Fault};

/// An empty last block and room for a checksum. The decoder holds back a window of output
/// until its frame ends, so a cut frame is ended with this.
const FRAME_ENDING: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

/// A frame of data, or a skippable one, which is how `pzstd` starts its files.
pub(super) fn starts_frame(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18])
}

#[derive(Clone, Copy)]
enum State {
    BetweenFrames,
    InFrame,
    DrainingCutFrame,
    Ended,
}

pub(super) struct Frames<R, N> {
    packed: Watched<R>,
    decoder: FrameDecoder,
    state: State,
    note: N,
}

impl<R: BufRead, N: Fn(Fault)> Frames<R, N> {
    pub fn new(source: R, note: N) -> Self {
        Self {
            packed: Watched { source, ended: false, error: None },
            decoder: FrameDecoder::new(),
            state: State::BetweenFrames,
            note,
        }
    }

    fn open_frame(&mut self) -> io::Result<State> {
        if peek_past_padding(&mut self.packed.source)?.is_none() {
            return Ok(State::Ended);
        }
        let head = take_head(&mut self.packed.source)?;
        if !starts_frame(&head) {
            (self.note)(Fault::TrailingData);
            return Ok(State::Ended);
        }
        match self.decoder.reset(rejoin(head, &mut self.packed)) {
            Ok(()) => Ok(State::InFrame),
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                let mut skipped = (&mut self.packed.source).take(length.into());
                io::copy(&mut skipped, &mut io::sink())?;
                Ok(State::BetweenFrames)
            }
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => Err(Error::ZstdWindow.into()),
            Err(error) => self.accept_if_cut(&error).map(|()| State::Ended),
        }
    }

    fn decode_block(&mut self) -> io::Result<State> {
        let one_block = || BlockDecodingStrategy::UptoBlocks(1);
        let Err(error) = self.decoder.decode_blocks(&mut self.packed, one_block()) else {
            return Ok(State::InFrame);
        };
        self.accept_if_cut(&error)?;
        (self.decoder.decode_blocks(&FRAME_ENDING[..], one_block())).map_err(corrupt)?;
        Ok(State::DrainingCutFrame)
    }

    fn close_frame(&self) -> io::Result<State> {
        match self.decoder.get_checksum_from_data() {
            Some(stored) if Some(stored) != self.decoder.get_calculated_checksum() => {
                Err(corrupt("its checksum does not match"))
            }
            _ => Ok(State::BetweenFrames),
        }
    }

    fn accept_if_cut(&mut self, error: &FrameDecoderError) -> io::Result<()> {
        match self.packed.error.take() {
            Some(error) => Err(error),
            None if self.packed.ended => {
                (self.note)(Fault::CutStream);
                Ok(())
            }
            None => Err(corrupt(error)),
        }
    }
}

impl<R: BufRead, N: Fn(Fault)> Read for Frames<R, N> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.state = match self.state {
                State::Ended => return Ok(0),
                State::BetweenFrames => self.open_frame()?,
                _ if self.decoder.can_collect() > 0 => return self.decoder.read(buffer),
                State::DrainingCutFrame => State::Ended,
                State::InFrame if self.decoder.is_finished() => self.close_frame()?,
                State::InFrame => self.decode_block()?,
            };
        }
    }
}

fn corrupt(detail: impl ToString) -> io::Error {
    Error::Corrupt { format: "zstd", detail: detail.to_string() }.into()
}

/// Remembers why a read fell short, which the decoder's own errors do not keep apart.
struct Watched<R> {
    source: R,
    ended: bool,
    error: Option<io::Error>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer).map_err(|error| self.error.insert(error).kind())?;
        self.ended |= count == 0 && !buffer.is_empty();
        Ok(count)
    }
}
