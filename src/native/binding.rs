//! Binding a method to its implementation. In order of priority: the embedder's closure, a built-in intrinsic, a
//! function from `RegisterNatives`, and a `Java_` symbol in a library of the class's loader or of an agent.

use super::call::{self, Target};
use super::intrinsic::{Body, Group, NativeBody};
use super::{foreign, hooks, library, prefixes};
use crate::classfile::Name;
use crate::interpreter::{self, Leaf};
use crate::link::{hints, symbols};
use crate::log::{self, Topic};
use crate::metadata::{Code, MethodRef};
use crate::mirror::class::mirror;
use crate::mirror::{known_methods, string};
use crate::thread::{Local, Thread, Throws, Value, args};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

pub use crate::interpreter::{Answer, Closure, Direct};

known_methods! { "java/lang/ClassLoader" { FIND_NATIVE = "findNative" ""; } }

static INTRINSICS: OnceLock<FxHashMap<&[u8], Vec<&Group>>> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Bytecode,
    Closure,
    Intrinsic,
    /// The address of a C function.
    Function(usize),
    Unbound,
}

/// Installs the built-in intrinsics. Called once, before any Java runs.
pub fn install_intrinsics(groups: impl Iterator<Item = &'static Group>) {
    let mut by_class = FxHashMap::<_, Vec<_>>::default();
    for group in groups {
        by_class.entry(group.class.as_bytes()).or_default().push(group);
    }
    INTRINSICS.get_or_init(|| by_class);
}

/// The built-in intrinsics of one method.
#[derive(Default)]
struct BuiltIn {
    leaf: Option<Leaf>,
    is_leaf_pure: bool,
    native: Option<NativeBody>,
}

fn built_in(method: MethodRef) -> BuiltIn {
    let holder = method.holder();
    let mut found = BuiltIn::default();
    let groups = INTRINSICS.get().and_then(|all| all.get(holder.file.name().0)).filter(|_| holder.is_privileged);
    for body in groups.into_iter().flatten().flat_map(|group| group.find(method)) {
        match body {
            Body::Native(native) => found.native = found.native.or(Some(native)),
            // The first leaf wins. A method whose bytecode an agent has changed gets none, so that the new code runs.
            _ if found.leaf.is_some() || method.is_rewritten => {}
            Body::Leaf(leaf) => found.leaf = Some(leaf),
            Body::Pure(leaf) => {
                found.leaf = Some(leaf);
                found.is_leaf_pure = true;
            }
        }
    }
    found
}

/// Creates and installs a method's code. Reaches no safepoint unless it throws.
pub fn prepare(thread: &mut Thread, method: MethodRef) -> Throws<&'static Code> {
    let BuiltIn { leaf, is_leaf_pure, native } = built_in(method);
    let mut parts = match native {
        _ if foreign::is_downcall(method) => foreign::assemble(method),
        _ if method.is_polymorphic_form() => interpreter::translate(thread, method, None)?,
        // A native method that the interpreter implements itself.
        _ if let Some(parts) = interpreter::engine_code(method) => parts,
        Some(body) => {
            call::assemble(method, leaf, Target::Rust(Closure { body, data: std::ptr::from_ref(method).cast() }))
        }
        None if method.is_native() && (hooks::watch().is_checked)(method) => {
            call::assemble(method, leaf, Target::Rust((hooks::watch().checked_body)(method)))
        }
        None if method.is_native() => call::assemble(method, leaf, Target::C),
        None => interpreter::translate(thread, method, leaf)?,
    };
    parts.frame.is_leaf_pure = is_leaf_pure && parts.frame.has_leaf;
    Ok(method.install(parts))
}

/// Makes every later call of `method`, native or not, run `closure`.
pub fn bind_closure(method: MethodRef, closure: Closure, direct: Option<Direct>) {
    let mut parts = call::assemble(method, None, Target::Rust(closure));
    parts.frame.is_embedders = true;
    Direct::append_to(direct, &mut parts.operations);
    interpreter::redirect(method, parts);
}

/// What a call of `method` would run. Looks for a native method's symbol if that has not been done.
pub fn binding(thread: &mut Thread, method: MethodRef) -> Throws<Binding> {
    Ok(match () {
        () if method.code().is_some_and(|code| code.frame.is_embedders) => Binding::Closure,
        () if is_intrinsic(method) => Binding::Intrinsic,
        () if method.is_native() => function(thread, method)?.map_or(Binding::Unbound, Binding::Function),
        () => Binding::Bytecode,
    })
}

/// Whether the method, native or not, has a built-in intrinsic.
pub fn is_intrinsic(method: MethodRef) -> bool {
    let found = built_in(method);
    found.leaf.is_some() || found.native.is_some()
}

/// `RegisterNatives`, or with 0, `UnregisterNatives`. It does not displace an intrinsic.
pub fn register(thread: &mut Thread, method: MethodRef, mut function: usize) {
    if function != 0 {
        thread.report(|listener, thread| listener.binding_native(thread, method, &mut function));
    }
    method.native_function().store(function, Release);
    if function != 0 {
        log("Registering JNI native method", method);
    }
}

/// The C function for a native method, or an `UnsatisfiedLinkError`.
#[cold]
#[inline(never)]
pub fn bind(thread: &mut Thread, method: MethodRef) -> Throws<usize> {
    function(thread, method)?.ok_or_else(|| hints::throw_unbound(thread, method))
}

fn function(thread: &mut Thread, method: MethodRef) -> Throws<Option<usize>> {
    let cell = method.native_function();
    if cell.load(Acquire) == 0 {
        let names = [method.name()].into_iter().chain(prefixes::wrapped_name(method));
        let mut found = names
            .flat_map(|name| symbols::names(method.holder().name, name, method.descriptor()))
            .filter_map(|symbol| thread.scope(|thread| find(thread, method, &symbol)).transpose());
        if let Some(mut address) = found.next().transpose()? {
            thread.report(|listener, thread| listener.binding_native(thread, method, &mut address));
            // If `RegisterNatives` has bound the method meanwhile, that binding wins.
            let _ = cell.compare_exchange(0, address, AcqRel, Acquire);
            log("Dynamic-linking native method", method);
        }
    }
    Ok(Some(cell.load(Acquire)).filter(|&address| address != 0))
}

/// Looks a symbol up: in `libjava.so` for a boot class, then in the libraries of the class's loader, then in agents.
fn find(thread: &mut Thread, method: MethodRef, symbol: &[u8]) -> Throws<Option<usize>> {
    let holder = method.holder();
    if let Some(address) = holder.loader.is_boot().then(|| library::in_libjava(symbol)).flatten() {
        return Ok(Some(address));
    }
    let loader = holder.loader.object.and_then(Local::of_root);
    let in_agent = || library::in_agents(symbol);
    let symbol = string::from_name(thread, Name(symbol))?;
    // JDK 25 also takes the class and the method's name, to check that its module may use native code.
    let address: Value = if FIND_NATIVE.get(thread)?.descriptor().parameters().count() == 2 {
        FIND_NATIVE.call(thread, args![loader, symbol])?
    } else {
        let name = string::from_name(thread, method.name())?;
        FIND_NATIVE.call(thread, args![loader, mirror(holder), symbol, name])?
    };
    Ok(Some(address.long() as usize).filter(|&address| address != 0).or_else(in_agent))
}

fn log(action: &str, method: MethodRef) {
    if log::is_on(Topic::JniResolve) {
        log::write(Topic::JniResolve, format_args!("[{action} {}.{}]", method.holder(), method.name()));
    }
}
