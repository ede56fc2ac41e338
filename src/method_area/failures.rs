//! A resolution that fails with a `LinkageError` fails in the same way ever after (JVMS 5.4.3).
//!
//! Of threads that race to resolve one reference, all get the outcome that was recorded first.

use crate::classfile::{Constant, CpIndex, Name};
use crate::heap::ObjRef;
use crate::metadata::{ClassVersion, Failure, KeptThrowable, LinkKey, LinkedSite, Resolved};
use crate::mirror::string;
use crate::mirror::throwable::{self, MESSAGE};
use crate::thread::{Exception, Local, Thread, Thrown, Throws};

/// What a constant of `from` resolves to. `resolve` runs only if that is not settled yet.
pub(super) fn resolve_once<T: Resolved>(
    thread: &mut Thread,
    from: ClassVersion,
    index: CpIndex,
    resolve: impl FnOnce(&mut Thread) -> Throws<&'static T>,
) -> Throws<&'static T> {
    let outcome = match from.failure(index) {
        Some(earlier) => Err(earlier),
        None => match thread.scope(resolve) {
            Ok(value) => Ok(from.settle(index, value)),
            Err(thrown) => {
                let Some(failure) = keep_failure(thread, from, true) else { return Err(thrown) };
                if from.record_failure(index, failure) {
                    return Err(thrown);
                }
                thread.clear_exception();
                from.resolved(index).ok_or(failure)
            }
        },
    };
    from.failure(index)
        .map_or(outcome, Err)
        .map_err(|failure| fail_again(thread, failure, default_message(from, index)))
}

/// As [`resolve_once`], for a call site.
pub(super) fn link_once(
    thread: &mut Thread,
    from: ClassVersion,
    key: LinkKey,
    link: impl FnOnce(&mut Thread) -> Throws<LinkedSite>,
) -> Throws<LinkedSite> {
    let outcome = match from.linked(key) {
        Some(earlier) => earlier,
        None => match thread.scope(link) {
            Ok(site) => from.record_link(key, Ok(site)).unwrap_or(Ok(site)),
            Err(thrown) => {
                // HotSpot keeps no cause for an `invokedynamic`.
                let with_cause = matches!(key, LinkKey::Constant(_));
                let Some(failure) = keep_failure(thread, from, with_cause) else { return Err(thrown) };
                let Some(earlier) = from.record_link(key, Err(failure)) else { return Err(thrown) };
                thread.clear_exception();
                earlier
            }
        },
    };
    outcome.map_err(|failure| fail_again(thread, failure, None))
}

/// Records the pending exception for throwing again, if it is a `LinkageError`.
fn keep_failure(thread: &Thread, from: ClassVersion, with_cause: bool) -> Option<Failure> {
    let error = thread.pending_exception().filter(|&error| Exception::Linkage.matches(error))?;
    let cause = throwable::cause(error).filter(|_| with_cause);
    Some(Failure { error: keep(from, error), cause: cause.map(|cause| keep(from, cause)) })
}

fn keep(from: ClassVersion, throwable: ObjRef) -> KeptThrowable {
    let class = throwable.class();
    if class.loader.is_boot() && class.is_permanent() && throwable::takes_message(class) {
        KeptThrowable::Summary { class, message: from.arena.add_root(ObjRef::encode(MESSAGE.get(throwable))) }
    } else {
        KeptThrowable::Whole(from.arena.add_root(throwable.compressed()))
    }
}

/// What HotSpot gives as the message of a repeated error that had none.
fn default_message(from: ClassVersion, index: CpIndex) -> Option<Name<'static>> {
    let pool = from.pool();
    match pool.get(index)? {
        Constant::Class(text) | Constant::MethodType(text) => Some(pool.utf8(text)),
        Constant::MethodHandle { member, .. } => Some(pool.member(member).name),
        Constant::Dynamic { .. } => Some(pool.member(index).name),
        _ => None,
    }
}

fn fail_again(thread: &mut Thread, failure: Failure, default_message: Option<Name>) -> Thrown {
    throwable::throw_made(thread, |thread| {
        let error = remake(thread, failure.error, default_message)?;
        if let (KeptThrowable::Summary { .. }, Some(cause)) = (failure.error, failure.cause) {
            let cause = remake(thread, cause, None)?;
            throwable::CAUSE.store(thread, error, cause);
        }
        Ok(error)
    })
}

fn remake(thread: &mut Thread, kept: KeptThrowable, default_message: Option<Name>) -> Throws<Local> {
    match kept {
        KeptThrowable::Whole(root) => Ok(Local::of_root(root).expect("a throwable was kept")),
        KeptThrowable::Summary { class, message } => {
            let message = match (Local::of_root(message), default_message) {
                (None, Some(text)) => Some(string::from_name(thread, text)?),
                (message, _) => message,
            };
            throwable::new(thread, class, message)
        }
    }
}
