//! A goal's outcome with all that backs it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Change, CommandResult, Evaluation, GoalStatus, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    #[serde(flatten)]
    pub status: GoalStatus,
    /// The agent's last reply.
    pub reply: String,
    /// The checks and the confirming command as they last ran.
    pub commands: Vec<CommandResult>,
    pub timeline: Vec<Milestone>,
    pub changes: Vec<Change>,
    pub commits: Vec<Commit>,
    /// Files whose contents the snapshots did not keep, each with the reason.
    pub left_out: Vec<String>,
    /// A unified diff from the goal's start.
    pub diff: String,
}

/// One evaluation, and the goal's spend up to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Milestone {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[serde(flatten)]
    pub evaluation: Evaluation,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}
