//! An answer as each API streams it.

use serde_json::{Value, json};

use crate::say::Stop;
use crate::seen::{first_tokens, tokens_in};
use crate::{Api, Say, Seen, Tokens};

/// What is said, cut to the output limit.
pub(crate) struct Answer<'a> {
    seen: &'a Seen,
    say: &'a Say,
    signature: u64,
    /// Unless it is turned off, every reply has reasoning, if only an empty block.
    thinking: Option<&'a str>,
    text: &'a str,
    /// Id, name and arguments.
    calls: Vec<(String, &'a str, &'a str)>,
    stop: Stop,
    pub output: u64,
}

/// The events that carry the reply, and those that end it.
type Events = (Vec<Value>, Vec<Value>);

impl<'a> Answer<'a> {
    pub(crate) fn new(seen: &'a Seen, say: &'a Say, signature: u64) -> Self {
        let limit = seen.output_limit().unwrap_or(u64::MAX);
        let (mut output, mut stop) = (0, say.stop);
        let mut fit = |text: &'a str| {
            let kept = first_tokens(text, limit - output);
            output += tokens_in(kept);
            if kept.len() < text.len() {
                (output, stop) = (limit, Stop::Length);
            }
            kept
        };
        let body = &seen.body;
        let is_off = body["thinking"]["type"] == "disabled" || body["reasoning"]["effort"] == "none";
        let thinking = (!is_off).then(|| fit(&say.thinking));
        let text = fit(&say.text);
        let calls = say.calls.iter().enumerate().filter_map(|(index, call)| {
            let id = call.id.clone().unwrap_or_else(|| format!("call_{}x{index}", seen.number));
            (fit(&call.name) == call.name).then(|| (id, call.name.as_str(), fit(&call.arguments)))
        });
        let calls = calls.collect();
        Self { seen, say, signature, thinking, text, calls, stop, output }
    }

    pub(crate) fn events(&self) -> Events {
        match self.seen.api {
            Api::Anthropic => self.anthropic(),
            Api::Responses => self.responses(),
            Api::Chat => self.chat(),
        }
    }

    fn usage(&self, usage: Value) -> Value {
        if self.say.hides_usage { Value::Null } else { usage }
    }

    fn anthropic(&self) -> Events {
        let Tokens { prompt, cache_read, cache_write } = self.seen.tokens;
        let usage = self.usage(json!({
            "input_tokens": prompt - cache_read - cache_write,
            "cache_read_input_tokens": cache_read,
            "cache_creation_input_tokens": cache_write,
            "output_tokens": self.output.min(1),
        }));
        let message =
            json!({"id": format!("msg_{}", self.seen.number), "role": "assistant", "content": [], "usage": usage});
        let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];

        let deltas = |kind: &str, field: &str, text| {
            pieces(text).map(|piece| json!({"type": kind, field: piece})).collect::<Vec<_>>()
        };
        let thinking = self.thinking.map(|thinking| {
            let signed = json!({"type": "signature_delta", "signature": self.signature.to_string()});
            let block = json!({"type": "thinking", "thinking": "", "signature": ""});
            (block, [deltas("thinking_delta", "thinking", thinking), vec![signed]].concat())
        });
        let text = (!self.text.is_empty())
            .then(|| (json!({"type": "text", "text": ""}), deltas("text_delta", "text", self.text)));
        let calls = self.calls.iter().map(|(id, name, arguments)| {
            (
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                deltas("input_json_delta", "partial_json", arguments),
            )
        });
        for (index, (block, deltas)) in thinking.into_iter().chain(text).chain(calls).enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.extend(
                deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
            );
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let reason = match self.stop {
            Stop::Done if self.calls.is_empty() => "end_turn",
            Stop::Done => "tool_use",
            Stop::Length => "max_tokens",
            Stop::Refusal => "refusal",
            Stop::Pause => "pause_turn",
        };
        let usage = self.usage(json!({"input_tokens": null, "output_tokens": self.output}));
        (
            events,
            vec![
                json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
                json!({"type": "message_stop"}),
            ],
        )
    }

    fn responses(&self) -> Events {
        let number = self.seen.number;
        let reasoning_id = self.thinking.map(|_| format!("rs_{number}")).unwrap_or_default();
        let reasoning = self.thinking.map(|thinking| {
            let summary = [json!({"type": "summary_text", "text": thinking})];
            let item =
                json!({"type": "reasoning", "id": reasoning_id, "summary": summary, "encrypted_content": "sealed"});
            (item, "response.reasoning_summary_text.delta", thinking)
        });
        let message = (!self.text.is_empty()).then(|| {
            let content = [json!({"type": "output_text", "text": self.text, "annotations": []})];
            let id = format!("msg_{number}{reasoning_id}");
            let item =
                json!({"type": "message", "id": id, "role": "assistant", "phase": "final_answer", "content": content});
            (item, "response.output_text.delta", self.text)
        });
        let calls = self.calls.iter().enumerate().map(|(index, (call_id, name, arguments))| {
            let id = format!("fc_{number}x{index}{reasoning_id}");
            let item =
                json!({"type": "function_call", "id": id, "call_id": call_id, "name": name, "arguments": arguments});
            (item, "response.function_call_arguments.delta", *arguments)
        });
        let (mut events, mut items) =
            (vec![json!({"type": "response.created", "response": {"output": []}})], Vec::new());
        for (item, delta, text) in reasoning.into_iter().chain(message).chain(calls) {
            events
                .push(json!({"type": "response.output_item.added", "item": {"type": item["type"], "id": item["id"]}}));
            events.extend(pieces(text).map(|piece| json!({"type": delta, "item_id": item["id"], "delta": piece})));
            events.push(json!({"type": "response.output_item.done", "item": item}));
            items.push(item);
        }
        let (kind, details) = match self.stop {
            Stop::Done | Stop::Pause => ("response.completed", Value::Null),
            Stop::Length => ("response.incomplete", json!({"reason": "max_output_tokens"})),
            Stop::Refusal => ("response.incomplete", json!({"reason": "content_filter"})),
        };
        let usage = self.openai_usage("input_tokens", "output_tokens");
        let id = format!("resp_{}", self.seen.number);
        let response = json!({"id": id, "output": items, "incomplete_details": details, "usage": usage});
        (events, vec![json!({"type": kind, "response": response})])
    }

    fn chat(&self) -> Events {
        let mut deltas = vec![json!({"role": "assistant", "content": null})];
        if let Some(thinking) = self.thinking.filter(|text| !text.is_empty() || self.seen.model.starts_with("deepseek"))
        {
            deltas.extend(pieces(thinking).chain([""]).map(|piece| json!({"reasoning_content": piece})));
        }
        deltas.extend(pieces(self.text).map(|piece| json!({"content": piece})));
        for (index, (id, name, arguments)) in self.calls.iter().enumerate() {
            let mut call =
                json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}});
            if self.seen.model.starts_with("gemini") {
                call["extra_content"] = json!({"google": {"thought_signature": self.signature.to_string()}});
            }
            let rest = pieces(arguments).map(|piece| json!({"index": index, "function": {"arguments": piece}}));
            deltas.extend([call].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})));
        }
        let reason = match self.stop {
            Stop::Length => "length",
            Stop::Refusal => "content_filter",
            _ if self.calls.is_empty() => "stop",
            _ => "tool_calls",
        };
        let chunk = |delta: Value, reason: Option<&str>| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]});
        let mut end = vec![chunk(json!({}), Some(reason))];
        if self.seen.body["stream_options"]["include_usage"] == true {
            end.push(json!({"choices": [], "usage": self.openai_usage("prompt_tokens", "completion_tokens")}));
        }
        end.push("[DONE]".into());
        (deltas.into_iter().map(|delta| chunk(delta, None)).collect(), end)
    }

    fn openai_usage(&self, prompt_field: &str, output_field: &str) -> Value {
        let Tokens { prompt, cache_read, cache_write } = self.seen.tokens;
        self.usage(json!({
            prompt_field: prompt,
            format!("{prompt_field}_details"): {"cached_tokens": cache_read, "cache_write_tokens": cache_write},
            output_field: self.output,
            "total_tokens": prompt + self.output,
            "cost": self.say.cost,
        }))
    }
}

/// The text in up to three chunks.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let cuts = [0, 1, 2, 3].map(|third| text.floor_char_boundary(text.len() * third / 3));
    (0..3).map(move |index| &text[cuts[index]..cuts[index + 1]]).filter(|piece| !piece.is_empty())
}
