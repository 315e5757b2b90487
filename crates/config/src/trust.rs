//! Decides what in a project's file needs the user's trust, and remembers where it was given.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use attain_protocol::quantity::TurnLimit;
use attain_protocol::text::plain;
use attain_protocol::{GoalSpec, SandboxMode};
use serde_json::Value;

use crate::document::Document;
use crate::key::Key;
use crate::layer::Layer;
use crate::{Config, ConfigError, Dirs, Fallback, GoalConfig, file};

/// A project's file that was just trusted, and what in it needed that.
#[derive(Clone, Debug, PartialEq)]
pub struct Trusted {
    pub path: PathBuf,
    pub reasons: Vec<String>,
}

pub(crate) fn give(dirs: &Dirs, project: &Document) -> Result<(), ConfigError> {
    file::replace(&record_path(dirs, project), &fingerprint(project))
}

pub(crate) fn is_given(dirs: &Dirs, project: &Document) -> bool {
    matches!(file::read(&record_path(dirs, project)), Ok(Some(record)) if record == fingerprint(project))
}

fn record_path(dirs: &Dirs, project: &Document) -> PathBuf {
    dirs.data.join("trust").join(blake3::hash(project.path.as_os_str().as_bytes()).to_string())
}

fn fingerprint(project: &Document) -> String {
    blake3::hash(project.text.as_bytes()).to_string()
}

/// One line for each setting that needs trust. Values are shown whole, so that nothing hides behind a cut.
pub(crate) fn reasons(user: &Layer, project: &Value, merged: &Config) -> Vec<String> {
    let changes = |key: &Key, value: &Value| !user.under(&key.set_to(value.clone())).is_ok_and(|c| c == user.config);
    let risky = entries(project, &Key::default()).into_iter().filter(|(key, value)| changes(key, value));
    let reasons =
        risky.filter_map(|(key, value)| Some(format!("{}: {key} = {value}", risk(&key, &user.config, merged)?)));
    reasons.map(|reason| plain(&reason).into_owned()).collect()
}

/// The settings, split as finely as they are judged.
fn entries<'a>(value: &'a Value, key: &Key) -> Vec<(Key, &'a Value)> {
    match value {
        Value::Object(object) if key.0.len() < 2 => {
            object.iter().flat_map(|(name, value)| entries(value, &key.child(name))).collect()
        }
        _ => vec![(key.clone(), value)],
    }
}

/// What a changed setting could do. Only what is known to be harmless gives `None`.
fn risk(key: &Key, old: &Config, new: &Config) -> Option<&'static str> {
    const LIMIT: &str = "loosens a limit";
    const SANDBOX: &str = "loosens the sandbox";
    let (was, now) = (&old.goal, &new.goal);
    let more_turns = is_looser(turn_limit(was), turn_limit(now));
    let budget = |looser: bool| match looser {
        true => Some(LIMIT),
        false => (more_turns && now.max_turns.is_none()).then_some("lifts the default limit on turns"),
    };
    match key.0.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["reasoningEffort"] | ["context", "fold"] | ["goal", "protect"] => None,
        ["goal", "maxTurns"] => more_turns.then_some(LIMIT),
        ["goal", "maxTokens"] => budget(is_looser(was.max_tokens, now.max_tokens)),
        ["goal", "maxCost"] => budget(is_looser(was.max_cost, now.max_cost)),
        ["goal", "maxTime"] => budget(is_looser(was.max_time, now.max_time)),
        ["goal", "evaluatorMaxTokens"] => (now.evaluator_max_tokens > was.evaluator_max_tokens).then_some(LIMIT),
        ["goal", "evaluateEveryNTurns"] => (now.evaluate_every_n_turns > was.evaluate_every_n_turns).then_some(LIMIT),
        ["goal", "minTurnsBeforeEvaluate"] => {
            (now.min_turns_before_evaluate > was.min_turns_before_evaluate).then_some(LIMIT)
        }
        ["goal", "evaluatorFallback"] => (now.evaluator_fallback != Fallback::SameProvider).then_some("picks a model"),
        ["sandbox", "mode"] => (freedom(new) > freedom(old)).then_some(SANDBOX),
        ["sandbox", "network"] => (old.sandbox.network == Some(false)).then_some(SANDBOX),
        ["sandbox", _] => Some(SANDBOX),
        ["model"] | ["goal", "evaluatorModel"] => Some("picks a model"),
        ["mcpServers", name] if new.mcp_servers.get(name).is_some_and(|server| server.command.is_none()) => {
            Some("sets up a server")
        }
        ["goal", "checks"] | ["agent" | "agents" | "hooks" | "mcpServers" | "onGoalStop", ..] => Some("runs a program"),
        ["providers", _] => Some("sets up a provider"),
        _ => Some("changes a setting"),
    }
}

fn is_looser<T: PartialOrd>(old: Option<T>, new: Option<T>) -> bool {
    old.is_some_and(|old| new.is_none_or(|new| new > old))
}

/// The default limit holds only while no other budget is set.
fn turn_limit(goal: &GoalConfig) -> Option<u32> {
    match goal.max_turns {
        Some(TurnLimit::At(turns)) => Some(turns),
        None if (goal.max_tokens, goal.max_cost, goal.max_time) == (None, None, None) => {
            GoalSpec::new("").budgets.turns
        }
        _ => None,
    }
}

fn freedom(config: &Config) -> u8 {
    match config.sandbox.mode.unwrap_or_default() {
        SandboxMode::ReadOnly => 0,
        SandboxMode::Workspace => 1,
        SandboxMode::Off => 2,
    }
}
