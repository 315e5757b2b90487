//! The built-in tools as a model sees them, and its calls to them.

use attain_protocol::{JobKind, ToolCall, ToolSpec};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

/// Whether an agent can be woken for the result of a background command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Background {
    Offered,
    Withheld,
}

pub fn specs(background: Background) -> Vec<ToolSpec> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let mut shell = json!({"command": text, "timeout": number});
    if background == Background::Offered {
        let description = include_str!("descriptions/background.txt").trim_end();
        shell["background"] = json!({"type": "string", "enum": ["task", "service"], "description": description});
    }
    let spec = |name: &str, description: &str, properties: Value, required: &[&str]| ToolSpec {
        name: name.into(),
        description: description.trim_end().into(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    // A small model favours the last tool, and `edit` is the one that it uses worst.
    vec![
        spec(
            "edit",
            include_str!("descriptions/edit.txt"),
            json!({"path": text, "old": text, "new": text}),
            &["path", "old", "new"],
        ),
        spec(
            "read",
            include_str!("descriptions/read.txt"),
            json!({"path": text, "offset": number, "limit": number}),
            &["path"],
        ),
        spec(
            "write",
            include_str!("descriptions/write.txt"),
            json!({"path": text, "content": text}),
            &["path", "content"],
        ),
        spec("shell", include_str!("descriptions/shell.txt"), shell, &["command"]),
    ]
}

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Shell(ShellArgs),
    Read(ReadArgs),
    Write(WriteArgs),
    Edit(EditArgs),
}

impl Call {
    /// `None` for a call to some other tool. An error tells the model how to mend its arguments.
    pub fn parse(call: &ToolCall) -> Option<Result<Self, String>> {
        Some(match call.name.as_str() {
            "shell" => arguments(call).map(Self::Shell),
            "read" => arguments(call).map(Self::Read),
            "write" => arguments(call).map(Self::Write),
            "edit" => arguments(call).map(Self::Edit),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ShellArgs {
    pub command: String,
    /// Seconds.
    #[serde(default, deserialize_with = "lenient")]
    pub timeout: Option<u64>,
    #[serde(default, deserialize_with = "background")]
    pub background: Option<JobKind>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ReadArgs {
    pub path: String,
    /// Counted from 1, or back from the end.
    #[serde(default, deserialize_with = "lenient")]
    pub offset: Option<i64>,
    #[serde(default, deserialize_with = "lenient")]
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct WriteArgs {
    pub path: String,
    pub content: String,
}

/// The aliases are the names that many models were trained on.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct EditArgs {
    pub path: String,
    #[serde(alias = "old_string", alias = "old_str")]
    pub old: String,
    #[serde(alias = "new_string", alias = "new_str")]
    pub new: String,
}

/// A call's arguments, or what to tell the model about them.
pub fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    let text = Some(call.arguments.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    let problem = match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => match serde_path_to_error::deserialize(object) {
            Ok(arguments) => return Ok(arguments),
            Err(error) => attain_protocol::text::one_line(&error.to_string(), 200),
        },
        Ok(_) => "they must be one JSON object".into(),
        Err(error) if error.is_eof() => "they were cut off; send less at once".into(),
        Err(error) => format!("they are not valid JSON: {error}"),
    };
    Err(format!("Bad arguments for {}: {problem}. Nothing was done; call it again.", call.name))
}

/// For `deserialize_with`: an optional number or truth value that a small model may quote, leave blank or write as `5.0`.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Option<T>, D::Error> {
    let value = match Value::deserialize(deserializer)? {
        Value::String(text) if text.trim().is_empty() => Value::Null,
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        value => value,
    };
    let whole = value.as_f64().filter(|_| value.is_f64()).map(|number| Value::from(number.ceil() as i64));
    serde_json::from_value(whole.unwrap_or(value)).map_err(D::Error::custom)
}

fn background<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<JobKind>, D::Error> {
    match lenient(deserializer)? {
        None | Some(Value::Bool(false)) => Ok(None),
        Some(Value::Bool(true)) => Ok(Some(JobKind::Task)),
        Some(kind) if kind == "task" => Ok(Some(JobKind::Task)),
        Some(kind) if kind == "service" => Ok(Some(JobKind::Service)),
        Some(_) => Err(D::Error::custom(r#"use "task" or "service", or leave it out"#)),
    }
}
