//! `Object`, and the identity of objects and strings.

use crate::mirror::{class, known_methods, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::settings::options;
use crate::thread::{Local, Thread, Throws, args, throw};
use std::time::Duration;

known_methods! { "java/lang/ref/Finalizer" { REGISTER = "register" "(Ljava/lang/Object;)V"; } }

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Object" {
        pure "getClass" "" => |thread: &Thread, this: Local| Some(this.class(thread));
        pure "hashCode" "" => hash_code;
        native "clone" "" => clone;
        native "notify" "" => |thread: &mut Thread, this: Local| thread.notify(this, false);
        native "notifyAll" "" => |thread: &mut Thread, this: Local| thread.notify(this, true);
        native "wait0" "" => wait;
    }
    "java/lang/System" { leaf "identityHashCode" "" => hash_code; }
    "java/lang/String" {
        pure "intern" "" => |thread: &Thread, this: Local| Some(string::intern(thread, this.get(thread)).compressed());
    }
    "java/lang/StringUTF16" { leaf "isBigEndian" "" => |_: &Thread| Some(cfg!(target_endian = "big")); }
};

pub const JDK_17: &[Group] = intrinsics! { "java/lang/Object" { native "wait" "(J)V" => wait; } };

fn hash_code(thread: &Thread, object: Option<Local>) -> Option<i32> {
    Some(object.map_or(0, |object| thread.identity_hash(object.get(thread))))
}

#[inline(always)]
fn clone(thread: &mut Thread, this: Local) -> Throws<Local> {
    let class = this.class(thread);
    if !class.is_array() && !class::CLONEABLE.is_instance(this.get(thread)) {
        return throw!(thread, CloneNotSupported, "{class}");
    }
    let copy = thread.new_copy(this).map(|copy| thread.made_reflectively(copy))?;
    if class.id.has_finalizer() && options().finalization {
        REGISTER.call(thread, args![copy])?;
    }
    Ok(copy)
}

fn wait(thread: &mut Thread, this: Local, milliseconds: i64) -> Throws<()> {
    match milliseconds {
        ..0 => throw!(thread, IllegalArgument, "timeout value is negative"),
        0 => thread.wait(this, None),
        1.. => thread.wait(this, Some(Duration::from_millis(milliseconds as u64))),
    }
}
