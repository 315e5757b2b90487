//! Turns a session's events into finished rows, and holds what is not finished yet.

use std::collections::VecDeque;

use attain_protocol::quantity::show_count;
use attain_protocol::text::{one_line, revealed};
use attain_protocol::{ApprovalRequest, Delta, Event, Format, Headline, Outcome, Prompt, Source, Tone, ToolCall};

use crate::calls::{self, Call};
use crate::stream::Stream;
use crate::text::{ACCENT, BOLD, DIM, PLAIN, Passage, Row, cut, span, style, wrap};

const MESSAGE_ROWS: usize = 20;
const KEPT_FOLDS: usize = 50;

#[derive(Default)]
pub(crate) struct Transcript {
    pub(crate) width: usize,
    finished: Vec<Row>,
    reply: Stream,
    /// The last line of the model's reasoning.
    thought: String,
    /// The calls of the last reply that have not started.
    announced: Vec<ToolCall>,
    running: Vec<ToolCall>,
    folded: VecDeque<Call>,
    /// The user's messages that the agent has not been given.
    pub(crate) queued: Vec<String>,
}

impl Transcript {
    pub(crate) fn delta(&mut self, delta: &Delta) {
        match delta {
            Delta::Text(text) => {
                self.thought.clear();
                self.reply.push(text);
            }
            Delta::Thinking(text) => {
                self.thought.push_str(text);
                self.thought.drain(..self.thought.trim_end().rfind('\n').unwrap_or(0));
            }
            Delta::Restart => {
                if std::mem::take(&mut self.reply).has_begun() {
                    self.say(Tone::Quiet, "That reply broke off, and starts again");
                }
            }
        }
    }

    pub(crate) fn event(&mut self, event: &Event) {
        match event {
            Event::Queued(Prompt { source: Source::User, text }) => self.queued.push(one_line(text, 400)),
            Event::RunStarted { prompts, .. } | Event::Steered { prompts } => {
                self.queued.clear();
                prompts.iter().for_each(|prompt| self.prompt(prompt));
            }
            Event::ConversationCleared => self.queued.clear(),
            Event::Replied(reply) => {
                self.end_reply(Some(&reply.text));
                self.announced.clone_from(&reply.calls);
            }
            Event::ToolStarted(call) => {
                self.announced.retain(|announced| announced != call);
                self.running.push(call.clone());
            }
            Event::ToolEnded(result) => {
                if let Some(index) = self.running.iter().position(|call| call.id == result.call) {
                    let call = self.running.remove(index);
                    self.end_call(Call { call, result: result.clone() });
                }
            }
            Event::RunEnded { .. } => {
                self.end_reply(None);
                for call in std::mem::take(&mut self.running) {
                    self.add(vec![calls::running(&call, self.width)]);
                }
            }
            _ => {}
        }
        if let Some(headline) = event.headline() {
            let advice =
                if let Event::GoalStopped(status) = event { status.outcome.and_then(Outcome::advice) } else { None };
            self.headline(&headline, advice.unwrap_or_default());
        }
    }

    pub(crate) fn say(&mut self, tone: Tone, text: &str) {
        self.headline(&Headline { tone, text: text.into(), detail: String::new() }, "");
    }

    pub(crate) fn headline(&mut self, Headline { tone, text, detail }: &Headline, advice: &str) {
        let lines = [
            Passage::lines(span(&format!("{} ", tone.mark()), style(*tone)), text, style(*tone)),
            Passage::lines("  ".into(), detail, PLAIN),
            Passage::lines("  ".into(), advice, DIM),
        ];
        self.add(wrap(lines.iter().flatten(), self.width));
    }

    /// What the user typed.
    pub(crate) fn echo(&mut self, text: &str) {
        let mut rows = wrap(&Passage::lines(span("› ", ACCENT.bold()), text, BOLD), self.width);
        if rows.len() > MESSAGE_ROWS {
            let hidden = MESSAGE_ROWS / 2..rows.len() - MESSAGE_ROWS / 4;
            let note = format!("  … {} more", show_count(hidden.len() as u64, "line"));
            rows.splice(hidden, [span(&note, DIM).into()]);
        }
        self.add(rows);
    }

    pub(crate) fn panel(&mut self, title: &str, body: &str, format: Format) {
        let indented = |line: &str| {
            let text = line.trim_start_matches(' ');
            Passage::new(" ".repeat(2 + (line.len() - text.len()).min(8)).into(), span(text, PLAIN))
        };
        let body = if format == Format::Diff { calls::diff(body) } else { body.lines().map(indented).collect() };
        self.add(wrap(Passage::lines("  ".into(), title, ACCENT.bold()).iter().chain(&body), self.width));
    }

    /// The whole of what is asked, however long.
    pub(crate) fn approval(&mut self, ApprovalRequest { action, .. }: &ApprovalRequest) {
        let call = self.announced.iter().find(|call| *action == format!("{} {}", call.name, call.subject()));
        let lines = [
            Passage::lines(
                span("? ", style(Tone::Warning)),
                "Approval needed, outside any sandbox:",
                style(Tone::Warning),
            ),
            Passage::lines("  ".into(), &revealed(action), BOLD),
            call.map(calls::proposed_change).unwrap_or_default(),
        ];
        self.add(wrap(lines.iter().flatten(), self.width));
    }

    /// Shows the latest folded call in full, and then each one before it.
    pub(crate) fn unfold(&mut self) -> bool {
        self.folded.pop_back().map(|call| self.add(call.unfolded(self.width))).is_some()
    }

    /// Drops all but the last rows that are not drawn yet.
    pub(crate) fn keep_tail(&mut self, rows: usize) -> bool {
        self.finished.drain(..self.finished.len().saturating_sub(rows)).count() > 0
    }

    /// Adds what `write` writes in front of the rows that are not drawn yet.
    pub(crate) fn prepend(&mut self, write: impl FnOnce(&mut Self)) {
        let later = std::mem::take(&mut self.finished);
        write(self);
        self.finished.extend(later);
    }

    pub(crate) fn take_finished(&mut self) -> Vec<Row> {
        let has_begun = self.reply.has_begun();
        let settled = self.reply.take_settled(self.width);
        self.add_reply(&settled, has_begun);
        std::mem::take(&mut self.finished)
    }

    pub(crate) fn live(&self) -> Vec<Row> {
        let mut rows = wrap(&self.reply.unsettled(self.width), self.width);
        if !rows.is_empty() && !self.reply.has_begun() {
            rows.insert(0, Row::default());
        }
        let thought = Passage::lines("∴ ".into(), self.thought.trim(), DIM.italic());
        let mut others: Vec<Row> = wrap(&thought, self.width).into_iter().rev().take(2).rev().collect();
        others.extend(self.running.iter().map(|call| calls::running(call, self.width)));
        rows.extend((!others.is_empty()).then(Row::default));
        [rows, others].concat()
    }

    fn prompt(&mut self, Prompt { source, text }: &Prompt) {
        let first_line = text.lines().next().unwrap_or_default();
        match source {
            Source::User => self.echo(text),
            Source::Loop => self.echo(&format!("(loop) {text}")),
            // The verdict just above gave the reason in full.
            Source::Continuation => self.add(vec![cut(span(first_line, ACCENT), self.width)]),
            Source::Hook => self.say(Tone::Warning, &one_line(text, 400)),
            Source::Goal | Source::Attain | Source::Job => {}
        }
    }

    fn end_reply(&mut self, whole: Option<&str>) {
        self.thought.clear();
        let reply = std::mem::take(&mut self.reply);
        let has_begun = reply.has_begun();
        self.add_reply(&reply.finish(whole, self.width), has_begun);
    }

    fn add_reply(&mut self, lines: &[Passage], has_begun: bool) {
        let rows = wrap(lines, self.width);
        if has_begun { self.finished.extend(rows) } else { self.add(rows) }
    }

    fn end_call(&mut self, call: Call) {
        let (rows, has_more) = call.folded(self.width);
        self.add(rows);
        if has_more {
            self.folded.push_back(call);
            self.folded.drain(..self.folded.len().saturating_sub(KEPT_FOLDS));
        }
    }

    /// A block, after a blank row.
    pub(crate) fn add(&mut self, rows: Vec<Row>) {
        self.finished.extend((!rows.is_empty()).then(Row::default).into_iter().chain(rows));
    }
}
