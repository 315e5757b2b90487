mod project;
mod settings;
mod user;

use std::fs;
use std::path::{Path, PathBuf};

use attain_config::{Config, ConfigError, Dirs, load, load_user};
use tempfile::TempDir;

/// A home for attain, and beside it a repository.
struct Scene {
    _root: TempDir,
    dirs: Dirs,
    repository: PathBuf,
}

impl Scene {
    fn new(user: impl AsRef<[u8]>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().canonicalize().unwrap();
        let dirs = Dirs { config: path.join("config"), data: path.join("data") };
        write(&dirs.config_file(), user);
        write(&path.join("repository/.git/HEAD"), "");
        Self { _root: root, dirs, repository: path.join("repository") }
    }

    fn with_project(&self, text: &str) -> Result<Config, ConfigError> {
        write(&self.repository.join(".attain/config.json"), text);
        load(&self.dirs, &self.repository)
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn parse(text: impl AsRef<[u8]>) -> Result<Config, ConfigError> {
    load_user(&Scene::new(text).dirs)
}
