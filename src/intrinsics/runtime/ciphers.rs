//! AES in its common modes, and GCM's hash. Unlike the JDK's tables, these take the same time whatever the key is.
//!
//! The JDK stores only the expanded round keys, which no cipher crate accepts, so this uses the AES instructions
//! directly.

use super::arrays::{read, write};
use crate::arch::aes::{Aes, Block, LANES, wide};
use crate::heap::ObjRef;
use crate::mirror::{KnownField, Object, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;

known_fields! {
    "com/sun/crypto/provider/AESCrypt" { ROUND_KEYS: Object = "K"; }
    "com/sun/crypto/provider/FeedbackCipher" { EMBEDDED: Object = "embeddedCipher"; }
    "com/sun/crypto/provider/CipherBlockChaining" { PREVIOUS: Object = "r"; }
    "com/sun/crypto/provider/CounterMode" { COUNTER: Object = "counter"; STREAM: Object = "encryptedCounter"; USED: i32 = "used"; }
}

pub const INTRINSICS: &[Group] = intrinsics! {
    "com/sun/crypto/provider/AESCrypt" {
        leaf "implEncryptBlock" "([BI[BI)V" => one_block::<false>;
        leaf "implDecryptBlock" "([BI[BI)V" => one_block::<true>;
    }
    "com/sun/crypto/provider/ElectronicCodeBook" {
        leaf "implECBEncrypt" "([BII[BI)I" => ecb::<false>;
        leaf "implECBDecrypt" "([BII[BI)I" => ecb::<true>;
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        leaf "implEncrypt" "([BII[BI)I" => chain::<false>;
        leaf "implDecrypt" "([BII[BI)I" => chain::<true>;
    }
    "com/sun/crypto/provider/CounterMode" { leaf "implCrypt" "([BII[BI)I" => count; }
    "com/sun/crypto/provider/GHASH" { leaf "processBlocks" "([BII[J[J)V" => hash; }
};

/// `None` for any other cipher.
#[inline(always)]
fn aes_of<const DECRYPTS: bool>(cipher: ObjRef) -> Option<Aes<DECRYPTS>> {
    let is_aes = cipher.class().name == "com/sun/crypto/provider/AESCrypt" && ROUND_KEYS.exists();
    let words = ROUND_KEYS.get(Some(cipher).filter(|_| is_aes)?)?.array::<i32>()?;
    Aes::new(words.as_slice())
}

#[inline(always)]
fn xor(block: &mut Block, other: Block) {
    *block = (u128::from_ne_bytes(*block) ^ u128::from_ne_bytes(other)).to_ne_bytes();
}

/// Copies the input to the output array, then lets `body` transform it in place.
#[inline(always)]
fn in_place(
    thread: &Thread,
    (from, start, count): (Local, i32, i32),
    (to, at): (Local, i32),
    body: impl FnOnce(&mut [u8]),
) -> Option<i32> {
    let (source, target) = (from.get(thread).array::<i8>()?, to.get(thread).array::<i8>()?);
    // If the output starts inside the input, the JDK's loop reads bytes that it has just written. Leave that case to
    // it.
    let overtakes = source.object() == target.object() && at > start && at.wrapping_sub(start) < count;
    let (source, target) = source.range(start, count).zip(target.range(at, count)).filter(|_| !overtakes)?;
    // SAFETY: both ranges are inside their arrays.
    unsafe { source.copy_to(target, count as usize) };
    write(thread, to, at, count, body).map(|()| count)
}

/// Lets `body` change a block that a mode keeps between calls.
#[inline(always)]
fn with_block(field: &KnownField<Object>, mode: ObjRef, body: impl FnOnce(&mut Block) -> Option<i32>) -> Option<i32> {
    let array = field.exists().then(|| field.get(mode))??.array::<i8>()?;
    let mut block = array.as_bytes().try_into().ok()?;
    body(&mut block).inspect(|_| array.write_bytes(0, &block))
}

fn one_block<const DECRYPTS: bool>(
    thread: &Thread,
    aes: Local,
    from: Local,
    start: i32,
    to: Local,
    at: i32,
) -> Option<()> {
    let block = read::<u8>(thread, from, start, 16)?.try_into().ok()?;
    let [block] = aes_of::<DECRYPTS>(aes.get(thread))?.apply([block]);
    write(thread, to, at, 16, |bytes: &mut [u8]| bytes.copy_from_slice(&block))
}

fn ecb<const DECRYPTS: bool>(
    thread: &Thread,
    mode: Local,
    from: Local,
    start: i32,
    count: i32,
    to: Local,
    at: i32,
) -> Option<i32> {
    let aes = aes_of::<DECRYPTS>(EMBEDDED.get(mode.get(thread))?)?;
    in_place(thread, (from, start, count), (to, at), |bytes| aes.apply_to_each(bytes.as_chunks_mut().0))
}

fn chain<const DECRYPTS: bool>(
    thread: &Thread,
    mode: Local,
    from: Local,
    start: i32,
    count: i32,
    to: Local,
    at: i32,
) -> Option<i32> {
    let aes = aes_of::<DECRYPTS>(EMBEDDED.get(mode.get(thread))?)?;
    with_block(&PREVIOUS, mode.get(thread), |previous| {
        in_place(thread, (from, start, count), (to, at), |bytes| {
            let blocks = bytes.as_chunks_mut().0;
            if DECRYPTS {
                for group in blocks.chunks_mut(4 * LANES) {
                    let mut sealed = [[0; 16]; 4 * LANES];
                    sealed[..group.len()].copy_from_slice(group);
                    aes.apply_to_each(group);
                    group.iter_mut().zip(sealed).for_each(|(block, own)| xor(block, std::mem::replace(previous, own)));
                }
            } else {
                for block in blocks {
                    xor(block, *previous);
                    [*block] = aes.apply([*block]);
                    *previous = *block;
                }
            }
        })
    })
}

/// Counter mode (CTR). It first uses up the part of the keystream block that the previous call left.
fn count(thread: &Thread, mode: Local, from: Local, start: i32, count: i32, to: Local, at: i32) -> Option<i32> {
    let mode = Some(mode.get(thread)).filter(|_| USED.exists())?;
    let (aes, used) = (aes_of::<false>(EMBEDDED.get(mode)?)?, usize::try_from(USED.get(mode)).ok()?.min(16));
    let crypt = |counter: &mut Block, stream: &mut Block, bytes: &mut [u8]| {
        let add = |bytes: &mut [u8], keys: &[u8]| bytes.iter_mut().zip(keys).for_each(|(byte, key)| *byte ^= key);
        let (head, rest) = bytes.split_at_mut(bytes.len().min(16 - used));
        add(head, &stream[used..]);
        USED.set(mode, if rest.is_empty() { used + head.len() } else { (rest.len() - 1) % 16 + 1 } as i32);
        for group in wide::count(&aes, counter, rest).chunks_mut(16 * LANES) {
            let (first, blocks) = (u128::from_be_bytes(*counter), group.len().div_ceil(16));
            let keys: [_; LANES] = aes.apply(std::array::from_fn(|at| first.wrapping_add(at as u128).to_be_bytes()));
            add(group, keys.as_flattened());
            (*counter, *stream) = (first.wrapping_add(blocks as u128).to_be_bytes(), keys[blocks - 1]);
        }
    };
    with_block(&COUNTER, mode, |counter| {
        with_block(&STREAM, mode, |stream| {
            in_place(thread, (from, start, count), (to, at), |it| crypt(counter, stream, it))
        })
    })
}

fn hash(thread: &Thread, data: Local, start: i32, blocks: i32, state: Local, key: Local) -> Option<()> {
    let block_of = |array: Local| {
        let words = read::<i64>(thread, array, 0, 2)?;
        Some((u128::from(words[0] as u64) << 64 | u128::from(words[1] as u64)).to_be_bytes())
    };
    let (key, mut sum) = (block_of(key)?, block_of(state)?);
    let rest = wide::hash(key, &mut sum, read::<u8>(thread, data, start, blocks.checked_mul(16)?)?);
    if let Some((&first, rest)) = rest.split_first_chunk() {
        // The crate cannot be given an initial state. XORing the state into the first block has the same effect.
        xor(&mut sum, first);
        let mut hasher = GHash::new(&key.into());
        hasher.update_padded(&sum);
        hasher.update_padded(rest);
        sum = hasher.finalize().into();
    }
    let sum = u128::from_be_bytes(sum);
    write(thread, state, 0, 2, |words| words.copy_from_slice(&[(sum >> 64) as i64, sum as i64]))
}
