//! Classes, fields and methods of the JDK that the VM knows by name.

use crate::classfile::Name;
use crate::heap::{Element, ObjRef, Root};
use crate::metadata::{ClassRef, FieldOffset, Loader, MethodRef, NoSafepoint};
use crate::thread::{Local, Thread, Throws, Value, callbacks, throw};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// `known_classes! { pub STRING = "java/lang/String"; }`
macro_rules! known_classes {
    ($($visibility:vis $static:ident = $name:literal;)*) => {
        $($visibility static $static: $crate::mirror::KnownClass = $crate::mirror::KnownClass::new($name);)*
    };
}

/// `known_fields! { "java/lang/String" { VALUE: Object = "value"; CODER: i8 = "coder"; } }`
macro_rules! known_fields {
    ($($class:literal { $($visibility:vis $static:ident: $type:ty = $name:literal;)* })*) => {
        $($($visibility static $static: $crate::mirror::KnownField<$type> = $crate::mirror::KnownField::new($class, $name);)*)*
    };
}

/// `known_methods! { "java/lang/Thread" { EXIT = "exit" "()V"; } }`. An empty descriptor matches any.
macro_rules! known_methods {
    ($($class:literal { $($visibility:vis $static:ident = $name:literal $descriptor:literal;)* })*) => {
        $($($visibility static $static: $crate::mirror::KnownMethod = $crate::mirror::KnownMethod::new($class, $name, $descriptor);)*)*
    };
}

pub(crate) use {known_classes, known_fields, known_methods};

/// A class of the boot loader, loaded on first use.
pub struct KnownClass {
    name: &'static str,
    class: OnceLock<ClassRef>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> Self {
        KnownClass { name, class: OnceLock::new() }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    #[inline]
    pub fn get(&self, thread: &mut Thread) -> Throws<ClassRef> {
        self.if_loaded().map_or_else(|| (callbacks().load_boot_class)(thread, self.name.into()), Ok)
    }

    #[inline]
    pub fn if_loaded(&self) -> Option<ClassRef> {
        self.class
            .get()
            .copied()
            .or_else(|| Loader::boot().find(self.name.into()).map(|class| *self.class.get_or_init(|| class)))
    }

    #[inline]
    pub fn initialized(&self, thread: &mut Thread) -> Throws<ClassRef> {
        let class = self.get(thread)?;
        if !class.is_initialized() {
            (callbacks().initialize)(thread, class)?;
        }
        Ok(class)
    }

    /// An instance on which no constructor has run.
    #[inline]
    pub fn allocate(&self, thread: &mut Thread) -> Throws<Local> {
        let class = self.initialized(thread)?;
        thread.new_instance(class)
    }

    /// An array of this class, holding `items`.
    pub fn array_of(&self, thread: &mut Thread, items: &[Option<Local>]) -> Throws<Local> {
        let class = self.get(thread)?;
        super::class::array_of(thread, class, items)
    }

    #[inline]
    pub fn is_instance(&self, object: ObjRef) -> bool {
        self.if_loaded().is_some_and(|class| object.is_instance_of(class))
    }

    /// The class's mirror, which holds its static fields. `None` if the class is not loaded.
    pub fn statics<'t>(&self, token: &'t NoSafepoint) -> Option<ObjRef<'t>> {
        self.if_loaded()?.mirror.get(token)
    }
}

/// The type of a [`KnownField`] that holds a reference.
pub struct Object;

/// A field that a class of the boot loader declares. Using one that this JDK lacks is a bug, and panics.
pub struct KnownField<T> {
    class: &'static str,
    name: &'static str,
    offset: AtomicU32,
    ty: PhantomData<fn() -> T>,
}

const ABSENT: u32 = u32::MAX;

impl<T> KnownField<T> {
    pub const fn new(class: &'static str, name: &'static str) -> Self {
        KnownField { class, name, offset: AtomicU32::new(0), ty: PhantomData }
    }

    /// Whether this JDK has the field. Its class must be loaded.
    #[inline]
    pub fn exists(&self) -> bool {
        self.cached() != ABSENT
    }

    #[inline(always)]
    fn cached(&self) -> u32 {
        let offset = self.offset.load(Relaxed);
        if offset == 0 { self.find() } else { offset }
    }

    #[cold]
    fn find(&self) -> u32 {
        let Some(class) = Loader::boot().find(self.class.into()) else { return ABSENT };
        let offset = class.field_named(self.name.into()).map_or(ABSENT, |field| field.offset.0);
        self.offset.store(offset, Relaxed);
        offset
    }

    #[inline(always)]
    pub fn offset(&self) -> FieldOffset {
        let offset = self.offset.load(Relaxed);
        FieldOffset(if offset as i32 > 0 { offset } else { self.require() })
    }

    #[cold]
    fn require(&self) -> u32 {
        assert!(self.exists(), "this JDK has no {}.{}", self.class, self.name);
        self.cached()
    }
}

impl<T: Element> KnownField<T> {
    #[inline(always)]
    pub fn get(&self, object: ObjRef) -> T {
        object.get(self.offset())
    }

    #[inline(always)]
    pub fn set(&self, object: ObjRef, value: T) {
        object.set(self.offset(), value);
    }
}

impl KnownField<Object> {
    #[inline(always)]
    pub fn get<'t>(&self, object: ObjRef<'t>) -> Option<ObjRef<'t>> {
        object.get_ref(self.offset())
    }

    #[inline(always)]
    pub fn set(&self, object: ObjRef, value: Option<ObjRef>) {
        object.set_ref(self.offset(), value);
    }

    /// As [`Self::get`], from and to rooted references.
    #[inline]
    pub fn load(&self, thread: &Thread, object: Local) -> Option<Local> {
        thread.local_or_null(self.get(object.get(thread)))
    }

    /// As [`Self::set`], with rooted references.
    #[inline]
    pub fn store(&self, thread: &Thread, object: Local, value: impl Into<Option<Local>>) {
        self.set(object.get(thread), value.into().map(|value| value.get(thread)));
    }
}

/// A method that a class of the boot loader declares.
pub struct KnownMethod {
    class: KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: OnceLock<Option<MethodRef>>,
}

impl KnownMethod {
    pub const fn new(class: &'static str, name: &'static str, descriptor: &'static str) -> Self {
        KnownMethod { class: KnownClass::new(class), name, descriptor, method: OnceLock::new() }
    }

    /// `None` if this JDK lacks the method. Initializes its class.
    #[inline]
    pub fn find(&self, thread: &mut Thread) -> Throws<Option<MethodRef>> {
        let class = self.class.initialized(thread)?;
        Ok(*self.method.get_or_init(|| match self.descriptor {
            "" => class.methods.iter().find(|method| method.name() == self.name),
            descriptor => class.method(self.name.into(), Name::new(descriptor)),
        }))
    }

    #[inline]
    pub fn get(&self, thread: &mut Thread) -> Throws<MethodRef> {
        let method = self.find(thread)?;
        method.map_or_else(|| throw!(thread, NoSuchMethod, "{}.{}{}", self.class.name, self.name, self.descriptor), Ok)
    }

    /// Calls the method or, if the receiver's class overrides it, the override. The receiver comes first.
    pub fn call(&self, thread: &mut Thread, arguments: &[Value]) -> Throws<Value> {
        let mut method = self.get(thread)?;
        if let Some((index, receiver)) = method.vtable_index().zip(arguments.first().and_then(|first| first.object())) {
            method = receiver.class(thread).vtable[index];
        }
        (callbacks().invoke)(thread, method, arguments)
    }

    /// Makes an instance with this constructor.
    pub fn construct(&self, thread: &mut Thread, arguments: &[Value]) -> Throws<Local> {
        let constructor = self.get(thread)?;
        construct(thread, constructor, arguments)
    }
}

/// Makes an instance of the constructor's class, which is initialized and concrete.
pub(super) fn construct(thread: &mut Thread, constructor: MethodRef, arguments: &[Value]) -> Throws<Local> {
    let object = thread.new_instance(constructor.holder())?;
    let mut all = SmallVec::<[Value; 6]>::new();
    all.push(object.into());
    for &argument in arguments {
        all.push(argument);
    }
    (callbacks().invoke)(thread, constructor, &all).map(|_| object)
}
