//! Appends to a session's log, and keeps its state in step.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use attain_goal::Next;
use attain_protocol::{Delta, Event, Halt, Record, Seq, SessionId, Timestamp, Update};
use attain_store::{Owner, Store};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{broadcast, watch};

use crate::Error;
use crate::history::History;
use crate::state::State;

/// How far a subscriber may fall behind before it reads from the store instead.
const BACKLOG: usize = 256;
/// A log is replayed this many records at a time, so that a long one takes no more memory than a short one.
const PAGE: usize = 256;

/// The only way to append to a session. An event is stored before anyone hears of it or acts on it.
pub(crate) struct Journal {
    pub(crate) owner: Owner,
    store: Store,
    state: Mutex<State>,
    updates: broadcast::Sender<Update>,
    is_streaming: AtomicBool,
    position: watch::Sender<Seq>,
}

impl Journal {
    pub(crate) fn open(store: &Store, owner: Owner) -> Result<Self, Error> {
        let (mut state, mut was_rewound) = (State::new(owner.id()), false);
        while let page @ [_, ..] = &store.records(owner.id(), state.seq, PAGE)?[..] {
            state.fold(page);
            was_rewound |= rewinds(page);
        }
        let (updates, position) = (broadcast::Sender::new(BACKLOG), watch::Sender::new(state.seq));
        let (state, is_streaming) = (Mutex::new(state), AtomicBool::new(false));
        let journal = Self { owner, store: store.clone(), state, updates, is_streaming, position };
        if was_rewound {
            journal.rewind(&mut journal.state())?;
        }
        journal.recover()?;
        Ok(journal)
    }

    /// Makes the conversation anew, without what is undone.
    fn rewind(&self, state: &mut State) -> Result<(), Error> {
        state.conversation = History::of(&self.records_after(0)?).conversation(self.id());
        Ok(())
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
        state.fold(&records);
        let summary = (!Arc::ptr_eq(&old_summary, &state.summary)).then(|| state.summary.clone());
        let stored = self.owner.append(&records, summary.as_deref());
        self.position.send_replace(state.seq);
        if let Err(error) = stored {
            state.summary = old_summary;
            return Err(Error::Broken(state.broken.insert(error.to_string()).clone()));
        }
        if rewinds(&records) {
            self.rewind(state)?;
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

fn rewinds(records: &[Record]) -> bool {
    records.iter().any(|record| matches!(record.event, Event::Undone { .. } | Event::Redone { .. }))
}
