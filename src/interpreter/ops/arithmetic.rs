//! Arithmetic, conversions and three-way comparisons.

use crate::classfile::{Kind, Operator, Type};
use crate::heap::Element;
use crate::interpreter::machine::{Handler, Machine, Resume, Step, handler, specialize};
use crate::thread::{Throws, throw};

/// A type that instructions compute with.
pub trait Number: Element + PartialOrd {
    fn from_immediate(value: i32) -> Self;
    /// `None` for a division by zero. A shift's distance is in the low bits of `other`.
    fn apply(self, operator: u8, other: Self) -> Option<Self>;
    fn negate(self) -> Self;
    /// As a register holds the result of converting to `to`. Rust's `as` rounds and saturates as Java does.
    fn convert(self, to: Type) -> u64;
}

macro_rules! operators {
    ($($constant:ident = $variant:ident),*) => { $(const $constant: u8 = Operator::$variant as u8;)* };
}
operators!(
    ADD = Add,
    SUB = Sub,
    MUL = Mul,
    DIV = Div,
    REM = Rem,
    SHL = Shl,
    SHR = Shr,
    USHR = Ushr,
    AND = And,
    OR = Or,
    XOR = Xor
);

macro_rules! numbers {
    ($($type:ty: |$a:ident, $operator:ident, $b:ident| $apply:expr, $negate:expr;)*) => {$(
        impl Number for $type {
            #[inline(always)]
            fn from_immediate(value: i32) -> Self {
                value as $type
            }

            #[inline(always)]
            fn apply(self, $operator: u8, $b: Self) -> Option<Self> {
                let $a = self;
                Some($apply)
            }

            #[inline(always)]
            fn negate(self) -> Self {
                let $a = self;
                $negate
            }

            #[inline(always)]
            fn convert(self, to: Type) -> u64 {
                match to {
                    Type::Byte => (self as i8).to_register(),
                    Type::Char => (self as u16).to_register(),
                    Type::Short => (self as i16).to_register(),
                    Type::Long => (self as i64).to_register(),
                    Type::Float => (self as f32).to_register(),
                    Type::Double => (self as f64).to_register(),
                    _ => (self as i32).to_register(),
                }
            }
        }
    )*};
}

macro_rules! integer {
    ($a:ident, $operator:ident, $b:ident) => {
        match $operator {
            ADD => $a.wrapping_add($b),
            SUB => $a.wrapping_sub($b),
            MUL => $a.wrapping_mul($b),
            DIV | REM if $b == 0 => return None,
            DIV => $a.wrapping_div($b),
            REM => $a.wrapping_rem($b),
            SHL => $a.wrapping_shl($b as u32),
            SHR => $a.wrapping_shr($b as u32),
            USHR => $a.cast_unsigned().wrapping_shr($b as u32).cast_signed(),
            AND => $a & $b,
            OR => $a | $b,
            _ => $a ^ $b,
        }
    };
}

macro_rules! float {
    ($a:ident, $operator:ident, $b:ident) => {
        match $operator {
            ADD => $a + $b,
            SUB => $a - $b,
            MUL => $a * $b,
            DIV => $a / $b,
            _ => remainder($a.into(), $b.into()) as _,
        }
    };
}

numbers! {
    i32: |a, operator, b| integer!(a, operator, b), a.wrapping_neg();
    i64: |a, operator, b| integer!(a, operator, b), a.wrapping_neg();
    f32: |a, operator, b| float!(a, operator, b), -a;
    f64: |a, operator, b| float!(a, operator, b), -a;
}

/// Runs `$body` with `$T` as the Rust type of a numeric [`Kind`]. A reference compares as an `int`.
macro_rules! with_number {
    ($kind:expr, $T:ident => $body:expr) => {
        match $kind {
            Kind::Int | Kind::Reference => {
                type $T = i32;
                $body
            }
            Kind::Long => {
                type $T = i64;
                $body
            }
            Kind::Float => {
                type $T = f32;
                $body
            }
            Kind::Double => {
                type $T = f64;
                $body
            }
        }
    };
}
pub(crate) use with_number;

/// Only integers have a form with an `immediate` operand.
pub fn binary(kind: Kind, operator: Operator, immediate: bool) -> Handler {
    fn integer<T: Number>(operator: u8, immediate: bool) -> Handler {
        specialize!(operator, OPERATOR: u8 [ADD, SUB, MUL, DIV, REM, SHL, SHR, USHR, AND, OR, XOR] => {
            if immediate { handler(apply::<T, OPERATOR, true>) } else { handler(apply::<T, OPERATOR, false>) }
        })
    }
    fn float<T: Number>(operator: u8) -> Handler {
        specialize!(operator, OPERATOR: u8 [ADD, SUB, MUL, DIV, REM] => handler(apply::<T, OPERATOR, false>))
    }
    match kind {
        Kind::Int | Kind::Reference => integer::<i32>(operator as u8, immediate),
        Kind::Long => integer::<i64>(operator as u8, immediate),
        Kind::Float => float::<f32>(operator as u8),
        Kind::Double => float::<f64>(operator as u8),
    }
}

/// `a = b op c`, or `a = b op k`
#[inline(always)]
fn apply<T: Number, const OPERATOR: u8, const IMMEDIATE: bool>(m: Machine) -> Step {
    let right = if IMMEDIATE { T::from_immediate(m.pc.k() as i32) } else { m.get(m.pc.c()) };
    let Some(result) = m.get::<T>(m.pc.b()).apply(OPERATOR, right) else { return m.slow(divide_by_zero) };
    m.set(m.pc.a(), result);
    m.next(2)
}

pub const ADD_INT_TO_LONG: Handler = handler(add_int_to_long);

/// `a = b + (long) c`
#[inline(always)]
fn add_int_to_long(m: Machine) -> Step {
    m.set(m.pc.a(), m.get::<i64>(m.pc.b()).wrapping_add(m.get::<i32>(m.pc.c()).into()));
    m.next(2)
}

fn divide_by_zero(m: &mut Machine) -> Throws<Resume> {
    throw!(m.thread, Arithmetic, "/ by zero")
}

pub fn negation(kind: Kind) -> Handler {
    with_number!(kind, T => handler(negate::<T>))
}

/// `a = -b`
#[inline(always)]
fn negate<T: Number>(m: Machine) -> Step {
    m.set(m.pc.a(), m.get::<T>(m.pc.b()).negate());
    m.next(2)
}

pub fn conversion(from: Kind, to: Type) -> Handler {
    with_number!(from, T => specialize!(to as u8, TO: u8 [b'B', b'C', b'S', b'I', b'J', b'F', b'D'] => handler(convert::<T, TO>)))
}

/// `a = (TO) b`
#[inline(always)]
fn convert<T: Number, const TO: u8>(m: Machine) -> Step {
    m.set_bits(m.pc.a(), m.get::<T>(m.pc.b()).convert(Type::of(TO)));
    m.next(2)
}

pub fn comparison(kind: Kind, unordered: i8) -> Handler {
    with_number!(kind, T => if unordered < 0 { handler(compare::<T, -1>) } else { handler(compare::<T, 1>) })
}

/// `a` = -1, 0 or 1, as `b` is below, at or above `c`
#[inline(always)]
fn compare<T: Number, const UNORDERED: i32>(m: Machine) -> Step {
    m.set(m.pc.a(), m.get::<T>(m.pc.b()).partial_cmp(&m.get(m.pc.c())).map_or(UNORDERED, |order| order as i32));
    m.next(2)
}

/// `a % b`. The result is exact, so this serves `float` too. It avoids the library's `fmod` where it can, which takes a
/// step for each bit of the quotient.
#[inline(never)]
pub extern "C" fn remainder(a: f64, b: f64) -> f64 {
    let (dividend, divisor) = (a.abs(), b.abs());
    let quotient = dividend / divisor;
    if !(quotient < (1_u64 << 53) as f64 && divisor.is_finite()) {
        return a % b;
    }
    // Rounding may have made the integer quotient one too large. Neither the FMA nor the correction rounds, since each
    // result is a multiple of the divisor's ULP and no larger than the divisor.
    let rest = (-(quotient as i64 as f64)).mul_add(divisor, dividend);
    if rest < 0.0 { rest + divisor } else { rest }.copysign(a)
}

#[cfg(test)]
mod tests {
    #[test]
    fn remainders_are_those_of_the_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = [0.0, -0.0, 1.0, -3.0, 0.1, f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::INFINITY, f64::NAN];
        for _ in 0..1_000_000 {
            let b =
                if random.u8(..8) == 0 { edges[random.usize(..edges.len())] } else { f64::from_bits(random.u64(..)) };
            let multiple = b * (random.i64(..) >> random.u32(..64)) as f64;
            for a in [
                multiple,
                multiple.next_up(),
                multiple.next_down(),
                multiple * random.f64(),
                edges[random.usize(..edges.len())],
            ] {
                let (ours, expected) = (super::remainder(a, b), a % b);
                assert!(ours.to_bits() == expected.to_bits() || ours.is_nan() && expected.is_nan(), "{a:e} % {b:e}");
            }
        }
    }
}
