//! Signals, and waiting for a file or a child at once.

use std::mem::zeroed;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::{null, null_mut};
use std::time::Duration;

/// Longer waits are made in pieces, since `pselect` refuses huge ones.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Outlives the signals that end attain. A handler, unlike ignoring, is not passed on to commands.
pub(super) fn withstand() {
    extern "C" fn notice(_: libc::c_int) {}
    for signal in [libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGPIPE, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(signal, notice as *const () as libc::sighandler_t) };
    }
}

/// Keeps a child's end for the next [`wait_for`], so that none is missed between a check and the wait.
pub(super) fn hold_child_signals() {
    // SAFETY: the pointers are to live values.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &set_of(&[libc::SIGCHLD]), null_mut()) };
}

/// Commands inherit the mask, so it must be empty when one starts.
pub(super) fn release_all() {
    // SAFETY: the pointers are to live values.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &set_of(&[]), null_mut()) };
}

/// Waits for input, a signal or the timeout, and says which of the files have input.
pub(super) fn wait_for<const N: usize>(files: [Option<BorrowedFd>; N], timeout: Option<Duration>) -> [bool; N] {
    let fds = files.map(|file| file.map(|file| file.as_raw_fd()));
    let timeout = timeout.map(|timeout| timeout.min(LONGEST_WAIT));
    let timeout = timeout.map(|time| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos() as _ });
    let timeout = timeout.as_ref().map_or(null(), std::ptr::from_ref);
    let count = fds.iter().flatten().max().map_or(0, |highest| highest + 1);
    // SAFETY: the pointers are to live values, and a helper has too few files to outgrow an `fd_set`.
    unsafe {
        let mut set = zeroed();
        fds.iter().flatten().for_each(|fd| libc::FD_SET(*fd, &mut set));
        let ready = libc::pselect(count, &mut set, null_mut(), null_mut(), timeout, &set_of(&[]));
        fds.map(|fd| ready > 0 && fd.is_some_and(|fd| libc::FD_ISSET(fd, &set)))
    }
}

fn set_of(signals: &[libc::c_int]) -> libc::sigset_t {
    // SAFETY: `sigemptyset` makes a valid set of any bytes.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, *signal);
        }
        set
    }
}
