//! Keeps a session doing what its engine says, and takes its input.

mod commands;
mod goals;
mod undo;

use std::pin::pin;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use attain_goal::{Next, Task};
use attain_protocol::text::clip;
use attain_protocol::{Answer, Event, Halt, Input, SessionId, Settings, Source, Timestamp, Update};
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::task::{JoinError, JoinHandle, JoinSet};

use crate::Error;
use crate::journal::Journal;
use crate::workshop::Workshop;

/// A timer may stand still while the machine sleeps, so a long one is set again this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const MAX_LOOP_ANSWER_BYTES: usize = 4_000;

/// The way to a session that this process owns.
#[derive(Clone)]
pub(crate) struct Handle {
    pub(crate) id: SessionId,
    journal: Weak<Journal>,
    requests: mpsc::UnboundedSender<Request>,
    failure: Arc<OnceLock<String>>,
}

enum Request {
    Input(Input, oneshot::Sender<Result<Answer, Error>>),
    Close,
    /// Refused by an answer, unless nothing has happened for this long and nothing runs.
    CloseIfIdle(Duration, oneshot::Sender<()>),
}

impl Handle {
    /// `earlier` are the settings before flags changed them. They come back if no work starts.
    pub(crate) fn spawn(workshop: Workshop, earlier: Option<Settings>) -> Self {
        let (requests, mut inbox) = mpsc::unbounded_channel();
        let journal = workshop.journal.clone();
        let handle =
            Self { id: journal.id().clone(), journal: Arc::downgrade(&journal), requests, failure: Arc::default() };
        let failure = handle.failure.clone();
        let mut driver =
            Driver { journal, workshop: Arc::new(workshop), flight: None, earlier, announcements: JoinSet::new() };
        tokio::spawn(async move {
            if let Err(error) = driver.serve(&mut inbox).await {
                failure.set(error.to_string()).ok();
            }
            driver.release().await;
            // Closing waits for this, so the lock is free by the time that it returns.
            drop(inbox);
        });
        handle
    }

    /// `None` if the session closed first.
    pub(crate) async fn send(&self, input: Input) -> Option<Result<Answer, Error>> {
        let (answer, answered) = oneshot::channel();
        self.requests.send(Request::Input(input, answer)).ok()?;
        answered.await.ok()
    }

    pub(crate) async fn close(&self) {
        self.requests.send(Request::Close).ok();
        self.requests.closed().await;
    }

    pub(crate) async fn close_if_idle(&self, idle: Duration) {
        let (refuse, refused) = oneshot::channel();
        self.requests.send(Request::CloseIfIdle(idle, refuse)).ok();
        if refused.await.is_err() {
            self.requests.closed().await;
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.requests.is_closed()
    }

    pub(crate) fn subscribe(&self) -> Option<broadcast::Receiver<Update>> {
        Some(self.journal.upgrade()?.subscribe())
    }

    /// Why the session closed itself.
    pub(crate) fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }
}

struct Driver {
    journal: Arc<Journal>,
    workshop: Arc<Workshop>,
    /// The task being carried out. Its result is the event that ends it.
    flight: Option<(Task, JoinHandle<Event>)>,
    earlier: Option<Settings>,
    /// `onGoalStop` commands.
    announcements: JoinSet<()>,
}

impl Driver {
    async fn serve(&mut self, inbox: &mut mpsc::UnboundedReceiver<Request>) -> Result<(), Error> {
        let journal = self.journal.clone();
        let mut position = journal.position();
        let mut stirred = Instant::now();
        // Kept from round to round, since a new one would ask the database.
        let mut next_letter = pin!(journal.owner.next_letter());
        loop {
            let now = Timestamp::now();
            while let Next::Fire(repeat) = self.advance().await? {
                journal.append(Event::LoopFired { id: repeat.id })?;
                match self.take_text(&repeat.text, Source::Loop).await {
                    Ok(Answer::Turn { .. } | Answer::Toast { repeats: Some(_), .. }) => {}
                    Ok(Answer::Toast { text, .. } | Answer::Offer { text } | Answer::Panel { body: text, .. }) => {
                        journal.notice(format!("Loop {}: {}", repeat.id, clip(&text, MAX_LOOP_ANSWER_BYTES)));
                    }
                    Err(error) => journal.notice(format!("Loop {} did not run: {error}", repeat.id)),
                }
            }
            let deadline = journal.state().engine.deadline(now);
            let sleep = deadline.map(|time| time.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO));
            tokio::select! {
                biased;
                request = inbox.recv() => match request {
                    Some(Request::Input(input, answer)) => drop(answer.send(self.take(input).await)),
                    Some(Request::CloseIfIdle(idle, refuse)) => {
                        if stirred.elapsed() >= idle && !journal.state().engine.has_anything_running(Timestamp::now()) {
                            return Ok(());
                        }
                        refuse.send(()).ok();
                        continue;
                    }
                    Some(Request::Close) | None => return self.close().await,
                },
                letter = &mut next_letter => {
                    next_letter.set(journal.owner.next_letter());
                    let letter = letter?;
                    let answer = self.take(letter.input).await.map_err(|error| error.to_string());
                    journal.owner.answer(letter.id, &answer)?;
                }
                ended = landing(&mut self.flight) => self.land(ended).await?,
                _ = position.changed() => {}
                () = tokio::time::sleep(sleep.unwrap_or_default().min(LONGEST_SLEEP)), if sleep.is_some() => {}
            }
            stirred = Instant::now();
        }
    }

    /// Stores what the engine decides, until it has a task in flight or nothing to do.
    async fn advance(&mut self) -> Result<Next, Error> {
        loop {
            let next = {
                let mut state = self.journal.state();
                if let Some(cause) = &state.broken {
                    return Err(Error::Broken(cause.clone()));
                }
                let next = state.engine.next(Timestamp::now());
                if let (Next::Record(event), None) = (&next, &self.flight) {
                    self.journal.append_to(&mut state, [event.clone()])?;
                }
                next
            };
            match (next, &mut self.flight) {
                (Next::Do(task), Some((flying, _))) if task == *flying => return Ok(Next::Do(task)),
                (_, Some((_, work))) => {
                    work.abort();
                    let ended = work.await;
                    self.land(ended).await?;
                }
                (Next::Do(task), None) => {
                    self.flight = Some((task.clone(), tokio::spawn(self.workshop.clone().perform(task))))
                }
                (Next::Record(Event::JobCutOff { id }), None) => self.workshop.jobs.abort(id).await,
                (Next::Record(Event::GoalStopped(status)), None) => {
                    while self.announcements.try_join_next().is_some() {}
                    self.announcements.spawn(self.workshop.clone().announce(*status));
                }
                (Next::Record(_), None) => {}
                (next @ (Next::Fire(_) | Next::Rest), None) => return Ok(next),
            }
        }
    }

    async fn land(&mut self, ended: Result<Event, JoinError>) -> Result<(), Error> {
        let task = self.flight.take().map(|(task, _)| task);
        if matches!(task, Some(Task::Audit(_))) {
            self.workshop.outside.cancellations.done().await;
            self.workshop.auditors.end().await;
            self.workshop.undo_audit().await.into_iter().for_each(|text| self.journal.notice(text));
        }
        match ended {
            Ok(event) => self.journal.append(event),
            Err(error) if error.is_cancelled() => Ok(()),
            Err(error) => Err(Error::Broken(format!("attain has a bug: {error}. Nothing stored is lost."))),
        }
    }

    /// Ends whatever runs, and returns once the engine has wound it down.
    async fn halt(&mut self, by: Halt) -> Result<(), Error> {
        self.journal.append(Event::Halted { by })?;
        self.wind_down(|engine| engine.is_halting()).await
    }

    async fn wind_down(&mut self, is_unfinished: fn(&attain_goal::Engine) -> bool) -> Result<(), Error> {
        while matches!(self.advance().await?, Next::Do(_)) && is_unfinished(&self.journal.state().engine) {
            let ended = landing(&mut self.flight).await;
            self.land(ended).await?;
        }
        Ok(())
    }

    async fn close(&mut self) -> Result<(), Error> {
        self.earlier.take().map(|settings| self.journal.append(Event::SettingsChanged { settings })).transpose()?;
        if self.journal.state().engine.has_anything_running(Timestamp::now()) {
            self.halt(Halt::Close).await
        } else {
            Ok(())
        }
    }

    async fn release(mut self) {
        if let Some((_, work)) = self.flight.take() {
            work.abort();
            work.await.ok();
        }
        self.workshop.jobs.abort_all().await;
        self.workshop.outside.cancellations.done().await;
        self.announcements.join_all().await;
        self.workshop.bench.group.end().await;
        drop(self.workshop);
        if let Some(journal) = Arc::into_inner(self.journal).filter(|journal| journal.state().summary.title.is_empty())
        {
            journal.owner.remove().ok();
        }
    }
}

async fn landing(flight: &mut Option<(Task, JoinHandle<Event>)>) -> Result<Event, JoinError> {
    match flight {
        Some((_, work)) => work.await,
        None => std::future::pending().await,
    }
}
