//! A session's log, and the state that is folded from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use attain_agent::Conversation;
use attain_goal::{Engine, Next, Policy};
use attain_protocol::text::one_line;
use attain_protocol::{
    Activity, Delta, Event, Halt, Record, Seq, SessionId, SessionSummary, Settings, Timestamp, Update,
};
use attain_store::{Owner, Store};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{broadcast, watch};

use crate::Error;
use crate::history::History;

/// How far a subscriber may fall behind before it reads from the store instead.
const BACKLOG: usize = 256;
const TITLE_CHARS: usize = 120;

/// The only way to append to a session. An event is stored before anyone hears of it or acts on it.
pub(crate) struct Journal {
    pub(crate) owner: Owner,
    store: Store,
    state: Mutex<State>,
    updates: broadcast::Sender<Update>,
    is_streaming: AtomicBool,
    position: watch::Sender<Seq>,
}

pub(crate) struct State {
    pub(crate) engine: Engine,
    pub(crate) conversation: Conversation,
    pub(crate) summary: Arc<SessionSummary>,
    pub(crate) seq: Seq,
    last_at: Timestamp,
    /// Why an append failed. The folded state is then ahead of the log, so nothing may follow.
    pub(crate) broken: Option<String>,
}

impl State {
    pub(crate) fn replay(id: &SessionId, records: &[Record]) -> Self {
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
        let mut state = Self {
            engine: Engine::new(id.clone(), Policy::default()),
            conversation: History::of(records).conversation(id),
            summary: Arc::new(summary),
            seq: 0,
            last_at: Timestamp::UNIX_EPOCH,
            broken: None,
        };
        records.iter().for_each(|record| state.apply(record));
        if let Some(last) = records.last() {
            state.summarise(last.at);
        }
        state
    }

    fn apply(&mut self, record: &Record) {
        (self.seq, self.last_at) = (record.seq, record.at);
        self.engine.apply(record);
        match &record.event {
            Event::SessionStarted { folder, settings } => {
                let summary = Arc::make_mut(&mut self.summary);
                (summary.folder, summary.settings, summary.created) = (folder.clone(), settings.clone(), record.at);
            }
            Event::SettingsChanged { settings } => Arc::make_mut(&mut self.summary).settings = settings.clone(),
            Event::GoalSet { spec } | Event::GoalEdited { spec } => self.entitle(&spec.text),
            Event::Queued(prompt) if self.summary.title.is_empty() => self.entitle(&prompt.text),
            Event::ErrandAsked { errand: attain_protocol::Errand::Draft(wish) } if self.summary.title.is_empty() => {
                self.entitle(wish)
            }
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

impl Journal {
    pub(crate) fn open(store: &Store, owner: Owner) -> Result<Self, Error> {
        let state = State::replay(owner.id(), &store.records(owner.id(), 0, usize::MAX)?);
        let (updates, position) = (broadcast::Sender::new(BACKLOG), watch::Sender::new(state.seq));
        let (state, is_streaming) = (Mutex::new(state), AtomicBool::new(false));
        let journal = Self { owner, store: store.clone(), state, updates, is_streaming, position };
        journal.recover()?;
        Ok(journal)
    }

    /// Work that the log shows as under way died with its process. This closes it, and starts nothing.
    fn recover(&self) -> Result<(), Error> {
        let mut state = self.state();
        if state.engine.has_anything_running(Timestamp::now()) {
            let death = self.time_of_death(state.last_at);
            self.append_at(&mut state, [Event::Halted { by: Halt::Crash }], death)?;
            while state.engine.is_halting()
                && let Next::Record(event) = state.engine.next(Timestamp::now())
            {
                self.append_to(&mut state, [event])?;
            }
        }
        Ok(())
    }

    /// The last sign of life: the supervisor dates the log of each command that it ends.
    fn time_of_death(&self, last_event: Timestamp) -> Timestamp {
        let logs = std::fs::read_dir(self.store.folder(self.id()).join("out")).into_iter().flatten().flatten();
        let ends = logs.filter_map(|log| Timestamp::try_from(log.metadata().ok()?.modified().ok()?).ok());
        ends.fold(last_event, Timestamp::max).min(Timestamp::now())
    }

    pub(crate) fn id(&self) -> &SessionId {
        self.owner.id()
    }

    /// Hold this to decide and append in one step, and never across an await.
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(crate) fn outline(&self) -> Result<Vec<Record>, Error> {
        Ok(self.store.outline(self.id())?)
    }

    pub(crate) fn records_after(&self, position: Seq) -> Result<Vec<Record>, Error> {
        Ok(self.store.records(self.id(), position, usize::MAX)?)
    }

    pub(crate) fn append(&self, event: Event) -> Result<(), Error> {
        self.append_to(&mut self.state(), [event])
    }

    /// Tells the user. A notice that cannot be stored has broken the session, which they hear of instead.
    pub(crate) fn notice(&self, text: impl Into<String>) {
        self.append(Event::Notice { text: text.into() }).ok();
    }

    /// Stores the events, all or none.
    pub(crate) fn append_to(&self, state: &mut State, events: impl IntoIterator<Item = Event>) -> Result<(), Error> {
        self.append_at(state, events, Timestamp::now())
    }

    fn append_at(
        &self,
        state: &mut State,
        events: impl IntoIterator<Item = Event>,
        at: Timestamp,
    ) -> Result<(), Error> {
        if let Some(cause) = &state.broken {
            return Err(Error::Broken(cause.clone()));
        }
        let old_summary = state.summary.clone();
        let records: Vec<Record> =
            events.into_iter().zip(state.seq + 1..).map(|(event, seq)| Record { event, seq, at }).collect();
        for record in &records {
            state.apply(record);
            state.conversation.apply(&record.event);
        }
        state.summarise(at);
        let summary = (!Arc::ptr_eq(&old_summary, &state.summary)).then(|| state.summary.clone());
        let stored = self.owner.append(&records, summary.as_deref());
        self.position.send_replace(state.seq);
        if let Err(error) = stored {
            state.summary = old_summary;
            return Err(Error::Broken(state.broken.insert(error.to_string()).clone()));
        }
        if records.iter().any(|record| matches!(record.event, Event::Undone { .. } | Event::Redone { .. })) {
            state.conversation = History::of(&self.records_after(0)?).conversation(self.id());
        }
        if records.iter().any(|record| matches!(record.event, Event::Replied(_) | Event::RunEnded { .. })) {
            self.is_streaming.store(false, Ordering::Relaxed);
        }
        let records = records.into_iter().map(|record| Update::Record(Arc::new(record)));
        records.chain(summary.map(Update::Summary)).for_each(|update| self.broadcast(update));
        Ok(())
    }

    /// Each reply opens with a restart, by which a subscriber knows that it has missed none of it.
    pub(crate) fn delta(&self, delta: Delta) {
        if !self.is_streaming.swap(true, Ordering::Relaxed) && delta != Delta::Restart {
            self.broadcast(Update::Delta(Delta::Restart));
        }
        self.broadcast(Update::Delta(delta));
    }

    fn broadcast(&self, update: Update) {
        // Nobody need be listening.
        self.updates.send(update).ok();
    }

    pub(crate) fn subscribe(&self) -> broadcast::Receiver<Update> {
        self.updates.subscribe()
    }

    /// Changes with every append.
    pub(crate) fn position(&self) -> watch::Receiver<Seq> {
        self.position.subscribe()
    }
}
