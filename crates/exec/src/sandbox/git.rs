//! Where a commit in the workspace writes.

use std::path::{Path, PathBuf};

/// The git folder of the repository around `folder`. One that takes in a home folder is not the project's.
///
/// The agent can write a `.git` file, so where that points counts only if the repository there agrees.
pub(super) fn folder_of(folder: &Path, homes: &[PathBuf]) -> Option<PathBuf> {
    let mut roots = folder.ancestors().take_while(|root| !homes.iter().any(|home| home.starts_with(root)));
    let (root, kind) = roots.find_map(|root| Some((root, root.join(".git").symlink_metadata().ok()?)))?;
    let dot_git = root.join(".git");
    if kind.is_dir() {
        return Some(dot_git);
    }
    let target = pointer(&dot_git, "gitdir: ")?;
    let repository = target.parent()?.parent()?;
    let is_repository =
        !target.starts_with(root) && repository.join("HEAD").is_file() && repository.join("objects").is_dir();
    if is_repository && target.parent()?.ends_with("worktrees") && pointer(&target.join("gitdir"), "") == Some(dot_git)
    {
        return Some(repository.to_owned());
    }
    // A submodule's folder lies in that of the repository around it.
    let outer = folder_of(root.parent()?, homes)?;
    target.strip_prefix(outer).ok()?.iter().any(|name| name == "modules").then_some(target)
}

fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 8192)?;
    let text = std::fs::read_to_string(file).ok()?;
    file.parent()?.join(text.strip_prefix(prefix)?.trim_end()).canonicalize().ok()
}
