//! The messages of a conversation, in a form that no provider owns.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(Prompt),
    Assistant(Reply),
    Tool(ToolResult),
}

/// The system prompt and tools. They are rendered once for a conversation, since any change loses the cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Briefing {
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON schema of the arguments.
    pub parameters: Value,
}

/// A user-role message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Prompt {
    pub source: Source,
    pub text: String,
}

impl Prompt {
    pub fn new(source: Source, text: impl Into<String>) -> Self {
        Self { source, text: text.into() }
    }
}

/// Who wrote a user-role message. Only [`Source::User`] speaks with the user's authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    User,
    /// A goal's first directive.
    Goal,
    /// `↻ Continuing toward goal`.
    Continuation,
    /// The result of a background job.
    Job,
    /// A Stop hook's reason to go on.
    Hook,
    /// A `/loop` firing.
    Loop,
    /// attain's own notes and questions.
    Attain,
}

/// One finished answer of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reply {
    pub text: String,
    /// Readable reasoning, for display alone.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

/// A reply as its provider sent it. This is what goes back to the same model, unknown fields included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Native {
    pub api: Api,
    /// `provider:model`.
    pub model: String,
    pub items: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text as the model wrote it, which may be malformed.
    pub arguments: String,
}

impl ToolCall {
    /// The string argument of this name.
    pub fn argument(&self, name: &str) -> Option<String> {
        let arguments: Value = serde_json::from_str(&self.arguments).ok()?;
        Some(arguments.get(name)?.as_str()?.to_owned())
    }

    /// The command line, if this call runs one.
    pub fn command(&self) -> Option<String> {
        (self.name == "shell").then(|| self.argument("command")).flatten()
    }

    /// The text that an edit replaces, and what an edit or a write puts there.
    pub fn change(&self) -> Option<(Option<String>, String)> {
        // Many models were trained on the longer names.
        let text = |name: &str| ["", "_string", "_str"].iter().find_map(|end| self.argument(&format!("{name}{end}")));
        match &*self.name {
            "write" => Some((None, self.argument("content")?)),
            "edit" => Some((Some(text("old")?), text("new")?)),
            _ => None,
        }
    }

    /// What the call acts on: its command, path or prompt.
    pub fn subject(&self) -> String {
        let named = ["command", "path", "prompt", "title"].into_iter().find_map(|name| self.argument(name));
        named.unwrap_or_else(|| self.arguments.clone())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolResult {
    /// The id of the call that this answers.
    pub call: String,
    /// What the model sees.
    pub text: String,
    pub status: ToolStatus,
    /// A command's exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    pub took_ms: u64,
    /// The file that holds the whole output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub log: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    #[default]
    Ok,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// A piece of a reply in the making. Deltas are broadcast and never stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", content = "text", rename_all = "snake_case")]
pub enum Delta {
    Text(String),
    Thinking(String),
    /// A reply starts, or its stream broke and it starts again: drop what came since the last whole reply.
    Restart,
}
