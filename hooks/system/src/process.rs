//! Handles inherited process state that would otherwise discard the hook's response.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Before `main`, Rust replaces a closed stdout with /dev/null, which would discard a deny and exit with 0. This
/// initializer runs earlier.
#[cfg(any(target_os = "linux", target_os = "macos"))]
#[allow(unsafe_code)]
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static DETECT_CLOSED_STDOUT: extern "C" fn() = {
    extern "C" fn record_stdout_state() {
        // SAFETY: this only reads a descriptor's flags.
        let flags = unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) };
        STDOUT_WAS_CLOSED.store(flags == -1, Ordering::Relaxed);
    }
    record_stdout_state
};

pub fn get_stdout() -> io::Result<io::Stdout> {
    match STDOUT_WAS_CLOSED.load(Ordering::Relaxed) {
        true => Err(io::Error::other("stdout is closed")),
        false => Ok(io::stdout()),
    }
}

/// Ignores SIGXFSZ. Under `ulimit -f`, appending to a log that exceeds the limit would kill the hook before it
/// responds. The write now fails as it does on a full disk.
#[allow(unsafe_code)]
pub fn ignore_file_size_signal() {
    // SAFETY: no handler is installed.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };
}
