//! The arguments of a call.
#![forbid(unsafe_code)]

use super::{Shape, ToJava};
use crate::embed::error::Attempt;
use crate::embed::for_each_tuple;
use crate::metadata::ClassRef;
use crate::thread::{Thread, Value};

/// The arguments of a call: `()`, one [`ToJava`] value, or a tuple of up to 12.
pub trait Arguments {
    #[doc(hidden)]
    const SHAPES: &'static [Shape];

    #[doc(hidden)]
    type Values: AsRef<[Value]>;

    /// `targets` has a type for each argument.
    #[doc(hidden)]
    fn to_values(&self, thread: &mut Thread, targets: &[ClassRef]) -> Attempt<Self::Values>;

    /// The class of argument `index`, if it is already a Java object.
    #[doc(hidden)]
    fn class_of(&self, thread: &Thread, index: usize) -> Option<ClassRef>;
}

impl<T: ToJava> Arguments for T {
    const SHAPES: &'static [Shape] = &[T::SHAPE];
    type Values = [Value; 1];

    #[inline(always)]
    fn to_values(&self, thread: &mut Thread, targets: &[ClassRef]) -> Attempt<[Value; 1]> {
        Ok([self.to_java(thread, targets[0])?])
    }

    fn class_of(&self, thread: &Thread, _: usize) -> Option<ClassRef> {
        self.class_now(thread)
    }
}

macro_rules! tuple {
    ($($A:ident $a:ident)*) => {
        #[allow(unused, reason = "there may be no arguments")]
        impl<$($A: ToJava),*> Arguments for ($($A,)*) {
            const SHAPES: &'static [Shape] = &[$($A::SHAPE),*];
            type Values = [Value; <[&str]>::len(&[$(stringify!($a)),*])];

            #[inline(always)]
            fn to_values(&self, thread: &mut Thread, targets: &[ClassRef]) -> Attempt<Self::Values> {
                let (($($a,)*), mut next) = (self, 0);
                Ok([$({
                    next += 1;
                    $a.to_java(thread, targets[next - 1])?
                }),*])
            }

            fn class_of(&self, thread: &Thread, index: usize) -> Option<ClassRef> {
                let ($($a,)*) = self;
                <[Option<ClassRef>]>::get(&[$($a.class_now(thread)),*], index).copied().flatten()
            }
        }
    };
}

tuple!();
for_each_tuple!(tuple);
