//! Decides which paths a snapshot holds, and records the grounds so that a later scan can decide alike.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::builtin::{self, Builtin};
use crate::folder::{Folder, as_path, join, read_text};
use crate::git::{Enclosing, Repository, Tracked};

/// The rules of one snapshot.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Recorded {
    /// Patterns from above the workspace, the weakest first, each with the workspace's path from there.
    outer: Vec<(Vec<u8>, String)>,
    /// The patterns of each folder that has some.
    inner: BTreeMap<Vec<u8>, String>,
    /// Ignored files that git tracks.
    tracked: BTreeSet<Vec<u8>>,
    /// Paths that the user named outright.
    named: BTreeSet<Vec<u8>>,
    /// Names given without a folder. They count in every folder, as they do in an ignore file.
    named_anywhere: BTreeSet<Vec<u8>>,
}

impl Recorded {
    /// Rules that begin with the user's own ignore file and those of the repository around the workspace.
    pub(crate) fn around(enclosing: Option<&Enclosing>, matchers: &Matchers) -> Self {
        let Some(enclosing) = enclosing else { return Self::default() };
        let global =
            gitconfig_excludes_path().filter(|path| path.is_file()).and_then(|path| read_text(File::open(path).ok()?));
        let mut outer: Vec<_> = global.map(|text| (enclosing.prefix.clone(), text)).into_iter().collect();
        outer.extend(enclosing.ignore_files());
        let mut rules = Self { outer, ..Self::default() };
        // A repository that ignores the whole workspace, as one in a home folder may, has no say in it.
        let scope = Filter::replaying(&rules, matchers).root();
        let mut above = scope.layers.iter().rev().map(|layer| {
            layer.matcher.matched_path_or_any_parents(as_path(&join(&layer.prefix, b"any file at all")), false)
        });
        if above.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore()) {
            rules.outer.clear();
        }
        rules
    }

    /// Takes from each pattern the part before its first wildcard.
    pub(crate) fn name(&mut self, patterns: &[String], workspace: &Path) {
        let literal = |pattern: &String| {
            let pattern = Path::new(pattern).strip_prefix(workspace).unwrap_or(Path::new(pattern));
            let names = pattern.components().filter(|part| matches!(part, Component::Normal(_)));
            let names = names.map(|part| part.as_os_str().as_bytes());
            names.take_while(|name| !has_wildcard(name)).collect::<Vec<_>>().join(&b'/')
        };
        self.named = patterns.iter().map(literal).filter(|path| !path.is_empty()).collect();
        let names = patterns.iter().map(|pattern| pattern.trim_start_matches("**/").trim_end_matches('/').as_bytes());
        self.named_anywhere = names
            .filter(|name| !name.contains(&b'/') && !has_wildcard(name.strip_prefix(b"*.").unwrap_or(name)))
            .map(Vec::from)
            .collect();
    }

    pub(crate) fn without_names(self) -> Self {
        Self { named: BTreeSet::new(), named_anywhere: BTreeSet::new(), ..self }
    }

    pub(crate) fn has_names(&self) -> bool {
        !self.named.is_empty() || !self.named_anywhere.is_empty()
    }

    pub(crate) fn extend(&mut self, met: Self) {
        self.inner.extend(met.inner);
        self.tracked.extend(met.tracked);
    }
}

/// Compiled patterns by their text. Compiling takes longer than a small scan.
#[derive(Default)]
pub(crate) struct Matchers(Mutex<HashMap<String, Arc<Gitignore>>>);

impl Matchers {
    fn get(&self, patterns: &str) -> Arc<Gitignore> {
        if let Some(matcher) = self.0.lock().get(patterns) {
            return matcher.clone();
        }
        let mut builder = GitignoreBuilder::new(".");
        for line in patterns.lines() {
            // As in git, a malformed pattern matches nothing.
            let _ = builder.add_line(None, line.trim_start_matches('\u{feff}'));
        }
        let matcher = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        self.0.lock().insert(patterns.to_owned(), matcher.clone());
        matcher
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sight {
    Seen,
    /// An ignored folder that holds an exception.
    Through,
    Hidden,
}

/// The rules in force in one folder.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// The weakest first.
    layers: Vec<Layer>,
    tracked: Option<Arc<Tracked>>,
    pub(crate) is_ignored: bool,
}

/// One ignore file. A workspace path becomes relative to it by losing `skip` bytes or gaining `prefix`.
#[derive(Clone)]
struct Layer {
    matcher: Arc<Gitignore>,
    skip: usize,
    prefix: Vec<u8>,
}

impl Scope {
    fn ignores(&self, path: &[u8], is_folder: bool) -> bool {
        let mut found = self.layers.iter().rev().map(|layer| match layer.prefix.is_empty() {
            true => layer.matcher.matched(as_path(&path[layer.skip..]), is_folder),
            false => layer.matcher.matched(as_path(&join(&layer.prefix, path)), is_folder),
        });
        self.is_ignored || found.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}

pub(crate) struct Filter<'a> {
    rules: &'a Recorded,
    matchers: &'a Matchers,
    /// Present where ignore files and git's index are read as they are now.
    met: Option<Mutex<Recorded>>,
}

impl<'a> Filter<'a> {
    pub(crate) fn replaying(rules: &'a Recorded, matchers: &'a Matchers) -> Self {
        Self { rules, matchers, met: None }
    }

    pub(crate) fn recording(rules: &'a Recorded, matchers: &'a Matchers) -> Self {
        Self { rules, matchers, met: Some(Mutex::default()) }
    }

    /// The rules that were found on the way.
    pub(crate) fn into_met(self) -> Recorded {
        self.met.map(Mutex::into_inner).unwrap_or_default()
    }

    pub(crate) fn root(&self) -> Scope {
        let layer = |(prefix, text): &(Vec<u8>, String)| Layer {
            matcher: self.matchers.get(text),
            skip: 0,
            prefix: prefix.clone(),
        };
        Scope { layers: self.rules.outer.iter().map(layer).collect(), ..Scope::default() }
    }

    /// Makes git's index count from here down. `prefix` is this folder's path in the repository.
    pub(crate) fn track(&self, scope: &mut Scope, path: &[u8], repository: &Repository, prefix: &[u8]) {
        if self.met.is_some() {
            scope.tracked = repository.index().map(|index| Arc::new(Tracked::new(index, inside(path), prefix)));
        }
    }

    /// Adds a folder's own patterns to its scope. `read` gives them as they are now.
    pub(crate) fn enter(&self, scope: &mut Scope, path: &[u8], read: impl FnOnce() -> String) {
        let matcher = match &self.met {
            _ if scope.is_ignored => None,
            Some(met) => Some(read()).filter(|text| !text.is_empty()).map(|text| {
                let matcher = self.matchers.get(&text);
                met.lock().inner.insert(path.to_vec(), text);
                matcher
            }),
            None => self.rules.inner.get(path).map(|text| self.matchers.get(text)),
        };
        scope.layers.extend(matcher.map(|matcher| Layer { matcher, skip: inside(path), prefix: Vec::new() }));
    }

    pub(crate) fn file(&self, scope: &Scope, path: &[u8]) -> Sight {
        let builtin = builtin::file(name_of(path));
        if self.is_named(path) || (builtin.is_none() && !scope.ignores(path, false)) {
            return Sight::Seen;
        }
        match &self.met {
            _ if builtin == Some(Builtin::Cache) => Sight::Hidden,
            Some(met) if scope.tracked.as_ref().is_some_and(|tracked| tracked.has_file(path)) => {
                met.lock().tracked.insert(path.to_vec());
                Sight::Seen
            }
            None if self.rules.tracked.contains(path) => Sight::Seen,
            _ => Sight::Hidden,
        }
    }

    /// `holds` says whether the folder has a file of that name.
    pub(crate) fn folder(&self, scope: &Scope, path: &[u8], holds: impl Fn(&str) -> bool) -> Sight {
        let builtin = builtin::folder(name_of(path), holds);
        if self.is_named(path) || (builtin.is_none() && !scope.ignores(path, true)) {
            return Sight::Seen;
        }
        let below = [path, b"/"].concat();
        let any_below = |paths: &BTreeSet<Vec<u8>>| {
            paths.range(below.clone()..).next().is_some_and(|next| next.starts_with(&below))
        };
        let has_tracked =
            || any_below(&self.rules.tracked) || scope.tracked.as_ref().is_some_and(|tracked| tracked.has_folder(path));
        if any_below(&self.rules.named) || (builtin != Some(Builtin::Cache) && has_tracked()) {
            Sight::Through
        } else {
            Sight::Hidden
        }
    }

    /// Whether a scan under these rules would hold a file at this path.
    pub(crate) fn would_see(&self, path: &[u8]) -> bool {
        let mut scope = self.root();
        self.enter(&mut scope, b"", String::new);
        for folder in (0..path.len()).filter(|&end| path[end] == b'/').map(|end| &path[..end]) {
            match self.folder(&scope, folder, |_| false) {
                Sight::Hidden => return false,
                sight => scope.is_ignored = sight == Sight::Through,
            }
            self.enter(&mut scope, folder, String::new);
        }
        self.file(&scope, path) == Sight::Seen
    }

    fn is_named(&self, path: &[u8]) -> bool {
        let name = name_of(path);
        let is_meant =
            |named: &Vec<u8>| named.strip_prefix(b"*").map_or(named == name, |ending| name.ends_with(ending));
        self.rules.named.contains(path) || self.rules.named_anywhere.iter().any(is_meant)
    }
}

/// A folder's patterns as they are now: its repository's own, if it is the root of one, and then its ignore file's.
pub(crate) fn patterns(folder: &Folder, has_ignore_file: bool, repository: Option<&Repository>) -> String {
    let own = has_ignore_file.then(|| folder.text(".gitignore")).flatten();
    [repository.and_then(Repository::excludes), own].into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// Where the paths below a folder begin to be relative to it.
fn inside(folder: &[u8]) -> usize {
    if folder.is_empty() { 0 } else { folder.len() + 1 }
}

fn has_wildcard(name: &[u8]) -> bool {
    name.iter().any(|byte| b"*?[{".contains(byte))
}

fn name_of(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}
