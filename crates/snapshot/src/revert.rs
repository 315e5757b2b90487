//! Makes a workspace as another snapshot has it, wherever nobody changed it since.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::fchown;

use attain_protocol::Change;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawMode, fchmod, mkdirat, openat, renameat, symlinkat, unlinkat};

use crate::compare::{self, Pair};
use crate::content;
use crate::error::{Result, SnapshotError};
use crate::folder::{Folder, Status, is_gone, join, show};
use crate::rules::Filter;
use crate::tree::{Kind, Node};
use crate::vault::{Hash, Vault};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reverted {
    /// What the revert itself did to each file.
    pub restored: Vec<Change>,
    /// `path (why)` for each file that was left as it is.
    pub kept: Vec<String>,
}

/// Why a path stays as it is.
#[derive(Debug, thiserror::Error)]
enum Kept {
    #[error("changed since")]
    ChangedSince,
    #[error("contents not kept: {0}")]
    NotStored(&'static str),
    #[error("it was ignored then, and so may have existed")]
    Ignored,
    #[error("a folder with other files is in its place")]
    Occupied,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Vault(#[from] SnapshotError),
}

impl From<rustix::io::Errno> for Kept {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}

/// `rules` are those of the tree to go back to, where they differ from those of the other.
pub(crate) fn revert(
    vault: &Vault,
    root: &Folder,
    from: Hash,
    to: Hash,
    rules: Option<&Filter<'_>>,
    until_ns: i64,
) -> Result<Reverted> {
    let mut revert = Revert { vault, rules, until_ns, done: Reverted::default() };
    revert.folder(root, b"", [Some(from), Some(to)])?;
    revert.done.restored.sort_by(|a, b| a.path.cmp(&b.path));
    revert.done.kept.sort();
    Ok(revert.done)
}

struct Revert<'a> {
    vault: &'a Vault,
    rules: Option<&'a Filter<'a>>,
    until_ns: i64,
    done: Reverted,
}

impl Revert<'_> {
    fn folder(&mut self, folder: &Folder, path: &[u8], listings: [Option<Hash>; 2]) -> Result<()> {
        let mut pairs = Vec::from_iter(compare::pairs(self.vault, listings)?);
        // Where case is ignored, `Readme` must go before `README` can come back.
        pairs.sort_by_key(|(_, pair)| pair.to.is_some());
        for (name, pair) in pairs {
            let path = join(path, &name);
            // What goes, goes first: a file may be in a folder's place, or the other way round.
            let [from_folder, to_folder] = pair.listings().map(|listing| listing.is_some());
            if from_folder {
                self.subfolder(folder, &name, &path, pair)?;
            }
            self.leaf(folder, &name, &path, pair.leaves());
            if to_folder && !from_folder {
                self.subfolder(folder, &name, &path, pair)?;
            }
        }
        Ok(())
    }

    fn subfolder(&mut self, parent: &Folder, name: &[u8], path: &[u8], pair: Pair) -> Result<()> {
        let [from, to] = [pair.from, pair.to].map(|node| node.filter(|node| node.kind == Kind::Folder));
        // It gets its mode at once, since a second try after a kill would take it for the user's and leave it alone.
        let new_mode = to.filter(|_| from.is_none()).map(|to| to.mode | 0o700);
        let new_mode = new_mode.filter(|&mode| mkdirat(parent, name, as_mode(mode)).is_ok());
        let (status, folder) = match parent.child(name).and_then(|folder| Ok((folder.status(b".")?, folder))) {
            Ok(opened) => opened,
            Err(error) => return self.keep_all(path, pair, error),
        };
        // It may be read-only. If it is someone else's, each file reports that.
        let _ = set_mode(&folder, new_mode.unwrap_or(status.mode | 0o700));
        if new_mode.is_some() {
            adopt_owner(&folder, parent.status(b".").ok());
        }
        let result = self.folder(&folder, path, pair.listings());
        let is_untouched = new_mode.is_some() || from.is_some_and(|from| from.mode == status.mode);
        let _ = set_mode(&folder, to.filter(|_| is_untouched).map_or(status.mode, |to| to.mode));
        if to.is_none() {
            // This leaves a folder that still holds something.
            let _ = unlinkat(parent, name, AtFlags::REMOVEDIR);
        }
        result
    }

    /// Reports the files of a folder that cannot be entered.
    fn keep_all(&mut self, path: &[u8], pair: Pair, error: io::Error) -> Result<()> {
        let gone = is_gone(&error);
        let why = if gone { Kept::ChangedSince } else { Kept::Io(error) };
        compare::walk(self.vault, path, pair.listings(), &mut |path, pair| {
            if pair.to.is_some() || !gone {
                self.done.kept.push(format!("{} ({why})", show(path)));
            }
        })
    }

    fn leaf(&mut self, folder: &Folder, name: &[u8], path: &[u8], pair: Pair) {
        if pair.from == pair.to {
            return;
        }
        match self.replace(folder, name, path, pair) {
            Ok(true) => self.done.restored.push(pair.change(path)),
            Ok(false) => {}
            Err(why) => self.done.kept.push(format!("{} ({why})", show(path))),
        }
    }

    /// `false` where it was as wanted already, as after a revert that was cut short.
    fn replace(&self, folder: &Folder, name: &[u8], path: &[u8], pair: Pair) -> Result<bool, Kept> {
        if pair.is_opaque() {
            return Err(Kept::NotStored("unreadable"));
        }
        let status = status_of(folder, name)?;
        let holds_content = |status: &Status| matches!(status.kind, FileType::RegularFile | FileType::Symlink);
        let now = status.filter(holds_content).map(|status| content::read(folder, name, status)).transpose()?;
        let now = now.map(|content| content.node);
        if now == pair.to {
            return Ok(false);
        }
        if now != pair.from || status.is_some_and(|status| status.changed_ns > self.until_ns) {
            return Err(Kept::ChangedSince);
        }
        if status.is_some_and(|status| status.kind == FileType::Directory) {
            return Err(Kept::Occupied);
        }
        if pair.to.is_none() && self.rules.is_some_and(|rules| !rules.would_see(path)) {
            return Err(Kept::Ignored);
        }
        // The mode of a hard link is also that of another name, which may lie outside.
        if let (Some(from), Some(to), Some(Status { is_hard_linked: false, .. })) = (pair.from, pair.to, status)
            && (from.kind, from.hash) == (to.kind, to.hash)
        {
            return Ok(set_mode(folder.file(name)?.0, to.mode).map(|()| true)?);
        }
        for node in [pair.from, pair.to].into_iter().flatten() {
            node.not_kept(self.vault)?.map_or(Ok(()), |why| Err(Kept::NotStored(why)))?;
        }
        // What is about to be destroyed must be seen to come back whole.
        pair.from.map(|from| self.vault.stream(&from.hash, |_| {})).transpose()?;
        match pair.to {
            Some(to) => self.install(folder, name, to, status)?,
            None => is_still(folder, name, status).and_then(|()| Ok(unlinkat(folder, name, AtFlags::empty())?))?,
        }
        Ok(true)
    }

    /// Builds the file beside its place and renames it, so that it is never half there and nothing is written through
    /// a link.
    fn install(&self, folder: &Folder, name: &[u8], node: Node, old: Option<Status>) -> Result<(), Kept> {
        let draft = format!(".attain-{}", &blake3::Hash::from(node.hash).to_hex()[..32]);
        let remove_draft = || unlinkat(folder, &draft, AtFlags::empty());
        // A revert that was killed may have left it.
        let _ = remove_draft();
        let installed = self.build(folder, &draft, node, old).and_then(|()| is_still(folder, name, old));
        installed.and_then(|()| Ok(renameat(folder, &draft, folder, name)?)).inspect_err(|_| _ = remove_draft())
    }

    fn build(&self, folder: &Folder, name: &str, node: Node, old: Option<Status>) -> Result<(), Kept> {
        if node.kind == Kind::Link {
            return Ok(symlinkat(self.vault.get(&node.hash)?, folder, name)?);
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?);
        let mut written = Ok(());
        self.vault.stream(&node.hash, |chunk| {
            if written.is_ok() {
                written = file.write_all(chunk);
            }
        })?;
        written?;
        adopt_owner(&file, old.or_else(|| folder.status(b".").ok()));
        Ok(set_mode(&file, node.mode)?)
    }
}

fn status_of(folder: &Folder, name: &[u8]) -> io::Result<Option<Status>> {
    folder.status(name).map(Some).or_else(|error| if is_gone(&error) { Ok(None) } else { Err(error) })
}

fn is_still(folder: &Folder, name: &[u8], status: Option<Status>) -> Result<(), Kept> {
    if status_of(folder, name)? == status { Ok(()) } else { Err(Kept::ChangedSince) }
}

fn set_mode(file: impl AsFd, mode: u16) -> io::Result<()> {
    Ok(fchmod(file, as_mode(mode))?)
}

fn as_mode(mode: u16) -> Mode {
    Mode::from_raw_mode(mode as RawMode)
}

/// Keeps root from taking over a user's files. For anyone else this may fail, and the file is theirs.
fn adopt_owner(file: impl AsFd, like: Option<Status>) {
    if let Some(Status { owner: (user, group), .. }) = like {
        let _ = fchown(file, Some(user), Some(group));
    }
}
