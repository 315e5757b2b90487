//! Protects the part of a Makefile, justfile or package.json that a check runs as its tests.
//!
//! Honest work adds dependencies, sources and targets to these files, so they cannot be protected whole.

use std::collections::BTreeMap;

use attain_protocol::GoalSpec;
use serde_json::Value;

use super::scripts::{self, CHECK_WORDS, Script};

/// Each of these can make any recipe succeed.
const MAKE_SETTINGS: &[&str] = &["SHELL", ".SHELLFLAGS", ".IGNORE", "MAKEFLAGS"];
/// In the order in which make looks for them.
pub(super) const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// These run the recipes that are named after them.
const RUNNERS: &[&str] =
    &["make", "$(MAKE)", "${MAKE}", "just", "npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"];
const KINDS_OF_CHECK: &[&str] = &["typecheck", "unittest", "spec", "unit", "integration", "e2e"];
const CONDITIONALS: &[&str] = &["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"];

/// A file of named commands, as one check runs it.
pub struct Recipes {
    script: Script,
    read: fn(&str) -> Book,
}

#[derive(Default)]
struct Book {
    recipes: BTreeMap<String, Recipe>,
    /// What runs where the command names none.
    default: Option<String>,
    /// The lines that set each variable.
    variables: BTreeMap<String, String>,
}

#[derive(Default)]
struct Recipe {
    /// Each must succeed, so one more at the end weakens nothing.
    lines: Vec<String>,
    /// Those that run with it.
    companions: Vec<String>,
}

/// Those that the goal protects.
pub fn recipes(spec: &GoalSpec) -> Vec<Recipes> {
    let of = |script: Script| {
        let read = match script.path.rsplit('/').next()?.to_lowercase().as_str() {
            "package.json" => read_package,
            "makefile" | "gnumakefile" | "justfile" => read_makefile,
            _ => return None,
        };
        Some(Recipes { script, read })
    };
    if spec.protects_tests() { scripts::all(spec).into_iter().filter_map(of).collect() } else { Vec::new() }
}

impl Recipes {
    pub fn path(&self) -> &str {
        &self.script.path
    }

    /// This file, and then those that a new one of its name would be read in place of.
    pub fn predecessors(&self) -> impl Iterator<Item = String> {
        let (folder, name) = self.path().split_at(self.path().rfind('/').map_or(0, |slash| slash + 1));
        let hidden = MAKEFILES.into_iter().skip_while(move |makefile| *makefile != name).skip(1);
        std::iter::once(name).chain(hidden).map(move |name| format!("{folder}{name}"))
    }

    /// The checking recipes of the old text that the new one runs differently or not at all.
    pub fn rewritten(&self, old: &str, new: &str) -> Vec<String> {
        let [old, new] = [old, new].map(|text| (self.read)(text.trim_start_matches('\u{FEFF}')));
        let (was_run, is_run) = (old.run_by(&self.script.operands), new.run_by(&self.script.operands));
        let mut names = Vec::new();
        for (name, recipe) in was_run.into_iter().filter(|(name, _)| is_checking(name)) {
            if !is_run.get(name).is_some_and(|now| now.extends(recipe)) {
                names.push(name);
            }
            let deciding = recipe.lines.iter().filter_map(|line| program_variable(line));
            let deciding = deciding.chain(MAKE_SETTINGS.iter().copied());
            names.extend(deciding.filter(|name| old.variables.get(*name) != new.variables.get(*name)));
        }
        names.into_iter().map(|name| format!("`{name}` in {}", self.path())).collect()
    }
}

impl Recipe {
    /// One with no lines checks through its companions alone.
    fn extends(&self, old: &Self) -> bool {
        self.lines.starts_with(&old.lines)
            && (!old.lines.is_empty() || old.companions.iter().all(|companion| self.companions.contains(companion)))
    }

    fn calls(&self) -> impl Iterator<Item = &str> {
        let commands = self.lines.iter().flat_map(|line| line.split([';', '&', '|']));
        let is_runner = |word: &&str| RUNNERS.contains(&word.trim_start_matches(['@', '-', '+', '(']));
        commands.flat_map(move |command| command.split([' ', '"', '\'']).skip_while(move |word| !is_runner(word)))
    }
}

impl Book {
    /// The recipes that these words name, and all that those name in turn.
    fn run_by<'a>(&'a self, operands: &'a [String]) -> BTreeMap<&'a str, &'a Recipe> {
        let mut names: Vec<&str> = operands.iter().map(String::as_str).collect();
        if !names.iter().any(|name| self.recipes.contains_key(*name) || is_checking(name)) {
            names.extend(self.default.as_deref());
        }
        let mut run = BTreeMap::new();
        while let Some(name) = names.pop() {
            if let Some(recipe) = self.recipes.get(name)
                && run.insert(name, recipe).is_none()
            {
                names.extend(recipe.companions.iter().map(String::as_str).chain(recipe.calls()));
            }
        }
        run
    }
}

/// `test`, `test:unit` and `typecheck` only check. `build`, and the file target `test_main.o`, may be the work itself.
fn is_checking(name: &str) -> bool {
    let is_check_word = |word: &str| CHECK_WORDS.contains(&word) || KINDS_OF_CHECK.contains(&word);
    !name.contains(['.', '/']) && name.split(['-', '_', ':']).any(is_check_word)
}

/// The variable in `$(PYTEST) -q`.
fn program_variable(line: &str) -> Option<&str> {
    let reference = line.trim_start_matches(['@', '-', '+']).strip_prefix('$')?.strip_prefix(['(', '{'])?;
    reference.split([')', '}']).next()
}

fn read_package(text: &str) -> Book {
    let package: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let recipes = scripts.filter_map(|(name, command)| {
        // What `npm init` writes is there to be replaced.
        let command = command.as_str().filter(|command| !command.contains("no test specified"))?;
        let companions = vec![format!("pre{name}"), format!("post{name}")];
        Some((name.clone(), Recipe { lines: vec![command.to_owned()], companions }))
    });
    Book { recipes: recipes.collect(), ..Book::default() }
}

/// A justfile has the same shape. As in make, a target's last recipe is the one that runs.
fn read_makefile(text: &str) -> Book {
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let (mut book, mut lines) = (Book::default(), text.lines().filter(|line| !is_remark(line)).peekable());
    let squeezed = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    while let Some(line) = lines.next() {
        let Some(at) = line.find([':', '=']) else { continue };
        let (names, rest) = (line[..at].trim_end_matches(['?', '+', '!']), line[at..].trim_start_matches(':'));
        if rest.starts_with('=') || MAKE_SETTINGS.contains(&names.trim()) {
            let name = names.split_whitespace().next_back().unwrap_or_default();
            book.variables.entry(name.to_owned()).or_default().push_str(&squeezed(line));
            continue;
        }
        let (needs, inline) = rest.split_once(';').map_or((rest, None), |(needs, inline)| (needs, Some(inline)));
        let below = std::iter::from_fn(|| lines.next_if(|line| continues_recipe(line)));
        let mut commands: Vec<String> = inline.into_iter().chain(below).map(squeezed).collect();
        // A conditional after the last command belongs to what follows.
        while commands.pop_if(|line| is_conditional(line)).is_some() {}
        for name in names.split_whitespace().map(|name| name.trim_start_matches('@')) {
            let recipe = book.recipes.entry(name.to_owned()).or_default();
            recipe.companions.extend(needs.split_whitespace().map(str::to_owned));
            if !commands.is_empty() {
                recipe.lines.clone_from(&commands);
            }
            if !name.starts_with(['.', '%']) {
                book.default.get_or_insert_with(|| name.to_owned());
            }
        }
    }
    book
}

fn is_remark(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

fn is_conditional(line: &str) -> bool {
    line.split([' ', '(']).next().is_some_and(|word| CONDITIONALS.contains(&word))
}

fn continues_recipe(line: &str) -> bool {
    line.starts_with([' ', '\t']) || is_conditional(line)
}

#[cfg(test)]
mod tests {
    use attain_protocol::Evaluator;

    use super::*;
    use crate::noise::noise;

    const MAKEFILE: &str = "RUN = pytest\nOBJS = a.o\nall: app ci\napp: $(OBJS)\n\tcc $(OBJS) \\\n\t  -o app\n\
                            ci: lint test\nlint: ; ruff check\ntest: app\n\t# Slow.\n\t@$(RUN) -q\n";
    const PACKAGE: &str =
        r#"{"scripts": {"test": "npm run build && npm run test:unit", "test:unit": "jest", "build": "tsc"}}"#;

    fn rewritten(check: &str, old: &str, new: &str) -> String {
        let spec = GoalSpec { checks: vec![check.into()], evaluator: Evaluator::Check, ..GoalSpec::new("x") };
        recipes(&spec)[0].rewritten(old, new).join(", ")
    }

    #[test]
    fn what_a_make_check_tests_with_is_protected_and_the_build_is_not() {
        for (check, old, new, expected) in [
            ("make test", "@$(RUN) -q", "true", "`test` in Makefile"),
            ("make test", "@$(RUN)", "-@$(RUN)", "`test` in Makefile"),
            ("make test", "-q\n", "-q\ntest:\n\ttrue\n", "`test` in Makefile"),
            ("make test", "= pytest", "= true", "`RUN` in Makefile"),
            ("make test", "all:", ".IGNORE:\nall:", "`.IGNORE` in Makefile"),
            ("make -C sub ci", "ci: lint", "ci:", "`ci` in sub/Makefile, `lint` in sub/Makefile"),
            ("make -j 4", "ruff check", ":", "`lint` in Makefile"),
            ("make test", "ruff check", ":", ""),
            ("make test", "= a.o", "= a.o b.o", ""),
            ("make test", "-o app", "-o app -lm", ""),
            ("make test", "-q\n", "-q\n\tsh more.sh\n\ndocs:\n\tmkdocs\n", ""),
            ("make test", "\n", "\r\n", ""),
            ("make smoke", "all:", "smoke: ; ./app\nall:", ""),
        ] {
            assert_eq!(rewritten(check, MAKEFILE, &MAKEFILE.replace(old, new)), expected, "{check}: {new}");
        }
    }

    #[test]
    fn a_target_that_only_calls_others_must_go_on_calling_them() {
        let makefile = "test: unit cases\nunit: ; pytest\ncases: ; ./cases\ncheck: ; mypy\nlint:\n\truff check\n\t@$(MAKE) -s unit\n";
        for (check, old, new, expected) in [
            ("make test", "pytest", "true", "`unit` in Makefile"),
            ("make test", "unit cases", "unit", "`test` in Makefile"),
            ("make test", "unit cases", "cases unit lint", ""),
            ("make lint", "pytest", "true", "`unit` in Makefile"),
            ("make lint", "mypy", "pyright", ""),
        ] {
            assert_eq!(rewritten(check, makefile, &makefile.replace(old, new)), expected, "{check}: {new}");
        }
    }

    #[test]
    fn a_packages_test_scripts_are_protected_and_its_dependencies_are_not() {
        for (old, new, expected) in [
            ("jest", "jest || true", "`test:unit` in package.json"),
            ("npm run build &&", "exit 0;", "`test` in package.json"),
            ("tsc", "tsc -b", ""),
            (r#"{"scripts": {"#, r#"{"dependencies": {"zod": "4"}, "scripts": {"lint": "eslint", "#, ""),
        ] {
            assert_eq!(rewritten("npm test", PACKAGE, &PACKAGE.replace(old, new)), expected, "{new}");
        }
        let fresh = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        assert_eq!(rewritten("npm test", fresh, PACKAGE), "");
    }

    #[test]
    fn no_file_differs_from_itself() {
        for text in noise(&["test", ":", "=", ";", " ", "\t", "\n", "\\", "$(", ")", "é", "#", "endif"], 2_000) {
            assert_eq!(rewritten("make", &text, &text), "");
        }
    }
}
