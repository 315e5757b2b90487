//! A goal's report: its proof, a timeline of verdicts and spend, and what changed.

use attain_protocol::quantity::{show_count, show_dollars, show_seconds, show_tokens};
use attain_protocol::text::plain;
use attain_protocol::{Change, GoalStatus, Milestone, Report, SessionId, SessionSummary, Tone, Verdict};
use axum::extract::{Path, State};
use maud::{Markup, html};

use super::widgets::{command_result, dollars, sentence, tile, tone};
use super::{Page, chart, diff, goal, markdown};
use crate::app::App;

const MAX_LISTED: usize = 200;

pub(super) async fn page(State(app): State<App>, Path(id): Path<SessionId>) -> Page {
    let (summary, report) = app.report(&id).await?;
    super::page(app.read(move |_| Ok(render(&summary, report))).await?)
}

fn render(summary: &SessionSummary, report: Report) -> Markup {
    let Report { status, reply, commands, timeline, changes, commits, left_out, diff } = report;
    let section = |title: &str, is_empty: bool, body: Markup| {
        html! { @if !is_empty { section.card { h2 { (title) } (body) } } }
    };
    html! {
        div.column.sheet {
            a href={ "/sessions/" (summary.id) } { "← Conversation" }
            div.heading { h1 { (goal::title(summary)) } (goal::badge(&status)) }
            @if !status.reason.is_empty() { p.lines { (sentence(&status.reason)) } }
            (spend(&status))
            (section("Goal", status.goal == summary.title && status.subgoals.is_empty(), html! {
                p.lines { (plain(&status.goal)) }
                ol { @for subgoal in &status.subgoals { li { (plain(subgoal)) } } }
            }))
            (section("Proof", status.proof.is_none() && commands.is_empty(), html! {
                @match &status.proof {
                    Some(proof) => p { "Met: " (sentence(&proof.to_string())) "." },
                    None => p { "Not proven. The commands as they last ran:" },
                }
                @for result in &commands { (command_result(result)) }
            }))
            (section("Altered tests", status.altered_tests.is_empty(), files(&status.altered_tests)))
            (section("Notes", status.notes.is_empty() && left_out.is_empty(), html! {
                @for note in &status.notes { p { (sentence(note)) } }
                @for file in left_out.iter().take(MAX_LISTED) { p { "Contents not kept: " (plain(file)) } }
            }))
            (section("Timeline", timeline.is_empty(), html! {
                ol.timeline { @for it in &timeline { (milestone(it, status.tokens)) } }
            }))
            (section("Last reply", reply.trim().is_empty(), markdown::render(&reply)))
            (section("Commits", commits.is_empty(), html! {
                @for commit in commits.iter().take(MAX_LISTED) { p { code { (commit.id) } " " (plain(&commit.subject)) } }
            }))
            (section("Changes", changes.is_empty(), html! { (files(&changes)) (diff::unified(&diff)) }))
        }
    }
}

fn spend(status: &GoalStatus) -> Markup {
    let limit = |limit: Option<String>| limit.map_or_else(|| "no limit".into(), |limit| format!("of {limit}"));
    let (budgets, evaluated) = (status.budgets, show_count(status.evaluations, "evaluation"));
    let turns = limit(budgets.turns.map(|turns| turns.to_string()));
    let (tokens, cost) = (limit(budgets.tokens.map(show_tokens)), limit(budgets.cost_usd.map(show_dollars)));
    html! {
        div.tiles {
            (tile("Turns", &status.turns.to_string(), &format!("{turns} · {evaluated}")))
            (tile("Tokens", &show_tokens(status.tokens), &format!("{tokens} · judge {}", show_tokens(status.judge_tokens))))
            (tile("Cost", &dollars(status.cost_usd), &format!("{cost} · judge {}", dollars(status.judge_cost_usd))))
            (tile("Time", &show_seconds(status.elapsed_s), &limit(budgets.time_s.map(show_seconds))))
        }
    }
}

fn milestone(Milestone { at, evaluation, tokens, cost_usd }: &Milestone, all_tokens: u64) -> Markup {
    let shade = match evaluation.verdict {
        Verdict::Met => Tone::Good,
        Verdict::NotMet => Tone::Goal,
        Verdict::Blocked => Tone::Warning,
        Verdict::Impossible => Tone::Bad,
    };
    html! {
        li.(tone(shade)) {
            strong { "Turn " (evaluation.turn) ": " (evaluation.verdict) }
            p { (sentence(&evaluation.reason)) }
            @if let Some(proof) = &evaluation.proof { p { "Proof: " (sentence(&proof.to_string())) } }
            (chart::bar(&[("series-0", *tokens as f64)], all_tokens as f64))
            small.muted {
                (show_tokens(*tokens)) " tokens"
                @if let Some(cost) = cost_usd { " and " (show_dollars(*cost)) }
                " so far · " time datetime=(at) { (at) }
            }
        }
    }
}

fn files(changes: &[Change]) -> Markup {
    html! {
        ul.files {
            @for change in changes.iter().take(MAX_LISTED) {
                li { code { (plain(&change.path)) } " " span.muted { (change.kind) } }
            }
            @if changes.len() > MAX_LISTED { li.muted { "and " (changes.len() - MAX_LISTED) " more" } }
        }
    }
}
