//! Thread groups.

use super::boundary::{Context, Out, reference_parameters};
use super::error::{Error, Outcome};
use super::{memory, threads};
use crate::mirror::thread::GROUP;
use crate::mirror::{Object, known_classes, known_fields, known_methods, string};
use crate::native::boundary::Handle;
use crate::thread::{Local, Thread, Throws, args};

known_classes! { THREAD_GROUP = "java/lang/ThreadGroup"; }
known_fields! {
    "java/lang/ThreadGroup" {
        PARENT: Object = "parent";
        NAME: Object = "name";
        MAX_PRIORITY: i32 = "maxPriority";
        DAEMON: u8 = "daemon";
        GROUPS: Object = "groups";
    }
}
known_methods! { "java/lang/ThreadGroup" { SUBGROUPS = "subgroupsAsArray" ""; } }

pub struct Group(Local);

reference_parameters! {
    Group: |thread, handle| {
        let group = handle.rooted(thread).filter(|group| THREAD_GROUP.is_instance(group.get(thread)));
        group.map(Group).ok_or(Error::InvalidThreadGroup)
    };
}

pub fn top(cx: &mut Context, count: Out<i32>, list: Out<*mut Handle>) -> Outcome {
    memory::put_list(count, list, &cx.handles(crate::native::threads::system_group()))
}

#[repr(C)]
pub struct GroupInfo {
    parent: Handle,
    name: *mut u8,
    max_priority: i32,
    is_daemon: bool,
}

pub fn info(cx: &mut Context, Group(group): Group, out: Out<GroupInfo>) -> Outcome {
    let parent = cx.handle(PARENT.load(cx.thread, group));
    let group = group.get(cx.thread);
    let name = memory::optional_text(NAME.get(group).map(|name| string::text(name).encode()).as_deref())?;
    out.set(GroupInfo { parent, name, max_priority: MAX_PRIORITY.get(group), is_daemon: DAEMON.get(group) != 0 })
}

pub fn children(
    cx: &mut Context,
    Group(group): Group,
    thread_count: Out<i32>,
    thread_list: Out<*mut Handle>,
    group_count: Out<i32>,
    group_list: Out<*mut Handle>,
) -> Outcome {
    let members: Vec<_> = cx.thread.stop_world(|current, world| {
        let all = threads::visible(current, world).into_iter();
        all.filter(|&member| GROUP.get_ref(member) == Some(group.get(current)))
            .map(|member| current.local(member))
            .collect()
    });
    let subgroups = cx.run(|thread| subgroups(thread, group))?;
    memory::put_list(thread_count, thread_list, &cx.handles(members))?;
    memory::put_list(group_count, group_list, &cx.handles(subgroups))
}

/// After JDK 17 a group holds its subgroups weakly, and has a method for this.
fn subgroups(thread: &mut Thread, group: Local) -> Throws<Vec<Local>> {
    let array = match SUBGROUPS.find(thread)? {
        Some(_) => SUBGROUPS.call(thread, args![group])?.object(),
        None => GROUPS.load(thread, group),
    };
    let elements = array.and_then(|array| array.get(thread).ref_array()).into_iter().flat_map(|array| array.iter());
    Ok(elements.flatten().map(|subgroup| thread.local(subgroup)).collect())
}
