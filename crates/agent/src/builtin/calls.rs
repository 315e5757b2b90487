//! Carries out the tool calls of one reply.

use std::sync::Arc;
use std::time::Instant;

use attain_protocol::{Decision, Event, JobKind, RunEnd, ToolCall, ToolResult, ToolStatus};
use attain_tools::{Call, arguments, lenient};
use futures::TryStreamExt;
use serde::Deserialize;

use super::{BuiltIn, Crew};
use crate::{Agent, Host, consult};

const MAX_AT_ONCE: usize = 8;

/// A tool's answer, or what the model did wrong.
type Answer = Result<ToolResult, String>;

#[derive(Deserialize)]
struct TaskArgs {
    prompt: String,
    #[serde(default, deserialize_with = "lenient")]
    background: Option<bool>,
    agent: Option<String>,
}

#[derive(Deserialize)]
struct JobArgs {
    #[serde(default, deserialize_with = "lenient")]
    id: Option<u32>,
    #[serde(default, deserialize_with = "lenient")]
    stop: Option<bool>,
}

impl BuiltIn {
    /// A change to a file runs alone and in order. The calls between two such run at once.
    pub(super) async fn perform(&self, host: &Arc<dyn Host>, calls: &[ToolCall]) -> Result<(), RunEnd> {
        let changes_a_file = |call: &ToolCall| matches!(&*call.name, "write" | "edit");
        for batch in calls.chunk_by(|a, b| !changes_a_file(a) && !changes_a_file(b)) {
            let batch = futures::stream::iter(batch.iter().map(Ok));
            batch.try_for_each_concurrent(MAX_AT_ONCE, |call| self.perform_one(host, call)).await?;
        }
        Ok(())
    }

    async fn perform_one(&self, host: &Arc<dyn Host>, call: &ToolCall) -> Result<(), RunEnd> {
        if call.name != "read" {
            host.before_change().await;
        }
        let needs_approval = matches!(&*call.name, "shell" | "write" | "edit");
        let is_denied =
            needs_approval && host.approve(&format!("{} {}", call.name, call.subject())).await == Decision::Deny;
        host.record(Event::ToolStarted(call.clone()))?;
        let began = Instant::now();
        let answer =
            if is_denied { Err("The user did not allow this.".into()) } else { self.answer(host, call).await? };
        let result = answer.unwrap_or_else(|problem| self.bench.result(&call.id, problem, ToolStatus::Failed));
        host.record(Event::ToolEnded(ToolResult { took_ms: began.elapsed().as_millis() as u64, ..result }))
    }

    async fn answer(&self, host: &Arc<dyn Host>, call: &ToolCall) -> Result<Answer, RunEnd> {
        let said = |text| self.bench.result(&call.id, text, ToolStatus::Ok);
        Ok(match (Call::parse(call), &self.crew, &*call.name) {
            (Some(Err(problem)), ..) => Err(problem),
            (Some(Ok(Call::Shell(shell))), crew, _) if let Some(kind) = shell.background => match crew {
                Some(crew) => crew.jobs.start_command(host, &self.bench, &call.id, kind, &shell.command).await?,
                None => Err("Only the main agent has background jobs. Run this in the foreground.".into()),
            },
            (Some(Ok(known)), ..) => Ok(self.bench.perform(&call.id, known).await),
            (None, Some(crew), "task") => match arguments(call) {
                Ok(task) => self.delegate(host, crew, task).await?.map(said),
                Err(problem) => Err(problem),
            },
            (None, Some(crew), "job") => match arguments(call) {
                Ok(JobArgs { id: None, .. }) => Ok(said(crew.jobs.list())),
                Ok(JobArgs { id: Some(id), stop: Some(true) }) => crew.jobs.stop(&**host, id).await?.map(said),
                Ok(JobArgs { id: Some(id), .. }) => crew.jobs.peek(id).map(said),
                Err(problem) => Err(problem),
            },
            (None, _, name) => {
                let result = if let Some(mcp) = &self.mcp { mcp.call(&self.bench, call).await } else { None };
                result.ok_or_else(|| format!("There is no tool named {name}. To run a program, use shell."))
            }
        })
    }

    async fn delegate(
        &self,
        host: &Arc<dyn Host>,
        crew: &Crew,
        task: TaskArgs,
    ) -> Result<Result<String, String>, RunEnd> {
        let agent: Box<dyn Agent> = match task.agent.as_deref().filter(|name| !name.is_empty()).map(&*crew.hire) {
            None => Box::new(Self { crew: None, ..self.clone() }),
            Some(Ok(agent)) => agent,
            Some(Err(problem)) => return Ok(Err(problem)),
        };
        let (title, parent) = (task.prompt.clone(), host.clone());
        let work = async move { consult(&*agent, parent, task.prompt).await };
        if task.background != Some(true) {
            return match work.await {
                Err(end @ RunEnd::OutOfBudget(_)) => Err(end),
                ended => Ok(ended.map_err(why_it_ended)),
            };
        }
        if let Err(problem) = crew.jobs.has_room() {
            return Ok(Err(problem));
        }
        let bench = self.bench.clone();
        let report = async move {
            match work.await {
                Ok(reply) => bench.result("", reply, ToolStatus::Ok),
                Err(end) => bench.result("", why_it_ended(end), ToolStatus::Failed),
            }
        };
        crew.jobs.start(host, JobKind::Subagent, title, None, report).map(Ok)
    }
}

fn why_it_ended(end: RunEnd) -> String {
    let why = match end {
        RunEnd::Failed(cause) => cause,
        RunEnd::OutOfBudget(shortfall) => shortfall.reason,
        RunEnd::Spinning => "It went on and on.".into(),
        RunEnd::Finished | RunEnd::Interrupted => "It was interrupted.".into(),
    };
    format!("The subagent did not finish. {why}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_and_tasks_take_quoted_values_as_the_other_tools_do() {
        let call = |arguments: &str| ToolCall { arguments: arguments.into(), ..ToolCall::default() };
        let JobArgs { id, stop } = arguments(&call(r#"{"id": "3", "stop": "true"}"#)).unwrap();
        let TaskArgs { background, .. } = arguments(&call(r#"{"prompt": "a", "background": "true"}"#)).unwrap();
        assert_eq!((id, stop, background), (Some(3), Some(true), Some(true)));
    }
}
