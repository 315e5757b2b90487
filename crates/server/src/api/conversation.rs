//! Gives a session input, and streams what follows.

use attain_protocol::{Activity, Answer, Event, Input, Seq, SessionId, Update};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{Response, sse};
use futures::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::error::Problem;
use crate::feed::{Feed, event, last_event_id, respond};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Typed {
    /// As a user would type it.
    #[schema(example = "/goal status")]
    text: String,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(super) enum CommandAnswer {
    Done(Answer),
    NotDone(NoCommand),
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum NoCommand {
    /// The text is no command, and nothing was done. Send it as a message.
    Message { text: String },
}

/// Run a slash command
#[utoipa::path(post, path = "/api/sessions/{id}/commands", operation_id = "conversation.command",
    params(("id" = String, Path)), request_body = Typed,
    responses((status = 200, description = "What to show or do", body = CommandAnswer)))]
pub(super) async fn command(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Json(Typed { text }): Json<Typed>,
) -> Result<Json<CommandAnswer>, Problem> {
    if attain_session::is_command(&text) {
        return Ok(Json(CommandAnswer::Done(app.send(&id, Input::Text { text }).await?)));
    }
    app.attain.summary(&id)?;
    Ok(Json(CommandAnswer::NotDone(NoCommand::Message { text })))
}

/// Set or resume a goal with typed flags, interrupt, or answer an approval
#[utoipa::path(post, path = "/api/sessions/{id}/input", operation_id = "conversation.input",
    params(("id" = String, Path)), request_body = Input,
    responses((status = 200, description = "The immediate answer", body = Answer)))]
pub(super) async fn input(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Json(input): Json<Input>,
) -> Result<Json<Answer>, Problem> {
    app.send(&id, input).await.map(Json)
}

/// Send a message or command, and stream the turn that it starts
///
/// The stream has an `answer` event (Answer). If that is a turn, `record` (Record), `delta` (Delta) and `summary`
/// (SessionSummary) events follow, through all of a goal's continuations and its `goal_stopped`, up to the record
/// `idle`. With `Last-Event-ID`, nothing is sent again: the stream goes on from there.
#[utoipa::path(post, path = "/api/sessions/{id}/messages", operation_id = "message.send", request_body = Typed,
    params(("id" = String, Path), ("Last-Event-ID" = Option<u64>, Header, nullable = false)),
    responses((status = 200, description = "Server-sent events", content_type = "text/event-stream")))]
pub(super) async fn send(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    headers: HeaderMap,
    Json(Typed { text }): Json<Typed>,
) -> Result<Response, Problem> {
    if let Some(after) = last_event_id(&headers)? {
        return rejoin(&app, &id, after).await;
    }
    let answer = app.send(&id, Input::Text { text }).await?;
    let first = stream::iter([event("answer", &answer)]);
    Ok(match answer {
        Answer::Turn { after } => respond(first.chain(follow(&app, &id, after, Until::Idle).await?)),
        _ => respond(first),
    })
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Until {
    /// The next record `idle`; at once if nothing is under way.
    Idle,
    #[default]
    Forever,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Span {
    /// The `seq` of the last record that you have. The default is 0. `Last-Event-ID` outranks it.
    after: Option<u64>,
    #[param(inline)]
    until: Option<Until>,
}

/// Stream a session's events, whichever process runs it
///
/// `record` (Record, with its `seq` as the event's id), `delta` (Delta) and `summary` (SessionSummary). An `error`
/// event (Problem) is the last.
#[utoipa::path(get, path = "/api/sessions/{id}/events", operation_id = "session.events",
    params(("id" = String, Path), Span, ("Last-Event-ID" = Option<u64>, Header, nullable = false)),
    responses((status = 200, description = "Server-sent events", content_type = "text/event-stream")))]
pub(super) async fn events(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Query(Span { after, until }): Query<Span>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    match (last_event_id(&headers)?, until.unwrap_or_default()) {
        (Some(last), Until::Idle) => rejoin(&app, &id, last).await,
        (last, until) => Ok(respond(follow(&app, &id, last.or(after).unwrap_or(0), until).await?)),
    }
}

/// The rest of a turn. A client that has seen its end is given nothing of a later one.
async fn rejoin(app: &App, id: &SessionId, last: Seq) -> Result<Response, Problem> {
    let seen = app.attain.records(id, last.saturating_sub(1), 1)?;
    Ok(match seen.first().is_some_and(|record| record.event == Event::Idle) {
        true => respond(stream::empty()),
        false => respond(follow(app, id, last, Until::Idle).await?),
    })
}

async fn follow(
    app: &App,
    id: &SessionId,
    after: Seq,
    until: Until,
) -> Result<impl Stream<Item = sse::Event> + use<>, Problem> {
    let (summary, secrets) = app.session(id).await?;
    // At rest, no `idle` may be coming, as after a command that started no work.
    let is_over = app.attain.summary(id)?.activity == Activity::Idle;
    // Read second, so that it lies beyond a turn that another process has just ended.
    let last = app.attain.position(id)?;
    let end = (until == Until::Idle && is_over).then_some(last);
    let feed = end.is_none_or(|end| after < end).then(|| Feed::new(app, &summary, after.min(last), secrets));
    Ok(stream::unfold(feed, move |feed| async move {
        let mut feed = feed?;
        Some(match feed.next().await {
            Ok(Update::Record(record)) => {
                let is_last = until == Until::Idle && (record.event == Event::Idle || Some(record.seq) == end);
                (event("record", &record).id(record.seq.to_string()), (!is_last).then_some(feed))
            }
            Ok(Update::Delta(delta)) => (event("delta", &delta), Some(feed)),
            Ok(Update::Summary(summary)) => (event("summary", &summary), Some(feed)),
            Err(error) => (feed.failure(error), None),
        })
    }))
}
