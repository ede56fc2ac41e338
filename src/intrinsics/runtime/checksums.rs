//! The checksums of `java.util.zip`, and the compression functions of the JDK's message digests.

use super::arrays::read;
use crate::heap::Element;
use crate::mirror::{KnownField, Object, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws};

known_fields! {
    "sun/security/provider/MD5" { MD5: Object = "state"; }
    "sun/security/provider/SHA" { SHA1: Object = "state"; }
    "sun/security/provider/SHA2" { SHA256: Object = "state"; }
    "sun/security/provider/SHA5" { SHA512: Object = "state"; }
}

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/util/zip/CRC32" {
        leaf "update" "(II)I" => |_: &Thread, sum: i32, byte: i32| Some(crc32(sum, &[byte as u8]));
        leaf "updateBytes0" "(I[BII)I" => |thread: &Thread, sum: i32, array: Local, start: i32, count: i32| {
            Some(crc32(sum, read(thread, array, start, count)?))
        };
        leaf "updateByteBuffer0" "(IJII)I" => |thread: &Thread, sum: i32, address: i64, start: i32, count: i32| {
            thread.unless_faulted(crc32(sum, direct(address, start, count)))
        };
        native "updateByteBuffer0" "(IJII)I" => throw_fault;
    }
    "java/util/zip/Adler32" {
        leaf "updateBytes" "(I[BII)I" => |thread: &Thread, sum: i32, array: Local, start: i32, count: i32| {
            Some(adler32(sum, read(thread, array, start, count)?))
        };
        leaf "updateByteBuffer" "(IJII)I" => |thread: &Thread, sum: i32, address: i64, start: i32, count: i32| {
            thread.unless_faulted(adler32(sum, direct(address, start, count)))
        };
        native "updateByteBuffer" "(IJII)I" => throw_fault;
    }
    "java/util/zip/CRC32C" {
        leaf "updateBytes" "(I[BII)I" => |thread: &Thread, sum: i32, array: Local, start: i32, end: i32| {
            Some(crc32c(sum, read(thread, array, start, end.checked_sub(start)?)?))
        };
        leaf "updateDirectByteBuffer" "(IJII)I" => |thread: &Thread, sum: i32, address: i64, start: i32, end: i32| {
            thread.unless_faulted(crc32c(sum, direct(address, start, end.checked_sub(start)?)))
        };
    }
    "sun/security/provider/MD5" { leaf "implCompress0" "([BI)V" => compress_block; }
    "sun/security/provider/SHA" { leaf "implCompress0" "([BI)V" => compress_block; }
    "sun/security/provider/SHA2" { leaf "implCompress0" "([BI)V" => compress_block; }
    "sun/security/provider/SHA5" { leaf "implCompress0" "([BI)V" => compress_block; }
    "sun/security/provider/DigestBase" { leaf "implCompressMultiBlock0" "([BII)I" => compress_blocks; }
};

/// Part of a direct buffer.
fn direct<'a>(address: i64, start: i32, count: i32) -> &'a [u8] {
    match usize::try_from(count) {
        // SAFETY: the JDK has checked the bounds, and keeps the buffer's memory until the call returns.
        Ok(count @ 1..) => unsafe {
            std::slice::from_raw_parts(address.wrapping_add(start.into()) as *const u8, count)
        },
        _ => &[],
    }
}

/// The slow path, after the leaf has faulted past the end of a truncated mapped file. The poll throws `InternalError`.
fn throw_fault(thread: &mut Thread, sum: i32) -> Throws<i32> {
    thread.poll_in_java().map(|()| sum)
}

fn crc32(sum: i32, bytes: &[u8]) -> i32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(sum as u32);
    hasher.update(bytes);
    hasher.finalize() as i32
}

fn adler32(sum: i32, bytes: &[u8]) -> i32 {
    let mut hasher = simd_adler32::Adler32::from_checksum(sum as u32);
    hasher.write(bytes);
    hasher.finish() as i32
}

/// The JDK keeps this sum inverted.
fn crc32c(sum: i32, bytes: &[u8]) -> i32 {
    !crc32c::crc32c_append(!sum as u32, bytes) as i32
}

fn compress_block(thread: &Thread, digest: Local, array: Local, start: i32) -> Option<()> {
    compress_blocks(thread, digest, array, start, start).map(drop)
}

/// Compresses each block whose offset is in `start..=last`, and returns the offset after the final one.
fn compress_blocks(thread: &Thread, digest: Local, array: Local, start: i32, last: i32) -> Option<i32> {
    let input = Input { thread, digest, array, start, last };
    let mut names = digest.class(thread).ancestors().map(|class| class.name.0.strip_prefix(b"sun/security/provider/"));
    names.find_map(|name| match name? {
        b"MD5" => input.compress::<i32, _, _, _>(&MD5, md5::block_api::compress, |word| word as u32),
        b"SHA" => input.compress::<i32, _, _, _>(&SHA1, sha1::block_api::compress, |word| word as u32),
        b"SHA2" => input.compress::<i32, _, _, _>(&SHA256, sha2::block_api::compress256, |word| word as u32),
        b"SHA5" => input.compress::<i64, _, _, _>(&SHA512, sha2::block_api::compress512, |word| word as u64),
        _ => None,
    })
}

struct Input<'t> {
    thread: &'t Thread,
    digest: Local,
    array: Local,
    start: i32,
    last: i32,
}

impl Input<'_> {
    #[inline(always)]
    fn compress<T: Element, Word: Into<u64>, const WORDS: usize, const BLOCK: usize>(
        &self,
        state: &KnownField<Object>,
        compress: impl Fn(&mut [Word; WORDS], &[[u8; BLOCK]]),
        unsigned: impl Fn(T) -> Word,
    ) -> Option<i32> {
        let blocks = usize::try_from(self.last.checked_sub(self.start)?).ok()? / BLOCK + 1;
        let count = i32::try_from(blocks * BLOCK).ok()?;
        let bytes = read::<u8>(self.thread, self.array, self.start, count)?;
        let state = state.get(self.digest.get(self.thread))?.array::<T>()?;
        let mut words = state.as_slice().first_chunk::<WORDS>()?.map(unsigned);
        compress(&mut words, bytes.as_chunks().0);
        state.write(0, &words.map(|word| T::from_register(word.into())));
        Some(self.start + count)
    }
}
