//! A project's instructions to agents.

use std::io::Read;
use std::path::Path;

use attain_protocol::text::fill;

const MAX_KIB: u64 = 64;

pub(super) struct Instructions {
    pub(super) text: String,
    /// For the user.
    pub(super) problem: Option<String>,
}

/// AGENTS.md, else CLAUDE.md, of each folder from the repository's root down to `folder`.
pub(super) fn find(folder: &Path) -> impl Iterator<Item = Instructions> {
    let folders = attain_config::up_to_repository_root(folder);
    let root = folders[folders.len() - 1];
    let of = move |folder: &Path| ["AGENTS.md", "CLAUDE.md"].iter().find_map(|name| read(&folder.join(name), root));
    folders.into_iter().rev().filter_map(of)
}

fn read(path: &Path, root: &Path) -> Option<Instructions> {
    // The agent can write here, and a link must not bring it what the sandbox hides.
    let target = path.canonicalize().ok().filter(|target| target.starts_with(root) && target.is_file())?;
    let mut bytes = Vec::new();
    std::fs::File::open(target).ok()?.take(MAX_KIB << 10).read_to_end(&mut bytes).ok()?;
    let path = path.to_string_lossy();
    // A character that the cut went through is no fault of the file.
    if std::str::from_utf8(&bytes).is_err_and(|error| error.error_len().is_some()) {
        let problem = format!("{path} is not UTF-8, so the agent is not given it. Save it as UTF-8.");
        return Some(Instructions { text: String::new(), problem: Some(problem) });
    }
    let is_cut = bytes.len() as u64 == MAX_KIB << 10;
    let cut = if is_cut { "\n[Cut here. Read the file for the rest.]" } else { "" };
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n") + cut;
    Some(Instructions {
        text: fill(include_str!("../../prompts/instructions.md"), &[("path", &path), ("text", &text)]),
        problem: is_cut.then(|| format!("The agent is given only the first {MAX_KIB} KiB of {path}. Shorten it.")),
    })
}
