//! Any program as the agent: the prompt goes to its standard input, and its output is the run's.

use std::sync::Arc;

use async_trait::async_trait;
use attain_exec::Command;
use attain_protocol::text::one_line;
use attain_protocol::{Event, Exit, Reply, RunEnd, ToolCall};
use attain_tools::Workbench;
use serde_json::json;

use crate::message::{self, Memory};
use crate::{Agent, Host};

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
        // Some programs print their prompt, which names the keywords and differs every turn.
        if ran.output.contains(prompt.trim()) {
            (ran.output, ran.log) = (ran.output.replace(prompt.trim(), ""), None);
        }
        let (exit, text) = (ran.exit, ran.output.trim().to_owned());
        host.record(Event::ToolEnded(bench.describe(&id, ran)))?;
        if matches!(exit, Exit::Code(126 | 127)) {
            return Err(cannot_run(&text));
        }
        host.record(Event::Replied(Reply { text, ..Reply::default() }))
    }
}
