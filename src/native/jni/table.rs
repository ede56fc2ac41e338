//! The one declaration of JNI's functions, from which the plain, checked and traced tables are made.
//!
//! A row has the slot, the prototype after the `JNIEnv`, the function's [`Role`], and its body.

use super::declaration::{Declaration, Role};
use super::{arrays, buffers, calls, classes, exceptions, fields, invocation, members, references, strings};
use crate::arch::VaList;
use crate::metadata::Ref;
use crate::native::boundary::{self, CPointer, Function, Handle};
use crate::native::hooks;
use crate::settings::jdk;
use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// The two ways in which C passes a call's arguments.
type V = CPointer<VaList>;
type A = CPointer<u64>;

/// The first four slots are reserved.
const SLOTS: usize = 236;

pub type Table = [Function; SLOTS];

/// What a [`watching_table`] has in each slot.
pub trait Watcher {
    /// # Safety
    /// Only C calls it, as the JNI function of that slot.
    unsafe extern "C" fn entry<const SLOT: usize>();
}

/// The `JNINativeInterface_` that every `JNIEnv` points at. An older JDK's libraries know only the start of it.
pub fn functions() -> *const c_void {
    let replacement = REPLACEMENT.load(Relaxed);
    if replacement.is_null() { (hooks::watch().functions)().unwrap_or(&PLAIN).as_ptr().cast() } else { replacement }
}

/// A table that JVMTI has put in place of the usual one.
pub static REPLACEMENT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// A function of `native/variadics.c`.
macro_rules! in_c {
    ($prefix:literal $slot:literal) => {{
        unsafe extern "C" {
            #[link_name = concat!($prefix, $slot)]
            fn function();
        }
        Function(function as *const ())
    }};
}

/// `scoped` and `direct` are `boundary`'s wrappers. A `plain` function needs none, and a `variadic` one is in C.
macro_rules! plain_entry {
    ($slot:literal plain $function:expr) => {
        Function($function as *const ())
    };
    ($slot:literal variadic) => {
        in_c!("sunda_variadic_" $slot)
    };
    ($slot:literal $wrapper:ident $function:expr) => {
        boundary::$wrapper(&$function)
    };
}

/// The checker's or the tracer's wrapper of a plain function. A process uses at most one of the two tables, so they
/// share the variadic wrappers.
macro_rules! watching_entry {
    ($watcher:ident $slot:literal variadic) => {
        in_c!("sunda_checked_variadic_" $slot)
    };
    ($watcher:ident $slot:literal $other:ident) => {
        Function($watcher::entry::<$slot> as *const ())
    };
}

macro_rules! jni_functions {
    ($(
        $slot:literal $name:ident($($parameter:expr),*) $(-> $result:ident $(($of:ident))?)? [$($role:expr)?]
        $how:ident($($function:tt)*);
    )*) => {
        pub static PLAIN: Table = {
            let mut table = [Function(std::ptr::null()); SLOTS];
            $(table[$slot] = plain_entry!($slot $how $($function)*);)*
            table
        };

        /// The checked or the traced table.
        pub const fn watching_table<W: Watcher>() -> Table {
            let mut table = [Function(std::ptr::null()); SLOTS];
            $(table[$slot] = watching_entry!(W $slot $how);)*
            table
        }

        pub const DECLARATIONS: &[Declaration; SLOTS] = &{
            use super::declaration::vocabulary::*;
            let mut table = [Declaration::RESERVED; SLOTS];
            $(
                table[$slot] = Declaration { slot: $slot, name: stringify!($name), parameters: &[$($parameter),*], ..Declaration::RESERVED };
                $(table[$slot].result = $result $(($of))?;)?
                $(table[$slot].role = { use Role::*; $role };)?
            )*
            table
        };

        /// For each slot in use: how it is wrapped, and the C types of its body.
        #[cfg(test)]
        pub(super) fn bodies() -> Vec<(usize, &'static str, Option<Vec<&'static str>>)> {
            vec![$(($slot, stringify!($how), super::header_test::signature!($how $($function)*))),*]
        }
    };
}

jni_functions! {
      4 GetVersion() -> INT                                                         []                 plain(version);
      5 DefineClass(MaybeClassName, MaybeLoader, Buffer(3), Size) -> Local          [Fallible]         scoped(classes::define);
      6 FindClass(CLASS_NAME) -> Local                                              [Fallible]         scoped(classes::find);
      7 FromReflectedMethod(ReflectedMethod) -> MethodId                            [Fallible]         scoped(members::from_reflected_method);
      8 FromReflectedField(ReflectedField) -> FieldId                               [Fallible]         scoped(members::from_reflected_field);
      9 ToReflectedMethod(Class, MethodId, BOOLEAN) -> Local                        [Reflect]          scoped(members::to_reflected_method);
     10 GetSuperclass(Class) -> Local                                               []                 direct(classes::superclass);
     11 IsAssignableFrom(Class, Class) -> BOOLEAN                                   []                 direct(classes::is_assignable);
     12 ToReflectedField(Class, FieldId, BOOLEAN) -> Local                          [Reflect]          scoped(members::to_reflected_field);
     13 Throw(Throwable) -> Status                                                  []                 direct(exceptions::throw);
     14 ThrowNew(ThrowableClass, MaybeText) -> Status                               []                 scoped(exceptions::throw_new);
     15 ExceptionOccurred() -> Local                                                [Examine]          direct(exceptions::occurred);
     16 ExceptionDescribe()                                                         [Examine]          direct(exceptions::describe);
     17 ExceptionClear()                                                            [Examine]          direct(exceptions::clear);
     18 FatalError(Pointer)                                                         [Examine]          scoped(exceptions::fatal);
     19 PushLocalFrame(Capacity) -> Status                                          [PushFrame]        direct(references::push_frame);
     20 PopLocalFrame(MaybeObject) -> Local                                         [PopFrame]         direct(references::pop_frame);
     21 NewGlobalRef(MaybeObject) -> Global(Strong)                                 [Fallible]         direct(references::new_global::<false>);
     22 DeleteGlobalRef(MaybeObject)                                                [Delete(Some(Strong))] direct(references::delete_global::<false>);
     23 DeleteLocalRef(MaybeObject)                                                 [Delete(None)]     direct(references::delete_local);
     24 IsSameObject(MaybeObject, MaybeObject) -> BOOLEAN                           []                 direct(references::is_same);
     25 NewLocalRef(MaybeObject) -> Local                                           []                 direct(references::new_local);
     26 EnsureLocalCapacity(Capacity) -> Status                                     [Reserve]          direct(references::ensure_capacity);
     27 AllocObject(Class) -> Local                                                 [Fallible]         scoped(classes::allocate);
     28 NewObject(Class, MethodId, Variadic) -> Local                               [Call(New)]        variadic();
     29 NewObjectV(Class, MethodId, List) -> Local                                  [Call(New)]        scoped(calls::construct::<V>);
     30 NewObjectA(Class, MethodId, Values) -> Local                                [Call(New)]        scoped(calls::construct::<A>);
     31 GetObjectClass(Object) -> Local                                             []                 direct(classes::of_object);
     32 IsInstanceOf(MaybeObject, Class) -> BOOLEAN                                 []                 direct(classes::is_instance);
     33 GetMethodID(Class, Text, METHOD_TYPE) -> MethodId                           [Fallible]         scoped(members::method_id::<false>);
     34 CallObjectMethod(Object, MethodId, Variadic) -> Local                       [Call(Virtual)]    variadic();
     35 CallObjectMethodV(Object, MethodId, List) -> Local                          [Call(Virtual)]    scoped(calls::virtually::<Ref, V>);
     36 CallObjectMethodA(Object, MethodId, Values) -> Local                        [Call(Virtual)]    scoped(calls::virtually::<Ref, A>);
     37 CallBooleanMethod(Object, MethodId, Variadic) -> BOOLEAN                    [Call(Virtual)]    variadic();
     38 CallBooleanMethodV(Object, MethodId, List) -> BOOLEAN                       [Call(Virtual)]    scoped(calls::virtually::<u8, V>);
     39 CallBooleanMethodA(Object, MethodId, Values) -> BOOLEAN                     [Call(Virtual)]    scoped(calls::virtually::<u8, A>);
     40 CallByteMethod(Object, MethodId, Variadic) -> BYTE                          [Call(Virtual)]    variadic();
     41 CallByteMethodV(Object, MethodId, List) -> BYTE                             [Call(Virtual)]    scoped(calls::virtually::<i8, V>);
     42 CallByteMethodA(Object, MethodId, Values) -> BYTE                           [Call(Virtual)]    scoped(calls::virtually::<i8, A>);
     43 CallCharMethod(Object, MethodId, Variadic) -> CHAR                          [Call(Virtual)]    variadic();
     44 CallCharMethodV(Object, MethodId, List) -> CHAR                             [Call(Virtual)]    scoped(calls::virtually::<u16, V>);
     45 CallCharMethodA(Object, MethodId, Values) -> CHAR                           [Call(Virtual)]    scoped(calls::virtually::<u16, A>);
     46 CallShortMethod(Object, MethodId, Variadic) -> SHORT                        [Call(Virtual)]    variadic();
     47 CallShortMethodV(Object, MethodId, List) -> SHORT                           [Call(Virtual)]    scoped(calls::virtually::<i16, V>);
     48 CallShortMethodA(Object, MethodId, Values) -> SHORT                         [Call(Virtual)]    scoped(calls::virtually::<i16, A>);
     49 CallIntMethod(Object, MethodId, Variadic) -> INT                            [Call(Virtual)]    variadic();
     50 CallIntMethodV(Object, MethodId, List) -> INT                               [Call(Virtual)]    scoped(calls::virtually::<i32, V>);
     51 CallIntMethodA(Object, MethodId, Values) -> INT                             [Call(Virtual)]    scoped(calls::virtually::<i32, A>);
     52 CallLongMethod(Object, MethodId, Variadic) -> LONG                          [Call(Virtual)]    variadic();
     53 CallLongMethodV(Object, MethodId, List) -> LONG                             [Call(Virtual)]    scoped(calls::virtually::<i64, V>);
     54 CallLongMethodA(Object, MethodId, Values) -> LONG                           [Call(Virtual)]    scoped(calls::virtually::<i64, A>);
     55 CallFloatMethod(Object, MethodId, Variadic) -> FLOAT                        [Call(Virtual)]    variadic();
     56 CallFloatMethodV(Object, MethodId, List) -> FLOAT                           [Call(Virtual)]    scoped(calls::virtually::<f32, V>);
     57 CallFloatMethodA(Object, MethodId, Values) -> FLOAT                         [Call(Virtual)]    scoped(calls::virtually::<f32, A>);
     58 CallDoubleMethod(Object, MethodId, Variadic) -> DOUBLE                      [Call(Virtual)]    variadic();
     59 CallDoubleMethodV(Object, MethodId, List) -> DOUBLE                         [Call(Virtual)]    scoped(calls::virtually::<f64, V>);
     60 CallDoubleMethodA(Object, MethodId, Values) -> DOUBLE                       [Call(Virtual)]    scoped(calls::virtually::<f64, A>);
     61 CallVoidMethod(Object, MethodId, Variadic)                                  [Call(Virtual)]    variadic();
     62 CallVoidMethodV(Object, MethodId, List)                                     [Call(Virtual)]    scoped(calls::virtually::<(), V>);
     63 CallVoidMethodA(Object, MethodId, Values)                                   [Call(Virtual)]    scoped(calls::virtually::<(), A>);
     64 CallNonvirtualObjectMethod(Object, Class, MethodId, Variadic) -> Local      [Call(Nonvirtual)] variadic();
     65 CallNonvirtualObjectMethodV(Object, Class, MethodId, List) -> Local         [Call(Nonvirtual)] scoped(calls::nonvirtually::<Ref, V>);
     66 CallNonvirtualObjectMethodA(Object, Class, MethodId, Values) -> Local       [Call(Nonvirtual)] scoped(calls::nonvirtually::<Ref, A>);
     67 CallNonvirtualBooleanMethod(Object, Class, MethodId, Variadic) -> BOOLEAN   [Call(Nonvirtual)] variadic();
     68 CallNonvirtualBooleanMethodV(Object, Class, MethodId, List) -> BOOLEAN      [Call(Nonvirtual)] scoped(calls::nonvirtually::<u8, V>);
     69 CallNonvirtualBooleanMethodA(Object, Class, MethodId, Values) -> BOOLEAN    [Call(Nonvirtual)] scoped(calls::nonvirtually::<u8, A>);
     70 CallNonvirtualByteMethod(Object, Class, MethodId, Variadic) -> BYTE         [Call(Nonvirtual)] variadic();
     71 CallNonvirtualByteMethodV(Object, Class, MethodId, List) -> BYTE            [Call(Nonvirtual)] scoped(calls::nonvirtually::<i8, V>);
     72 CallNonvirtualByteMethodA(Object, Class, MethodId, Values) -> BYTE          [Call(Nonvirtual)] scoped(calls::nonvirtually::<i8, A>);
     73 CallNonvirtualCharMethod(Object, Class, MethodId, Variadic) -> CHAR         [Call(Nonvirtual)] variadic();
     74 CallNonvirtualCharMethodV(Object, Class, MethodId, List) -> CHAR            [Call(Nonvirtual)] scoped(calls::nonvirtually::<u16, V>);
     75 CallNonvirtualCharMethodA(Object, Class, MethodId, Values) -> CHAR          [Call(Nonvirtual)] scoped(calls::nonvirtually::<u16, A>);
     76 CallNonvirtualShortMethod(Object, Class, MethodId, Variadic) -> SHORT       [Call(Nonvirtual)] variadic();
     77 CallNonvirtualShortMethodV(Object, Class, MethodId, List) -> SHORT          [Call(Nonvirtual)] scoped(calls::nonvirtually::<i16, V>);
     78 CallNonvirtualShortMethodA(Object, Class, MethodId, Values) -> SHORT        [Call(Nonvirtual)] scoped(calls::nonvirtually::<i16, A>);
     79 CallNonvirtualIntMethod(Object, Class, MethodId, Variadic) -> INT           [Call(Nonvirtual)] variadic();
     80 CallNonvirtualIntMethodV(Object, Class, MethodId, List) -> INT              [Call(Nonvirtual)] scoped(calls::nonvirtually::<i32, V>);
     81 CallNonvirtualIntMethodA(Object, Class, MethodId, Values) -> INT            [Call(Nonvirtual)] scoped(calls::nonvirtually::<i32, A>);
     82 CallNonvirtualLongMethod(Object, Class, MethodId, Variadic) -> LONG         [Call(Nonvirtual)] variadic();
     83 CallNonvirtualLongMethodV(Object, Class, MethodId, List) -> LONG            [Call(Nonvirtual)] scoped(calls::nonvirtually::<i64, V>);
     84 CallNonvirtualLongMethodA(Object, Class, MethodId, Values) -> LONG          [Call(Nonvirtual)] scoped(calls::nonvirtually::<i64, A>);
     85 CallNonvirtualFloatMethod(Object, Class, MethodId, Variadic) -> FLOAT       [Call(Nonvirtual)] variadic();
     86 CallNonvirtualFloatMethodV(Object, Class, MethodId, List) -> FLOAT          [Call(Nonvirtual)] scoped(calls::nonvirtually::<f32, V>);
     87 CallNonvirtualFloatMethodA(Object, Class, MethodId, Values) -> FLOAT        [Call(Nonvirtual)] scoped(calls::nonvirtually::<f32, A>);
     88 CallNonvirtualDoubleMethod(Object, Class, MethodId, Variadic) -> DOUBLE     [Call(Nonvirtual)] variadic();
     89 CallNonvirtualDoubleMethodV(Object, Class, MethodId, List) -> DOUBLE        [Call(Nonvirtual)] scoped(calls::nonvirtually::<f64, V>);
     90 CallNonvirtualDoubleMethodA(Object, Class, MethodId, Values) -> DOUBLE      [Call(Nonvirtual)] scoped(calls::nonvirtually::<f64, A>);
     91 CallNonvirtualVoidMethod(Object, Class, MethodId, Variadic)                 [Call(Nonvirtual)] variadic();
     92 CallNonvirtualVoidMethodV(Object, Class, MethodId, List)                    [Call(Nonvirtual)] scoped(calls::nonvirtually::<(), V>);
     93 CallNonvirtualVoidMethodA(Object, Class, MethodId, Values)                  [Call(Nonvirtual)] scoped(calls::nonvirtually::<(), A>);
     94 GetFieldID(Class, Text, FIELD_TYPE) -> FieldId                              [Fallible]         scoped(members::field_id::<false>);
     95 GetObjectField(Object, FieldId) -> Local                                    [Field]            direct(fields::get::<Handle>);
     96 GetBooleanField(Object, FieldId) -> BOOLEAN                                 [Field]            direct(fields::get::<u8>);
     97 GetByteField(Object, FieldId) -> BYTE                                       [Field]            direct(fields::get::<i8>);
     98 GetCharField(Object, FieldId) -> CHAR                                       [Field]            direct(fields::get::<u16>);
     99 GetShortField(Object, FieldId) -> SHORT                                     [Field]            direct(fields::get::<i16>);
    100 GetIntField(Object, FieldId) -> INT                                         [Field]            direct(fields::get::<i32>);
    101 GetLongField(Object, FieldId) -> LONG                                       [Field]            direct(fields::get::<i64>);
    102 GetFloatField(Object, FieldId) -> FLOAT                                     [Field]            direct(fields::get::<f32>);
    103 GetDoubleField(Object, FieldId) -> DOUBLE                                   [Field]            direct(fields::get::<f64>);
    104 SetObjectField(Object, FieldId, MaybeObject)                                [Field]            direct(fields::set::<Handle>);
    105 SetBooleanField(Object, FieldId, BOOLEAN)                                   [Field]            direct(fields::set::<u8>);
    106 SetByteField(Object, FieldId, BYTE)                                         [Field]            direct(fields::set::<i8>);
    107 SetCharField(Object, FieldId, CHAR)                                         [Field]            direct(fields::set::<u16>);
    108 SetShortField(Object, FieldId, SHORT)                                       [Field]            direct(fields::set::<i16>);
    109 SetIntField(Object, FieldId, INT)                                           [Field]            direct(fields::set::<i32>);
    110 SetLongField(Object, FieldId, LONG)                                         [Field]            direct(fields::set::<i64>);
    111 SetFloatField(Object, FieldId, FLOAT)                                       [Field]            direct(fields::set::<f32>);
    112 SetDoubleField(Object, FieldId, DOUBLE)                                     [Field]            direct(fields::set::<f64>);
    113 GetStaticMethodID(Class, Text, METHOD_TYPE) -> MethodId                     [Fallible]         scoped(members::method_id::<true>);
    114 CallStaticObjectMethod(Class, MethodId, Variadic) -> Local                  [Call(Static)]     variadic();
    115 CallStaticObjectMethodV(Class, MethodId, List) -> Local                     [Call(Static)]     scoped(calls::statically::<Ref, V>);
    116 CallStaticObjectMethodA(Class, MethodId, Values) -> Local                   [Call(Static)]     scoped(calls::statically::<Ref, A>);
    117 CallStaticBooleanMethod(Class, MethodId, Variadic) -> BOOLEAN               [Call(Static)]     variadic();
    118 CallStaticBooleanMethodV(Class, MethodId, List) -> BOOLEAN                  [Call(Static)]     scoped(calls::statically::<u8, V>);
    119 CallStaticBooleanMethodA(Class, MethodId, Values) -> BOOLEAN                [Call(Static)]     scoped(calls::statically::<u8, A>);
    120 CallStaticByteMethod(Class, MethodId, Variadic) -> BYTE                     [Call(Static)]     variadic();
    121 CallStaticByteMethodV(Class, MethodId, List) -> BYTE                        [Call(Static)]     scoped(calls::statically::<i8, V>);
    122 CallStaticByteMethodA(Class, MethodId, Values) -> BYTE                      [Call(Static)]     scoped(calls::statically::<i8, A>);
    123 CallStaticCharMethod(Class, MethodId, Variadic) -> CHAR                     [Call(Static)]     variadic();
    124 CallStaticCharMethodV(Class, MethodId, List) -> CHAR                        [Call(Static)]     scoped(calls::statically::<u16, V>);
    125 CallStaticCharMethodA(Class, MethodId, Values) -> CHAR                      [Call(Static)]     scoped(calls::statically::<u16, A>);
    126 CallStaticShortMethod(Class, MethodId, Variadic) -> SHORT                   [Call(Static)]     variadic();
    127 CallStaticShortMethodV(Class, MethodId, List) -> SHORT                      [Call(Static)]     scoped(calls::statically::<i16, V>);
    128 CallStaticShortMethodA(Class, MethodId, Values) -> SHORT                    [Call(Static)]     scoped(calls::statically::<i16, A>);
    129 CallStaticIntMethod(Class, MethodId, Variadic) -> INT                       [Call(Static)]     variadic();
    130 CallStaticIntMethodV(Class, MethodId, List) -> INT                          [Call(Static)]     scoped(calls::statically::<i32, V>);
    131 CallStaticIntMethodA(Class, MethodId, Values) -> INT                        [Call(Static)]     scoped(calls::statically::<i32, A>);
    132 CallStaticLongMethod(Class, MethodId, Variadic) -> LONG                     [Call(Static)]     variadic();
    133 CallStaticLongMethodV(Class, MethodId, List) -> LONG                        [Call(Static)]     scoped(calls::statically::<i64, V>);
    134 CallStaticLongMethodA(Class, MethodId, Values) -> LONG                      [Call(Static)]     scoped(calls::statically::<i64, A>);
    135 CallStaticFloatMethod(Class, MethodId, Variadic) -> FLOAT                   [Call(Static)]     variadic();
    136 CallStaticFloatMethodV(Class, MethodId, List) -> FLOAT                      [Call(Static)]     scoped(calls::statically::<f32, V>);
    137 CallStaticFloatMethodA(Class, MethodId, Values) -> FLOAT                    [Call(Static)]     scoped(calls::statically::<f32, A>);
    138 CallStaticDoubleMethod(Class, MethodId, Variadic) -> DOUBLE                 [Call(Static)]     variadic();
    139 CallStaticDoubleMethodV(Class, MethodId, List) -> DOUBLE                    [Call(Static)]     scoped(calls::statically::<f64, V>);
    140 CallStaticDoubleMethodA(Class, MethodId, Values) -> DOUBLE                  [Call(Static)]     scoped(calls::statically::<f64, A>);
    141 CallStaticVoidMethod(Class, MethodId, Variadic)                             [Call(Static)]     variadic();
    142 CallStaticVoidMethodV(Class, MethodId, List)                                [Call(Static)]     scoped(calls::statically::<(), V>);
    143 CallStaticVoidMethodA(Class, MethodId, Values)                              [Call(Static)]     scoped(calls::statically::<(), A>);
    144 GetStaticFieldID(Class, Text, FIELD_TYPE) -> FieldId                        [Fallible]         scoped(members::field_id::<true>);
    145 GetStaticObjectField(Class, FieldId) -> Local                               [Field]            direct(fields::get_static::<Handle>);
    146 GetStaticBooleanField(Class, FieldId) -> BOOLEAN                            [Field]            direct(fields::get_static::<u8>);
    147 GetStaticByteField(Class, FieldId) -> BYTE                                  [Field]            direct(fields::get_static::<i8>);
    148 GetStaticCharField(Class, FieldId) -> CHAR                                  [Field]            direct(fields::get_static::<u16>);
    149 GetStaticShortField(Class, FieldId) -> SHORT                                [Field]            direct(fields::get_static::<i16>);
    150 GetStaticIntField(Class, FieldId) -> INT                                    [Field]            direct(fields::get_static::<i32>);
    151 GetStaticLongField(Class, FieldId) -> LONG                                  [Field]            direct(fields::get_static::<i64>);
    152 GetStaticFloatField(Class, FieldId) -> FLOAT                                [Field]            direct(fields::get_static::<f32>);
    153 GetStaticDoubleField(Class, FieldId) -> DOUBLE                              [Field]            direct(fields::get_static::<f64>);
    154 SetStaticObjectField(Class, FieldId, MaybeObject)                           [Field]            direct(fields::set_static::<Handle>);
    155 SetStaticBooleanField(Class, FieldId, BOOLEAN)                              [Field]            direct(fields::set_static::<u8>);
    156 SetStaticByteField(Class, FieldId, BYTE)                                    [Field]            direct(fields::set_static::<i8>);
    157 SetStaticCharField(Class, FieldId, CHAR)                                    [Field]            direct(fields::set_static::<u16>);
    158 SetStaticShortField(Class, FieldId, SHORT)                                  [Field]            direct(fields::set_static::<i16>);
    159 SetStaticIntField(Class, FieldId, INT)                                      [Field]            direct(fields::set_static::<i32>);
    160 SetStaticLongField(Class, FieldId, LONG)                                    [Field]            direct(fields::set_static::<i64>);
    161 SetStaticFloatField(Class, FieldId, FLOAT)                                  [Field]            direct(fields::set_static::<f32>);
    162 SetStaticDoubleField(Class, FieldId, DOUBLE)                                [Field]            direct(fields::set_static::<f64>);
    163 NewString(Buffer(1), Size) -> Local                                         [Fallible]         scoped(strings::new);
    164 GetStringLength(String) -> INT                                              []                 direct(strings::length);
    165 GetStringChars(String, Pointer) -> Pointer                                  [Lend(Chars)]      direct(strings::chars);
    166 ReleaseStringChars(MaybeObject, Pointer)                                    [Release(Chars)]   plain(strings::release);
    167 NewStringUTF(MaybeText) -> Local                                            [Fallible]         scoped(strings::new_utf);
    168 GetStringUTFLength(String) -> INT                                           []                 direct(strings::utf_length);
    169 GetStringUTFChars(String, Pointer) -> Pointer                               [Lend(UtfChars)]   direct(strings::utf_chars);
    170 ReleaseStringUTFChars(MaybeObject, Pointer)                                 [Release(UtfChars)] plain(strings::release);
    171 GetArrayLength(AnyArray) -> INT                                             []                 direct(arrays::length);
    172 NewObjectArray(Size, Class, MaybeObject) -> Local                           [FillObjects]      scoped(arrays::new_of_objects);
    173 GetObjectArrayElement(Array(Reference), INT) -> Local                       []                 direct(arrays::object);
    174 SetObjectArrayElement(Array(Reference), INT, MaybeObject)                   []                 direct(arrays::set_object);
    175 NewBooleanArray(Size) -> Local                                              [Fallible]         scoped(arrays::new::<u8>);
    176 NewByteArray(Size) -> Local                                                 [Fallible]         scoped(arrays::new::<i8>);
    177 NewCharArray(Size) -> Local                                                 [Fallible]         scoped(arrays::new::<u16>);
    178 NewShortArray(Size) -> Local                                                [Fallible]         scoped(arrays::new::<i16>);
    179 NewIntArray(Size) -> Local                                                  [Fallible]         scoped(arrays::new::<i32>);
    180 NewLongArray(Size) -> Local                                                 [Fallible]         scoped(arrays::new::<i64>);
    181 NewFloatArray(Size) -> Local                                                [Fallible]         scoped(arrays::new::<f32>);
    182 NewDoubleArray(Size) -> Local                                               [Fallible]         scoped(arrays::new::<f64>);
    183 GetBooleanArrayElements(Array(Boolean), Pointer) -> Pointer                 [Lend(Elements)]   direct(arrays::elements::<u8>);
    184 GetByteArrayElements(Array(Byte), Pointer) -> Pointer                       [Lend(Elements)]   direct(arrays::elements::<i8>);
    185 GetCharArrayElements(Array(Char), Pointer) -> Pointer                       [Lend(Elements)]   direct(arrays::elements::<u16>);
    186 GetShortArrayElements(Array(Short), Pointer) -> Pointer                     [Lend(Elements)]   direct(arrays::elements::<i16>);
    187 GetIntArrayElements(Array(Int), Pointer) -> Pointer                         [Lend(Elements)]   direct(arrays::elements::<i32>);
    188 GetLongArrayElements(Array(Long), Pointer) -> Pointer                       [Lend(Elements)]   direct(arrays::elements::<i64>);
    189 GetFloatArrayElements(Array(Float), Pointer) -> Pointer                     [Lend(Elements)]   direct(arrays::elements::<f32>);
    190 GetDoubleArrayElements(Array(Double), Pointer) -> Pointer                   [Lend(Elements)]   direct(arrays::elements::<f64>);
    191 ReleaseBooleanArrayElements(Array(Boolean), Pointer, INT)                   [Release(Elements)] direct(arrays::release::<u8>);
    192 ReleaseByteArrayElements(Array(Byte), Pointer, INT)                         [Release(Elements)] direct(arrays::release::<i8>);
    193 ReleaseCharArrayElements(Array(Char), Pointer, INT)                         [Release(Elements)] direct(arrays::release::<u16>);
    194 ReleaseShortArrayElements(Array(Short), Pointer, INT)                       [Release(Elements)] direct(arrays::release::<i16>);
    195 ReleaseIntArrayElements(Array(Int), Pointer, INT)                           [Release(Elements)] direct(arrays::release::<i32>);
    196 ReleaseLongArrayElements(Array(Long), Pointer, INT)                         [Release(Elements)] direct(arrays::release::<i64>);
    197 ReleaseFloatArrayElements(Array(Float), Pointer, INT)                       [Release(Elements)] direct(arrays::release::<f32>);
    198 ReleaseDoubleArrayElements(Array(Double), Pointer, INT)                     [Release(Elements)] direct(arrays::release::<f64>);
    199 GetBooleanArrayRegion(Array(Boolean), INT, Size, Buffer(2))                 []                 direct(arrays::region::<u8, false>);
    200 GetByteArrayRegion(Array(Byte), INT, Size, Buffer(2))                       []                 direct(arrays::region::<i8, false>);
    201 GetCharArrayRegion(Array(Char), INT, Size, Buffer(2))                       []                 direct(arrays::region::<u16, false>);
    202 GetShortArrayRegion(Array(Short), INT, Size, Buffer(2))                     []                 direct(arrays::region::<i16, false>);
    203 GetIntArrayRegion(Array(Int), INT, Size, Buffer(2))                         []                 direct(arrays::region::<i32, false>);
    204 GetLongArrayRegion(Array(Long), INT, Size, Buffer(2))                       []                 direct(arrays::region::<i64, false>);
    205 GetFloatArrayRegion(Array(Float), INT, Size, Buffer(2))                     []                 direct(arrays::region::<f32, false>);
    206 GetDoubleArrayRegion(Array(Double), INT, Size, Buffer(2))                   []                 direct(arrays::region::<f64, false>);
    207 SetBooleanArrayRegion(Array(Boolean), INT, Size, Buffer(2))                 [FillBooleans]     direct(arrays::region::<u8, true>);
    208 SetByteArrayRegion(Array(Byte), INT, Size, Buffer(2))                       []                 direct(arrays::region::<i8, true>);
    209 SetCharArrayRegion(Array(Char), INT, Size, Buffer(2))                       []                 direct(arrays::region::<u16, true>);
    210 SetShortArrayRegion(Array(Short), INT, Size, Buffer(2))                     []                 direct(arrays::region::<i16, true>);
    211 SetIntArrayRegion(Array(Int), INT, Size, Buffer(2))                         []                 direct(arrays::region::<i32, true>);
    212 SetLongArrayRegion(Array(Long), INT, Size, Buffer(2))                       []                 direct(arrays::region::<i64, true>);
    213 SetFloatArrayRegion(Array(Float), INT, Size, Buffer(2))                     []                 direct(arrays::region::<f32, true>);
    214 SetDoubleArrayRegion(Array(Double), INT, Size, Buffer(2))                   []                 direct(arrays::region::<f64, true>);
    215 RegisterNatives(Class, Buffer(2), Size) -> Status                           [Register]         scoped(members::register_natives);
    216 UnregisterNatives(Class) -> Status                                          []                 scoped(members::unregister_natives);
    217 MonitorEnter(Object) -> Status                                              [Lock]             scoped(references::enter_monitor);
    218 MonitorExit(Object) -> Status                                               [Unlock]           direct(references::exit_monitor);
    219 GetJavaVM(Out) -> Status                                                    []                 plain(java_vm);
    220 GetStringRegion(String, INT, Size, Buffer(2))                               []                 direct(strings::region);
    221 GetStringUTFRegion(String, INT, Size, Buffer(2))                            []                 direct(strings::utf_region);
    222 GetPrimitiveArrayCritical(PrimitiveArray, Pointer) -> Pointer               [Lend(CriticalElements)] direct(arrays::critical);
    223 ReleasePrimitiveArrayCritical(PrimitiveArray, Pointer, INT)                 [Release(CriticalElements)] direct(arrays::release_critical);
    224 GetStringCritical(String, Pointer) -> Pointer                               [Lend(CriticalChars)] scoped(strings::critical);
    225 ReleaseStringCritical(MaybeObject, Pointer)                                 [Release(CriticalChars)] direct(strings::release_critical);
    226 NewWeakGlobalRef(MaybeObject) -> Global(Weak)                               [Fallible]         direct(references::new_global::<true>);
    227 DeleteWeakGlobalRef(MaybeObject)                                            [Delete(Some(Weak))] direct(references::delete_global::<true>);
    228 ExceptionCheck() -> BOOLEAN                                                 [Examine]          plain(exceptions::check);
    229 NewDirectByteBuffer(Pointer, LONG) -> Local                                 [WrapMemory]       scoped(buffers::wrap);
    230 GetDirectBufferAddress(MaybeObject) -> Pointer                              [ShowMemory]       direct(buffers::address);
    231 GetDirectBufferCapacity(MaybeObject) -> LONG                                []                 direct(buffers::capacity);
    232 GetObjectRefType(Anything) -> INT                                           []                 direct(references::kind);
    233 GetModule(MaybeObject) -> Local                                             []                 scoped(classes::module);
    234 IsVirtualThread(MaybeObject) -> BOOLEAN                                     []                 direct(classes::is_virtual_thread);
    235 GetStringUTFLengthAsLong(String) -> LONG                                    []                 direct(strings::utf_length_as_long);
}

extern "C" fn version(_env: *mut c_void) -> i32 {
    jdk().release.jni_version()
}

extern "C" fn java_vm(_env: *mut c_void, out: &mut *mut c_void) -> i32 {
    *out = invocation::java_vm().cast();
    jni_sys::JNI_OK
}
