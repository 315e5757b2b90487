//! Lists, creates, reads and deletes sessions.

use std::path::Path as FilePath;

use attain_protocol::{Record, Report, SessionFlags, SessionId, SessionSummary};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::error::Problem;
use crate::feed;

const DEFAULT_LIMIT: u16 = 100;
const MAX_RECORDS: u16 = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Listing {
    /// Only this folder's sessions.
    folder: Option<String>,
    /// How many at most. The default is 100.
    #[param(maximum = 65535)]
    limit: Option<u16>,
}

/// The sessions of all attain processes, the latest first
#[utoipa::path(get, path = "/api/sessions", operation_id = "session.list", params(Listing),
    responses((status = 200, description = "The sessions", body = Vec<SessionSummary>)))]
pub(super) async fn list(
    State(app): State<App>,
    Query(Listing { folder, limit }): Query<Listing>,
) -> Result<Json<Vec<SessionSummary>>, Problem> {
    let (folder, limit) = (folder.map(|folder| app.resolve(folder.as_ref())), limit.unwrap_or(DEFAULT_LIMIT));
    app.read(move |app| {
        app.attain.sessions(folder.as_deref(), limit.into())?.into_iter().map(|it| app.listed(it)).collect()
    })
    .await
    .map(Json)
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct NewSession {
    /// Absolute, or from the server's folder, which is the default.
    folder: String,
    /// Where these are silent, the server's own flags count.
    flags: SessionFlags,
}

/// Start a session
///
/// One that gets no message or goal leaves no trace once the server lets go of it.
#[utoipa::path(post, path = "/api/sessions", operation_id = "session.create", request_body = NewSession,
    responses((status = 201, description = "The new session", body = SessionSummary)))]
pub(super) async fn create(
    State(app): State<App>,
    Json(NewSession { folder, flags }): Json<NewSession>,
) -> Result<(StatusCode, Json<SessionSummary>), Problem> {
    let id = app.create(FilePath::new(&folder), flags).await?;
    Ok((StatusCode::CREATED, Json(app.session(&id).await?.0)))
}

/// A session and its goal as they stand
#[utoipa::path(get, path = "/api/sessions/{id}", operation_id = "session.get", params(("id" = String, Path)),
    responses((status = 200, description = "The session", body = SessionSummary)))]
pub(super) async fn get(State(app): State<App>, Path(id): Path<SessionId>) -> Result<Json<SessionSummary>, Problem> {
    Ok(Json(app.session(&id).await?.0))
}

/// End a session's work, and delete it with its log
#[utoipa::path(delete, path = "/api/sessions/{id}", operation_id = "session.delete", params(("id" = String, Path)),
    responses((status = 204, description = "It is gone")))]
pub(super) async fn remove(State(app): State<App>, Path(id): Path<SessionId>) -> Result<StatusCode, Problem> {
    app.attain.remove(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Range {
    /// The `seq` of the last record that you have. The default is 0.
    after: Option<u64>,
    /// The default is 100, and no more than 1000 come at a time.
    #[param(maximum = 65535)]
    limit: Option<u16>,
}

/// A page of a session's log
#[utoipa::path(get, path = "/api/sessions/{id}/records", operation_id = "session.records",
    params(("id" = String, Path), Range), responses((status = 200, description = "In order", body = Vec<Record>)))]
pub(super) async fn records(
    State(app): State<App>,
    Path(id): Path<SessionId>,
    Query(Range { after, limit }): Query<Range>,
) -> Result<Json<Vec<Record>>, Problem> {
    let (_, secrets) = app.session(&id).await?;
    let (after, limit) = (after.unwrap_or(0), limit.unwrap_or(DEFAULT_LIMIT).min(MAX_RECORDS).into());
    app.read(move |app| {
        app.attain.records(&id, after, limit)?.into_iter().map(|it| feed::public(it, &secrets)).collect()
    })
    .await
    .map(Json)
}

/// The latest goal's outcome, with its proof, timeline and diff
#[utoipa::path(get, path = "/api/sessions/{id}/report", operation_id = "goal.report", params(("id" = String, Path)),
    responses((status = 200, description = "The report", body = Report)))]
pub(super) async fn report(State(app): State<App>, Path(id): Path<SessionId>) -> Result<Json<Report>, Problem> {
    Ok(Json(app.report(&id).await?.1))
}
