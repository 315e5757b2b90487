//! What the real services refuse as malformed.

use std::collections::HashSet;

use serde_json::Value;

use crate::seen::{list, text_of};
use crate::{Api, Kind, Seen, cache};

const MAX_MARKERS: usize = 4;

type Verdict = Result<(), String>;

/// What a thinking block is signed with, after the first 0, 1, 2, … blocks.
pub(crate) fn signatures(seen: &Seen) -> Vec<u64> {
    cache::digests(&seen.blocks, "")
}

pub(crate) fn check(seen: &Seen, signatures: &[u64]) -> Verdict {
    require(seen.body["stream"] == true, "this provider only streams")?;
    require(seen.blocks.iter().any(|block| block.kind == Kind::User), "at least one message is required")?;
    require(
        seen.blocks.iter().filter(|block| block.is_marked).count() <= MAX_MARKERS,
        "too many cache_control blocks",
    )?;
    calls_are_sound(seen)?;
    if let Some(schema) = seen.schema() {
        schema_is_strict(seen, schema)?;
    }
    match seen.api {
        Api::Anthropic => anthropic(seen, signatures),
        Api::Responses => responses(seen),
        Api::Chat => chat(seen),
    }
}

fn require(holds: bool, problem: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(problem.into()) }
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn calls_are_sound(seen: &Seen) -> Verdict {
    let (mut all, mut open) = (HashSet::new(), HashSet::new());
    let mut is_answering = false;
    for block in &seen.blocks {
        let id = block.id.as_str();
        match block.kind {
            Kind::Result => require(open.remove(id), format!("the result for `{id}` follows no such call"))?,
            Kind::Image => {}
            kind if kind == Kind::User || is_answering => require(open.is_empty(), format!("no result for {open:?}"))?,
            _ => {}
        }
        is_answering = matches!(block.kind, Kind::Result | Kind::Image);
        if block.kind == Kind::Call {
            let (name, arguments) = block.text.split_once(' ').unwrap_or_default();
            require(
                is_plain(id) && id.len() <= 40 && all.insert(id),
                format!("call id `{id}` is invalid or repeated"),
            )?;
            require(is_plain(name), format!("tool name `{name}` is invalid"))?;
            require(
                serde_json::from_str::<Value>(arguments).is_ok_and(|it| it.is_object()),
                "arguments are no object",
            )?;
            open.insert(id);
        }
    }
    require(open.is_empty(), format!("no result for {open:?}"))
}

fn schema_is_strict(seen: &Seen, schema: &Value) -> Verdict {
    if seen.body["response_format"]["json_schema"]["strict"] == false {
        return Ok(());
    }
    require(schema["maxLength"].is_null() && schema["minimum"].is_null(), "schema: limits are not supported")?;
    let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
    require(schema["additionalProperties"] == false, "schema: additionalProperties must be false")?;
    let all_required = list(&schema["required"]).len() == properties.len();
    require(all_required || seen.api == Api::Anthropic, "schema: every property must be required")?;
    properties.values().try_for_each(|property| schema_is_strict(seen, property))
}

fn anthropic(seen: &Seen, signatures: &[u64]) -> Verdict {
    require(seen.headers.contains_key("anthropic-version"), "anthropic-version: header is required")?;
    require(seen.output_limit().is_some_and(|limit| limit > 0), "max_tokens: field required")?;
    for message in list(&seen.body["messages"]) {
        require(message["content"].as_array().is_none_or(|blocks| !blocks.is_empty()), "a message has empty content")?;
        let last = list(&message["content"]).last().unwrap_or(&Value::Null);
        require(last["type"] != "thinking", "the final block of a reply cannot be `thinking`")?;
    }
    for (block, signature) in seen.blocks.iter().zip(signatures) {
        match block.kind {
            Kind::System | Kind::User | Kind::Assistant => {
                require(!block.text.trim().is_empty(), "a text block is blank")?
            }
            Kind::Reasoning => {
                require(!block.is_marked, "cache_control cannot be set on reasoning")?;
                require(block.id == signature.to_string(), "this block is bound to a different conversation")?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// An item that came with reasoning has that reasoning's id at the end of its own.
fn responses(seen: &Seen) -> Verdict {
    require(seen.body["store"] == false, "this provider stores nothing")?;
    let items = list(&seen.body["input"]);
    for (index, item) in items.iter().enumerate() {
        let id = text_of(&item["id"]);
        if item["type"] == "reasoning" {
            let is_followed = items.get(index + 1).is_some_and(|next| text_of(&next["id"]).ends_with(id));
            require(is_followed, format!("item `{id}` was provided without its required following item"))?;
            require(item["encrypted_content"].is_string(), format!("item `{id}` not found"))?;
        } else if let Some(at) = id.find("rs_") {
            let is_there = items[..index].iter().rev().any(|earlier| earlier["id"] == id[at..]);
            require(is_there, format!("item `{id}` was provided without its required reasoning item"))?;
        }
    }
    Ok(())
}

fn chat(seen: &Seen) -> Verdict {
    require(seen.body["tools"].as_array().is_none_or(|tools| !tools.is_empty()), "tools: too short")?;
    for reply in list(&seen.body["messages"]).iter().filter(|message| message["role"] == "assistant") {
        let calls = list(&reply["tool_calls"]);
        require(!calls.is_empty() || !text_of(&reply["content"]).is_empty(), "a reply needs content or tool_calls")?;
        if seen.model.starts_with("deepseek") && seen.body["tools"].is_array() {
            require(reply["reasoning_content"].is_string(), "reasoning_content must be passed back")?;
        }
        if let Some(call) = calls.first().filter(|_| seen.model.starts_with("gemini")) {
            require(
                call["extra_content"]["google"]["thought_signature"].is_string(),
                "a call lacks a thought_signature",
            )?;
        }
    }
    Ok(())
}
