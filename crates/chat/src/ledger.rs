//! All that a bridge must still know after a crash. It is one file, replaced in one step.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use attain_protocol::{Seq, SessionId};
use attain_session::Attain;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

const REMEMBERED_IDS: usize = 500;
const EDITABLE_MESSAGES: usize = 64;
const MAX_OUTBOX: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ledger<Memory> {
    pub(crate) memory: Memory,
    pub(crate) chats: BTreeMap<String, Chat>,
    /// The ids of the latest messages, since a service may deliver one again.
    seen: VecDeque<String>,
}

/// A channel, thread or direct chat.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Chat {
    pub(crate) session: Option<SessionId>,
    /// The outbox has had all that is to be told of the session's log up to here.
    pub(crate) position: Seq,
    /// Chosen in a session that was still empty, and so may vanish.
    pub(crate) model: Option<String>,
    /// How many messages have come in.
    pub(crate) heard: u64,
    pub(crate) inbox: VecDeque<String>,
    /// The message that the session is being given. Found here at the start, it may or may not have run.
    pub(crate) taking: Option<String>,
    pub(crate) outbox: VecDeque<Outgoing>,
    /// The key of the goal's status message.
    pub(crate) status: Option<Key>,
    /// The service's ids of the latest messages.
    posted: VecDeque<(Key, String)>,
    /// What the service wants to see on a reply.
    pub(crate) reply_token: String,
    /// The sends that are left until the user writes again, where the service counts them.
    pub(crate) allowance: Option<usize>,
}

/// Names a message before the service does, so that sending it twice shows it once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Key(pub(crate) u64);

impl Key {
    pub(crate) fn new() -> Self {
        Self(fastrand::u64(..))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outgoing {
    pub(crate) key: Key,
    /// Redacted, and short enough to send.
    pub(crate) text: String,
    pub(crate) weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Weight {
    /// A goal's progress, which rings no bell.
    Quiet,
    Ordinary,
    /// An outcome or a question.
    Vital,
}

impl<Memory> Ledger<Memory> {
    pub(crate) fn has_seen(&self, id: &str) -> bool {
        self.seen.iter().any(|seen| seen == id)
    }

    /// The chat of a message that has not been here before.
    pub(crate) fn admit(&mut self, chat: &str, id: &str) -> Option<&mut Chat> {
        if self.has_seen(id) {
            return None;
        }
        self.seen.truncate(REMEMBERED_IDS - 1);
        self.seen.push_front(id.to_owned());
        let chat = self.chat(chat);
        chat.heard += 1;
        Some(chat)
    }

    pub(crate) fn chat(&mut self, id: &str) -> &mut Chat {
        self.chats.entry(id.to_owned()).or_default()
    }
}

impl Chat {
    pub(crate) fn receive(&mut self, text: &str, has_attachment: bool) {
        let has_text = !text.trim().is_empty();
        if has_attachment {
            self.note("attain reads only text here, so the attachment was left out.".into());
        } else if !has_text {
            self.note("attain reads only text that you type, and found none. `/help` lists the commands.".into());
        }
        self.inbox.extend(has_text.then(|| text.to_owned()));
    }

    pub(crate) fn note(&mut self, text: String) {
        self.put(Outgoing { key: Key::new(), text, weight: Weight::Ordinary });
    }

    /// Queues a message, or a new text for the one with the same key.
    pub(crate) fn put(&mut self, message: Outgoing) {
        match self.outbox.iter_mut().find(|queued| queued.key == message.key) {
            Some(queued) => *queued = message,
            None => self.outbox.push_back(message),
        }
        if self.outbox.len() > MAX_OUTBOX {
            let least = self.outbox.iter().zip(0..).map(|(queued, index)| (queued.weight, index)).min();
            least.and_then(|(_, index)| self.outbox.remove(index));
        }
    }

    pub(crate) fn id_of(&self, key: Key) -> Option<String> {
        self.posted.iter().find(|(posted, _)| *posted == key).map(|(_, id)| id.clone())
    }

    /// A newer text that was queued meanwhile stays queued.
    pub(crate) fn delivered(&mut self, message: &Outgoing, id: Option<String>) {
        self.outbox.retain(|queued| queued != message);
        self.allowance = self.allowance.map(|left| left.saturating_sub(1));
        self.posted.retain(|(key, _)| *key != message.key);
        self.posted.extend(id.map(|id| (message.key, id)));
        if self.posted.len() > EDITABLE_MESSAGES {
            self.posted.remove(usize::from(Some(self.posted[0].0) == self.status));
        }
    }
}

pub(crate) fn path(attain: &Attain, name: &str) -> PathBuf {
    attain.data_folder().join("chat").join(name.to_lowercase())
}

/// Held for as long as the file is open.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let open = || folder_of(path).and_then(|_| File::options().create(true).append(true).mode(0o600).open(path));
    let file = open().map_err(|cause| Error::File { path: path.to_owned(), cause })?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(fs::TryLockError::WouldBlock) => Err(Error::RunsElsewhere),
        Err(fs::TryLockError::Error(cause)) => Err(Error::File { path: path.to_owned(), cause }),
    }
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|cause| Error::Damaged { path: path.to_owned(), cause }),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::File { path: path.to_owned(), cause }),
    }
}

pub(crate) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every map has text or numbers for keys")
}

/// For the owner's eyes only, and on the disk when this returns.
pub(crate) fn write(path: &Path, json: &[u8]) -> Result<(), Error> {
    let replace = || {
        let folder = folder_of(path)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(json)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        File::open(folder)?.sync_all()
    };
    replace().map_err(|cause| Error::File { path: path.to_owned(), cause })
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map(|()| folder)
}
