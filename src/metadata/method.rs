//! A method of a loaded class.

use super::{Class, ClassRef, ClassVersion, Code, CodeParts, Profile};
use crate::classfile::flow::{Fact, facts};
use crate::classfile::{Access, Attributes, Bci, Bytecode, Member, MethodDescriptor, Name, Type};
use crate::settings::options;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

pub type MethodRef = &'static Method;

/// A method, or one of its later bodies: see [`ClassVersion`].
///
/// Small, because most methods never run: the rest is read from the class file, or made on demand.
pub struct Method {
    /// The address that compiled code calls.
    entry: AtomicUsize,
    /// The record of the version that this body belongs to.
    record: AtomicPtr<Class>,
    code: AtomicPtr<Code>,
    rare: OnceLock<Box<Rare>>,
    /// Its place in the vtable, if it has one.
    pub(super) vtable_index: u32,
    /// Its place among its class's methods.
    pub index: u16,
    pub access: Access,
    traits: AtomicU8,
    /// Set before a class that overrides this method can have an instance.
    pub(super) is_overridden: AtomicBool,
    /// Some compiled code assumes that no class overrides it.
    pub(super) is_assumed_final: AtomicBool,
    /// Set, and never cleared, before the method gets compiled code whose results could depend
    /// on the floating-point mode.
    pub needs_standard_floats: AtomicBool,
    /// An agent has changed its bytecode, so no intrinsic may stand in for that.
    pub is_rewritten: bool,
    pub(super) is_probed: AtomicBool,
}

/// The entry of a method that has no compiled code. Set before any class is loaded.
pub static UNCOMPILED_ENTRY: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Rare {
    /// The descriptor of one form of a signature-polymorphic method.
    descriptor: Option<Box<[u8]>>,
    native_function: AtomicUsize,
    id: OnceLock<&'static MethodId>,
    obsolete_id: OnceLock<&'static MethodId>,
    profile: OnceLock<Box<Profile>>,
}

/// What a `jmethodID` points at: all that a call from C needs. It outlives its class for a while: see `stale_ids`.
pub struct MethodId {
    method: AtomicPtr<Method>,
    pub parameters: Box<[Type]>,
    pub result: Type,
    /// It stands for one body, which redefinition has replaced, and not for the method.
    pub is_obsolete: bool,
}

bitflags::bitflags! {
    /// What the JDK's own annotations say of a method.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// Left out of stack traces.
        const HIDDEN = 1;
        const CALLER_SENSITIVE = 2;
        const LAMBDA_FORM = 4;
        const SCOPED = 8;
        const RESERVED_STACK = 16;
        const FORCE_INLINE = 32;
        const DONT_INLINE = 64;
        const KNOWN = 128;
    }
}

pub(super) const NOT_IN_VTABLE: u32 = u32::MAX;

impl Method {
    pub const ENTRY: usize = std::mem::offset_of!(Method, entry);
    pub const NEEDS_STANDARD_FLOATS: usize = std::mem::offset_of!(Method, needs_standard_floats);

    pub(super) fn new(record: *mut Class, index: usize, access: Access) -> Method {
        Method {
            entry: UNCOMPILED_ENTRY.load(Relaxed).into(),
            record: AtomicPtr::new(record),
            code: AtomicPtr::default(),
            rare: OnceLock::new(),
            vtable_index: NOT_IN_VTABLE,
            index: index as u16,
            access,
            traits: AtomicU8::new(0),
            is_overridden: false.into(),
            is_assumed_final: false.into(),
            needs_standard_floats: false.into(),
            is_rewritten: false,
            is_probed: false.into(),
        }
    }

    /// The form of this signature-polymorphic method (JVMS 2.9.3) that has `descriptor`.
    pub fn with_descriptor(&self, descriptor: &[u8]) -> Method {
        let mut method = Method::new(self.record.load(Relaxed), self.index.into(), self.access - Access::VARARGS);
        let mut rare = Rare::default();
        rare.descriptor = Some(descriptor.into());
        method.rare = Box::new(rare).into();
        method.traits = (Traits::KNOWN | Traits::HIDDEN | Traits::LAMBDA_FORM).bits().into();
        method
    }

    /// A hash that makes searching a class's methods quick.
    #[inline]
    pub(super) fn key(name: Name, descriptor: Name) -> u8 {
        rustc_hash::FxBuildHasher.hash_one((name.0, descriptor.0)) as u8
    }

    #[inline]
    pub fn holder(&self) -> ClassRef {
        self.version().class()
    }

    /// The version of its class that this body is from.
    #[inline]
    pub fn version(&self) -> ClassVersion {
        // SAFETY: the record owns this method.
        ClassVersion(unsafe { &*self.record.load(Relaxed) })
    }

    #[inline]
    fn member(&self) -> &'static Member<'static> {
        &self.version().record().file.methods[usize::from(self.index)]
    }

    #[inline]
    pub fn name(&self) -> Name<'static> {
        self.version().pool().utf8(self.member().name)
    }

    #[inline]
    pub fn descriptor(&self) -> MethodDescriptor<'_> {
        MethodDescriptor(match self.rare.get().and_then(|rare| rare.descriptor.as_deref()) {
            Some(descriptor) => Name(descriptor),
            None => self.version().pool().utf8(self.member().descriptor),
        })
    }

    /// Whether this came from [`Method::with_descriptor`].
    pub fn is_polymorphic_form(&self) -> bool {
        self.rare.get().is_some_and(|rare| rare.descriptor.is_some())
    }

    pub fn attributes(&self) -> Attributes<'static> {
        self.member().attributes
    }

    pub fn bytecode(&self) -> Option<Bytecode<'static>> {
        self.attributes().code(self.version().pool())
    }

    pub fn line(&self, bci: Bci) -> Option<u16> {
        self.bytecode()?.line(self.version().pool(), bci)
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    #[inline]
    pub fn is_private(&self) -> bool {
        self.access.contains(Access::PRIVATE)
    }

    pub fn is_native(&self) -> bool {
        self.access.contains(Access::NATIVE)
    }

    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    pub fn is_constructor(&self) -> bool {
        self.name() == "<init>"
    }

    #[inline]
    pub fn vtable_index(&self) -> Option<usize> {
        (self.vtable_index != NOT_IN_VTABLE).then_some(self.vtable_index as usize)
    }

    /// Whether a virtual call of this method always selects this method.
    #[inline]
    pub fn is_final(&self) -> bool {
        self.access.intersects(Access::PRIVATE | Access::FINAL | Access::STATIC)
            || self.holder().access.contains(Access::FINAL)
            || self.vtable_index == NOT_IN_VTABLE && !self.holder().is_interface()
    }

    /// The type in each local variable on entry: the receiver, then the parameters. `Void` pads a wide one.
    pub fn argument_slots(&self) -> impl Iterator<Item = Type> {
        let parameters = self.descriptor().parameters().map(|parameter| parameter.erased());
        let receiver = (!self.is_static()).then_some(Type::Reference);
        receiver.into_iter().chain(parameters.flat_map(|ty| [ty, Type::Void].into_iter().take(ty.slots())))
    }

    /// The data-flow facts of `count` local variables on entry.
    pub fn initial_locals<T: Fact>(&self, count: u16) -> Vec<T> {
        let mut locals: Vec<T> = self.argument_slots().filter_map(Type::kind).flat_map(facts).collect();
        locals.resize(count.into(), T::default());
        locals
    }

    #[inline]
    pub fn traits(&self) -> Traits {
        let known = Traits::from_bits_retain(self.traits.load(Relaxed));
        if known.is_empty() { self.read_traits() } else { known }
    }

    /// Leaves a method that has not run yet out of stack traces.
    pub fn hide(&self) {
        self.traits.store((self.traits() | Traits::HIDDEN).bits(), Relaxed);
    }

    #[cold]
    fn read_traits(&self) -> Traits {
        let holder = self.holder();
        let mut traits = if holder.is_hidden { Traits::KNOWN | Traits::HIDDEN } else { Traits::KNOWN };
        for annotation in self.attributes().annotations(self.version().pool()).filter(|_| holder.is_privileged) {
            traits |= match annotation.0 {
                b"Ljdk/internal/vm/annotation/Hidden;" => Traits::HIDDEN,
                b"Ljdk/internal/reflect/CallerSensitive;" => Traits::CALLER_SENSITIVE,
                b"Ljava/lang/invoke/LambdaForm$Compiled;" => Traits::LAMBDA_FORM,
                b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Traits::SCOPED,
                b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Traits::RESERVED_STACK,
                b"Ljdk/internal/vm/annotation/ForceInline;" => Traits::FORCE_INLINE,
                b"Ljdk/internal/vm/annotation/DontInline;" => Traits::DONT_INLINE,
                _ => Traits::empty(),
            };
        }
        self.traits.store(traits.bits(), Relaxed);
        traits
    }

    /// The translated code, once there is some.
    #[inline(always)]
    pub fn code(&self) -> Option<&'static Code> {
        // SAFETY: the class frees its code only when it unloads.
        unsafe { self.code.load(Acquire).as_ref() }
    }

    /// Makes `parts` this method's code, unless another thread was first. Returns the winning code.
    pub fn install(&'static self, parts: CodeParts) -> &'static Code {
        let code = Code::allocate(self, parts);
        let pointer = std::ptr::from_ref(code).cast_mut();
        let _ = self.code.compare_exchange(std::ptr::null_mut(), pointer, AcqRel, Acquire);
        self.code().unwrap_or(code)
    }

    /// Makes `parts` this method's code, and gives the code that it had. Call sites may still lead to that.
    pub fn replace(&'static self, parts: CodeParts) -> Option<&'static Code> {
        let code = std::ptr::from_ref(Code::allocate(self, parts)).cast_mut();
        // SAFETY: as in `code`.
        let old = unsafe { self.code.swap(code, AcqRel).as_ref() };
        if old.is_some() {
            super::assumptions::raise_broken_flag();
        }
        old
    }

    #[inline(always)]
    pub fn compiled_entry(&self) -> Option<usize> {
        Some(self.entry.load(Acquire)).filter(|&entry| entry != UNCOMPILED_ENTRY.load(Relaxed))
    }

    /// Sets the address that compiled code calls. 0 sends calls to the interpreter.
    pub(super) fn set_entry(&self, address: usize) {
        self.entry.store(if address == 0 { UNCOMPILED_ENTRY.load(Relaxed) } else { address }, Release);
    }

    /// `None` until the method is warm.
    #[inline]
    pub fn existing_profile(&self) -> Option<&Profile> {
        self.rare.get()?.profile.get().map(|profile| &**profile)
    }

    pub fn profile(&'static self) -> &'static Profile {
        let make = || Box::new(Profile::new(self, options().compiler.threshold, options().compiler.iterations()));
        self.rare.get_or_init(Box::default).profile.get_or_init(make)
    }

    /// The address of the C function that a `native` method is bound to, or 0.
    pub fn native_function(&self) -> &AtomicUsize {
        &self.rare.get_or_init(Box::default).native_function
    }

    pub fn id(&'static self) -> &'static MethodId {
        if !self.version().is_first() {
            return self.original().id();
        }
        self.rare.get_or_init(Box::default).id.get_or_init(|| self.new_id(false))
    }

    /// The ID that agents know this body by, in a frame that has outlived it.
    pub fn obsolete_id(&'static self) -> &'static MethodId {
        self.rare.get_or_init(Box::default).obsolete_id.get_or_init(|| self.new_id(true))
    }

    fn new_id(&'static self, is_obsolete: bool) -> &'static MethodId {
        Box::leak(Box::new(MethodId {
            method: AtomicPtr::new(std::ptr::from_ref(self).cast_mut()),
            parameters: self.descriptor().parameters().map(|parameter| parameter.erased()).collect(),
            result: self.descriptor().result().erased(),
            is_obsolete,
        }))
    }
}

impl Drop for Rare {
    fn drop(&mut self) {
        for id in self.id.get().into_iter().chain(self.obsolete_id.get()) {
            id.method.store(std::ptr::null_mut(), Relaxed);
            // SAFETY: `Method::new_id` made it.
            unsafe { super::stale_ids::retire(*id) };
        }
    }
}

impl Eq for Method {}

impl std::hash::Hash for Method {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// As in HotSpot's messages: `int demo.Main.add(int, int)`.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let descriptor = self.descriptor();
        write!(f, "{} {}.{}({})", descriptor.result(), self.holder(), self.name(), descriptor.parameter_list())
    }
}

impl MethodId {
    /// `None` once the class has unloaded.
    #[inline(always)]
    pub fn method(&self) -> Option<MethodRef> {
        // SAFETY: the pointer is cleared when the method is dropped.
        unsafe { self.method.load(Acquire).as_ref() }
    }
}
