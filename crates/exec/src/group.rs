//! The processes of one session.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;

use crate::command::Executable;
use crate::process::Handle;
use crate::wire::Request;
use crate::{Child, Command, Finished, Running, Sandbox, Supervisor};

/// Starts a session's children. Dropping the last clone ends them all, daemons included.
#[derive(Clone)]
pub struct Group(Arc<Shared>);

struct Shared {
    supervisor: Supervisor,
    /// Each command holds a receiver until the last of its processes is gone.
    ending: Mutex<watch::Sender<()>>,
    files: tokio::sync::Mutex<()>,
}

impl Group {
    pub(crate) fn new(supervisor: Supervisor) -> Self {
        Self(Arc::new(Shared { supervisor, ending: Mutex::default(), files: Default::default() }))
    }

    /// Starts a command with no terminal, and gathers its standard output and error as one stream.
    pub async fn start(&self, sandbox: &Sandbox, command: Command) -> io::Result<Running> {
        let Command { mut launch, stdin } = command;
        if matches!(&launch.what, Executable::Script(script) if script.contains('\0')) {
            let advice = r"a command cannot hold a NUL byte; have printf '\0' write one";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, advice));
        }
        let mut fds = vec![stdin.map_or_else(|| Ok(File::open("/dev/null")?.into()), feed)?];
        // A full disk costs the log, not the command, which may be the one that frees some space.
        match launch.log.as_deref().map(create_log) {
            Some(Ok(log)) => fds.push(log.into()),
            _ => launch.log = None,
        }
        let log = launch.log.clone();
        Ok(Running::new(self.launch(sandbox, Request::Capture(launch), fds).await?, log))
    }

    pub async fn run(&self, sandbox: &Sandbox, command: Command) -> io::Result<Finished> {
        Ok(self.start(sandbox, command).await?.wait().await)
    }

    /// Starts a command to talk to through pipes.
    pub async fn spawn(&self, sandbox: &Sandbox, command: Command) -> io::Result<Child> {
        let (stdin, their_stdin) = match command.stdin {
            Some(bytes) => (None, feed(bytes)?),
            None => input_pipe().map(|(ours, theirs)| (Some(ours), theirs))?,
        };
        let ((stdout, their_stdout), (stderr, their_stderr)) = (output_pipe()?, output_pipe()?);
        let fds = vec![their_stdin, their_stdout, their_stderr];
        let handle = self.launch(sandbox, Request::Connect(command.launch), fds).await?;
        Ok(Child { stdin, stdout: Some(stdout), stderr: Some(stderr), handle })
    }

    async fn launch(&self, sandbox: &Sandbox, request: Request, fds: Vec<OwnedFd>) -> io::Result<Handle> {
        let ending = self.0.ending.lock().subscribe();
        let keeper = self.0.supervisor.keeper(sandbox).await?;
        keeper.line.send(&request, &fds).await?;
        drop(fds);
        match keeper.line.answer().await {
            // Silence is a command that killed its keeper at once, and shows as its exit status.
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
            _ => Ok(Handle::watch(keeper, ending)),
        }
    }

    /// Opens a file or folder for reading from inside the sandbox. A FIFO or a device does not block it.
    pub async fn open(&self, sandbox: &Sandbox, path: &Path) -> io::Result<File> {
        let keeper = self.0.supervisor.keeper(sandbox).await?;
        keeper.line.send(&Request::Open(path.into()), &[]).await?;
        let file = keeper.line.answer().await?.pop();
        keeper.save_for_later();
        file.map(File::from).ok_or_else(|| rustix::io::Errno::MFILE.into())
    }

    /// Writes a whole file from inside the sandbox, all or nothing. It makes the folders, and keeps mode and symlinks.
    pub async fn replace(&self, sandbox: &Sandbox, path: &Path, content: &[u8]) -> io::Result<()> {
        let keeper = self.0.supervisor.keeper(sandbox).await?;
        keeper.line.send(&Request::Replace(path.into()), &[]).await?;
        keeper.line.send_bytes(content, &[]).await?;
        keeper.line.answer().await.map(|_| keeper.save_for_later())
    }

    /// To hold from reading a file until replacing it, so that edits made side by side do not undo each other.
    pub async fn lock_files(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.0.files.lock().await
    }

    /// Ends everything started so far, and waits until it is gone.
    pub async fn end(&self) {
        let ending = std::mem::take(&mut *self.0.ending.lock());
        ending.send_replace(());
        ending.closed().await;
    }
}

fn create_log(path: &Path) -> io::Result<File> {
    let create = || File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(path);
    create().or_else(|error| {
        std::fs::create_dir_all(path.parent().ok_or(error)?)?;
        create()
    })
}

fn input_pipe() -> io::Result<(pipe::Sender, OwnedFd)> {
    let (theirs, ours) = io::pipe()?;
    Ok((pipe::Sender::from_owned_fd(ours.into())?, theirs.into()))
}

fn output_pipe() -> io::Result<(pipe::Receiver, OwnedFd)> {
    let (ours, theirs) = io::pipe()?;
    Ok((pipe::Receiver::from_owned_fd(ours.into())?, theirs.into()))
}

/// A pipe that gives these bytes and then ends. A command is free not to read them.
fn feed(bytes: Vec<u8>) -> io::Result<OwnedFd> {
    let (mut ours, theirs) = input_pipe()?;
    tokio::spawn(async move { ours.write_all(&bytes).await });
    Ok(theirs)
}
