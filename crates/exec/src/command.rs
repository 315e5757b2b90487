//! What to run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A script or a program, and how to run it.
#[derive(Clone)]
pub struct Command {
    pub(crate) launch: Launch,
    pub(crate) stdin: Option<Vec<u8>>,
}

/// The part of a command that its keeper needs.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub(crate) what: Executable,
    pub(crate) folder: PathBuf,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) log: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Executable {
    Script(String),
    Program(PathBuf, Vec<OsString>),
}

impl Command {
    /// A script of any length for `bash`, or for `sh` where there is none.
    pub fn shell(script: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        Self::new(Executable::Script(script.into()), folder.into())
    }

    /// A program. A bare name is looked up in the sandbox's `PATH`.
    pub fn program(
        path: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        folder: impl Into<PathBuf>,
    ) -> Self {
        Self::new(Executable::Program(path.into(), args.into_iter().map(Into::into).collect()), folder.into())
    }

    fn new(what: Executable, folder: PathBuf) -> Self {
        Self { launch: Launch { what, folder, env: Vec::new(), timeout: None, log: None }, stdin: None }
    }

    /// Sets a variable, even one that the sandbox withholds.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.launch.env.push((name.into(), value.into()));
        self
    }

    /// Gives these bytes as the whole of standard input.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Ends the command and all that it started after this long.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.launch.timeout = Some(timeout);
        self
    }

    /// Writes the merged output to this file as it comes. [`Group::spawn`](crate::Group::spawn) keeps no log.
    pub fn log(mut self, path: impl Into<PathBuf>) -> Self {
        self.launch.log = Some(path.into());
        self
    }
}
