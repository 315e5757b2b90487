//! The three wire formats. Each module writes a request from borrowed history and reads a stream's events.

mod anthropic;
mod chat;
pub(crate) mod ollama;
mod reply;
mod responses;
mod schema;

use std::sync::Arc;

use attain_protocol::{Api, Image, Message, Prompt, Source, Usage};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

pub use reply::forget_reasoning;
pub(crate) use reply::{Draft, Ending, Step, mend};

use crate::concessions::{Concessions, Format};
use crate::history::{self, Entry, Reader};
use crate::memo::Turns;
use crate::model::Facts;
use crate::{Memo, Request};

/// What `extra` cannot change, since budgets and the stream rest on it.
const FIXED: &[&str] = &[
    "model",
    "messages",
    "input",
    "system",
    "instructions",
    "tools",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
];

pub(crate) fn path(api: Api) -> &'static str {
    match api {
        Api::Anthropic => "messages",
        Api::Responses => "responses",
        Api::Chat => "chat/completions",
    }
}

pub(crate) fn question_as_message(question: &str) -> Arc<Message> {
    Arc::new(Message::User(Prompt::new(Source::Attain, question)))
}

/// Everything that decides a request's body.
#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub model: &'a Facts,
    pub request: &'a Request<'a>,
    pub concessions: &'a Concessions,
    pub output_limit: u64,
}

enum Effort<'a> {
    Default,
    Off,
    Level(&'a str),
}

enum Shape<'a> {
    Free,
    Json,
    Schema(&'a Value),
}

impl<'a> Outgoing<'a> {
    pub(crate) fn body(&self) -> Vec<u8> {
        let blank = Memo::default();
        let memo = self.request.memo.unwrap_or(&blank);
        match self.model.provider.api {
            Api::Anthropic => anthropic::body(self, memo),
            Api::Responses => responses::body(self, memo),
            Api::Chat => chat::body(self, memo),
        }
    }

    fn turns<T: Serialize>(&self, memo: &'a Memo, turns_of: impl Fn(Vec<Entry<'a>>) -> Vec<T>) -> Turns<'a, T> {
        let conversation = self.request.conversation;
        let reader = Reader {
            api: self.model.provider.api,
            model: self.model.name.clone(),
            native_from: self.concessions.native_from.get(conversation).copied().unwrap_or_default(),
            sees_images: !self.concessions.blind.contains(conversation),
        };
        memo.turns(self.request.messages, reader, turns_of)
    }

    fn system(&self) -> Option<&'a str> {
        Some(self.request.briefing.system.as_str()).filter(|system| !history::is_blank(system))
    }

    fn question(&self) -> Option<&'a str> {
        self.request.question.map(history::filled)
    }

    /// A structured request is never extended, so a cache write would only add to its price.
    fn is_worth_caching(&self) -> bool {
        self.request.structured.is_none()
    }

    fn effort(&self) -> Effort<'a> {
        match (self.request.structured, self.model.effort.as_deref()) {
            (Some(_), _) if self.concessions.must_think => Effort::Default,
            (Some(_), _) | (None, Some("none" | "off")) => Effort::Off,
            (None, Some(level)) => Effort::Level(level),
            (None, None) => Effort::Default,
        }
    }

    fn shape(&self) -> Shape<'a> {
        match (self.request.structured, self.concessions.format) {
            (Some(structured), Format::Schema) => Shape::Schema(structured.schema),
            (Some(_), Format::Json) => Shape::Json,
            _ => Shape::Free,
        }
    }

    /// Writes the body: the API's `settings`, less what was refused and with the user's extras, then the `prompt`.
    fn write(&self, settings: Value, prompt: impl Serialize) -> Vec<u8> {
        #[derive(Serialize)]
        struct Body<P> {
            #[serde(flatten)]
            settings: Value,
            #[serde(flatten)]
            prompt: P,
        }
        let mut all = json!({"model": self.model.id, "stream": true});
        for (key, value) in settings.as_object().into_iter().flatten() {
            if !value.is_null() && !self.concessions.dropped.contains(key.as_str()) {
                all[key] = value.clone();
            }
        }
        for (key, value) in self.request.structured.into_iter().flat_map(|structured| structured.extra) {
            if !FIXED.contains(&key.as_str()) && !self.concessions.dropped_extra.contains(key) {
                merge(&mut all[key], value);
            }
        }
        serde_json::to_vec(&Body { settings: all, prompt }).expect("plain data serialises")
    }
}

fn merge(into: &mut Value, from: &Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (key, value) in from {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (into, from) => *into = from.clone(),
    }
}

/// A block of the prompt, and whether a cache entry should end with it.
#[derive(Serialize)]
struct Marked<T> {
    #[serde(flatten)]
    block: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

impl<T> From<T> for Marked<T> {
    fn from(block: T) -> Self {
        Self { block, cache_control: None }
    }
}

impl<T> Marked<T> {
    fn mark(&mut self) {
        self.cache_control = Some(CacheControl::Ephemeral);
    }
}

struct DataUrl<'a>(&'a Image);

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("data:{};base64,{}", self.0.media_type, self.0.base64))
    }
}

/// Usage in either of OpenAI's two spellings.
fn openai_usage(usage: &Value, prompt: &str, output: &str) -> Usage {
    let details = &usage[format!("{prompt}_details")];
    let prompt = usage[prompt].as_u64().unwrap_or_default();
    // Gemini leaves its thinking out of the output count, though it is billed and in the total.
    let beyond_prompt = usage["total_tokens"].as_u64().unwrap_or_default().saturating_sub(prompt);
    Usage {
        prompt,
        cache_read: details["cached_tokens"].as_u64().or(usage["prompt_cache_hit_tokens"].as_u64()),
        cache_write: details["cache_write_tokens"].as_u64(),
        output: usage[output].as_u64().unwrap_or_default().max(beyond_prompt),
    }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Takes a field out of an object that a provider sent, whatever it turns out to be.
fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

fn append(object: &mut Map<String, Value>, key: &str, more: &str) {
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(more),
        _ => drop(object.insert(key.into(), more.into())),
    }
}
