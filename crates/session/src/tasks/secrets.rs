//! Finds the secrets that must not leave with a transcript.

use std::path::Path;

use attain_config::Env;
use attain_judge::redact::Redactor;

const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 5_000;
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(crate) fn redactor(env: &Env, env_files: &[String]) -> Redactor {
    let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
    Redactor::new(env.iter().map(|(name, value)| (text(name), text(value))), env_files)
}

/// The contents of `.env`, `.env.*` and `*.env` near the top of the workspace, ignored or not.
pub(crate) fn env_files(workspace: &Path) -> Vec<String> {
    let (mut folders, mut found, mut budget) = (vec![workspace.to_owned()], Vec::new(), MAX_ENTRIES);
    for depth in 0..MAX_DEPTH {
        let entries = std::mem::take(&mut folders).into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        for entry in entries.take(if depth == 0 { usize::MAX } else { budget }) {
            budget = budget.saturating_sub(1);
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_generated = name.starts_with('.') || matches!(&*name, "node_modules" | "target");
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
