//! The first page: a new goal, and the sessions of all attain processes.

use std::time::Duration;

use attain_protocol::text::one_line;
use attain_protocol::{Activity, SessionSummary, Timestamp};
use axum::extract::{Query, State};
use axum::response::Response;
use futures::stream;
use maud::{Markup, html};
use serde::Deserialize;

use super::widgets::{self, ago, sentence};
use super::{Page, Sent, goal};
use crate::app::App;
use crate::error::Problem;
use crate::feed;

const FIRST_ROWS: usize = 50;
const MAX_ROWS: usize = 800;
/// Other processes tell nobody of their changes, so the list is read again this often.
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Selection {
    search: String,
    rows: usize,
}

impl Selection {
    fn rows(&self) -> usize {
        self.rows.clamp(FIRST_ROWS, MAX_ROWS)
    }
}

pub(super) async fn page(State(app): State<App>, Query(selection): Query<Selection>) -> Page {
    // A search reads every session, which is too much to do each second.
    let live = selection.search.is_empty().then(|| format!("/ui/live?rows={}", selection.rows()));
    super::page(html! {
        div.column.sheet data-live=[live] {
            form #start .card {
                label for="outcome" { h2 { "What should hold when the work is done?" } }
                textarea #outcome name="text" rows="2" required
                    placeholder="all tests pass --check \"cargo test\"" {}
                div.row {
                    label.inline { span.muted { "Folder" }
                        input name="folder" value=(widgets::folder(&app, &app.folder)) spellcheck="false"
                            autocapitalize="off";
                    }
                    button.primary value="/goal " { "Set goal" }
                    button value="" { "Just chat" }
                }
            }
            div.heading {
                h1 { "Sessions" }
                form #search role="search" {
                    input type="search" name="search" value=(selection.search) placeholder="Search" aria-label="Search";
                }
            }
            (list(&app, selection).await?)
        }
    })
}

pub(super) async fn live(State(app): State<App>, Query(selection): Query<Selection>) -> Response {
    feed::respond(stream::unfold((app, selection, Sent::default()), async |(app, selection, mut sent)| {
        loop {
            if !sent.0.is_empty() {
                tokio::time::sleep(POLL).await;
            }
            let html = sent.changes([list(&app, selection.clone()).await.ok()?]);
            if !html.is_empty() {
                return Some((feed::event("html", &html), (app, selection, sent)));
            }
        }
    }))
}

async fn list(app: &App, selection: Selection) -> Result<Markup, Problem> {
    app.read(move |app| {
        let (rows, search, now) = (selection.rows(), selection.search.to_lowercase(), Timestamp::now());
        let mut sessions = app.attain.sessions(None, if search.is_empty() { rows + 1 } else { usize::MAX })?;
        sessions.retain(|summary| search.is_empty() || matches(app, summary, &search));
        let has_more = sessions.len() > rows;
        sessions.truncate(rows);
        // What is at work comes first and keeps its place, so that no row moves from under a finger.
        sessions.sort_by_key(|summary| match summary.activity {
            Activity::Idle => (true, std::cmp::Reverse(summary.updated)),
            _ => (false, std::cmp::Reverse(summary.created)),
        });
        // A row shows only the title, and a goal's whole text would take long to redact.
        sessions.iter_mut().flat_map(|summary| &mut summary.goal).for_each(|goal| goal.goal.clear());
        let is_empty = sessions.is_empty();
        Ok(html! {
            div #sessions .card.list {
                @for summary in sessions { (row(app, &app.listed(summary)?, now)) }
                @if is_empty {
                    p.empty { @if search.is_empty() { "No sessions yet. Set a goal above." } @else { "None matches." } }
                } @else if has_more && rows < MAX_ROWS && search.is_empty() {
                    a.empty href={ "/?rows=" (rows * 4) } { "Show more" }
                } @else if has_more {
                    p.empty { "These are the latest " (rows) ". A closer search finds older ones." }
                }
            }
        })
    })
    .await
}

fn matches(app: &App, summary: &SessionSummary, search: &str) -> bool {
    let goal = summary.goal.as_ref().map(|goal| format!("{} {}", goal.state(), goal.goal)).unwrap_or_default();
    let text = format!("{} {} {} {goal}", summary.id, summary.title, goal::place(app, summary)).to_lowercase();
    search.split_whitespace().all(|word| text.contains(word))
}

fn row(app: &App, summary: &SessionSummary, now: Timestamp) -> Markup {
    let goal = summary.goal.as_ref();
    let spend = goal.map(|goal| goal.meters()).unwrap_or_default();
    // The first meter is in the badge, and the last is the clock.
    let spend = spend.get(1..spend.len().saturating_sub(1)).unwrap_or_default().iter().cloned();
    let facts = [widgets::folder(app, &summary.folder)].into_iter().chain(spend).chain([ago(summary.updated, now)]);
    html! {
        a.entry id={ "session-" (summary.id) } href={ "/sessions/" (summary.id) } {
            strong { (goal::title(summary)) }
            @match goal { Some(goal) => (goal::badge(goal)), None => span.badge.quiet { b { "chat" } } }
            @match (&summary.activity, goal.filter(|goal| !goal.reason.is_empty())) {
                (Activity::Idle, Some(goal)) => p { (sentence(&one_line(&goal.reason, 200))) },
                (Activity::Idle, None) => {}
                (activity, _) => p.doing { (sentence(&activity.to_string())) },
            }
            small.muted { (facts.collect::<Vec<_>>().join(" · ")) }
        }
    }
}
