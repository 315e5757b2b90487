//! What a front end gives a session, and what it gets back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{BudgetFlags, Decision, Delta, GoalFlags, Record, Seq, SessionSummary};

/// The longest message or slash command, in bytes.
pub const MAX_INPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Input {
    /// As typed: a slash command or a message.
    Text {
        text: String,
    },
    /// Sets a goal whose flags are parsed already.
    Goal {
        text: String,
        flags: Box<GoalFlags>,
    },
    /// Carries on a stopped goal, with new totals and an answer to its question.
    Resume {
        budgets: BudgetFlags,
        message: Option<String>,
    },
    /// Esc: ends whatever is running, and pauses the goal.
    Interrupt,
    Decide {
        request: u64,
        decision: Decision,
    },
}

impl Input {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }
}

/// The immediate result of an input. Only a turn enters the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Answer {
    /// Several lines to read at leisure.
    Panel { title: String, body: String, format: Format },
    /// An acknowledgement.
    Toast {
        text: String,
        /// The position of a record that says the same. Whoever shows that record leaves this out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<u64>)]
        repeats: Option<Seq>,
    },
    /// Work began or was queued. Its events follow `after`, up to the next `idle` event.
    Turn {
        #[schema(value_type = u64)]
        after: Seq,
    },
    /// A command to put in the composer, for the user to change and send.
    Offer { text: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Plain,
    Diff,
}

/// A slash command, for help, completion and advertising to editors and chats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct SlashCommand {
    /// Without the slash.
    pub name: &'static str,
    pub arguments: &'static str,
    pub description: &'static str,
}

/// What a subscriber receives. Records come in order, each once. A slow reader may miss summaries, and the rest of a
/// reply's deltas.
#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    Record(Arc<Record>),
    Delta(Delta),
    Summary(Arc<SessionSummary>),
}
