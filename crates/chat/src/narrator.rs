//! Decides what a chat is told of its session, and in which words.

use std::sync::Arc;

use attain_protocol::quantity::show_count;
use attain_protocol::text::{REDACTED, fenced, one_line, paragraphs, plain, revealed};
use attain_protocol::{
    Activity, Answer, ApprovalRequest, Delta, Event, GoalStatus, Halt, Outcome, Prompt, RunEnd, SessionSummary, Source,
    Timestamp, Tone, WaitKind,
};
use attain_session::Redactor;

use crate::ledger::{Key, Outgoing, Weight};
use crate::service::Manner;
use crate::split::split;

const MAX_PARTS: usize = 20;
const STATUS_LINE_CHARS: usize = 250;

pub(crate) struct Secrets(pub(crate) [Redactor; 2]);

impl Secrets {
    /// Escape sequences go first, since one inside a secret would hide it from the search.
    pub(crate) fn hide(&self, text: &str) -> String {
        self.0.iter().fold(plain(text).into_owned(), |text, redactor| redactor.redact(&text).into_owned())
    }
}

pub(crate) struct Narrator<'a> {
    manner: Manner,
    max_length: usize,
    secrets_now: Box<dyn Fn() -> Secrets + Send + 'a>,
    news: Vec<Outgoing>,
    run: Run,
    is_on_errand: bool,
    /// attain's own end cut work short, and no outcome has said so.
    is_cut_short: bool,
    status: Option<Outgoing>,
    /// What the status message is yet to show.
    summary: Option<Arc<SessionSummary>>,
}

/// What the agent has said in this run.
#[derive(Default)]
struct Run {
    /// It follows a message, rather than a goal's own prompt.
    is_asked: bool,
    /// A message cut in, and its answer must not wait for the end of the work.
    was_cut_into: bool,
    replies: String,
    /// Tools ran after `replies`, so these were remarks on the way.
    has_worked_since: bool,
    streamed: String,
    has_new_line: bool,
    /// The messages that show it.
    shown: Vec<Outgoing>,
}

impl<'a> Narrator<'a> {
    pub(crate) fn new(
        manner: Manner,
        max_length: usize,
        status: Option<Key>,
        secrets_now: Box<dyn Fn() -> Secrets + Send + 'a>,
    ) -> Self {
        Self {
            manner,
            max_length,
            secrets_now,
            news: Vec::new(),
            run: Run::default(),
            is_on_errand: false,
            is_cut_short: false,
            status: status.map(blank_status),
            summary: None,
        }
    }

    pub(crate) fn has_news(&self) -> bool {
        !self.news.is_empty()
    }

    pub(crate) fn take_news(&mut self) -> Vec<Outgoing> {
        std::mem::take(&mut self.news)
    }

    pub(crate) fn status_key(&self) -> Option<Key> {
        self.status.as_ref().map(|status| status.key)
    }

    pub(crate) fn answer(&mut self, answer: &Answer) {
        self.tell(&answer.markdown().unwrap_or_default(), Weight::Ordinary);
    }

    pub(crate) fn warn(&mut self, text: &str) {
        self.tell(&format!("{} {text}", Tone::Bad.mark()), Weight::Vital);
    }

    pub(crate) fn delta(&mut self, delta: Delta) {
        match delta {
            Delta::Text(text) if self.manner == Manner::Live => {
                self.run.has_new_line |= text.contains('\n');
                self.run.streamed.push_str(&text);
            }
            Delta::Restart => self.run.streamed.clear(),
            Delta::Text(_) | Delta::Thinking(_) => {}
        }
    }

    pub(crate) fn summary(&mut self, summary: Arc<SessionSummary>) {
        self.summary = self.status.is_some().then_some(summary);
    }

    /// Whether a message that is kept up to date is behind.
    pub(crate) fn is_stale(&self) -> bool {
        self.run.has_new_line || self.summary.is_some()
    }

    pub(crate) fn refresh(&mut self) {
        if self.run.has_new_line {
            self.show_run();
        }
        if let Some(summary) = self.summary.take()
            && let Some(goal) = summary.goal_at(Timestamp::now()).filter(|goal| goal.outcome.is_none())
        {
            // Their own wording cuts a command short, which could leave half a secret unrecognised.
            let state = match &summary.activity {
                Activity::Confirming { .. } => "confirming".to_owned(),
                Activity::Waiting { .. } => "waiting".to_owned(),
                Activity::AwaitingApproval(_) => "awaiting approval".to_owned(),
                activity => activity.to_string(),
            };
            self.show_status(&goal, &state);
        }
    }

    pub(crate) fn event(&mut self, event: &Event) {
        match event {
            Event::RunStarted { prompts, .. } => self.run = Run { is_asked: asks(prompts), ..Run::default() },
            // The reply belongs below the message that cut in.
            Event::Steered { prompts } if asks(prompts) => {
                self.tell_answer();
                self.run = Run { is_asked: true, was_cut_into: true, ..Run::default() };
            }
            Event::Replied(reply) => self.replied(&reply.text),
            Event::ToolStarted(_) => {
                if self.run.was_cut_into && !self.run.replies.is_empty() {
                    self.run.was_cut_into = false;
                    self.tell_last_reply();
                }
                self.run.has_worked_since = true;
            }
            Event::RunEnded { end } => {
                self.tell_answer();
                if matches!(end, RunEnd::Failed(_)) || *end == RunEnd::Spinning && self.run.is_asked {
                    self.tell_headline(event, Weight::Ordinary);
                }
            }
            Event::Halted { by } => self.is_cut_short = matches!(by, Halt::Close | Halt::Crash),
            Event::Idle => {
                self.tell_last_reply();
                if std::mem::take(&mut self.is_cut_short) {
                    self.warn("attain was stopped, which ended the work under way here. Say so if it should go on.");
                }
            }
            Event::GoalSet { .. } => {
                self.tell_headline(event, Weight::Ordinary);
                self.status = (self.manner == Manner::Live).then(|| blank_status(Key::new()));
                self.summary = None;
            }
            Event::GoalStopped(status) => {
                self.tell_last_reply();
                (self.summary, self.is_cut_short) = (None, false);
                self.show_status(status, &status.state());
                self.tell_headline(event, Weight::Vital);
            }
            Event::ApprovalAsked(request) => {
                let action = (self.secrets_now)().hide(&revealed(&request.action));
                let choices = match action.contains(REDACTED) {
                    true => format!("{} Or send `/deny`.", ApprovalRequest::PARTLY_HIDDEN),
                    false => "Send `/allow`, `/allow always` or `/deny`.".to_owned(),
                };
                self.tell(&format!("May attain do this?\n{}\n{choices}", fenced("", &action)), Weight::Vital);
            }
            Event::ErrandAsked { .. } => self.is_on_errand = true,
            Event::ErrandEnded { .. } => {
                self.is_on_errand = false;
                self.tell_headline(event, Weight::Vital);
            }
            Event::Summarised { .. } if self.is_on_errand => self.tell_headline(event, Weight::Ordinary),
            Event::Waiting(wait) if wait.kind == WaitKind::UsageLimit => self.tell_headline(event, Weight::Ordinary),
            Event::GoalResumed { .. }
            | Event::Notice { .. }
            | Event::ConversationCleared
            | Event::Undone { .. }
            | Event::Redone { .. } => self.tell_headline(event, Weight::Ordinary),
            _ => {}
        }
    }

    fn replied(&mut self, text: &str) {
        self.run.streamed.clear();
        match self.manner {
            Manner::Live => {
                self.run.replies = paragraphs([&self.run.replies, text.trim()]);
                self.show_run();
                // A long run goes on in a new message.
                if self.run.replies.len() > self.max_length / 2 {
                    self.run = Run { is_asked: self.run.is_asked, ..Run::default() };
                }
            }
            Manner::Sparing if text.trim().is_empty() => {}
            Manner::Sparing if std::mem::take(&mut self.run.has_worked_since) => text.clone_into(&mut self.run.replies),
            // The output limit cut the last reply off, and this is its rest.
            Manner::Sparing => self.run.replies = paragraphs([&self.run.replies, text]),
        }
    }

    fn tell_answer(&mut self) {
        if self.run.is_asked {
            self.tell_last_reply();
        }
    }

    fn tell_last_reply(&mut self) {
        if self.manner == Manner::Sparing {
            let reply = std::mem::take(&mut self.run.replies);
            self.tell(&reply, Weight::Ordinary);
        }
    }

    fn show_run(&mut self) {
        self.run.has_new_line = false;
        // Half a secret would not be recognised, so a line is shown only once it is whole.
        let lines = &self.run.streamed[..self.run.streamed.rfind('\n').unwrap_or(0)];
        let mut parts = self.parts(&paragraphs([&self.run.replies, lines]));
        // A reply that started again may have become shorter.
        parts.resize(parts.len().max(self.run.shown.len()), "…".into());
        let weight = if self.run.is_asked { Weight::Ordinary } else { Weight::Quiet };
        for (index, text) in parts.into_iter().enumerate() {
            if index == self.run.shown.len() {
                self.run.shown.push(Outgoing { key: Key::new(), text: String::new(), weight });
            }
            rewrite(&mut self.run.shown[index], text, &mut self.news);
        }
    }

    fn show_status(&mut self, goal: &GoalStatus, state: &str) {
        let Some(status) = &mut self.status else { return };
        let secrets = (self.secrets_now)();
        let line = |text: &str| one_line(&secrets.hide(text), STATUS_LINE_CHARS);
        let mark = goal.outcome.map_or(Tone::Goal, Outcome::tone).mark();
        let (title, meters) = (line(&goal.goal), goal.meters().join(" · "));
        let text = format!("{mark} {title}\n**{state}** · {meters}\n{}", line(&goal.reason));
        rewrite(status, text.trim_end().to_owned(), &mut self.news);
    }

    fn tell_headline(&mut self, event: &Event, weight: Weight) {
        self.tell(&event.markdown().unwrap_or_default(), weight);
    }

    fn tell(&mut self, text: &str, weight: Weight) {
        let parts = self.parts(text);
        self.news.extend(parts.into_iter().map(|text| Outgoing { key: Key::new(), text, weight }));
    }

    fn parts(&self, text: &str) -> Vec<String> {
        if text.is_empty() {
            return Vec::new();
        }
        let mut parts = split(&(self.secrets_now)().hide(text), self.max_length);
        if parts.len() > MAX_PARTS {
            let rest = show_count(parts.split_off(MAX_PARTS - 1).len() as u64, "more message");
            parts.push(format!("… and {rest}, too long for a chat. The web interface and the terminal show it all."));
        }
        parts
    }
}

fn asks(prompts: &[Prompt]) -> bool {
    prompts.iter().any(|prompt| matches!(prompt.source, Source::User | Source::Loop))
}

fn blank_status(key: Key) -> Outgoing {
    Outgoing { key, text: String::new(), weight: Weight::Quiet }
}

fn rewrite(message: &mut Outgoing, text: String, news: &mut Vec<Outgoing>) {
    if message.text != text {
        message.text = text;
        news.push(message.clone());
    }
}
