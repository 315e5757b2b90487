//! The HTTP API. Its OpenAPI document is made from these handlers and their types.

mod conversation;
mod overview;
mod sessions;

use std::sync::LazyLock;

use axum::routing::get;
use axum::{Json, Router};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::error::Problem;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "attain", description = "Sessions, goals and their events. Errors are 4xx, with what to do."),
    components(schemas(Problem, attain_protocol::Delta)),
    security(("token" = []))
)]
struct Head;

pub(crate) fn router() -> Router<App> {
    static DOCUMENT: LazyLock<OpenApi> = LazyLock::new(document);
    Router::from(operations()).route("/api/openapi.json", get(async || Json(&*DOCUMENT)))
}

fn operations() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(<Head as utoipa::OpenApi>::openapi())
        .routes(routes!(sessions::list, sessions::create))
        .routes(routes!(sessions::get, sessions::remove))
        .routes(routes!(sessions::records))
        .routes(routes!(sessions::report))
        .routes(routes!(conversation::command))
        .routes(routes!(conversation::input))
        .routes(routes!(conversation::send))
        .routes(routes!(conversation::events))
        .routes(routes!(overview::commands))
        .routes(routes!(overview::completions))
        .routes(routes!(overview::usage))
        .routes(routes!(overview::settings, overview::save_settings))
}

/// Adds what all operations share: the token, and the form of an error.
fn document() -> OpenApi {
    let mut document = operations().into_openapi();
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", token);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new().description("Refused").content("application/json", problem).build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.patch, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("4XX".into(), refusal.clone().into());
        }
    }
    document
}
