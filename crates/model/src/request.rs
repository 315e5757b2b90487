//! What goes into [`crate::Model::send`], and what comes out.

use std::sync::Arc;

use async_trait::async_trait;
use attain_protocol::{Briefing, Estimate, Message, Purpose, Reply, Reservation, Shortfall, Spend, Usage, Wait};
use serde_json::{Map, Value};

use crate::Memo;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub purpose: Purpose,
    pub briefing: &'a Briefing,
    pub messages: &'a [Arc<Message>],
    /// One more user message. It is never marked for the cache.
    pub question: Option<&'a str>,
    pub measured: Option<Measured>,
    /// The conversation's own, which saves writing its history again.
    pub memo: Option<&'a Memo>,
    /// A stable id, by which providers keep a conversation near its cache.
    pub conversation: &'a str,
    /// `None` takes the model's default. Either is cut to what the window leaves.
    pub max_output: Option<u64>,
    pub structured: Option<Structured<'a>>,
    pub patience: Patience,
}

impl<'a> Request<'a> {
    pub fn new(purpose: Purpose, briefing: &'a Briefing, messages: &'a [Arc<Message>], conversation: &'a str) -> Self {
        Self {
            purpose,
            briefing,
            messages,
            question: None,
            measured: None,
            memo: None,
            conversation,
            max_output: None,
            structured: None,
            patience: Patience::Full,
        }
    }
}

/// The briefing and the first `messages` messages are known to take at most `tokens`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measured {
    pub messages: usize,
    pub tokens: u64,
}

/// Asks for JSON, with thinking off. A field that the schema leaves optional may come back as `null`.
#[derive(Clone, Copy, Debug)]
pub struct Structured<'a> {
    pub schema: &'a Value,
    /// Merged into the request's body.
    pub extra: &'a Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// Errors that pass are retried for up to ten minutes.
    Full,
    /// A broken server gets three tries. A busy one is still waited out.
    ThreeTries,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub reply: Reply,
    pub usage: Usage,
    pub finish: Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Done,
    /// The output limit cut the reply. Its last tool call, which may be incomplete, has been removed.
    Length,
    /// The reply's tool calls have been removed.
    Refusal,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    #[error("{}", .0.reason)]
    OutOfBudget(Shortfall),
    /// The prompt does not fit the model's window.
    #[error("{0}")]
    Overflow(String),
    #[error("{0}")]
    Failed(String),
}

/// Holds requests to their budgets.
#[async_trait]
pub trait Meter: Send + Sync {
    /// Called before every attempt. The reservation's `output` is sent as the output limit.
    async fn reserve(&self, estimate: Estimate) -> Result<Reservation, ModelError>;
    /// Called once for each reservation, also when the request's future is dropped.
    fn settle(&self, spend: Spend);
    /// Called before each pause.
    fn waiting(&self, wait: Wait);
}
