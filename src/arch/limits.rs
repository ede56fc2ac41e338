//! The limits that the machine, `ulimit` and `taskset` set on this process.

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::os::fd::AsRawFd;

/// The machine's RAM, in bytes.
pub fn physical_memory() -> usize {
    let system = rustix::system::sysinfo();
    (system.totalram as usize).saturating_mul(system.mem_unit as usize)
}

/// How many processors the process may run on.
pub fn processors() -> usize {
    // Room for 8,192 processors, the most that Linux can be built for.
    let mut mask = [0u64; 128];
    // SAFETY: the size is the mask's.
    let failed = unsafe { libc::sched_getaffinity(libc::getpid(), size_of_val(&mask), mask.as_mut_ptr().cast()) } != 0;
    if failed {
        return std::thread::available_parallelism().map_or(1, usize::from);
    }
    mask.iter().map(|word| word.count_ones() as usize).sum()
}

/// How many bytes the process may map, whether or not it touches them, if that is limited.
pub fn address_space() -> Option<usize> {
    [Resource::As, Resource::Data]
        .into_iter()
        .filter_map(|resource| getrlimit(resource).current)
        .min()
        .map(|n| n as usize)
}

/// The limits that are set, as a shell would set them: `ulimit -v 500000 -n 1024`.
pub fn describe() -> String {
    let limits =
        [('v', Resource::As, 1024), ('d', Resource::Data, 1024), ('u', Resource::Nproc, 1), ('n', Resource::Nofile, 1)];
    let flag =
        |(letter, resource, unit): (char, _, u64)| Some(format!(" -{letter} {}", getrlimit(resource).current? / unit));
    format!("ulimit{}", limits.into_iter().filter_map(flag).collect::<String>())
}

/// Limits glibc's arenas if the address space is limited. glibc reserves 64 MiB for each of up to eight arenas per
/// processor, which could use it all. Only the launcher calls this, since a host tunes its own `malloc`.
pub fn fit_malloc() {
    if let Some(bytes) = address_space() {
        // SAFETY: it takes no pointers.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, (bytes >> 30).clamp(1, 64) as libc::c_int) };
    }
}

/// Raises the soft limit on open files to the hard limit. Java programs count on this, since HotSpot does it.
pub fn allow_all_descriptors() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // A sandbox may refuse.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// Opens `/dev/null` read-only on each standard stream that is closed. Otherwise the next file to be opened would get
/// that descriptor, and with it the program's output. Writes to the stream still fail.
pub fn reserve_standard_streams() {
    while let Ok(null) = rustix::fs::open("/dev/null", OFlags::RDONLY, Mode::empty()) {
        if null.as_raw_fd() > libc::STDERR_FILENO {
            return;
        }
        std::mem::forget(null);
    }
}
