//! A command that has started.

use std::path::PathBuf;
use std::pin::pin;
use std::time::{Duration, Instant};

use attain_protocol::Exit;
use tokio::net::unix::pipe;
use tokio::sync::{oneshot, watch};

use crate::supervisor::Keeper;
use crate::wire::Ended;

const KILLED: Exit = Exit::Code(128 + libc::SIGKILL);

#[derive(Clone, Debug, PartialEq)]
pub struct Finished {
    pub exit: Exit,
    /// The output as a terminal would leave it. If long, its head and more of its tail, with a mark at the cut.
    pub output: String,
    pub log: Option<PathBuf>,
    pub took: Duration,
}

/// A command whose output is being gathered. Dropping it ends the command and all that it started.
pub struct Running {
    handle: Handle,
    log: Option<PathBuf>,
}

impl Running {
    pub(crate) fn new(handle: Handle, log: Option<PathBuf>) -> Self {
        Self { handle, log }
    }

    /// Waits for the command itself. What it left in the background lives until the group ends.
    pub async fn wait(self) -> Finished {
        let Self { handle: Handle { mut ended, release }, log } = self;
        let (exit, output, took) = outcome(&mut ended, |ended| (ended.exit, ended.output.clone(), ended.took))
            .await
            .unwrap_or((KILLED, String::new(), Duration::ZERO));
        let _ = release.send(());
        Finished { exit, output, log, took }
    }
}

/// A command to talk to. Dropping it ends the command and all that it started.
pub struct Child {
    /// Absent if the command was given its input.
    pub stdin: Option<pipe::Sender>,
    pub stdout: Option<pipe::Receiver>,
    pub stderr: Option<pipe::Receiver>,
    pub(crate) handle: Handle,
}

impl Child {
    /// Can be cancelled, and called again.
    pub async fn wait(&mut self) -> Exit {
        outcome(&mut self.handle.ended, |ended| ended.exit).await.unwrap_or(KILLED)
    }

    /// Ends the command and all that it started, and waits for the command itself.
    pub async fn kill(self) {
        let Handle { mut ended, release } = self.handle;
        drop(release);
        outcome(&mut ended, |_| ()).await;
    }
}

async fn outcome<T>(ended: &mut watch::Receiver<Option<Ended>>, take: impl FnOnce(&Ended) -> T) -> Option<T> {
    ended.wait_for(Option::is_some).await.ok()?.as_ref().map(take)
}

pub(crate) struct Handle {
    ended: watch::Receiver<Option<Ended>>,
    /// Dropped, it ends the command's processes. Used, it leaves them to the group.
    release: oneshot::Sender<()>,
}

impl Handle {
    pub(crate) fn watch(keeper: Keeper, ending: watch::Receiver<()>) -> Self {
        let (report, ended) = watch::channel(None);
        let (release, released) = oneshot::channel();
        tokio::spawn(follow(keeper, report, released, ending));
        Self { ended, release }
    }
}

/// Holds the keeper, and with it the launcher, until the last of the command's processes is gone.
async fn follow(
    keeper: Keeper,
    report: watch::Sender<Option<Ended>>,
    released: oneshot::Receiver<()>,
    mut ending: watch::Receiver<()>,
) {
    let started = Instant::now();
    let is_keeper_free = {
        let mut gone = pin!(async {
            let lost =
                |_| Ended { exit: KILLED, output: String::new(), took: started.elapsed(), is_keeper_free: false };
            let ended = keeper.line.receive().await.map_or_else(lost, |(ended, _)| ended);
            let is_keeper_free = ended.is_keeper_free;
            report.send_replace(Some(ended));
            if !is_keeper_free {
                keeper.line.closed().await;
            }
            is_keeper_free
        });
        let finished = tokio::select! {
            is_keeper_free = &mut gone => Some(is_keeper_free),
            Err(_) = released => None,
            _ = ending.changed() => None,
        };
        if finished.is_none() {
            keeper.line.hang_up();
            gone.await;
        }
        finished == Some(true)
    };
    if is_keeper_free {
        keeper.save_for_later();
    }
}
