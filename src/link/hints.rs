//! What `sunda link` would say, added to an `UnsatisfiedLinkError`.
//!
//! A hint is a suppressed exception. So the error's message stays HotSpot's, a stack trace shows the hint, and a
//! program that only probes for a library prints nothing.

use super::exports::{self, Exports};
use super::{LinkFinding, NativeMethod, near_miss};
use crate::metadata::{Method, MethodRef};
use crate::mirror::known_methods;
use crate::source::{file_name, mapped_files};
use crate::thread::{Exception, Thread, Thrown, args};
use std::path::Path;

known_methods! { "java/lang/Throwable" { ADD_SUPPRESSED = "addSuppressed" "(Ljava/lang/Throwable;)V"; } }

/// Throws the error for a method that has no function.
pub fn throw_unbound(thread: &mut Thread, method: MethodRef) -> Thrown {
    let hint = (!method.holder().is_privileged).then(|| thread.blocking(|| about_method(method)));
    throw(thread, &format!("'{method}'"), hint)
}

/// Throws the error for a library that the system refused for `reason`.
pub fn throw_unloadable(thread: &mut Thread, path: &Path, reason: &str) -> Thrown {
    let hint = thread.blocking(|| about_library(path, reason));
    throw(thread, &format!("{}: {reason}", path.display()), hint)
}

fn throw(thread: &mut Thread, message: &str, hint: Option<String>) -> Thrown {
    let Some(hint) = hint else { return thread.throw_new(Exception::UnsatisfiedLink, Some(message)) };
    thread.scope(|thread| {
        let [hint, error] = [&hint.replace("\n", "\n\t"), message].map(|text| {
            let thrown = thread.throw_new(Exception::UnsatisfiedLink, Some(text));
            thread.catch(thrown)
        });
        if ADD_SUPPRESSED.call(thread, args![error, hint]).is_err() {
            thread.clear_exception();
        }
        thread.throw(error.get(thread))
    })
}

fn declaration(method: &Method) -> NativeMethod {
    NativeMethod {
        class: method.holder().name.0.to_vec(),
        name: method.name().0.to_vec(),
        descriptor: method.descriptor().0.0.to_vec(),
        is_static: method.is_static(),
        uses_jna: false,
    }
}

fn about_method(method: MethodRef) -> String {
    let libraries = mapped_files::libraries();
    let mut exports = Exports::default();
    let wanted = declaration(method);
    for (path, bytes) in &libraries {
        if let Ok(file) = exports::parse(path, bytes) {
            exports.add(path, &file);
        }
    }
    let finding = if let Some(symbol) = wanted.symbols().into_iter().find(|symbol| exports.has(symbol)) {
        LinkFinding::new(super::Severity::Error, "missing-symbol", format!("{wanted} has no function"))
            .detail("found", format!("{symbol}, in {}", exports.0[&symbol].library))
            .help("another class loader loaded that library; the class's own loader has to")
    } else {
        let others = method.holder().methods.iter().filter(|other| other.is_native());
        let claimed = others.flat_map(|other| declaration(other).symbols()).filter(|symbol| exports.has(symbol));
        let names: Vec<_> = libraries.iter().map(|(path, _)| file_name(path).to_string()).collect();
        match near_miss::explain(&wanted, &exports, &claimed.collect()) {
            (finding, Some(_)) => finding,
            (finding, None) if names.is_empty() => finding.help("no library is loaded; call System.loadLibrary first"),
            (finding, None) => finding.detail("searched", names.join(", ")),
        }
    };
    finding.message.clone() + &finding.explanation()
}

fn about_library(path: &Path, reason: &str) -> Option<String> {
    let finding = exports::parse(path, &mapped_files::map(path).ok()?).err().or_else(|| {
        let (needed, _) = reason.split_once(": cannot open shared object file")?;
        Some(super::dependencies::missing(path, needed))
    })?;
    Some(finding.message.clone() + &finding.explanation())
}
