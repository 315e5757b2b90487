//! Ollama's own chat API. Only this one can be told to refuse a long prompt rather than cut it.

use serde_json::{Value, json};

use super::{Outgoing, take, text_of};
use crate::Memo;

/// The request's prompt, asking for one token. Ollama caches what it reads, so the request itself is then quick.
pub(crate) fn trial(outgoing: &Outgoing) -> Value {
    let mut body: Value = serde_json::from_slice(&super::chat::body(outgoing, &Memo::default())).unwrap_or_default();
    let Value::Array(messages) = take(&mut body, "messages") else { return body };
    json!({
        "model": body["model"],
        "tools": take(&mut body, "tools"),
        "messages": messages.into_iter().flat_map(restate).collect::<Vec<_>>(),
        "stream": false,
        "truncate": false,
        "options": {"num_predict": 1},
    })
}

/// As Ollama itself reads a Chat Completions message: each part is a message, and arguments are objects.
fn restate(mut message: Value) -> Vec<Value> {
    if let Some(parts) = message["content"].as_array() {
        let restate_part = |part: &Value| match text_of(&part["image_url"]["url"]).split_once(',') {
            Some((_, base64)) => json!({"role": message["role"], "images": [base64]}),
            None => json!({"role": message["role"], "content": part["text"]}),
        };
        return parts.iter().map(restate_part).collect();
    }
    message["thinking"] = take(&mut message, "reasoning");
    for call in message["tool_calls"].as_array_mut().into_iter().flatten() {
        let arguments = &mut call["function"]["arguments"];
        *arguments = serde_json::from_str(text_of(arguments)).unwrap_or_default();
    }
    vec![message]
}
