//! Carries out one request at a time, and stays with a command until the last of its processes is gone.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use attain_protocol::Exit;
use rustix::process::{Pid, WaitOptions, test_kill_process_group, wait};

use super::capture::Capture;
use super::log::Log;
use super::{files, signals, tree};
use crate::command::{Executable, Launch};
use crate::wire::{Answer, Ended, Failure, Request, Tether};

/// Linux refuses an argument of 128 KiB, so a longer script goes in pieces that the shell joins.
const LONGEST_ARGUMENT: usize = 100_000;
const JOIN_AND_RUN: &str = r#"eval "set --;$(printf %s "$@")""#;
/// A command that prints less at once prints line by line. Its lines are left to gather, since waking for each costs
/// more than the command does.
const TRICKLE_BYTES: u64 = 4096;
const GATHERING: Duration = Duration::from_millis(1);

/// Fixed places come first, since `PATH` may name a folder that the agent can write to.
pub(super) fn find_shell() -> PathBuf {
    let folders = ["/bin", "/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
    let mut candidates = folders.into_iter().map(|folder| Path::new(folder).join("bash"));
    candidates.find(|bash| bash.exists()).unwrap_or_else(|| "/bin/sh".into())
}

pub(super) fn serve(tether: &Tether, shell: &Path) -> io::Result<()> {
    tree::adopt_orphans();
    loop {
        let (request, fds) = tether.receive()?;
        let started = match request {
            Request::Capture(launch) => captured(&launch, fds, shell),
            Request::Connect(launch) => Kept::start(&launch, fds, shell, None),
            Request::Open(path) => {
                match files::open(&path) {
                    Ok(file) => tether.send(&Answer::Ok(()), &[file.as_fd()]),
                    Err(error) => tether.answer(Err(error.into())),
                }
                continue;
            }
            Request::Replace(path) => {
                tether.answer(files::replace(&path, &tether.receive_bytes()?.0).map_err(Failure::from));
                continue;
            }
        };
        match started.map(|command| command.keep(tether)) {
            Ok(Next::Request) => {}
            Ok(Next::Exit) => return Ok(()),
            Err(failure) => tether.answer(Err(failure)),
        }
    }
}

/// What a keeper does after a command. Its exit tells attain that what the command left behind is gone too.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Request,
    Exit,
}

fn captured(launch: &Launch, mut fds: Vec<OwnedFd>, shell: &Path) -> Result<Kept, Failure> {
    let log = launch.log.clone().and_then(|path| Some(Log::new(path, fds.pop()?.into())));
    let (reader, writer) = io::pipe()?;
    fds.extend([writer.try_clone()?.into(), writer.into()]);
    Ok(Kept { capture: Capture::new(log), ..Kept::start(launch, fds, shell, Some(reader))? })
}

struct Kept {
    pid: Pid,
    started: Instant,
    deadline: Option<Instant>,
    /// Until every writer has closed it.
    output: Option<PipeReader>,
    capture: Capture,
    exit: Option<Exit>,
}

impl Kept {
    fn start(launch: &Launch, fds: Vec<OwnedFd>, shell: &Path, output: Option<PipeReader>) -> Result<Self, Failure> {
        let [stdin, stdout, stderr] = fds.try_into().map_err(|_| io::Error::from(rustix::io::Errno::MFILE))?;
        let folder = &launch.folder;
        std::env::set_current_dir(folder).map_err(|error| Failure::about(folder.display(), error))?;
        let mut command = command_line(&launch.what, shell);
        command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
        command.envs(launch.env.iter().map(|(name, value)| (name, value)));

        signals::release_all();
        let started = Instant::now();
        let child = command.spawn();
        signals::hold_child_signals();
        // An idle keeper must not keep a disk from being unmounted.
        let _ = std::env::set_current_dir("/");
        let child = child.map_err(|error| Failure::about(command.get_program().display(), error))?;
        let deadline = launch.timeout.and_then(|timeout| started.checked_add(timeout));
        Ok(Self { pid: Pid::from_child(&child), started, deadline, output, capture: Capture::new(None), exit: None })
    }

    fn keep(mut self, tether: &Tether) -> Next {
        tether.answer(Ok(()));
        let (mut reported, mut gathering) = (false, None);
        loop {
            let any_left = self.reap();
            match self.exit.filter(|_| !reported) {
                Some(exit) if !any_left => return self.report(exit, Next::Request, tether),
                Some(exit) => {
                    self.report(exit, Next::Exit, tether);
                    (reported, self.deadline) = (true, None);
                }
                None if !any_left => {
                    self.drain();
                    return Next::Exit;
                }
                None => {}
            }
            let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let output = self.output.as_ref().filter(|_| gathering.is_none()).map(AsFd::as_fd);
            let timeout = left.into_iter().chain(gathering.take()).min();
            let [hung_up, printed] = signals::wait_for([Some(tether.0.as_fd()), output], timeout);
            let timed_out = left.is_some_and(|left| left.is_zero());
            if hung_up || timed_out {
                self.end();
                let exit = if timed_out { Some(Exit::TimedOut) } else { self.exit };
                return exit.filter(|_| !reported).map_or(Next::Exit, |exit| self.report(exit, Next::Exit, tether));
            }
            match printed.then(|| self.drain()) {
                Some(0) => self.output = None,
                Some(1..TRICKLE_BYTES) => gathering = Some(GATHERING),
                _ => {}
            }
        }
    }

    fn end(&mut self) {
        self.capture.stamp();
        tree::end(self.pid, || {
            self.reap();
            self.drain();
        });
        self.capture.stamp();
    }

    /// Collects the children that have ended, and says whether any process is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.pid => {
                    let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                    self.exit = self.exit.or(status.exit_status().or(by_signal).map(Exit::Code));
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                // Where orphans are not adopted, the process group is what shows them.
                Err(_) => return test_kill_process_group(self.pid).is_ok(),
            }
        }
    }

    /// Takes what the pipe holds now and no more, since a process in the background may never stop writing.
    fn drain(&mut self) -> u64 {
        let Some(pipe) = &self.output else { return 0 };
        let waiting = rustix::io::ioctl_fionread(pipe).unwrap_or(0);
        self.capture.read(pipe, waiting);
        waiting
    }

    fn report(&mut self, exit: Exit, next: Next, tether: &Tether) -> Next {
        self.drain();
        let (output, took) = (self.capture.text(), self.started.elapsed());
        tether.send(&Ended { exit, output, took, is_keeper_free: next == Next::Request }, &[]);
        next
    }
}

fn command_line(what: &Executable, shell: &Path) -> Command {
    let (mut command, name);
    match what {
        Executable::Program(path, args) => {
            command = Command::new(path);
            command.args(args);
        }
        Executable::Script(script) => {
            (command, name) = (Command::new(shell), shell.file_name().unwrap_or_default());
            command.arg0(name).arg("-c");
            if script.len() <= LONGEST_ARGUMENT {
                command.arg(script);
            } else {
                let pieces = script.as_bytes().chunks(LONGEST_ARGUMENT);
                command.arg(JOIN_AND_RUN).arg(name).args(pieces.map(std::ffi::OsStr::from_bytes));
            }
        }
    }
    command
}
