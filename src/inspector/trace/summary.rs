//! `--summary`: what each native method has cost, and which of that was waste.

use super::copying;
use crate::check::Site;
use crate::inspector::{Output, text};
use crate::native::jni::declaration::{CType, Lent, Role};
use crate::thread::Thread;
use crate::trace::{Crossing, Datum, JniCall};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHasher};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::time::{Duration, Instant};

/// How often something has to happen at one place to be called waste.
const WASTE_THRESHOLD: u64 = 10;
/// The most distinct calls that are tracked for repetition, since a program may look up new names without end.
const MAX_SUSPECTS: usize = 100_000;
const MAX_ROWS: usize = 30;

/// What the native methods are ranked by.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Rank {
    Time,
    Calls,
    Bytes,
}

pub struct Summary {
    out: Output,
    rank: Rank,
    /// By the address of the site at which a native method starts, which is never freed. 0 is for calls outside any.
    natives: FxHashMap<usize, NativeMethodCost>,
    functions: FxHashMap<&'static str, CallCost>,
    /// By the call's site, and a hash of what it looks up.
    suspects: FxHashMap<(usize, u64), Suspect>,
}

#[derive(Clone, Copy, Default)]
struct CallCost {
    calls: u64,
    bytes: u64,
}

#[derive(Default)]
struct NativeMethodCost {
    name: String,
    calls: u64,
    /// Self time: it excludes nested native methods.
    time: Duration,
    jni: CallCost,
}

struct Suspect {
    waste: Waste,
    call: String,
    site: &'static Site,
    /// The native method that first made it.
    native: usize,
    cost: CallCost,
}

#[derive(Clone, Copy, PartialEq)]
enum Waste {
    Lookup,
    Unchanged,
    ElementWise,
}

thread_local! {
    /// For each open crossing: when it started, and the time spent in nested crossings.
    static OPEN: RefCell<Vec<(Instant, Duration)>> = const { RefCell::new(Vec::new()) };
}

// A library's thread may call Java as it exits, when `OPEN` is gone. Such a call counts, but takes no time.
pub fn enter() {
    let _ = OPEN.try_with(|open| open.borrow_mut().push((Instant::now(), Duration::ZERO)));
}

pub fn leave(summary: &Mutex<Summary>, crossing: &Crossing) {
    let own_time = OPEN.try_with(|open| {
        let open = &mut *open.borrow_mut();
        let (whole, within) = open.pop().map(|(start, within)| (start.elapsed(), within))?;
        if let Some((_, nested)) = open.last_mut() {
            *nested += whole;
        }
        Some(whole.saturating_sub(within))
    });
    let summary = &mut *summary.lock();
    let native = summary.native(Some(crossing));
    native.calls += 1;
    native.time += own_time.ok().flatten().unwrap_or_default();
}

fn key(crossing: Option<&Crossing>) -> usize {
    crossing.map_or(0, |crossing| std::ptr::from_ref(crossing.site).addr())
}

impl CallCost {
    fn add(&mut self, bytes: usize) {
        self.calls += 1;
        self.bytes += bytes as u64;
    }
}

impl Summary {
    pub fn new(out: Output, rank: Rank) -> Summary {
        Summary {
            out,
            rank,
            natives: FxHashMap::default(),
            functions: FxHashMap::default(),
            suspects: FxHashMap::default(),
        }
    }

    fn native(&mut self, crossing: Option<&Crossing>) -> &mut NativeMethodCost {
        let name = || crossing.map_or_else(|| "(JNI_OnLoad and attached threads)".into(), text::crossing_name);
        self.natives
            .entry(key(crossing))
            .or_insert_with(|| NativeMethodCost { name: name(), ..NativeMethodCost::default() })
    }

    /// Counts a JNI call, before it runs.
    pub fn count(&mut self, thread: &Thread, call: &JniCall) {
        let bytes = copying::bytes(thread, call);
        self.native(call.crossing).jni.add(bytes);
        self.functions.entry(call.function.name).or_default().add(bytes);
        let Some((waste, subject)) = suspect(thread, call) else { return };
        let place = (std::ptr::from_ref(call.site).addr(), subject);
        if self.suspects.len() < MAX_SUSPECTS || self.suspects.contains_key(&place) {
            let suspect = self.suspects.entry(place).or_insert_with(|| {
                let arguments = if waste == Waste::Lookup { text::arguments(thread, call) } else { String::new() };
                let site = call.site;
                let native = key(call.crossing);
                Suspect {
                    waste,
                    call: format!("{}{arguments}", call.function.name),
                    site,
                    native,
                    cost: CallCost::default(),
                }
            });
            suspect.cost.add(bytes);
        }
    }

    pub fn finish(&mut self) -> Result<(), String> {
        let mut natives: Vec<_> = self.natives.values().collect();
        let measure = |native: &NativeMethodCost| match self.rank {
            Rank::Time => native.time.as_nanos(),
            Rank::Calls => native.calls.into(),
            Rank::Bytes => native.jni.bytes.into(),
        };
        natives.sort_by_key(|it| (Reverse(measure(it)), &it.name));
        let rows = natives.iter().map(|NativeMethodCost { name, calls, time, jni }| {
            let total = time.as_secs_f64() * 1e3;
            let each = time.as_nanos() / u128::from(*calls).max(1);
            format!("{calls:>10} {total:>10.3} {each:>10} {:>10} {:>13}  {name}", jni.calls, jni.bytes)
        });
        let mut lines = Vec::new();
        table(&mut lines, "     calls         ms    ns/call  JNI calls  bytes copied  native method", rows);

        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_by_key(|(name, cost)| (Reverse(cost.calls), *name));
        let rows = functions.iter().map(|(name, cost)| format!("{:>10} {:>13}  {name}", cost.calls, cost.bytes));
        table(&mut lines, "     calls  bytes copied  JNI function", rows);

        let calls_of = |suspect: &Suspect| self.natives.get(&suspect.native).map_or(1, |native| native.calls.max(1));
        let is_waste = |it: &&Suspect| {
            it.cost.calls >= WASTE_THRESHOLD * if it.waste == Waste::ElementWise { calls_of(it) } else { 1 }
        };
        let mut wasted: Vec<_> = self.suspects.values().filter(is_waste).collect();
        wasted.sort_by_key(|it| (Reverse(it.cost.calls), &it.call, it.site.address));
        for Suspect { waste, call, site, native, cost: CallCost { calls, bytes } } in wasted.iter().take(MAX_ROWS) {
            let (what, help) = match waste {
                Waste::Lookup => (
                    format!("was repeated {calls} times"),
                    "look it up once; keep an ID as it is, and a class by NewGlobalRef",
                ),
                Waste::Unchanged => {
                    (format!("copied back {bytes} unchanged bytes in {calls} calls"), "pass JNI_ABORT if C only reads")
                }
                Waste::ElementWise => {
                    (format!("moved one element at a time, {calls} times"), "copy the whole range in one call")
                }
            };
            let name = self.natives.get(native).map_or("", |native| &native.name);
            lines.extend([
                format!("waste: {call} {what}"),
                format!("  at {}, in {name}", site.place()),
                format!("  help: {help}"),
            ]);
        }
        if wasted.len() > MAX_ROWS {
            lines.push(format!("and {} more places with waste", wasted.len() - MAX_ROWS));
        }
        self.out.lines(lines);
        self.out.outcome()
    }
}

fn table(lines: &mut Vec<String>, heading: &str, rows: impl ExactSizeIterator<Item = String>) {
    if rows.len() > 0 {
        lines.push(heading.to_owned());
        lines.extend(rows);
        lines.push(String::new());
    }
}

/// What kind of waste the call is if it happens often, and a hash of what has to be the same each time.
fn suspect(thread: &Thread, call: &JniCall) -> Option<(Waste, u64)> {
    match (call.function.role, call.function.parameters) {
        (Role::Release(Lent::Elements), _) => (copying::number(thread, call, 2) != jni_sys::JNI_ABORT
            && call.is_unchanged(thread))
        .then_some((Waste::Unchanged, 0)),
        (_, &[CType::Array(_), .., CType::Buffer(count)]) => {
            (copying::number(thread, call, count) == 1).then_some((Waste::ElementWise, 0))
        }
        (_, parameters @ [.., CType::Name(_)]) => {
            let mut hasher = FxHasher::default();
            for index in 0..parameters.len() {
                match call.argument(thread, index) {
                    Datum::Text(text) => text.0.hash(&mut hasher),
                    Datum::Object(Some(mirror)) => mirror.mirrored().hash(&mut hasher),
                    _ => {}
                }
            }
            Some((Waste::Lookup, hasher.finish()))
        }
        _ => None,
    }
}
