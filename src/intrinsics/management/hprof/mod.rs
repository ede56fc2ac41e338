//! Heap dumps in HPROF format: on request, and when memory runs out.
//!
//! - The world is stopped while the dump is written. It is streamed, so it needs little memory.
//! - The file is new, and only its owner can read it.

mod objects;
mod roots;
mod writer;

use super::flags;
use crate::crash::on_error;
use crate::heap::Collection;
use crate::mirror::{string, throwable};
use crate::native::exit;
use crate::native::intrinsic::{Group, intrinsics};
use crate::options::HeapDumpOptions;
use crate::thread::listener::Resource;
use crate::thread::{Local, Shortage, Thread, Thrown, Throws, World};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use writer::Writer;

pub const INTRINSICS: &[Group] =
    intrinsics! { "com/sun/management/internal/HotSpotDiagnostic" { native "dumpHeap0" "" => dump_for_bean; } };

pub struct Destination<'a> {
    pub path: &'a Path,
    /// 0 for no compression.
    pub gzip_level: u32,
    /// Whether to replace a file that is there.
    pub overwrite: bool,
}

/// Parses a level that a tool has given.
pub fn gzip_level(text: &str) -> Result<u32, String> {
    let level = text.parse().ok().filter(|level| (1..=HeapDumpOptions::HIGHEST_GZIP_LEVEL).contains(level));
    level.ok_or_else(|| format!("Compression level out of range (1-9): {text}"))
}

/// Dumps the heap, and says how that went. If `is_live`, it collects first.
pub fn dump_and_report(thread: &mut Thread, destination: &Destination, is_live: bool) -> String {
    let started = Instant::now();
    let outcome = dump(thread, destination, is_live);
    destination.heading() + &conclusion(outcome, started.elapsed())
}

fn dump_for_bean(thread: &mut Thread, _: Local, path: Local, is_live: bool) -> Throws<()> {
    let path = string::to_rust(path.get(thread));
    match dump(thread, &Destination { path: Path::new(&path), gzip_level: 0, overwrite: false }, is_live) {
        Ok(_) => Ok(()),
        Err(message) => Err(throwable::throw_new(thread, "java/io/IOException", Some(&message))),
    }
}

/// Dumps the heap the first time that the flags ask for it, and then does what the other options ask for.
pub fn out_of_memory(thread: &mut Thread, shortage: Shortage) -> Thrown {
    static HAS_DUMPED: AtomicBool = AtomicBool::new(false);
    let wanted = flags::heap_dump_options();
    if wanted.on_out_of_memory && !HAS_DUMPED.load(SeqCst) {
        // The flag is set only once the others have stopped, so none of them can end the process before the dump.
        thread.stop_world(|current, world| {
            if !HAS_DUMPED.swap(true, SeqCst) {
                let (path, started) = (wanted.file(), Instant::now());
                let destination = Destination { path: &path, gzip_level: wanted.gzip_level, overwrite: false };
                let error = shortage.message();
                exit::print(false, &format!("java.lang.OutOfMemoryError: {error}\n{}", destination.heading()));
                let outcome = destination.create().and_then(|file| destination.write(file, current, world));
                exit::print(false, &conclusion(outcome, started.elapsed()));
            }
        });
    }
    let resource =
        if matches!(shortage, Shortage::Heap | Shortage::ArraySize) { Resource::Heap } else { Resource::Other };
    if !thread.is_using_reserve() {
        // A listener that allocates must not be told again.
        thread.with_reserve(|thread| {
            thread.report(|listener, thread| listener.out_of_memory(thread, resource, shortage.message()))
        });
    }
    on_error::out_of_memory(thread, shortage)
}

/// Gives the file's size, or a message.
fn dump(thread: &mut Thread, destination: &Destination, is_live: bool) -> Result<u64, String> {
    let file = thread.blocking(|| destination.create())?;
    if is_live {
        thread.collect(Collection::Full, "Heap Dump Initiated GC");
    }
    thread.stop_world(|current, world| destination.write(file, current, world))
}

fn conclusion(outcome: Result<u64, String>, time: Duration) -> String {
    match outcome {
        Ok(bytes) => format!("Heap dump file created [{bytes} bytes in {:.3} secs]\n", time.as_secs_f64()),
        Err(message) => message + "\n",
    }
}

impl Destination<'_> {
    fn heading(&self) -> String {
        format!("Dumping heap to {} ...\n", self.path.display())
    }

    /// An old file is removed instead of truncated, so that neither its mode nor a link decides who reads the dump.
    fn create(&self) -> Result<File, String> {
        let create = || {
            if self.overwrite && fs::symlink_metadata(self.path).is_ok_and(|old| old.is_file() || old.is_symlink()) {
                fs::remove_file(self.path)?;
            }
            File::options().write(true).create_new(true).mode(0o600).open(self.path)
        };
        create().map_err(|error| format!("Unable to create {}: {}", self.path.display(), reason(&error)))
    }

    fn write(&self, mut file: File, current: &Thread, world: &World) -> Result<u64, String> {
        let mut write = || {
            if self.gzip_level == 0 {
                write_records(&mut file, current, world)?;
            } else {
                let mut encoder = GzEncoder::new(&mut file, Compression::new(self.gzip_level));
                write_records(&mut encoder, current, world)?;
                encoder.finish()?;
            }
            file.metadata().map(|facts| facts.len())
        };
        write().map_err(|error| format!("Dump file is incomplete: {}", reason(&error)))
    }
}

/// The system's words, without the error's number.
fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

/// Readers expect the names, the classes and the stacks before the first segment.
fn write_records(output: &mut dyn Write, current: &Thread, world: &World) -> io::Result<()> {
    let mut writer = Writer::new(output);
    let classes = objects::Classes::declare(&mut writer, current);
    let threads = roots::declare_stacks(&mut writer, &classes, current, world);
    classes.dump(&mut writer, current);
    roots::dump(&mut writer, &threads, current, world);
    world.for_each_object(current, |object| objects::dump(&mut writer, object));
    writer.finish()
}
