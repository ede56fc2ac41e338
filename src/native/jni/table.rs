//! The one declaration of JNI's function table.

use super::{arrays, buffers, calls, classes, exceptions, fields, invocation, members, references, strings};
use crate::arch::VaList;
use crate::metadata::Ref;
use crate::native::boundary::{self, Function, Handle};
use crate::settings::jdk;
use std::ffi::c_void;

/// The two ways in which C passes a call's arguments.
type V = *mut VaList;
type A = *const u64;

/// The first four slots are reserved.
const SLOTS: usize = 236;

/// The `JNINativeInterface_` that every `JNIEnv` points at. An older JDK's libraries know only the start of it.
pub fn functions() -> *const c_void {
    TABLE.as_ptr().cast()
}

/// `scoped` and `direct` are `boundary`'s wrappers. A `plain` function needs none, and a `variadic` one is in C.
macro_rules! entry {
    (plain $function:expr) => {
        Function($function as *const ())
    };
    (variadic $function:ident) => {{
        unsafe extern "C" {
            fn $function();
        }
        Function($function as *const ())
    }};
    ($wrapper:ident $function:expr) => {
        boundary::$wrapper(&$function)
    };
}

macro_rules! jni_functions {
    ($($slot:literal $name:ident $how:ident($($function:tt)*);)*) => {
        static TABLE: [Function; SLOTS] = {
            let mut table = [Function(std::ptr::null()); SLOTS];
            $(table[$slot] = entry!($how $($function)*);)*
            table
        };

        #[cfg(test)]
        pub(super) fn declarations() -> Vec<(usize, &'static str, &'static str, Option<Vec<&'static str>>)> {
            vec![$(($slot, stringify!($name), stringify!($how), super::header_test::signature!($how $($function)*))),*]
        }
    };
}

jni_functions! {
      4 GetVersion                     plain(version);
      5 DefineClass                    scoped(classes::define);
      6 FindClass                      scoped(classes::find);
      7 FromReflectedMethod            scoped(members::from_reflected_method);
      8 FromReflectedField             scoped(members::from_reflected_field);
      9 ToReflectedMethod              scoped(members::to_reflected_method);
     10 GetSuperclass                  direct(classes::superclass);
     11 IsAssignableFrom               direct(classes::is_assignable);
     12 ToReflectedField               scoped(members::to_reflected_field);
     13 Throw                          direct(exceptions::throw);
     14 ThrowNew                       scoped(exceptions::throw_new);
     15 ExceptionOccurred              direct(exceptions::occurred);
     16 ExceptionDescribe              direct(exceptions::describe);
     17 ExceptionClear                 direct(exceptions::clear);
     18 FatalError                     scoped(exceptions::fatal);
     19 PushLocalFrame                 direct(references::push_frame);
     20 PopLocalFrame                  direct(references::pop_frame);
     21 NewGlobalRef                   direct(references::new_global::<false>);
     22 DeleteGlobalRef                direct(references::delete_global::<false>);
     23 DeleteLocalRef                 direct(references::delete_local);
     24 IsSameObject                   direct(references::is_same);
     25 NewLocalRef                    direct(references::new_local);
     26 EnsureLocalCapacity            direct(references::ensure_capacity);
     27 AllocObject                    scoped(classes::allocate);
     28 NewObject                      variadic(sunda_variadic_28);
     29 NewObjectV                     scoped(calls::construct::<V>);
     30 NewObjectA                     scoped(calls::construct::<A>);
     31 GetObjectClass                 direct(classes::of_object);
     32 IsInstanceOf                   direct(classes::is_instance);
     33 GetMethodID                    scoped(members::method_id::<false>);
     34 CallObjectMethod               variadic(sunda_variadic_34);
     35 CallObjectMethodV              scoped(calls::virtually::<Ref, V>);
     36 CallObjectMethodA              scoped(calls::virtually::<Ref, A>);
     37 CallBooleanMethod              variadic(sunda_variadic_37);
     38 CallBooleanMethodV             scoped(calls::virtually::<u8, V>);
     39 CallBooleanMethodA             scoped(calls::virtually::<u8, A>);
     40 CallByteMethod                 variadic(sunda_variadic_40);
     41 CallByteMethodV                scoped(calls::virtually::<i8, V>);
     42 CallByteMethodA                scoped(calls::virtually::<i8, A>);
     43 CallCharMethod                 variadic(sunda_variadic_43);
     44 CallCharMethodV                scoped(calls::virtually::<u16, V>);
     45 CallCharMethodA                scoped(calls::virtually::<u16, A>);
     46 CallShortMethod                variadic(sunda_variadic_46);
     47 CallShortMethodV               scoped(calls::virtually::<i16, V>);
     48 CallShortMethodA               scoped(calls::virtually::<i16, A>);
     49 CallIntMethod                  variadic(sunda_variadic_49);
     50 CallIntMethodV                 scoped(calls::virtually::<i32, V>);
     51 CallIntMethodA                 scoped(calls::virtually::<i32, A>);
     52 CallLongMethod                 variadic(sunda_variadic_52);
     53 CallLongMethodV                scoped(calls::virtually::<i64, V>);
     54 CallLongMethodA                scoped(calls::virtually::<i64, A>);
     55 CallFloatMethod                variadic(sunda_variadic_55);
     56 CallFloatMethodV               scoped(calls::virtually::<f32, V>);
     57 CallFloatMethodA               scoped(calls::virtually::<f32, A>);
     58 CallDoubleMethod               variadic(sunda_variadic_58);
     59 CallDoubleMethodV              scoped(calls::virtually::<f64, V>);
     60 CallDoubleMethodA              scoped(calls::virtually::<f64, A>);
     61 CallVoidMethod                 variadic(sunda_variadic_61);
     62 CallVoidMethodV                scoped(calls::virtually::<(), V>);
     63 CallVoidMethodA                scoped(calls::virtually::<(), A>);
     64 CallNonvirtualObjectMethod     variadic(sunda_variadic_64);
     65 CallNonvirtualObjectMethodV    scoped(calls::nonvirtually::<Ref, V>);
     66 CallNonvirtualObjectMethodA    scoped(calls::nonvirtually::<Ref, A>);
     67 CallNonvirtualBooleanMethod    variadic(sunda_variadic_67);
     68 CallNonvirtualBooleanMethodV   scoped(calls::nonvirtually::<u8, V>);
     69 CallNonvirtualBooleanMethodA   scoped(calls::nonvirtually::<u8, A>);
     70 CallNonvirtualByteMethod       variadic(sunda_variadic_70);
     71 CallNonvirtualByteMethodV      scoped(calls::nonvirtually::<i8, V>);
     72 CallNonvirtualByteMethodA      scoped(calls::nonvirtually::<i8, A>);
     73 CallNonvirtualCharMethod       variadic(sunda_variadic_73);
     74 CallNonvirtualCharMethodV      scoped(calls::nonvirtually::<u16, V>);
     75 CallNonvirtualCharMethodA      scoped(calls::nonvirtually::<u16, A>);
     76 CallNonvirtualShortMethod      variadic(sunda_variadic_76);
     77 CallNonvirtualShortMethodV     scoped(calls::nonvirtually::<i16, V>);
     78 CallNonvirtualShortMethodA     scoped(calls::nonvirtually::<i16, A>);
     79 CallNonvirtualIntMethod        variadic(sunda_variadic_79);
     80 CallNonvirtualIntMethodV       scoped(calls::nonvirtually::<i32, V>);
     81 CallNonvirtualIntMethodA       scoped(calls::nonvirtually::<i32, A>);
     82 CallNonvirtualLongMethod       variadic(sunda_variadic_82);
     83 CallNonvirtualLongMethodV      scoped(calls::nonvirtually::<i64, V>);
     84 CallNonvirtualLongMethodA      scoped(calls::nonvirtually::<i64, A>);
     85 CallNonvirtualFloatMethod      variadic(sunda_variadic_85);
     86 CallNonvirtualFloatMethodV     scoped(calls::nonvirtually::<f32, V>);
     87 CallNonvirtualFloatMethodA     scoped(calls::nonvirtually::<f32, A>);
     88 CallNonvirtualDoubleMethod     variadic(sunda_variadic_88);
     89 CallNonvirtualDoubleMethodV    scoped(calls::nonvirtually::<f64, V>);
     90 CallNonvirtualDoubleMethodA    scoped(calls::nonvirtually::<f64, A>);
     91 CallNonvirtualVoidMethod       variadic(sunda_variadic_91);
     92 CallNonvirtualVoidMethodV      scoped(calls::nonvirtually::<(), V>);
     93 CallNonvirtualVoidMethodA      scoped(calls::nonvirtually::<(), A>);
     94 GetFieldID                     scoped(members::field_id::<false>);
     95 GetObjectField                 direct(fields::get::<Handle>);
     96 GetBooleanField                direct(fields::get::<u8>);
     97 GetByteField                   direct(fields::get::<i8>);
     98 GetCharField                   direct(fields::get::<u16>);
     99 GetShortField                  direct(fields::get::<i16>);
    100 GetIntField                    direct(fields::get::<i32>);
    101 GetLongField                   direct(fields::get::<i64>);
    102 GetFloatField                  direct(fields::get::<f32>);
    103 GetDoubleField                 direct(fields::get::<f64>);
    104 SetObjectField                 direct(fields::set::<Handle>);
    105 SetBooleanField                direct(fields::set::<u8>);
    106 SetByteField                   direct(fields::set::<i8>);
    107 SetCharField                   direct(fields::set::<u16>);
    108 SetShortField                  direct(fields::set::<i16>);
    109 SetIntField                    direct(fields::set::<i32>);
    110 SetLongField                   direct(fields::set::<i64>);
    111 SetFloatField                  direct(fields::set::<f32>);
    112 SetDoubleField                 direct(fields::set::<f64>);
    113 GetStaticMethodID              scoped(members::method_id::<true>);
    114 CallStaticObjectMethod         variadic(sunda_variadic_114);
    115 CallStaticObjectMethodV        scoped(calls::statically::<Ref, V>);
    116 CallStaticObjectMethodA        scoped(calls::statically::<Ref, A>);
    117 CallStaticBooleanMethod        variadic(sunda_variadic_117);
    118 CallStaticBooleanMethodV       scoped(calls::statically::<u8, V>);
    119 CallStaticBooleanMethodA       scoped(calls::statically::<u8, A>);
    120 CallStaticByteMethod           variadic(sunda_variadic_120);
    121 CallStaticByteMethodV          scoped(calls::statically::<i8, V>);
    122 CallStaticByteMethodA          scoped(calls::statically::<i8, A>);
    123 CallStaticCharMethod           variadic(sunda_variadic_123);
    124 CallStaticCharMethodV          scoped(calls::statically::<u16, V>);
    125 CallStaticCharMethodA          scoped(calls::statically::<u16, A>);
    126 CallStaticShortMethod          variadic(sunda_variadic_126);
    127 CallStaticShortMethodV         scoped(calls::statically::<i16, V>);
    128 CallStaticShortMethodA         scoped(calls::statically::<i16, A>);
    129 CallStaticIntMethod            variadic(sunda_variadic_129);
    130 CallStaticIntMethodV           scoped(calls::statically::<i32, V>);
    131 CallStaticIntMethodA           scoped(calls::statically::<i32, A>);
    132 CallStaticLongMethod           variadic(sunda_variadic_132);
    133 CallStaticLongMethodV          scoped(calls::statically::<i64, V>);
    134 CallStaticLongMethodA          scoped(calls::statically::<i64, A>);
    135 CallStaticFloatMethod          variadic(sunda_variadic_135);
    136 CallStaticFloatMethodV         scoped(calls::statically::<f32, V>);
    137 CallStaticFloatMethodA         scoped(calls::statically::<f32, A>);
    138 CallStaticDoubleMethod         variadic(sunda_variadic_138);
    139 CallStaticDoubleMethodV        scoped(calls::statically::<f64, V>);
    140 CallStaticDoubleMethodA        scoped(calls::statically::<f64, A>);
    141 CallStaticVoidMethod           variadic(sunda_variadic_141);
    142 CallStaticVoidMethodV          scoped(calls::statically::<(), V>);
    143 CallStaticVoidMethodA          scoped(calls::statically::<(), A>);
    144 GetStaticFieldID               scoped(members::field_id::<true>);
    145 GetStaticObjectField           direct(fields::get_static::<Handle>);
    146 GetStaticBooleanField          direct(fields::get_static::<u8>);
    147 GetStaticByteField             direct(fields::get_static::<i8>);
    148 GetStaticCharField             direct(fields::get_static::<u16>);
    149 GetStaticShortField            direct(fields::get_static::<i16>);
    150 GetStaticIntField              direct(fields::get_static::<i32>);
    151 GetStaticLongField             direct(fields::get_static::<i64>);
    152 GetStaticFloatField            direct(fields::get_static::<f32>);
    153 GetStaticDoubleField           direct(fields::get_static::<f64>);
    154 SetStaticObjectField           direct(fields::set_static::<Handle>);
    155 SetStaticBooleanField          direct(fields::set_static::<u8>);
    156 SetStaticByteField             direct(fields::set_static::<i8>);
    157 SetStaticCharField             direct(fields::set_static::<u16>);
    158 SetStaticShortField            direct(fields::set_static::<i16>);
    159 SetStaticIntField              direct(fields::set_static::<i32>);
    160 SetStaticLongField             direct(fields::set_static::<i64>);
    161 SetStaticFloatField            direct(fields::set_static::<f32>);
    162 SetStaticDoubleField           direct(fields::set_static::<f64>);
    163 NewString                      scoped(strings::new);
    164 GetStringLength                direct(strings::length);
    165 GetStringChars                 direct(strings::chars);
    166 ReleaseStringChars             plain(strings::release);
    167 NewStringUTF                   scoped(strings::new_utf);
    168 GetStringUTFLength             direct(strings::utf_length);
    169 GetStringUTFChars              direct(strings::utf_chars);
    170 ReleaseStringUTFChars          plain(strings::release);
    171 GetArrayLength                 direct(arrays::length);
    172 NewObjectArray                 scoped(arrays::new_of_objects);
    173 GetObjectArrayElement          direct(arrays::object);
    174 SetObjectArrayElement          direct(arrays::set_object);
    175 NewBooleanArray                scoped(arrays::new::<u8>);
    176 NewByteArray                   scoped(arrays::new::<i8>);
    177 NewCharArray                   scoped(arrays::new::<u16>);
    178 NewShortArray                  scoped(arrays::new::<i16>);
    179 NewIntArray                    scoped(arrays::new::<i32>);
    180 NewLongArray                   scoped(arrays::new::<i64>);
    181 NewFloatArray                  scoped(arrays::new::<f32>);
    182 NewDoubleArray                 scoped(arrays::new::<f64>);
    183 GetBooleanArrayElements        direct(arrays::elements::<u8>);
    184 GetByteArrayElements           direct(arrays::elements::<i8>);
    185 GetCharArrayElements           direct(arrays::elements::<u16>);
    186 GetShortArrayElements          direct(arrays::elements::<i16>);
    187 GetIntArrayElements            direct(arrays::elements::<i32>);
    188 GetLongArrayElements           direct(arrays::elements::<i64>);
    189 GetFloatArrayElements          direct(arrays::elements::<f32>);
    190 GetDoubleArrayElements         direct(arrays::elements::<f64>);
    191 ReleaseBooleanArrayElements    direct(arrays::release::<u8>);
    192 ReleaseByteArrayElements       direct(arrays::release::<i8>);
    193 ReleaseCharArrayElements       direct(arrays::release::<u16>);
    194 ReleaseShortArrayElements      direct(arrays::release::<i16>);
    195 ReleaseIntArrayElements        direct(arrays::release::<i32>);
    196 ReleaseLongArrayElements       direct(arrays::release::<i64>);
    197 ReleaseFloatArrayElements      direct(arrays::release::<f32>);
    198 ReleaseDoubleArrayElements     direct(arrays::release::<f64>);
    199 GetBooleanArrayRegion          direct(arrays::region::<u8, false>);
    200 GetByteArrayRegion             direct(arrays::region::<i8, false>);
    201 GetCharArrayRegion             direct(arrays::region::<u16, false>);
    202 GetShortArrayRegion            direct(arrays::region::<i16, false>);
    203 GetIntArrayRegion              direct(arrays::region::<i32, false>);
    204 GetLongArrayRegion             direct(arrays::region::<i64, false>);
    205 GetFloatArrayRegion            direct(arrays::region::<f32, false>);
    206 GetDoubleArrayRegion           direct(arrays::region::<f64, false>);
    207 SetBooleanArrayRegion          direct(arrays::region::<u8, true>);
    208 SetByteArrayRegion             direct(arrays::region::<i8, true>);
    209 SetCharArrayRegion             direct(arrays::region::<u16, true>);
    210 SetShortArrayRegion            direct(arrays::region::<i16, true>);
    211 SetIntArrayRegion              direct(arrays::region::<i32, true>);
    212 SetLongArrayRegion             direct(arrays::region::<i64, true>);
    213 SetFloatArrayRegion            direct(arrays::region::<f32, true>);
    214 SetDoubleArrayRegion           direct(arrays::region::<f64, true>);
    215 RegisterNatives                scoped(members::register_natives);
    216 UnregisterNatives              scoped(members::unregister_natives);
    217 MonitorEnter                   scoped(references::enter_monitor);
    218 MonitorExit                    direct(references::exit_monitor);
    219 GetJavaVM                      plain(java_vm);
    220 GetStringRegion                direct(strings::region);
    221 GetStringUTFRegion             direct(strings::utf_region);
    222 GetPrimitiveArrayCritical      direct(arrays::critical);
    223 ReleasePrimitiveArrayCritical  direct(arrays::release_critical);
    224 GetStringCritical              scoped(strings::critical);
    225 ReleaseStringCritical          direct(strings::release_critical);
    226 NewWeakGlobalRef               direct(references::new_global::<true>);
    227 DeleteWeakGlobalRef            direct(references::delete_global::<true>);
    228 ExceptionCheck                 plain(exceptions::check);
    229 NewDirectByteBuffer            scoped(buffers::new_direct_buffer);
    230 GetDirectBufferAddress         direct(buffers::address);
    231 GetDirectBufferCapacity        direct(buffers::capacity);
    232 GetObjectRefType               direct(references::kind);
    233 GetModule                      scoped(classes::module);
    234 IsVirtualThread                direct(classes::is_virtual_thread);
    235 GetStringUTFLengthAsLong       direct(strings::utf_length_as_long);
}

extern "C" fn version(_env: *mut c_void) -> i32 {
    jdk().release.jni_version()
}

extern "C" fn java_vm(_env: *mut c_void, out: &mut *mut c_void) -> i32 {
    *out = invocation::java_vm().cast();
    jni_sys::JNI_OK
}
