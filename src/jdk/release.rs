//! The releases of the JDK that Sunda runs.

/// A feature release. Later ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Release {
    Jdk17 = 17,
    Jdk21 = 21,
    Jdk25 = 25,
}

impl Release {
    /// The release of a version such as `21.0.10` or `25-ea`.
    pub fn of_version(version: &str) -> Option<Release> {
        let feature: u16 = version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        [Release::Jdk17, Release::Jdk21, Release::Jdk25].into_iter().find(|release| release.feature() == feature)
    }

    /// 17, 21 or 25.
    pub fn feature(self) -> u16 {
        self as u16
    }

    /// The newest major version of a class file that it loads (JVMS 4.1).
    pub fn class_major(self) -> u16 {
        self.feature() + 44
    }

    /// The `module/class` that compiles and runs a source file.
    pub fn source_launcher(self) -> &'static str {
        match self {
            Release::Jdk17 | Release::Jdk21 => "jdk.compiler/com.sun.tools.javac.launcher.Main",
            Release::Jdk25 => "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
        }
    }

    /// Whether loading a native library draws a warning unless `--enable-native-access` allows it.
    pub fn restricts_jni(self) -> bool {
        self >= Release::Jdk25
    }

    /// Whether a `NoSuchFieldError` names the class and the type, as well as the field.
    pub fn describes_missing_fields(self) -> bool {
        self >= Release::Jdk21
    }

    /// Whether the name of a lambda's class has a serial number.
    pub fn numbers_lambdas(self) -> bool {
        self == Release::Jdk17
    }

    /// Whether a thread waits for another that is inside `loadClass` for the same class, in a loader that is not
    /// parallel capable and has given up its own monitor.
    pub fn waits_for_serial_loaders(self) -> bool {
        self == Release::Jdk17
    }

    /// Whether, in a class with default methods, `invokeinterface` throws `AbstractMethodError` with the same message
    /// as `invokevirtual`.
    pub fn interface_calls_reach_stand_ins(self) -> bool {
        self >= Release::Jdk25
    }

    /// Whether a virtual thread can unmount while it holds a monitor, or is blocked or waiting on one.
    pub fn unmounts_for_monitors(self) -> bool {
        self >= Release::Jdk25
    }

    /// Whether loading an agent into a running VM prints a warning (JEP 451).
    pub fn warns_of_dynamic_agents(self) -> bool {
        self != Release::Jdk17
    }

    /// Whether JVMTI refuses a second request for one frame's pop, and tells waiting on a monitor from contending for it.
    pub fn has_jvmti_25_rules(self) -> bool {
        self == Release::Jdk25
    }

    /// How many slots JNI's function table has.
    pub fn jni_slots(self) -> u8 {
        match self {
            Release::Jdk17 => 234,
            Release::Jdk21 => 235,
            Release::Jdk25 => 236,
        }
    }

    /// What JNI's `GetVersion` returns.
    pub fn jni_version(self) -> i32 {
        match self {
            Release::Jdk17 => 0x000a_0000,
            Release::Jdk21 => 0x0015_0000,
            Release::Jdk25 => 0x0018_0000,
        }
    }
}
