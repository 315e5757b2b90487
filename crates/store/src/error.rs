//! What can go wrong in the store, in words that say what to do.

use std::io;
use std::path::{Path, PathBuf};

use attain_protocol::SessionId;
use rusqlite::{ErrorCode, ffi};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("no session matches `{0}`; `attain sessions` lists them")]
    NotFound(String),
    #[error("`{prefix}` matches several sessions, such as {first} and {second}; give more of the id")]
    Ambiguous { prefix: String, first: SessionId, second: SessionId },
    #[error("the disk that holds {} is full; nothing stored is lost, so free some space and try again", .0.display())]
    Full(PathBuf),
    #[error("{} was written by a newer attain (format {found}; this one reads up to {known}); upgrade attain", path.display())]
    Newer { path: PathBuf, found: usize, known: usize },
    #[error("{} is damaged; restore it from a backup, or move it away to start with no sessions", .0.display())]
    Damaged(PathBuf),
    #[error("{} is held by another program; close that program and try again", .0.display())]
    Busy(PathBuf),
    #[error("cannot read an entry of {} ({cause}); if a newer attain wrote it, upgrade attain, else try `attain doctor --rebuild`", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error(
        "the log of session {0} cannot be read; if a newer attain wrote it, upgrade attain, else `attain sessions rm {0}` removes it"
    )]
    UnreadableLog(SessionId),
    #[error("cannot use {}: {cause}; check its permissions, or set ATTAIN_HOME to another folder", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot use {}: {cause}", path.display())]
    Database { path: PathBuf, cause: rusqlite::Error },
}

impl StoreError {
    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        let path = path.to_owned();
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full(path),
            _ => Self::Io { path, cause },
        }
    }

    pub(crate) fn database(path: &Path, cause: rusqlite::Error) -> Self {
        let path = path.to_owned();
        if let rusqlite::Error::FromSqlConversionFailure(_, _, cause) = cause {
            return Self::Unreadable { path, cause: cause.to_string() };
        }
        match cause.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full(path),
            // The log's index file could not grow.
            _ if cause.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_SHMSIZE) => Self::Full(path),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(path),
            Some(ErrorCode::DatabaseBusy) => Self::Busy(path),
            _ => Self::Database { path, cause },
        }
    }
}
