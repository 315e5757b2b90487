//! What `config.json` can say.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use attain_protocol::{Api, BudgetFlags, Grant, SandboxMode};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::amount;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub model: Option<String>,
    pub agent: Option<String>,
    pub reasoning_effort: Option<String>,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub agents: BTreeMap<String, AgentConfig>,
    pub goal: GoalConfig,
    pub context: ContextConfig,
    pub sandbox: SandboxConfig,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub hooks: Hooks,
    pub on_goal_stop: Option<String>,
    pub chat: ChatConfig,
}

/// A new provider, or changes to a built-in one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ProviderConfig {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// The name of Chat Completions' output limit: `max_tokens` or `max_completion_tokens`.
    pub max_tokens_field: Option<String>,
    pub anthropic_version: Option<String>,
    pub models: BTreeMap<String, ModelConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ModelConfig {
    #[serde(deserialize_with = "amount::token_limit")]
    pub context: Option<u64>,
    #[serde(deserialize_with = "amount::token_limit")]
    pub max_output: Option<u64>,
    pub price: Option<Price>,
}

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Price {
    #[serde(deserialize_with = "amount::price")]
    pub input: f64,
    #[serde(deserialize_with = "amount::price")]
    pub output: f64,
    #[serde(default, deserialize_with = "amount::optional_price")]
    pub cache_read: Option<f64>,
    #[serde(default, deserialize_with = "amount::optional_price")]
    pub cache_write: Option<f64>,
}

/// An outside agent that speaks the Agent Client Protocol, or changes to a built-in one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AgentConfig {
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    /// Withheld variables that this agent needs, such as its key.
    pub allow_env: Vec<String>,
    /// Its login and state, which it may read and write.
    pub allow_paths: Vec<PathBuf>,
    /// What it reports, and so which budgets can hold.
    pub reports: Option<Vec<Measure>>,
    /// Seconds without a message, after which it is taken to hang.
    #[serde(deserialize_with = "amount::time_limit")]
    pub max_silence: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Measure {
    Tokens,
    Cost,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GoalConfig {
    pub evaluator_model: Option<String>,
    #[serde(deserialize_with = "amount::tokens")]
    pub evaluator_max_tokens: u64,
    pub evaluator_extra: Map<String, Value>,
    pub evaluator_fallback: Fallback,
    #[serde(deserialize_with = "amount::count")]
    pub evaluate_every_n_turns: u32,
    #[serde(deserialize_with = "amount::count")]
    pub min_turns_before_evaluate: u32,
    #[serde(deserialize_with = "amount::turn_limit")]
    pub max_turns: Option<attain_protocol::quantity::TurnLimit>,
    #[serde(deserialize_with = "amount::token_limit")]
    pub max_tokens: Option<u64>,
    #[serde(deserialize_with = "amount::cost_limit")]
    pub max_cost: Option<f64>,
    /// Seconds.
    #[serde(deserialize_with = "amount::time_limit")]
    pub max_time: Option<u64>,
    pub checks: Vec<String>,
    pub protect: Vec<String>,
}

impl Default for GoalConfig {
    fn default() -> Self {
        Self {
            evaluator_model: None,
            evaluator_max_tokens: 2048,
            evaluator_extra: Map::new(),
            evaluator_fallback: Fallback::SameProvider,
            evaluate_every_n_turns: 1,
            min_turns_before_evaluate: 1,
            max_turns: None,
            max_tokens: None,
            max_cost: None,
            max_time: None,
            checks: Vec::new(),
            protect: Vec::new(),
        }
    }
}

impl GoalConfig {
    /// These defaults as the flags that say the same.
    pub fn flags(&self) -> attain_protocol::GoalFlags {
        attain_protocol::GoalFlags {
            checks: self.checks.clone(),
            protect: self.protect.clone(),
            every: Some(self.evaluate_every_n_turns),
            min_turns: Some(self.min_turns_before_evaluate),
            budgets: BudgetFlags {
                max_turns: self.max_turns,
                max_tokens: self.max_tokens,
                max_cost: self.max_cost,
                max_time_s: self.max_time,
            },
            ..Default::default()
        }
    }
}

/// Where a pinned judge without credentials may go instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fallback {
    SameProvider,
    Any,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContextConfig {
    pub fold: bool,
}

impl Default for ContextConfig {
    fn default() -> Self {
        Self { fold: true }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SandboxConfig {
    pub mode: Option<SandboxMode>,
    pub allow_paths: Vec<PathBuf>,
    pub allow_env: Vec<String>,
    pub allow: Vec<Grant>,
    pub network: Option<bool>,
}

/// Either `command` or `url`. Other programs' extra keys are let through, so that a block can be pasted in.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Relative to the session's folder. The default is the home folder, where the agent cannot plant code.
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub disabled: bool,
}

/// In the format that Claude Code uses.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    #[serde(rename = "Stop")]
    pub stop: Vec<HookGroup>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct HookGroup {
    pub hooks: Vec<Hook>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Hook {
    pub command: String,
    /// Seconds.
    pub timeout: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChatConfig {
    pub discord: Option<BridgeConfig>,
    pub weixin: Option<BridgeConfig>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct BridgeConfig {
    /// Where this service's sessions work.
    pub folder: PathBuf,
    /// The ids of the users who are heard.
    #[serde(default)]
    pub allow_users: Vec<String>,
    /// The variable that holds the bot's token.
    pub token_env: Option<String>,
    /// Another address for the service's API.
    pub base_url: Option<String>,
    pub pace_ms: Option<NonZeroU32>,
}

impl BridgeConfig {
    /// The least time between sends or edits, of which the bridge's other waits are multiples.
    pub fn pace(&self) -> Duration {
        Duration::from_millis(self.pace_ms.map_or(1_000, NonZeroU32::get).into())
    }
}
