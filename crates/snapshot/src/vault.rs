//! One workspace's contents by hash, in a SQLite file of their own.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, params};

use crate::error::{Result, SnapshotError};

pub(crate) type Hash = [u8; 32];

/// Contents are stored, and held in memory, in pieces of this size.
pub(crate) const CHUNK_BYTES: u64 = 256 << 10;
/// Small files are what people edit, so large ones stop being kept first.
const LIMIT_FOR_LARGE_FILES: u64 = 2 << 30;
const LIMIT: u64 = 4 << 30;
/// A first scan commits this often, which keeps SQLite's log short.
const BATCH_BYTES: u64 = 32 << 20;
const FORMAT: u32 = 1;
const MAX_KEPT_OPEN: usize = 32;

/// Each open vault of this process holds a clone, so that they can be counted.
static OPEN: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

pub(crate) struct Vault {
    path: PathBuf,
    /// Locked by whoever writes.
    folder: File,
    db: Connection,
    /// Measured at a transaction's first new content.
    space: Option<Space>,
    uncommitted: u64,
    open: Arc<()>,
}

#[derive(Clone, Copy)]
struct Space {
    used: u64,
    /// What the disk can spare.
    spare: u64,
}

impl Vault {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let folder = lock_folder(path).map_err(|cause| SnapshotError::io(path, cause))?;
        let connected = connect(&path.join("contents.db"));
        folder.unlock().map_err(|cause| SnapshotError::io(path, cause))?;
        match connected.map_err(|cause| SnapshotError::database(path, cause))? {
            (_, format) if format > FORMAT => Err(SnapshotError::Newer(path.to_owned())),
            (db, _) => Ok(Self { path: path.to_owned(), folder, db, space: None, uncommitted: 0, open: OPEN.clone() }),
        }
    }

    /// Whether another process removed this vault.
    pub(crate) fn is_cleared(&self) -> bool {
        !is_at(&self.folder, &self.path)
    }

    /// Runs `work` as the vault's only writer.
    pub(crate) fn write<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.folder.lock().map_err(|cause| SnapshotError::io(&self.path, cause))?;
        while self.is_cleared() {
            *self = Self::open(&self.path)?;
            self.folder.lock().map_err(|cause| SnapshotError::io(&self.path, cause))?;
        }
        (self.space, self.uncommitted) = (None, 0);
        let result = self.run("BEGIN").and_then(|()| work(self)).and_then(|done| self.run("COMMIT").map(|()| done));
        if !self.db.is_autocommit() {
            let _ = self.run("ROLLBACK");
        }
        self.folder.unlock().map_err(|cause| SnapshotError::io(&self.path, cause))?;
        result
    }

    /// An open vault holds 200 KiB and four files, which is most of what a session costs a busy server.
    pub(crate) fn unless_crowded(self) -> Option<Self> {
        if Arc::strong_count(&self.open) <= MAX_KEPT_OPEN {
            return Some(self);
        }
        // It will be opened again soon, and a checkpoint would wait for the disk each time.
        let _ = self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        None
    }

    /// Waits until all that is stored would survive a power cut.
    pub(crate) fn sync(&self) -> Result<()> {
        self.run("PRAGMA wal_checkpoint(PASSIVE)")
    }

    pub(crate) fn has(&self, hash: &Hash) -> Result<bool> {
        Ok(self.chunks(hash)?.is_some())
    }

    /// Stores what a snapshot cannot do without, whatever the limits.
    pub(crate) fn put(&mut self, hash: &Hash, bytes: &[u8]) -> Result<()> {
        if self.has(hash)? {
            return Ok(());
        }
        let chunk = self.add_chunk(bytes)?;
        self.name_chunks(hash, Some((chunk, chunk)))
    }

    /// Whether contents are new, and fit. Those that do not fit are noted as left out.
    pub(crate) fn admits(&mut self, hash: &Hash, size: u64) -> Result<bool> {
        if self.has(hash)? {
            return Ok(false);
        }
        let Space { used, spare } = self.space.map_or_else(|| self.measure(), Ok)?;
        let fits = size < spare && used + size <= if size > CHUNK_BYTES { LIMIT_FOR_LARGE_FILES } else { LIMIT };
        let taken = if fits { size } else { 0 };
        self.space = Some(Space { used: used + taken, spare: spare - taken });
        if !fits {
            self.name_chunks(hash, None)?;
        }
        Ok(fits)
    }

    /// Stores all that `source` gives, under the hash of just that. The inner error is the source's.
    pub(crate) fn put_stream(&mut self, mut source: impl Read) -> Result<io::Result<Hash>> {
        let (mut hasher, mut span, mut chunk) = (blake3::Hasher::new(), None, Vec::new());
        while span.is_none() || chunk.len() as u64 == CHUNK_BYTES {
            chunk.clear();
            if let Err(error) = source.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk) {
                return Ok(Err(error));
            }
            hasher.update(&chunk);
            let last = self.add_chunk(&chunk)?;
            span = Some((span.map_or(last, |(first, _)| first), last));
        }
        let hash = hasher.finalize().into();
        self.name_chunks(&hash, span).map(|()| Ok(hash))
    }

    /// Gives `sink` each piece in turn. Only a result of `Ok` vouches for them.
    pub(crate) fn stream(&self, hash: &Hash, mut sink: impl FnMut(&[u8])) -> Result<()> {
        let span = self.chunks(hash)?.ok_or(SnapshotError::Gone)?;
        let mut hasher = blake3::Hasher::new();
        self.sql(|db| {
            let mut query = db.prepare_cached("SELECT bytes FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id")?;
            let mut rows = query.query(span)?;
            while let Some(row) = rows.next()? {
                let chunk = row.get_ref(0)?.as_blob()?;
                hasher.update(chunk);
                sink(chunk);
            }
            Ok(())
        })?;
        if hasher.finalize() == *hash { Ok(()) } else { Err(self.damaged()) }
    }

    pub(crate) fn get(&self, hash: &Hash) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream(hash, |chunk| bytes.extend_from_slice(chunk))?;
        Ok(bytes)
    }

    /// The contents that there was no room for.
    pub(crate) fn left_out(&self) -> Result<HashSet<Hash>> {
        self.sql(|db| {
            db.prepare("SELECT hash FROM objects WHERE first IS NULL")?.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// A folder's stat cache, which is empty before its first scan.
    pub(crate) fn stat_cache(&self, folder: &[u8]) -> Result<Vec<u8>> {
        let query = "SELECT cache FROM stat_caches WHERE folder = ?";
        let cache = self.sql(|db| db.prepare_cached(query)?.query_row([folder], |row| row.get(0)).optional())?;
        Ok(cache.unwrap_or_default())
    }

    pub(crate) fn set_stat_cache(&self, folder: &[u8], cache: &[u8]) -> Result<()> {
        let upsert = "INSERT INTO stat_caches VALUES (?1, ?2) ON CONFLICT DO UPDATE SET cache = ?2";
        self.sql(|db| db.prepare_cached(upsert)?.execute([folder, cache]).map(drop))
    }

    pub(crate) fn damaged(&self) -> SnapshotError {
        SnapshotError::Damaged(self.path.clone())
    }

    fn chunks(&self, hash: &Hash) -> Result<Option<(i64, i64)>> {
        let query = "SELECT first, last FROM objects WHERE hash = ? AND first IS NOT NULL";
        self.sql(|db| db.prepare_cached(query)?.query_row([hash], |row| row.try_into()).optional())
    }

    fn add_chunk(&mut self, bytes: &[u8]) -> Result<i64> {
        self.uncommitted += bytes.len() as u64;
        self.sql(|db| db.prepare_cached("INSERT INTO chunks (bytes) VALUES (?)")?.insert([bytes]))
    }

    fn name_chunks(&mut self, hash: &Hash, span: Option<(i64, i64)>) -> Result<()> {
        let (first, last) = span.unzip();
        self.sql(|db| db.prepare_cached("REPLACE INTO objects VALUES (?, ?, ?)")?.execute(params![hash, first, last]))?;
        if self.uncommitted > BATCH_BYTES {
            self.uncommitted = 0;
            self.run("COMMIT; BEGIN")?;
        }
        Ok(())
    }

    fn measure(&self) -> Result<Space> {
        let pragma = |name| self.sql(|db| db.query_row(name, [], |row| row.get::<_, u32>(0))).map(u64::from);
        let disk = rustix::fs::fstatvfs(&self.folder).map_err(|cause| SnapshotError::io(&self.path, cause.into()))?;
        let (whole, free) = (disk.f_blocks.saturating_mul(disk.f_frsize), disk.f_bavail.saturating_mul(disk.f_frsize));
        // Contents pass through SQLite's log, and so are on the disk twice for a while. Some disks report no size.
        let spare = if whole == 0 { u64::MAX } else { free.saturating_sub((whole / 20).min(1 << 30)) / 2 };
        Ok(Space { used: pragma("PRAGMA page_count")? * pragma("PRAGMA page_size")?, spare })
    }

    fn run(&self, statements: &str) -> Result<()> {
        self.sql(|db| db.execute_batch(statements))
    }

    fn sql<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.db).map_err(|cause| SnapshotError::database(&self.path, cause))
    }
}

/// Deletes a vault, even a damaged one. It vanishes in one step, whenever this is cut short.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let _turn = lock_folder(path)?;
    let trash = path.with_extension("removed");
    if trash.exists() {
        fs::remove_dir_all(&trash)?;
    }
    fs::rename(path, &trash)?;
    fs::remove_dir_all(trash)
}

fn lock_folder(path: &Path) -> io::Result<File> {
    loop {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let folder = File::open(path)?;
        folder.lock()?;
        if is_at(&folder, path) {
            return Ok(folder);
        }
    }
}

fn is_at(folder: &File, path: &Path) -> bool {
    matches!((folder.metadata(), path.metadata()), (Ok(open), Ok(named)) if open.ino() == named.ino())
}

/// The connection, and the format that the file had.
fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(60))?;
    let format = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    if format == 0 {
        db.execute_batch(include_str!("vault.sql"))?;
    }
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608")?;
    Ok((db, format))
}
