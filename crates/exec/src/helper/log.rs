//! A command's output on disk, within a limit.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const LIMIT: u64 = 16 << 20;
/// What a full log keeps of its start, and of its end, before it grows again.
const KEPT: u64 = 4 << 20;
const PIECE: u64 = 64 << 10;

pub(super) struct Log {
    path: PathBuf,
    file: File,
    size: u64,
    printed: u64,
}

impl Log {
    pub(super) fn new(path: PathBuf, file: File) -> Self {
        Self { path, file, size: 0, printed: 0 }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn stamp(&self) {
        let _ = self.file.set_modified(std::time::SystemTime::now());
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let count = bytes.len() as u64;
        if self.size + count > LIMIT {
            self.cut_middle()?;
        }
        self.file.write_all_at(bytes, self.size)?;
        self.size += count;
        self.printed += count;
        Ok(())
    }

    fn cut_middle(&mut self) -> io::Result<()> {
        let mark = format!("\n[… {} bytes cut …]\n", self.printed - 2 * KEPT);
        self.file.write_all_at(mark.as_bytes(), KEPT)?;
        let (from, to) = (self.size - KEPT, KEPT + mark.len() as u64);
        let mut piece = vec![0; PIECE as usize];
        for offset in (0..KEPT).step_by(piece.len()) {
            self.file.read_exact_at(&mut piece, from + offset)?;
            self.file.write_all_at(&piece, to + offset)?;
        }
        self.size = to + KEPT;
        self.file.set_len(self.size)
    }
}
