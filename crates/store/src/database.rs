//! Opens, migrates and guards the SQLite file.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, FileControl, OpenFlags, ToSql, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::StoreError;

/// The format's number is the count of these that a file has had. A released one never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Database {
    path: PathBuf,
    connection: Mutex<Connection>,
    access: Access,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    ReadWrite,
    /// The disk had no room for the log's index, which writers share.
    ReadOnly,
}

impl Database {
    pub(crate) fn open(data: &Path) -> Result<Self, StoreError> {
        let path = data.join("attain.db");
        // SQLite does not queue those who switch a new file to WAL at the same time.
        let turn = File::open(data).and_then(|folder| folder.lock().map(|()| folder));
        let turn = turn.map_err(|cause| StoreError::io(data, cause))?;
        let opened = match connect(&path) {
            Ok(connection) => Ok((connection, Access::ReadWrite)),
            Err(full @ StoreError::Full(_)) => connect_read_only(&path).map(|c| (c, Access::ReadOnly)).ok_or(full),
            Err(error) => Err(error),
        };
        // Closing is not enough: a child that is just being started shares the descriptor.
        turn.unlock().map_err(|cause| StoreError::io(data, cause))?;
        let (connection, access) = opened?;
        Ok(Self { path, connection: Mutex::new(connection), access })
    }

    pub(crate) fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        query(&self.connection.lock()).map_err(|cause| StoreError::database(&self.path, cause))
    }

    /// Runs `change` in one transaction.
    pub(crate) fn write<T>(&self, change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        if self.access == Access::ReadOnly {
            return Err(StoreError::Full(self.path.clone()));
        }
        self.read(|connection| transact(connection, change))
    }
}

fn transact<T>(
    connection: &Connection,
    change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    let result = change(&transaction)?;
    transaction.commit()?;
    Ok(result)
}

fn connect(path: &Path) -> Result<Connection, StoreError> {
    // SQLite gives its side files the mode of this one. An existing file is left closed, since closing any descriptor
    // of it drops all the locks that this process has on it.
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => return Err(StoreError::io(path, cause)),
        _ => {}
    }
    let failed = |cause| StoreError::database(path, cause);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags).map_err(failed)?;
    let found = configure(&connection).map_err(failed)?;
    if found > MIGRATIONS.len() {
        return Err(StoreError::Newer { path: path.to_owned(), found, known: MIGRATIONS.len() });
    }
    migrate(&connection, found).map_err(failed)?;
    Ok(connection)
}

/// Sets the connection up, and gives the file's format.
fn configure(connection: &Connection) -> rusqlite::Result<usize> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(32);
    // With the side files left in place, the log can be read on a disk too full to make them.
    connection.file_control(None::<&str>, FileControl::PersistWal(&mut 1))?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608")?;
    format(connection)
}

fn format(connection: &Connection) -> rusqlite::Result<usize> {
    connection.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0)).map(|format| format as usize)
}

fn migrate(connection: &Connection, found: usize) -> rusqlite::Result<()> {
    if found == MIGRATIONS.len() {
        return Ok(());
    }
    if found == 0 {
        // An empty file has nothing to lose, so it is set up without waiting for the disk.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL")?;
    }
    transact(connection, |transaction| {
        MIGRATIONS[found..].iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))
    })?;
    connection.execute_batch("PRAGMA synchronous = NORMAL")
}

/// A connection that keeps the log's index in memory. Only a URI can ask for that.
fn connect_read_only(path: &Path) -> Option<Connection> {
    let escaped: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("file:{escaped}?readonly_shm=1"), flags).ok()?;
    (format(&connection).ok()? == MIGRATIONS.len()).then_some(connection)
}

/// Makes a folder, and its missing parents, for the user alone.
pub(crate) fn make_private_folder(path: &Path) -> Result<(), StoreError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|cause| StoreError::io(path, cause))
}

/// SQLite's integers are signed.
pub(crate) fn signed(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// A value in a column of JSON text.
pub(crate) struct Json<T>(pub(crate) T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let text = serde_json::to_string(&self.0);
        text.map(ToSqlOutput::from).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// The first column of a row, read as JSON.
pub(crate) fn json<T: DeserializeOwned>(row: &rusqlite::Row<'_>) -> rusqlite::Result<T> {
    row.get(0).map(|Json(value)| value)
}
