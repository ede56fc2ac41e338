//! `BigInteger`'s multiplications. The JDK stores 32-bit digits, most significant first. These work on copies with
//! 64-bit limbs, least significant first, which needs a quarter as many multiplications.

use super::arrays::{read, write};
use crate::classfile::Type;
use crate::metadata::Ref;
use crate::mirror::class;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};
use smallvec::SmallVec;

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/math/BigInteger" {
        leaf "implMultiplyToLen" "([II[II[I)[I" => multiply_into;
        native "implMultiplyToLen" "([II[II[I)[I" => multiply_into_new;
        leaf "implSquareToLen" "([II[II)[I" => square_into;
        leaf "implMulAdd" "([I[IIII)I" => multiply_and_add;
        leaf "implMontgomeryMultiply" "([I[I[IIJ[I)[I" => montgomery;
        leaf "implMontgomerySquare" "([I[IIJ[I)[I" =>
            |thread: &Thread, x: Local, modulus: Local, length: i32, inverse: i64, out: Local| {
                montgomery(thread, x, x, modulus, length, inverse, out)
            };
    }
};

/// Holds the product of two numbers of 4,096 bits.
type Limbs = SmallVec<[u64; 128]>;

/// Appends the first `length` digits of an array to `limbs`.
#[inline(always)]
fn load(thread: &Thread, array: Local, length: i32, limbs: &mut Limbs) -> Option<()> {
    let (odd, pairs) = read::<i32>(thread, array, 0, length)?.as_rchunks();
    limbs.extend(pairs.iter().rev().map(|&[high, low]| u64::from(high as u32) << 32 | u64::from(low as u32)));
    odd.iter().for_each(|&digit| limbs.push((digit as u32).into()));
    Some(())
}

/// Stores `limbs` as the first `length` digits of `array`, and returns the array.
#[inline(always)]
fn store(thread: &Thread, limbs: &[u64], array: Local, length: i32) -> Option<Ref> {
    write(thread, array, 0, length, |digits: &mut [i32]| {
        let (odd, pairs) = digits.as_rchunks_mut();
        odd.iter_mut().for_each(|digit| *digit = limbs[pairs.len()] as i32);
        pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as i32, limb as i32]);
    })?;
    Some(array.compressed(thread))
}

/// Adds `x * factor` to the first `x.len()` limbs of `sum`, and returns the carry.
#[inline(always)]
fn add_row(sum: &mut [u64], x: &[u64], factor: u64) -> u64 {
    let mut carry = 0;
    for (sum, &limb) in sum.iter_mut().zip(x) {
        // Add the carry last, to keep the dependency chain between limbs short.
        let (low, high) = limb.carrying_mul(factor, *sum);
        let overflows;
        (*sum, overflows) = low.overflowing_add(carry);
        carry = high + u64::from(overflows);
    }
    carry
}

/// `product` must be zeroed, and have `x.len() + y.len()` limbs.
#[multiversion::multiversion(targets("x86_64+bmi2"))]
fn multiply(x: &[u64], y: &[u64], product: &mut [u64]) {
    let (long, short) = if x.len() < y.len() { (y, x) } else { (x, y) };
    for (place, &factor) in short.iter().enumerate() {
        product[place + long.len()] = add_row(&mut product[place..], long, factor);
    }
}

/// As [`multiply`], but takes each product of two different limbs once, and doubles them all.
#[multiversion::multiversion(targets("x86_64+bmi2"))]
fn square(x: &[u64], product: &mut [u64]) {
    for (place, &factor) in x.iter().enumerate() {
        product[place + x.len()] = add_row(&mut product[2 * place + 1..], &x[place + 1..], factor);
    }
    let (mut shifted_out, mut carry) = (0, false);
    for (pair, &limb) in product.as_chunks_mut::<2>().0.iter_mut().zip(x) {
        let mut wide = u128::from(pair[1]) << 64 | u128::from(pair[0]);
        let doubled = wide << 1 | std::mem::replace(&mut shifted_out, wide >> 127);
        (wide, carry) = doubled.carrying_add(u128::from(limb) * u128::from(limb), carry);
        *pair = [wide as u64, (wide >> 64) as u64];
    }
}

/// Montgomery's reduction of `product`, which has twice the limbs of `modulus`. The result is its upper half.
#[multiversion::multiversion(targets("x86_64+bmi2"))]
fn reduce(product: &mut [u64], modulus: &[u64], inverse: u64) {
    let (length, mut overflows) = (modulus.len(), false);
    for place in 0..length {
        let factor = product[place].wrapping_mul(inverse);
        let carry = add_row(&mut product[place..], modulus, factor);
        (product[place + length], overflows) = product[place + length].carrying_add(carry, overflows);
    }
    let result = &mut product[length..];
    if overflows || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &other) in result.iter_mut().zip(modulus) {
            (*limb, borrow) = limb.borrowing_sub(other, borrow);
        }
    }
}

/// Fills `product`, which is empty, from two arrays and their lengths.
#[inline(always)]
fn product_of(thread: &Thread, x: (Local, i32), y: (Local, i32), product: &mut Limbs) -> Option<()> {
    let mut factors = Limbs::new();
    load(thread, x.0, x.1, &mut factors)?;
    let split = factors.len();
    if x.0.get(thread) == y.0.get(thread) && x.1 == y.1 {
        product.resize(2 * split, 0);
        square(&factors, product);
    } else {
        load(thread, y.0, y.1, &mut factors)?;
        product.resize(factors.len(), 0);
        multiply(&factors[..split], &factors[split..], product);
    }
    Some(())
}

fn multiply_into(thread: &Thread, x: Local, x_length: i32, y: Local, y_length: i32, out: Local) -> Option<Ref> {
    let (length, mut product) = (x_length.checked_add(y_length)?, Limbs::new());
    read::<i32>(thread, out, 0, length)?;
    product_of(thread, (x, x_length), (y, y_length), &mut product)?;
    store(thread, &product, out, length)
}

/// Before JDK 25 the method also allocates the result array, if the caller passes none that is long enough.
fn multiply_into_new(thread: &mut Thread, x: Local, x_length: i32, y: Local, y_length: i32) -> Throws<Ref> {
    let length = thread.array_length(x_length.wrapping_add(y_length))?;
    let out = class::array_to_fill(thread, Type::Int, length)?;
    multiply_into(thread, x, x_length, y, y_length, out).map_or_else(|| throw!(thread, ArrayIndexOutOfBounds), Ok)
}

fn square_into(thread: &Thread, x: Local, length: i32, out: Local, out_length: i32) -> Option<Ref> {
    (length.checked_mul(2)? == out_length).then(|| multiply_into(thread, x, length, x, length, out))?
}

/// Adds `x * factor` to the digits of `sum` that end `offset` before its last, and gives the carry.
fn multiply_and_add(thread: &Thread, sum: Local, x: Local, offset: i32, length: i32, factor: i32) -> Option<i32> {
    let start = (sum.get(thread).length()? as i32).checked_sub(offset)?.checked_sub(length)?;
    let x = read::<i32>(thread, x, 0, length).filter(|_| x.get(thread) != sum.get(thread))?;
    write(thread, sum, start, length, |sum: &mut [i32]| {
        sum.iter_mut().zip(x).rev().fold(0, |carry, (sum, &digit)| {
            let (low, high) = (digit as u32).carrying_mul_add(factor as u32, *sum as u32, carry);
            *sum = low as i32;
            high
        }) as i32
    })
}

/// `inverse` is minus the inverse of the modulus's lowest limb.
fn montgomery(
    thread: &Thread,
    x: Local,
    y: Local,
    modulus: Local,
    length: i32,
    inverse: i64,
    out: Local,
) -> Option<Ref> {
    let (mut product, mut limbs) = (Limbs::new(), Limbs::new());
    load(thread, modulus, length, &mut limbs).filter(|()| length % 2 == 0)?;
    product_of(thread, (x, length), (y, length), &mut product)?;
    reduce(&mut product, &limbs, inverse as u64);
    store(thread, &product[limbs.len()..], out, length)
}
