//! attain's own coding agent.

mod briefing;
mod calls;
mod instructions;
mod jobs;
mod summary;

use std::sync::Arc;

use async_trait::async_trait;
use attain_model::{Finish, Model, ModelError, Response};
use attain_protocol::{Event, Prompt, Purpose, RunEnd, Source, Timestamp};
use attain_tools::{Mcp, Workbench};

pub use self::jobs::Jobs;
use crate::{Agent, Flow, Host};

/// Replies in a row that may hit the output limit before the run is taken as finished.
const MAX_CUT_OFF_REPLIES: u32 = 3;

#[derive(Clone)]
pub struct BuiltIn {
    pub model: Model,
    pub purpose: Purpose,
    pub bench: Workbench,
    pub mcp: Option<Arc<Mcp>>,
    /// Only a session's main agent starts jobs and subagents: no other can be woken for their results.
    pub crew: Option<Crew>,
}

#[derive(Clone)]
pub struct Crew {
    pub jobs: Jobs,
    pub hire: Arc<Hire>,
}

/// Makes the outside agent of this name, or says why not.
type Hire = dyn Fn(&str) -> Result<Box<dyn Agent>, String> + Send + Sync;

#[async_trait]
impl Agent for BuiltIn {
    async fn run(&self, host: Arc<dyn Host>) -> Result<(), RunEnd> {
        self.brief(&*host).await?;
        let mut cut_off_replies = 0;
        loop {
            let Response { reply, finish, .. } = self.ask(&*host).await?;
            let calls = reply.calls.clone();
            host.record(Event::Replied(reply))?;
            self.perform(&host, &calls).await?;
            cut_off_replies = if finish == Finish::Length { cut_off_replies + 1 } else { 0 };
            if host.flow() == Flow::Spinning {
                return Err(RunEnd::Spinning);
            } else if (1..=MAX_CUT_OFF_REPLIES).contains(&cut_off_replies) {
                let text = include_str!("../../prompts/cut_off_reply.md").trim_end();
                host.record(Event::Queued(Prompt::new(Source::Attain, text)))?;
            } else if calls.is_empty() && host.flow() != Flow::UserWaits {
                return Ok(());
            }
            host.steer()?;
        }
    }
}

impl BuiltIn {
    /// The model's next reply, after a summary if the history has outgrown its window.
    async fn ask(&self, host: &dyn Host) -> Result<Response, RunEnd> {
        if self.is_near_the_window(host) {
            self.summarise(host, 0).await?;
        }
        match self.send(host).await? {
            Err(ModelError::Overflow(_)) => {
                self.summarise(host, 0).await?;
                self.send(host).await?.map_err(end_of_run)
            }
            answer => answer.map_err(end_of_run),
        }
    }

    async fn send(&self, host: &dyn Host) -> Result<Result<Response, ModelError>, RunEnd> {
        let (conversation, sent) = (host.conversation(), Timestamp::now());
        let request = conversation.request(self.purpose).ok_or(RunEnd::Interrupted)?;
        let answer = self.model.send(request, host, &|delta| host.delta(delta)).await;
        // A clone that is still held would make the history copy itself on the next event.
        drop(conversation);
        if let Ok(response) = &answer {
            host.record(Event::Measured { tokens: response.usage.prompt, sent })?;
        }
        Ok(answer)
    }
}

fn end_of_run(error: ModelError) -> RunEnd {
    match error {
        ModelError::OutOfBudget(shortfall) => RunEnd::OutOfBudget(shortfall),
        ModelError::Overflow(cause) => RunEnd::Failed(format!(
            "Even a summary and the goal do not fit in the model's window. Use a model with a larger one. ({cause})"
        )),
        ModelError::Failed(cause) => RunEnd::Failed(cause),
    }
}
