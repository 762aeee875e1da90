//! gzip (RFC 1952) with any number of members. A cut stream gives all that came before the cut.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::GzDecoder;

use super::peek_past_padding;
use crate::{Error, Fault};

const MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) fn starts_member(head: &[u8]) -> bool {
    head.starts_with(&MAGIC)
}

pub(super) struct Members<R, N> {
    member: Option<GzDecoder<R>>,
    note: N,
}

impl<R: BufRead, N: Fn(Fault)> Members<R, N> {
    pub fn new(packed: R, note: N) -> Self {
        Self { member: Some(GzDecoder::new(packed)), note }
    }

    fn open_next_member(&mut self) -> io::Result<()> {
        if let Some(mut packed) = self.member.take().map(GzDecoder::into_inner) {
            match peek_past_padding(&mut packed)? {
                Some(byte) if byte == MAGIC[0] => self.member = Some(GzDecoder::new(packed)),
                Some(_) => (self.note)(Fault::TrailingData),
                None => {}
            }
        }
        Ok(())
    }
}

impl<R: BufRead, N: Fn(Fault)> Read for Members<R, N> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            match member.read(buffer) {
                Ok(0) if !buffer.is_empty() => self.open_next_member()?,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    (self.note)(Fault::CutStream);
                    self.member = None;
                }
                Err(error) if error.kind() == ErrorKind::InvalidInput => {
                    let detail = error.to_string();
                    return Err(Error::Corrupt { format: "gzip", detail }.into());
                }
                result => return result,
            }
        }
        Ok(0)
    }
}
