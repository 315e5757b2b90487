//! File access from inside the sandbox, where the kernel applies the same rules as to a command.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use crate::paths::follow_symlinks;

pub(super) fn open(path: &Path) -> io::Result<File> {
    without_waiting().read(true).open(path)
}

pub(super) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    // A rename would replace even a file that may not be written.
    let existing = match without_waiting().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened?),
    };
    match (write_beside(&follow_symlinks(path), content, existing.as_ref()), existing) {
        // The file alone was allowed, or is mounted by itself.
        (Err(error), Some(file)) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ResourceBusy) => {
            write_in_place(&file, content)
        }
        (outcome, _) => outcome,
    }
}

fn without_waiting() -> OpenOptions {
    File::options().custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).clone()
}

fn write_beside(path: &Path, content: &[u8], existing: Option<&File>) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let create = |name: &Path| File::options().write(true).create_new(true).open(name);
    let mut draft = tempfile::Builder::new().prefix(".attain-").make_in(folder, create)?;
    if let Some(old) = existing.map(File::metadata).transpose()? {
        // Only root can give a file away, and for anyone else the owner is nearly always the same.
        let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
        draft.as_file().set_permissions(Permissions::from_mode(old.mode()))?;
    }
    draft.as_file_mut().write_all(content)?;
    draft.persist(path)?;
    Ok(())
}

/// The growth is written first, so that a full disk is found before anything is overwritten.
fn write_in_place(file: &File, content: &[u8]) -> io::Result<()> {
    let old_size = file.metadata()?.len();
    let (overlap, growth) = content.split_at(content.len().min(old_size as usize));
    file.write_all_at(growth, old_size).inspect_err(|_| _ = file.set_len(old_size))?;
    file.write_all_at(overlap, 0)?;
    file.set_len(content.len() as u64)
}
