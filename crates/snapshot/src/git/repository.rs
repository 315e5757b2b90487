//! Finds a working tree's git folders, and reads HEAD.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::folder::{Folder, as_path};

const MAX_PACKED_REFS_BYTES: u64 = 256 << 20;

pub(super) struct GitFolder {
    pub(super) folder: Folder,
    pub(super) path: PathBuf,
}

impl GitFolder {
    fn open(path: &Path) -> Option<Self> {
        let folder = Folder::open(path).ok().filter(|folder| folder.has("HEAD"))?;
        Some(Self { folder, path: path.to_owned() })
    }
}

pub(crate) struct Repository {
    /// It holds HEAD and the index.
    pub(super) own: GitFolder,
    /// A linked worktree's main repository, which holds the rest.
    pub(super) main: Option<GitFolder>,
}

impl Repository {
    /// The repository whose `.git` is in this folder.
    ///
    /// Anyone can plant a `.git` file, so one counts only if the folder that it names points back here.
    pub(crate) fn at(folder: &Folder, path: &Path) -> Option<Self> {
        let dot_git = path.join(".git");
        if let Ok(folder) = folder.child(b".git") {
            return Some(Self { own: GitFolder { folder, path: dot_git }, main: None });
        }
        let resolve = |from: &Path, target: &str| from.join(target.trim().trim_matches('"')).canonicalize().ok();
        let own = GitFolder::open(&resolve(path, folder.text(".git")?.strip_prefix("gitdir:")?)?)?;
        if let Some(back) = own.folder.text("gitdir") {
            let worktrees = own.path.parent().filter(|parent| parent.ends_with("worktrees"))?;
            let main = GitFolder::open(worktrees.parent()?)?;
            return (resolve(&own.path, &back)? == dot_git).then_some(Self { own, main: Some(main) });
        }
        // A submodule's config names its working tree.
        let config = own.folder.text("config")?;
        let back = config.lines().find_map(|line| line.trim().strip_prefix("worktree")?.trim().strip_prefix('='))?;
        (resolve(&own.path, back)? == path).then_some(Self { own, main: None })
    }

    fn shared(&self) -> &Folder {
        &self.main.as_ref().unwrap_or(&self.own).folder
    }

    pub(crate) fn excludes(&self) -> Option<String> {
        self.shared().text("info/exclude")
    }

    pub(crate) fn index(&self) -> Option<File> {
        self.own.folder.file_below("index")
    }

    /// The commit that is checked out.
    pub(crate) fn head(&self) -> Option<String> {
        let mut value = self.own.folder.text("HEAD")?;
        // As far as git follows symbolic references.
        for _ in 0..5 {
            let Some(name) = value.strip_prefix("ref:").map(str::trim) else { break };
            value = self.shared().text(name).or_else(|| self.packed(name))?;
        }
        let id = value.trim();
        ([40, 64].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.to_owned())
    }

    fn packed(&self, name: &str) -> Option<String> {
        let lines = BufReader::new(self.shared().file_below("packed-refs")?.take(MAX_PACKED_REFS_BYTES)).split(b'\n');
        let mut lines = lines.map_while(Result::ok);
        lines.find_map(|line| String::from_utf8(line.strip_suffix(name.as_bytes())?.strip_suffix(b" ")?.to_vec()).ok())
    }
}

/// The nearest folder with a `.git`, from the workspace up.
pub(crate) struct Enclosing {
    pub(crate) folder: Folder,
    pub(crate) path: PathBuf,
    pub(crate) repository: Option<Repository>,
    /// The workspace's path from there.
    pub(crate) prefix: Vec<u8>,
}

impl Enclosing {
    pub(crate) fn find(workspace: &Path) -> Option<Self> {
        let path = workspace.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok())?;
        let folder = Folder::open(path).ok()?;
        let prefix = workspace.strip_prefix(path).ok()?.as_os_str().as_bytes().to_vec();
        Some(Self { repository: Repository::at(&folder, path), folder, path: path.to_owned(), prefix })
    }

    /// The patterns from above the workspace, the weakest first, each with the workspace's path from there.
    pub(crate) fn ignore_files(&self) -> Vec<(Vec<u8>, String)> {
        let mut files = Vec::new();
        if self.prefix.is_empty() {
            return files;
        }
        files.extend(self.repository.as_ref().and_then(Repository::excludes).map(|text| (self.prefix.clone(), text)));
        let (mut path, mut rest) = (self.path.clone(), self.prefix.as_slice());
        for name in self.prefix.split(|&byte| byte == b'/') {
            let text = Folder::open(&path).ok().and_then(|folder| folder.text(".gitignore"));
            files.extend(text.map(|text| (rest.to_vec(), text)));
            path.push(as_path(name));
            rest = rest.get(name.len() + 1..).unwrap_or_default();
        }
        files
    }
}
