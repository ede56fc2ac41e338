//! The JDK's classes that the compiler knows by name, and what it may assume of their members.

use crate::classfile::Name;
use crate::metadata::{Class, Field};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JdkClass {
    Array,
    /// `Integer`, `Long`, `Float` and `Double`.
    BoxedNumber,
    BufferStack,
    CallSite,
    CarrierThreadLocal,
    Class,
    ConfinedSession,
    /// `Objects` and `Preconditions`, for `checkIndex`.
    IndexChecks,
    /// `InternalError` and those of its superclasses that are errors.
    InternalError,
    /// `Math` and `StrictMath`.
    Math,
    MethodHandleImpl,
    /// `VirtualThread` and `Continuation`, whose code mounts virtual threads and so sees the current thread change.
    Mounter,
    Object,
    PhantomReference,
    Reference,
    Reflection,
    SharedSession,
    SharedUtils,
    String,
    StringUtf16,
    System,
    Thread,
    Unsafe,
}

/// Reflection cannot change the final fields of these packages' classes.
const TRUSTED_PACKAGES: [&str; 6] = [
    "java/lang/invoke",
    "sun/invoke/util",
    "jdk/internal/reflect",
    "jdk/internal/foreign",
    "jdk/internal/foreign/layout",
    "java/lang/foreign",
];

impl JdkClass {
    pub fn of(class: &Class) -> Option<JdkClass> {
        if class.loader.is_boot() { JdkClass::named(class.name) } else { None }
    }

    pub fn named(name: Name) -> Option<JdkClass> {
        Some(match name.0 {
            b"java/lang/Class" => JdkClass::Class,
            b"java/lang/Error" | b"java/lang/VirtualMachineError" | b"java/lang/InternalError" => {
                JdkClass::InternalError
            }
            b"java/lang/Integer" | b"java/lang/Long" | b"java/lang/Float" | b"java/lang/Double" => {
                JdkClass::BoxedNumber
            }
            b"java/lang/Math" | b"java/lang/StrictMath" => JdkClass::Math,
            b"java/lang/Object" => JdkClass::Object,
            b"java/lang/String" => JdkClass::String,
            b"java/lang/StringUTF16" => JdkClass::StringUtf16,
            b"java/lang/System" => JdkClass::System,
            b"java/lang/Thread" => JdkClass::Thread,
            b"java/lang/VirtualThread" | b"jdk/internal/vm/Continuation" => JdkClass::Mounter,
            b"java/lang/invoke/CallSite" => JdkClass::CallSite,
            b"java/lang/invoke/MethodHandleImpl" => JdkClass::MethodHandleImpl,
            b"java/lang/ref/PhantomReference" => JdkClass::PhantomReference,
            b"java/lang/ref/Reference" => JdkClass::Reference,
            b"java/lang/reflect/Array" => JdkClass::Array,
            b"java/util/Objects" | b"jdk/internal/util/Preconditions" => JdkClass::IndexChecks,
            b"jdk/internal/foreign/BufferStack" => JdkClass::BufferStack,
            b"jdk/internal/foreign/ConfinedSession" => JdkClass::ConfinedSession,
            b"jdk/internal/foreign/SharedSession" => JdkClass::SharedSession,
            b"jdk/internal/foreign/abi/SharedUtils" => JdkClass::SharedUtils,
            b"jdk/internal/misc/CarrierThreadLocal" => JdkClass::CarrierThreadLocal,
            b"jdk/internal/misc/Unsafe" => JdkClass::Unsafe,
            b"jdk/internal/reflect/Reflection" => JdkClass::Reflection,
            _ => return None,
        })
    }

    pub fn is(self, class: &Class) -> bool {
        JdkClass::of(class) == Some(self)
    }
}

/// Whether the VM itself writes the field, as the collector clears a referent. Its loads are then never reused.
pub fn is_changed_by_vm(field: &Field) -> bool {
    field.name == "referent" && JdkClass::Reference.is(field.holder())
        || field.name == "target" && JdkClass::CallSite.is(field.holder())
}

/// Whether a final instance field of the JDK's is one that nothing changes by reflection.
pub fn is_trusted_final(field: &Field) -> bool {
    let holder = field.holder();
    let is_value = holder.name.package() == "java/lang" && field.name == "value" || JdkClass::String.is(holder);
    let is_updater = holder.name.starts_with("java/util/concurrent/atomic/") && holder.name.0.ends_with(b"Impl");
    let is_in_trusted_package = TRUSTED_PACKAGES.iter().any(|&package| holder.name.package() == package);
    holder.loader.is_boot() && (is_value || is_updater || is_in_trusted_package) && !is_changed_by_vm(field)
}
