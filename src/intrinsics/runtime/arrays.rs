//! The JDK's loops over whole arrays. On a bad argument each leaf declines, and the method's bytecode throws.

use super::unsafe_access::Place;
use crate::arch::same_bytes;
use crate::classfile::Type;
use crate::heap::Element;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/util/Arrays" {
        leaf "fill" "([ZZ)V" => fill_all::<u8>;
        leaf "fill" "([BB)V" => fill_all::<i8>;
        leaf "fill" "([CC)V" => fill_all::<u16>;
        leaf "fill" "([SS)V" => fill_all::<i16>;
        leaf "fill" "([II)V" => fill_all::<i32>;
        leaf "fill" "([JJ)V" => fill_all::<i64>;
        leaf "fill" "([FF)V" => fill_all::<f32>;
        leaf "fill" "([DD)V" => fill_all::<f64>;
        leaf "fill" "([Ljava/lang/Object;Ljava/lang/Object;)V" => |thread: &Thread, array: Local, value: Option<Local>| {
            fill_references(thread, array, 0, length(thread, array)?, value)
        };
        leaf "fill" "([ZIIZ)V" => fill::<u8>;
        leaf "fill" "([BIIB)V" => fill::<i8>;
        leaf "fill" "([CIIC)V" => fill::<u16>;
        leaf "fill" "([SIIS)V" => fill::<i16>;
        leaf "fill" "([IIII)V" => fill::<i32>;
        leaf "fill" "([JIIJ)V" => fill::<i64>;
        leaf "fill" "([FIIF)V" => fill::<f32>;
        leaf "fill" "([DIID)V" => fill::<f64>;
        leaf "fill" "([Ljava/lang/Object;IILjava/lang/Object;)V" => fill_references;
        leaf "equals" "([Z[Z)Z" => equal::<u8>;
        leaf "equals" "([B[B)Z" => equal::<i8>;
        leaf "equals" "([C[C)Z" => equal::<u16>;
        leaf "equals" "([S[S)Z" => equal::<i16>;
        leaf "equals" "([I[I)Z" => equal::<i32>;
        leaf "equals" "([J[J)Z" => equal::<i64>;
        leaf "hashCode" "([B)I" => hash_all::<i8>;
        leaf "hashCode" "([C)I" => hash_all::<u16>;
        leaf "hashCode" "([S)I" => hash_all::<i16>;
        leaf "hashCode" "([I)I" => hash_all::<i32>;
    }
    "jdk/internal/util/ArraysSupport" {
        leaf "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I" => mismatch_at;
        leaf "vectorizedHashCode" "(Ljava/lang/Object;IIII)I" => hash_as;
    }
    "java/util/DualPivotQuicksort" {
        leaf "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V" => sort::<i32>;
        leaf "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V" => sort::<i64>;
    }
    "java/util/Objects" { leaf "checkIndex" "(II)I" => check_index; }
    "jdk/internal/util/Preconditions" { leaf "checkIndex" "(IILjava/util/function/BiFunction;)I" => check_index; }
};

fn check_index(_: &Thread, index: i32, length: i32) -> Option<i32> {
    (0..length).contains(&index).then_some(index)
}

#[inline(always)]
fn length(thread: &Thread, array: Local) -> Option<i32> {
    array.get(thread).length().map(|length| length as i32)
}

/// `count` elements from index `start`, with any primitive array viewed as an array of `T`. `None` if out of bounds.
#[inline(always)]
fn span<T: Element>(thread: &Thread, array: Local, start: i32, count: i32) -> Option<*mut [T]> {
    let (array, start, count) = (array.get(thread), start as u32 as usize, count as u32 as usize);
    let element = array.class().element_type().filter(|&element| element != Type::Reference)?;
    // SAFETY: it is an array of primitives, of which only the bytes are used.
    let array = unsafe { array.array_unchecked::<T>() };
    let fits = (start + count) * size_of::<T>() <= array.len() * element.bytes();
    fits.then(|| std::ptr::slice_from_raw_parts_mut(array.elements().wrapping_add(start), count))
}

/// Borrows a span. Another Java thread may write to it meanwhile, so memory safety must not depend on its values.
#[inline(always)]
pub fn read<T: Element>(thread: &Thread, array: Local, start: i32, count: i32) -> Option<&[T]> {
    // SAFETY: the span is inside the array, which cannot move while the thread is borrowed.
    span(thread, array, start, count).map(|span| unsafe { &*span })
}

/// Borrows a span of `from`. `None` if `from` is the same array as `to`, which the caller is about to write.
#[inline(always)]
pub fn source<T: Element>(thread: &Thread, from: Local, start: i32, count: i32, to: Local) -> Option<&[T]> {
    read(thread, from, start, count).filter(|_| from.get(thread) != to.get(thread))
}

/// Passes a mutable span to `body`. The caller must hold no other view of the same array.
#[inline(always)]
pub fn write<T: Element, R>(
    thread: &Thread,
    array: Local,
    start: i32,
    count: i32,
    body: impl FnOnce(&mut [T]) -> R,
) -> Option<R> {
    // SAFETY: as in `read`.
    span(thread, array, start, count).map(|span| body(unsafe { &mut *span }))
}

fn fill<T: Element>(thread: &Thread, array: Local, start: i32, end: i32, value: T) -> Option<()> {
    write(thread, array, start, end.checked_sub(start)?, |span| {
        if size_of_val(span) < 256 { span.fill(value) } else { fill_long(span, value) }
    })
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn fill_long<T: Copy>(span: &mut [T], value: T) {
    span.fill(value);
}

fn fill_all<T: Element>(thread: &Thread, array: Local, value: T) -> Option<()> {
    fill(thread, array, 0, length(thread, array)?, value)
}

fn fill_references(thread: &Thread, array: Local, start: i32, end: i32, value: Option<Local>) -> Option<()> {
    let (array, value) = (array.get(thread).ref_array()?, value.map(|value| value.get(thread)));
    (array.accepts(value) && array.fill(start, end.checked_sub(start)?, value)).then_some(())
}

/// Declines a long range, which would delay safepoints. The bytecode then partitions it and calls this for each part.
fn sort<T: Element + Ord>(thread: &Thread, _: super::Unused, array: Local, _: i32, start: i32, end: i32) -> Option<()> {
    const LONGEST: i32 = 1 << 16;
    let count = end.checked_sub(start).filter(|&count| count <= LONGEST)?;
    // Sorting may panic if another thread changes the values meanwhile, so it gets a copy.
    let mut values = smallvec::SmallVec::<[T; 64]>::from_slice(read(thread, array, start, count)?);
    values.sort_unstable();
    write(thread, array, start, count, |span| span.copy_from_slice(&values))
}

/// The JDK's polynomial hash.
#[inline(always)]
pub fn hash<T: Copy + Into<i32>>(initial: i32, values: &[T]) -> i32 {
    if values.len() >= 16 {
        return hash_in_lanes(initial, values);
    }
    values.iter().fold(initial, |hash, &value| hash.wrapping_mul(31).wrapping_add(value.into()))
}

/// Hashes a block at a time, as the sum of its values times descending powers of 31. The products are independent, so
/// the loop vectorizes.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn hash_in_lanes<T: Copy + Into<i32>>(mut hash: i32, values: &[T]) -> i32 {
    const BLOCK: usize = 512;
    static POWERS: [i32; BLOCK + 1] = {
        let (mut powers, mut index) = ([1i32; BLOCK + 1], BLOCK);
        while index > 0 {
            powers[index - 1] = powers[index].wrapping_mul(31);
            index -= 1;
        }
        powers
    };
    for block in values.chunks(BLOCK) {
        let powers = &POWERS[BLOCK - block.len()..];
        hash = hash.wrapping_mul(powers[0]);
        for (&value, power) in block.iter().zip(&powers[1..]) {
            hash = hash.wrapping_add(power.wrapping_mul(value.into()));
        }
    }
    hash
}

fn hash_all<T: Element + Into<i32>>(thread: &Thread, array: Local) -> Option<i32> {
    Some(hash(1, array.get(thread).array::<T>()?.as_slice()))
}

/// `kind` is a type code of `newarray`. The code for `boolean` means unsigned bytes.
fn hash_as(thread: &Thread, array: Local, start: i32, count: i32, initial: i32, kind: i32) -> Option<i32> {
    match kind {
        4 => Some(hash::<u8>(initial, read(thread, array, start, count)?)),
        5 => Some(hash::<u16>(initial, read(thread, array, start, count)?)),
        8 => Some(hash::<i8>(initial, read(thread, array, start, count)?)),
        9 => Some(hash::<i16>(initial, read(thread, array, start, count)?)),
        10 => Some(hash::<i32>(initial, read(thread, array, start, count)?)),
        _ => None,
    }
}

#[inline(always)]
pub fn bytes_of<T: Element>(values: &[T]) -> &[u8] {
    // SAFETY: an element has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

fn equal<T: Element>(thread: &Thread, a: Local, b: Local) -> Option<bool> {
    let (a, b) = a.get(thread).array::<T>().zip(b.get(thread).array::<T>())?;
    Some(same_bytes(bytes_of(a.as_slice()), bytes_of(b.as_slice())))
}

/// The first index at which `a` and `b` differ bitwise, within the length of the shorter.
#[inline(always)]
pub fn mismatch<T: Element>(a: &[T], b: &[T]) -> Option<usize> {
    let length = size_of_val(a).min(size_of_val(b));
    let (a, b) = (&bytes_of(a)[..length], &bytes_of(b)[..length]);
    let Some(last) = length.checked_sub(8) else {
        return a.iter().zip(b).position(|(a, b)| a != b).map(|index| index / size_of::<T>());
    };
    let word = |bytes: &[u8], at: usize| bytes[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
    let mut at = 0;
    loop {
        // The last word may overlap the one before it.
        at = last.min(at);
        match word(a, at) ^ word(b, at) {
            0 if at == last => return None,
            0 if at == 0 && length > 96 => at = equal_blocks(a, b).max(8),
            0 => at += 8,
            bits => return Some((at + bits.trailing_zeros() as usize / 8) / size_of::<T>()),
        }
    }
}

/// How many bytes at the start are equal, in whole blocks.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn equal_blocks(a: &[u8], b: &[u8]) -> usize {
    let mut equal = 0;
    for (a, b) in a.as_chunks::<64>().0.iter().zip(b.as_chunks::<64>().0) {
        if (0..64).fold(0, |bits, index| bits | a[index] ^ b[index]) != 0 {
            break;
        }
        equal += 64;
    }
    equal
}

/// The index of the first mismatch. If there is none, the JDK expects the bitwise complement of the number of elements
/// left uncompared, which is always 0 here.
fn mismatch_at(thread: &Thread, a: Place, b: Place, count: i32, scale: i32) -> Option<i32> {
    let bytes = usize::try_from(count).ok().filter(|&count| count > 0)? << scale;
    // SAFETY: the JDK has checked the bounds, as it would before `Unsafe`.
    let [a, b] = [a, b].map(|place| unsafe { std::slice::from_raw_parts(place.address as *const u8, bytes) });
    thread.unless_faulted(mismatch(a, b).map_or(!0, |index| (index >> scale) as i32))
}
