//! What is folded from a session's log.

use std::sync::Arc;

use attain_agent::Conversation;
use attain_goal::{Engine, Policy};
use attain_protocol::text::one_line;
use attain_protocol::{Activity, Errand, Event, Record, Seq, SessionId, SessionSummary, Settings, Timestamp};

const TITLE_CHARS: usize = 120;

pub(crate) struct State {
    pub(crate) engine: Engine,
    pub(crate) conversation: Conversation,
    pub(crate) summary: Arc<SessionSummary>,
    pub(crate) seq: Seq,
    pub(crate) last_at: Timestamp,
    /// Why an append failed. The folded state is then ahead of the log, so nothing may follow.
    pub(crate) broken: Option<String>,
}

impl State {
    pub(crate) fn new(id: &SessionId) -> Self {
        let summary = SessionSummary {
            id: id.clone(),
            folder: Default::default(),
            title: String::new(),
            created: Timestamp::UNIX_EPOCH,
            updated: Timestamp::UNIX_EPOCH,
            settings: Settings::default(),
            activity: Activity::Idle,
            goal: None,
            jobs: Vec::new(),
            queued: 0,
        };
        Self {
            engine: Engine::new(id.clone(), Policy::default()),
            conversation: Conversation::new(&id.0),
            summary: Arc::new(summary),
            seq: 0,
            last_at: Timestamp::UNIX_EPOCH,
            broken: None,
        }
    }

    /// Folds in the next records. After an undo or redo among them, the conversation has to be made anew.
    pub(crate) fn fold(&mut self, records: &[Record]) {
        records.iter().for_each(|record| self.apply(record));
        if let Some(last) = records.last() {
            self.summarise(last.at);
        }
    }

    fn apply(&mut self, record: &Record) {
        (self.seq, self.last_at) = (record.seq, record.at);
        self.engine.apply(record);
        self.conversation.apply(&record.event);
        match &record.event {
            Event::SessionStarted { folder, settings } => {
                let summary = Arc::make_mut(&mut self.summary);
                (summary.folder, summary.settings, summary.created) = (folder.clone(), settings.clone(), record.at);
            }
            Event::SettingsChanged { settings } => Arc::make_mut(&mut self.summary).settings = settings.clone(),
            Event::GoalSet { spec } | Event::GoalEdited { spec } => self.entitle(&spec.text),
            Event::Queued(prompt) if self.summary.title.is_empty() => self.entitle(&prompt.text),
            Event::ErrandAsked { errand: Errand::Draft(wish) } if self.summary.title.is_empty() => self.entitle(wish),
            _ => {}
        }
    }

    fn entitle(&mut self, text: &str) {
        Arc::make_mut(&mut self.summary).title = one_line(text, TITLE_CHARS);
    }

    fn summarise(&mut self, now: Timestamp) {
        let (activity, goal) = (self.engine.activity(now), self.engine.status(now));
        let (jobs, queued) = (self.engine.jobs().cloned().collect::<Vec<_>>(), self.engine.queued_messages());
        let old = &self.summary;
        if (&activity, &goal, &jobs, queued) != (&old.activity, &old.goal, &old.jobs, old.queued)
            || old.updated < old.created
        {
            let summary = Arc::make_mut(&mut self.summary);
            (summary.activity, summary.goal, summary.jobs, summary.queued) = (activity, goal, jobs, queued);
            summary.updated = now;
        }
    }
}
