//! Runs the real binary with an empty environment, a home of its own and a scripted provider.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::Provider;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Rig {
    pub provider: Provider,
    /// The workspace.
    pub work: PathBuf,
    pub home: PathBuf,
    /// All that the binary's environment holds.
    pub env: Vec<(String, String)>,
    program: PathBuf,
    root: TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command under way. It is killed if it is dropped.
pub struct Started {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Rig {
    pub fn new(program: &str, provider: Provider) -> Self {
        let root = tempfile::tempdir().unwrap();
        let [work, home, temporary] = ["work", "home", "tmp"].map(|name| {
            fs::create_dir(root.path().join(name)).unwrap();
            root.path().join(name).canonicalize().unwrap()
        });
        let own = [("HOME", home.clone()), ("ATTAIN_HOME", home.join("attain")), ("TMPDIR", temporary)];
        let own = own.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned()));
        let path = ("PATH".to_owned(), "/usr/local/bin:/usr/bin:/bin".to_owned());
        let env = provider.env().into_iter().chain(own).chain([path]).collect();
        Self { provider, work, home, env, program: program.into(), root }
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.unset_env(name);
        self.env.push((name.to_owned(), value.to_owned()));
    }

    pub fn unset_env(&mut self, name: &str) {
        self.env.retain(|(set, _)| set != name);
    }

    /// Writes the user's `config.json`.
    pub fn configure(&self, config: impl ToString) {
        write(&self.home.join("attain/config.json"), &config.to_string());
    }

    pub fn write(&self, path: &str, content: &str) {
        write(&self.work.join(path), content);
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.work.join(path)).ok()
    }

    /// Runs a script of the test's own in the workspace, and gives its output.
    pub fn sh(&self, script: &str) -> String {
        let ran = Ran::from(self.in_the_workspace(Command::new("bash")).args(["-ec", script]).output().unwrap());
        assert_eq!(ran.code, Some(0), "{script}: {ran:#?}");
        ran.stdout
    }

    pub fn command<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = self.in_the_workspace(Command::new(&self.program));
        command.args(args);
        command
    }

    pub fn start<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Started {
        let [(stdout, stdout_path), (stderr, stderr_path)] =
            [(); 2].map(|()| tempfile::NamedTempFile::new_in(self.root.path()).unwrap().keep().unwrap());
        let child = self.command(args).stdout(stdout).stderr(stderr).spawn().unwrap();
        Started { child, stdout: stdout_path, stderr: stderr_path }
    }

    pub fn attain<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Ran {
        self.start(args).wait()
    }

    /// `attain status --json`.
    pub fn status(&self) -> Value {
        self.attain(["status", "--json"]).exits(0).last()
    }

    /// The latest session's id.
    pub fn session(&self) -> String {
        self.status()["session"].as_str().unwrap().to_owned()
    }

    /// The latest session's events of this type.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.attain(["log", "--json"]).exits(0).lines().into_iter().filter(|event| event["type"] == kind).collect()
    }

    fn in_the_workspace(&self, mut command: Command) -> Command {
        command.env_clear().envs(self.env.iter().cloned()).current_dir(&self.work).stdin(Stdio::null());
        command
    }
}

fn write(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

impl Started {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `INT`, `TERM` or `KILL`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(&self.stdout).unwrap_or_default()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap_or_default()
    }

    pub fn wait(mut self) -> Ran {
        let status = eventually("attain to exit", || self.child.try_wait().unwrap());
        let ran = Ran { code: status.code(), stdout: self.stdout(), stderr: self.stderr() };
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
        ran
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: status.code(), stdout: text(&stdout), stderr: text(&stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Panics unless standard error holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    /// Standard output, as one JSON value a line.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn last(&self) -> Value {
        self.lines().pop().unwrap()
    }
}

/// Polls until there is a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Whether the process whose id is in this file still runs.
pub fn is_alive(pid_file: &Path) -> bool {
    let pid = fs::read_to_string(pid_file).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.first().is_some_and(|&state| state != b'Z')
}
