//! The rules of the JNI checker. `docs/rules.md` is the user's view.

/// What breaking a rule leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Allow,
    Warning,
    /// Ends the run.
    Error,
}

macro_rules! rules {
    ($($rule:ident $name:literal $level:ident $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule { $($rule),* }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$rule),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub fn default_level(self) -> Level {
                [$(Level::$level),*][self as usize]
            }

            /// What to do about it.
            pub fn help(self) -> &'static str {
                [$($help),*][self as usize]
            }
        }
    };
}

rules! {
    WrongThreadEnv "wrong-thread-env" Error "keep the JavaVM, and get each thread's own JNIEnv with GetEnv or AttachCurrentThread";
    ThreadExitAttached "thread-exit-attached" Warning "call DetachCurrentThread before the thread ends, or in a pthread_key_create destructor";
    MonitorHeld "monitor-held" Warning "call MonitorExit on every path out of the native method";
    FloatMode "float-mode" Warning "put the mode back before returning, with fesetenv or _mm_setcsr; Java's arithmetic depends on it";
    BadMonitorExit "bad-monitor-exit" Error "MonitorExit may undo only a MonitorEnter; to wait, call Object.wait";

    StaleLocal "stale-local" Error "to keep a reference between calls, use NewGlobalRef";
    ForeignLocal "foreign-local" Error "to share a reference between threads, use NewGlobalRef";
    DeletedRef "deleted-ref" Error "delete a reference once, after its last use, and set the variable to NULL";
    InvalidHandle "invalid-handle" Error "pass only references and IDs that JNI gave you; NewStringUTF makes a jstring of a C string";
    WrongRefKind "wrong-ref-kind" Error "delete a reference with the function that matches the one that made it";
    ClearedWeak "cleared-weak" Error "get a strong reference with NewLocalRef first, and test that for NULL";
    NullArgument "null-argument" Error "test the value for NULL where it comes in, and after the JNI call that gives it";
    LocalCapacity "local-capacity" Warning "call DeleteLocalRef in the loop, or ask for room with EnsureLocalCapacity or PushLocalFrame";
    GlobalLeak "global-leak" Warning "delete each global or weak reference once it is replaced or no longer needed";
    UnbalancedFrame "unbalanced-frame" Warning "match each PushLocalFrame with one PopLocalFrame, on every path";

    WrongObjectType "wrong-object-type" Error "use the function for the object's real type; GetObjectClass gives an object's class";
    WrongIdKind "wrong-id-kind" Error "use the Static functions with static members only, and NewObject with <init> only";
    WrongReceiver "wrong-receiver" Error "look the ID up in the class of the object that it is used with";
    UnloadedId "unloaded-id" Error "keep a global reference to the class for as long as you keep its IDs";
    WrongFieldType "wrong-field-type" Error "use the function that is named after the field's type";
    WrongCallType "wrong-call-type" Error "use the function that is named after the method's result type";
    VoidCall "void-call" Warning "use the function that is named after the method's result type";
    WrongArgumentType "wrong-argument-type" Error "convert the object, or correct the order of the arguments; Java trusts the declared type";
    WrongReturnType "wrong-return-type" Error "return an object of the declared type; Java does not check it";
    BadBoolean "bad-boolean" Warning "pass `value != 0` as a jboolean, and cast other values to the parameter's type";
    SignatureMismatch "signature-mismatch" Error "include the header that `javac -h` writes, so that the compiler checks the prototype";
    SignatureDrift "signature-drift" Warning "include the header that `javac -h` writes, so that the compiler checks the prototype";

    UpcallWithException "upcall-with-exception" Error "return when ExceptionCheck is true, or call ExceptionClear first";
    ExceptionPending "exception-pending" Warning "return once an exception is pending, or call ExceptionClear first";
    UncheckedException "unchecked-exception" Warning "call ExceptionCheck after each call into Java";

    UpcallInCritical "upcall-in-critical" Error "release first, or use Get<Type>ArrayElements or Get<Type>ArrayRegion instead";
    CallInCritical "call-in-critical" Warning "move the call before the critical get or after its release";
    CriticalNotReleased "critical-not-released" Error "release on every path; until then other VMs cannot collect garbage";

    UseAfterRelease "use-after-release" Error "release after the last use, or copy what you need first";
    ElementsOverrun "elements-overrun" Error "stay within the length; an array has no room for a terminating zero";
    StringModified "string-modified" Error "strings never change: work on a copy, and make the result with NewString";
    BadRelease "bad-release" Error "release once, with the matching function, the same array and the very pointer that you got";
    ReleaseOtherString "release-other-string" Warning "pass the string that the characters came from";
    NeverReleased "never-released" Warning "call the matching release function on every path";
    ChangesDiscarded "changes-discarded" Warning "release elements with mode 0 to keep changes; use memory of your own as scratch space";
    CopyOrPin "copy-or-pin" Warning "release what you only read with JNI_ABORT, and write parts with Set<Type>ArrayRegion";
    DanglingBuffer "dangling-buffer" Error "keep a global reference to the buffer for as long as you keep its address";

    DescriptorMismatch "descriptor-mismatch" Error "give the FunctionDescriptor a layout for each type of the prototype; Linker.canonicalLayouts has C's";
    DescriptorDrift "descriptor-drift" Warning "give the FunctionDescriptor a layout for each type of the prototype; Linker.canonicalLayouts has C's";
    ClosedUpcall "closed-upcall" Error "keep the stub's arena open for as long as C keeps the pointer";
    ClosedArena "closed-arena" Error "keep the arena open for as long as C keeps the address, or have C copy what it needs";

    InvalidUtf8 "invalid-utf8" Warning "decode such text with `new String(bytes, charset)`, or pass UTF-16 to NewString";
    BadName "bad-name" Warning "write names as `javap -s` does: java/lang/String, [I, (ILjava/lang/String;)V";
    BadSize "bad-size" Warning "test the value first; it may be an error code, or have overflowed";
}

impl Rule {
    pub fn named(name: &str) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.name() == name)
    }
}
