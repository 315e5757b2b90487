//! What all requests share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use attain_protocol::{SessionFlags, SessionId, SessionSummary};
use attain_session::{Attain, Error};
use axum::extract::{DefaultBodyLimit, State};
use axum::middleware::from_fn_with_state;
use axum::{Json, Router};

use crate::error::Problem;
use crate::guard::{self, Guard};

/// Room for the longest message, with its escapes.
pub(crate) const MAX_BODY: usize = 4 << 20;

#[derive(Clone)]
pub(crate) struct App {
    pub(crate) attain: Attain,
    pub(crate) folder: PathBuf,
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
        Ok(Self { attain, folder, defaults: Arc::new(defaults) })
    }

    pub(crate) fn router(self, guard: Guard) -> Router {
        let guard = Arc::new(guard);
        Router::new()
            .route("/api/sessions", axum::routing::post(create))
            .route_layer(from_fn_with_state(guard.clone(), guard::authorise))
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
}

async fn create(State(app): State<App>) -> Result<Json<SessionSummary>, Problem> {
    Ok(Json(app.attain.summary(&app.create(Path::new(""), SessionFlags::default()).await?)?))
}
