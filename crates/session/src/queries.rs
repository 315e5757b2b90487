//! What front ends may ask without owning a session.

use std::path::{Path, PathBuf};

use attain_config::{ChatConfig, Trusted};
use attain_judge::redact::Redactor;
use attain_protocol::{Activity, Outcome, Record, Seq, SessionId, SessionSummary, UsageRow};
use serde_json::{Map, Value};

use crate::attain::canonical;
use crate::journal::Journal;
use crate::{Attain, Error};

impl Attain {
    /// The session whose id starts with `name`, or with no name, the latest one in `folder`.
    pub fn find(&self, name: Option<&str>, folder: &Path) -> Result<SessionId, Error> {
        if let Some(name) = name {
            return Ok(self.0.store.find(name)?);
        }
        let folder = canonical(folder)?;
        let latest = self.0.store.sessions(Some(&folder), 1)?.pop();
        latest.map(|summary| summary.id).ok_or(Error::NoSession(folder))
    }

    pub fn summary(&self, id: &SessionId) -> Result<SessionSummary, Error> {
        Ok(self.alive_or_recovered(self.0.store.summary(id)?))
    }

    /// Whether a goal is active once the input under way is through, which may stop one goal only to start the next.
    pub async fn has_active_goal(&self, id: &SessionId) -> Result<bool, Error> {
        if self.0.store.is_owned(id) {
            self.send(id, attain_protocol::Input::text("/goal status")).await?;
        }
        Ok(self.summary(id)?.goal.is_some_and(|goal| goal.outcome.is_none()))
    }

    /// The latest first.
    pub fn sessions(&self, folder: Option<&Path>, limit: usize) -> Result<Vec<SessionSummary>, Error> {
        let folder = folder.map(canonical).transpose()?;
        let summaries = self.0.store.sessions(folder.as_deref(), limit)?;
        Ok(summaries.into_iter().map(|summary| self.alive_or_recovered(summary)).collect())
    }

    pub fn records(&self, id: &SessionId, after: Seq, limit: usize) -> Result<Vec<Record>, Error> {
        Ok(self.0.store.records(id, after, limit)?)
    }

    /// The position of the session's latest record.
    pub fn position(&self, id: &SessionId) -> Result<Seq, Error> {
        Ok(self.0.store.last_seq(id)?)
    }

    pub fn usage(&self, days: u32) -> Result<Vec<UsageRow>, Error> {
        Ok(self.0.store.usage(days)?)
    }

    /// Trusts the folder's project config as it now reads. `None` if it has none.
    pub fn trust(&self, folder: &Path) -> Result<Option<Trusted>, Error> {
        Ok(attain_config::trust(&self.0.dirs, &canonical(folder)?)?)
    }

    /// The `goal` object of the user's config, as written.
    pub fn goal_settings(&self) -> Result<Map<String, Value>, Error> {
        Ok(attain_config::goal_settings(&self.0.dirs)?)
    }

    /// `null` removes a key. The file keeps its comments.
    pub fn save_goal_settings(&self, changes: Map<String, Value>) -> Result<(), Error> {
        Ok(attain_config::save_goal_settings(&self.0.dirs, changes)?)
    }

    pub fn chat_config(&self) -> Result<ChatConfig, Error> {
        Ok(attain_config::load_user(&self.0.dirs)?.chat)
    }

    pub fn env(&self) -> &attain_config::Env {
        &self.0.env
    }

    /// Where a front end keeps what is its own. The sandbox hides it.
    pub fn data_folder(&self) -> PathBuf {
        self.0.dirs.data.clone()
    }

    /// Knows the secrets of the environment and of the folder's `.env` files.
    pub fn redactor(&self, folder: &Path) -> Redactor {
        self.0.secrets.redactor(folder, None)
    }

    /// Also knows the `.env` files as they read earlier in the session, since the agent may have changed them.
    pub fn session_redactor(&self, id: &SessionId, folder: &Path) -> Redactor {
        self.0.secrets.redactor(folder, Some(&self.0.store.folder(id)))
    }

    /// What `session_redactor` adds to `redactor`, for a list whose many sessions share a folder.
    pub fn remembered_redactor(&self, id: &SessionId) -> Option<Redactor> {
        crate::secrets::remembered(&self.0.store.folder(id))
    }

    /// A summary shows work under way only while a process is doing it.
    fn alive_or_recovered(&self, mut summary: SessionSummary) -> SessionSummary {
        let id = &summary.id;
        if (summary.activity == Activity::Idle && summary.jobs.is_empty()) || self.0.store.is_owned(id) {
            return summary;
        }
        let recovered = self.0.store.own(id).map_err(Error::from).and_then(|owner| {
            owner.map(|owner| Journal::open(&self.0.store, owner)).transpose()?;
            Ok(self.0.store.summary(id)?)
        });
        recovered.unwrap_or_else(|error| {
            // A full disk cannot take the events that say so.
            (summary.activity, summary.jobs) = (Activity::Idle, Vec::new());
            for goal in summary.goal.iter_mut().filter(|goal| goal.outcome.is_none()) {
                (goal.outcome, goal.reason) = (Some(Outcome::Interrupted), error.to_string());
            }
            summary
        })
    }
}
