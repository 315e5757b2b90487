//! OpenAI's Chat Completions API, as many other services speak it.

use std::borrow::Cow;

use attain_protocol::{Reply, ToolCall, ToolSpec};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::reply::Piece;
use super::schema::{self, Optional};
use super::{DataUrl, Draft, Effort, Ending, Marked, Outgoing, Shape, Step, append, openai_usage, take, text_of};
use crate::history::{Call, Entry, Said};
use crate::memo::{Memo, Turns};
use crate::providers::Dialect;

/// What Gemini takes in place of a signature, on a call that another model made.
const FOREIGN_CALL: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
struct Prompt<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Turns<'a, Turn<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Turn<'a> {
    System {
        content: Content<'a>,
    },
    User {
        content: Content<'a>,
    },
    Tool {
        tool_call_id: Cow<'a, str>,
        content: Content<'a>,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Invocation<'a>>,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

/// A lone text goes as a string, which every server takes.
struct Content<'a>(Vec<Marked<Part<'a>>>);

impl Serialize for Content<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [Marked { block: Part::Text { text }, cache_control: None }] => text.serialize(serializer),
            parts => parts.serialize(serializer),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: Link<'a> },
}

#[derive(Serialize)]
struct Link<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Invocation<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
}

pub(super) fn body(outgoing: &Outgoing, memo: &Memo) -> Vec<u8> {
    let dialect = outgoing.model.provider.dialect;
    let mut turns = outgoing.turns(memo, |entries| turns_of(entries, dialect));
    turns.opening = outgoing.system().map(|system| Turn::System { content: text(system.into()) });
    if dialect == Dialect::OpenRouter && outgoing.model.id.contains("claude") && outgoing.is_worth_caching() {
        mark(&mut turns);
    }
    if let Some(question) = outgoing.question() {
        push_user(&mut turns.recent, Part::Text { text: question.into() });
    }
    let tools = outgoing.request.briefing.tools.iter().map(|function| Tool { function }).collect();
    outgoing.write(settings(outgoing), Prompt { tools, messages: turns })
}

fn turns_of(entries: Vec<Entry>, dialect: Dialect) -> Vec<Turn> {
    let mut turns = Vec::new();
    for entry in entries {
        match entry {
            Entry::Prompt(text) => push_user(&mut turns, Part::Text { text: text.into() }),
            Entry::Reply(Said::Native(items)) => turns.extend(items.iter().map(Turn::Native)),
            Entry::Reply(Said::Neutral { text, calls }) => turns.push(Turn::Assistant {
                content: text,
                reasoning_content: (dialect == Dialect::DeepSeek).then_some(""),
                tool_calls: calls.into_iter().map(|call| invocation(call, dialect)).collect(),
            }),
            Entry::Results(answers) => {
                // A tool's message holds only text, so its image follows as the user's.
                let images: Vec<_> = answers.iter().filter_map(|answer| answer.image).collect();
                turns.extend(
                    answers
                        .into_iter()
                        .map(|answer| Turn::Tool { tool_call_id: answer.id, content: text(answer.text) }),
                );
                for image in images {
                    push_user(&mut turns, Part::ImageUrl { image_url: Link { url: DataUrl(image) } });
                }
            }
        }
    }
    turns
}

fn text(text: Cow<str>) -> Content {
    Content(vec![Part::Text { text }.into()])
}

/// Some chat templates refuse two user messages in a row.
fn push_user<'a>(turns: &mut Vec<Turn<'a>>, part: Part<'a>) {
    match turns.last_mut() {
        Some(Turn::User { content }) => content.0.push(part.into()),
        _ => turns.push(Turn::User { content: Content(vec![part.into()]) }),
    }
}

fn invocation(Call { id, name, arguments }: Call, dialect: Dialect) -> Invocation {
    let extra_content = (dialect == Dialect::Gemini).then(|| json!({"google": {"thought_signature": FOREIGN_CALL}}));
    Invocation { id, function: Function { name, arguments: arguments.get() }, extra_content }
}

/// Claude caches only up to a marker: the briefing, where the last request ended, and the end.
fn mark(Turns { opening, recent, .. }: &mut Turns<Turn>) {
    let mark_end = |turn: &mut Turn| {
        if let Turn::System { content } | Turn::User { content } | Turn::Tool { content, .. } = turn {
            content.0.last_mut().into_iter().for_each(Marked::mark);
        }
    };
    opening.iter_mut().for_each(mark_end);
    let last_reply = recent.iter().rposition(|turn| matches!(turn, Turn::Assistant { .. } | Turn::Native(_)));
    for end in [last_reply.and_then(|at| at.checked_sub(1)), recent.len().checked_sub(1)].into_iter().flatten() {
        mark_end(&mut recent[end]);
    }
}

fn settings(outgoing: &Outgoing) -> Value {
    let provider = &outgoing.model.provider;
    let dialect = provider.dialect;
    let usual_field = if dialect == Dialect::OpenAi { "max_completion_tokens" } else { "max_tokens" };
    let field = provider.max_tokens_field.as_deref().or(outgoing.concessions.output_field).unwrap_or(usual_field);
    let mut settings = json!({field: outgoing.output_limit, "stream_options": {"include_usage": true}});
    match dialect {
        Dialect::OpenAi => settings["prompt_cache_key"] = outgoing.request.conversation.into(),
        Dialect::OpenRouter => settings["session_id"] = outgoing.request.conversation.into(),
        _ => {}
    }
    match (outgoing.effort(), dialect) {
        (Effort::Default, _) => {}
        (Effort::Off, Dialect::DeepSeek) => settings["thinking"] = json!({"type": "disabled"}),
        (Effort::Off, Dialect::LlamaCpp) => settings["chat_template_kwargs"] = json!({"enable_thinking": false}),
        (Effort::Off, Dialect::OpenRouter) => settings["reasoning"] = json!({"effort": "none"}),
        (Effort::Off, _) => settings["reasoning_effort"] = "none".into(),
        (Effort::Level(level), Dialect::OpenRouter) => settings["reasoning"] = json!({"effort": level}),
        (Effort::Level(level), _) => settings["reasoning_effort"] = level.into(),
    }
    settings["response_format"] = match (outgoing.shape(), dialect) {
        (Shape::Free, _) => Value::Null,
        (Shape::Json, _) | (Shape::Schema(_), Dialect::DeepSeek) => json!({"type": "json_object"}),
        (Shape::Schema(wanted), _) => {
            // A local server turns any schema into a grammar, its limits on length included.
            let is_local = dialect.is_local() || (dialect == Dialect::Plain && provider.is_loopback());
            let schema = if is_local { wanted.clone() } else { schema::strict(wanted, Optional::AsNull) };
            json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": !is_local, "schema": schema}})
        }
    };
    settings
}

pub(super) fn read(draft: &mut Draft, mut event: Value) -> Step {
    let usage = take(&mut event, "usage");
    let mut choice = event.pointer_mut("/choices/0").map(Value::take).unwrap_or_default();
    if let Value::Object(delta) = take(&mut choice, "delta") {
        extend(draft, delta);
    }
    draft.ending = match text_of(&choice["finish_reason"]) {
        "" => draft.ending,
        "error" | "insufficient_system_resource" => return Step::Error(choice),
        "length" => Some(Ending::Length),
        "content_filter" => Some(Ending::Refusal),
        _ if draft.message.contains_key("refusal") => Some(Ending::Refusal),
        _ => Some(Ending::Done),
    };
    if usage.is_object() {
        draft.tally.usage = openai_usage(&usage, "prompt_tokens", "completion_tokens");
        draft.tally.is_final = draft.ending.is_some() || choice.is_null();
        // With the user's own upstream key, OpenRouter's cost is only its fee.
        let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
        draft.tally.cost =
            usage["cost"].as_f64().filter(|cost| *cost >= 0.0).map(|cost| cost + upstream.unwrap_or_default());
    }
    Step::More
}

fn extend(draft: &mut Draft, delta: Map<String, Value>) {
    // Some servers send the same reasoning under both names.
    let thought = ["reasoning_content", "reasoning"].into_iter().find_map(|name| delta.get(name)?.as_str());
    draft.think(thought.unwrap_or_default());
    for (name, value) in delta {
        match (name.as_str(), value) {
            ("content", Value::String(more)) => draft.say(&more),
            ("refusal", Value::String(more)) if !more.is_empty() => {
                draft.say(&more);
                append(&mut draft.message, &name, &more);
            }
            ("reasoning_content" | "reasoning", Value::String(more)) => append(&mut draft.message, &name, &more),
            ("tool_calls", Value::Array(calls)) => calls.into_iter().for_each(|call| extend_call(draft, call)),
            ("reasoning_details", Value::Array(more)) if !more.is_empty() => {
                if let Value::Array(details) = draft.message.entry(name).or_insert(json!([])) {
                    more.into_iter().for_each(|detail| extend_details(details, detail));
                }
            }
            ("extra_content", value @ Value::Object(_)) => drop(draft.message.insert(name, value)),
            _ => {}
        }
    }
}

fn extend_call(draft: &mut Draft, mut part: Value) {
    let (index, function) = (take(&mut part, "index").as_u64(), take(&mut part, "function"));
    let (id, name) = (text_of(&part["id"]), text_of(&function["name"]));
    let arguments = match &function["arguments"] {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        whole => whole.to_string(),
    };
    draft.count(&arguments);
    // Some servers number every call 0, or not at all: another id, or a name after whole arguments, begins a new one.
    let goes_on = |piece: &Piece| {
        let is_other = piece.fields.get("id").is_some_and(|known| !id.is_empty() && known != id);
        // Others repeat the name with every fragment, so the quick looks come first.
        let follows_whole = || {
            arguments.trim_start().starts_with('{')
                && piece.arguments.trim_end().ends_with('}')
                && serde_json::from_str::<serde::de::IgnoredAny>(&piece.arguments).is_ok()
        };
        name.is_empty() || !(is_other || follows_whole())
    };
    let open = draft.pieces.iter().rposition(|piece| piece.index == index).filter(|&at| goes_on(&draft.pieces[at]));
    let at = open.unwrap_or_else(|| {
        draft.pieces.push(Piece { index, ..Piece::default() });
        draft.pieces.len() - 1
    });
    let piece = &mut draft.pieces[at];
    piece.arguments.push_str(&arguments);
    if !name.is_empty() {
        piece.fields.insert("function".into(), json!({"name": name}));
    }
    if let Value::Object(fields) = part {
        piece.fields.extend(fields.into_iter().filter(|(_, value)| !value.is_null() && value != ""));
    }
}

/// OpenRouter streams each block of reasoning in fragments, and wants it back whole.
fn extend_details(details: &mut Vec<Value>, fragment: Value) {
    let goes_on = |last: &&mut Value| {
        let is_text = matches!(text_of(&last["type"]), "reasoning.text" | "reasoning.summary");
        is_text
            && last["type"] == fragment["type"]
            && last["index"] == fragment["index"]
            && text_of(&last["signature"]).is_empty()
    };
    match (details.last_mut().filter(goes_on), fragment) {
        (Some(Value::Object(last)), Value::Object(fields)) => {
            for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
                match name.as_str() {
                    "text" | "summary" => append(last, &name, text_of(&value)),
                    _ => drop(last.insert(name, value)),
                }
            }
        }
        (_, fragment) => details.push(fragment),
    }
}

pub(super) fn finish(draft: Draft) -> (Reply, Vec<Value>) {
    let mut reply = draft.reply;
    let mut message = json!({"role": "assistant", "content": Some(&reply.text).filter(|text| !text.is_empty())});
    for (name, value) in draft.message.into_iter().filter(|(name, _)| name != "refusal") {
        message[name] = value;
    }
    let mut calls = Vec::new();
    for Piece { fields, arguments, .. } in draft.pieces {
        let mut call = Value::Object(fields);
        call["type"] = "function".into();
        reply.calls.push(ToolCall {
            id: text_of(&call["id"]).into(),
            name: text_of(&call["function"]["name"]).into(),
            arguments,
        });
        calls.push(call);
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    (reply, vec![message])
}
