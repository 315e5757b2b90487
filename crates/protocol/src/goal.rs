//! What a goal asks for, and how it can end.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The longest goal, in characters.
pub const MAX_GOAL_CHARS: usize = 100_000;

/// A goal with every default filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GoalSpec {
    pub text: String,
    pub subgoals: Vec<String>,
    pub checks: Vec<String>,
    pub check_timeout_s: u64,
    pub protect: Vec<String>,
    pub evaluator: Evaluator,
    pub keywords: Vec<String>,
    pub keyword_in: KeywordIn,
    pub every: u32,
    pub min_turns: u32,
    pub allow_test_edits: bool,
    pub confirm: bool,
    pub audit: bool,
    pub fresh: bool,
    pub budgets: Budgets,
}

impl GoalSpec {
    /// A goal that sets no flag.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            subgoals: Vec::new(),
            checks: Vec::new(),
            check_timeout_s: 30 * 60,
            protect: Vec::new(),
            evaluator: Evaluator::Llm,
            keywords: Vec::new(),
            keyword_in: KeywordIn::Output,
            every: 1,
            min_turns: 1,
            allow_test_edits: false,
            confirm: true,
            audit: false,
            fresh: false,
            budgets: Budgets { turns: Some(20), ..Budgets::default() },
        }
    }

    /// With no judge to look at edits to the tests, there may be none.
    pub fn protects_tests(&self) -> bool {
        self.evaluator != Evaluator::Llm && !self.allow_test_edits
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evaluator {
    /// A model judges, and attain runs the proof
    Llm,
    /// A `--keyword` appears
    Keyword,
    /// Every `--check` passes
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeywordIn {
    /// The output of the agent's commands
    Output,
    /// Also a line of the reply that is exactly the keyword
    Reply,
}

/// Totals over a goal's whole life. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Budgets {
    pub turns: Option<u32>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub time_s: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    Turns,
    Tokens,
    Cost,
    Time,
}

/// Names the goal and revision that a result was made for. A result with another ticket than the goal's is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ticket {
    pub goal: u32,
    pub revision: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Met,
    Exhausted,
    Stalled,
    Blocked,
    Impossible,
    Failed,
    Paused,
    Cleared,
    Interrupted,
}

impl Outcome {
    pub fn is_resumable(self) -> bool {
        !matches!(self, Self::Met | Self::Impossible | Self::Cleared)
    }
}

/// A drafted goal. Nothing of it runs until the user approves it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    pub goal: String,
    pub checks: Vec<String>,
    pub protect: Vec<String>,
    /// The `/goal` command that sets it.
    pub command: String,
}
