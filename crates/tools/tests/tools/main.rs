//! The tools as a model calls them, in a real sandbox with a made-up home folder.

mod files;
mod mcp;
mod shell;

use std::path::PathBuf;
use std::sync::Arc;

use attain_config::Env;
use attain_exec::{Policy, Sandbox, Supervisor};
use attain_protocol::{ToolCall, ToolResult, ToolStatus};
use attain_tools::{Call, Outputs, Workbench};
use serde_json::Value;
use tempfile::TempDir;

attain_exec::supervise_before_main!();

const KEY: &str = "sk-made-up-0123456789abcdef";
/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

struct Desk {
    bench: Workbench,
    env: Arc<Env>,
    _folder: TempDir,
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["work", "home/.ssh"] {
            std::fs::create_dir_all(root.join(name)).unwrap();
        }
        let variables = [("PATH", std::env::var_os("PATH").unwrap()), ("HOME", root.join("home").into())];
        let env = Arc::new(variables.into_iter().chain([("PROVIDER_KEY", KEY.into())]).collect::<Env>());
        let policy = Policy {
            workspace: root.join("work"),
            permissions: attain_protocol::Permissions {
                allow_paths: vec![root.join("home/notes")],
                ..Default::default()
            },
            env: env.clone(),
            withheld: vec!["PROVIDER_KEY".into()],
            hidden: vec![root.join("attain")],
            readable: vec![root.join("attain/output")],
            writable: Vec::new(),
            scratch: root.join("attain/scratch"),
        };
        let bench = Workbench {
            folder: root.join("work"),
            group: Supervisor::new(std::env::current_exe().unwrap()).group(),
            sandbox: Sandbox::new(policy).unwrap(),
            outputs: Outputs::new(root.join("attain/output")),
        };
        Self { bench, env, _folder: folder }
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.bench.folder.join(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    fn content(&self, name: &str) -> String {
        std::fs::read_to_string(self.bench.folder.join(name)).unwrap()
    }

    async fn perform(&self, name: &str, arguments: Value) -> ToolResult {
        let (bench, call) = (self.bench.clone(), Call::parse(&call(name, arguments)).unwrap().unwrap());
        tokio::spawn(async move { bench.perform("id", call).await }).await.unwrap()
    }

    async fn ok(&self, name: &str, arguments: Value) -> String {
        text_of(self.perform(name, arguments).await, ToolStatus::Ok)
    }

    async fn failed(&self, name: &str, arguments: Value) -> String {
        text_of(self.perform(name, arguments).await, ToolStatus::Failed)
    }
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: "id".into(), name: name.into(), arguments: arguments.to_string() }
}

#[track_caller]
fn text_of(result: ToolResult, status: ToolStatus) -> String {
    assert_eq!(result.status, status, "{}", result.text);
    result.text
}
