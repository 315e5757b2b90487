//! What an agent is, and what it may ask of the session that runs it.

use std::sync::Arc;

use async_trait::async_trait;
use attain_model::Meter;
use attain_protocol::{Budgets, Decision, Delta, Event, RunEnd, Shortfall};

use crate::Conversation;

/// Something that works on prompts until it has a reply.
#[async_trait]
pub trait Agent: Send + Sync {
    /// One whole run on the prompts of [`Conversation::run_prompts`]. `Ok` is a finished run, and `Err` any other end.
    ///
    /// The future may be dropped at any await. All that it started must then stop.
    async fn run(&self, host: Arc<dyn Host>) -> Result<(), RunEnd>;
}

/// One conversation of a session: the main one, or one aside from it.
#[async_trait]
pub trait Host: Meter {
    /// Stores an event. An effect may start only once its cause is stored, so an error must end the run.
    fn record(&self, event: Event) -> Result<(), RunEnd>;

    fn conversation(&self) -> Conversation;

    fn delta(&self, delta: Delta);

    /// Adds what is queued to the conversation. Call it where every tool call has its result.
    fn steer(&self) -> Result<(), RunEnd>;

    fn flow(&self) -> Flow;

    /// For an agent that cannot reserve its requests: the goal's budgets, unless its tokens or money are used up.
    fn budgets(&self) -> Result<Budgets, Shortfall>;

    /// Waits until the workspace may be changed: its snapshot is taken while the first request is under way.
    async fn before_change(&self);

    /// Asks the user, if this session is one that asks.
    async fn approve(&self, action: &str) -> Decision;

    /// What a summary must not lose: the whole goal.
    fn reminder(&self) -> String;

    /// A new conversation that starts with `prompt` and is not stored. Its spend counts as the session's.
    fn aside(self: Arc<Self>, prompt: String) -> Arc<dyn Host>;
}

/// Whether a run should go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// A message from the user waits. An agent that cannot be steered ends its run at the next safe point.
    UserWaits,
    /// End it as [`RunEnd::Spinning`].
    Spinning,
}

/// Runs `agent` on `prompt`, with an empty context, and gives its last reply.
pub async fn consult(agent: &dyn Agent, host: Arc<dyn Host>, prompt: String) -> Result<String, RunEnd> {
    let aside = host.aside(prompt);
    agent.run(aside.clone()).await?;
    Ok(aside.conversation().last_reply().to_owned())
}
