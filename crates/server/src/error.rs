//! The one form in which a request fails.

use attain_protocol::SessionId;
use attain_session::Error;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::{App, MAX_BODY};
use crate::secrets::Secrets;

/// Why a request came to nothing.
#[derive(Clone, Debug, Serialize, ToSchema)]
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

    pub(crate) fn unknown(status: StatusCode) -> Self {
        Self::new(status, format!("{status}. /api/openapi.json describes what can be asked."))
    }

    /// `untrusted` stays whole, or a config could hide a command from the user by shaping it like a key.
    pub(crate) fn without(self, secrets: &Secrets) -> Self {
        Self { error: secrets.text(&self.error), ..self }
    }

    /// One of axum's own refusals, which are plain text or empty.
    async fn of_rejection(status: StatusCode, body: Body) -> Self {
        match axum::body::to_bytes(body, 4096).await {
            _ if status == StatusCode::PAYLOAD_TOO_LARGE => {
                let advice = "Put longer text in a file, and name the file.";
                Self::new(status, format!("A body may be {} MiB. {advice}", MAX_BODY >> 20))
            }
            Ok(text) if !text.is_empty() => Self::new(status, String::from_utf8_lossy(&text)),
            _ => Self::unknown(status),
        }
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
        (self.status, Extension(self.clone()), Json(self)).into_response()
    }
}

pub(crate) fn bug(panic: tokio::task::JoinError) -> Error {
    Error::Broken(format!("attain has a bug: {panic}"))
}

/// Gives every failure the one form, without the secrets of the session that was asked for, or of the server's folder.
pub(crate) async fn explain(
    State(app): State<App>,
    session: Result<Path<SessionId>, PathRejection>,
    request: Request,
    next: Next,
) -> Response {
    let response = next.run(request).await;
    if response.status().is_success() {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let problem = match parts.extensions.remove::<Problem>() {
        Some(problem) => problem,
        None => Problem::of_rejection(parts.status, body).await,
    };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    let redact = move |app: &App| {
        let secrets = session.ok().and_then(|Path(id)| app.session_secrets(&id).ok());
        Ok(problem.without(&secrets.unwrap_or_else(|| Secrets(app.attain.redactor(&app.folder)))))
    };
    (parts.headers, app.read(redact).await).into_response()
}
