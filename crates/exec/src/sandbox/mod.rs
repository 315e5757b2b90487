//! What a command may touch.

mod caches;
mod environment;
mod git;
mod hint;
#[cfg(target_os = "linux")]
mod landlock;
mod rules;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod secrets;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use attain_config::Env;
use attain_protocol::{Permissions, SandboxMode};
use tokio::sync::Mutex;

#[cfg(target_os = "linux")]
use self::landlock as system;
pub(crate) use self::rules::Rules;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;
use crate::supervisor::Launcher;
use crate::wire::Setup;

#[derive(Clone)]
pub struct Policy {
    pub workspace: PathBuf,
    pub permissions: Permissions,
    pub env: Arc<Env>,
    /// Variables that commands do not get, unless `permissions.allow_env` names them.
    pub withheld: Vec<String>,
    /// attain's own folders. A workspace or an allowed path that holds one is refused.
    pub hidden: Vec<PathBuf>,
    /// Folders inside those that may be read. They are made if missing.
    pub readable: Vec<PathBuf>,
    /// And those that may be written too.
    pub writable: Vec<PathBuf>,
    /// Becomes `TMPDIR`, and is made, where the usual temporary folder cannot be granted.
    pub scratch: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("this system cannot confine commands ({0}); to run them unconfined, pass --sandbox off")]
    Unsupported(String),
    #[error(
        "{folder} holds {secret}, which the sandbox cannot hide inside a writable folder; \
         use a narrower folder, or pass --sandbox off"
    )]
    HoldsOwnFiles { folder: PathBuf, secret: PathBuf },
    #[error(
        "{folder} holds the credentials in {secret}, which the sandbox cannot hide inside a writable folder; \
         use a narrower folder, or share them with --allow-path {secret}"
    )]
    HoldsCredentials { folder: PathBuf, secret: PathBuf },
    #[error(
        "{0} takes in the whole home folder, which the sandbox cannot then protect; \
         use a project's folder, or pass --sandbox off"
    )]
    HoldsHome(PathBuf),
    #[error("{link} is a link that the agent could have made; if you mean {target}, name that instead")]
    ChangeableLink { link: PathBuf, target: PathBuf },
    #[error("the sandbox cannot use {path}: {source}")]
    Path { path: PathBuf, source: std::io::Error },
}

/// The environment and the confinement that commands start in.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    setup: Setup,
    /// Absent when nothing is confined.
    policy: Option<Policy>,
    launcher: Mutex<Weak<Launcher>>,
}

impl Sandbox {
    pub fn new(policy: Policy) -> Result<Self, SandboxError> {
        let mut variables = environment::for_agent(&policy);
        if policy.permissions.sandbox == SandboxMode::Off {
            return Ok(Self::of(Setup::new(variables, None), None));
        }
        system::gaps()?;
        let rules = Rules::new(&policy, &mut variables)?;
        Ok(Self::of(Setup::new(variables, Some(rules)), Some(policy)))
    }

    /// For the user's own programs, such as hooks: all of `env`, and no confinement.
    pub fn unconfined(env: Arc<Env>) -> Self {
        Self::of(Setup::new(environment::unattended(env.iter()), None), None)
    }

    fn of(setup: Setup, policy: Option<Policy>) -> Self {
        Self(Arc::new(Shared { setup, policy, launcher: Mutex::default() }))
    }

    /// What the sandbox leaves open on this system.
    pub fn gaps() -> Result<Vec<String>, SandboxError> {
        system::gaps()
    }

    /// If a command's output shows that the sandbox refused something, the setting that would allow it.
    pub fn hint(&self, output: &str) -> Option<String> {
        hint::for_output(self.0.policy.as_ref()?, self.0.setup.rules.as_ref()?, output)
    }

    /// If the sandbox does not let this path be written, the setting that would allow it.
    pub fn hint_for_path(&self, path: &Path) -> Option<String> {
        hint::for_path(self.0.policy.as_ref()?, self.0.setup.rules.as_ref()?, path)
    }

    /// What `~` means to a command.
    pub fn home(&self) -> Option<&Path> {
        self.0.setup.variables.iter().find(|(name, _)| name == "HOME").map(|(_, home)| Path::new(home))
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.0.setup
    }

    pub(crate) fn launcher(&self) -> &Mutex<Weak<Launcher>> {
        &self.0.launcher
    }
}
