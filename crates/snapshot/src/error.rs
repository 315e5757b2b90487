//! What can go wrong with snapshots, in words that say what to do.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

pub(crate) type Result<T, E = SnapshotError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("that snapshot of the workspace is no longer stored; start a new goal")]
    Gone,
    #[error("the disk that holds {} is full; free some space and try again", .0.display())]
    Full(PathBuf),
    #[error("the snapshots in {} are damaged; delete that folder, which loses only undo and old diffs", .0.display())]
    Damaged(PathBuf),
    #[error("the snapshots in {} were written by a newer attain; upgrade attain", .0.display())]
    Newer(PathBuf),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl SnapshotError {
    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full(path.to_owned()),
            _ => Self::Io { path: path.to_owned(), cause },
        }
    }

    pub(crate) fn database(path: &Path, cause: rusqlite::Error) -> Self {
        let index_cannot_grow = cause.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_IOERR_SHMSIZE);
        match cause.sqlite_error_code() {
            code if code == Some(ErrorCode::DiskFull) || index_cannot_grow => Self::Full(path.to_owned()),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(path.to_owned()),
            _ => Self::io(path, io::Error::other(cause)),
        }
    }
}
