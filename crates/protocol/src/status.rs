//! A session and its goal as they stand. Every screen shows these.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::quantity::{seconds_between, show_count, show_dollars, show_seconds, show_tokens};
use crate::text::{bullets, lines, numbered, one_line};
use crate::{ApprovalRequest, Budget, Budgets, Change, Job, Outcome, Proof, SessionId, Settings, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionSummary {
    pub id: SessionId,
    #[schema(value_type = String)]
    pub folder: PathBuf,
    /// The start of the latest goal, or of the first message.
    pub title: String,
    #[schema(value_type = String, format = DateTime)]
    pub created: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated: Timestamp,
    pub settings: Settings,
    pub activity: Activity,
    /// The latest goal, active or not.
    pub goal: Option<GoalStatus>,
    /// Running now.
    pub jobs: Vec<Job>,
    /// The user's messages that wait for a safe point.
    pub queued: u32,
}

impl SessionSummary {
    /// The goal, with its active time counted on to `now`.
    pub fn goal_at(&self, now: Timestamp) -> Option<GoalStatus> {
        let mut goal = self.goal.clone()?;
        if goal.outcome.is_none() && !matches!(self.activity, Activity::Waiting { until: Some(_), .. }) {
            goal.elapsed_s += seconds_between(self.updated, now);
        }
        Some(goal)
    }

    /// The goal's state and spend, for `status`.
    pub fn describe(&self, now: Timestamp) -> String {
        let Some(goal) = self.goal_at(now) else { return format!("No goal. The session is {}.", self.activity) };
        let state = match goal.outcome {
            Some(outcome) => format!("Outcome: {outcome}"),
            None => format!("Active: {}", self.activity),
        };
        lines([
            format!("Goal: {}", goal.goal),
            bullets("Subgoals:", numbered(&goal.subgoals)),
            bullets("Checks:", &goal.checks),
            state,
            if goal.reason.is_empty() { String::new() } else { format!("Reason: {}", goal.reason) },
            goal.details(),
        ])
    }
}

/// What a session is doing now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Activity {
    #[default]
    Idle,
    Working,
    Checking,
    Judging,
    Confirming {
        command: String,
    },
    Auditing,
    /// For background jobs, or for a provider.
    Waiting {
        what: String,
        #[schema(value_type = Option<String>, format = DateTime)]
        until: Option<Timestamp>,
    },
    AwaitingApproval(ApprovalRequest),
}

impl std::fmt::Display for Activity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Idle => f.write_str("idle"),
            Self::Working => f.write_str("working"),
            Self::Checking => f.write_str("running checks"),
            Self::Judging => f.write_str("judging"),
            Self::Confirming { command } => write!(f, "confirming with `{}`", one_line(command, 80)),
            Self::Auditing => f.write_str("auditing"),
            Self::Waiting { what, .. } => write!(f, "waiting for {}", one_line(what, 120)),
            Self::AwaitingApproval(request) => write!(f, "awaiting approval: {}", one_line(&request.action, 80)),
        }
    }
}

/// The object of `goal_stopped` and of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GoalStatus {
    pub session: SessionId,
    /// The goal's text.
    pub goal: String,
    /// `None` while the goal is active.
    pub outcome: Option<Outcome>,
    /// Why it stopped, or the latest evaluation's reason.
    pub reason: String,
    pub turns: u32,
    pub evaluations: u32,
    pub elapsed_s: u64,
    /// All that the goal caused, the judge's share included.
    pub tokens: u64,
    pub judge_tokens: u64,
    /// `None` once a request had no known price.
    pub cost_usd: Option<f64>,
    pub judge_cost_usd: Option<f64>,
    pub proof: Option<Proof>,
    pub budgets: Budgets,
    /// The budget that ran out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exhausted: Option<Budget>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subgoals: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub altered_tests: Vec<Change>,
    /// What else the user should know, such as a changed git hook or a service that ends with the session.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl GoalStatus {
    /// `active`, or the outcome.
    pub fn state(&self) -> String {
        self.outcome.map_or_else(|| "active".to_owned(), |outcome| outcome.to_string())
    }

    /// Turns, tokens, cost and time, each against its budget: `3/20 turns`, `48.2k tokens`, `$0.07/$5.00`, `1m 35s`.
    pub fn meters(&self) -> Vec<String> {
        let limit = |limit: Option<String>| limit.map(|limit| format!("/{limit}")).unwrap_or_default();
        let Budgets { turns, tokens, cost_usd, time_s } = self.budgets;
        let turns = turns.map_or_else(|| show_count(self.turns, "turn"), |max| format!("{}/{max} turns", self.turns));
        let tokens = (self.tokens > 0 || tokens.is_some())
            .then(|| format!("{}{} tokens", show_tokens(self.tokens), limit(tokens.map(show_tokens))));
        let cost = self.cost_usd.filter(|&cost| cost > 0.0 || cost_usd.is_some());
        let cost = cost.map(|cost| show_dollars(cost) + &limit(cost_usd.map(show_dollars)));
        let time = show_seconds(self.elapsed_s) + &limit(time_s.map(show_seconds));
        [Some(turns), tokens, cost, Some(time)].into_iter().flatten().collect()
    }

    /// What proved it, what it took, and what to look at: the lines under an outcome.
    pub fn details(&self) -> String {
        let judge_cost = self.judge_cost_usd.filter(|&cost| cost > 0.0).map(|cost| format!(", {}", show_dollars(cost)));
        let judge = format!("{} tokens{}", show_tokens(self.judge_tokens), judge_cost.unwrap_or_default());
        lines([
            self.proof.as_ref().map(|proof| format!("Proof: {proof}")).unwrap_or_default(),
            format!("Spent: {}", self.meters().join(" · ")),
            match (self.evaluations, self.judge_tokens) {
                (0, 0) => String::new(),
                (count, 0) => format!("Evaluated: {}", show_count(count, "turn")),
                (count, _) => format!("Evaluated: {}; the judge's share is {judge}", show_count(count, "turn")),
            },
            bullets("Altered tests:", &self.altered_tests),
            self.notes.join("\n"),
        ])
    }
}
