//! Follows a session's log from a position.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use attain_protocol::{Delta, Seq, SessionId, SessionSummary, Update};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::Instant;

use crate::driver::Handle;
use crate::{Attain, Error};

/// How often the log of a session that another process runs is read.
const POLL: Duration = Duration::from_millis(200);
const PAGE: usize = 256;

/// Holds up nobody: a reader that falls behind catches up from the store, and only misses deltas.
pub struct Subscription {
    attain: Attain,
    id: SessionId,
    /// The last record that was given out or is `ready`.
    position: Seq,
    ready: VecDeque<Update>,
    is_caught_up: bool,
    /// Whether no delta of this reply was missed. Text with a gap would be false, and could show half of a secret.
    follows_reply: bool,
    /// Kept here, so that a reader who keeps giving up on `next` does not keep putting it off.
    next_poll: Instant,
    live: Option<(Handle, Receiver<Update>)>,
    summary: Option<Arc<SessionSummary>>,
}

impl Subscription {
    pub(crate) fn new(attain: Attain, id: SessionId, position: Seq) -> Self {
        Self {
            attain,
            id,
            position,
            ready: VecDeque::new(),
            is_caught_up: false,
            follows_reply: false,
            next_poll: Instant::now(),
            live: None,
            summary: None,
        }
    }

    /// Cancel-safe. The first summary comes once the stored records are through. An error is final: the session was
    /// removed, or can store no more.
    pub async fn next(&mut self) -> Result<Update, Error> {
        loop {
            if let Some(update) = self.ready.pop_front() {
                return Ok(update);
            }
            if self.is_caught_up { self.wait().await? } else { self.catch_up()? }
        }
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        // Listening starts before reading, so that nothing falls between the two.
        self.live = self.attain.handle(&self.id).and_then(|handle| Some((handle.clone(), handle.subscribe()?)));
        self.follows_reply = false;
        let summary = Arc::new(self.attain.summary(&self.id)?);
        let records = self.attain.records(&self.id, self.position, PAGE)?;
        (self.is_caught_up, self.next_poll) = (records.len() < PAGE, Instant::now() + POLL);
        self.position = records.last().map_or(self.position, |record| record.seq);
        self.ready.extend(records.into_iter().map(|record| Update::Record(Arc::new(record))));
        if self.is_caught_up && self.summary.as_ref() != Some(&summary) {
            self.ready.push_back(Update::Summary(self.summary.insert(summary).clone()));
        }
        Ok(())
    }

    async fn wait(&mut self) -> Result<(), Error> {
        let Some((handle, updates)) = &mut self.live else {
            if let Some(cause) = self.attain.handle(&self.id).and_then(|handle| handle.failure()) {
                return Err(Error::Broken(cause));
            }
            tokio::time::timeout_at(self.next_poll, self.attain.0.opened.notified()).await.ok();
            self.is_caught_up = false;
            return Ok(());
        };
        match updates.recv().await {
            Ok(Update::Record(record)) if record.seq <= self.position => {}
            Ok(Update::Summary(summary))
                if self.summary.as_ref().is_some_and(|seen| seen.updated > summary.updated) => {}
            Ok(Update::Delta(Delta::Text(_) | Delta::Thinking(_))) if !self.follows_reply => {}
            Ok(update) => {
                match &update {
                    Update::Record(record) => self.position = record.seq,
                    Update::Summary(summary) => self.summary = Some(summary.clone()),
                    Update::Delta(_) => self.follows_reply = true,
                }
                self.ready.push_back(update);
            }
            Err(RecvError::Closed) if let Some(cause) = handle.failure() => return Err(Error::Broken(cause)),
            Err(RecvError::Lagged(_) | RecvError::Closed) => self.is_caught_up = false,
        }
        Ok(())
    }
}
