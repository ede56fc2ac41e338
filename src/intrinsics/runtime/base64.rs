//! The loops of `java.util.Base64` over whole groups. Padding, line breaks and errors are left to the bytecode.

use super::Unused;
use super::arrays::{source, write};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread};
use base64::engine::Simd;
use base64::engine::general_purpose::NO_PAD;
use base64::{DecodeError, DecodeSliceError, Engine};
use std::sync::LazyLock;

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/util/Base64$Encoder" { leaf "encodeBlock" "([BII[BIZ)V" => encode; }
    "java/util/Base64$Decoder" { leaf "decodeBlock" "([BII[BIZZ)I" => decode; }
};

/// Indexed by `is_url`.
static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [Simd::standard(NO_PAD), Simd::url_safe(NO_PAD)]);

#[expect(clippy::too_many_arguments, reason = "they are the method's")]
fn encode(
    thread: &Thread,
    _: Unused,
    from: Local,
    start: i32,
    end: i32,
    to: Local,
    at: i32,
    is_url: bool,
) -> Option<()> {
    let count = end.checked_sub(start).filter(|count| count % 3 == 0)?;
    let (bytes, engine) = (source::<u8>(thread, from, start, count, to)?, &ENGINES[usize::from(is_url)]);
    write(thread, to, at, (count / 3).checked_mul(4)?, |text| engine.encode_slice(bytes, text).ok().map(drop))?
}

/// Stops before the first group that has a byte outside the alphabet, and says how many bytes it has written.
#[expect(clippy::too_many_arguments, reason = "they are the method's")]
fn decode(
    thread: &Thread,
    _: Unused,
    from: Local,
    start: i32,
    end: i32,
    to: Local,
    at: i32,
    is_url: bool,
) -> Option<i32> {
    const GROUPS: usize = 256;
    let (text, engine) =
        (source::<u8>(thread, from, start, end.checked_sub(start)? & !3, to)?, &ENGINES[usize::from(is_url)]);
    // A failed attempt may leave garbage in its output, so decode into a buffer and not straight into the array.
    let (mut bytes, mut written) = ([0; 3 * GROUPS], 0);
    for chunk in text.chunks(4 * GROUPS) {
        let mut groups = chunk.len() / 4;
        while let Err(error) = engine.decode_slice(&chunk[..4 * groups], &mut bytes) {
            groups = match error {
                DecodeSliceError::DecodeError(DecodeError::InvalidByte(offset, _)) => offset / 4,
                _ => groups.checked_sub(1)?,
            };
        }
        let count = 3 * groups;
        write(thread, to, at.checked_add(written)?, count as i32, |out| out.copy_from_slice(&bytes[..count]))?;
        written += count as i32;
        if groups < GROUPS {
            break;
        }
    }
    Some(written)
}
