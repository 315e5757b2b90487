//! Names and schemas that every provider takes.

use attain_protocol::{ToolSpec, text};
use rmcp::model::Tool;
use serde_json::{Map, Value, json};

pub(super) const PREFIX: &str = "mcp__";
const MAX_NAME: usize = 64;
const MAX_SERVER_NAME: usize = 24;
const MAX_DESCRIPTION: usize = 2000;
const HASH_LENGTH: usize = 6;

/// `mcp__SERVER__`. No server's prefix begins with another's.
pub(super) fn prefix(server: &str) -> String {
    let is_ambiguous = server.contains("__") || server.ends_with('_');
    let name = if is_ambiguous { respelled(server, MAX_SERVER_NAME) } else { fitted(server, MAX_SERVER_NAME) };
    format!("{PREFIX}{name}__")
}

pub(super) fn tool(prefix: &str, name: &str) -> String {
    format!("{prefix}{}", fitted(name, MAX_NAME - prefix.len()))
}

fn fitted(name: &str, room: usize) -> String {
    let fits = name.len() <= room && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if fits { name.into() } else { respelled(name, room) }
}

/// The hash keeps apart names that become the same, and is the same after a restart.
fn respelled(name: &str, room: usize) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut readable = words.join("_");
    readable.truncate(room - HASH_LENGTH - 1);
    format!("{readable}-{}", &blake3::hash(name.as_bytes()).to_hex()[..HASH_LENGTH])
}

pub(super) fn spec(name: &str, tool: &Tool) -> ToolSpec {
    let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name);
    ToolSpec {
        name: name.into(),
        description: text::clip(description.trim(), MAX_DESCRIPTION).into(),
        parameters: plain_object(Map::clone(&tool.input_schema)),
    }
}

/// Providers refuse a whole request over a schema that is not a plain object at the top. The server checks the rest.
fn plain_object(mut schema: Map<String, Value>) -> Value {
    let combined = ["allOf", "anyOf", "oneOf"].map(|keyword| schema.shift_remove(keyword));
    let parts = combined.iter().flatten().filter_map(Value::as_array).flatten().map(|part| &part["properties"]);
    let properties = parts.chain(schema.get("properties")).filter_map(Value::as_object).flatten();
    let properties = properties.map(|(name, property)| (name.clone(), property.clone())).collect();
    schema.shift_remove("$schema");
    schema.extend([("type".into(), json!("object")), ("properties".into(), Value::Object(properties))]);
    Value::Object(schema)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_pair_of_names_gives_a_short_plain_name_of_its_own() {
        let (long, longer) = ("x".repeat(90), "x".repeat(91));
        let names = ["a", "a_", "_b", "b", "a__b", "a.b", "a b", "a_b", "日本", "語", "", &long, &longer];
        let full: BTreeSet<_> = names.iter().flat_map(|server| names.map(|name| tool(&prefix(server), name))).collect();
        assert_eq!(full.len(), names.len() * names.len());
        assert!(full.iter().all(|name| *name == fitted(name, MAX_NAME)));
        assert_eq!(tool(&prefix("git-hub"), "get_issue"), "mcp__git-hub__get_issue");
    }

    #[test]
    fn a_schema_becomes_a_plain_object() {
        let schema = json!({"$schema": "x", "anyOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}, true]});
        let expected = json!({"type": "object", "properties": {"a": {}, "b": {}}});
        assert_eq!(plain_object(schema.as_object().unwrap().clone()), expected);
    }
}
