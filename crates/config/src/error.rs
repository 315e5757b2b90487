//! What can be wrong with a configuration, in words that say what to do.

use std::io;
use std::path::{Path, PathBuf};

use attain_protocol::text::{bullets, plain};

use crate::file::MAX_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot find your home folder; set HOME, or set ATTAIN_HOME to a folder for attain's config and data")]
    NoHome,
    #[error("{}:{line}: {problem}", show(path))]
    Invalid { path: PathBuf, line: usize, problem: String },
    /// A change that was not saved.
    #[error("{0}")]
    Refused(String),
    #[error("{} is not a regular file; remove it, or put a JSON file in its place", show(.0))]
    NotAFile(PathBuf),
    #[error("{} is over the limit of {} MiB for a config file; shorten it", show(.0), MAX_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("cannot read {}: {cause}", show(path))]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", show(path))]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "{}\nIf you agree, run `attain trust` in that folder, or pass --trust.",
        bullets(&format!("{} is not trusted as it now stands, and it", show(path)), reasons)
    )]
    Untrusted { path: PathBuf, reasons: Vec<String> },
}

fn show(path: &Path) -> String {
    plain(&path.to_string_lossy()).into_owned()
}
