//! What the screen shows of one session, and what each key means there.

use std::sync::Arc;
use std::time::{Duration, Instant};

use attain_protocol::{
    Activity, Answer, Decision, Event, Format, Input, Outcome, Record, Seq, SessionId, SessionSummary, Timestamp, Tone,
    Update,
};
use attain_session::{Ownership, is_command};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::composer::Composer;
use crate::painter::Frame;
use crate::picker::Picker;
use crate::question::{Choice, Question};
use crate::status;
use crate::text::{BOLD, DIM, Row, cut, span, style};
use crate::transcript::Transcript;

/// How much of a reopened session is shown.
const TAIL_ROWS: usize = 200;

/// These act on the screen, so no session knows them.
pub(crate) const SCREEN_COMMANDS: &[(&str, &str, Action)] = &[
    ("/sessions", "Open another session", Action::Pick),
    ("/new", "Start another session", Action::Open(None)),
    ("/quit", "Close the session and leave", Action::Quit),
    ("/exit", "The same as /quit", Action::Quit),
];

const APPROVAL: &[Choice<Decision>] = &[
    ("yes", "Allow this", Decision::Allow),
    ("always", "Never ask in this session", Decision::Always),
    ("no", "Deny this", Decision::Deny),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Send(Input),
    Pick,
    /// This session, or a new one.
    Open(Option<SessionId>),
    Wipe,
    Suspend,
    Quit,
}

pub(crate) struct View {
    pub(crate) summary: Arc<SessionSummary>,
    pub(crate) ownership: Ownership,
    pub(crate) transcript: Transcript,
    pub(crate) composer: Composer,
    pub(crate) picker: Option<Picker>,
    /// For the desktop, once.
    pub(crate) notification: Option<String>,
    /// The last record that is shown.
    pub(crate) position: Seq,
    approval: Option<(u64, Question<Decision>)>,
    busy_since: Timestamp,
    /// How many inputs the session has yet to answer. Any of them may start work.
    unanswered: usize,
    /// Takes the footer's place until the next key.
    hint: Option<Hint>,
}

#[derive(Clone, Copy, PartialEq)]
enum Hint {
    Quit,
    NothingFolded,
    InHistory,
}

impl View {
    /// `tail` is the end of the session's log.
    pub(crate) fn new(summary: SessionSummary, tail: &[Record], composer: Composer, width: usize) -> Self {
        let mut transcript = Transcript::default();
        transcript.width = width;
        tail.iter().for_each(|record| transcript.event(&record.event));
        let is_cut = transcript.keep_tail(TAIL_ROWS) || tail.first().is_some_and(|first| first.seq > 1);
        transcript.prepend(|transcript| {
            let folder = summary.folder.file_name().unwrap_or(summary.folder.as_os_str()).display();
            let place = format!(" {} · {folder} · session {}", env!("CARGO_PKG_VERSION"), summary.id);
            transcript.add(vec![cut(vec![span("◎ attain", BOLD.cyan()), span(&place, DIM)], width)]);
            if is_cut {
                transcript.say(Tone::Quiet, &format!("For what came before: attain log {}", summary.id));
            }
        });
        let mut view = Self {
            busy_since: summary.updated,
            summary: Arc::new(summary),
            ownership: Ownership::Here,
            transcript,
            composer,
            picker: None,
            notification: None,
            position: tail.last().map_or(0, |last| last.seq),
            approval: None,
            unanswered: 0,
            hint: None,
        };
        view.update(Update::Summary(view.summary.clone()));
        view
    }

    pub(crate) fn update(&mut self, update: Update) {
        match update {
            Update::Delta(delta) => self.transcript.delta(&delta),
            Update::Record(record) => self.record(&record),
            Update::Summary(summary) => {
                if !self.is_busy() {
                    self.busy_since = summary.updated;
                }
                match &summary.activity {
                    Activity::AwaitingApproval(request)
                        if self.approval.as_ref().is_some_and(|it| it.0 == request.id) => {}
                    Activity::AwaitingApproval(request) => {
                        self.transcript.approval(request);
                        self.approval = Some((request.id, Question::new(APPROVAL)));
                    }
                    _ => self.approval = None,
                }
                self.summary = summary;
            }
        }
    }

    pub(crate) fn record(&mut self, record: &Record) {
        self.position = record.seq;
        self.transcript.event(&record.event);
        match &record.event {
            Event::ErrandEnded { proposal: Some(proposal) } => self.offer(&proposal.command),
            // Whoever stopped the goal knows of it.
            Event::GoalStopped(status)
                if !matches!(status.outcome, Some(Outcome::Paused | Outcome::Cleared | Outcome::Interrupted)) =>
            {
                self.notification = record.event.headline().map(|headline| headline.text);
            }
            _ => {}
        }
    }

    pub(crate) fn answer(&mut self, input: &Input, answer: Result<Answer, String>) {
        self.unanswered = self.unanswered.saturating_sub(1);
        let typed = if let Input::Text { text } = input { Some(text) } else { None };
        match answer {
            Ok(Answer::Panel { title, mut body, format }) => {
                if typed.is_some_and(|text| text.trim().eq_ignore_ascii_case("/help")) {
                    body.extend(SCREEN_COMMANDS.iter().map(|(name, meaning, _)| format!("\n{name}\n    {meaning}")));
                }
                self.transcript.panel(&title, &body, format);
            }
            // What a key did shows in the events that follow from it.
            Ok(Answer::Toast { text, repeats: None }) if typed.is_some() => self.transcript.say(Tone::Quiet, &text),
            Ok(Answer::Offer { text }) => self.offer(&text),
            Ok(Answer::Toast { .. } | Answer::Turn { .. }) => {}
            Err(why) if let Some(text) = typed => self.refuse(text, &why),
            Err(why) => self.transcript.say(Tone::Bad, &why),
        }
    }

    pub(crate) fn paste(&mut self, text: &str) {
        match &mut self.picker {
            Some(picker) => picker.type_in(text),
            None => self.composer.paste(text),
        }
    }

    pub(crate) fn key(&mut self, key: KeyEvent, at: Instant) -> Option<Action> {
        let action = self.action(key, at);
        self.unanswered += usize::from(matches!(action, Some(Action::Send(_))));
        action
    }

    fn action(&mut self, key: KeyEvent, at: Instant) -> Option<Action> {
        let interrupt = (self.is_busy() || self.unanswered > 0).then_some(Action::Send(Input::Interrupt));
        let was_warned = self.hint.take() == Some(Hint::Quit);
        let control = key.code.as_char().filter(|_| key.modifiers == KeyModifiers::CONTROL);
        match (key.code, control, &mut self.picker) {
            (_, Some('z'), _) => return Some(Action::Suspend),
            (_, Some('l'), _) => return Some(Action::Wipe),
            (KeyCode::Esc, _, Some(_)) | (_, Some('c' | 'd'), Some(_)) => self.picker = None,
            (_, _, Some(picker)) => return picker.key(key).map(|id| Action::Open(Some(id))),
            (KeyCode::Esc, ..) => return if self.composer.dismiss() { None } else { interrupt },
            (_, Some('c'), _) if !self.composer.is_empty() => drop(self.composer.take()),
            (_, Some(letter @ ('c' | 'd')), _) if self.composer.is_empty() => {
                let is_safe = letter == 'd' && (!self.is_busy() || self.ownership == Ownership::Elsewhere);
                if was_warned || is_safe {
                    return Some(Action::Quit);
                }
                self.hint = Some(Hint::Quit);
                return interrupt.filter(|_| letter == 'c');
            }
            (_, Some('o'), _) => self.hint = (!self.transcript.unfold()).then_some(Hint::NothingFolded),
            (KeyCode::Char('?'), None, _) if self.composer.is_empty() => {
                self.transcript.panel("Keys", include_str!("keys.txt"), Format::Plain);
            }
            _ => return self.type_key(key, at),
        }
        None
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.summary.activity != Activity::Idle
    }

    /// How soon the screen changes by itself.
    pub(crate) fn tick(&self) -> Option<Duration> {
        status::tick(&self.summary)
    }

    pub(crate) fn frame(&mut self, width: usize, height: usize, now: Timestamp, instant: Instant) -> Frame {
        self.transcript.width = width;
        let finished = self.transcript.take_finished();
        if let Some(picker) = &self.picker {
            return Frame { finished, ..picker.frame(width, height) };
        }
        let share = (height / 3).clamp(1, 8);
        let (composer, cursor) = self.composer.rows(self.placeholder(), width, share);
        let mut below = self.composer.completion_rows(width, share);
        if let Some((_, question)) = self.approval.as_mut().filter(|_| below.is_empty()) {
            below = question.rows(&self.composer.text(), width, instant);
        }
        if below.is_empty() || self.hint.is_some() {
            below.push(self.footer());
        }

        let mut status = Vec::from_iter(status::activity(&self.summary, self.busy_since, now, width));
        status.extend(status::goal(&self.summary, now, width));
        status.extend(status::queued(&self.summary, &self.transcript.queued));
        let room = height.saturating_sub(composer.len() + below.len() + 2);
        status.truncate(room.saturating_sub(1));
        status.extend((!status.is_empty()).then(Row::default));

        let mut live = self.transcript.live();
        live.drain(..live.len().saturating_sub((room - status.len()).min(height / 2)));
        live.push(Row::default());
        live.extend(status);
        let cursor = (live.len() + cursor.0, cursor.1);
        Frame { finished, live: [live, composer, below].concat(), cursor }
    }

    fn type_key(&mut self, key: KeyEvent, at: Instant) -> Option<Action> {
        if let Some((request, question)) = &mut self.approval {
            let (is_heard, typed) = (question.hears(at), self.composer.text());
            if key.code == KeyCode::Enter
                && let Some(decision) = question.answer(&typed)
            {
                let input = is_heard.then_some(Input::Decide { request: *request, decision })?;
                *question = Question::new(APPROVAL);
                self.composer.set("");
                return Some(Action::Send(input));
            }
            if typed.is_empty() && question.steer(key) {
                return None;
            }
        }
        let text = self.composer.key(key)?;
        self.submit(text)
    }

    fn submit(&mut self, text: String) -> Option<Action> {
        let word = text.split_whitespace().next().unwrap_or_default();
        if let Some((name, _, action)) = SCREEN_COMMANDS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word)) {
            if word == text.trim() {
                return Some(action.clone());
            }
            self.refuse(&text, &format!("{name} takes nothing after it"));
            return None;
        }
        // A second Enter after a message is no answer.
        self.approval.iter_mut().for_each(|(_, question)| *question = Question::new(APPROVAL));
        // A message is shown when the agent is given it, but a command is in no event.
        if is_command(&text) {
            self.transcript.echo(&text);
        }
        Some(Action::Send(Input::Text { text }))
    }

    fn refuse(&mut self, text: &str, why: &str) {
        self.transcript.say(Tone::Bad, why);
        self.offer(text);
    }

    fn offer(&mut self, text: &str) {
        if !self.composer.offer(text) {
            self.hint = Some(Hint::InHistory);
        }
    }

    fn placeholder(&self) -> &'static str {
        match self.summary.goal.as_ref().and_then(|goal| goal.outcome) {
            _ if self.approval.is_some() => "↑ ↓ or y, a, n; then Enter",
            _ if self.is_busy() => "Type to cut in",
            Some(Outcome::Blocked) => "Answer the question",
            Some(outcome) if outcome.is_resumable() => "A message, or /goal resume",
            _ => "A message, or /goal and an outcome",
        }
    }

    fn footer(&self) -> Row {
        let hint = match self.hint {
            None => return status::footer(&self.summary, self.ownership),
            Some(Hint::Quit) => "  Press it again to quit",
            Some(Hint::NothingFolded) => "  Nothing more is folded",
            Some(Hint::InHistory) => "  ↑ brings that text into the composer",
        };
        span(hint, style(Tone::Warning)).into()
    }
}

#[cfg(test)]
mod tests;
