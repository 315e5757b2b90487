//! Real processes in a real sandbox, with a made-up home folder.

mod processes;
mod sandbox;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use attain_exec::{Command, Finished, Group, Policy, Sandbox, Supervisor};
use attain_protocol::Exit;
use tempfile::TempDir;

attain_exec::supervise_before_main!();

const KEY: &str = "sk-made-up-0123456789abcdef";

/// A home, attain's folder and a workspace, side by side in the temporary folder.
struct Machine {
    root: PathBuf,
    policy: Policy,
    group: Group,
    _folder: TempDir,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let policy = Policy {
            workspace: root.join("work"),
            permissions: Default::default(),
            env: Arc::default(),
            withheld: vec!["PROVIDER_KEY".into()],
            hidden: vec![root.join("attain")],
            readable: vec![root.join("attain/output")],
            writable: Vec::new(),
            scratch: root.join("attain/scratch"),
        };
        let group = Supervisor::new(std::env::current_exe().unwrap()).group();
        let mut machine = Self { root, policy, group, _folder: folder };
        machine.set("PATH", std::env::var_os("PATH").unwrap());
        machine.set("HOME", machine.root.join("home"));
        machine.set("PROVIDER_KEY", KEY);
        machine.file("home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        machine.file("home/.ssh/id_ed25519", "private");
        machine.file("attain/config.json", "{}");
        machine.file("work/README", "hello\n");
        machine
    }

    fn set(&mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) {
        self.policy.env = Arc::new(self.policy.env.iter().chain([(name.as_ref(), value.as_ref())]).collect());
    }

    fn file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.policy.clone()).unwrap()
    }

    fn shell(&self, script: &str) -> Command {
        Command::shell(script, &self.policy.workspace)
    }

    async fn run(&self, script: &str) -> Finished {
        self.group.run(&self.sandbox(), self.shell(script)).await.unwrap()
    }

    async fn output(&self, script: &str) -> String {
        succeeded(self.run(script).await)
    }

    /// Runs a script as the user would, and gives its output.
    async fn outside(&self, script: &str) -> String {
        succeeded(self.group.run(&Sandbox::unconfined(self.policy.env.clone()), self.shell(script)).await.unwrap())
    }

    /// The hint that a refused script gets.
    async fn refusal(&self, script: &str) -> String {
        let finished = self.run(script).await;
        assert_ne!(finished.exit, Exit::Code(0), "`{script}` was allowed: {}", finished.output);
        self.sandbox().hint(&finished.output).unwrap_or_else(|| panic!("no hint for: {}", finished.output))
    }
}

#[track_caller]
fn succeeded(finished: Finished) -> String {
    assert_eq!(finished.exit, Exit::Code(0), "{}", finished.output);
    finished.output.trim_end().to_owned()
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("waited a minute for {what}");
}

async fn line_in(path: &Path) -> String {
    let read = || std::fs::read_to_string(path).unwrap_or_default();
    until("a line", || read().ends_with('\n')).await;
    read().trim_end().to_owned()
}

fn is_alive(pid: &str) -> bool {
    rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok()
}
