//! Reads and edits the `goal` object of the user's file, for a settings screen.

use std::sync::Mutex;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Map, Value, json};

use crate::document::{Document, SYNTAX};
use crate::layer::Layer;
use crate::{ConfigError, Dirs, file};

/// Keeps two saves from undoing each other.
static SAVING: Mutex<()> = Mutex::new(());

/// The user's `goal` object as written.
pub fn goal_settings(dirs: &Dirs) -> Result<Map<String, Value>, ConfigError> {
    let settings = Document::read_or_empty(&dirs.config_file())?.value()?;
    Ok(settings["goal"].as_object().cloned().unwrap_or_default())
}

/// Sets these keys of the user's `goal` object; null removes one. The rest of the file stays as it is.
pub fn save_goal_settings(dirs: &Dirs, changes: Map<String, Value>) -> Result<(), ConfigError> {
    Layer::new(json!({ "goal": changes }), None).map_err(|fault| ConfigError::Refused(fault.to_string()))?;
    let _turn = SAVING.lock();
    let old = Document::read_or_empty(&dirs.config_file())?;
    let new = Document { text: edit(&old, changes)?, path: old.path };
    if new.text.len() as u64 > file::MAX_BYTES {
        return Err(ConfigError::Refused("these settings would make the config file too large; shorten them".into()));
    }
    Layer::new(new.value()?, None).map_err(|fault| new.locate(fault))?;
    file::replace(&new.path, &new.text)
}

fn edit(file: &Document, changes: Map<String, Value>) -> Result<String, ConfigError> {
    // The editor would silently replace a root that is no object.
    file.value()?;
    let root = CstRootNode::parse(&file.text, &SYNTAX).map_err(|error| file.malformed(&error))?;
    let goal = root.object_value_or_set().object_value_or_set("goal");
    for (name, value) in changes {
        match (goal.get(&name), value) {
            (Some(entry), Value::Null) => entry.remove(),
            (None, Value::Null) => {}
            (Some(entry), value) => entry.set_value(input(value)),
            (None, value) => drop(goal.append(&name, input(value))),
        }
    }
    Ok(root.to_string())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(entries) => CstInputValue::Object(entries.into_iter().map(|(k, v)| (k, input(v))).collect()),
    }
}
