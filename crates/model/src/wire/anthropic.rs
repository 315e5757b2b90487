//! Anthropic's Messages API.

use std::borrow::Cow;

use attain_protocol::{Reply, ToolCall};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::reply::{Piece, is_reasoning, trim_reasoning};
use super::schema::{self, Optional};
use super::{Draft, Effort, Ending, Marked, Outgoing, Shape, Step, append, take, text_of};
use crate::history::{self, Answer, Call, Entry, Said};
use crate::memo::{Memo, Turns};

#[derive(Serialize)]
struct Prompt<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<Block<'a>>>,
    messages: Turns<'a, Turn<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<Marked<Block<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: Cow<'a, str>,
    },
    Image {
        source: ImageSource<'a>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: Outcome<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome<'a> {
    Text(Cow<'a, str>),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub(super) fn body(outgoing: &Outgoing, memo: &Memo) -> Vec<u8> {
    let tools = outgoing.request.briefing.tools.iter();
    let mut prompt = Prompt {
        tools: tools
            .map(|tool| Tool { name: &tool.name, description: &tool.description, input_schema: &tool.parameters })
            .collect(),
        system: outgoing.system().map(|text| Block::Text { text: text.into() }.into()).into_iter().collect(),
        messages: outgoing.turns(memo, |entries| entries.into_iter().map(turn).collect()),
    };
    if outgoing.is_worth_caching() {
        mark(&mut prompt);
    }
    prompt.messages.recent.extend(outgoing.question().map(Entry::Prompt).map(turn));
    outgoing.write(settings(outgoing), prompt)
}

fn settings(outgoing: &Outgoing) -> Value {
    let mut settings = json!({"max_tokens": outgoing.output_limit});
    match outgoing.effort() {
        Effort::Default => {}
        Effort::Off => settings["thinking"] = json!({"type": "disabled"}),
        Effort::Level(level) => {
            settings["thinking"] = json!({"type": "adaptive"});
            settings["output_config"]["effort"] = if level == "minimal" { "low" } else { level }.into();
        }
    }
    if let Shape::Schema(wanted) = outgoing.shape() {
        settings["output_config"]["format"] =
            json!({"type": "json_schema", "schema": schema::strict(wanted, Optional::Allowed)});
    }
    settings
}

/// The four markers: the briefing, where the last request ended, where its judge's cached part ended, and the end.
/// Naming the old ends finds them however many blocks have come since.
fn mark(prompt: &mut Prompt) {
    prompt.system.iter_mut().for_each(Marked::mark);
    let turns = &mut prompt.messages.recent;
    let last_reply = turns.iter().rposition(|turn| turn.role == "assistant");
    let ends = [last_reply.and_then(|at| at.checked_sub(1)), last_reply, turns.len().checked_sub(1)];
    for end in ends.into_iter().flatten() {
        let takes_marker =
            |marked: &&mut Marked<Block>| !matches!(marked.block, Block::Native(item) if is_reasoning(item));
        turns[end].content.iter_mut().rfind(takes_marker).into_iter().for_each(Marked::mark);
    }
}

fn turn(entry: Entry) -> Turn {
    let (role, blocks): (_, Vec<Block>) = match entry {
        Entry::Prompt(text) => ("user", vec![Block::Text { text: text.into() }]),
        Entry::Results(answers) => ("user", answers.into_iter().map(result).collect()),
        Entry::Reply(Said::Native(items)) => ("assistant", items.iter().map(Block::Native).collect()),
        Entry::Reply(Said::Neutral { text, calls }) => {
            let calls =
                calls.into_iter().map(|Call { id, name, arguments }| Block::ToolUse { id, name, input: arguments });
            ("assistant", text.map(|text| Block::Text { text: text.into() }).into_iter().chain(calls).collect())
        }
    };
    Turn { role, content: blocks.into_iter().map(Marked::from).collect() }
}

fn result(Answer { id, text, is_error, image }: Answer) -> Block {
    let content = match image {
        None => Outcome::Text(text),
        Some(image) => {
            let source = ImageSource { media_type: &image.media_type, data: &image.base64 };
            Outcome::Blocks(vec![Block::Text { text }, Block::Image { source }])
        }
    };
    Block::ToolResult { tool_use_id: id, content, is_error }
}

pub(super) fn read(draft: &mut Draft, mut event: Value) -> Step {
    let index = event["index"].as_u64();
    match text_of(&event["type"]) {
        "message_start" => count(draft, &event["message"]["usage"]),
        "content_block_start" => {
            let mut block = take(&mut event, "content_block");
            draft.say(text_of(&block["text"]));
            draft.think(text_of(&block["thinking"]));
            let fields = block.as_object_mut().map(std::mem::take);
            draft.pieces.extend(fields.map(|fields| Piece { index, fields, arguments: String::new() }));
        }
        "content_block_delta" => extend(draft, index, &event["delta"]),
        "message_delta" => {
            count(draft, &event["usage"]);
            draft.tally.is_final = event["usage"].is_object();
            draft.ending = match event["delta"]["stop_reason"].as_str() {
                None => draft.ending,
                Some("max_tokens" | "model_context_window_exceeded") => Some(Ending::Length),
                Some("refusal") => Some(Ending::Refusal),
                Some("pause_turn") => Some(Ending::Paused),
                Some("schema_enforcement_failed") => {
                    return Step::Error(json!({"message": "the reply broke its schema"}));
                }
                Some(_) => Some(Ending::Done),
            };
        }
        "message_stop" => {
            draft.ending.get_or_insert(Ending::Done);
            return Step::End;
        }
        _ => {}
    }
    Step::More
}

fn extend(draft: &mut Draft, index: Option<u64>, delta: &Value) {
    let Some(piece) = draft.pieces.iter_mut().rfind(|piece| piece.index == index) else { return };
    for field in ["text", "thinking", "signature"] {
        if let Some(more) = delta[field].as_str() {
            append(&mut piece.fields, field, more);
        }
    }
    piece.arguments.push_str(text_of(&delta["partial_json"]));
    draft.count(text_of(&delta["partial_json"]));
    draft.say(text_of(&delta["text"]));
    draft.think(text_of(&delta["thinking"]));
}

/// Each count replaces the one before, and a missing one keeps it.
fn count(draft: &mut Draft, reported: &Value) {
    let usage = &mut draft.tally.usage;
    let cached =
        |read: Option<u64>, write: Option<u64>| read.unwrap_or_default().saturating_add(write.unwrap_or_default());
    let fresh = reported["input_tokens"].as_u64().filter(|tokens| *tokens > 0);
    let fresh = fresh.unwrap_or(usage.prompt.saturating_sub(cached(usage.cache_read, usage.cache_write)));
    usage.cache_read = reported["cache_read_input_tokens"].as_u64().or(usage.cache_read);
    usage.cache_write = reported["cache_creation_input_tokens"].as_u64().or(usage.cache_write);
    usage.prompt = fresh.saturating_add(cached(usage.cache_read, usage.cache_write));
    usage.output = reported["output_tokens"].as_u64().unwrap_or(usage.output);
}

pub(super) fn finish(draft: Draft) -> (Reply, Vec<Value>) {
    let (mut reply, mut items) = (draft.reply, Vec::new());
    for Piece { fields, mut arguments, .. } in draft.pieces {
        let mut block = Value::Object(fields);
        if !arguments.is_empty() {
            block["input"] = serde_json::from_str::<Map<String, Value>>(&arguments).unwrap_or_default().into();
        }
        match text_of(&block["type"]) {
            "text" if history::is_blank(text_of(&block["text"])) => continue,
            "tool_use" => {
                if arguments.is_empty() {
                    block["input"] = block["input"].as_object().cloned().unwrap_or_default().into();
                    arguments = block["input"].to_string();
                }
                reply.calls.push(ToolCall {
                    id: text_of(&block["id"]).into(),
                    name: text_of(&block["name"]).into(),
                    arguments,
                });
            }
            _ => {}
        }
        items.push(block);
    }
    trim_reasoning(&mut items);
    (reply, items)
}
