//! Pages that C must not touch any more. They stay mapped for a while, with no access, so that a use faults.

use super::finding::{Finding, with_current_thread};
use super::site::Site;
use super::system_code::is_system_code;
use crate::arch::Region;
use crate::options::Rule;
use crate::source;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ops::ControlFlow;

const MAX_REGIONS: usize = 1024;
const MAX_BYTES: usize = 64 << 20;

struct Retired {
    pages: Region,
    rule: Rule,
    /// Empty only for a segment.
    obtained: Vec<&'static Site>,
    released: Option<&'static Site>,
    /// Where Java closed and allocated a segment.
    places: [Option<String>; 2],
}

/// The quarantined regions, oldest first, and their total size in bytes.
static RETIRED: Mutex<(VecDeque<Retired>, usize)> = Mutex::new((VecDeque::new(), 0));

fn size(pages: &Region) -> usize {
    pages.end() - pages.start()
}

fn protect(pages: &Region, access: i32) -> bool {
    // SAFETY: the pages are ours, and no Rust reference leads into them.
    unsafe { libc::mprotect(pages.start() as *mut _, size(pages), access) == 0 }
}

/// Touching the pages will break `rule`.
pub fn admit(pages: Region, rule: Rule, obtained: Vec<&'static Site>, released: Option<&'static Site>) {
    if obtained.iter().any(|site| site.reports(rule)) {
        protect(&pages, libc::PROT_NONE);
    }
    retire(Retired { pages, rule, obtained, released, places: [None, None] });
}

/// For the memory of a closed arena, with the places that closed and allocated it.
pub fn admit_segment(pages: Region, places: [Option<String>; 2]) {
    protect(&pages, libc::PROT_NONE);
    retire(Retired { pages, rule: Rule::ClosedArena, obtained: Vec::new(), released: None, places });
}

fn retire(newest: Retired) {
    let (retired, bytes) = &mut *RETIRED.lock();
    while retired.len() >= MAX_REGIONS || *bytes > MAX_BYTES {
        *bytes -= retired.pop_front().map_or(*bytes, |oldest| size(&oldest.pages));
    }
    *bytes += size(&newest.pages);
    retired.push_back(newest);
}

/// For the handler of `SIGSEGV`: reports a fault at `address` if it is in quarantine. True if the thread may go on.
pub fn explain_fault(address: usize) -> bool {
    let found = RETIRED.try_lock_for(std::time::Duration::from_secs(1)).and_then(|retired| {
        let it = retired.0.iter().find(|it| (it.pages.start()..it.pages.end()).contains(&address))?;
        protect(&it.pages, libc::PROT_READ | libc::PROT_WRITE)
            .then(|| (it.rule, it.obtained.clone(), it.released, it.places.clone()))
    });
    let Some((rule, obtained, released, [closed, allocated])) = found else { return false };
    let site = Site::at(faulting_instruction());
    if site.claim(rule) {
        let message = match rule {
            Rule::DanglingBuffer => "the memory of a direct buffer was used after the buffer had freed it".into(),
            Rule::ClosedArena => "the memory of a segment was used after its arena had been closed".into(),
            _ => format!("memory from {} was used after its release", obtained[0].function),
        };
        let finding = Finding::new(rule, site).saying(message).labelled("used");
        let finding = finding.in_java("closed", closed).in_java("created", allocated);
        let finding =
            obtained.into_iter().fold(finding.after("released", released), |it, site| it.after("obtained", site));
        with_current_thread(|thread| match thread {
            Some(thread) => finding.on(thread),
            None => finding,
        })
        .publish();
    }
    true
}

/// The instruction to blame for a fault: the innermost interrupted frame that is the library's own, if there is one.
fn faulting_instruction() -> usize {
    let mut interrupted = Vec::new();
    source::walk(|frame| {
        if frame.is_interrupted || !interrupted.is_empty() {
            interrupted.push(frame.address);
        }
        if interrupted.len() < 64 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    // The fault may be in a JNI function that reads C's memory, so prefer a frame outside the VM. There may be none,
    // since a Rust host is in the same binary as the VM.
    let is_in_vm = |address: &usize| source::Loaded::sunda().addresses.contains(address);
    let own = || interrupted.iter().copied().filter(|&address| !is_system_code(address));
    let outside_vm = interrupted.iter().copied().filter(|it| !is_in_vm(it)).find(|&it| !is_system_code(it));
    outside_vm.or_else(|| own().next()).or(interrupted.first().copied()).unwrap_or(0)
}
