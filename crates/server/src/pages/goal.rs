//! A session's header, with its goal, and what it is doing now.

use attain_protocol::quantity::show_count;
use attain_protocol::text::{REDACTED, one_line, revealed};
use attain_protocol::{
    Activity, AgentChoice, ApprovalRequest, Decision, GoalStatus, Input, Outcome, SessionSummary, Timestamp, Tone,
};
use maud::{Markup, html};

use super::widgets::{self, button, sentence, tone};
use crate::app::App;

/// The state, and the turns against their limit.
pub(super) fn badge(goal: &GoalStatus) -> Markup {
    let state = goal.outcome.map_or(Tone::Goal, Outcome::tone);
    html! { span.badge.(tone(state)) { b { (goal.state()) } " " span { (goal.meters()[0]) } } }
}

pub(super) fn title(summary: &SessionSummary) -> &str {
    if summary.title.is_empty() { "New session" } else { &summary.title }
}

pub(super) fn place(app: &App, summary: &SessionSummary) -> String {
    let agent = match &summary.settings.agent {
        AgentChoice::BuiltIn => summary.settings.model.clone(),
        AgentChoice::Acp(name) | AgentChoice::Command(name) => Some(one_line(name, 40)),
    };
    std::iter::once(widgets::folder(app, &summary.folder)).chain(agent).collect::<Vec<_>>().join(" · ")
}

/// In parts, since the clock ticks while the rest stands still.
pub(super) fn header(app: &App, summary: &SessionSummary, now: Timestamp) -> [Markup; 5] {
    let goal = summary.goal_at(now);
    let meters = goal.iter().flat_map(|goal| goal.meters().into_iter().skip(1));
    let facts = meters.chain([place(app, summary)]).collect::<Vec<_>>().join(" · ");
    let reason = goal.as_ref().map(|goal| one_line(&goal.reason, 600)).unwrap_or_default();
    let command = |label, class, text| button(label, class, &Input::text(text));
    [
        html! { h1 #title { (title(summary)) } },
        html! { div #badge { @if let Some(goal) = &goal { (badge(goal)) } } },
        html! { p #reason title=(reason) { (sentence(&reason)) } },
        html! { p #facts .muted { (facts) } },
        html! {
            div #controls {
                @match goal.as_ref().map(|goal| goal.outcome) {
                    Some(None) => (command("Pause", "", "/goal pause")),
                    Some(Some(outcome)) if outcome.is_resumable() => (command("Resume", "primary", "/goal resume")),
                    _ if summary.activity != Activity::Idle => (button("Stop", "", &Input::Interrupt)),
                    _ => {}
                }
                @if goal.is_some() { (command("Status", "", "/goal status")) }
                (command("Diff", "", "/diff"))
                @if goal.is_some() { a.button href={ "/sessions/" (summary.id) "/report" } { "Report" } }
                button type="button" data-delete { "Delete" }
            }
        },
    ]
}

pub(super) fn activity(summary: &SessionSummary) -> Markup {
    html! {
        div #activity role="status" {
            @match &summary.activity {
                Activity::Idle => {}
                Activity::AwaitingApproval(request) => div.approval {
                    strong { "The agent asks to do this, outside any sandbox" }
                    pre { (revealed(&request.action)) }
                    @let is_whole = !request.action.contains(REDACTED);
                    @if !is_whole { p { (ApprovalRequest::PARTLY_HIDDEN) } }
                    @let decide = |label, class, decision| {
                        button(label, class, &Input::Decide { request: request.id, decision })
                    };
                    div.row {
                        @if is_whole { (decide("Allow", "primary", Decision::Allow)) }
                        (decide("Deny", "", Decision::Deny))
                        @if is_whole { (decide("Allow all in this session", "", Decision::Always)) }
                    }
                },
                activity => p.doing { (sentence(&activity.to_string())) },
            }
            @for job in &summary.jobs {
                p.muted { "Job " (job.id) " (" (job.kind) "): " code { (one_line(&job.title, 100)) } }
            }
            @if summary.queued > 0 { p.muted { (show_count(summary.queued, "message")) " waiting to be read" } }
        }
    }
}
