//! A reply from its first event until it is fit for the history.

use std::collections::HashSet;
use std::sync::Arc;

use attain_protocol::{Api, Delta, Message, Native, Reply};
use serde_json::{Map, Value};

use super::{anthropic, chat, responses, text_of};
use crate::Finish;
use crate::history::{self, free_id};
use crate::tab::Tally;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Done,
    Length,
    Refusal,
    /// The provider goes on once it is sent the reply so far.
    Paused,
}

pub(crate) enum Step {
    More,
    End,
    Error(Value),
}

/// A reply in the making.
pub(crate) struct Draft<'a> {
    pub tally: &'a mut Tally,
    pub ending: Option<Ending>,
    on_delta: &'a (dyn Fn(Delta) + Send + Sync),
    pub(super) reply: Reply,
    /// Blocks, output items or tool calls, as the API has them.
    pub(super) pieces: Vec<Piece>,
    /// The other fields of a Chat Completions message.
    pub(super) message: Map<String, Value>,
}

#[derive(Default)]
pub(super) struct Piece {
    /// The number by which the stream refers to it.
    pub index: Option<u64>,
    pub fields: Map<String, Value>,
    pub arguments: String,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(tally: &'a mut Tally, on_delta: &'a (dyn Fn(Delta) + Send + Sync)) -> Self {
        Self { tally, ending: None, on_delta, reply: Reply::default(), pieces: Vec::new(), message: Map::new() }
    }

    pub(crate) fn read(&mut self, api: Api, event: Value) -> Step {
        if event["type"] == "error" || !event["error"].is_null() {
            return Step::Error(event);
        }
        match api {
            Api::Anthropic => anthropic::read(self, event),
            Api::Responses => responses::read(self, event),
            Api::Chat => chat::read(self, event),
        }
    }

    /// The neutral form, and the items to send back.
    pub(crate) fn finish(self, api: Api) -> (Reply, Vec<Value>) {
        match api {
            Api::Anthropic => anthropic::finish(self),
            Api::Responses => responses::finish(self),
            Api::Chat => chat::finish(self),
        }
    }

    pub(super) fn say(&mut self, text: &str) {
        self.reply.text.push_str(text);
        self.show(text, Delta::Text);
    }

    pub(super) fn think(&mut self, text: &str) {
        self.reply.thinking.push_str(text);
        self.show(text, Delta::Thinking);
    }

    pub(super) fn count(&mut self, output: &str) {
        self.tally.output_bytes += output.len() as u64;
    }

    fn show(&mut self, text: &str, delta: fn(String) -> Delta) {
        if !text.is_empty() {
            self.count(text);
            (self.on_delta)(delta(text.into()));
        }
    }
}

/// Removes calls that must not run, gives each of the rest an id of its own, and leaves no item that would be refused.
pub(crate) fn mend(reply: &mut Reply, ending: Ending, earlier: &[Arc<Message>]) -> Finish {
    let (finish, sound_calls) = match ending {
        Ending::Done => (Finish::Done, reply.calls.len()),
        Ending::Length | Ending::Paused => (Finish::Length, reply.calls.len().saturating_sub(1)),
        Ending::Refusal => (Finish::Refusal, 0),
    };
    let is_whole = sound_calls == reply.calls.len();
    reply.calls.truncate(sound_calls);
    if !is_whole || (reply.calls.is_empty() && history::is_blank(&reply.text)) {
        reply.native = None;
    }
    if reply.calls.is_empty() {
        return finish;
    }

    let earlier_calls = earlier.iter().flat_map(|message| match &**message {
        Message::Assistant(reply) => reply.calls.as_slice(),
        _ => &[],
    });
    let mut own_ids = HashSet::new();
    for call in &mut reply.calls {
        let is_taken = |id: &str| own_ids.contains(id) || earlier_calls.clone().any(|earlier| earlier.id == id);
        call.id = free_id(&call.id, earlier.len(), is_taken).into_owned();
        own_ids.insert(call.id.clone());
        if history::is_blank(&call.arguments) {
            call.arguments = "{}".into();
        }
    }
    if let Some(native) = &mut reply.native {
        let api = native.api;
        for (item, call) in native_calls(native).into_iter().zip(&reply.calls) {
            item[if api == Api::Responses { "call_id" } else { "id" }] = call.id.as_str().into();
            let function = if api == Api::Chat { &mut item["function"] } else { item };
            function["name"] = history::valid_name(&call.name).into();
            if api != Api::Anthropic {
                function["arguments"] = history::valid_arguments(&call.arguments).get().into();
            }
        }
    }
    finish
}

fn native_calls(native: &mut Native) -> Vec<&mut Value> {
    let items = native.items.iter_mut();
    match native.api {
        Api::Anthropic => items.filter(|item| item["type"] == "tool_use").collect(),
        Api::Responses => items.filter(|item| item["type"] == "function_call").collect(),
        Api::Chat => items.filter_map(|message| message.get_mut("tool_calls")?.as_array_mut()).flatten().collect(),
    }
}

/// Strips the reasoning that is bound to the history before it, and keeps what DeepSeek and Gemini still require.
pub fn forget_reasoning(reply: &mut Reply) {
    let Some(native) = &mut reply.native else { return };
    native.items.retain(|item| !is_reasoning(item));
    for item in native.items.iter_mut().filter_map(Value::as_object_mut) {
        match native.api {
            Api::Anthropic => {}
            // An item's id makes OpenAI look for the reasoning that came with it.
            Api::Responses => drop(item.shift_remove("id")),
            Api::Chat => {
                let is_bound = |detail: &Value| {
                    ["anthropic", "openai", "azure"].iter().any(|v| text_of(&detail["format"]).starts_with(v))
                };
                if item
                    .get("reasoning_details")
                    .and_then(Value::as_array)
                    .is_some_and(|details| details.iter().any(is_bound))
                {
                    item.shift_remove("reasoning_details");
                    item.shift_remove("reasoning");
                }
            }
        }
    }
}

pub(super) fn is_reasoning(item: &Value) -> bool {
    matches!(text_of(&item["type"]), "thinking" | "redacted_thinking" | "reasoning")
}

/// Providers refuse a reply that ends in reasoning.
pub(super) fn trim_reasoning(items: &mut Vec<Value>) {
    while items.pop_if(|item| is_reasoning(item)).is_some() {}
}
