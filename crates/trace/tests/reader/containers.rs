//! Compression, text encodings and the hash.

use std::io::{self, Read, Write};

use flate2::write::GzEncoder;
use kerntime_trace::{Error, Fault, Reading};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use sha2::{Digest, Sha256};

use crate::{document, kernel, kernels, read, read_with};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

#[test]
fn every_container_gives_the_same_rows_and_its_own_hash() {
    let json = kernels(50).into_bytes();
    let (first, second) = json.split_at(1001);
    let skippable_frame = b"\x50\x2a\x4d\x18\x02\0\0\0hi".to_vec();
    for stored in [
        json.clone(),
        gzip(&json),
        [gzip(first), gzip(b""), gzip(second), vec![0; 100]].concat(),
        gzip(&gzip(&json)),
        zstd(&json),
        [skippable_frame, zstd(first), zstd(second)].concat(),
    ] {
        assert_eq!(read(&stored).unwrap(), read(&json).unwrap());
        let found = kerntime_trace::read(&stored[..], &Reading::default()).unwrap();
        assert_eq!(
            (found.sha256, found.size_bytes),
            (Sha256::digest(&stored).into(), stored.len() as u64)
        );
    }
}

#[test]
fn a_cut_stream_keeps_what_came_before() {
    let json = kernels(3000);
    let full = read_with(json.as_bytes(), Reading::default()).unwrap();
    for stored in [gzip(json.as_bytes()), zstd(json.as_bytes())] {
        let rows = read_with(&stored[..stored.len() * 3 / 4], Reading::default()).unwrap();
        assert!(rows.work.len() > 1500 && full.work.starts_with(&rows.work));
        assert_eq!(rows.damage, [(Fault::CutText, 1), (Fault::CutStream, 1)]);

        let without_checksum = read_with(&stored[..stored.len() - 2], Reading::default()).unwrap();
        assert_eq!(
            (&without_checksum.work, without_checksum.damage),
            (&full.work, vec![(Fault::CutStream, 1)])
        );
    }
}

#[test]
fn no_prefix_of_a_stream_passes_for_whole() {
    for stored in [gzip(kernels(9).as_bytes()), zstd(kernels(9).as_bytes())] {
        for len in 0..stored.len() {
            assert!(read(&stored[..len]).ok().is_none_or(|rows| !rows.damage.is_empty()), "{len}");
        }
    }
}

#[test]
fn no_flipped_bit_changes_a_result_silently() {
    let clean = read(kernels(9)).unwrap();
    for stored in [gzip(kernels(9).as_bytes()), zstd(kernels(9).as_bytes())] {
        for bit in 0..stored.len() * 8 {
            let mut flipped = stored.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            if let Ok(rows) = read_with(&flipped, crate::in_blocks(4096, 1)) {
                assert!(rows == clean || !rows.damage.is_empty(), "bit {bit}");
            }
        }
    }
}

#[test]
fn data_after_a_stream_is_reported_and_hashed() {
    for mut stored in [gzip(kernels(2).as_bytes()), zstd(kernels(2).as_bytes())] {
        stored.extend(b"more".repeat(50_000));
        let found = kerntime_trace::read(&stored[..], &Reading::default()).unwrap();
        assert_eq!(Vec::from_iter(found.trace.damage.iter()), [(Fault::TrailingData, 1)]);
        assert_eq!(found.sha256[..], Sha256::digest(&stored)[..]);
    }
}

#[test]
fn text_saved_on_windows_gives_the_same_rows() {
    // Long enough for a surrogate pair to straddle two batches of the transcoder.
    let json = document(&[kernel(&"é😀".repeat(40_000), 1)]).replace('\n', "\r\n");
    let marked = format!("\u{feff}{json}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for (stored, fault) in [
        (marked.clone().into_bytes(), Fault::ByteOrderMark),
        (utf16(&marked, u16::to_le_bytes), Fault::Utf16),
        (utf16(&marked, u16::to_be_bytes), Fault::Utf16),
        (utf16(&json, u16::to_le_bytes), Fault::Utf16),
        (gzip(&utf16(&json, u16::to_be_bytes)), Fault::Utf16),
    ] {
        let rows = read_with(&stored, Reading::default()).unwrap();
        assert!(rows.work == read_with(json.as_bytes(), Reading::default()).unwrap().work);
        assert_eq!(rows.damage, [(fault, 1)]);
    }
}

#[test]
fn a_failing_disk_is_not_mistaken_for_a_cut_file() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
    let json = kernels(3000).into_bytes();
    for stored in [gzip(&json), zstd(&json), json] {
        for threads in [1, 2, 4] {
            let input = stored[..stored.len() * 3 / 4].chain(Failing);
            assert!(matches!(
                kerntime_trace::read(input, &crate::in_blocks(4096, threads)),
                Err(Error::Io(_))
            ));
        }
    }
}

#[test]
fn zeros_after_a_cut_do_not_become_events() {
    let stored = gzip(kernels(3000).as_bytes());
    let filled = [&stored[..stored.len() / 2], &[0; 4096]].concat();
    assert!(matches!(
        read_with(&filled, Reading::default()),
        Err(Error::ZeroFilled | Error::Corrupt { .. })
    ));
}
