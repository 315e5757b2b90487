//! The conversation as evidence for a standalone judge.
//!
//! Each entry is a `[label]` line and its text, with `| ` before every line, so no text can pass for a label.
//! Room is counted in bytes, which bounds the characters and follows the tokens more closely.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use attain_protocol::text::{clip, plain};
use attain_protocol::{Message, Source, ToolCall, ToolResult, ToolStatus};
use serde_json::Value;

use crate::redact::Redactor;

const GAP: &str = "[… entries cut …]\n";
/// An entry is not cut to less than this.
const MIN_ENTRY: usize = 200;

/// A message's index, and which of its entries.
type Place = (usize, usize);

/// At most `max_chars` of the conversation: the last reply, the user's messages, then the newest of the rest.
pub(crate) fn render(messages: &[Arc<Message>], max_chars: usize, redactor: &Redactor) -> String {
    let Some(room) = max_chars.checked_sub(GAP.len()) else {
        return "…".repeat(max_chars.min(messages.len()).min(1));
    };
    let mut selection = Selection { messages, redactor, room, entries: BTreeMap::new() };
    let share = (room / 4).max(MIN_ENTRY);
    // The search for favoured messages is bounded too, so a long history costs no more than a short one.
    let newest = || (0..messages.len()).rev().take(max_chars);

    let last_reply =
        newest().find(|&index| matches!(&*messages[index], Message::Assistant(reply) if !reply.text.is_empty()));
    if let Some(index) = last_reply {
        selection.favour(index, share);
    }
    let floor = selection.room.saturating_sub(share);
    for index in
        newest().filter(|&index| matches!(&*messages[index], Message::User(prompt) if prompt.source == Source::User))
    {
        if selection.room <= floor || !selection.favour(index, share / 2) {
            break;
        }
    }
    for place in newest().flat_map(|index| (0..entry_count(&messages[index])).rev().map(move |part| (index, part))) {
        if !selection.entries.contains_key(&place) && !selection.add(place, share) {
            break;
        }
    }
    selection.spend_the_rest();
    selection.join()
}

struct Selection<'a> {
    messages: &'a [Arc<Message>],
    redactor: &'a Redactor,
    room: usize,
    /// Each with what is shown of it.
    entries: BTreeMap<Place, (Entry, String)>,
}

impl Selection<'_> {
    /// Adds a message's first entry, with room for the gap that may follow it.
    fn favour(&mut self, index: usize, limit: usize) -> bool {
        self.room = self.room.saturating_sub(GAP.len());
        self.add((index, 0), limit.max(MIN_ENTRY))
    }

    fn add(&mut self, place: Place, limit: usize) -> bool {
        let entry = Entry::new(&self.messages[place.0], place.1, self.redactor);
        let Some(shown) = entry.within(limit.min(self.room)) else { return false };
        self.room -= shown.len();
        self.entries.insert(place, (entry, shown));
        true
    }

    /// Gives what room is left to entries that were cut, newest first.
    fn spend_the_rest(&mut self) {
        for (entry, shown) in self.entries.values_mut().rev() {
            let room = self.room + shown.len();
            if let Some(longer) = entry.within(room).filter(|longer| longer.len() > shown.len()) {
                self.room = room - longer.len();
                *shown = longer;
            }
        }
    }

    fn join(self) -> String {
        let (mut text, mut expected) = (String::new(), (0, 0));
        for (&(index, part), (_, shown)) in &self.entries {
            text.extend([if (index, part) == expected { "" } else { GAP }, shown]);
            expected = if part + 1 < entry_count(&self.messages[index]) { (index, part + 1) } else { (index + 1, 0) };
        }
        if expected.0 < self.messages.len() { text + GAP } else { text }
    }
}

fn entry_count(message: &Message) -> usize {
    match message {
        Message::Assistant(reply) => (usize::from(!reply.text.is_empty()) + reply.calls.len()).max(1),
        Message::User(_) | Message::Tool(_) => 1,
    }
}

struct Entry {
    label: String,
    /// Plain and redacted, but whole.
    text: String,
}

impl Entry {
    fn new(message: &Message, part: usize, redactor: &Redactor) -> Self {
        let (label, text) = match message {
            Message::User(prompt) => (source_label(prompt.source).to_owned(), prompt.text.clone()),
            Message::Tool(result) => (result_label(result), result.text.clone()),
            Message::Assistant(reply) => {
                match part.checked_sub(usize::from(!reply.text.is_empty())).and_then(|call| reply.calls.get(call)) {
                    Some(call) => (format!("tool call {}", short_id(&call.id)), call_text(call)),
                    None => ("agent's reply".to_owned(), reply.text.clone()),
                }
            }
        };
        // Colour codes go first, since one could stand in the middle of a secret.
        let text = plain(&text).replace(['\u{2028}', '\u{2029}'], "\n");
        Self { label, text: redactor.redact(&text).trim_end().to_owned() }
    }

    /// The entry in at most this many bytes, or `None` if too little of it would be left.
    fn within(&self, limit: usize) -> Option<String> {
        let mut kept = self.text.len().min(limit);
        loop {
            let mut shown = format!("[{}]\n", self.label);
            shown.extend(clip(&self.text, kept).lines().flat_map(|line| ["| ", line, "\n"]));
            if shown.len() <= limit {
                return Some(shown);
            }
            if limit < MIN_ENTRY || kept == 0 {
                return None;
            }
            kept = kept * limit / shown.len();
        }
    }
}

fn source_label(source: Source) -> &'static str {
    match source {
        Source::User => "user",
        Source::Goal => "goal",
        Source::Continuation | Source::Attain => "attain",
        Source::Job => "result of a background job",
        Source::Hook => "stop hook",
        Source::Loop => "repeating prompt",
    }
}

fn result_label(result: &ToolResult) -> String {
    let status = match (result.exit, result.status) {
        (Some(code), _) => format!("exit {code}"),
        (None, ToolStatus::Ok) => "ok".to_owned(),
        (None, ToolStatus::Failed) => "failed".to_owned(),
    };
    let image = if result.image.is_some() { ", with an image that is not shown" } else { "" };
    format!("tool result {}: {status}{image}", short_id(&result.call))
}

/// Enough of a call's id to pair it with its result.
fn short_id(id: &str) -> String {
    let id: String = id.chars().filter(char::is_ascii_alphanumeric).collect();
    format!("#{}", &id[id.len().saturating_sub(6)..])
}

/// The tool's name, and its arguments without JSON's escapes.
fn call_text(call: &ToolCall) -> String {
    let Ok(Value::Object(arguments)) = serde_json::from_str(&call.arguments) else {
        return format!("{}\n{}", call.name, call.arguments);
    };
    let lines = arguments.iter().map(|(name, value)| match value {
        Value::String(text) => format!("\n{name}: {text}"),
        other => format!("\n{name}: {other}"),
    });
    std::iter::once(call.name.clone()).chain(lines).collect()
}
