//! One file's settings: checked, with paths resolved, and ready to lay over another's.

use std::path::Path;

use serde_json::Value;

use crate::Config;
use crate::env::expand_tilde;
use crate::explain::deserialize;
use crate::key::{Fault, Key};

/// serde would also fill these from a list, by position.
const OBJECTS: &[&str] = &[
    "goal",
    "context",
    "sandbox",
    "hooks",
    "hooks.Stop.*",
    "hooks.Stop.*.hooks.*",
    "chat",
    "chat.discord",
    "chat.weixin",
    "agents.*",
    "mcpServers.*",
    "providers.*",
    "providers.*.models.*",
    "providers.*.models.*.price",
];
const PATHS: &[&str] = &["sandbox.allowPaths.*", "agents.*.allowPaths.*", "chat.*.folder"];
/// Started without a shell, so nothing else expands their `~`.
const PROGRAMS: &[&str] = &["agents.*.command", "agents.*.args.*", "mcpServers.*.command", "mcpServers.*.args.*"];
const ADDRESSES: &[&str] = &["providers.*.baseUrl", "chat.*.baseUrl"];
const VARIABLES: &[&str] = &["providers.*.apiKeyEnv", "chat.*.tokenEnv", "sandbox.allowEnv.*", "agents.*.allowEnv.*"];
const NEVER_BLANK: &[&str] = &[
    "model",
    "agent",
    "goal.evaluatorModel",
    "goal.checks.*",
    "goal.protect.*",
    "agents.*.command",
    "hooks.Stop.*.hooks.*.command",
];
/// Lists to which a project adds.
const ADDED: &[&str] =
    &["goal.checks", "goal.protect", "hooks.Stop", "sandbox.allowPaths", "sandbox.allowEnv", "sandbox.allow"];
/// Half of one and half of another would make no sense.
const REPLACED: &[&str] = &["mcpServers.*", "providers.*.models.*.price"];

pub(crate) struct Layer {
    pub(crate) settings: Value,
    pub(crate) config: Config,
}

impl Layer {
    /// `project` is where relative paths start. The user's file has no such place.
    pub(crate) fn new(mut settings: Value, project: Option<&Path>) -> Result<Self, Fault> {
        tidy(&mut settings, &Key::default(), project)?;
        let config = deserialize(&settings)?;
        let mut servers = config.mcp_servers.iter().filter(|(_, server)| !server.disabled);
        if let Some((name, _)) = servers.find(|(_, server)| server.command.is_some() == server.url.is_some()) {
            return Err(Key::default().child("mcpServers").child(name).fault("give either `command` or `url`"));
        }
        Ok(Self { settings, config })
    }

    /// The configuration with other settings laid over these.
    pub(crate) fn under(&self, upper: &Value) -> Result<Config, Fault> {
        let mut settings = self.settings.clone();
        merge(&mut settings, upper, &Key::default());
        deserialize(&settings)
    }
}

fn tidy(value: &mut Value, key: &Key, project: Option<&Path>) -> Result<(), Fault> {
    match value {
        // These go to a provider as they are.
        Value::Object(_) if key.is(&["goal.evaluatorExtra"]) => Ok(()),
        Value::Object(entries) => {
            entries.retain(|_, value| !value.is_null());
            entries.iter_mut().try_for_each(|(name, value)| tidy(value, &key.child(name), project))
        }
        _ if key.is(OBJECTS) => Err(key.fault("give an object, in { }")),
        Value::Array(items) => {
            items.iter_mut().enumerate().try_for_each(|(n, item)| tidy(item, &key.child(n), project))
        }
        Value::String(text) => tidy_text(text, key, project).map_err(|problem| key.fault(problem)),
        Value::Number(number) if number.as_u64() == Some(0) && key.is(&["hooks.Stop.*.hooks.*.timeout"]) => {
            Err(key.fault("give a number of seconds above zero"))
        }
        _ => Ok(()),
    }
}

fn tidy_text(text: &mut String, key: &Key, project: Option<&Path>) -> Result<(), &'static str> {
    if text.trim().is_empty() && (key.is(NEVER_BLANK) || key.is(PATHS)) {
        return Err("this is empty; fill it in or remove it");
    }
    if key.is(ADDRESSES) && !text.starts_with("http://") && !text.starts_with("https://") {
        return Err("give an address that starts with http:// or https://");
    }
    if key.is(VARIABLES) && (text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
        return Err("give the name of an environment variable, such as MY_KEY, and not its value");
    }
    if key.is(&["providers.*.maxTokensField"]) && !["max_tokens", "max_completion_tokens"].contains(&text.as_str()) {
        return Err("use `max_tokens` or `max_completion_tokens`");
    }
    if (key.is(PATHS) || key.is(PROGRAMS)) && text.starts_with('~') {
        let path = expand_tilde(text.as_ref(), std::env::home_dir().as_deref());
        *text = as_text(&path.ok_or("there is no home folder for `~`; set HOME or give the whole path")?)?;
    }
    if key.is(PATHS) && Path::new(text).is_relative() {
        *text = as_text(&project.ok_or("give a path that starts with / or ~/")?.join(&text))?;
    }
    Ok(())
}

fn as_text(path: &Path) -> Result<String, &'static str> {
    path.to_str().map(str::to_owned).ok_or("the whole path is not UTF-8; use a folder whose name is")
}

fn merge(lower: &mut Value, upper: &Value, key: &Key) {
    match (lower, upper) {
        (Value::Object(lower), Value::Object(upper)) if !key.is(REPLACED) => {
            for (name, value) in upper {
                merge(lower.entry(name).or_insert(Value::Null), value, &key.child(name));
            }
        }
        (Value::Array(lower), Value::Array(upper)) if key.is(ADDED) => {
            let new: Vec<Value> = upper.iter().filter(|item| !lower.contains(item)).cloned().collect();
            lower.extend(new);
        }
        (lower, _) => *lower = upper.clone(),
    }
}
