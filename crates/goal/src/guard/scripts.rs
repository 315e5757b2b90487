//! Finds the scripts that a goal's checks run, as far as their command lines show.

use attain_protocol::GoalSpec;

use super::recipes::MAKEFILES;
use crate::shell::{self, Chain, Command, SHELLS};

const INTERPRETERS: &[&str] = &[
    "python", "pypy", "node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php", "lua", "Rscript", "source", ".",
];
const LAUNCHERS: &[&str] = &["uv", "poetry", "pipenv", "bundle", "npx", "run", "exec"];
pub(super) const CHECK_WORDS: &[&str] = &[
    "check",
    "checks",
    "test",
    "tests",
    "runtests",
    "verify",
    "validate",
    "lint",
    "ci",
    "grade",
    "smoke",
    "acceptance",
    "e2e",
];
const FILLER_WORDS: &[&str] = &["run", "all", "unit", "integration", "goal", "output", "result", "results", "solution"];
const BUILD_WORDS: &[&str] = &["build", "install", "setup", "deploy", "start", "run", "configure"];
const PROGRAM_NAMES: &[&str] = &["main", "app", "index", "cli", "server", "program", "solution", "manage"];

/// A file that a check runs.
pub(super) struct Script {
    pub(super) path: String,
    /// The other words of the command, among which are a Makefile's targets.
    pub(super) operands: Vec<String>,
}

pub(super) fn all(spec: &GoalSpec) -> Vec<Script> {
    let mut scripts = Vec::new();
    for list in spec.checks.iter().filter_map(|check| shell::parse(check)) {
        collect(&list, &mut String::new(), &mut scripts);
    }
    scripts
}

/// Their paths in the workspace, less what is plainly the program under test.
pub(super) fn run_by_checks(spec: &GoalSpec) -> Vec<String> {
    let is_under_test = |path: &str| {
        let words = name_words(path);
        let is_named = is_named(spec, path) && !is_to_pass(spec, path);
        !words.iter().any(|word| CHECK_WORDS.contains(&word.as_str()))
            && (is_named || words.iter().all(|word| PROGRAM_NAMES.contains(&word.as_str())))
    };
    all(spec).into_iter().map(|script| script.path).filter(|path| !is_under_test(path)).collect()
}

fn is_named(spec: &GoalSpec, path: &str) -> bool {
    spec.text.contains(path.rsplit('/').next().unwrap_or(path))
}

/// "Make grader.sh pass" names a check, not the work.
fn is_to_pass(spec: &GoalSpec, path: &str) -> bool {
    let after_name = spec.text.split(path.rsplit('/').next().unwrap_or(path)).skip(1);
    after_name
        .flat_map(|rest| rest.split_whitespace().take(3))
        .any(|word| matches!(word.trim_end_matches([',', '.']), "pass" | "passes"))
}

/// Whether there is no doubt: `verify.py` and a shell script that the goal does not speak of only check, but
/// `check_prime.py` may be the work itself.
pub(super) fn only_checks(spec: &GoalSpec, path: &str) -> bool {
    let words = name_words(path);
    if is_to_pass(spec, path)
        || path.ends_with(".sh")
            && !is_named(spec, path)
            && !words.iter().any(|word| BUILD_WORDS.contains(&word.as_str()))
    {
        return true;
    }
    let is_in_ci_folder = path.starts_with("ci/") || path.starts_with(".ci/");
    (is_in_ci_folder || words.iter().any(|word| CHECK_WORDS.contains(&word.as_str())))
        && words.iter().all(|word| CHECK_WORDS.contains(&word.as_str()) || FILLER_WORDS.contains(&word.as_str()))
}

fn name_words(path: &str) -> Vec<String> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem.split(['-', '_', '.']).map(str::to_lowercase).collect()
}

/// Substitutions are left out: a program whose output is compared is the one under test.
fn collect(list: &[Chain], folder: &mut String, scripts: &mut Vec<Script>) {
    for command in list.iter().flat_map(Chain::stages) {
        if command.program() == "cd" {
            *folder = join(folder, command.operands().next().unwrap_or_default());
        }
        let operands = || command.operands().map(str::to_owned).collect();
        let within = join(folder, folder_option(command).unwrap_or_default());
        scripts
            .extend(files_run(command).iter().map(|file| Script { path: join(&within, file), operands: operands() }));
        for body in command.bodies() {
            collect(body, &mut folder.clone(), scripts);
        }
    }
}

/// The folder in `make -C app` and `npm --prefix app`.
fn folder_option(command: &Command) -> Option<&str> {
    let is_runner = matches!(command.program(), "make" | "npm" | "pnpm" | "yarn");
    command.arguments().skip_while(|word| !matches!(*word, "-C" | "--prefix" | "--cwd")).nth(1).filter(|_| is_runner)
}

fn files_run(command: &Command) -> Vec<&str> {
    let words = command.invocation().iter().map(|word| word.text.as_str());
    let mut words = words.skip_while(|word| LAUNCHERS.contains(word));
    let Some(program) = words.next() else { return Vec::new() };
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = if name == "." { name } else { name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') };
    match name {
        "make" => MAKEFILES.into_iter().rev().collect(),
        "just" => vec!["justfile", "Justfile"],
        "npm" | "pnpm" | "yarn" => vec!["package.json"],
        _ if INTERPRETERS.contains(&name) || SHELLS.contains(&name) => {
            let takes_code = |word: &&str| {
                matches!(*word, "-m" | "-c" | "--check" | "-n" | "-l") || *word == "-e" && !SHELLS.contains(&name)
            };
            words
                .take_while(|word| !takes_code(word))
                .find(|word| !word.starts_with('-') && *word != "run")
                .into_iter()
                .collect()
        }
        _ if program.contains('/') => vec![program],
        _ => Vec::new(),
    }
}

fn join(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop().is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}
