//! Becoming a session's owner, and what the owner alone may do.

use std::{fs, io};

use attain_protocol::{Record, SessionId, SessionSummary};
use rusqlite::params;
use tokio::sync::OnceCell;

use crate::database::{Json, make_private_folder, signed};
use crate::doorbell::Doorbell;
use crate::lock::Lock;
use crate::store::{list, not_found};
use crate::usage::{self, Scope};
use crate::{Store, StoreError, inbox};

/// Without vowels an id is never a command's name, and without `0`, `1` and `l` it is never misread.
const ID_ALPHABET: &[u8] = b"23456789bcdfghjkmnpqrstvwxz";
const ID_LENGTH: usize = 6;

/// The right to write a session's log. Dropping it lets another process take over.
pub struct Owner {
    pub(crate) store: Store,
    pub(crate) bell: OnceCell<Doorbell>,
    id: SessionId,
    _lock: Lock,
}

impl Store {
    /// A new session. It is listed once its first summary is appended.
    pub fn create(&self) -> Result<Owner, StoreError> {
        loop {
            let letters = (0..ID_LENGTH).map(|_| char::from(ID_ALPHABET[fastrand::usize(..ID_ALPHABET.len())]));
            let id = SessionId(letters.collect());
            if !self.folder(&id).exists()
                && !self.is_listed(&id)?
                && let Some(owner) = self.lock(&id)?
            {
                return Ok(owner);
            }
        }
    }

    /// `None` where the session has an owner, in this process or another.
    pub fn own(&self, id: &SessionId) -> Result<Option<Owner>, StoreError> {
        if !self.is_listed(id)? {
            return if self.is_owned(id) { Ok(None) } else { Err(not_found(&id.0)) };
        }
        let Some(owner) = self.lock(id)? else { return Ok(None) };
        // The last owner may have removed it meanwhile.
        if !self.is_listed(id)? {
            return Err(not_found(&id.0));
        }
        self.database().write(|db| inbox::settle(db, id))?;
        Ok(Some(owner))
    }

    pub fn is_owned(&self, id: &SessionId) -> bool {
        Lock::is_held(&self.lock_path(id))
    }

    fn lock(&self, id: &SessionId) -> Result<Option<Owner>, StoreError> {
        make_private_folder(&self.folder(id))?;
        let path = self.lock_path(id);
        let lock = Lock::take(&path).map_err(|cause| StoreError::io(&path, cause))?;
        Ok(lock.map(|lock| Owner { store: self.clone(), bell: OnceCell::new(), id: id.clone(), _lock: lock }))
    }

    fn is_listed(&self, id: &SessionId) -> Result<bool, StoreError> {
        self.database().read(|db| db.prepare_cached("SELECT 1 FROM sessions WHERE id = ?")?.exists([&id.0]))
    }
}

impl Owner {
    pub fn id(&self) -> &SessionId {
        &self.id
    }

    /// Stores all of this or none of it.
    pub fn append(&self, records: &[Record], summary: Option<&SessionSummary>) -> Result<(), StoreError> {
        self.store.database().write(|db| {
            let mut insert = db.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?;
            for record in records {
                insert.execute(params![self.id.0, signed(record.seq), Json(record)])?;
                usage::add(db, Scope::All, record)?;
            }
            summary.map_or(Ok(()), |summary| list(db, summary))
        })
    }

    /// Deletes the session's events and folder. Its spend stays in [`Store::usage`].
    pub fn remove(self) -> Result<(), StoreError> {
        // The files go first, to make room for the transaction on a full disk.
        self.empty_folder().map_err(|cause| StoreError::io(&self.store.folder(&self.id), cause))?;
        self.store.database().write(|db| {
            usage::keep(db, &self.id)?;
            inbox::settle(db, &self.id)?;
            db.execute("DELETE FROM events WHERE session = ?", [&self.id.0])?;
            db.execute("DELETE FROM sessions WHERE id = ?", [&self.id.0]).map(drop)
        })
    }

    /// Leaves only the lock.
    fn empty_folder(&self) -> io::Result<()> {
        let lock = self.store.lock_path(&self.id);
        for entry in fs::read_dir(self.store.folder(&self.id))? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else if entry.path() != lock {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // Nobody can open a session that was removed or never listed.
        if matches!(self.store.is_listed(&self.id), Ok(false)) {
            let _ = fs::remove_dir_all(self.store.folder(&self.id));
        }
    }
}
