//! Reads and replaces small files.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::ConfigError;

pub(crate) const MAX_BYTES: u64 = 1 << 20;

/// `None` where there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, ConfigError> {
    let failed = |cause| ConfigError::Read { path: path.to_owned(), cause };
    // Opening a FIFO would wait for a writer.
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => {}
        Ok(_) => return Err(ConfigError::NotAFile(path.to_owned())),
        // A dangling link stands for settings that the user counts on.
        Err(_) if path.is_symlink() => return Err(ConfigError::NotAFile(path.to_owned())),
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(cause) => return Err(failed(cause)),
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(failed)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(ConfigError::TooLarge(path.to_owned()));
    }
    String::from_utf8(bytes).map(Some).map_err(|error| ConfigError::Invalid {
        path: path.to_owned(),
        line: line_at(error.as_bytes(), error.utf8_error().valid_up_to()),
        problem: "this is not UTF-8 text; save the file as UTF-8".to_owned(),
    })
}

pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Replaces the file in one step. A link to it and its mode stay; a new file is for the user alone.
pub(crate) fn replace(path: &Path, text: &str) -> Result<(), ConfigError> {
    let write = |target: PathBuf| {
        let folder = target.parent().unwrap_or(Path::new("."));
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(old) = fs::metadata(&target) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&target).map(drop).map_err(io::Error::from)
    };
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    write(target).map_err(|cause| ConfigError::Write { path: path.to_owned(), cause })
}
