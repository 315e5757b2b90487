//! Walks a workspace and stores what is new in it.

use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustix::fs::FileType;
use rustix::io::Errno;

use crate::content::{self, Content, Source};
use crate::error::{Result, SnapshotError};
use crate::folder::{Folder, Status, as_path, is_gone, join};
use crate::git::{self, Repository};
use crate::rules::{self, Filter, Scope, Sight};
use crate::stat_cache::{Moment, Record, StatCache};
use crate::tree::{Encoded, Entry, Kind, Node};
use crate::vault::{Hash, Vault};

/// Each level holds a descriptor. A deeper folder counts as unreadable.
const MAX_DEPTH: usize = 128;
/// Threads repay their start only past this many names.
const NAMES_BEFORE_THREADS: usize = 1_000;
/// A folder of fewer files is not worth sharing out.
const FILES_TO_SHARE: usize = 256;
const MAX_THREADS: usize = 8;

pub(crate) struct Scan<'a> {
    workspace: &'a Path,
    vault: Mutex<&'a mut Vault>,
    filter: &'a Filter<'a>,
    /// The identities of attain's own folders.
    skipped: Vec<(u64, u64)>,
    began: Moment,
    names_met: AtomicUsize,
    pool: OnceLock<Option<ThreadPool>>,
    /// That of the repositories below the workspace's root.
    git_setup: Mutex<Vec<Entry>>,
}

/// The folder being scanned.
struct Place<'a> {
    folder: &'a Folder,
    path: &'a [u8],
    depth: usize,
    scope: Scope,
    cache: StatCache,
}

type Name = (Vec<u8>, bool);

struct Found {
    node: Node,
    record: Option<Record>,
}

impl From<Node> for Found {
    fn from(node: Node) -> Self {
        Self { node, record: None }
    }
}

impl<'a> Scan<'a> {
    pub(crate) fn new(workspace: &'a Path, vault: &'a mut Vault, filter: &'a Filter<'a>, skipped: &[&Path]) -> Self {
        Self {
            workspace,
            vault: Mutex::new(vault),
            filter,
            skipped: skipped
                .iter()
                .filter_map(|path| Some(Status::from(rustix::fs::stat(*path).ok()?).identity))
                .collect(),
            began: Moment::now(),
            names_met: AtomicUsize::new(0),
            pool: OnceLock::new(),
            git_setup: Mutex::default(),
        }
    }

    /// The hash of the root's listing, and the setup of nested repositories. `repository` is the root's own.
    pub(crate) fn run(
        self,
        root: &Folder,
        scope: Scope,
        repository: Option<&Repository>,
    ) -> Result<(Hash, Vec<Entry>)> {
        let names = root.names().map_err(|cause| SnapshotError::io(self.workspace, cause))?;
        let place = self.enter(root, b"", 0, scope, &names, repository)?;
        let (hash, _) = self.list(&place, names)?;
        Ok((hash, self.git_setup.into_inner()))
    }

    fn enter<'p>(
        &self,
        folder: &'p Folder,
        path: &'p [u8],
        depth: usize,
        mut scope: Scope,
        names: &[Name],
        repository: Option<&Repository>,
    ) -> Result<Place<'p>> {
        self.filter.enter(&mut scope, path, || rules::patterns(folder, has(names, b".gitignore"), repository));
        let cache = StatCache(self.vault.lock().stat_cache(path)?);
        Ok(Place { folder, path, depth, scope, cache })
    }

    /// Stores a folder's listing, and gives its hash and length.
    fn list(&self, place: &Place<'_>, names: Vec<Name>) -> Result<(Hash, usize)> {
        let found = self.map(&names, |name| self.look_at(place, name))?;
        let records = found.iter().filter_map(|found| found.as_ref()?.record).collect();
        let entries =
            names.into_iter().zip(found).filter_map(|((name, _), found)| Some(Entry { name, node: found?.node }));
        let entries: Vec<Entry> = entries.collect();
        let listing = Encoded::new(&entries);
        let cache = StatCache::new(&listing.top.hash, records);
        if cache != place.cache {
            let mut vault = self.vault.lock();
            if !place.cache.is_for(&listing.top.hash) {
                listing.store(&mut vault)?;
            }
            vault.set_stat_cache(place.path, &cache.0)?;
        }
        Ok((listing.top.hash, entries.len()))
    }

    /// Visits each name: on this thread while the tree looks small, and then on several.
    fn map<T: Send>(&self, names: &[Name], visit: impl Fn(&[u8]) -> Result<T> + Sync) -> Result<Vec<T>> {
        self.names_met.fetch_add(names.len(), Ordering::Relaxed);
        let is_worth_sharing = names.len() > FILES_TO_SHARE || names.iter().any(|(_, is_folder)| *is_folder);
        let mut results = Vec::with_capacity(names.len());
        for (done, (name, _)) in names.iter().enumerate() {
            if is_worth_sharing && let Some(pool) = self.pool() {
                let rest = pool.install(|| names[done..].par_iter().map(|(name, _)| visit(name)).collect::<Vec<_>>());
                return results.into_iter().map(Ok).chain(rest).collect();
            }
            results.push(visit(name)?);
        }
        Ok(results)
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let threads = std::thread::available_parallelism().ok()?.get().min(MAX_THREADS);
            ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build().ok()
        };
        (self.names_met.load(Ordering::Relaxed) > NAMES_BEFORE_THREADS)
            .then(|| self.pool.get_or_init(start).as_ref())?
    }

    fn look_at(&self, place: &Place<'_>, name: &[u8]) -> Result<Option<Found>> {
        if name == b".git" {
            return Ok(None);
        }
        let path = join(place.path, name);
        let status = match place.folder.status(name) {
            Ok(status) => status,
            Err(error) if is_gone(&error) => return Ok(None),
            // Its folder can be listed but not entered.
            Err(_) => return Ok(Some(Node { kind: Kind::Unreadable, mode: 0, hash: Hash::default() }.into())),
        };
        let found = match status.kind {
            FileType::Directory => self.subfolder(place, name, &path, status)?,
            FileType::RegularFile | FileType::Symlink if self.filter.file(&place.scope, &path) == Sight::Seen => {
                self.file(place, name, status)?.map(Some)
            }
            _ => Ok(None),
        };
        match found {
            Ok(found) => Ok(found),
            Err(error) if is_gone(&error) => Ok(None),
            Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM)) => {
                Err(SnapshotError::io(&self.workspace.join(as_path(&path)), error))
            }
            Err(_) => Ok(Some(content::unreadable(&status).into())),
        }
    }

    /// The inner error concerns this folder alone.
    fn subfolder(
        &self,
        parent: &Place<'_>,
        name: &[u8],
        path: &[u8],
        status: Status,
    ) -> Result<io::Result<Option<Found>>> {
        let holds = |file: &str| parent.folder.child(name).is_ok_and(|folder| folder.has(file));
        let sight = self.filter.folder(&parent.scope, path, holds);
        if sight == Sight::Hidden || self.skipped.contains(&status.identity) {
            return Ok(Ok(None));
        }
        if parent.depth == MAX_DEPTH {
            return Ok(Ok(Some(content::unreadable(&status).into())));
        }
        let (names, folder) = match parent.folder.child(name).and_then(|folder| Ok((folder.names()?, folder))) {
            Ok(opened) => opened,
            Err(error) => return Ok(Err(error)),
        };
        let mut scope = parent.scope.clone();
        scope.is_ignored = sight == Sight::Through;
        let repository = has(&names, b".git").then(|| self.nested_repository(&folder, path, &mut scope)).flatten();
        let place = self.enter(&folder, path, parent.depth + 1, scope, &names, repository.as_ref())?;
        let (hash, length) = self.list(&place, names)?;
        let node = Node { kind: Kind::Folder, mode: status.mode, hash };
        Ok(Ok((sight == Sight::Seen || length > 0).then(|| node.into())))
    }

    fn nested_repository(&self, folder: &Folder, path: &[u8], scope: &mut Scope) -> Option<Repository> {
        let location = self.workspace.join(as_path(path));
        let repository = Repository::at(folder, &location);
        let setup = git::setup(folder, &location, repository.as_ref(), self.workspace);
        self.git_setup.lock().extend(setup);
        repository.inspect(|repository| self.filter.track(scope, path, repository, b""))
    }

    /// The inner error concerns this file alone.
    fn file(&self, place: &Place<'_>, name: &[u8], status: Status) -> Result<io::Result<Found>> {
        let found = |status: &Status, hash| Found {
            node: content::node(status, hash),
            record: self.began.record(status, hash),
        };
        if let Some(hash) = place.cache.get(&status) {
            return Ok(Ok(found(&status, hash)));
        }
        let Content { node, status, source } = match content::read(place.folder, name, status) {
            Ok(content) => content,
            Err(error) => return Ok(Err(error)),
        };
        let mut vault = self.vault.lock();
        let hash = match source {
            _ if node.kind == Kind::TooLarge || !vault.admits(&node.hash, status.size)? => Ok(node.hash),
            Source::Bytes(bytes) => vault.put(&node.hash, &bytes).map(|()| Ok(node.hash))?,
            // The file may have changed since it was hashed, so what is stored names itself.
            Source::File(mut file) => {
                file.rewind().map_or_else(|error| Ok(Err(error)), |()| vault.put_stream(file.take(status.size)))?
            }
        };
        Ok(hash.map(|hash| found(&status, hash)))
    }
}

fn has(names: &[Name], name: &[u8]) -> bool {
    names.binary_search_by(|(known, _)| known.as_slice().cmp(name)).is_ok()
}
