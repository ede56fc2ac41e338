//! Arithmetic that the machine does in an instruction or a few, with the very bits that the JDK's own code gives;
//! and the functions of `Math` that may be off by an ulp, which are rounded correctly here. That keeps them
//! monotonic, as the specification demands, and spares every process the loading of the C library's `libm`.

use crate::arch::registers::{compress_bits, expand_bits};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::Thread;

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Float" {
        leaf "floatToRawIntBits" "" => |_: &Thread, x: f32| Some(x.to_bits() as i32);
        leaf "floatToIntBits" "" => |_: &Thread, x: f32| (!x.is_nan()).then_some(x.to_bits() as i32);
        leaf "intBitsToFloat" "" => |_: &Thread, bits: i32| Some(f32::from_bits(bits as u32));
    }
    "java/lang/Double" {
        leaf "doubleToRawLongBits" "" => |_: &Thread, x: f64| Some(x.to_bits() as i64);
        leaf "doubleToLongBits" "" => |_: &Thread, x: f64| (!x.is_nan()).then_some(x.to_bits() as i64);
        leaf "longBitsToDouble" "" => |_: &Thread, bits: i64| Some(f64::from_bits(bits as u64));
    }
    "java/lang/Integer" {
        leaf "numberOfLeadingZeros" "" => |_: &Thread, x: i32| Some(x.leading_zeros() as i32);
        leaf "numberOfTrailingZeros" "" => |_: &Thread, x: i32| Some(x.trailing_zeros() as i32);
        leaf "bitCount" "" => |_: &Thread, x: i32| Some(x.count_ones() as i32);
        leaf "reverseBytes" "" => |_: &Thread, x: i32| Some(x.swap_bytes());
        leaf "rotateLeft" "" => |_: &Thread, x: i32, by: i32| Some(x.rotate_left(by as u32));
        leaf "rotateRight" "" => |_: &Thread, x: i32, by: i32| Some(x.rotate_right(by as u32));
        leaf "compress" "" => |_: &Thread, x: i32, mask: i32| Some(compress_bits(x.into(), (mask as u32).into())? as i32);
        leaf "expand" "" => |_: &Thread, x: i32, mask: i32| Some(expand_bits(x.into(), (mask as u32).into())? as i32);
    }
    "java/lang/Long" {
        leaf "numberOfLeadingZeros" "" => |_: &Thread, x: i64| Some(x.leading_zeros() as i32);
        leaf "numberOfTrailingZeros" "" => |_: &Thread, x: i64| Some(x.trailing_zeros() as i32);
        leaf "bitCount" "" => |_: &Thread, x: i64| Some(x.count_ones() as i32);
        leaf "reverseBytes" "" => |_: &Thread, x: i64| Some(x.swap_bytes());
        leaf "rotateLeft" "" => |_: &Thread, x: i64, by: i32| Some(x.rotate_left(by as u32));
        leaf "rotateRight" "" => |_: &Thread, x: i64, by: i32| Some(x.rotate_right(by as u32));
        leaf "compress" "" => |_: &Thread, x: i64, mask: i64| compress_bits(x, mask);
        leaf "expand" "" => |_: &Thread, x: i64, mask: i64| expand_bits(x, mask);
    }
    "java/lang/Math" {
        pure "sqrt" "" => sqrt;
        pure "sin" "" => |_: &Thread, x: f64| number(pxfm::f_sin(x));
        pure "cos" "" => |_: &Thread, x: f64| number(pxfm::f_cos(x));
        pure "tan" "" => |_: &Thread, x: f64| number(pxfm::f_tan(x));
        pure "exp" "" => |_: &Thread, x: f64| number(pxfm::f_exp(x));
        pure "log" "" => |_: &Thread, x: f64| number(pxfm::f_log(x));
        // IEEE 754 returns 1 for some powers with an infinite or NaN exponent, where Java returns NaN.
        pure "pow" "" => |_: &Thread, x: f64, y: f64| y.is_finite().then(|| number(if y == 2.0 { x * x } else { pxfm::f_pow(x, y) }))?;
        pure "floor" "" => |_: &Thread, x: f64| (!x.is_nan()).then(|| x.floor());
        pure "ceil" "" => |_: &Thread, x: f64| (!x.is_nan()).then(|| x.ceil());
        pure "rint" "" => |_: &Thread, x: f64| (!x.is_nan()).then(|| x.round_ties_even());
        pure "abs" "(D)D" => |_: &Thread, x: f64| (!x.is_nan()).then_some(x.abs());
        pure "abs" "(F)F" => |_: &Thread, x: f32| (!x.is_nan()).then_some(x.abs());
        pure "fma" "(DDD)D" => |_: &Thread, a: f64, b: f64, c: f64| Some(a.mul_add(b, c)).filter(|x| !x.is_nan());
        pure "fma" "(FFF)F" => |_: &Thread, a: f32, b: f32, c: f32| Some(a.mul_add(b, c)).filter(|x| !x.is_nan());
        pure "multiplyHigh" "" => |_: &Thread, a: i64, b: i64| Some(((i128::from(a) * i128::from(b)) >> 64) as i64);
        pure "unsignedMultiplyHigh" "" => |_: &Thread, a: i64, b: i64| Some((a as u64).carrying_mul(b as u64, 0).1 as i64);
    }
    "java/lang/StrictMath" { pure "sqrt" "" => sqrt; }
    "java/util/concurrent/atomic/AtomicLong" { leaf "VMSupportsCS8" "" => |_: &Thread| Some(true); }
};

/// Declines a NaN result, so that the bytecode decides its bit pattern.
#[inline(always)]
fn number(x: f64) -> Option<f64> {
    (!x.is_nan()).then_some(x)
}

fn sqrt(_: &Thread, x: f64) -> Option<f64> {
    Some(x.sqrt())
}
