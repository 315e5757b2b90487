//! Finds a workspace's `.env` files. It is asked at every turn and message, so it lists a folder again only once that
//! has changed. The files themselves are always read anew.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use attain_protocol::Timestamp;
use parking_lot::Mutex;

const MAX_DEPTH: usize = 3;
/// Of the folders at the top and below them, together.
const MAX_ENTRIES: usize = 5_000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_KEPT_LISTINGS: usize = 20_000;
/// File systems date changes coarsely, so a folder that changed this lately could change again and keep its date.
const SETTLING_S: i64 = 2;
const GENERATED: &[&str] = &[".git", ".venv", "node_modules", "target"];

#[derive(Default)]
pub(super) struct EnvFiles {
    listings: Mutex<HashMap<PathBuf, Arc<Listing>>>,
}

/// What matters of a folder's entries.
#[derive(Default)]
struct Listing {
    /// The folder's inode and time of change, and the most entries that were to be read.
    of: (u64, (i64, i64), usize),
    entries: usize,
    folders: Vec<PathBuf>,
    env_files: Vec<PathBuf>,
}

impl EnvFiles {
    /// The contents of `.env`, `.env.*` and `*.env` near the top of the workspace, ignored or not, and of the folders
    /// between it and its repository's root.
    pub(super) fn read(&self, workspace: &Path) -> Vec<String> {
        self.find(workspace, Timestamp::now().as_second()).iter().filter_map(|path| contents(path)).collect()
    }

    fn find(&self, workspace: &Path, now_s: i64) -> Vec<PathBuf> {
        let tops = attain_config::up_to_repository_root(workspace).into_iter();
        let mut listings: Vec<_> = tops.map(|folder| self.list(folder, usize::MAX, now_s)).collect();
        let (mut level, mut entries) = (vec![listings[0].clone()], 0);
        for _ in 1..MAX_DEPTH {
            let parents = std::mem::take(&mut level);
            for folder in parents.iter().flat_map(|parent| &parent.folders) {
                if entries >= MAX_ENTRIES {
                    break;
                }
                let listing = self.list(folder, MAX_ENTRIES, now_s);
                entries += listing.entries.max(1);
                level.push(listing);
            }
            listings.extend_from_slice(&level);
        }
        listings.iter().flat_map(|listing| &listing.env_files).cloned().collect()
    }

    fn list(&self, folder: &Path, max_entries: usize, now_s: i64) -> Arc<Listing> {
        let Ok(stat) = folder.metadata() else { return Arc::default() };
        let of = (stat.ino(), (stat.ctime(), stat.ctime_nsec()), max_entries);
        if let Some(kept) = self.listings.lock().get(folder).filter(|kept| kept.of == of) {
            return kept.clone();
        }
        let Ok(entries) = fs::read_dir(folder) else { return Arc::default() };
        let mut listing = Listing { of, ..Listing::default() };
        entries.flatten().take(max_entries).for_each(|entry| listing.add(&entry));
        let listing = Arc::new(listing);
        if now_s - stat.ctime() > SETTLING_S {
            let mut listings = self.listings.lock();
            if listings.len() >= MAX_KEPT_LISTINGS {
                listings.clear();
            }
            listings.insert(folder.to_owned(), listing.clone());
        }
        listing
    }
}

impl Listing {
    fn add(&mut self, entry: &fs::DirEntry) {
        self.entries += 1;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            self.folders.extend((!GENERATED.contains(&&*name)).then(|| entry.path()));
        } else if holds_variables(&name) {
            self.env_files.push(entry.path());
        }
    }
}

fn holds_variables(name: &str) -> bool {
    let is_template = || [".example", ".sample", ".template"].iter().any(|suffix| name.ends_with(suffix));
    (name.ends_with(".env") || name.starts_with(".env")) && !is_template()
}

fn contents(path: &Path) -> Option<String> {
    // Opening a FIFO would wait for a writer.
    path.metadata().ok().filter(|stat| stat.is_file() && stat.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workspace(files: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for file in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, file).unwrap();
        }
        root
    }

    #[test]
    fn files_count_from_the_repository_root_to_two_folders_below_the_workspace() {
        let found = [".env", "app/.env.local", "app/a/b/prod.env"];
        let others = [".git/HEAD", "other/.env", "app/.env.example", "app/a/b/c/.env", "app/node_modules/.env"];
        let root = workspace(&[&found[..], &others].concat());
        let mut read = EnvFiles::default().read(&root.path().join("app"));
        read.sort();
        assert_eq!(read, found);
    }

    #[test]
    fn a_folder_is_listed_again_only_while_it_may_have_changed() {
        let (root, files) = (workspace(&["a/file"]), EnvFiles::default());
        let (folder, now) = (root.path().join("a"), root.path().metadata().unwrap().ctime());
        let is_kept = |now| Arc::ptr_eq(&files.list(&folder, 9, now), &files.list(&folder, 9, now));
        assert!(!is_kept(now) && is_kept(now + 3_600));

        assert!(files.find(root.path(), now + 3_600).is_empty());
        let changed = || folder.metadata().map(|stat| (stat.ctime(), stat.ctime_nsec())).unwrap();
        let listed = changed();
        // As if the hour had passed.
        while changed() == listed {
            fs::remove_file(folder.join(".env")).ok();
            fs::write(folder.join(".env"), "").unwrap();
        }
        assert_eq!(files.find(root.path(), now + 3_600), [folder.join(".env")]);
    }
}
