//! Stress and fault injection: moving every object at each JNI crossing, and making a JNI call run out of memory.

use super::call::Call;
use super::finding::{Finding, append_line};
use super::site::Owner;
use crate::classfile::Type;
use crate::metadata::{Loader, Slot};
use crate::mirror::class;
use crate::native::exit::Phase;
use crate::native::jni::declaration::Declaration;
use crate::settings::options;
use crate::thread::{Exception, Local, Thread, Throws};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

static FILLER: OnceLock<&Slot> = OnceLock::new();
static FALLIBLE_CALLS: AtomicU64 = AtomicU64::new(0);
static HAS_FAILED_AT_SITE: AtomicBool = AtomicBool::new(false);

pub fn allocate_filler(thread: &mut Thread, bootstrap: fn(&mut Thread) -> Throws<()>) -> Throws<()> {
    /// The filler's length. Each collection uses up one word.
    const WORDS: usize = 1 << 19;
    let filler = thread.new_filler(WORDS.min(options().heap.max / 64), |thread| {
        bootstrap(thread).and_then(|()| class::array_class(thread, class::primitive(Type::Long)))
    })?;
    FILLER.get_or_init(|| Loader::boot().arena.add_root(filler.compressed(thread)));
    Ok(())
}

impl Call<'_> {
    #[cold]
    #[inline(never)]
    pub fn move_objects(&mut self) {
        let is_wanted = self.site.owner != Owner::Jdk && Phase::current() == Phase::Running;
        if let Some(filler) = FILLER.get().copied().and_then(Local::of_root).filter(|_| is_wanted) {
            self.thread.move_every_object(filler);
        }
    }

    /// True if the call has been made to fail.
    #[cold]
    #[inline(never)]
    pub fn provoke(&mut self, function: &Declaration) -> bool {
        self.move_objects();
        let site = self.site;
        let check = &options().check;
        if !function.role.is_fallible() || site.owner == Owner::Jdk || self.has_exception() {
            return false;
        }
        let mut fails = check.fail == Some(FALLIBLE_CALLS.fetch_add(1, Relaxed) + 1);
        if !site.has_been_fallible.swap(true, Relaxed) {
            if let Some(file) = &check.sites {
                append_line(file, format_args!("{}\t{}", site.name(), site.place()));
            }
            let is_named = check.fail_at.as_ref().is_some_and(|wanted| site.is_named_by(wanted));
            fails |= is_named && !HAS_FAILED_AT_SITE.swap(true, Relaxed);
        }
        if fails {
            let message = format!("{} was made to fail", function.name);
            Finding::new(None, site).saying(format!("{message} with OutOfMemoryError")).on(self.thread).publish();
            let _ = self.thread.scope(|thread| thread.throw_new(Exception::OutOfMemory, Some(&message)));
        }
        fails
    }
}
