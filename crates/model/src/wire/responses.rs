//! OpenAI's Responses API.

use std::borrow::Cow;

use attain_protocol::{Reply, ToolCall};
use serde::Serialize;
use serde_json::{Value, json};

use super::reply::{Piece, trim_reasoning};
use super::schema::{self, Optional};
use super::{DataUrl, Draft, Effort, Ending, Outgoing, Shape, Step, openai_usage, take, text_of};
use crate::history::{Answer, Call, Entry, Said};
use crate::memo::{Memo, Turns};

#[derive(Serialize)]
struct Prompt<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Turns<'a, Item<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// Strict tools, the default here, can have no optional arguments.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: [Part<'a>; 1],
    },
    FunctionCall {
        call_id: Cow<'a, str>,
        name: Cow<'a, str>,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: Output<'a>,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: Cow<'a, str> },
    InputImage { image_url: DataUrl<'a>, detail: &'static str },
    OutputText { text: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(Cow<'a, str>),
    Parts([Part<'a>; 2]),
}

pub(super) fn body(outgoing: &Outgoing, memo: &Memo) -> Vec<u8> {
    let mut input = outgoing.turns(memo, items);
    input.recent.extend(items(Vec::from_iter(outgoing.question().map(Entry::Prompt))));
    let tools = outgoing.request.briefing.tools.iter();
    let tools = tools.map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict: false,
    });
    outgoing.write(settings(outgoing), Prompt { tools: tools.collect(), instructions: outgoing.system(), input })
}

fn items(entries: Vec<Entry>) -> Vec<Item> {
    let mut input = Vec::new();
    for entry in entries {
        match entry {
            Entry::Prompt(text) => {
                input.push(Item::Message { role: "user", content: [Part::InputText { text: text.into() }] })
            }
            Entry::Results(answers) => input.extend(answers.into_iter().map(output)),
            Entry::Reply(Said::Native(items)) => input.extend(items.iter().map(Item::Native)),
            Entry::Reply(Said::Neutral { text, calls }) => {
                input
                    .extend(text.map(|text| Item::Message { role: "assistant", content: [Part::OutputText { text }] }));
                let calls = calls.into_iter();
                input.extend(calls.map(|Call { id, name, arguments }| Item::FunctionCall {
                    call_id: id,
                    name,
                    arguments: arguments.get(),
                }));
            }
        }
    }
    input
}

fn output(Answer { id, text, image, .. }: Answer) -> Item {
    let output = match image {
        None => Output::Text(text),
        Some(image) => {
            Output::Parts([Part::InputText { text }, Part::InputImage { image_url: DataUrl(image), detail: "high" }])
        }
    };
    Item::FunctionCallOutput { call_id: id, output }
}

fn settings(outgoing: &Outgoing) -> Value {
    let reasoning = match outgoing.effort() {
        Effort::Default => Value::Null,
        Effort::Off => json!({"effort": "none"}),
        Effort::Level(level) => json!({"effort": level}),
    };
    let text = match outgoing.shape() {
        Shape::Free => Value::Null,
        Shape::Json => json!({"format": {"type": "json_object"}}),
        Shape::Schema(wanted) => {
            let schema = schema::strict(wanted, Optional::AsNull);
            json!({"format": {"type": "json_schema", "name": "answer", "strict": true, "schema": schema}})
        }
    };
    json!({
        "max_output_tokens": outgoing.output_limit,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": outgoing.request.conversation,
        "reasoning": reasoning,
        "text": text,
    })
}

pub(super) fn read(draft: &mut Draft, mut event: Value) -> Step {
    let delta = text_of(&event["delta"]);
    match text_of(&event["type"]) {
        "response.output_text.delta" | "response.refusal.delta" => draft.say(delta),
        "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => draft.think(delta),
        "response.function_call_arguments.delta" => draft.count(delta),
        "response.output_item.done" => draft.pieces.extend(piece(take(&mut event, "item"))),
        "response.completed" | "response.incomplete" | "response.failed" => return end(draft, event),
        _ => {}
    }
    Step::More
}

fn piece(item: Value) -> Option<Piece> {
    let Value::Object(fields) = item else { return None };
    Some(Piece { fields, ..Piece::default() })
}

fn end(draft: &mut Draft, mut event: Value) -> Step {
    let mut response = take(&mut event, "response");
    if response["usage"].is_object() {
        draft.tally.usage = openai_usage(&response["usage"], "input_tokens", "output_tokens");
        draft.tally.is_final = true;
    }
    if let Value::Array(items) = take(&mut response, "output")
        && items.len() > draft.pieces.len()
    {
        draft.pieces = items.into_iter().filter_map(piece).collect();
    }
    let has_refusal = |piece: &Piece| piece.fields.get("content").is_some_and(|parts| parts[0]["type"] == "refusal");
    draft.ending = Some(match (text_of(&event["type"]), text_of(&response["incomplete_details"]["reason"])) {
        ("response.failed", _) => return Step::Error(response),
        (_, "content_filter") => Ending::Refusal,
        ("response.incomplete", _) => Ending::Length,
        _ if draft.pieces.iter().any(has_refusal) => Ending::Refusal,
        _ => Ending::Done,
    });
    Step::End
}

pub(super) fn finish(mut draft: Draft) -> (Reply, Vec<Value>) {
    let mut items: Vec<Value> = draft.pieces.drain(..).map(|piece| piece.fields.into()).collect();
    trim_reasoning(&mut items);
    let mut texts = Vec::new();
    for item in &items {
        let field = |name: &str| text_of(&item[name]).to_owned();
        match text_of(&item["type"]) {
            "function_call" => draft.reply.calls.push(ToolCall {
                id: field("call_id"),
                name: field("name"),
                arguments: field("arguments"),
            }),
            "message" => {
                let parts = item["content"].as_array().into_iter().flatten();
                texts.push(parts.flat_map(|part| [&part["text"], &part["refusal"]]).map(text_of).collect::<String>());
            }
            _ => {}
        }
    }
    let text = texts.join("\n\n");
    if draft.reply.text.is_empty() {
        draft.say(&text);
    } else if text.is_empty() {
        // The message was cut before it became an item, so the neutral form has to stand in.
        items.clear();
    } else {
        draft.reply.text = text;
    }
    (draft.reply, items)
}
