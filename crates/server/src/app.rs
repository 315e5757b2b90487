//! What all requests share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use attain_protocol::{Answer, Input, Report, SessionFlags, SessionId, SessionSummary};
use attain_session::{Attain, Error};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use serde_json::{Map, Value};

use crate::error::{Problem, bug};
use crate::guard::{self, Guard};
use crate::secrets::{KnownSecrets, MARK, Secrets};
use crate::{api, pages};

/// Room for the longest message, with its escapes.
pub(crate) const MAX_BODY: usize = 4 << 20;

#[derive(Clone)]
pub(crate) struct App {
    pub(crate) attain: Attain,
    pub(crate) folder: PathBuf,
    secrets: KnownSecrets,
    defaults: Arc<SessionFlags>,
}

impl App {
    pub(crate) fn new(attain: Attain, folder: &Path, mut defaults: SessionFlags) -> Result<Self, Error> {
        let folder = folder.canonicalize().map_err(|cause| Error::Folder { path: folder.to_owned(), cause })?;
        // Once, and here alone: an agent may rewrite the file before the next session starts.
        if std::mem::take(&mut defaults.trust) {
            attain.trust(&folder)?;
        }
        defaults.allow_paths.iter_mut().for_each(|path| *path = folder.join(&path));
        Ok(Self { secrets: KnownSecrets::default(), attain, folder, defaults: Arc::new(defaults) })
    }

    pub(crate) fn router(self, guard: Guard) -> Router {
        let guard = Arc::new(guard);
        api::router()
            .nest("/ui", pages::router())
            .route_layer(from_fn_with_state(guard.clone(), guard::authorise))
            .merge(pages::shell())
            .layer(DefaultBodyLimit::max(MAX_BODY))
            .layer(from_fn_with_state(guard, guard::screen))
            .with_state(self)
    }

    /// A new session, with the server's flags wherever `flags` is silent.
    pub(crate) async fn create(&self, folder: &Path, mut flags: SessionFlags) -> Result<SessionId, Error> {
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
        self.attain.create(&self.resolve(folder), &flags).await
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
        if let Some((key, _)) = changes.iter().find(|(_, value)| value.to_string().contains(MARK)) {
            let advice = "Type the secret in its place, or edit config.json.";
            return Err(Error::Usage(format!("`goal.{key}` has {MARK} where a secret is hidden. {advice}")).into());
        }
        self.read(|app| app.attain.save_goal_settings(changes)).await
    }

    pub(crate) async fn send(&self, id: &SessionId, input: Input) -> Result<Answer, Problem> {
        match self.attain.send(id, input).await? {
            turn @ Answer::Turn { .. } => Ok(turn),
            answer => {
                let (_, secrets) = self.session(id).await?;
                self.read(move |_| secrets.remove(answer)).await
            }
        }
    }

    pub(crate) async fn report(&self, id: &SessionId) -> Result<(SessionSummary, Report), Problem> {
        let ((summary, secrets), report) = (self.session(id).await?, self.attain.report(id).await?);
        Ok((summary, self.read(move |_| secrets.remove(report)).await?))
    }
}
