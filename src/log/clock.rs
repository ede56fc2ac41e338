//! Times for logs, from the C library, which knows the time zone.

use std::ffi::CStr;
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Zone {
    Local,
    Utc,
}

/// A time since the epoch, by a pattern of `strftime` that gives at most 63 bytes.
pub fn format(time: Duration, zone: Zone, pattern: &CStr) -> String {
    let seconds = time.as_secs().cast_signed();
    let mut text = [0u8; 64];
    // SAFETY: zeroes are a valid `tm`, each function writes only what it is given, and the length is the buffer's.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        match zone {
            Zone::Local => libc::localtime_r(&seconds, &mut parts),
            Zone::Utc => libc::gmtime_r(&seconds, &mut parts),
        };
        libc::strftime(text.as_mut_ptr().cast(), text.len(), pattern.as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

/// The clock of `System.nanoTime`.
pub fn monotonic() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only the record.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    Duration::from_secs(time.tv_sec.cast_unsigned()) + Duration::from_nanos(time.tv_nsec.cast_unsigned())
}
