//! Why a request to a session came to nothing.

use std::path::PathBuf;

use attain_config::ConfigError;
use attain_exec::SandboxError;
use attain_goal::ControlError;
use attain_goal::slash::SlashError;
use attain_goal::spec::SpecError;
use attain_model::SetupError;
use attain_protocol::SessionId;
use attain_snapshot::SnapshotError;
use attain_store::StoreError;

/// Each message says what to do.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input is wrong in itself.
    #[error("{0}")]
    Usage(String),
    /// The input makes no sense in this state, or with this set-up.
    #[error("{0}")]
    Refused(String),
    #[error("No session has run in {}. Name one from `attain sessions`, or start one with `attain run`.", .0.display())]
    NoSession(PathBuf),
    #[error("Session {0} is open in another attain process. End that one first.")]
    OwnedElsewhere(SessionId),
    /// Nothing more can be stored, so the session has stopped all its work.
    #[error("{0}")]
    Broken(String),
    #[error("Cannot work in {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    /// Whether the session that was asked for does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::NoSession(_) | Self::Store(StoreError::NotFound(_)))
    }

    /// What an untrusted project config would do, so that a screen can ask.
    pub fn needs_trust(&self) -> Option<(&PathBuf, &[String])> {
        if let Self::Config(ConfigError::Untrusted { path, reasons }) = self { Some((path, reasons)) } else { None }
    }
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<SlashError> for Error {
    fn from(error: SlashError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<ControlError> for Error {
    fn from(error: ControlError) -> Self {
        Self::Refused(error.to_string())
    }
}
