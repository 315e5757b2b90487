//! A session's records as messages.

use attain_protocol::quantity::show_seconds;
use attain_protocol::text::{REDACTED, one_line, plain};
use attain_protocol::{
    Delta, Event, Headline, Input, Outcome, Prompt, Record, Source, Tone, ToolCall, ToolResult, ToolStatus,
};
use attain_session::Error;
use maud::{Markup, html};

use super::widgets::{button, command_result, output, sentence, tone};
use super::{diff, markdown};
use crate::secrets::Secrets;

/// Messages are only ever added. What is unfinished stands apart, below them, until its record comes.
#[derive(Default)]
pub(super) struct Transcript {
    calls: Vec<ToolCall>,
    /// The end of the reply in the making. Its start may have settled.
    text: String,
    thinking: String,
    /// Tells this reply from the last, whose settled start must go.
    restarts: u64,
}

/// The user's commands to a goal are answered in a toast and show in the header, not among the messages.
pub(super) fn is_for_a_toast(event: &Event) -> bool {
    match event {
        Event::GoalStopped(goal) => matches!(goal.outcome, Some(Outcome::Paused | Outcome::Cleared)),
        _ => matches!(event, Event::GoalEdited { .. } | Event::GoalResumed { .. }),
    }
}

impl Transcript {
    /// Keeps track of what is unfinished, and gives the call that this event ends.
    pub(super) fn note(&mut self, event: &Event) -> Option<ToolCall> {
        match event {
            Event::ToolStarted(call) => self.calls.push(call.clone()),
            Event::ToolEnded(result) => {
                return Some(self.calls.remove(self.calls.iter().position(|call| call.id == result.call)?));
            }
            Event::Replied(_) => self.hear(Delta::Restart),
            Event::RunEnded { .. } | Event::Idle => {
                self.calls.clear();
                self.hear(Delta::Restart);
            }
            _ => {}
        }
        None
    }

    pub(super) fn without(self, secrets: &Secrets) -> Result<Self, Error> {
        Ok(Self { calls: secrets.remove(self.calls)?, ..self })
    }

    pub(super) fn hear(&mut self, delta: Delta) {
        match delta {
            Delta::Text(text) => self.text += &text,
            Delta::Thinking(text) => self.thinking += &text,
            Delta::Restart => {
                (self.text, self.thinking, self.restarts) = (String::new(), String::new(), self.restarts + 1)
            }
        }
    }

    /// Empty for bookkeeping.
    pub(super) fn message(&mut self, Record { event, .. }: &Record) -> Markup {
        let call = self.note(event);
        html! {
            @match event {
                // The user sees their message at once, though the agent may read it later.
                Event::Queued(Prompt { source: Source::User, text }) => div.user { (plain(text)) },
                Event::RunStarted { prompts, .. } | Event::Steered { prompts } => {
                    @for it in prompts.iter().filter(|it| it.source != Source::User) { (prompt(it)) }
                }
                Event::Replied(reply) => {
                    @if !reply.thinking.trim().is_empty() { (aside("Thinking", &reply.thinking)) }
                    @if !reply.text.trim().is_empty() { (markdown::render(&reply.text)) }
                }
                Event::ToolEnded(result) => (tool(&call.unwrap_or_default(), Some(result))),
                Event::Checked { results, .. } => @for result in results { (command_result(result)) },
                Event::Confirmed { result, .. } => (command_result(result)),
                _ if is_for_a_toast(event) => {}
                _ => @if let Some(Headline { tone: shade, text, detail }) = event.headline() {
                    div.note.(tone(shade)).boxed[!detail.is_empty()] {
                        span.mark { (shade.mark()) }
                        div {
                            p { (sentence(&text)) }
                            @if !detail.is_empty() { p.muted { (sentence(&detail)) } }
                            @if let Event::ErrandEnded { proposal: Some(proposal) } = event {
                                @if proposal.command.contains(REDACTED) {
                                    p.muted { "To set this goal, send it with the secret in its place." }
                                } @else {
                                    (button("Set this goal", "primary", &Input::text(&proposal.command)))
                                }
                            }
                        }
                    }
                },
            }
        }
    }

    /// What joins the settled start of the reply. It follows [`Self::unfinished`] onto the page.
    pub(super) fn settle(&mut self) -> Markup {
        let Some(text) = markdown::take_settled(&mut self.text) else { return Markup::default() };
        self.thinking.clear();
        html! { div data-joins="settled" { (markdown::render(&text)) } }
    }

    pub(super) fn unfinished(&self) -> [Markup; 3] {
        let thought = self.thinking.trim_end().lines().next_back().filter(|_| self.text.is_empty());
        [
            html! { div #calls .thread { @for call in &self.calls { (tool(call, None)) } } },
            html! { div #settled .thread.pieces data-reply=(self.restarts) {} },
            html! {
                div #draft .thread {
                    @if let Some(thought) = thought { p.muted { (one_line(thought, 300)) } }
                    @if !self.text.is_empty() { (markdown::render(&self.text)) }
                }
            },
        ]
    }
}

fn prompt(Prompt { source, text }: &Prompt) -> Markup {
    let first_line = one_line(text.trim_start().lines().next().unwrap_or_default(), 200);
    let label = match source {
        Source::Goal => "The agent was given the goal".into(),
        Source::Job => format!("Job: {first_line}"),
        Source::Hook => format!("Hook: {first_line}"),
        Source::Loop => format!("Loop: {first_line}"),
        Source::User | Source::Continuation | Source::Attain => first_line,
    };
    aside(&label, text)
}

fn aside(label: &str, text: &str) -> Markup {
    html! { details.aside { summary { (sentence(label)) } pre { (plain(text.trim())) } } }
}

fn tool(call: &ToolCall, result: Option<&ToolResult>) -> Markup {
    let state = match result.map(|result| result.status) {
        None => Tone::Goal,
        Some(ToolStatus::Ok) => Tone::Quiet,
        Some(ToolStatus::Failed) => Tone::Bad,
    };
    let change = call.change().map(|(old, new)| (old.unwrap_or_default(), new));
    let is_short_change = change.as_ref().is_some_and(|(old, new)| old.lines().chain(new.lines()).count() <= 24);
    let subject = call.subject();
    let exit = result.and_then(|result| result.exit).filter(|&code| code != 0).map(|code| format!("exit {code}"));
    let took = result.map(|result| result.took_ms / 1000).filter(|&seconds| seconds > 0).map(show_seconds);
    let ending = exit.into_iter().chain(took).collect::<Vec<_>>().join(" · ");
    html! {
        details.call.(tone(state)) open[is_short_change && state == Tone::Quiet] {
            summary {
                span.mark { @if call.name.is_empty() { "result" } @else { (one_line(&call.name, 60)) } }
                code.subject { (one_line(&subject, 200)) }
                small.muted { @if result.is_some() { (ending) } @else { "running" } }
            }
            @if subject.len() > 60 || subject.contains('\n') { (output(&subject)) }
            @if let Some((old, new)) = &change { (diff::between(old, new)) }
            @if let Some(result) = result.filter(|_| change.is_none() || state == Tone::Bad) { (output(&result.text)) }
        }
    }
}
