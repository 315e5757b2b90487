//! Gives a chat's messages to its session, each at most once, and queues what there is to tell.

use attain_protocol::text::one_line;
use attain_protocol::{AgentChoice, Answer, Input, Seq, SessionFlags, SessionId, Update};
use attain_session::{Attain, Error, Subscription};
use tokio::time::{Instant, sleep_until};

use crate::bridge::Bridge;
use crate::ledger::Chat;
use crate::narrator::Narrator;
use crate::service::Service;

pub(crate) struct Conversation<'a, S: Service> {
    bridge: &'a Bridge<S>,
    attain: &'a Attain,
    chat: &'a str,
    session: Option<SessionId>,
    /// `None` while the session cannot be followed.
    updates: Option<Subscription>,
    position: Seq,
    narrator: Narrator<'a>,
}

impl<'a, S: Service> Conversation<'a, S> {
    pub(crate) fn new(bridge: &'a Bridge<S>, chat: &'a str) -> Self {
        let (session, position, status) = bridge.read(|ledger| {
            let chat = ledger.chat(chat);
            (chat.session.clone(), chat.position, chat.status)
        });
        let attain = &bridge.host.attain;
        let updates = session.as_ref().map(|id| attain.subscribe(id, position));
        let narrator = Narrator::new(S::MANNER, S::MAX_LENGTH, status, Box::new(|| bridge.secrets(chat)));
        Self { bridge, attain, chat, session, updates, position, narrator }
    }

    pub(crate) async fn run(mut self) {
        let (bridge, chat) = (self.bridge, self.chat);
        self.report_doubt().await;
        let mut next_edit = Instant::now();
        loop {
            tokio::select! {
                biased;
                () = bridge.host.closing.cancelled() => break,
                text = bridge.when(|ledger| ledger.chat(chat).inbox.front().cloned()) => self.take(text).await,
                () = sleep_until(next_edit), if self.narrator.is_stale() => {
                    next_edit = Instant::now() + bridge.pace.0;
                    self.narrator.refresh();
                    self.save_news().await;
                }
                update = next(&mut self.updates) => self.follow(update).await,
            }
        }
        if let Some(id) = &self.session {
            self.attain.close(id).await;
        }
        self.catch_up().await;
    }

    async fn report_doubt(&mut self) {
        if let Some(text) = self.bridge.read(|ledger| ledger.chat(self.chat).taking.clone()) {
            let text = one_line(&self.bridge.secrets(self.chat).hide(&text), 100);
            self.narrator.warn(&format!(
                "attain stopped while it was taking \"{text}\". That may have run, so it is not run again. \
                 `/goal` shows where things stand."
            ));
            self.save(|chat| chat.taking = None).await;
        }
    }

    async fn take(&mut self, text: String) {
        self.bridge.commit_to(self.chat, |chat| chat.taking = chat.inbox.pop_front()).await;
        let mut answer = self.send(&text).await;
        // An empty session was let go just then, so nothing ran.
        if answer.as_ref().is_err_and(Error::is_not_found) {
            answer = self.send(&text).await;
        }
        self.catch_up().await;
        match answer {
            Ok(answer) => self.narrator.answer(&answer),
            Err(error) => self.narrator.warn(&error.to_string()),
        }
        self.save(|chat| chat.taking = None).await;
    }

    async fn send(&mut self, text: &str) -> Result<Answer, Error> {
        let id = self.session().await?;
        self.updates.get_or_insert_with(|| self.attain.subscribe(&id, self.position));
        let before = self.attain.summary(&id)?.settings;
        let answer = self.attain.send(&id, Input::text(text)).await?;
        if let Ok(after) = self.attain.summary(&id)
            && (!after.title.is_empty() || after.settings.model != before.model)
        {
            let may_vanish = after.title.is_empty() && after.settings.agent == AgentChoice::BuiltIn;
            self.bridge.read(|ledger| ledger.chat(self.chat).model = after.settings.model.filter(|_| may_vanish));
        }
        Ok(answer)
    }

    /// A new one where the last has vanished, was removed, or works in a folder that the config no longer names.
    async fn session(&mut self) -> Result<SessionId, Error> {
        match self.session.as_ref().map(|id| self.attain.summary(id)) {
            Some(Ok(summary)) if summary.folder == self.bridge.folder => return Ok(summary.id),
            Some(Err(error)) if !error.is_not_found() => return Err(error),
            _ => self.catch_up().await,
        }
        let flags = &self.bridge.host.flags;
        let model = self.bridge.read(|ledger| ledger.chat(self.chat).model.clone()).or(flags.model.clone());
        let id = self.attain.create(&self.bridge.folder, &SessionFlags { model, ..flags.clone() }).await?;
        (self.session, self.updates, self.position) = (Some(id.clone()), None, 0);
        self.save(|chat| chat.session = Some(id.clone())).await;
        Ok(id)
    }

    async fn catch_up(&mut self) {
        let end = self.session.as_ref().and_then(|id| self.attain.position(id).ok()).unwrap_or_default();
        while self.position < end && self.updates.is_some() {
            let update = next(&mut self.updates).await;
            self.follow(update).await;
        }
    }

    async fn follow(&mut self, update: Result<Update, Error>) {
        match update {
            Ok(Update::Record(record)) => {
                self.position = record.seq;
                self.narrator.event(&record.event);
            }
            Ok(Update::Delta(delta)) => self.narrator.delta(delta),
            Ok(Update::Summary(summary)) => self.narrator.summary(summary),
            Err(error) => {
                self.updates = None;
                if !error.is_not_found() {
                    self.narrator.warn(&error.to_string());
                }
            }
        }
        self.save_news().await;
    }

    /// Records that told nothing may be read again after a restart, so they cost no write.
    async fn save_news(&mut self) {
        if self.narrator.has_news() {
            self.save(|_| {}).await;
        }
    }

    /// The news and the position go in one step, so that each thing is told once.
    async fn save(&mut self, change: impl FnOnce(&mut Chat)) {
        let (news, status, position) = (self.narrator.take_news(), self.narrator.status_key(), self.position);
        let save = |chat: &mut Chat| {
            (chat.position, chat.status) = (position, status);
            news.into_iter().for_each(|message| chat.put(message));
            change(chat);
        };
        self.bridge.commit_to(self.chat, save).await;
    }
}

async fn next(updates: &mut Option<Subscription>) -> Result<Update, Error> {
    match updates {
        Some(updates) => updates.next().await,
        None => std::future::pending().await,
    }
}
