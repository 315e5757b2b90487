//! What was typed before, kept across restarts as one JSON string a line.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

/// Past this size, the older half is dropped.
const MAX_BYTES: u64 = 4 << 20;

pub(crate) struct History {
    path: PathBuf,
    /// Read when it is first needed, the oldest first.
    entries: Option<Vec<String>>,
}

impl History {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, entries: None }
    }

    pub(crate) fn entries(&mut self) -> &[String] {
        self.entries.get_or_insert_with(|| {
            let stored = fs::read(&self.path).unwrap_or_default();
            let lines = stored.split(|&byte| byte == b'\n');
            let mut entries: Vec<String> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
            entries.dedup();
            entries
        })
    }

    pub(crate) fn add(&mut self, text: &str) {
        if let Some(entries) = self.entries.as_mut().filter(|entries| entries.last().is_none_or(|last| last != text)) {
            entries.push(text.to_owned());
        }
        // A history that cannot be saved must not keep a message from being sent.
        self.store(text).ok();
    }

    fn store(&self, text: &str) -> io::Result<()> {
        let mut file = File::options().create(true).append(true).mode(0o600).open(&self.path)?;
        file.write_all((serde_json::to_string(text)? + "\n").as_bytes())?;
        if file.metadata()?.len() > MAX_BYTES {
            let stored = fs::read(&self.path)?;
            let mut newer = stored[stored.len() / 2..].splitn(2, |&byte| byte == b'\n');
            fs::write(&self.path, newer.nth(1).unwrap_or_default())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_entries_outlast_a_restart_a_damaged_line_and_the_size_limit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history");
        fs::write(&path, format!("\"{}\"\n\"cut of\n", "x".repeat(MAX_BYTES as usize))).unwrap();
        let mut history = History::new(path.clone());
        ["two\nlines", "again", "again"].into_iter().for_each(|text| history.add(text));
        assert_eq!(History::new(path).entries(), ["two\nlines", "again"]);
    }
}
