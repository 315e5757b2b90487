mod changes;
mod git;
mod revert;
mod rules;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use attain_protocol::{Change, TreeId};
use attain_snapshot::{Rules, Snapshots};
use tempfile::TempDir;

/// A workspace, with attain's data folder beside it.
struct Scene {
    root: TempDir,
    workspace: PathBuf,
    snapshots: Snapshots,
}

impl Scene {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let workspace = root.path().canonicalize().unwrap().join("work");
        fs::create_dir(&workspace).unwrap();
        Self { snapshots: Snapshots::new(&root.path().join("data"), &workspace), workspace, root }
    }

    /// Starts again as a new process would, in this folder.
    fn reopen(&mut self, folder: &str) {
        self.workspace = self.path(folder).canonicalize().unwrap();
        self.snapshots = Snapshots::new(&self.root.path().join("data"), &self.workspace);
    }

    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace.join(path)
    }

    fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn write_all(&self, paths: &[&str], contents: &str) {
        paths.iter().for_each(|path| self.write(path, contents));
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn sh(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.workspace).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.root.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.test");
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    fn scan(&self) -> TreeId {
        self.snapshots.scan(Rules::Current, &[]).unwrap().tree
    }

    fn rescan(&self, start: &TreeId) -> TreeId {
        self.snapshots.scan(Rules::Of(start), &[]).unwrap().tree
    }

    fn changed_since(&self, start: &TreeId) -> Vec<String> {
        lines(self.snapshots.changes(start, &self.rescan(start)).unwrap())
    }
}

fn lines(changes: Vec<Change>) -> Vec<String> {
    changes.iter().map(Change::to_string).collect()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

const NONE: [&str; 0] = [];
