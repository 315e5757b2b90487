//! Events in words, so that every screen tells the same story.

use crate::quantity::{show_count, show_dollars, show_seconds, show_tokens};
use crate::text::{bullets, fenced, lines, one_line, paragraphs};
use crate::{
    Answer, Audit, Budgets, CommandResult, Evaluator, Event, Format, GoalSpec, NoAnswer, Outcome, RunEnd, ToolStatus,
    Verdict, WaitKind,
};

/// What a person should be told of an event. The text may hold anything: pass it through `text::plain` or an escaper.
#[derive(Clone, Debug, PartialEq)]
pub struct Headline {
    pub tone: Tone,
    pub text: String,
    /// Further lines, or nothing.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Quiet,
    Goal,
    Good,
    Warning,
    Bad,
}

impl Tone {
    /// The mark in front of a line of this tone.
    pub fn mark(self) -> char {
        match self {
            Self::Quiet => '·',
            Self::Goal => '◎',
            Self::Good => '✓',
            Self::Warning => '!',
            Self::Bad => '✗',
        }
    }
}

impl Answer {
    /// For a screen that shows only messages. `None` where events tell the rest.
    pub fn markdown(&self) -> Option<String> {
        match self {
            Self::Panel { title, body, format } => {
                let language = if *format == Format::Diff { "diff" } else { "" };
                Some(format!("**{title}**\n{}", fenced(language, body)))
            }
            Self::Toast { text, repeats } => repeats.is_none().then(|| text.clone()),
            Self::Offer { text } => Some(format!("Change this and send it:\n{}", fenced("", text))),
            Self::Turn { .. } => None,
        }
    }
}

impl Outcome {
    /// What the user can do next in the session.
    pub fn advice(self) -> Option<&'static str> {
        match self {
            Self::Met => Some("/diff shows the changes."),
            Self::Impossible | Self::Cleared => None,
            Self::Blocked => Some("Type your answer, and the goal carries on."),
            Self::Exhausted => Some("/goal resume grants the same budget again."),
            Self::Stalled => Some("Give a hint if you have one. /goal resume tries again."),
            Self::Failed | Self::Paused | Self::Interrupted => Some("/goal resume carries it on."),
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Met => Tone::Good,
            Self::Impossible | Self::Failed => Tone::Bad,
            Self::Cleared => Tone::Quiet,
            Self::Exhausted | Self::Stalled | Self::Blocked | Self::Paused | Self::Interrupted => Tone::Warning,
        }
    }
}

impl Event {
    /// The headline for a screen that shows only messages, and after an outcome, the advice.
    pub fn markdown(&self) -> Option<String> {
        let Headline { tone, text, detail } = self.headline()?;
        let detail = if detail.is_empty() { detail } else { format!("\n{}", fenced("", &detail)) };
        let advice = match self {
            Self::GoalStopped(status) => status.outcome.and_then(Outcome::advice),
            _ => None,
        };
        Some(paragraphs([format!("{} {text}{detail}", tone.mark()).as_str(), advice.unwrap_or_default()]))
    }

    /// `None` for bookkeeping, and for prompts, replies and tool calls, which each screen draws in its own way.
    pub fn headline(&self) -> Option<Headline> {
        let with = |tone, text, detail| Some(Headline { tone, text, detail });
        let line = |tone, text| with(tone, text, String::new());
        match self {
            Self::Notice { text } | Self::CacheMissed { notice: text } => line(Tone::Warning, text.clone()),
            Self::GoalSet { spec } => with(Tone::Goal, format!("Goal: {}", one_line(&spec.text, 400)), spec.terms()),
            Self::GoalEdited { spec } => {
                with(Tone::Goal, format!("Goal changed: {}", one_line(&spec.text, 400)), spec.terms())
            }
            Self::GoalResumed { budgets } => line(Tone::Goal, format!("Goal resumed. Limits in all: {budgets}")),
            Self::GoalStopped(status) => {
                with(status.outcome?.tone(), format!("Goal {}: {}", status.state(), status.reason), status.details())
            }
            Self::RunEnded { end: RunEnd::Spinning } => {
                line(Tone::Warning, "Ended a run that was going on and on".into())
            }
            Self::RunEnded { end: RunEnd::Interrupted } => line(Tone::Quiet, "Run interrupted".into()),
            Self::RunEnded { end: RunEnd::Failed(cause) } => line(Tone::Bad, format!("Run failed: {cause}")),
            Self::ScanFailed { cause } => line(Tone::Bad, format!("Cannot take a snapshot: {cause}")),
            Self::Checked { results, .. } => ran("Check", results),
            Self::Confirmed { result, .. } => ran("Confirming command", std::slice::from_ref(result)),
            Self::Audited { audit: Audit::Upheld, .. } => line(Tone::Good, "The audit found nothing".into()),
            Self::Unanswered { question, why: NoAnswer::Malformed(why), .. } => {
                line(Tone::Warning, format!("The {question} answer was not usable: {why}"))
            }
            // The other verdicts stop the goal, which says the same.
            Self::Evaluated(evaluation) if evaluation.verdict == Verdict::NotMet => {
                line(Tone::Goal, format!("Turn {}: not met. {}", evaluation.turn, evaluation.reason))
            }
            Self::Waiting(wait) => {
                let plan = if wait.kind == WaitKind::Retry { "Trying again in" } else { "Waiting for the reset:" };
                let cause = wait.cause.trim_end_matches('.');
                line(Tone::Warning, format!("{cause}. {plan} {}", show_seconds(wait.seconds.ceil() as u64)))
            }
            Self::Summarised { .. } => line(Tone::Quiet, "Summarised the conversation".into()),
            Self::ConversationCleared => line(Tone::Quiet, "New conversation".into()),
            Self::ErrandEnded { proposal: Some(proposal) } => {
                with(Tone::Goal, "Proposed goal".into(), proposal.command.clone())
            }
            Self::Undone { account, .. } => {
                with(Tone::Quiet, "Undone: files and conversation went back".into(), account.clone())
            }
            Self::Redone { account } => with(Tone::Quiet, "The undo was taken back".into(), account.clone()),
            Self::JobStarted(job) => {
                line(Tone::Quiet, format!("Job {} ({}) running: {}", job.id, job.kind, one_line(&job.title, 100)))
            }
            Self::JobCutOff { id } => line(Tone::Quiet, format!("Job {id} stopped")),
            Self::JobEnded { id, status: ToolStatus::Ok, .. } => line(Tone::Quiet, format!("Job {id} completed")),
            Self::JobEnded { id, status: ToolStatus::Failed, .. } => line(Tone::Warning, format!("Job {id} failed")),
            _ => None,
        }
    }
}

fn ran(what: &str, results: &[CommandResult]) -> Option<Headline> {
    let tone = if results.iter().all(CommandResult::passed) { Tone::Good } else { Tone::Bad };
    let mut each = results.iter().map(|result| format!("{what} {}", result.summary()));
    Some(Headline { tone, text: each.next()?, detail: lines(each) })
}

impl GoalSpec {
    /// The subgoals, checks and limits, a line each.
    pub fn terms(&self) -> String {
        let listed = |label: &str, items: &[String]| match items {
            [only] => format!("{label}: {only}"),
            _ => bullets(&format!("{label}s:"), items),
        };
        lines([
            listed("Subgoal", &self.subgoals),
            listed("Check", &self.checks),
            listed("Protected path", &self.protect),
            listed("Keyword", &self.keywords),
            if self.evaluator == Evaluator::Llm { String::new() } else { format!("Evaluator: {}", self.evaluator) },
            format!("Limits: {}", self.budgets),
        ])
    }
}

impl std::fmt::Display for Budgets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let limits = [
            self.turns.map(|turns| show_count(turns, "turn")),
            self.tokens.map(|tokens| format!("{} tokens", show_tokens(tokens))),
            self.cost_usd.map(show_dollars),
            self.time_s.map(show_seconds),
        ];
        let limits: Vec<String> = limits.into_iter().flatten().collect();
        if limits.is_empty() { f.write_str("none") } else { f.write_str(&limits.join(", ")) }
    }
}
