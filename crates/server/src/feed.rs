//! A session's updates as they may leave the server, and the event streams that carry them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use attain_protocol::{Delta, Event, Record, Seq, SessionId, SessionSummary, Timestamp, Update};
use attain_session::{Error, Subscription};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use serde::Serialize;
use tokio::task::JoinHandle;

use crate::app::App;
use crate::error::{Problem, bug};
use crate::secrets::Secrets;

type Reading = JoinHandle<Result<Secrets, Error>>;

/// It reads only when it is asked to, so a client that does not read costs no memory and holds up nobody.
pub(crate) struct Feed {
    subscription: Subscription,
    app: App,
    id: SessionId,
    secrets: Secrets,
    /// Output from before this time holds no secret that is yet to be read.
    secrets_read: Timestamp,
    /// A record with later output, which waits for the secrets as they are now.
    held: Option<(Arc<Record>, Reading)>,
    ready: VecDeque<Update>,
    text: Words,
    thinking: Words,
}

impl Feed {
    pub(crate) fn new(app: &App, session: &SessionSummary, after: Seq, secrets: Secrets) -> Self {
        Self {
            subscription: app.attain.subscribe(&session.id, after),
            app: app.clone(),
            id: session.id.clone(),
            secrets,
            secrets_read: session.updated,
            held: None,
            ready: VecDeque::new(),
            text: Words::default(),
            thinking: Words::default(),
        }
    }

    /// Cancel-safe.
    pub(crate) async fn next(&mut self) -> Result<Update, Error> {
        // A long log is ready all at once, and goals run on this thread too.
        tokio::task::consume_budget().await;
        loop {
            if let Some(update) = self.ready.pop_front() {
                return Ok(update);
            }
            if let Some((record, reading)) = &mut self.held {
                let (secrets, record) = (reading.await, record.clone());
                self.held = None;
                self.secrets = secrets.map_err(bug)??;
                return Ok(Update::Record(Arc::new(public(Arc::unwrap_or_clone(record), &self.secrets)?)));
            }
            let update = match self.subscription.next().await? {
                Update::Delta(Delta::Text(piece)) => self.words(Delta::Text, |feed| feed.text.push(&piece)),
                Update::Delta(Delta::Thinking(piece)) => self.words(Delta::Thinking, |feed| feed.thinking.push(&piece)),
                restart @ Update::Delta(Delta::Restart) => {
                    (self.text, self.thinking) = Default::default();
                    Some(restart)
                }
                Update::Record(record) if has_output(&record.event) && record.at >= self.secrets_read => {
                    let (app, id) = (self.app.clone(), self.id.clone());
                    self.secrets_read = Timestamp::now();
                    self.held = Some((record, tokio::task::spawn_blocking(move || app.session_secrets(&id))));
                    None
                }
                Update::Record(record) => {
                    if let Event::Replied(reply) = &record.event {
                        let thinking = self.words(Delta::Thinking, |feed| feed.thinking.finish(&reply.thinking));
                        let text = self.words(Delta::Text, |feed| feed.text.finish(&reply.text));
                        self.ready.extend(thinking.into_iter().chain(text));
                    }
                    Some(Update::Record(Arc::new(public(Arc::unwrap_or_clone(record), &self.secrets)?)))
                }
                Update::Summary(summary) => Some(Update::Summary(self.secrets.remove(summary)?)),
            };
            self.ready.extend(update);
        }
    }

    /// The last event of a stream that `next` has ended.
    pub(crate) fn failure(&self, error: Error) -> sse::Event {
        event("error", &Problem::from(error).without(&self.secrets))
    }

    fn words(&mut self, delta: fn(String) -> Delta, take: impl FnOnce(&mut Self) -> String) -> Option<Update> {
        let words = take(self);
        (!words.is_empty()).then(|| Update::Delta(delta(self.secrets.text(&words))))
    }
}

/// A command may have written a new secret to a `.env` file, and printed it.
fn has_output(event: &Event) -> bool {
    matches!(event, Event::ToolEnded(_) | Event::JobEnded { .. } | Event::Checked { .. } | Event::Confirmed { .. })
}

/// The record without its secrets, and without the provider's own copy of a reply.
pub(crate) fn public(mut record: Record, secrets: &Secrets) -> Result<Record, Error> {
    if let Event::Replied(reply) = &mut record.event {
        reply.native = None;
    }
    secrets.remove(record)
}

/// Holds back an unfinished word, since a key that comes in two pieces would be recognised in neither.
#[derive(Default)]
struct Words(String);

impl Words {
    fn push(&mut self, piece: &str) -> String {
        let (whole, rest) = piece.split_at(piece.trim_end_matches(|c: char| c.is_ascii_graphic()).len());
        let words = if whole.is_empty() { String::new() } else { std::mem::take(&mut self.0) + whole };
        self.0.push_str(rest);
        words
    }

    /// The last word, unless the stream stopped short of the reply's end, and so perhaps within a key.
    fn finish(&mut self, reply: &str) -> String {
        Some(std::mem::take(&mut self.0)).filter(|word| reply.ends_with(word)).unwrap_or_default()
    }
}

pub(crate) fn event(name: &str, data: &impl Serialize) -> sse::Event {
    sse::Event::default().event(name).data(serde_json::to_string(data).unwrap_or_default())
}

pub(crate) fn respond(events: impl Stream<Item = sse::Event> + Send + 'static) -> Response {
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}

/// Where a client that reconnects left off.
pub(crate) fn last_event_id(headers: &HeaderMap) -> Result<Option<Seq>, Problem> {
    let malformed = || Problem::new(StatusCode::BAD_REQUEST, "Last-Event-ID must be the id of an event: a number.");
    let given = headers.get("last-event-id").filter(|id| !id.is_empty());
    given.map(|id| id.to_str().ok().and_then(|id| id.parse().ok()).ok_or_else(malformed)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_comes_out_whole_however_it_came_in() {
        let mut words = Words::default();
        let pieces = ["the sk-", "ab", "cd key", " 日本", "語x"].map(|piece| words.push(piece));
        assert_eq!(pieces, ["the ", "", "sk-abcd ", "key 日本", "語"]);
        assert_eq!(words.finish("the sk-abcd key 日本語x"), "x");
    }

    #[test]
    fn half_of_a_key_never_comes_out() {
        let mut words = Words::default();
        assert_eq!([words.push("the sk-ab"), words.finish("the sk-abcd")], ["the ", ""]);
    }
}
