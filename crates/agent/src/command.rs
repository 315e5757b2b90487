//! Any program as the agent: the prompt goes to its standard input, and its output is the run's.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use attain_exec::Command;
use attain_protocol::text::{one_line, plain};
use attain_protocol::{Event, Exit, Reply, RunEnd, ToolCall, ToolStatus};
use attain_tools::Workbench;
use serde_json::json;

use crate::message::{self, Memory};
use crate::{Agent, Host, echo};

pub struct CommandAgent {
    pub command: String,
    pub bench: Workbench,
}

#[async_trait]
impl Agent for CommandAgent {
    async fn run(&self, host: Arc<dyn Host>) -> Result<(), RunEnd> {
        let Self { command, bench } = self;
        let cannot_run =
            |cause: &str| RunEnd::Failed(format!("--agent-cmd could not be run: {}", one_line(cause, 500)));
        let prompt = message::opening(&*host, Memory::Blank);
        let id = format!("run-{}", host.conversation().messages().len());
        let call =
            ToolCall { id: id.clone(), name: "shell".into(), arguments: json!({"command": command}).to_string() };
        host.before_change().await;
        host.record(Event::ToolStarted(call))?;
        let process = Command::shell(command, &bench.folder).stdin(format!("{prompt}\n")).log(bench.outputs.next());
        let mut ran = bench.group.run(&bench.sandbox, process).await.map_err(|error| cannot_run(&error.to_string()))?;
        // The output may be cut, and keywords are looked for in the whole of it.
        let whole = ran.log.as_ref().and_then(|log| std::fs::read(log).ok());
        let whole = whole.as_deref().map_or(ran.output.as_str().into(), String::from_utf8_lossy);
        if let Some(own) = echo::remove(&plain(&prompt), &plain(&whole)) {
            let saved = bench.result(&id, own, ToolStatus::Ok);
            (ran.output, ran.log) = (saved.text, saved.log);
        }
        // A slow call counts as waiting, never as repeating. But this is a whole run, and most are slow.
        ran.took = Duration::ZERO;
        let (exit, text) = (ran.exit, ran.output.trim().to_owned());
        host.record(Event::ToolEnded(bench.describe(&id, ran)))?;
        if matches!(exit, Exit::Code(126 | 127)) {
            return Err(cannot_run(&text));
        }
        host.record(Event::Replied(Reply { text, ..Reply::default() }))
    }
}
