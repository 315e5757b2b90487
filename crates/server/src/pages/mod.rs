//! The web interface.
//!
//! Every address gives the same empty page, whose script fetches the contents from under `/ui` with the token. Where
//! the contents name a stream in `data-live`, its events are HTML: each element replaces the one with its id, or else
//! joins the one that its `data-joins` names, by default the messages.

mod chart;
mod conversation;
mod diff;
mod goal;
mod list;
mod markdown;
mod report;
mod settings;
mod transcript;
mod usage;
mod widgets;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::{get, post};
use maud::Markup;

use crate::app::App;
use crate::error::Problem;

type Page = Result<Html<String>, Problem>;

const SHELL: &str = include_str!("../../web/index.html");
const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 11] = [
    ("/", HTML, SHELL),
    ("/sessions/{id}", HTML, SHELL),
    ("/sessions/{id}/report", HTML, SHELL),
    ("/usage", HTML, SHELL),
    ("/settings", HTML, SHELL),
    ("/app.js", SCRIPT, include_str!("../../web/app.js")),
    ("/client.js", SCRIPT, include_str!("../../web/client.js")),
    ("/composer.js", SCRIPT, include_str!("../../web/composer.js")),
    ("/view.js", SCRIPT, include_str!("../../web/view.js")),
    ("/app.css", "text/css; charset=utf-8", include_str!("../../web/app.css")),
    ("/icon.svg", "image/svg+xml", include_str!("../../web/icon.svg")),
];

/// What holds no data, and so needs no token.
pub(crate) fn shell() -> Router<App> {
    let file = |kind, body| get(move || std::future::ready(([(CONTENT_TYPE, kind)], body)));
    FILES.into_iter().fold(Router::new(), |router, (path, kind, body)| router.route(path, file(kind, body)))
}

pub(crate) fn router() -> Router<App> {
    Router::new()
        .route("/", get(list::page))
        .route("/live", get(list::live))
        .route("/sessions/{id}", get(conversation::page))
        .route("/sessions/{id}/earlier", get(conversation::earlier))
        .route("/sessions/{id}/live", get(conversation::live))
        .route("/sessions/{id}/input", post(conversation::input))
        .route("/sessions/{id}/report", get(report::page))
        .route("/usage", get(usage::page))
        .route("/settings", get(settings::page).post(settings::save))
}

fn page(markup: Markup) -> Page {
    Ok(Html(markup.into_string()))
}

/// The parts of a page as a stream last sent them.
#[derive(Default)]
struct Sent(Vec<String>);

impl Sent {
    /// The parts that differ from the last time. The others stay as they are, with their focus and selection.
    fn changes(&mut self, parts: impl IntoIterator<Item = Markup>) -> String {
        let old = std::mem::replace(&mut self.0, parts.into_iter().map(Markup::into_string).collect());
        let changed = self.0.iter().enumerate().filter(|&(index, part)| old.get(index) != Some(part));
        changed.map(|(_, part)| part.as_str()).collect()
    }
}
