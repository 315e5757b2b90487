//! The evidence that ends a goal.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::quantity::show_seconds;

/// A check or confirming command, as attain ran it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CommandResult {
    pub command: String,
    pub exit: Exit,
    /// Head and tail of the output.
    pub output: String,
    pub took_ms: u64,
}

impl CommandResult {
    pub fn passed(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    pub fn could_not_start(&self) -> bool {
        matches!(self.exit, Exit::Code(126 | 127))
    }

    /// `` `cargo test` failed (exit 101) ``.
    pub fn summary(&self) -> String {
        format!("`{}` {}", self.command, self.ending())
    }

    /// `failed (exit 101)`.
    pub fn ending(&self) -> String {
        match self.exit {
            Exit::Code(0) => "passed".to_owned(),
            Exit::Code(126) => "cannot start (exit 126: not executable)".to_owned(),
            Exit::Code(127) => "cannot start (exit 127: command not found)".to_owned(),
            Exit::Code(code) => format!("failed (exit {code})"),
            Exit::TimedOut => format!("timed out after {}", show_seconds(self.took_ms / 1000)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// As a shell reports it: 128 plus the signal for a killed process.
    Code(i32),
    TimedOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Met,
    NotMet,
    Blocked,
    Impossible,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Met => "met",
            Self::NotMet => "not met",
            Self::Blocked => "blocked",
            Self::Impossible => "impossible",
        })
    }
}

/// A judge's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Judgement {
    pub reason: String,
    pub verdict: Verdict,
    /// A command that only observes, and exits 0 exactly when the goal holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirm: Option<String>,
    /// Unmet subgoals, counted from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<usize>,
}

/// Why a judge, scope question or audit gave no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoAnswer {
    /// It answered, but not as asked. Another try may do better.
    Malformed(String),
    /// The provider failed, retries included.
    Failed(String),
    OutOfBudget(crate::Shortfall),
}

/// What a goal needs before it can hold: the answer to the scope question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Needs {
    Command,
    Work,
    Reply,
}

/// An audit's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Audit {
    Upheld,
    Refuted(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Proof {
    pub level: ProofLevel,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProofLevel {
    Verified,
    Confirmed,
    Judged,
    Keyword,
}

impl std::fmt::Display for Proof {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let commands = self.commands.iter().map(|command| format!("`{command}`")).collect::<Vec<_>>().join(", ");
        match self.level {
            ProofLevel::Verified | ProofLevel::Confirmed => write!(f, "{} by {commands}", self.level),
            ProofLevel::Judged => f.write_str("judged, with no command to confirm it"),
            ProofLevel::Keyword => f.write_str("keyword matched"),
        }
    }
}

/// What attain concluded about a turn, from all the evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    pub turn: u32,
    pub verdict: Verdict,
    pub reason: String,
    /// For the agent: failing output and open subgoals.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// Present exactly with [`Verdict::Met`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}
