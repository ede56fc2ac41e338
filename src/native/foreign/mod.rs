//! `java.lang.foreign`'s linker. `docs/foreign.md` is the user's view.
//!
//! - The JDK works out the calling convention. It gives the VM a list of *moves* (the machine register or stack slot of
//!   each value), so nothing here knows a C type.
//! - A downcall is the method `linkToNative`, and has a hidden native frame. Compiled code makes the call itself where
//!   the handle is a constant, unless the checker or an observer is watching.
//! - An upcall enters Java as a JNI function does. A stub that is called often also gets a fast path to compiled code.

pub mod downcall;
pub mod stubs;
pub mod upcall;

pub(super) use downcall::assemble;

use super::hooks;
use super::intrinsic::{Group, intrinsics};
use crate::classfile::{MethodDescriptor, Name};
use crate::metadata::{MethodRef, Moves, Traits};
use crate::method_area::member_names;
use crate::mirror::{Object, foreign, known_fields};
use crate::thread::{Frame, Local, Thread, Throws, throw};

known_fields! {
    "java/lang/invoke/MethodHandle" { TYPE: Object = "type"; }
    "jdk/internal/foreign/abi/UpcallLinker$CallRegs" { ARGUMENTS: Object = "argRegs"; RESULTS: Object = "retRegs"; }
}

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/vm/ForeignLinkerSupport" { leaf "isSupported0" "" => |_: &Thread| Some(true); }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        leaf "registerNatives" "" => |_: &Thread| Some(());
        native "makeDowncallStub" "" => make_downcall;
        // Nothing is freed: the moves are interned, and compiled code may refer to them.
        leaf "freeDowncallStub0" "" => |_: &Thread| Some(true);
    }
    "jdk/internal/foreign/abi/UpcallLinker" {
        leaf "registerNatives" "" => |_: &Thread| Some(());
        native "makeUpcallStub" "" => make_upcall;
    }
    "jdk/internal/foreign/abi/UpcallStubs" {
        leaf "registerNatives" "" => |_: &Thread| Some(());
        native "freeUpcallStub0" "" => |thread: &mut Thread, address: i64| Ok(stubs::close(thread, address as usize));
    }
};

pub fn is_downcall(method: MethodRef) -> bool {
    method.is_polymorphic_form() && method.name() == "linkToNative"
}

/// The innermost frame that is not internal to method handles, arenas or the linker.
pub fn user_frame(thread: &Thread) -> Option<Frame<'_>> {
    const PACKAGES: [&str; 4] =
        ["jdk/internal/foreign/", "java/lang/foreign/", "java/lang/invoke/", "jdk/internal/misc/"];
    thread.frames().find(|frame| {
        let method = frame.method();
        !method.traits().contains(Traits::HIDDEN) && !PACKAGES.iter().any(|&it| method.holder().name.starts_with(it))
    })
}

/// `Main.main(Main.java:12)`, for [`user_frame`].
pub fn user_place(thread: &Thread) -> Option<String> {
    user_frame(thread).map(|it| crate::mirror::throwable::frame_text(it.method(), it.bci()))
}

fn is_watched() -> bool {
    (hooks::watch().is_on)()
}

fn watched_place(thread: &Thread) -> Option<String> {
    is_watched().then(|| user_place(thread)).flatten()
}

fn moves(
    thread: &mut Thread,
    [ty, arguments, results]: [Option<Local>; 3],
    is_critical: bool,
) -> Throws<&'static Moves> {
    let read = || {
        let ty = member_names::descriptor(ty?.get(thread))?;
        foreign::read_moves(MethodDescriptor(Name(&ty)), arguments?.get(thread), results?.get(thread), is_critical)
    };
    match read() {
        Some(moves) => Ok(moves.intern()),
        None => throw!(thread, UnsupportedOperation, "Sunda does not implement this calling convention"),
    }
}

/// The moves themselves say whether there is a buffer for results or for `errno`.
#[expect(clippy::too_many_arguments, reason = "as many as the method has")]
fn make_downcall(
    thread: &mut Thread,
    ty: Local,
    _abi: Local,
    arguments: Local,
    results: Local,
    _has_result_buffer: bool,
    _captured_state: i32,
    needs_transition: bool,
) -> Throws<i64> {
    let moves = moves(thread, [ty, arguments, results].map(Some), !needs_transition)?;
    Ok(std::ptr::from_ref(moves).expose_provenance() as i64)
}

fn make_upcall(thread: &mut Thread, handle: Local, _abi: Local, registers: Local) -> Throws<i64> {
    let parts = [TYPE.load(thread, handle), ARGUMENTS.load(thread, registers), RESULTS.load(thread, registers)];
    let moves = moves(thread, parts, false)?;
    match stubs::open(thread, handle, moves) {
        Ok(address) => Ok(address as i64),
        Err(error) => throw!(thread, OutOfMemory, "cannot make another upcall stub: {error}"),
    }
}
