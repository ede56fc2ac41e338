//! Which parts of a runtime image belong to the JDK. `jlink` puts an application's modules and libraries beside the
//! JDK's own, without marking them.

use std::ffi::OsStr;

/// The JDK's modules that the application loader defines. All its others are the boot or the platform loader's.
const TOOL_MODULES: &str = "jdk.attach jdk.compiler jdk.editpad jdk.hotspot.agent jdk.internal.ed jdk.internal.jvmstat \
    jdk.internal.le jdk.internal.md jdk.internal.opt jdk.jartool jdk.javadoc jdk.jcmd jdk.jconsole jdk.jdeps jdk.jdi \
    jdk.jdwp.agent jdk.jlink jdk.jpackage jdk.jshell jdk.jstatd jdk.random jdk.unsupported.desktop";

/// The `NAME` of each `lib/libNAME.so` in the builds of the releases that Sunda runs.
const LIBRARIES: &str = "atk-wrapper attach awt awt_headless awt_xawt dt_socket extnet fontmanager freetype instrument \
    j2gss j2pcsc j2pkcs11 jaas java javajpeg jawt jdwp jimage jli jsig jsound jsvml lcms le management management_agent \
    management_ext mlib_image net nio prefs rmi saproc sctp simdsort sleef splashscreen syslookup systemconf verify zip";

/// Whether a module that the application loader has from the runtime image is one of the JDK's tools.
pub fn is_tool_module(name: &str) -> bool {
    TOOL_MODULES.split(' ').any(|module| module == name)
}

/// Whether the JDK has a library with this file name.
pub fn has_library(file_name: &OsStr) -> bool {
    let name = file_name.to_str().and_then(|name| name.strip_prefix("lib")?.strip_suffix(".so"));
    name.is_some_and(|name| LIBRARIES.split(' ').any(|library| library == name))
}
