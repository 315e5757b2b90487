//! The one form in which a request fails.

use attain_session::Error;
use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

/// Why a request came to nothing.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    #[serde(skip)]
    status: StatusCode,
    /// What is wrong, and what to do.
    error: String,
    /// What the folder's untrusted config would do. Creating a session with the flag `trust` agrees to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    untrusted: Option<Vec<String>>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), untrusted: None }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match &error {
            _ if error.is_not_found() => StatusCode::NOT_FOUND,
            Error::Usage(_) => StatusCode::BAD_REQUEST,
            Error::Refused(_) | Error::OwnedElsewhere(_) => StatusCode::CONFLICT,
            Error::Broken(_) | Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
            // The folder, the config, the provider or the sandbox does not allow it.
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self { status, error: error.to_string(), untrusted: error.needs_trust().map(|(_, reasons)| reasons.to_vec()) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

pub(crate) fn bug(panic: tokio::task::JoinError) -> Error {
    Error::Broken(format!("attain has a bug: {panic}"))
}

/// Gives axum's own refusals, which are plain text or empty, the same form.
pub(crate) async fn as_problem(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let text = match axum::body::to_bytes(body, 4096).await {
        _ if parts.status == StatusCode::PAYLOAD_TOO_LARGE => {
            format!("A body may be {} MiB. Put longer text in a file, and name the file.", crate::app::MAX_BODY >> 20)
        }
        Ok(text) if !text.is_empty() => String::from_utf8_lossy(&text).into_owned(),
        _ => format!("{}. /api/openapi.json describes what can be asked.", parts.status),
    };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    (parts.headers, Problem::new(parts.status, text)).into_response()
}
