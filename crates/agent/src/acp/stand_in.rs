//! A folder that stands in for an agent's login folder.
//!
//! The real one holds settings with hooks, which the user's next session would run unconfined. So the agent writes to
//! a folder of the session's instead, furnished with copies of its settings and a link to its login.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use attain_config::Env;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::known::{Home, Known};

const MAX_LOGIN_BYTES: u64 = 1 << 20;

/// Agents that run side by side may share a stand-in.
static FURNISHING: Mutex<()> = Mutex::new(());

pub struct StandIn {
    home: &'static Home,
    key_logins: Vec<&'static str>,
    /// What the agent's variable would name, and what it names instead.
    real_root: PathBuf,
    root: PathBuf,
}

impl StandIn {
    pub(super) fn new(Known { home, key_logins, .. }: &'static Known, env: &Env, root: PathBuf) -> Option<Self> {
        let usual = || Some(Path::new(env.get("HOME")?).join(home.usual));
        let real_root = env.get(home.variable).map(PathBuf::from).or_else(usual)?;
        let key_logins = key_logins.iter().filter(|(_, key)| env.get(key).is_some()).map(|(id, _)| *id).collect();
        Some(Self { home, key_logins, real_root, root })
    }

    /// The agent may write this. It cannot replace it, so only the last part of a path in it can be the agent's link.
    pub fn folder(&self) -> PathBuf {
        self.root.join(self.home.inner)
    }

    /// The agent may read this.
    pub fn real_folder(&self) -> PathBuf {
        self.real_root.join(self.home.inner)
    }

    /// The agent may write this too, if it exists: a token that was renewed makes the old one useless.
    pub fn login(&self) -> PathBuf {
        self.real_folder().join(self.home.login)
    }

    /// The ways to log in with a key that is set. None may replace a login that the user has.
    pub fn key_logins(&self) -> &[&'static str] {
        if self.login().exists() { &[] } else { &self.key_logins }
    }

    /// Gives the variables that send the agent here.
    pub(super) fn furnish(&self) -> io::Result<Vec<(&'static str, PathBuf)>> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.folder())?;
        self.save_login()?;
        let (_alone, real) = (FURNISHING.lock(), self.real_folder());
        for source in self.home.settings.iter().map(|name| real.join(name)) {
            if source.is_dir() {
                self.place(&source, |path| symlink(&source, path))?;
            } else if let Ok(content) = fs::read(&source) {
                self.place(&source, |path| create(path, &content))?;
            }
        }
        if self.login().exists() {
            self.place(&self.login(), |path| symlink(self.login(), path))?;
        } else {
            remove(&self.folder().join(self.home.login));
        }
        // The agent's commands look for their own data by the same variable.
        if self.home.variable == "XDG_DATA_HOME" {
            for entry in self.real_root.read_dir().into_iter().flatten().flatten() {
                symlink(entry.path(), self.root.join(entry.file_name())).ok();
            }
        }
        let mut variables = vec![(self.home.variable, self.root.clone())];
        if let Some((variable, content)) = self.home.defaults {
            let file = self.folder().join("attain-defaults.json");
            self.place(&file, |path| create(path, content.as_bytes()))?;
            variables.push((variable, file));
        }
        let scratch = self.home.scratch.iter().map(|variable| (*variable, self.folder().join("scratch")));
        Ok(scratch.chain(variables).collect())
    }

    /// An agent that renews its login by renaming a new file has replaced the link. This takes that file home.
    pub(super) fn save_login(&self) -> io::Result<()> {
        let (_alone, login) = (FURNISHING.lock(), self.login());
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let renewed = File::options().read(true).custom_flags(flags).open(self.folder().join(self.home.login));
        let (Ok(renewed), Ok(old)) = (renewed, login.metadata()) else { return Ok(()) };
        let (file, mut content) = (renewed.metadata()?, Vec::new());
        if file.is_file() && file.modified()? >= old.modified()? {
            renewed.take(MAX_LOGIN_BYTES).read_to_end(&mut content)?;
        }
        if serde_json::from_slice::<Map<String, Value>>(&content).is_ok_and(|login| !login.is_empty()) {
            // In place, since the sandbox's leave to write is tied to the file.
            fs::write(&login, content)?;
        }
        self.place(&login, |path| symlink(&login, path))
    }

    /// Puts what `make` makes under the name of `source`, in place of whatever the agent left there.
    fn place(&self, source: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let (new, target) = (self.folder().join(".new"), self.folder().join(source.file_name().unwrap_or_default()));
        remove(&new);
        make(&new)?;
        fs::rename(&new, &target).or_else(|_| {
            remove(&target);
            fs::rename(&new, &target)
        })
    }
}

fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(content)
}

/// Never follows a link.
fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}
