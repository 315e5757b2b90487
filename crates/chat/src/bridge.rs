//! Runs one service's listener, and a conversation and a courier for each of its chats.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use attain_protocol::SessionFlags;
use attain_protocol::text::{REDACTED, one_line};
use attain_session::{Attain, BridgeConfig, Redactor};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::conversation::Conversation;
use crate::ledger::{self, Chat, Ledger};
use crate::narrator::Secrets;
use crate::service::{Pace, Service, Setback};
use crate::{Error, courier};

const NAMED_STRANGERS: usize = 20;

/// What all bridges share.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) attain: Attain,
    pub(crate) flags: SessionFlags,
    pub(crate) log: fn(&str),
    pub(crate) closing: CancellationToken,
}

pub(crate) struct Bridge<S: Service> {
    pub(crate) service: S,
    pub(crate) host: Host,
    pub(crate) folder: PathBuf,
    pub(crate) pace: Pace,
    allowed: Vec<String>,
    strangers: Mutex<HashSet<String>>,
    ledger: Mutex<Ledger<S::Memory>>,
    /// Held from a change of the ledger until it is on disk.
    storing: Arc<tokio::sync::Mutex<()>>,
    changes: watch::Sender<()>,
    file: PathBuf,
    _lock: File,
}

impl<S: Service> Bridge<S> {
    pub(crate) fn open(host: &Host, config: &BridgeConfig, service: S) -> Result<Self, Error> {
        let folder = config.folder.join(".").canonicalize();
        let folder = folder.map_err(|cause| Error::Folder { path: config.folder.clone(), cause })?;
        let file = ledger::path(&host.attain, S::NAME).with_extension("json");
        Ok(Self {
            _lock: ledger::lock(&file.with_extension("lock"))?,
            ledger: Mutex::new(ledger::read(&file)?.unwrap_or_default()),
            storing: Arc::default(),
            service,
            host: host.clone(),
            folder,
            pace: Pace(config.pace()),
            allowed: config.allow_users.clone(),
            strangers: Mutex::default(),
            changes: watch::Sender::new(()),
            file,
        })
    }

    /// Ends once the host is closing and every chat has been told what that did to its goal.
    pub(crate) async fn run(self) {
        let listen = async {
            if let Some(error) = self.host.closing.run_until_cancelled(self.service.listen(&self)).await {
                self.log(&format!("stopped. {error}"));
            }
        };
        futures::join!(listen, self.attend_chats());
        self.service.leave().await;
    }

    async fn attend_chats(&self) {
        let (mut chats, mut attended) = (FuturesUnordered::new(), HashSet::new());
        loop {
            let unattended = |ledger: &mut Ledger<_>| ledger.chats.keys().find(|id| !attended.contains(*id)).cloned();
            tokio::select! {
                id = self.when(unattended) => {
                    attended.insert(id.clone());
                    chats.push(self.attend(id));
                }
                Some(()) = chats.next() => {}
                () = self.host.closing.cancelled() => return chats.collect().await,
            }
        }
    }

    async fn attend(&self, chat: String) {
        let all_told = CancellationToken::new();
        let converse = async {
            Conversation::new(self, &chat).run().await;
            all_told.cancel();
        };
        futures::join!(converse, courier::run(self, &chat, &all_told));
    }

    /// A stranger's id is logged, since that is how the owner learns what to allow.
    pub(crate) fn hears(&self, user: &str) -> bool {
        let is_allowed = self.allowed.iter().any(|allowed| allowed == user);
        let mut strangers = self.strangers.lock();
        if !is_allowed && strangers.len() < NAMED_STRANGERS && strangers.insert(user.to_owned()) {
            self.log(&format!("ignoring user {}, who is not in `allowUsers`.", one_line(user, 80)));
        }
        is_allowed
    }

    pub(crate) fn secrets(&self, chat: &str) -> Secrets {
        let token = Redactor::new([("TOKEN".to_owned(), self.service.token())], &[]);
        let others = match self.read(|ledger| ledger.chats.get(chat)?.session.clone()) {
            Some(id) => self.host.attain.session_redactor(&id, &self.folder),
            None => self.host.attain.redactor(&self.folder),
        };
        Secrets([token, others])
    }

    pub(crate) fn log(&self, text: &str) {
        (self.host.log)(&format!("{}: {}", S::NAME, text.replace(&self.service.token(), REDACTED)));
    }

    /// Tries until the request gets an answer, good or bad.
    pub(crate) async fn persist<T, F>(&self, request: impl Fn() -> F) -> Result<T, Setback>
    where
        F: Future<Output = Result<T, Setback>>,
    {
        let mut failures = 0;
        loop {
            match request().await {
                Err(setback @ Setback::Passing(_)) => self.back_off(&mut failures, &setback).await,
                answer => return answer,
            }
        }
    }

    /// Only the first failure in a row is logged.
    pub(crate) async fn back_off(&self, failures: &mut u32, cause: &(impl std::fmt::Display + Sync)) {
        *failures += 1;
        if *failures == 1 {
            self.log(&format!("{cause}. Trying again."));
        }
        tokio::time::sleep(self.pace.backoff(*failures)).await;
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&mut Ledger<S::Memory>) -> T) -> T {
        look(&mut self.ledger.lock())
    }

    /// Sees no change that a crash could still undo.
    pub(crate) async fn read_stored<T>(&self, look: impl FnOnce(&mut Ledger<S::Memory>) -> T) -> T {
        let _stored = self.storing.lock().await;
        self.read(look)
    }

    pub(crate) async fn when<T>(&self, look: impl Fn(&mut Ledger<S::Memory>) -> Option<T>) -> T {
        let mut changes = self.changes.subscribe();
        loop {
            if let Some(found) = self.read_stored(&look).await {
                return found;
            }
            changes.changed().await.expect("the bridge holds the sender");
        }
    }

    /// Returns once the change is on disk, so that nothing is done that a restart would do again.
    pub(crate) async fn commit<T>(&self, change: impl FnOnce(&mut Ledger<S::Memory>) -> T) -> T {
        let storing = Arc::new(self.storing.clone().lock_owned().await);
        let (changed, mut failures) = (self.read(change), 0);
        loop {
            let (file, json, storing) = (self.file.clone(), self.read(|it| ledger::json(it)), storing.clone());
            // Waiting for the disk must not hold up the sessions, and a write keeps its turn if this future is dropped.
            let written = tokio::task::spawn_blocking(move || (ledger::write(&file, &json), storing).0);
            let Err(error) = written.await.expect("writing does not panic") else { break };
            self.back_off(&mut failures, &error.to_string().trim_end_matches('.')).await;
        }
        self.changes.send_replace(());
        changed
    }

    pub(crate) async fn commit_to<T>(&self, chat: &str, change: impl FnOnce(&mut Chat) -> T) -> T {
        self.commit(|ledger| change(ledger.chat(chat))).await
    }
}
