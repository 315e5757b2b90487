//! Finds commands that plainly change things. What a script or test suite does inside is out of sight.

use crate::shell::{self, Chain, Command, Flow, Word};

const TEMP_FOLDERS: &[&str] = &["/tmp/", "/var/tmp/", "/private/tmp/", "$TMPDIR/", "${TMPDIR}/", "${TMPDIR:-/tmp}/"];
const GIT_CHANGES: &[&str] = &[
    "add",
    "am",
    "apply",
    "checkout",
    "cherry-pick",
    "clean",
    "clone",
    "commit",
    "init",
    "merge",
    "mv",
    "pull",
    "push",
    "rebase",
    "reset",
    "restore",
    "revert",
    "rm",
    "switch",
    "update-ref",
];
const PACKAGE_MANAGERS: &[&str] =
    &["apt", "apt-get", "brew", "bundle", "cargo", "gem", "go", "npm", "pip", "pip3", "pnpm", "poetry", "uv", "yarn"];
const PACKAGE_CHANGES: &[&str] =
    &["add", "fix", "fmt", "get", "i", "init", "install", "new", "publish", "remove", "uninstall", "update", "upgrade"];
const SERVICE_CHANGES: &[&str] =
    &["apply", "close", "create", "delete", "edit", "enable", "merge", "push", "restart", "rm", "start", "stop"];
const ONLY_LOOKING: &[&str] = &["--check", "--check-only", "--diff", "--dry-run", "--help", "--version"];

/// The first part of the script that changes something outside temporary files.
pub(super) fn first_change(list: &[Chain]) -> Option<String> {
    let commands = shell::commands(list);
    let words = commands.iter().flat_map(|command| &command.words);
    let is_temporary = |word: &&Word| word.text.split_once('=').is_some_and(|(_, value)| is_scratch(value, &[]));
    let variables: Vec<&str> = words.filter(is_temporary).filter_map(Word::assigned_name).collect();
    let has_job = list.iter().any(|chain| chain.background)
        || commands.iter().flat_map(|command| command.bodies()).flatten().any(|chain| chain.background);

    commands.iter().find_map(|command| {
        let mut files = command.redirects.iter().filter(|redirect| redirect.flow == Flow::ToFile);
        if let Some(file) = files.find(|file| !is_scratch(&file.target.text, &variables)) {
            return Some(format!("> {}", file.target.text));
        }
        let words: Vec<&str> = command.invocation().iter().map(|word| word.text.as_str()).collect();
        let changes = match written_files(command) {
            Some(files) => {
                files.is_empty() && command.program() != "tee" || files.iter().any(|file| !is_scratch(file, &variables))
            }
            None if command.program() == "kill" => !has_job && !words.contains(&"-0"),
            None => changes_state(command.program(), words.get(1..).unwrap_or_default()),
        };
        changes.then(|| words.join(" "))
    })
}

/// A device, or a file that is surely temporary. A path deeper in a temporary folder may be the workspace.
fn is_scratch(path: &str, variables: &[&str]) -> bool {
    let variable = path
        .strip_prefix('$')
        .and_then(|rest| rest.trim_start_matches('{').split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
    let in_temp_folder =
        |folder: &&str| path.strip_prefix(folder).is_some_and(|name| !name.is_empty() && !name.contains('/'));
    !path.contains("..")
        && (["/dev/", ">(", "$(mktemp", "`mktemp"].iter().any(|start| path.starts_with(start))
            || TEMP_FOLDERS.iter().any(in_temp_folder)
            || variable.is_some_and(|name| variables.contains(&name)))
}

/// The files that a file tool writes, or `None` for another program.
pub(super) fn written_files(command: &Command) -> Option<Vec<&str>> {
    let operands = command.operands();
    Some(match command.program() {
        "touch" | "mkdir" | "rm" | "rmdir" | "unlink" | "mv" | "tee" | "truncate" | "shred" => operands.collect(),
        "chmod" | "chown" | "chgrp" => operands.skip(1).collect(),
        "cp" | "ln" | "install" | "rsync" => operands.last().into_iter().collect(),
        "dd" => vec![operands.filter_map(|operand| operand.strip_prefix("of=")).last()?],
        _ => return None,
    })
}

fn changes_state(program: &str, arguments: &[&str]) -> bool {
    let has = |options: &[&str]| arguments.iter().any(|argument| options.contains(argument));
    let operands: Vec<&str> = arguments.iter().copied().filter(|argument| !argument.starts_with(['-', '+'])).collect();
    let starts_with_one_of = |words: &[&str], count| operands.iter().take(count).any(|operand| words.contains(operand));
    match (program, arguments) {
        _ if has(ONLY_LOOKING) => false,
        ("git", ["-C" | "-c", _, rest @ ..] | ["--no-pager", rest @ ..]) => changes_state("git", rest),
        ("git", [action, rest @ ..]) => git_changes(action, rest),
        ("python" | "python3", ["-m", program, rest @ ..]) | ("npx" | "uvx", [program, rest @ ..]) => {
            changes_state(program, rest)
        }
        ("uv" | "poetry", ["run", program, rest @ ..]) => changes_state(program, rest),
        ("uv", ["pip", rest @ ..]) => changes_state("pip", rest),
        ("sed" | "perl", _) => arguments.iter().any(|argument| {
            let letters =
                argument.strip_prefix('-').map(|letters| letters.trim_start_matches(['E', 'r', 'n', 'p', '0']));
            argument.starts_with("--in-place") || letters.is_some_and(|letters| letters.starts_with('i'))
        }),
        ("find", _) => {
            let runs_file_tool =
                |pair: &[&str]| pair[0].starts_with("-exec") && ["rm", "mv", "cp", "chmod", "touch"].contains(&pair[1]);
            has(&["-delete"]) || arguments.windows(2).any(runs_file_tool)
        }
        ("patch" | "black" | "isort" | "rustfmt", _) => true,
        ("pkill" | "killall", _) => !has(&["-0"]),
        ("gofmt" | "prettier", _) => has(&["-w", "--write"]),
        ("ruff", ["format", ..]) => true,
        ("ruff" | "eslint" | "cargo", _) if has(&["--fix"]) => true,
        ("gh", _) => starts_with_one_of(SERVICE_CHANGES, 2),
        ("systemctl" | "kubectl" | "docker" | "terraform", _) => starts_with_one_of(SERVICE_CHANGES, 1),
        _ => PACKAGE_MANAGERS.contains(&program) && starts_with_one_of(PACKAGE_CHANGES, 1),
    }
}

fn git_changes(action: &str, arguments: &[&str]) -> bool {
    let first = arguments.first().copied();
    match action {
        "stash" => !matches!(first, Some("list" | "show")),
        "tag" | "branch" => first.is_some_and(|first| {
            !first.starts_with('-')
                || ["-a", "-d", "-D", "-m", "-M", "-f"].contains(&first)
                    && arguments.len() > 1
                    && !arguments[1].starts_with('-')
        }),
        "remote" | "worktree" | "submodule" => matches!(first, Some("add" | "remove" | "set-url" | "update")),
        "config" => first != Some("get") && arguments.iter().filter(|argument| !argument.starts_with('-')).count() > 1,
        "clean" => !arguments.iter().any(|argument| argument.starts_with("-n")),
        _ => GIT_CHANGES.contains(&action),
    }
}
