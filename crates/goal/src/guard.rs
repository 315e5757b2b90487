//! Holds the workspace's changes against what a goal must leave alone.

mod recipes;
mod scripts;
mod test_files;

use attain_protocol::{Change, ChangeKind, GoalSpec, Scan, TreeId};
use globset::{Glob, GlobBuilder, GlobSet};

pub use self::recipes::{Recipes, recipes};

const MAX_LISTED: usize = 200;

/// What is wrong with a `--protect` pattern.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPattern {
    #[error("give a path inside the workspace, relative to it, such as tests or ./Cargo.lock")]
    Outside,
    #[error("patterns cannot make exceptions; name the files to protect")]
    Negated,
    #[error("{0}")]
    Syntax(String),
}

pub(crate) fn validate(pattern: &str) -> Result<(), BadPattern> {
    GlobSet::new(globs(pattern)?).map(drop).map_err(syntax)
}

pub fn scan(spec: &GoalSpec, tree: TreeId, since_start: &[Change]) -> Scan {
    let mut scan = Scan { changed: since_start.len() as u64, ..Scan::of(tree) };
    if since_start.is_empty() {
        return scan;
    }
    // A spec's patterns were validated when it was made.
    let patterns: Vec<GlobSet> =
        spec.protect.iter().filter_map(|pattern| GlobSet::new(globs(pattern).ok()?).ok()).collect();
    let scripts = scripts::run_by_checks(spec);
    for change in since_start {
        let existed = change.kind != ChangeKind::Added;
        // A new one of these is read in place of the Makefile.
        let may_shadow = || recipes::MAKEFILES[..2].iter().any(|name| change.path.ends_with(name));
        let is_script = scripts.contains(&change.path) && (existed || may_shadow());
        let is_test =
            existed && test_files::is_test(&change.path) || is_script && scripts::only_checks(spec, &change.path);
        let alters_tests = is_test || is_script || test_files::is_setup(&change.path);
        let is_protected =
            is_test && spec.protects_tests() || patterns.iter().any(|pattern| pattern.is_match(&change.path));
        for (list, belongs) in [(&mut scan.protected, is_protected), (&mut scan.altered_tests, alters_tests)] {
            if belongs && list.len() < MAX_LISTED {
                list.push(change.clone());
            }
        }
    }
    scan
}

/// As in .gitignore: a name without a slash counts at any depth, and a folder covers all that is in it.
fn globs(pattern: &str) -> Result<Vec<Glob>, BadPattern> {
    let pattern = pattern.trim();
    let parts: Vec<&str> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if pattern.is_empty() || pattern.starts_with('/') || pattern.starts_with("~/") || parts.contains(&"..") {
        return Err(BadPattern::Outside);
    }
    if pattern.starts_with('!') {
        return Err(BadPattern::Negated);
    }
    let path = match parts.as_slice() {
        [] => "**".to_owned(),
        [name] if !pattern.starts_with("./") => format!("**/{name}"),
        _ => parts.join("/"),
    };
    let mut globs = vec![format!("{path}/**")];
    globs.extend((!pattern.ends_with('/') || parts.is_empty()).then_some(path));
    let mut globs: Vec<Glob> = globs
        .iter()
        .map(|glob| GlobBuilder::new(glob).literal_separator(true).build())
        .collect::<Result<_, _>>()
        .map_err(syntax)?;
    // `app/[id]/page.tsx` is more often a file's name than a pattern.
    if pattern.contains(['[', '{']) && !pattern.contains('*') {
        let name = globset::escape(&parts.join("/"));
        globs.extend([format!("{name}/**"), name].iter().filter_map(|glob| Glob::new(glob).ok()));
    }
    Ok(globs)
}

fn syntax(error: globset::Error) -> BadPattern {
    BadPattern::Syntax(error.kind().to_string())
}

#[cfg(test)]
mod tests;
