//! Byte tests over a window of text, one result bit per byte: SSE2, NEON or simd128.

use wide::{i8x16, u8x16};

pub(crate) const WIDTH: usize = 32;
pub(crate) type Window = [u8; WIDTH];

/// `None` near the end of the text, where callers take their slow path.
#[inline(always)]
pub(crate) fn window(text: &[u8], at: usize) -> Option<&Window> {
    text.get(at..at + WIDTH)?.try_into().ok()
}

#[inline(always)]
fn halves(window: &Window) -> [i8x16; 2] {
    let (halves, _) = window.as_chunks::<16>();
    [halves[0], halves[1]].map(|half| u8x16::from_array(half).cast_signed())
}

#[inline(always)]
fn bits([low, high]: [i8x16; 2]) -> u32 {
    low.to_bitmask() | high.to_bitmask() << 16
}

#[inline(always)]
pub(crate) fn equal(left: &Window, right: &Window) -> u32 {
    let (left, right) = (halves(left), halves(right));
    bits([left[0].simd_eq(right[0]), left[1].simd_eq(right[1])])
}

/// Quotes, backslashes, control characters and non-ASCII bytes.
#[inline(always)]
pub(crate) fn special_in_string(window: &Window) -> u32 {
    bits(halves(window).map(|half| {
        // As signed bytes, the non-ASCII ones are below the space too.
        half.simd_lt(splat(b' ')) | half.simd_eq(splat(b'"')) | half.simd_eq(splat(b'\\'))
    }))
}

#[inline(always)]
pub(crate) fn non_digits(window: &Window) -> u32 {
    bits(halves(window).map(|half| half.simd_lt(splat(b'0')) | half.simd_gt(splat(b'9'))))
}

#[inline(always)]
fn splat(byte: u8) -> i8x16 {
    i8x16::splat(byte.cast_signed())
}
