//! What all requests share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use attain_protocol::text::REDACTED;
use attain_protocol::{Answer, Input, Report, SessionFlags, SessionId, SessionSummary};
use attain_session::{Attain, Error};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::error::{self, Problem, bug};
use crate::guard::{self, Guard};
use crate::secrets::{KnownSecrets, Secrets};
use crate::{api, pages};

/// Room for the longest message, with its escapes.
pub(crate) const MAX_BODY: usize = 4 << 20;

const NO_OFFER: &str = "The goal holds a secret, so it cannot be shown whole. `/goal --edit` with new text or flags \
    changes those alone, and keeps the rest.";

#[derive(Clone)]
pub(crate) struct App {
    pub(crate) attain: Attain,
    pub(crate) folder: PathBuf,
    secrets: KnownSecrets,
    defaults: Arc<SessionFlags>,
    /// The empty sessions that a page has shown. Letting go of one would delete it under the page.
    kept: Arc<Mutex<Vec<SessionId>>>,
}

impl App {
    pub(crate) fn new(attain: Attain, folder: &Path, mut defaults: SessionFlags) -> Result<Self, Error> {
        let folder = folder.canonicalize().map_err(|cause| Error::Folder { path: folder.to_owned(), cause })?;
        // Once, and here alone: an agent may rewrite the file before the next session starts.
        if std::mem::take(&mut defaults.trust) {
            attain.trust(&folder)?;
        }
        defaults.allow_paths.iter_mut().for_each(|path| *path = folder.join(&path));
        Ok(Self {
            secrets: KnownSecrets::default(),
            attain,
            folder,
            defaults: Arc::new(defaults),
            kept: Arc::default(),
        })
    }

    pub(crate) fn router(self, guard: Guard) -> Router {
        let guard = Arc::new(guard);
        api::router()
            .nest("/ui", pages::router())
            .route_layer(from_fn_with_state(self.clone(), error::explain))
            .route_layer(from_fn_with_state(guard.clone(), guard::authorise))
            .merge(pages::shell())
            .fallback(async || Problem::unknown(StatusCode::NOT_FOUND))
            .layer(DefaultBodyLimit::max(MAX_BODY))
            .layer(from_fn_with_state(guard, guard::screen))
            .with_state(self)
    }

    /// A new session, with the server's flags wherever `flags` is silent.
    pub(crate) async fn create(&self, folder: &Path, mut flags: SessionFlags) -> Result<SessionId, Problem> {
        let defaults = SessionFlags::clone(&self.defaults);
        if flags.agent.is_none() && flags.agent_cmd.is_none() {
            (flags.agent, flags.agent_cmd) = (defaults.agent, defaults.agent_cmd);
        }
        flags.model = flags.model.or(defaults.model);
        flags.sandbox = flags.sandbox.or(defaults.sandbox);
        flags.allow_paths.extend(defaults.allow_paths);
        flags.allow_env.extend(defaults.allow_env);
        flags.allow.extend(defaults.allow);
        flags.no_network |= defaults.no_network;
        let folder = self.resolve(folder);
        let created = self.attain.create(&folder, &flags).await;
        created.map_err(|error| Problem::from(error).without(&self.secrets.lately(&self.attain, &folder)))
    }

    /// Holds on to the session for as long as it is empty.
    pub(crate) fn keep(&self, summary: &SessionSummary) {
        let mut kept = self.kept.lock();
        if summary.title.is_empty() && !kept.contains(&summary.id) {
            kept.push(summary.id.clone());
        }
    }

    pub(crate) async fn release_idle(&self, idle: Duration) {
        self.kept.lock().retain(|id| self.attain.summary(id).is_ok_and(|summary| summary.title.is_empty()));
        let kept = self.kept.lock().clone();
        self.attain.close_idle(idle, &kept).await;
    }

    /// A folder as someone typed it: from the server's folder, or from `~`.
    pub(crate) fn resolve(&self, folder: &Path) -> PathBuf {
        match (folder.strip_prefix("~"), self.attain.env().get("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.folder.join(folder),
        }
    }

    /// Reads on another thread, so that a large answer holds up no goal.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = self.clone();
        let read = tokio::task::spawn_blocking(move || read(&app)).await;
        Ok(read.map_err(bug)??)
    }

    /// A session's summary without its secrets, and the means to take them out of all else that it holds.
    pub(crate) async fn session(&self, id: &SessionId) -> Result<(SessionSummary, Secrets), Problem> {
        let id = id.clone();
        self.read(move |app| {
            let summary = app.attain.summary(&id)?;
            let secrets = Secrets(app.attain.session_redactor(&id, &summary.folder));
            Ok((secrets.remove(summary)?, secrets))
        })
        .await
    }

    /// Searches the session's folder, on this thread.
    pub(crate) fn session_secrets(&self, id: &SessionId) -> Result<Secrets, Error> {
        Ok(Secrets(self.attain.session_redactor(id, &self.attain.summary(id)?.folder)))
    }

    /// A summary for a list, without its secrets.
    pub(crate) fn listed(&self, summary: SessionSummary) -> Result<SessionSummary, Error> {
        let secrets = self.secrets.lately(&self.attain, &summary.folder);
        match self.attain.remembered_redactor(&summary.id) {
            Some(earlier) => secrets.remove(Secrets(earlier).remove(summary)?),
            None => secrets.remove(summary),
        }
    }

    pub(crate) async fn goal_settings(&self) -> Result<Map<String, Value>, Problem> {
        self.read(|app| app.secrets.lately(&app.attain, &app.folder).remove(app.attain.goal_settings()?)).await
    }

    /// Refuses a value that was shown without its secret, which saving it would lose.
    pub(crate) async fn save_goal_settings(&self, changes: Map<String, Value>) -> Result<(), Problem> {
        if let Some((key, _)) = changes.iter().find(|(_, value)| value.to_string().contains(REDACTED)) {
            let advice = "Type the secret in its place, or edit config.json.";
            return Err(Error::Usage(format!("`goal.{key}` has {REDACTED} where a secret is hidden. {advice}")).into());
        }
        self.read(|app| app.attain.save_goal_settings(changes)).await
    }

    pub(crate) async fn send(&self, id: &SessionId, input: Input) -> Result<Answer, Problem> {
        match self.attain.send(id, input).await? {
            turn @ Answer::Turn { .. } => Ok(turn),
            answer => {
                let (_, secrets) = self.session(id).await?;
                self.read(move |_| match answer {
                    // Sending it back would put the mark in the goal, in the secret's place.
                    Answer::Offer { text } if secrets.text(&text) != text => Err(Error::Refused(NO_OFFER.into())),
                    answer => secrets.remove(answer),
                })
                .await
            }
        }
    }

    pub(crate) async fn report(&self, id: &SessionId) -> Result<(SessionSummary, Report), Problem> {
        let ((summary, secrets), report) = (self.session(id).await?, self.attain.report(id).await?);
        Ok((summary, self.read(move |_| secrets.remove(report)).await?))
    }
}
