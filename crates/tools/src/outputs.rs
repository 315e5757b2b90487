//! A session's folder of full tool output.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

const FOLDER_LIMIT: u64 = 256 << 20;
/// The folder is measured only after about this much was added, so that a step's cost does not grow with it.
const MEASURE_EVERY: u64 = 8 << 20;
/// What a log counts for at least, since one that is still being written shows only part of its size.
const LEAST_SIZE: u64 = 32 << 10;

/// Names the logs in a folder, and removes the oldest when it is full.
#[derive(Clone)]
pub struct Outputs(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    /// Read from the folder when first needed.
    tally: Mutex<Option<Tally>>,
}

struct Tally {
    last: u64,
    added: u64,
}

impl Outputs {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Shared { folder: folder.into(), tally: Mutex::default() }))
    }

    /// A name that no log has.
    pub fn next(&self) -> PathBuf {
        let folder = &self.0.folder;
        let named = |number| folder.join(format!("{number}.log"));
        let mut tally = self.0.tally.lock();
        let tally = tally.get_or_insert_with(|| {
            let _ = std::fs::create_dir_all(folder);
            Tally { last: logs(folder).map(|(number, _)| number).max().unwrap_or(0), added: 0 }
        });
        tally.added += named(tally.last).metadata().map_or(0, |log| log.len()).max(LEAST_SIZE);
        if tally.added >= MEASURE_EVERY {
            tally.added = 0;
            let folder = folder.clone();
            std::thread::spawn(move || prune(&folder, FOLDER_LIMIT));
        }
        tally.last += 1;
        named(tally.last)
    }
}

fn logs(folder: &Path) -> impl Iterator<Item = (u64, DirEntry)> {
    let numbered = |entry: DirEntry| Some((entry.file_name().to_str()?.strip_suffix(".log")?.parse().ok()?, entry));
    folder.read_dir().into_iter().flatten().flatten().filter_map(numbered)
}

/// Goes by the time of the last write, so that the log of a busy server stays.
fn prune(folder: &Path, limit: u64) {
    let measured = |(number, entry): (u64, DirEntry)| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, number, metadata.len(), entry.path()))
    };
    let mut logs: Vec<_> = logs(folder).filter_map(measured).collect();
    logs.sort_unstable();
    let mut total = 0;
    for (.., size, path) in logs.into_iter().rev() {
        total += size;
        if total > limit {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_folder_loses_its_oldest_logs_and_names_stay_fresh_after_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let outputs = Outputs::new(folder.path());
        for _ in 0..4 {
            std::fs::write(outputs.next(), "0123456789").unwrap();
        }
        prune(folder.path(), 25);
        let mut left: Vec<_> = logs(folder.path()).map(|(number, _)| number).collect();
        left.sort();
        assert_eq!(left, [3, 4]);
        assert_eq!(Outputs::new(folder.path()).next(), folder.path().join("5.log"));
    }
}
