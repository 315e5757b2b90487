//! Knows the secrets that must not leave with a transcript.

mod env_files;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use attain_config::Env;
use attain_judge::redact::Redactor;

use self::env_files::EnvFiles;

/// In a session's folder: the `.env` files as they have read at any time, since the agent may print one and then
/// change it.
const SEEN: &str = "env-files.json";

pub(crate) struct Secrets {
    env: Arc<Env>,
    files: EnvFiles,
}

impl Secrets {
    pub(crate) fn new(env: Arc<Env>) -> Self {
        Self { env, files: EnvFiles::default() }
    }

    /// Adds the workspace's `.env` files, as they read now, to what a session has seen.
    pub(crate) fn remember(&self, workspace: &Path, session_folder: &Path) {
        let mut all = seen(session_folder);
        let known = all.len();
        all.extend(self.files.read(workspace));
        if all.len() > known {
            // Others read it meanwhile, so it is replaced in one step. Were that to fail, the files would still count.
            let draft = session_folder.join(SEEN).with_extension("new");
            let written = std::fs::write(&draft, serde_json::json!(all).to_string());
            written.and_then(|()| std::fs::rename(draft, session_folder.join(SEEN))).ok();
        }
    }

    /// Knows the secrets of the environment, of the workspace, and of what a session has seen there.
    pub(crate) fn redactor(&self, workspace: &Path, session_folder: Option<&Path>) -> Redactor {
        let text = |text: &OsStr| text.to_string_lossy().into_owned();
        let mut files = session_folder.map(seen).unwrap_or_default();
        files.extend(self.files.read(workspace));
        Redactor::new(self.env.iter().map(|(name, value)| (text(name), text(value))), &Vec::from_iter(files))
    }
}

/// Knows only what a session has seen in its workspace, and so searches nothing. `None` if it has seen no such file.
pub(crate) fn remembered(session_folder: &Path) -> Option<Redactor> {
    let files = seen(session_folder);
    (!files.is_empty()).then(|| Redactor::new([], &Vec::from_iter(files)))
}

fn seen(session_folder: &Path) -> BTreeSet<String> {
    let json = std::fs::read(session_folder.join(SEEN)).unwrap_or_default();
    serde_json::from_slice(&json).unwrap_or_default()
}
