//! The one definition of goal and session flags, for the command line, `/goal` and the API.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::quantity::{self, TurnLimit};
use crate::{Evaluator, KeywordIn, SandboxMode};

#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[command(next_help_heading = "Budgets")]
#[serde(default, deny_unknown_fields)]
pub struct BudgetFlags {
    /// Completed agent runs, or `none` [default: 20, if no other budget is set]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_turns: Option<TurnLimit>,
    /// Every request's whole prompt and output, such as 100k or 2M
    #[arg(long, value_name = "N", value_parser = quantity::tokens, allow_negative_numbers = true)]
    pub max_tokens: Option<u64>,
    /// The same in dollars
    #[arg(long, value_name = "USD", value_parser = quantity::dollars, allow_negative_numbers = true)]
    pub max_cost: Option<f64>,
    /// Time while active, such as 90m
    #[arg(long = "max-time", value_name = "TIME", value_parser = quantity::seconds)]
    pub max_time_s: Option<u64>,
}

#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[command(next_help_heading = "Proof")]
#[serde(default, deny_unknown_fields)]
pub struct GoalFlags {
    /// A command that must exit 0; attain runs it after each turn (repeatable)
    #[arg(long = "check", value_name = "CMD")]
    pub checks: Vec<String>,
    /// How long a check may take [default: 30m]
    #[arg(long = "check-timeout", value_name = "TIME", value_parser = quantity::seconds)]
    pub check_timeout_s: Option<u64>,
    /// Files that must end as they began (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// A further condition that must hold (repeatable)
    #[arg(long = "subgoal", value_name = "TEXT")]
    pub subgoals: Vec<String>,
    /// What decides that the goal is met [default: llm]
    #[arg(long)]
    pub evaluator: Option<Evaluator>,
    /// Text in a command's output that ends the goal (repeatable; any one matches)
    #[arg(long = "keyword", value_name = "TEXT", allow_hyphen_values = true)]
    pub keywords: Vec<String>,
    /// Where a keyword counts [default: output]
    #[arg(long, value_name = "PLACE")]
    pub keyword_in: Option<KeywordIn>,
    /// Evaluate every N turns [default: 1]
    #[arg(long, value_name = "N", value_parser = quantity::count)]
    pub every: Option<u32>,
    /// Do not evaluate before turn N [default: 1]
    #[arg(long, value_name = "N", value_parser = quantity::count)]
    pub min_turns: Option<u32>,
    /// Let existing tests change although no judge looks at the edits
    #[arg(long)]
    pub allow_test_edits: bool,
    /// Accept the judge's verdict without running its confirming command
    #[arg(long)]
    pub no_confirm: bool,
    /// Have a second agent, with an empty context, try to refute a met verdict
    #[arg(long)]
    pub audit: bool,
    /// Start each turn from the goal and a hand-over note, not the whole history
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub budgets: BudgetFlags,
}

#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[command(next_help_heading = "Session")]
#[serde(default, deny_unknown_fields)]
pub struct SessionFlags {
    /// The model of the built-in agent, or the judge of an outside one
    #[arg(long, value_name = "PROVIDER:MODEL")]
    pub model: Option<String>,
    /// An outside agent: claude, codex, gemini, opencode, qwen, or one from the config
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// Any program as the agent, with the prompt on its standard input
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    pub agent_cmd: Option<String>,
    /// What commands and file tools may write [default: workspace]
    #[arg(long)]
    pub sandbox: Option<SandboxMode>,
    /// A further path that the agent may read and write (repeatable)
    #[arg(long = "allow-path", value_name = "PATH")]
    #[schema(value_type = Vec<String>)]
    pub allow_paths: Vec<PathBuf>,
    /// A withheld environment variable that commands may see (repeatable)
    #[arg(long, value_name = "NAME")]
    pub allow_env: Vec<String>,
    /// Credentials that the agent may use (repeatable)
    #[arg(long, value_name = "SERVICE")]
    pub allow: Vec<Grant>,
    /// Cut the agent's commands off from the network
    #[arg(long)]
    pub no_network: bool,
    /// Use this folder's .attain/config.json without asking
    #[arg(long)]
    pub trust: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// gh's login and the SSH agent
    Github,
}
