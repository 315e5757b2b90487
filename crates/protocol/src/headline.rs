//! Events in words, so that every screen tells the same story.

use crate::quantity::{show_count, show_dollars, show_seconds, show_tokens};
use crate::text::{bullets, one_line};
use crate::{
    Audit, Budgets, CommandResult, Evaluator, Event, GoalSpec, NoAnswer, Outcome, RunEnd, ToolStatus, Verdict, WaitKind,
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

impl Outcome {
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
            Self::Undone { .. } => line(Tone::Quiet, "Undone: files and conversation went back".into()),
            Self::Redone => line(Tone::Quiet, "The undo was taken back".into()),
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
    let mut lines = results.iter().map(|result| format!("{what} {}", result.summary()));
    Some(Headline { tone, text: lines.next()?, detail: lines.collect::<Vec<_>>().join("\n") })
}

impl GoalSpec {
    /// The subgoals, checks and limits, a line each.
    pub fn terms(&self) -> String {
        let listed = |label: &str, items: &[String]| match items {
            [only] => format!("{label}: {only}"),
            _ => bullets(&format!("{label}s:"), items),
        };
        let lines = [
            listed("Subgoal", &self.subgoals),
            listed("Check", &self.checks),
            listed("Protected path", &self.protect),
            listed("Keyword", &self.keywords),
            if self.evaluator == Evaluator::Llm { String::new() } else { format!("Evaluator: {}", self.evaluator) },
            format!("Limits: {}", self.budgets),
        ];
        lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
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
