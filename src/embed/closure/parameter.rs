//! A closure's parameters: read from the frame in the Java state, and lent to the closure in the native state.

use crate::classfile::Type;
use crate::embed::convert::{Raw, Shape, null, text_of};
use crate::embed::entry::peek;
use crate::embed::error::Attempt;
use crate::embed::loan::Loan;
use crate::embed::{FromJava, Object, Primitive, ToJava, Vm};
use crate::metadata::ClassRef;
use crate::mirror::Text;
use crate::thread::{FramePointer, Local, Register, Thread};
use smallvec::SmallVec;

/// What a [`Closure`](crate::Closure) can take.
///
/// - Any [`FromJava`] type.
/// - `&str`, `&Object`, `&[T]` and `&mut [T]` for a [`Primitive`] `T`, and an `Option` of each. They last for the call.
/// - A [`Vm`], to call back into Java. It stands for no Java parameter, and can be anywhere in the list.
///
/// A slice is the array itself, lent as by [`Object::with_slice`]. But a closure that takes a `Vm` gets a copy, so
/// that it can call Java and block; a mutable copy is written back when it returns.
///
/// ```compile_fail,E0521
/// let (sender, _) = std::sync::mpsc::channel::<&[u8]>();
/// sunda::Vm::builder().intrinsic("Main.send", move |bytes: &[u8]| sender.send(bytes).is_ok());
/// ```
///
/// ```compile_fail
/// sunda::Vm::builder().intrinsic("Main.keep", |text: &'static str| drop(text));
/// ```
pub trait Parameter {
    #[doc(hidden)]
    const SHAPE: Option<Shape>;

    /// What keeps the argument valid during the call. It is created and dropped in the Java state.
    #[doc(hidden)]
    type Held;

    /// `Self`, with the lifetime of the call.
    #[doc(hidden)]
    type Lent<'a>;

    #[doc(hidden)]
    fn hold(thread: &mut Thread, reader: &mut Reader) -> Attempt<Self::Held>;

    /// As `hold`, for a primitive.
    #[doc(hidden)]
    #[inline(always)]
    fn hold_bits(_: u64) -> Option<Self::Held> {
        None
    }

    /// Called once.
    #[doc(hidden)]
    fn lend(held: &mut Self::Held) -> Self::Lent<'_>;
}

/// Reads the arguments in a frame, one after another.
pub struct Reader<'a> {
    frame: FramePointer,
    register: u16,
    index: usize,
    types: &'a [ClassRef],
    /// Whether arrays are copied, and not lent.
    pub(super) copies: bool,
    /// Whether a primitive may need unboxing, or the result widening. If this is the constant `false`, the register
    /// numbers fold to constants too.
    pub(super) converts: bool,
}

impl<'a> Reader<'a> {
    /// # Safety
    /// From `register` on, `frame` holds arguments of `types`, and the parameters that read them match those types. The
    /// frame outlives everything that is read from it. `converts` must be true if a primitive Rust parameter has a Java
    /// reference type.
    #[inline(always)]
    pub(super) unsafe fn new(frame: FramePointer, register: u16, types: &'a [ClassRef], converts: bool) -> Self {
        Reader { frame, register, index: 0, types, copies: false, converts }
    }

    #[inline(always)]
    fn next<'t>(&mut self, thread: &'t Thread, shape: Shape) -> Raw<'t> {
        let ty = match shape {
            Shape::Primitive(ty) if !self.converts => ty,
            Shape::Primitive(_) | Shape::Ignored => self.types[self.index].ty(),
            _ => Type::Reference,
        };
        let register = Register::new(self.register);
        (self.index, self.register) = (self.index + 1, self.register + ty.slots() as u16);
        // SAFETY: the promise made to `new`.
        unsafe { Raw::of_register(thread, ty, self.frame.get(register)) }
    }

    /// The next argument, which is a reference.
    #[inline(always)]
    fn peek(&self) -> Option<Local> {
        // SAFETY: the promise made to `new`. An argument's register is a root for the whole call.
        unsafe { Local::in_slot(self.frame.slot(Register::new(self.register))) }
    }

    #[inline(always)]
    fn next_local(&mut self, thread: &Thread, expected: Shape) -> Attempt<Local> {
        let local = self.peek();
        self.next(thread, expected);
        local.ok_or_else(|| null(expected))
    }
}

impl<T: FromJava> Parameter for T {
    const SHAPE: Option<Shape> = Some(T::SHAPE);
    type Held = Option<T>;
    type Lent<'a> = T;

    #[inline(always)]
    fn hold(thread: &mut Thread, reader: &mut Reader) -> Attempt<Option<T>> {
        T::from_java(thread, reader.next(thread, T::SHAPE)).map(Some)
    }

    #[inline(always)]
    fn hold_bits(bits: u64) -> Option<Option<T>> {
        T::from_bits(bits).map(Some)
    }

    #[inline(always)]
    fn lend(held: &mut Option<T>) -> T {
        held.take().expect("a parameter is lent once")
    }
}

impl Parameter for Vm {
    const SHAPE: Option<Shape> = None;
    type Held = ();
    type Lent<'a> = Vm;

    #[inline(always)]
    fn hold(_: &mut Thread, _: &mut Reader) -> Attempt<()> {
        Ok(())
    }

    #[inline(always)]
    fn lend((): &mut ()) -> Vm {
        Vm::STARTED
    }
}

impl Parameter for &Object {
    const SHAPE: Option<Shape> = Some(Shape::Object);
    type Held = Object;
    type Lent<'a> = &'a Object;

    #[inline(always)]
    fn hold(thread: &mut Thread, reader: &mut Reader) -> Attempt<Object> {
        // SAFETY: what is held is dropped before the frame is, and is lent only by shared reference.
        reader.next_local(thread, Shape::Object).map(|local| unsafe { Object::lent(local) })
    }

    #[inline(always)]
    fn lend(held: &mut Object) -> &Object {
        held
    }
}

pub struct Utf8(SmallVec<[u8; 64]>);

impl Parameter for &str {
    const SHAPE: Option<Shape> = Some(Shape::String);
    type Held = Utf8;
    type Lent<'a> = &'a str;

    #[inline(always)]
    fn hold(thread: &mut Thread, reader: &mut Reader) -> Attempt<Self::Held> {
        Ok(Utf8(match text_of(reader.next(thread, Shape::String))? {
            Text::Latin1(bytes) if bytes.is_ascii() => SmallVec::from_slice(bytes),
            text => String::from(text).into_bytes().into(),
        }))
    }

    #[inline]
    fn lend(held: &mut Self::Held) -> &str {
        // SAFETY: only `hold` makes one, from ASCII or from a `String`.
        unsafe { std::str::from_utf8_unchecked(&held.0) }
    }
}

pub enum Elements<T: Primitive> {
    Lent(Loan<T>),
    /// A copy, and the array to write it back to if the slice is mutable.
    Copied(Vec<T>, Option<Local>),
}

impl<T: Primitive> Elements<T> {
    #[inline(always)]
    fn hold(thread: &mut Thread, reader: &mut Reader, is_mutable: bool) -> Attempt<Self> {
        let array = reader.next_local(thread, <[T]>::SHAPE)?;
        if !reader.copies {
            match Loan::begin(thread, array, is_mutable)? {
                Ok(loan) => return Ok(Elements::Lent(loan)),
                // A shared slice can always fall back to a copy. A mutable one can only if the conflicting loan is this
                // call's own shared one, which ends with the call.
                Err(conflict) if is_mutable && !conflict.is_only_own_shared => return Err(conflict.into()),
                Err(_) => {}
            }
        }
        Ok(Elements::Copied(T::vec_from_java(thread, array.get(thread))?, is_mutable.then_some(array)))
    }

    #[inline(always)]
    fn get(&mut self) -> *mut [T] {
        match self {
            Elements::Lent(loan) => loan.elements(),
            Elements::Copied(copy, _) => &raw mut **copy,
        }
    }
}

impl<T: Primitive> Drop for Elements<T> {
    #[inline]
    fn drop(&mut self) {
        if let Elements::Copied(copy, Some(array)) = self {
            let _ = peek(|thread| {
                let elements = Raw::Object(Some(array.get(thread))).elements::<T>();
                // SAFETY: the array cannot move while the thread is borrowed, and the closure's slices are gone.
                elements.map(|elements| unsafe { &mut *elements }.copy_from_slice(copy))
            });
        }
    }
}

impl<T: Primitive> Parameter for &[T] {
    const SHAPE: Option<Shape> = Some(<[T]>::SHAPE);
    type Held = Elements<T>;
    type Lent<'a> = &'a [T];

    #[inline(always)]
    fn hold(thread: &mut Thread, reader: &mut Reader) -> Attempt<Elements<T>> {
        Elements::hold(thread, reader, false)
    }

    #[inline(always)]
    fn lend(held: &mut Elements<T>) -> &[T] {
        // SAFETY: a copy, or a loan that no mutable one overlaps.
        unsafe { &*held.get() }
    }
}

impl<T: Primitive> Parameter for &mut [T] {
    const SHAPE: Option<Shape> = Some(<[T]>::SHAPE);
    type Held = Elements<T>;
    type Lent<'a> = &'a mut [T];

    #[inline(always)]
    fn hold(thread: &mut Thread, reader: &mut Reader) -> Attempt<Elements<T>> {
        Elements::hold(thread, reader, true)
    }

    #[inline(always)]
    fn lend(held: &mut Elements<T>) -> &mut [T] {
        // SAFETY: a copy, or a loan that no other one overlaps.
        unsafe { &mut *held.get() }
    }
}

macro_rules! nullable {
    ($([$($generics:tt)*] $type:ty: $owned:ty;)*) => {$(
        impl<'r, $($generics)*> Parameter for Option<$type> {
            const SHAPE: Option<Shape> = Some(<Option<$owned> as ToJava>::SHAPE);
            type Held = Option<<$type as Parameter>::Held>;
            type Lent<'a> = Option<<$type as Parameter>::Lent<'a>>;

            #[inline]
            fn hold(thread: &mut Thread, reader: &mut Reader) -> Attempt<Self::Held> {
                if reader.peek().is_none() {
                    reader.next(thread, Shape::Object);
                    return Ok(None);
                }
                <$type>::hold(thread, reader).map(Some)
            }

            #[inline]
            fn lend(held: &mut Self::Held) -> Self::Lent<'_> {
                held.as_mut().map(<$type>::lend)
            }
        }
    )*};
}

nullable! {
    [] &'r Object: Object;
    [] &'r str: String;
    [T: Primitive] &'r [T]: Vec<T>;
    [T: Primitive] &'r mut [T]: Vec<T>;
}
