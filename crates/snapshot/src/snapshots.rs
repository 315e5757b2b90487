//! The snapshots of one workspace.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use attain_protocol::{Change, TreeId};
use parking_lot::Mutex;

use crate::compare;
use crate::diff::{self, Difference};
use crate::error::{Result, SnapshotError};
use crate::folder::{Folder, show};
use crate::git::{self, Enclosing};
use crate::revert::{self, Reverted};
use crate::rules::{Filter, Matchers, Recorded};
use crate::scan::Scan;
use crate::tree::{self, DISK_LIMIT, Encoded, Root};
use crate::vault::{self, Vault};

/// Which ignore rules a scan applies.
#[derive(Clone, Copy, Debug)]
pub enum Rules<'a> {
    /// The ignore files as they are now. They are recorded with the tree.
    Current,
    /// Those recorded with that tree, so that editing an ignore file hides nothing.
    Of(&'a TreeId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scanned {
    pub tree: TreeId,
    /// The commit that git has checked out.
    pub head: Option<String>,
}

/// Every call blocks. Any number of these, in any number of processes, may share a workspace.
pub struct Snapshots {
    data: PathBuf,
    given_workspace: PathBuf,
    /// Resolved once, so that a link put in its place later leads nowhere.
    workspace: OnceLock<PathBuf>,
    vault: Mutex<Option<Vault>>,
    matchers: Matchers,
}

impl Snapshots {
    pub fn new(data: &Path, workspace: &Path) -> Self {
        Self {
            data: data.to_owned(),
            given_workspace: workspace.to_owned(),
            workspace: OnceLock::new(),
            vault: Mutex::default(),
            matchers: Matchers::default(),
        }
    }

    /// Stores the workspace as it is. A path that a pattern in `always` names outright counts even if it is ignored.
    pub fn scan(&self, rules: Rules<'_>, always: &[String]) -> Result<Scanned> {
        self.with_vault(|vault| vault.write(|vault| self.scan_into(vault, rules, always)))
    }

    fn scan_into(&self, vault: &mut Vault, rules: Rules<'_>, always: &[String]) -> Result<Scanned> {
        let (workspace, root) = (self.workspace(), self.open_workspace()?);
        let enclosing = Enclosing::find(workspace);
        let mut recorded = match rules {
            Rules::Current => Recorded::around(enclosing.as_ref(), &self.matchers),
            Rules::Of(tree) => tree::load(vault, &Root::load(vault, tree)?.rules)?,
        };
        recorded.name(always, workspace);
        let filter = match rules {
            Rules::Current => Filter::recording(&recorded, &self.matchers),
            Rules::Of(_) => Filter::replaying(&recorded, &self.matchers),
        };

        let mut scope = filter.root();
        let repository = enclosing.as_ref().and_then(|found| Some((found.repository.as_ref()?, &found.prefix)));
        if let Some((repository, prefix)) = repository {
            filter.track(&mut scope, b"", repository, prefix);
        }
        let own_repository = repository.filter(|(_, prefix)| prefix.is_empty()).map(|(repository, _)| repository);
        let scan = Scan::new(workspace, vault, &filter, &[&self.data, &self.data.join("snapshots")]);
        let (files, mut setup) = scan.run(&root, scope, own_repository)?;
        let met = filter.into_met();
        recorded.extend(met);

        if let Some(Enclosing { folder, path, repository, .. }) = &enclosing {
            setup.extend(git::setup(folder, path, repository.as_ref(), workspace));
        }
        setup.sort_by(|a, b| a.name.cmp(&b.name));
        setup.dedup_by(|a, b| a.name == b.name);
        let root = Root { files, rules: tree::store(vault, &recorded)?, git_setup: Encoded::new(&setup).store(vault)? };
        Ok(Scanned { tree: root.store(vault)?, head: repository.and_then(|(repository, _)| repository.head()) })
    }

    /// The files and links whose content or mode differs, sorted by path.
    pub fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        self.with_trees(from, to, |vault, from, to| compare::changes(vault, from.files, to.files))
    }

    /// The same for git's config and hooks, which are no part of [`Self::changes`] and are never reverted.
    pub fn git_setup_changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        self.with_trees(from, to, |vault, from, to| compare::changes(vault, from.git_setup, to.git_setup))
    }

    /// A unified diff of all changes, or of those in `only`. Long files are cut first, and each cut is marked.
    pub fn diff(&self, from: &TreeId, to: &TreeId, only: Option<&[Change]>, max_bytes: usize) -> Result<String> {
        let only: Option<HashSet<&str>> = only.map(|only| only.iter().map(|change| change.path.as_str()).collect());
        self.with_trees(from, to, |vault, from, to| {
            let (mut rules, mut differences) = (Vec::new(), Vec::new());
            for root in [&from, &to] {
                let recorded: Recorded = tree::load(vault, &root.rules)?;
                rules.push(recorded.has_names().then(|| recorded.without_names()));
            }
            compare::walk(vault, b"", [Some(from.files), Some(to.files)], &mut |path, pair| {
                if only.as_ref().is_none_or(|only| only.contains(show(path).as_str())) {
                    let hides = |rules| !Filter::replaying(rules, &self.matchers).would_see(path);
                    differences.push(Difference {
                        path: path.to_vec(),
                        pair,
                        is_private: rules.iter().flatten().any(hides),
                    });
                }
            })?;
            differences.sort_by(|a, b| a.path.cmp(&b.path));
            diff::render(vault, &differences, max_bytes)
        })
    }

    /// `None` where the tree has no such file, or its contents were not kept.
    pub fn text(&self, tree: &TreeId, path: &str) -> Result<Option<String>> {
        self.with_trees(tree, tree, |vault, tree, _| {
            let (mut pair, mut listings) = (compare::Pair::default(), [None, Some(tree.files)]);
            for name in path.split('/') {
                pair = compare::pairs(vault, listings)?.remove(name.as_bytes()).unwrap_or_default();
                listings = pair.listings();
            }
            match pair.to {
                Some(node) if node.kind == tree::Kind::File && vault.has(&node.hash)? => {
                    Ok(Some(String::from_utf8_lossy(&vault.get(&node.hash)?).into_owned()))
                }
                _ => Ok(None),
            }
        })
    }

    /// `path (why)` for each file whose contents were not kept. Changes to them are still noticed.
    pub fn left_out(&self, tree: &TreeId) -> Result<Vec<String>> {
        self.with_vault(|vault| {
            let (no_room, mut lines) = (vault.left_out()?, Vec::new());
            compare::walk(vault, b"", [None, Some(Root::load(vault, tree)?.files)], &mut |path, pair| {
                let why =
                    pair.to.and_then(|node| node.never_kept().or(no_room.contains(&node.hash).then_some(DISK_LIMIT)));
                lines.extend(why.map(|why| format!("{} ({why})", show(path))));
            })?;
            Ok(lines)
        })
    }

    /// Makes each path that differs as it is in `to`, if it is still as in `from`. It destroys only what is stored, so
    /// a revert the other way takes it back.
    pub fn revert(&self, from: &TreeId, to: &TreeId) -> Result<Reverted> {
        self.revert_until(from, to, i64::MAX)
    }

    /// For a `from` that was taken late: a file changed after `until_ns`, in Unix time, counts as changed since.
    pub fn revert_until(&self, from: &TreeId, to: &TreeId, until_ns: i64) -> Result<Reverted> {
        self.with_trees(from, to, |vault, from, to| {
            vault.sync()?;
            vault.write(|vault| {
                let rules: Recorded = tree::load(vault, &to.rules)?;
                let filter = (from.rules != to.rules).then(|| Filter::replaying(&rules, &self.matchers));
                revert::revert(vault, &self.open_workspace()?, from.files, to.files, filter.as_ref(), until_ns)
            })
        })
    }

    /// Deletes all snapshots of this workspace.
    pub fn clear(&self) -> Result<()> {
        let mut vault = self.vault.lock();
        *vault = None;
        let path = self.vault_path();
        vault::remove(&path).map_err(|cause| SnapshotError::io(&path, cause))
    }

    fn with_trees<T>(
        &self,
        from: &TreeId,
        to: &TreeId,
        work: impl FnOnce(&mut Vault, Root, Root) -> Result<T>,
    ) -> Result<T> {
        self.with_vault(|vault| {
            let (from, to) = (Root::load(vault, from)?, Root::load(vault, to)?);
            work(vault, from, to)
        })
    }

    fn with_vault<T>(&self, work: impl FnOnce(&mut Vault) -> Result<T>) -> Result<T> {
        let mut slot = self.vault.lock();
        let open = slot.take().filter(|vault| !vault.is_cleared());
        // It is out of its slot while in use, so that a panic closes it and frees its lock.
        let mut vault = open.map_or_else(|| Vault::open(&self.vault_path()), Ok)?;
        let result = work(&mut vault);
        *slot = vault.unless_crowded();
        result
    }

    fn vault_path(&self) -> PathBuf {
        let name = blake3::hash(self.workspace().as_os_str().as_bytes()).to_hex();
        self.data.join("snapshots").join(&name[..16])
    }

    /// A workspace that was deleted still has its snapshots.
    fn workspace(&self) -> &Path {
        self.workspace
            .get_or_init(|| self.given_workspace.canonicalize().unwrap_or_else(|_| self.given_workspace.clone()))
    }

    fn open_workspace(&self) -> Result<Folder> {
        Folder::open(self.workspace()).map_err(|cause| SnapshotError::io(self.workspace(), cause))
    }
}
