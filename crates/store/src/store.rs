//! What any process may ask of the store.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use attain_protocol::text::one_line;
use attain_protocol::{Record, Seq, SessionId, SessionSummary};
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::{Database, Json, json, make_private_folder, signed};
use crate::{StoreError, usage};

/// The sessions of one data folder. Clones share a connection.
#[derive(Clone)]
pub struct Store {
    database: Arc<Database>,
    /// Canonical, so that each lock has one name.
    sessions: PathBuf,
}

impl Store {
    pub fn open(data: &Path) -> Result<Self, StoreError> {
        make_private_folder(data)?;
        let data = data.canonicalize().map_err(|cause| StoreError::io(data, cause))?;
        Ok(Self { database: Arc::new(Database::open(&data)?), sessions: data.join("sessions") })
    }

    /// The one session whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<SessionId, StoreError> {
        let start = prefix.trim().to_ascii_lowercase();
        let query = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || '~' AND ?1 != '' ORDER BY id LIMIT 2";
        let ids: Vec<SessionId> = self
            .database
            .read(|db| db.prepare(query)?.query_map([&start], |row| row.get(0).map(SessionId))?.collect())?;
        let mut ids = ids.into_iter();
        match (ids.next(), ids.next()) {
            (None, _) => Err(not_found(prefix)),
            (Some(first), Some(second)) => Err(StoreError::Ambiguous { prefix: start, first, second }),
            (Some(id), None) => Ok(id),
        }
    }

    pub fn summary(&self, id: &SessionId) -> Result<SessionSummary, StoreError> {
        let query = "SELECT summary FROM sessions WHERE id = ?";
        let summary = self.database.read(|db| db.prepare_cached(query)?.query_one([&id.0], json).optional())?;
        summary.ok_or_else(|| not_found(&id.0))
    }

    /// The sessions of one folder or of all, the latest updated first.
    pub fn sessions(&self, folder: Option<&Path>, limit: usize) -> Result<Vec<SessionSummary>, StoreError> {
        let query = match folder {
            Some(_) => "SELECT summary FROM sessions WHERE folder = ?1 ORDER BY updated DESC, rowid DESC LIMIT ?2",
            None => "SELECT summary FROM sessions ORDER BY updated DESC, rowid DESC LIMIT ?2",
        };
        let params = params![folder.map(|folder| folder.as_os_str().as_bytes()), signed(limit)];
        self.database.read(|db| db.prepare_cached(query)?.query_map(params, json)?.collect())
    }

    /// At most `limit` records that follow position `after`, in order.
    pub fn records(&self, id: &SessionId, after: Seq, limit: usize) -> Result<Vec<Record>, StoreError> {
        self.database.read(|db| records(db, id, after, limit))
    }

    /// The whole log but for tool calls and the bookkeeping of requests, which are most of it.
    pub fn outline(&self, id: &SessionId) -> Result<Vec<Record>, StoreError> {
        // A record's text starts with its type, so these need not be parsed.
        let query = r#"
            SELECT record FROM events WHERE session = ? AND record NOT GLOB '{"type":"tool_*'
                AND record NOT GLOB '{"type":"measured"*' AND record NOT GLOB '{"type":"reserved"*'
            ORDER BY seq"#;
        self.database.read(|db| db.prepare(query)?.query_map([&id.0], json)?.collect())
    }

    /// Makes the list of sessions and the spend anew from the log, and says how many sessions there are. Sessions may
    /// run meanwhile. One whose log cannot be read keeps its row, and is the error once the others are done.
    pub fn rebuild(&self, summarise: impl Fn(&SessionId, &[Record]) -> SessionSummary) -> Result<u64, StoreError> {
        let ids: Vec<SessionId> = self.database.write(|db| {
            db.execute("DELETE FROM sessions WHERE id NOT IN (SELECT session FROM events)", [])?;
            db.prepare("SELECT DISTINCT session FROM events")?.query_map([], |row| row.get(0).map(SessionId))?.collect()
        })?;
        let relist = |id: &SessionId| {
            let listed = self.database.write(|db| match records(db, id, 0, usize::MAX)? {
                // It was removed just now.
                records if records.is_empty() => Ok(0),
                records => list(db, &summarise(id, &records)).map(|()| 1),
            });
            listed.map_err(|error| match error {
                StoreError::Unreadable { .. } => StoreError::UnreadableLog(id.clone()),
                error => error,
            })
        };
        let listed: Vec<_> = ids.iter().map(relist).collect();
        self.database.write(usage::rebuild)?;
        listed.into_iter().sum()
    }

    /// The position of the last record, or 0.
    pub fn last_seq(&self, id: &SessionId) -> Result<Seq, StoreError> {
        let query = "SELECT coalesce(max(seq), 0) FROM events WHERE session = ?";
        self.database.read(|db| db.prepare_cached(query)?.query_one([&id.0], |row| row.get(0).map(i64::cast_unsigned)))
    }

    /// The session's own folder. Whatever the id holds, it lies in the data folder.
    pub fn folder(&self, id: &SessionId) -> PathBuf {
        self.sessions.join(id.0.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }

    pub(crate) fn lock_path(&self, id: &SessionId) -> PathBuf {
        self.folder(id).join("lock")
    }

    pub(crate) fn bell_path(&self, id: &SessionId) -> PathBuf {
        self.folder(id).join("bell")
    }

    pub(crate) fn database(&self) -> &Database {
        &self.database
    }
}

fn records(db: &Connection, id: &SessionId, after: Seq, limit: usize) -> rusqlite::Result<Vec<Record>> {
    let query = "SELECT record FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?";
    db.prepare_cached(query)?.query_map(params![id.0, signed(after), signed(limit)], json)?.collect()
}

pub(crate) fn list(db: &Connection, summary: &SessionSummary) -> rusqlite::Result<()> {
    let upsert = "
        INSERT INTO sessions VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET folder = ?2, updated = ?3, summary = ?4";
    let (folder, updated) = (summary.folder.as_os_str().as_bytes(), summary.updated.as_microsecond());
    db.prepare_cached(upsert)?.execute(params![summary.id.0, folder, updated, Json(summary)]).map(drop)
}

pub(crate) fn not_found(name: &str) -> StoreError {
    StoreError::NotFound(one_line(name, 60))
}
