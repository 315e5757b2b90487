//! Small questions about paths.

use std::path::{Path, PathBuf};

use attain_config::Env;

/// As many as the kernel follows.
const MAX_SYMLINKS: usize = 40;

/// Unlike `canonicalize`, this also follows a link to a file that is yet to be made.
pub(crate) fn follow_symlinks(path: &Path) -> PathBuf {
    let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), target).take(MAX_SYMLINKS).last().unwrap_or_default()
}

/// The path without symlinks, as far as it exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    })
}

pub(crate) fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// The absolute path that a variable holds.
pub(crate) fn path_in(env: &Env, variable: &str) -> Option<PathBuf> {
    env.get(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
