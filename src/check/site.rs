//! Call sites: the places in C from which JNI is called, each described once and then found by return address.

use super::finding::{Finding, describe_caller};
use super::system_code::{is_in_system_header, own_place};
use crate::arch::memcheck;
use crate::options::{Level, Rule};
use crate::settings::{jdk, options};
use crate::source::{self, Loaded, Place};
use crate::thread::Thread;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, LazyLock, OnceLock};

/// Where a call's return address is on the native stack. Only assembly and C make one, for the length of that call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ReturnSlot(*const usize);

pub struct Site {
    /// The number by which a ticket names the site that made it. 0 once the numbers have run out.
    pub number: u16,
    /// An address inside the instruction.
    pub address: usize,
    /// The JNI function that it calls. Empty for the start of a native method, and for an access to memory.
    pub function: &'static str,
    pub owner: Owner,
    /// Whether it is in `libjdwp.so` or `libinstrument.so`, which make JNI calls under any frame.
    pub is_in_jdk_agent: bool,
    pub library: Option<Loaded>,
    /// The library's build ID or checksum, if an option asks for the names of sites.
    build: Option<Arc<str>>,
    /// Whether valgrind or ASan checks this code's accesses to memory from `malloc`.
    pub has_bounds_checker: bool,
    /// The native method or the thread that first came here.
    pub caller: String,
    /// Whether the native method made the JNI call as a tail call, so that only the method's start is known.
    pub is_tail_call: bool,
    /// Whether the address stands for the function that starts there, and not for code that is inlined at its start.
    is_start: bool,
    pub has_been_fallible: AtomicBool,
    pub loans: AtomicU32,
    place: OnceLock<Place>,
    /// A bit for each rule that is allowed here, or has been reported.
    quiet: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Library,
    Jdk,
    /// Sunda, the Rust program that it is a part of, or generated code.
    Host,
}

/// What a return address resolves to.
#[derive(Clone, Copy)]
enum Target {
    Site(&'static Site),
    /// It is in a wrapper such as those of `jni.h`, whose own return address is this many bytes further up.
    Wrapper(usize),
    /// It is in the VM's checked downcall, so the native method has made a tail call.
    TailCall,
}

/// An address, and in the upper bits the slot of the function that is called from there.
type Key = usize;

#[derive(Default)]
struct Known {
    targets: FxHashMap<Key, Target>,
    numbered: Vec<&'static Site>,
    downcall_returns: Vec<usize>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

pub const NUMBER_BITS: u32 = 14;
const _: () = assert!(NUMBER_BITS <= u16::BITS, "a site's number has to fit");
const _: () = assert!(Rule::ALL.len() <= u64::BITS as usize, "`Site::quiet` has a bit for each rule");
const CACHED: usize = 256;

/// One thread's recent sites.
pub struct SiteCache([(Key, Target); CACHED]);

/// The name of the function that a site calls, and its JNI slot or another number below 256 that identifies it.
pub type Callee = (&'static str, usize);

impl SiteCache {
    pub fn new() -> SiteCache {
        SiteCache([(0, Target::TailCall); CACHED])
    }

    /// The site of the call in progress. `native` is the start of the native method that is running.
    /// The thread is in the native state, or not attached.
    #[inline(always)]
    pub fn find(&mut self, slot: ReturnSlot, callee: Callee, native: Option<&'static Site>) -> &'static Site {
        let key = slot.address() | callee.1 << 56;
        match self.0[Self::index(key)] {
            (cached, Target::Site(site)) if cached == key => site,
            _ => self.follow(slot, callee, native),
        }
    }

    #[inline(always)]
    fn index(key: Key) -> usize {
        key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - CACHED.ilog2())
    }

    #[inline(never)]
    fn follow(&mut self, mut slot: ReturnSlot, callee: Callee, native: Option<&'static Site>) -> &'static Site {
        let mut address = slot.address();
        let mut is_tail_call = false;
        loop {
            let key = address | callee.1 << 56;
            let cached = &mut self.0[Self::index(key)];
            if cached.0 != key {
                *cached = (key, target(key, || classify(address, slot, callee.0, is_tail_call)));
            }
            match (cached.1, native) {
                (Target::Site(site), _) => return site,
                (Target::Wrapper(bytes), _) => {
                    slot = ReturnSlot(slot.0.wrapping_byte_add(bytes));
                    address = slot.address();
                }
                (Target::TailCall, Some(native)) if !is_tail_call => {
                    (address, is_tail_call) = (native.address + 1, true)
                }
                (Target::TailCall, _) => return Site::at(address),
            }
        }
    }
}

impl ReturnSlot {
    /// # Safety
    /// `slot` holds the return address of a call that outlasts the result.
    pub unsafe fn at(slot: *const usize) -> ReturnSlot {
        ReturnSlot(slot)
    }

    #[inline(always)]
    fn address(self) -> usize {
        // SAFETY: it is on the stack, in the frame of a call that has not returned.
        unsafe { self.0.read() }
    }

    /// How far up the stack the caller's own return address is.
    fn distance_to_next(self) -> Option<usize> {
        let callers_stack = self.0.addr() + size_of::<usize>();
        let mut found = None;
        source::walk(|frame| {
            found = frame.stack.checked_sub(callers_stack).filter(|&bytes| bytes > 0);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }
}

/// Looks `key` up, and calls `describe` on a miss.
/// The lock is not held meanwhile, since `describe` takes the system loader's.
fn target(key: Key, describe: impl FnOnce() -> Result<Site, Target>) -> Target {
    if let Some(&known) = KNOWN.lock().targets.get(&key) {
        return known;
    }
    let described = describe();
    let Known { targets, numbered, .. } = &mut *KNOWN.lock();
    *targets.entry(key).or_insert_with(|| match described {
        Ok(site) => {
            let number = Some(numbered.len() + 1).filter(|number| number >> NUMBER_BITS == 0);
            let site = &*Box::leak(Box::new(Site { number: number.unwrap_or(0) as u16, ..site }));
            if number.is_some() {
                numbered.push(site);
            }
            Target::Site(site)
        }
        Err(other) => other,
    })
}

fn classify(returns_to: usize, slot: ReturnSlot, function: &'static str, is_tail_call: bool) -> Result<Site, Target> {
    if KNOWN.lock().downcall_returns.contains(&returns_to) {
        return Err(Target::TailCall);
    }
    let site = Site { is_tail_call, ..Site::new(returns_to.wrapping_sub(1), function, is_tail_call) };
    let is_wrapper = !is_tail_call && site.place.get().is_some_and(is_in_system_header);
    is_wrapper.then(|| slot.distance_to_next()).flatten().map_or(Ok(site), |bytes| Err(Target::Wrapper(bytes)))
}

/// Records that native methods return to `address`, so that their tail calls can be recognized.
pub fn note_downcall_return(address: usize) {
    let returns = &mut KNOWN.lock().downcall_returns;
    if !returns.contains(&address) {
        returns.push(address);
    }
}

fn is_of_jdk(library: &Path) -> bool {
    fn real_folder(file: &Path) -> Option<PathBuf> {
        Some(file.canonicalize().ok()?.parent()?.into())
    }
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| real_folder(&jdk().home.join("lib/libjava.so")));
    library.file_name().is_some_and(crate::jdk::contents::has_library)
        && (library.parent() == Some(&jdk().home.join("lib")) || FOLDER.is_some() && real_folder(library) == *FOLDER)
}

/// The library's build ID or checksum. It is computed once, and only if an option needs it,
/// since that may read the whole file.
fn build_of(library: &Loaded) -> Option<Arc<str>> {
    static BUILDS: Mutex<Vec<(Loaded, Arc<str>)>> = Mutex::new(Vec::new());
    let check = &options().check;
    if check.sites.is_none() && check.fail_at.is_none() && check.json.is_none() {
        return None;
    }
    if let Some((_, build)) = BUILDS.lock().iter().find(|(known, _)| known == library) {
        return Some(build.clone());
    }
    let build: Arc<str> = library.identity()?.into();
    BUILDS.lock().push((library.clone(), build.clone()));
    Some(build)
}

impl Site {
    fn new(address: usize, function: &'static str, is_start: bool) -> Site {
        let library = Loaded::at(address);
        let owner = match &library {
            Some(library) if is_of_jdk(&library.path) => Owner::Jdk,
            Some(library) if library != Loaded::sunda() => Owner::Library,
            _ => Owner::Host,
        };
        let is_agent =
            |library: &Loaded| ["libjdwp.so", "libinstrument.so"].iter().any(|it| library.path.ends_with(it));
        let mut site = Site {
            number: 0,
            is_in_jdk_agent: owner == Owner::Jdk && library.as_ref().is_some_and(is_agent),
            address,
            function,
            owner,
            build: library.as_ref().and_then(build_of),
            has_bounds_checker: memcheck::is_valgrind()
                || memcheck::has_address_sanitizer() && library.as_ref().is_some_and(Loaded::has_address_sanitizer),
            library,
            caller: if owner == Owner::Jdk { "the JDK".into() } else { describe_caller() },
            is_tail_call: false,
            is_start,
            has_been_fallible: false.into(),
            loans: 0.into(),
            place: OnceLock::new(),
            quiet: 0.into(),
        };
        let allowed = Rule::ALL.iter().filter(|&&rule| site.level(rule) == Level::Allow);
        site.quiet = allowed.fold(0, |bits, &rule| bits | 1 << rule as u32).into();
        // Resolve the source location now, since the library may be unloaded by the time of a report.
        if owner == Owner::Library {
            site.place();
        }
        site
    }

    /// The site of an instruction that is no JNI call.
    pub fn at(address: usize) -> &'static Site {
        Site::keyed(address, address, false)
    }

    /// The start of a C function that is no native method's.
    pub fn of_function(function: usize) -> &'static Site {
        Site::of_native(function, 0)
    }

    /// The start of a C function, as the native method `method` that is running now.
    pub fn of_native(function: usize, method: usize) -> &'static Site {
        // Several methods may be bound to one function.
        Site::keyed(function ^ method.rotate_left(32) | 0xff << 56, function, true)
    }

    fn keyed(key: Key, address: usize, is_start: bool) -> &'static Site {
        match target(key, || Ok(Site::new(address, "", is_start))) {
            Target::Site(site) => site,
            _ => unreachable!("the key of a call has a slot in it"),
        }
    }

    pub fn numbered(number: u16) -> Option<&'static Site> {
        KNOWN.lock().numbered.get(usize::from(number).checked_sub(1)?).copied()
    }

    pub fn place(&self) -> &Place {
        self.place.get_or_init(|| {
            if self.is_start {
                source::locate_inlined(self.address).pop().unwrap_or_default()
            } else {
                own_place(self.address)
            }
        })
    }

    /// A name that is the same in every run, even if the library's file is renamed: the build ID, the offset in the
    /// library and the JNI function.
    pub fn name(&self) -> String {
        self.name_in(self.build.as_deref().unwrap_or_default())
    }

    fn name_in(&self, library: impl Display) -> String {
        let start = self.library.as_ref().map_or(0, |library| library.addresses.start);
        format!("{library}+{:#x}:{}", self.address - start, self.function)
    }

    /// Whether `text` names this site: as [`Site::name`],
    /// as that with the file name in place of the build ID, or as its source location.
    pub fn is_named_by(&self, text: &str) -> bool {
        text == self.name()
            || text == self.place().to_string()
            || self.library.as_ref().is_some_and(|library| text == self.name_in(source::file_name(&library.path)))
    }

    pub fn level(&self, rule: Rule) -> Level {
        match self.owner {
            Owner::Jdk if rule.default_level() == Level::Warning => Level::Allow,
            _ => options().check.level(rule, self.library.as_ref().map(|library| &*library.path)),
        }
    }

    /// Whether breaking `rule` here would be reported.
    #[inline]
    pub fn reports(&self, rule: Rule) -> bool {
        self.quiet.load(Relaxed) & 1 << rule as u32 == 0
    }

    /// Whether to report `rule` here now. A warning is reported once per site.
    /// An error always is, so that no thread gets past one.
    pub fn claim(&self, rule: Rule) -> bool {
        let bit = 1 << rule as u32;
        self.reports(rule) && (self.level(rule) == Level::Error || self.quiet.fetch_or(bit, Relaxed) & bit == 0)
    }

    /// Reports that the current thread, in the Java state, has broken `rule` here. It does not return from an error.
    #[cold]
    #[inline(never)]
    pub fn report(&'static self, thread: &Thread, rule: Rule, describe: impl FnOnce(Finding) -> Finding) {
        if self.claim(rule) {
            describe(Finding::new(rule, self)).on(thread).publish();
        }
    }
}
