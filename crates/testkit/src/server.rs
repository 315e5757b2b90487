//! Admits a request, asks the script, and delivers its answer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{self, DefaultBodyLimit};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::cache::{self, Cache};
use crate::render::Answer;
use crate::say::Delivery;
use crate::{Api, Options, Say, Seen, Totals, rules};

type Answerer = Box<dyn FnMut(&Seen) -> Say + Send>;

pub(crate) struct Shared {
    pub options: Options,
    pub script: Mutex<Answerer>,
    pub state: Mutex<State>,
    pub news: Condvar,
}

#[derive(Default)]
pub(crate) struct State {
    pub log: Vec<Arc<Seen>>,
    pub totals: Totals,
    pub rejections: Vec<String>,
    admitted: u64,
    cache: Cache,
}

pub(crate) fn app(shared: Arc<Shared>) -> Router {
    Router::new().fallback(handle).layer(DefaultBodyLimit::disable()).with_state(shared)
}

async fn handle(
    extract::State(shared): extract::State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if !shared.takes_key(&headers) {
        return deliver(Say::error(401, "authentication_error", "invalid key"), Vec::new());
    }
    let window = shared.options.window;
    let api = match uri.path().trim_start_matches("/v1") {
        "/messages" => Api::Anthropic,
        "/responses" => Api::Responses,
        "/chat/completions" => Api::Chat,
        "/models" => return Json(json!({"data": [{"id": "scripted", "meta": {"n_ctx": window}}]})).into_response(),
        "/api/ps" => {
            return Json(json!({"models": [{"name": "scripted:latest", "context_length": window}]})).into_response();
        }
        "/api/chat" => return ollama_trial(&body, window),
        "/api/generate" | "/key" => return Json(json!({})).into_response(),
        _ => return deliver(Say::error(404, "not_found_error", "no such path"), Vec::new()),
    };
    let (say, frames) = shared.answer(Seen::new(api, headers, serde_json::from_slice(&body).unwrap_or_default()));
    if let Some(gate) = &say.gate {
        gate.opened().await;
    }
    deliver(say, frames)
}

/// Ollama's own API, as far as it tells whether a prompt fits.
fn ollama_trial(body: &[u8], window: Option<u64>) -> Response {
    let seen = Seen::new(Api::Chat, HeaderMap::new(), serde_json::from_slice(body).unwrap_or_default());
    if seen.body["truncate"] == false && window.is_some_and(|window| seen.tokens.prompt > window) {
        return deliver(Say::body(400, json!({"error": "the input length exceeds the context length"})), Vec::new());
    }
    Json(json!({"prompt_eval_count": seen.tokens.prompt})).into_response()
}

impl Shared {
    fn takes_key(&self, headers: &HeaderMap) -> bool {
        let given = headers.get("x-api-key").or(headers.get("authorization")).and_then(|value| value.to_str().ok());
        self.options
            .key
            .as_deref()
            .is_none_or(|key| given.map(|given| given.trim_start_matches("Bearer ")) == Some(key))
    }

    fn answer(&self, mut seen: Seen) -> (Say, Vec<String>) {
        let signatures = rules::signatures(&seen);
        if let Err(problem) = rules::check(&seen, &signatures) {
            self.state.lock().rejections.push(format!("{} request: {problem}", seen.purpose));
            return (Say::error(400, "invalid_request_error", &problem), Vec::new());
        }
        if self.options.window.is_some_and(|window| seen.tokens.prompt > window) {
            return (Say::overflow(), Vec::new());
        }
        {
            let mut state = self.state.lock();
            state.admitted += 1;
            seen.number = state.admitted;
            if !self.options.has_no_cache {
                let digests = cache::digests(&seen.blocks, &seen.settings().to_string());
                (seen.tokens.cache_read, seen.tokens.cache_write) = state.cache.serve(&seen, &digests);
            }
        }
        let scripted = catch_unwind(AssertUnwindSafe(|| self.script.lock()(&seen)));
        let mut state = self.state.lock();
        let say = scripted.unwrap_or_else(|_| {
            state.rejections.push(format!("the script panicked on request {}", seen.number));
            Say::error(418, "unscripted", "the script panicked")
        });
        let frames = match &say.delivery {
            Delivery::Status(..) => Vec::new(),
            Delivery::Events(events) => events.iter().map(frame).collect(),
            Delivery::Whole | Delivery::Cut | Delivery::Stalled => {
                let answer = Answer::new(&seen, &say, signatures[seen.blocks.len()]);
                state.totals.requests += 1;
                state.totals.prompt += seen.tokens.prompt;
                state.totals.cache_read += seen.tokens.cache_read;
                state.totals.output += answer.output;
                let (body, end) = answer.events();
                let end = end.iter().filter(|_| matches!(say.delivery, Delivery::Whole));
                body.iter().chain(end).map(frame).collect()
            }
        };
        if !self.options.has_no_log {
            state.log.push(Arc::new(seen));
            self.news.notify_all();
        }
        (say, frames)
    }
}

fn frame(event: &Value) -> String {
    match (event.as_str(), event["type"].as_str()) {
        (Some(text), _) => format!("data: {text}\n\n"),
        (None, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    }
}

fn deliver(say: Say, frames: Vec<String>) -> Response {
    let headers = AppendHeaders(say.headers);
    // Given events come in one piece, as from a gateway that buffers.
    let frames = if matches!(say.delivery, Delivery::Events(_)) { vec![frames.concat()] } else { frames };
    let frames = stream::iter(frames).map(Ok::<_, std::io::Error>);
    let body = match say.delivery {
        Delivery::Status(status, body) => {
            return (StatusCode::from_u16(status).expect("a status"), headers, Json(body)).into_response();
        }
        Delivery::Whole | Delivery::Events(_) => Body::from_stream(frames),
        Delivery::Stalled => Body::from_stream(frames.chain(stream::pending())),
        Delivery::Cut => Body::from_stream(frames.chain(stream::once(async {
            // Lets what came before go out.
            tokio::task::yield_now().await;
            Err(std::io::ErrorKind::ConnectionAborted.into())
        }))),
    };
    ([("content-type", "text/event-stream")], headers, body).into_response()
}
