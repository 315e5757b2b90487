//! The supervisor and its forks. None of them has a second thread, which is what makes forking sound.

mod capture;
mod files;
mod keeper;
mod log;
mod signals;
mod tree;

use std::io;
use std::os::fd::AsFd;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, wait};

pub use capture::OUTPUT_LIMIT;

use crate::wire::{SUPERVISOR_MARK, Setup, Tether};

/// If this process was started as the supervisor, serves and never returns. It is the first line of `main`.
pub fn supervise_if_asked() {
    if std::env::var_os(SUPERVISOR_MARK).is_some() {
        exit_after(supervise);
    }
}

fn supervise() -> io::Result<()> {
    // Away from the terminal, Ctrl-C reaches attain alone and no command can ask the user anything.
    let _ = setsid();
    signals::withstand();
    close_inherited_files();
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"attain-helper");
    let tether = Tether(io::stdin().as_fd().try_clone_to_owned()?.into());
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    serve_forks(tether, &launch)
}

fn launch(tether: Tether) -> io::Result<()> {
    let (Setup { variables, rules }, _) = tether.receive()?;
    if let Some(Err(error)) = rules.map(|rules| rules.enter()) {
        tether.answer(Err(error.into()));
        return Ok(());
    }
    tether.answer(Ok(()));
    for (name, _) in std::env::vars_os() {
        // SAFETY: there is no other thread.
        unsafe { std::env::remove_var(name) };
    }
    for (name, value) in variables {
        // SAFETY: as above.
        unsafe { std::env::set_var(name, value) };
    }
    let shell = keeper::find_shell();
    serve_forks(tether, &|tether| keeper::serve(&tether, &shell))
}

/// Forks for each socket that attain sends, until attain hangs up; then ends everything beneath this process.
fn serve_forks(tether: Tether, serve: &dyn Fn(Tether) -> io::Result<()>) -> io::Result<()> {
    tree::adopt_orphans();
    signals::hold_child_signals();
    let mut forks = Vec::new();
    loop {
        let [asked] = signals::wait_for([Some(tether.0.as_fd())], None);
        tend(&mut forks);
        if !asked {
            continue;
        }
        let Ok(next) = tether.next_fork() else { break };
        let Some(next) = next else { continue };
        // SAFETY: there is no other thread.
        match unsafe { libc::fork() } {
            0 => {
                drop(tether);
                exit_after(|| serve(next));
            }
            -1 => next.answer(Err(io::Error::last_os_error().into())),
            pid => forks.extend(Pid::from_raw(pid)),
        }
    }
    tree::outlast(|| tend(&mut forks));
    Ok(())
}

/// A command can signal the helpers in its sandbox. One that it stops goes on; one that it kills takes it along.
fn tend(forks: &mut Vec<Pid>) {
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
        let Some(index) = forks.iter().position(|fork| *fork == pid) else { continue };
        if status.stopped() {
            let _ = kill_process(pid, Signal::CONT);
            continue;
        }
        forks.swap_remove(index);
        if status.exit_status() != Some(0) {
            tree::kill_all_but(forks);
        }
    }
}

/// Whatever attain's own parent left open must not reach the sandbox.
fn close_inherited_files() {
    let names = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let fds: Vec<i32> = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in fds.into_iter().filter(|fd| *fd > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns these yet.
        unsafe { libc::close(fd) };
    }
}

fn exit_after(serve: impl FnOnce() -> io::Result<()>) -> ! {
    // A panic must not unwind into the frames of the process that this one was forked from.
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(serve));
    // SAFETY: `_exit` is always sound, and runs none of the handlers that a fork inherits.
    unsafe { libc::_exit(outcome.is_err().into()) }
}
