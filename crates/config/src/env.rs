//! The environment and attain's folders, as values that tests can make up.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::ConfigError;

/// Environment variables, captured once.
#[derive(Clone, Default)]
pub struct Env(BTreeMap<OsString, OsString>);

impl Env {
    pub fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    /// The value, unless it is missing, empty or not text.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    fn path(&self, name: &str) -> Option<&Path> {
        self.0.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(Path::new)
    }

    /// For a program that runs unconfined: `PATH` less what lies in `folder`, such as an active `.venv/bin`, where the
    /// agent could plant a program.
    pub fn with_path_outside(&self, folder: &Path) -> Self {
        let mut env = self.clone();
        if let Some(path) = env.0.get_mut(OsStr::new("PATH")) {
            let is_outside = |entry: &PathBuf| {
                entry.is_absolute()
                    && !entry.starts_with(folder)
                    && !entry.canonicalize().is_ok_and(|it| it.starts_with(folder))
            };
            *path = std::env::join_paths(std::env::split_paths(path).filter(is_outside)).unwrap_or_default();
        }
        env
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// Where attain keeps `config.json`, and where it keeps everything else.
#[derive(Clone, Debug, PartialEq)]
pub struct Dirs {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Dirs {
    /// `ATTAIN_HOME` for both, or else the platform's folders. None is created.
    pub fn locate(env: &Env) -> Result<Self, ConfigError> {
        let absolute = |name| env.path(name).filter(|path| path.is_absolute());
        let home = absolute("HOME");
        if let Some(both) = env.path("ATTAIN_HOME") {
            let both = expand_tilde(both, home).ok_or(ConfigError::NoHome)?;
            let both = std::path::absolute(&both).map_err(|cause| ConfigError::Read { path: both, cause })?;
            return Ok(Self { config: both.clone(), data: both });
        }
        let folder = |variable, usual| {
            let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { usual };
            let parent = absolute(variable).map(Path::to_owned).or_else(|| Some(home?.join(usual)));
            parent.map(|parent| parent.join("attain")).ok_or(ConfigError::NoHome)
        };
        Ok(Self { config: folder("XDG_CONFIG_HOME", ".config")?, data: folder("XDG_DATA_HOME", ".local/share")? })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.json")
    }
}

/// `None` where the path starts with `~` and there is no home folder.
pub(crate) fn expand_tilde(path: &Path, home: Option<&Path>) -> Option<PathBuf> {
    match path.strip_prefix("~") {
        Ok(rest) => Some(home?.components().chain(rest.components()).collect()),
        Err(_) => Some(path.to_owned()),
    }
}
