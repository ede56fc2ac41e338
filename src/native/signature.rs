//! Calling a C function with the arguments in a frame: through a generated stub, or through `libffi`.
//!
//! `libffi` needs no executable memory, so it is the fallback, and what the stubs are tested against. It is also used
//! when the floating-point mode must be restored after each call, so that the stubs need not handle that.

use crate::arch::FloatMode;
use crate::arch::stub::{Returned, Source, Stub};
use crate::classfile::Type;
use crate::metadata::Method;
use crate::settings::options;
use crate::thread::Register;
use libffi::middle::{Arg, Cif, CodePtr, Type as CType};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::LazyLock;

/// How to call the C functions of one signature. These are interned, and never freed.
pub enum Downcall {
    Stub(Stub),
    Libffi(Portable),
}

pub struct Portable {
    cif: Cif,
    sources: Box<[Source]>,
    returns_float: bool,
}

// SAFETY: `libffi` only reads a call interface once that is prepared.
unsafe impl Sync for Portable {}

/// The types of the arguments after the `JNIEnv`, with where each is, and the type of the result.
type Shape = (Vec<(Type, Source)>, Type);

impl Downcall {
    /// The downcall for a JNI method's signature. `class` is the register that holds the class, for a static method.
    pub fn of(method: &Method, class: Register) -> &'static Downcall {
        let offset = |register: Register| register.offset() as i32;
        let first =
            (Type::Reference, Source::Address(offset(if method.is_static() { class } else { Register::new(0) })));
        let parameters = (0..).zip(method.argument_slots()).skip(usize::from(!method.is_static()));
        let parameters = parameters.filter_map(|(index, ty)| match (ty, offset(Register::new(index))) {
            (Type::Void, _) => None,
            (Type::Float | Type::Double, offset) => Some((ty, Source::Float(offset))),
            (Type::Reference, offset) => Some((ty, Source::Handle(offset))),
            (_, offset) => Some((ty, Source::Integer(offset))),
        });
        Downcall::of_shape(([first].into_iter().chain(parameters).collect(), method.descriptor().result().erased()))
    }

    pub fn of_shape(shape: Shape) -> &'static Downcall {
        static KNOWN: LazyLock<Mutex<FxHashMap<Shape, &Downcall>>> = LazyLock::new(Mutex::default);
        KNOWN.lock().entry(shape).or_insert_with_key(|(arguments, result)| {
            let sources: Box<[Source]> = arguments.iter().map(|argument| argument.1).collect();
            let stub = if options().use_libffi || options().restore_float_mode { None } else { shared_stub(&sources) };
            Box::leak(Box::new(stub.map(Downcall::Stub).unwrap_or_else(|| {
                let types = [Type::Reference].into_iter().chain(arguments.iter().map(|argument| argument.0));
                let cif = Cif::new(types.map(c_type).collect::<Vec<_>>(), c_type(*result));
                Downcall::Libffi(Portable { cif, sources, returns_float: matches!(result, Type::Float | Type::Double) })
            })))
        })
    }

    pub fn stub(&self) -> Option<&Stub> {
        if let Downcall::Stub(stub) = self { Some(stub) } else { None }
    }

    /// # Safety
    /// `function` has this signature, and `frame` is the frame of a method that has it.
    #[inline(always)]
    pub unsafe fn call(&self, env: *mut c_void, frame: *mut u64, function: usize) -> Returned {
        // SAFETY: the caller's promise. Making room on the stack does no harm to a stub that needs none.
        unsafe {
            match self {
                Downcall::Stub(stub) => stub.call::<true>(env, frame, function),
                Downcall::Libffi(portable) => portable.call(env, frame, function),
            }
        }
    }
}

/// Signatures that differ only in their result, or in the widths of their integers, have one stub.
fn shared_stub(sources: &[Source]) -> Option<Stub> {
    static STUBS: LazyLock<Mutex<FxHashMap<Vec<Source>, Option<Stub>>>> = LazyLock::new(Mutex::default);
    *STUBS.lock().entry(sources.into()).or_insert_with(|| Stub::generate(sources).ok())
}

fn c_type(ty: Type) -> CType {
    match ty {
        Type::Boolean => CType::u8(),
        Type::Byte => CType::i8(),
        Type::Char => CType::u16(),
        Type::Short => CType::i16(),
        Type::Int => CType::i32(),
        Type::Long => CType::i64(),
        Type::Float => CType::f32(),
        Type::Double => CType::f64(),
        Type::Reference => CType::pointer(),
        Type::Void => CType::void(),
    }
}

impl Portable {
    #[inline(never)]
    unsafe fn call(&self, env: *mut c_void, frame: *mut u64, function: usize) -> Returned {
        // SAFETY: the sources are registers of the frame. Only whether a reference is null is read, which no
        // collection changes.
        let read = |offset: i32| unsafe { frame.byte_offset(offset as isize).read_volatile() };
        let values = self.sources.iter().map(|&source| match source {
            Source::Integer(offset) | Source::Float(offset) => read(offset),
            Source::Handle(offset) if read(offset) == 0 => 0,
            Source::Handle(offset) | Source::Address(offset) => {
                frame.addr().wrapping_add_signed(offset as isize) as u64
            }
        });
        let values: SmallVec<[u64; 16]> = [env.addr() as u64].into_iter().chain(values).collect();
        let arguments: SmallVec<[Arg; 16]> = values.iter().map(Arg::new).collect();
        let mut result = 0u64;
        let mode = options().restore_float_mode.then(FloatMode::current);
        // SAFETY: the caller's promise. A narrow value is in the low bytes of its word, and so is the result.
        unsafe {
            self.cif.call_return_into(CodePtr(function as *mut c_void), &arguments, libffi::middle::ret(&mut result))
        };
        if let Some(mode) = mode {
            mode.set();
        }
        if self.returns_float {
            Returned { integer: 0, float: f64::from_bits(result) }
        } else {
            Returned { integer: result, float: 0.0 }
        }
    }
}
