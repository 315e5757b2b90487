//! Turns a session's events and answers into what an editor shows.

use agent_client_protocol::v1::schema::{ContentChunk, SessionUpdate};
use attain_protocol::text::{one_line, plain};
use attain_protocol::{Answer, Delta, Event, Source};

use crate::tool_calls::ToolCalls;

const CONTINUATION_CHARS: usize = 200;

pub(crate) struct Transcript {
    pub(crate) calls: ToolCalls,
    /// What was streamed of the reply in the making.
    text: String,
    thinking: String,
}

impl Transcript {
    pub(crate) fn new(calls: ToolCalls) -> Self {
        Self { calls, text: String::new(), thinking: String::new() }
    }

    pub(crate) fn delta(&mut self, delta: Delta) -> Option<SessionUpdate> {
        match delta {
            Delta::Text(text) => {
                self.text.push_str(&text);
                Some(said(text))
            }
            Delta::Thinking(text) => {
                self.thinking.push_str(&text);
                Some(thought(text))
            }
            Delta::Restart => {
                self.thinking.clear();
                (!std::mem::take(&mut self.text).is_empty()).then(|| aside("The reply broke off, and starts again."))
            }
        }
    }

    pub(crate) fn event(&mut self, event: &Event) -> Vec<SessionUpdate> {
        match event {
            Event::Queued(prompt) if matches!(prompt.source, Source::User | Source::Loop) => {
                vec![SessionUpdate::UserMessageChunk(ContentChunk::new(prompt.text.clone().into()))]
            }
            Event::RunStarted { prompts, .. } => prompts
                .iter()
                .filter(|prompt| prompt.source == Source::Continuation)
                .map(|prompt| aside(&one_line(prompt.text.lines().next().unwrap_or_default(), CONTINUATION_CHARS)))
                .collect(),
            Event::Replied(reply) => {
                let thinking = unsent(&reply.thinking, &mut self.thinking).map(thought);
                let calls = reply.calls.iter().map(|call| SessionUpdate::ToolCall(self.calls.announce(call)));
                thinking.into_iter().chain(unsent(&reply.text, &mut self.text).map(said)).chain(calls).collect()
            }
            Event::ToolStarted(call) => vec![self.calls.start(call)],
            Event::ToolEnded(result) => self.calls.end(result).map(SessionUpdate::ToolCallUpdate).into_iter().collect(),
            Event::RunEnded { .. } => {
                (self.text, self.thinking) = Default::default();
                self.calls.abandon().map(SessionUpdate::ToolCallUpdate).chain(headline(event)).collect()
            }
            _ => headline(event).into_iter().collect(),
        }
    }
}

pub(crate) fn answer(answer: &Answer) -> Option<SessionUpdate> {
    answer.markdown().map(|text| aside(&text))
}

/// What streaming has not shown of `whole`: its end, or all of it if it differs from what was streamed.
fn unsent(whole: &str, streamed: &mut String) -> Option<String> {
    let rest = whole.strip_prefix(&std::mem::take(streamed)).map_or_else(|| format!("\n\n{whole}"), str::to_owned);
    (!rest.trim().is_empty()).then_some(rest)
}

fn headline(event: &Event) -> Option<SessionUpdate> {
    event.markdown().map(|text| aside(&text))
}

/// attain's own words. Editors join chunks into one message, so these get a paragraph of their own.
fn aside(text: &str) -> SessionUpdate {
    said(format!("\n\n{}\n\n", plain(text)))
}

fn said(text: String) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into()))
}

fn thought(text: String) -> SessionUpdate {
    SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into()))
}
