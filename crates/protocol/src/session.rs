//! A session's identity and settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Grant;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct SessionId(pub String);

impl std::fmt::Display for SessionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

/// Stored with the session, so that a resume runs with the same agent and permissions as the first turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Settings {
    pub agent: AgentChoice,
    /// `provider:model`. An outside agent needs none.
    pub model: Option<String>,
    pub permissions: Permissions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentChoice {
    #[default]
    BuiltIn,
    /// An outside agent, by name, over the Agent Client Protocol.
    Acp(String),
    /// A shell command.
    Command(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Permissions {
    pub sandbox: SandboxMode,
    /// Absolute.
    #[schema(value_type = Vec<String>)]
    pub allow_paths: Vec<PathBuf>,
    pub allow_env: Vec<String>,
    pub allow: Vec<Grant>,
    pub network: Network,
    pub approval: Approval,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    /// The workspace, temporary folders and package caches
    #[default]
    Workspace,
    /// Temporary folders alone
    ReadOnly,
    /// Anything that you may
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    #[default]
    On,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    #[default]
    Never,
    /// Nothing confines the agent and someone is there, so the user approves each command and write.
    Ask,
}

/// Work that runs beside the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: u32,
    pub kind: JobKind,
    /// The command or the prompt.
    pub title: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    /// A command that ends by itself. A goal waits for it.
    Task,
    /// A command that stays up, such as a dev server. Nothing waits for it.
    Service,
    /// Another agent. A goal waits for it.
    Subagent,
}

/// A prompt or slash command that `/loop` repeats.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Loop {
    pub id: u32,
    pub every_s: u64,
    pub text: String,
}

/// Something that the agent may do only once the user agrees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ApprovalRequest {
    pub id: u64,
    pub action: String,
}

impl ApprovalRequest {
    /// For a screen that hides secrets: what looks like one could be any command.
    pub const PARTLY_HIDDEN: &str = "Part of it looks like a secret, and is hidden here. To allow it, read it whole in the \
                                     terminal interface.";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// This, and all else in this session.
    Always,
    Deny,
}
