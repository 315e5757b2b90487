//! The files that decide what git runs: its config and hooks.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::FileType;

use super::Repository;
use crate::content;
use crate::folder::{Folder, as_path};
use crate::tree::Entry;

/// `hooks` and `modules` count here only as links.
const FILES: [&str; 5] = ["config", "config.worktree", "commondir", "hooks", "modules"];
const MAX_DEPTH: usize = 16;

/// The setup of the `.git` in this folder. Each name is a path, relative where it lies in the workspace.
pub(crate) fn setup(folder: &Folder, path: &Path, repository: Option<&Repository>, workspace: &Path) -> Vec<Entry> {
    let mut setup = Setup { workspace, entries: Vec::new() };
    setup.add(folder, path, b".git");
    if let Some(repository) = repository {
        for git in repository.main.iter().chain([&repository.own]) {
            setup.add_git_folder(&git.folder, &git.path, 0);
        }
    }
    setup.entries
}

struct Setup<'a> {
    workspace: &'a Path,
    entries: Vec<Entry>,
}

impl Setup<'_> {
    fn add_git_folder(&mut self, git: &Folder, path: &Path, depth: usize) {
        for name in FILES {
            self.add(git, path, name.as_bytes());
        }
        if let Ok(hooks) = git.child(b"hooks") {
            for (name, _) in hooks.names().unwrap_or_default().iter().filter(|(name, _)| !name.ends_with(b".sample")) {
                self.add(&hooks, &path.join("hooks"), name);
            }
        }
        if let Ok(modules) = git.child(b"modules") {
            self.add_modules(&modules, &path.join("modules"), depth + 1);
        }
    }

    /// A submodule's name may have slashes, so its git folder lies at any depth.
    fn add_modules(&mut self, folder: &Folder, path: &Path, depth: usize) {
        if depth > MAX_DEPTH {
            return;
        }
        for (name, _) in folder.names().unwrap_or_default() {
            match folder.child(&name) {
                Ok(child) if child.has("HEAD") => self.add_git_folder(&child, &path.join(as_path(&name)), depth),
                Ok(child) => self.add_modules(&child, &path.join(as_path(&name)), depth + 1),
                Err(_) => self.add(folder, path, &name),
            }
        }
    }

    fn add(&mut self, folder: &Folder, path: &Path, name: &[u8]) {
        let Ok(status) = folder.status(name) else { return };
        if matches!(status.kind, FileType::RegularFile | FileType::Symlink) {
            let node =
                content::read(folder, name, status).map_or_else(|_| content::unreadable(&status), |read| read.node);
            let path = path.strip_prefix(self.workspace).unwrap_or(path).join(as_path(name));
            self.entries.push(Entry { name: path.as_os_str().as_bytes().to_vec(), node });
        }
    }
}
