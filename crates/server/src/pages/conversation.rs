//! A session's page: its latest messages, and all that happens from then on.

use std::time::Duration;

use attain_protocol::text::plain;
use attain_protocol::{Answer, Event, Format, Input, Seq, SessionId, SessionSummary, Timestamp, Update};
use attain_session::Error;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{Response, sse};
use futures::stream;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout, timeout_at};

use super::transcript::{Transcript, is_for_a_toast};
use super::widgets::sentence;
use super::{Page, Sent, diff, goal};
use crate::app::App;
use crate::error::Problem;
use crate::feed::{self, Feed};
use crate::secrets::Secrets;

/// Records at a time, however long the session is.
const WINDOW: u64 = 300;
/// Updates that come this close together are drawn together.
const FRAME: Duration = Duration::from_millis(40);
const TICK: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub(super) struct Position {
    at: Seq,
}

pub(super) async fn page(State(app): State<App>, Path(id): Path<SessionId>) -> Page {
    let (summary, secrets) = app.session(&id).await?;
    app.keep(&summary);
    let at = app.attain.position(&id)?;
    let (messages, transcript) = messages_up_to(&app, &id, at, secrets).await?;
    let [title, badge, reason, facts, controls] = goal::header(&app, &summary, Timestamp::now());
    super::page(html! {
        div.session data-session=(id) data-live={ "/ui/sessions/" (id) "/live?at=" (at) } {
            header { div.column.goal { (title) (badge) (reason) (facts) (controls) } }
            div #scroller tabindex="-1" {
                div.column {
                    div #messages .thread role="log" { (messages) }
                    @for part in transcript.unfinished() { (part) }
                }
            }
            footer.column {
                (goal::activity(&summary))
                form #composer .composer {
                    div #completions role="listbox" aria-label="Commands" {}
                    textarea name="text" rows="1" required aria-label="Message"
                        placeholder="Message, or / for commands" {}
                    button.primary { "Send" }
                }
            }
        }
    })
}

pub(super) async fn earlier(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Query(Position { at }): Query<Position>,
) -> Page {
    let (_, secrets) = app.session(&id).await?;
    super::page(messages_up_to(&app, &id, at, secrets).await?.0)
}

async fn messages_up_to(
    app: &App,
    id: &SessionId,
    end: Seq,
    secrets: Secrets,
) -> Result<(Markup, Transcript), Problem> {
    let (id, start) = (id.clone(), end.saturating_sub(WINDOW));
    app.read(move |app| {
        let mut transcript = transcript_at(app, &id, start, &secrets)?;
        let records = app.attain.records(&id, start, (end - start) as usize)?;
        let messages = html! {
            @if start > 0 { (earlier_button(&id, start)) }
            @for record in records { (transcript.message(&feed::public(record, &secrets)?)) }
        };
        Ok((messages, transcript))
    })
    .await
}

fn earlier_button(id: &SessionId, at: Seq) -> Markup {
    html! {
        button.earlier type="button" data-earlier={ "/ui/sessions/" (id) "/earlier?at=" (at) } { "Show earlier messages" }
    }
}

/// Knows the calls that were running at this position.
fn transcript_at(app: &App, id: &SessionId, at: Seq, secrets: &Secrets) -> Result<Transcript, Error> {
    let (mut transcript, start) = (Transcript::default(), at.saturating_sub(WINDOW));
    for record in app.attain.records(id, start, (at - start) as usize)? {
        transcript.note(&record.event);
    }
    transcript.without(secrets)
}

pub(super) async fn live(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Query(Position { at }): Query<Position>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let position = feed::last_event_id(&headers)?.unwrap_or(at);
    let (summary, secrets) = app.session(&id).await?;
    let feed = Feed::new(&app, &summary, position, secrets.clone());
    let transcript = app.read(move |app| transcript_at(app, &id, position, &secrets)).await?;
    let live = Live { app, feed, position, summary, transcript, sent: Sent::default() };
    Ok(feed::respond(stream::unfold(Some(live), async |live| {
        let mut live = live?;
        Some(match live.frame().await {
            Ok(frame) => (frame, Some(live)),
            Err(error) => (live.feed.failure(error), None),
        })
    })))
}

struct Live {
    app: App,
    feed: Feed,
    position: Seq,
    summary: SessionSummary,
    transcript: Transcript,
    sent: Sent,
}

impl Live {
    async fn frame(&mut self) -> Result<sse::Event, Error> {
        let mut html = String::new();
        while html.is_empty() {
            if let Ok(first) = timeout(TICK, self.feed.next()).await {
                html += &self.take(first?);
                let end = Instant::now() + FRAME;
                while Instant::now() < end
                    && let Ok(update) = timeout_at(end, self.feed.next()).await
                {
                    html += &self.take(update?);
                }
            }
            let settled = self.transcript.settle();
            let header = goal::header(&self.app, &self.summary, Timestamp::now());
            let parts = header.into_iter().chain(self.transcript.unfinished()).chain([goal::activity(&self.summary)]);
            html.extend([self.sent.changes(parts), settled.into_string()]);
        }
        Ok(feed::event("html", &html).id(self.position.to_string()))
    }

    /// Gives the messages that this update adds.
    fn take(&mut self, update: Update) -> String {
        match update {
            Update::Record(record) => {
                self.position = record.seq;
                let message = html! {
                    (self.transcript.message(&record))
                    // The page may drop all that is above such a button, so that it does not grow without end.
                    @if record.seq % WINDOW == 0 { (earlier_button(&self.summary.id, record.seq)) }
                };
                return message.into_string();
            }
            Update::Delta(delta) => self.transcript.hear(delta),
            Update::Summary(summary) => self.summary = SessionSummary::clone(&summary),
        }
        String::new()
    }
}

/// An answer, with its text as HTML.
#[derive(Serialize)]
pub(super) struct Shown {
    #[serde(flatten)]
    answer: Answer,
    html: String,
}

pub(super) async fn input(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Json(input): Json<Input>,
) -> Result<Json<Shown>, Problem> {
    let answer = app.send(&id, input).await?;
    let html = html! {
        @match &answer {
            Answer::Panel { body, format: Format::Diff, .. } => (diff::unified(body)),
            Answer::Panel { body, format: Format::Plain, .. } => p.lines { (plain(body)) },
            Answer::Toast { text, repeats: None } => (sentence(text)),
            Answer::Toast { text, repeats: Some(seq) } => @for record in app.attain.records(&id, seq - 1, 1)? {
                @if is_for_a_toast(&record.event) { (sentence(text)) }
            },
            Answer::Turn { after } => @for record in app.attain.records(&id, *after, 1)? {
                @if let (Event::GoalResumed { .. }, Some(line)) = (&record.event, record.event.headline()) {
                    (line.text)
                }
            },
            Answer::Offer { .. } => {}
        }
    };
    Ok(Json(Shown { answer, html: html.into_string() }))
}
