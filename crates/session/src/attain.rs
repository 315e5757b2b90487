//! Opens and closes sessions, and gets input to whichever process owns one.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use attain_config::{Dirs, Env, McpServer};
use attain_exec::Supervisor;
use attain_goal::slash::{self, Command, GoalCommand};
use attain_protocol::{Answer, Event, Input, SessionFlags, SessionId, Settings};
use attain_snapshot::Snapshots;
use attain_store::{Owner, Store};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::driver::Handle;
use crate::journal::Journal;
use crate::secrets::Secrets;
use crate::workshop::Workshop;
use crate::{Error, Subscription, settings};

/// All sessions of one user. Clones share everything.
#[derive(Clone)]
pub struct Attain(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) env: Arc<Env>,
    pub(crate) dirs: Dirs,
    pub(crate) store: Store,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) supervisor: Supervisor,
    pub(crate) attendance: Attendance,
    /// The sessions that this process owns.
    open: Mutex<HashMap<SessionId, Handle>>,
    pub(crate) opened: Notify,
    /// The MCP servers that a front end brought, by folder.
    offered: Mutex<HashMap<PathBuf, BTreeMap<String, McpServer>>>,
}

/// Whether someone can be asked for an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attendance {
    Screen,
    Nobody,
}

/// Which process runs a session. Input and updates reach it either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    Here,
    Elsewhere,
}

impl Attain {
    /// `program` is attain's binary, whose `main` begins with [`supervise_if_asked`](crate::supervise_if_asked).
    pub fn new(env: Env, program: PathBuf, attendance: Attendance) -> Result<Self, Error> {
        let dirs = Dirs::locate(&env)?;
        let (store, supervisor) = (Store::open(&dirs.data)?, Supervisor::new(program));
        let (env, open, offered) = (Arc::new(env), Mutex::default(), Mutex::default());
        let (secrets, opened) = (Arc::new(Secrets::new(Arc::clone(&env))), Notify::new());
        Ok(Self(Arc::new(Shared { env, dirs, store, secrets, supervisor, attendance, open, opened, offered })))
    }

    /// A new session in `folder`, owned by this process. If it is closed before any input, it leaves no trace.
    pub async fn create(&self, folder: &Path, flags: &SessionFlags) -> Result<SessionId, Error> {
        let folder = canonical(folder)?;
        let config = self.config(&folder, flags)?;
        let mut settings = settings::with_flags(settings::configured(&config, flags), flags, &folder)?;
        settings::guard(&mut settings.permissions, self.0.attendance);
        let journal = Arc::new(Journal::open(&self.0.store, self.0.store.create()?)?);
        journal.append(Event::SessionStarted { folder, settings })?;
        match Workshop::new(&self.0, &journal, config) {
            Ok(workshop) => Ok(self.start(workshop, None).id),
            Err(error) => {
                Arc::into_inner(journal).map(|journal| journal.owner.remove()).transpose()?;
                Err(error)
            }
        }
    }

    /// Sessions that this process opens in `folder` from now on also use these servers. They are never stored.
    pub fn offer_mcp_servers(&self, folder: &Path, servers: BTreeMap<String, McpServer>) -> Result<(), Error> {
        self.0.offered.lock().insert(canonical(folder)?, servers);
        Ok(())
    }

    /// Takes over a session that no process owns. Its settings stay as they were, but for what `flags` names.
    pub async fn open(&self, id: &SessionId, flags: &SessionFlags) -> Result<Ownership, Error> {
        let changes_settings = SessionFlags { trust: false, ..flags.clone() } != SessionFlags::default();
        match self.handle_or_open(id, flags)? {
            Some(_) => Ok(Ownership::Here),
            None if changes_settings => Err(Error::OwnedElsewhere(id.clone())),
            None => Ok(Ownership::Elsewhere),
        }
    }

    /// Gives input to a session, in whichever process owns it. If none does, this one takes it over.
    pub async fn send(&self, id: &SessionId, input: Input) -> Result<Answer, Error> {
        loop {
            let handle = match self.handle_or_open(id, &SessionFlags::default()) {
                Err(Error::Config(_)) if starts_no_work(&input) => return self.send_without_config(id, input).await,
                opened => opened?,
            };
            let answer = match handle {
                Some(handle) => {
                    let answer = handle.send(input.clone()).await;
                    if answer.is_none() {
                        handle.close().await;
                    }
                    answer
                }
                None => self.0.store.post(id, &input).await?.map(|answer| answer.map_err(Error::Refused)),
            };
            // No answer means that the owner went away without taking the input.
            if let Some(answer) = answer {
                return answer;
            }
            // Another sender may have opened the session again already, and that work must go on.
            self.forget_closed();
        }
    }

    /// Every record after `after`, then all that happens, whichever process runs the session.
    pub fn subscribe(&self, id: &SessionId, after: attain_protocol::Seq) -> Subscription {
        Subscription::new(self.clone(), id.clone(), after)
    }

    /// Interrupts the session's work, ends its children and lets go of it.
    pub async fn close(&self, id: &SessionId) {
        if let Some(handle) = self.handle(id) {
            handle.close().await;
            self.forget_closed();
        }
    }

    /// Lets go of each session that has had no input, work, job or loop for this long, but for those to keep. Later
    /// input opens it again.
    pub async fn close_idle(&self, idle: Duration, keep: &[SessionId]) {
        let handles: Vec<Handle> = self.0.open.lock().values().filter(|it| !keep.contains(&it.id)).cloned().collect();
        futures::future::join_all(handles.iter().map(|handle| handle.close_if_idle(idle))).await;
        self.forget_closed();
    }

    fn forget_closed(&self) {
        self.0.open.lock().retain(|_, handle| !handle.is_closed());
    }

    /// Closes every session that this process owns. Call it before exiting.
    pub async fn shutdown(&self) {
        futures::future::join_all(self.owned().iter().map(|id| self.close(id))).await;
    }

    /// The sessions that this process owns.
    pub fn owned(&self) -> Vec<SessionId> {
        self.0.open.lock().keys().cloned().collect()
    }

    /// Deletes a session's log and tool output, and with a folder's last session, its snapshots.
    pub async fn remove(&self, id: &SessionId) -> Result<(), Error> {
        let folder = self.0.store.summary(id)?.folder;
        self.close(id).await;
        // Closing has removed it, if it was empty.
        if self.0.store.summary(id).is_ok() {
            self.0.store.own(id)?.ok_or_else(|| Error::OwnedElsewhere(id.clone()))?.remove()?;
        }
        if self.0.store.sessions(Some(&folder), 1)?.is_empty() {
            Snapshots::new(&self.0.dirs.data, &folder).clear()?;
        }
        Ok(())
    }

    /// The turn that is to be undone may be the one that broke the project's config.
    async fn send_without_config(&self, id: &SessionId, input: Input) -> Result<Answer, Error> {
        let busy = || Error::OwnedElsewhere(id.clone());
        let journal = Arc::new(Journal::open(&self.0.store, self.0.store.own(id)?.ok_or_else(busy)?)?);
        let config = attain_config::load_user(&self.0.dirs).unwrap_or_default();
        let handle = Handle::spawn(Workshop::new(&self.0, &journal, config)?, None);
        drop(journal);
        let answer = handle.send(input).await;
        handle.close().await;
        answer.ok_or_else(busy)?
    }

    pub(crate) fn handle(&self, id: &SessionId) -> Option<Handle> {
        self.0.open.lock().get(id).cloned()
    }

    fn handle_or_open(&self, id: &SessionId, flags: &SessionFlags) -> Result<Option<Handle>, Error> {
        match self.handle(id) {
            Some(handle) => Ok(Some(handle)),
            None => self.0.store.own(id)?.map(|owner| self.reopen(owner, flags)).transpose(),
        }
    }

    fn reopen(&self, owner: Owner, flags: &SessionFlags) -> Result<Handle, Error> {
        let journal = Arc::new(Journal::open(&self.0.store, owner)?);
        let summary = journal.state().summary.clone();
        let config = self.config(&canonical(&summary.folder)?, flags)?;
        let mut settings = settings::with_flags(summary.settings.clone(), flags, &summary.folder)?;
        if settings.agent != summary.settings.agent {
            return Err(Error::Usage("A session keeps its agent. Start a new session for another.".into()));
        }
        if flags.sandbox.is_some() {
            settings::guard(&mut settings.permissions, self.0.attendance);
        }
        let earlier = (settings != summary.settings).then(|| summary.settings.clone());
        earlier.iter().try_for_each(|_| journal.append(Event::SettingsChanged { settings: settings.clone() }))?;
        match Workshop::new(&self.0, &journal, config) {
            Ok(workshop) => Ok(self.start(workshop, earlier)),
            Err(error) => {
                earlier.map_or(Ok(()), |settings| journal.append(Event::SettingsChanged { settings })).and(Err(error))
            }
        }
    }

    fn config(&self, folder: &Path, flags: &SessionFlags) -> Result<attain_config::Config, Error> {
        if flags.trust {
            self.trust(folder)?;
        }
        let mut config = attain_config::load(&self.0.dirs, folder)?;
        for (name, server) in self.0.offered.lock().get(folder).cloned().unwrap_or_default() {
            config.mcp_servers.entry(name).or_insert(server);
        }
        Ok(config)
    }

    fn start(&self, workshop: Workshop, earlier: Option<Settings>) -> Handle {
        let handle = Handle::spawn(workshop, earlier);
        self.0.open.lock().insert(handle.id.clone(), handle.clone());
        self.0.opened.notify_waiters();
        handle
    }
}

fn starts_no_work(input: &Input) -> bool {
    let Input::Text { text } = input else { return false };
    matches!(
        slash::parse(text),
        Ok(Some(Command::Undo(_) | Command::Redo | Command::Diff | Command::Goal(GoalCommand::Status)))
    )
}

pub(crate) fn canonical(folder: &Path) -> Result<PathBuf, Error> {
    // The last part makes a file fail as "not a directory".
    folder.join(".").canonicalize().map_err(|cause| Error::Folder { path: folder.to_owned(), cause })
}
