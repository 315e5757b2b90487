//! The signals that ask attain to end.

use std::io;

use attain_session::Attain;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;

/// A process that a signal ended exits with this plus its number.
pub(crate) const SIGNALLED: u8 = 128;
pub(crate) const SIGINT: u8 = 2;

/// Listens from before any work starts, so that no signal finds the work unguarded.
pub(crate) struct Signals(Vec<(SignalKind, Signal)>);

impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        kinds
            .into_iter()
            .filter(|&kind| !is_ignored(kind))
            .map(|kind| Ok((kind, signal(kind)?)))
            .collect::<io::Result<_>>()
            .map(Self)
    }

    /// Acts on signals whatever the caller is doing, such as waiting to print. The first closes every session, and is
    /// passed on. A second ends the process.
    pub(crate) fn close_on_first(mut self, attain: Attain) -> watch::Receiver<Option<u8>> {
        let (first, passed_on) = watch::channel(None);
        tokio::spawn(async move {
            first.send_replace(Some(self.next().await));
            tokio::spawn(async move { attain.shutdown().await });
            self.unless_hurried(std::future::pending()).await;
        });
        passed_on
    }

    /// Waits for `closing`. At a signal, attain goes at once: the supervisor ends the children, and the log is whole.
    pub(crate) async fn unless_hurried(mut self, closing: impl Future<Output = ()>) {
        tokio::select! {
            () = closing => {}
            signal = self.next() => std::process::exit((SIGNALLED + signal).into()),
        }
    }

    pub(crate) async fn next(&mut self) -> u8 {
        let waits = self
            .0
            .iter_mut()
            .map(|(kind, signal)| Box::pin(async { signal.recv().await.map(|()| kind.as_raw_value()) }));
        futures::future::select_all(waits).await.0.map_or(SIGINT, |number| number as u8)
    }
}

/// `nohup attain run …` must outlive its terminal.
fn is_ignored(kind: SignalKind) -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, `sigaction` only fills in the old one, and all zeroes is a valid `sigaction`.
    kind == SignalKind::hangup()
        && unsafe {
            libc::sigaction(kind.as_raw_value(), std::ptr::null(), action.as_mut_ptr());
            action.assume_init().sa_sigaction == libc::SIG_IGN
        }
}
