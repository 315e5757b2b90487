//! attain's handle on the supervisor and its launchers.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::wire::{Line, SUPERVISOR_MARK, request_fork};
use crate::{Group, Sandbox};

/// How many launchers stay up with nothing to run, so that hundreds of idle sessions cost no processes.
const IDLE_LAUNCHERS: usize = 8;
/// macOS has no hard limit on open files, yet refuses a soft one above this.
const OPEN_MAX: u64 = 10_240;

/// The process that starts every child, and ends them all when attain is gone.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    program: PathBuf,
    /// The program as it was at first, where that can be run in its place.
    pinned: Option<File>,
    socket: Mutex<Option<Arc<UnixStream>>>,
    recent: Mutex<VecDeque<Arc<Launcher>>>,
}

/// A process inside a sandbox. It ends, with all that it started, when this is dropped.
pub(crate) struct Launcher {
    socket: UnixStream,
    /// A keeper with nothing beneath it, which spares the next request a fork.
    idle_keeper: Mutex<Option<UnixStream>>,
    _supervisor: Arc<UnixStream>,
}

/// A process inside a sandbox that waits for a request. It ends, with all that it started, when this is dropped.
pub(crate) struct Keeper {
    pub(crate) line: Line,
    launcher: Arc<Launcher>,
}

impl Keeper {
    /// For one that has said all that it had to say, and has no process left.
    pub(crate) fn save_for_later(self) {
        *self.launcher.idle_keeper.lock() = self.line.0.into_std().ok();
    }
}

impl Supervisor {
    /// `program` must call [`supervise_if_asked`](crate::supervise_if_asked) first. It is run when first needed.
    pub fn new(program: PathBuf) -> Self {
        // A running program cannot be written to, and this link follows it through a rename or an upgrade.
        let is_running = std::env::current_exe().is_ok_and(|running| running == program);
        let file = if is_running { "/proc/self/exe".as_ref() } else { program.as_path() };
        let pinned = cfg!(target_os = "linux").then(|| File::open(file).ok()).flatten();
        Self(Arc::new(Shared { program, pinned, socket: Mutex::default(), recent: Mutex::default() }))
    }

    pub fn group(&self) -> Group {
        Group::new(self.clone())
    }

    pub(crate) async fn keeper(&self, sandbox: &Sandbox) -> io::Result<Keeper> {
        let mut slot = sandbox.launcher().lock().await;
        if let Some(launcher) = slot.upgrade()
            && let Ok(keeper) = self.keeper_of(launcher).await
        {
            return Ok(keeper);
        }
        let launcher = Arc::new(self.launcher(sandbox).await?);
        *slot = Arc::downgrade(&launcher);
        self.keeper_of(launcher).await
    }

    async fn keeper_of(&self, launcher: Arc<Launcher>) -> io::Result<Keeper> {
        let idle = launcher.idle_keeper.lock().take().and_then(Line::resume);
        let line = if let Some(line) = idle { line } else { request_fork(&launcher.socket).await? };
        let mut recent = self.0.recent.lock();
        recent.retain(|other| !Arc::ptr_eq(other, &launcher));
        recent.push_front(launcher.clone());
        recent.truncate(IDLE_LAUNCHERS);
        Ok(Keeper { line, launcher })
    }

    async fn launcher(&self, sandbox: &Sandbox) -> io::Result<Launcher> {
        let mut supervisor = self.socket()?;
        let line = match request_fork(&supervisor).await {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.0.socket.lock().take_if(|socket| Arc::ptr_eq(socket, &supervisor));
                supervisor = self.socket()?;
                request_fork(&supervisor).await?
            }
            line => line?,
        };
        let entered = async { line.send(sandbox.setup(), &[]).await.and(line.answer().await) };
        entered.await.map_err(|error| io::Error::other(format!("cannot set up the sandbox: {error}")))?;
        Ok(Launcher { socket: line.0.into_std()?, idle_keeper: Mutex::default(), _supervisor: supervisor })
    }

    fn socket(&self) -> io::Result<Arc<UnixStream>> {
        let mut socket = self.0.socket.lock();
        if let Some(socket) = &*socket {
            return Ok(socket.clone());
        }
        let program = self.0.program.display();
        let started = self.start().map_err(|error| io::Error::other(format!("cannot run {program} again: {error}")))?;
        Ok(socket.insert(Arc::new(started)).clone())
    }

    fn start(&self) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let pinned = self.0.pinned.as_ref().map(|file| format!("/proc/self/fd/{}", file.as_raw_fd()).into());
        let mut child = std::process::Command::new::<PathBuf>(pinned.unwrap_or_else(|| self.0.program.clone()))
            .arg0("attain-supervisor")
            .env_clear()
            .env(SUPERVISOR_MARK, "1")
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        // Only now, so that the supervisor, and with it every command, keeps the limit that it had.
        raise_open_file_limit();
        std::thread::Builder::new().spawn(move || child.wait())?;
        Ok(ours)
    }
}

/// Each running command, session and connection holds a few files open.
pub fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(maximum.unwrap_or(OPEN_MAX)));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
}
