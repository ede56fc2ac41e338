//! The listener's thread, which answers one connection at a time.

use super::operations::{self, FAILED, Reply};
use super::request::{Request, RequestError};
use super::socket;
use crate::native::boundary::enter_current;
use crate::native::threads::{self, Group};
use crate::native::{exit, signals};
use crate::settings::options;
use parking_lot::Mutex;
use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const NAME: &str = "Attach Listener";
/// The status for which a tool reports a mismatch of protocols.
const BAD_VERSION: i32 = 101;
// A client that stalls holds up the others for no longer than these.
const READ_TIMEOUT: Duration = Duration::from_secs(5);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

static LISTENER: Mutex<Option<Arc<UnixListener>>> = Mutex::new(None);
static IS_OPEN: OnceLock<()> = OnceLock::new();

pub fn open() {
    IS_OPEN.get_or_init(|| ());
}

/// Starts to listen, or starts again if the socket's file is gone, as it is once `/tmp` has been cleaned.
pub fn start() {
    let mut current = LISTENER.lock();
    if options().monitoring.attach_disabled || current.is_some() && socket::exists() {
        return;
    }
    if let Some(old) = current.take() {
        socket::shut_down(&old);
    }
    match spawn() {
        Ok(listener) => *current = Some(listener),
        // Without the signal, the listener starts unasked, and a read-only `/tmp` is no cause for a warning.
        Err(_) if !signals::owns_quit() && !options().monitoring.listen_at_start => {}
        Err(error) => {
            exit::print(true, &format!("Sunda warning: cannot listen on {}: {error}\n", socket::path().display()));
        }
    }
}

fn spawn() -> io::Result<Arc<UnixListener>> {
    let listener = Arc::new(socket::bind()?);
    let own = listener.clone();
    if let Err(error) = threads::with_stack(options().stack_size).name(NAME.into()).spawn(move || serve(&own)) {
        let _ = std::fs::remove_file(socket::path());
        return Err(error);
    }
    Ok(listener)
}

/// Removes the socket of an earlier process with this ID. A tool that finds one does not ask for a listener.
pub fn remove_stale_socket() {
    let current = LISTENER.lock();
    if current.is_none() && socket::exists() {
        let _ = std::fs::remove_file(socket::path());
    }
}

fn serve(listener: &UnixListener) {
    IS_OPEN.wait();
    loop {
        match listener.accept() {
            // An error here only means that the client has gone.
            Ok((stream, _)) => _ = converse(&stream),
            Err(error) if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::EBADF | libc::ENOTSOCK)) => break,
            // The process may be out of descriptors for now.
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    }
    threads::detach();
}

fn converse(mut stream: &UnixStream) -> io::Result<()> {
    const MOST_DISCARDED: u64 = 16 << 20;
    if !socket::has_trusted_peer(stream) {
        return Ok(());
    }
    stream.set_read_timeout(Some(READ_TIMEOUT))?;
    stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
    let request = Request::read(&mut BufReader::new(stream));
    let (status, text) = match &request {
        Ok(request) => answer(request).map_or_else(|message| (FAILED, message + "\n"), |text| (0, text)),
        Err(error @ RequestError::Version) => (BAD_VERSION, format!("{error}\n")),
        Err(error) => (FAILED, format!("{error}\n")),
    };
    stream.write_all(format!("{status}\n").as_bytes())?;
    stream.write_all(text.as_bytes())?;
    // Closing with bytes unread would reset the connection before the client has read why.
    if request.is_err_and(|error| !matches!(error, RequestError::Incomplete)) {
        stream.shutdown(Shutdown::Write)?;
        io::copy(&mut stream.take(MOST_DISCARDED), &mut io::sink())?;
    }
    Ok(())
}

fn answer(request: &Request) -> Reply {
    threads::attach_to(Group::System, Some(NAME.into()), true).map_err(|error| error.to_string())?;
    let mut reply = Ok(String::new());
    enter_current(|thread| {
        reply = operations::perform(thread, request);
        Ok(())
    });
    reply
}
