//! Finds the secrets that must not leave with a transcript.

use std::collections::BTreeSet;
use std::path::Path;

use attain_config::Env;
use attain_judge::redact::Redactor;

use crate::workshop::Workshop;

const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 5_000;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// In a session's folder: the `.env` files as they have read at any time, since the agent may print one and then
/// change it.
const SEEN: &str = "env-files.json";

impl Workshop {
    pub(super) fn remember_secrets(&self, env_files: Vec<String>) {
        let known = seen(&self.own_folder);
        let all: BTreeSet<&String> = known.iter().chain(&env_files).collect();
        if all.len() > known.len() {
            // Were this lost, the files as they read now would still count.
            std::fs::write(self.own_folder.join(SEEN), serde_json::json!(all).to_string()).ok();
        }
    }
}

fn seen(session_folder: &Path) -> Vec<String> {
    std::fs::read(session_folder.join(SEEN))
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default()
}

/// Knows the secrets of the environment, of the workspace, and of what a session has seen there.
pub(crate) fn redactor(env: &Env, workspace: &Path, session_folder: Option<&Path>) -> Redactor {
    let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
    let files = [env_files(workspace), session_folder.map(seen).unwrap_or_default()].concat();
    Redactor::new(env.iter().map(|(name, value)| (text(name), text(value))), &files)
}

/// Knows only what a session has seen in its workspace, and so searches nothing. `None` if it has seen no such file.
pub(crate) fn remembered(session_folder: &Path) -> Option<Redactor> {
    let files = seen(session_folder);
    (!files.is_empty()).then(|| Redactor::new([], &files))
}

/// The contents of `.env`, `.env.*` and `*.env` near the top of the workspace, ignored or not, and of the folders
/// between it and its repository's root.
pub(super) fn env_files(workspace: &Path) -> Vec<String> {
    let root = attain_config::repository_root(workspace);
    let above = workspace.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
    above.flat_map(|folder| search(folder, 1)).chain(search(workspace, MAX_DEPTH)).collect()
}

fn search(top: &Path, max_depth: usize) -> Vec<String> {
    let (mut folders, mut found, mut budget) = (vec![top.to_owned()], Vec::new(), MAX_ENTRIES);
    for depth in 0..max_depth {
        let entries = std::mem::take(&mut folders).into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        for entry in entries.take(if depth == 0 { usize::MAX } else { budget }) {
            budget = budget.saturating_sub(1);
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_generated = matches!(&*name, ".git" | ".venv" | "node_modules" | "target");
                folders.extend((!is_generated).then(|| entry.path()));
            } else if holds_variables(&name)
                && entry.path().metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)
            {
                found.extend(std::fs::read(entry.path()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
            }
        }
    }
    found
}

fn holds_variables(name: &str) -> bool {
    let is_template = [".example", ".sample", ".template"].iter().any(|suffix| name.ends_with(suffix));
    (name.ends_with(".env") || name.starts_with(".env")) && !is_template
}
