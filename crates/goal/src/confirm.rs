//! Makes the judge's confirming command a fair test: one that only observes, and hides no failure.

mod effects;
mod rewrite;
mod status;
#[cfg(test)]
mod tests;

use attain_protocol::text::one_line;

use crate::shell;

const MAX_COMMAND_BYTES: usize = 10_000;
const PLACEHOLDERS: &[&str] = &[
    "none",
    "n/a",
    "na",
    "null",
    "nil",
    "nothing",
    "no",
    "yes",
    "ok",
    "done",
    "met",
    "true",
    "false",
    "tbd",
    "todo",
    "unknown",
    "command",
    "confirm",
    "string",
    "not applicable",
    "not needed",
    "not required",
    "no command",
    "no command needed",
    "none needed",
    "none required",
];
/// No program has these names, with their capital.
const SENTENCE_STARTS: &[&str] =
    &["All", "Check", "Confirm", "Ensure", "I", "It", "No", "None", "Not", "Run", "The", "There", "This", "Verify"];

/// Why a command cannot confirm a goal, in words for the judge.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unfit {
    #[error("it is not a command")]
    NoCommand,
    #[error("it is longer than {MAX_COMMAND_BYTES} bytes")]
    TooLong,
    #[error("it is not valid shell")]
    Invalid,
    #[error("its exit status does not depend on whether the goal holds")]
    CannotFail,
    #[error("`{0}` hides a failure")]
    HidesFailure(String),
    #[error("`{0}` changes things, and the command may only observe")]
    Changes(String),
}

/// A bash script that does what the command does, and exits 0 only if no part of a pipe or list failed.
pub(crate) fn harden(command: &str) -> Result<String, Unfit> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err(Unfit::TooLong);
    }
    let command = command.replace("\r\n", "\n");
    let command = without_markdown(&command);
    if is_placeholder(command) {
        return Err(Unfit::NoCommand);
    }
    let list = shell::parse(command).filter(|_| !command.contains('\0')).ok_or(Unfit::Invalid)?;
    if let Some(change) = effects::first_change(&list) {
        return Err(Unfit::Changes(one_line(&change, 60)));
    }
    let script = rewrite::script(command, &list)?;
    if status::depends_on_the_world(&list) { Ok(script) } else { Err(Unfit::CannotFail) }
}

/// Takes off a code fence, backticks or a `$` prompt.
fn without_markdown(command: &str) -> &str {
    let command = command.trim();
    let fenced = command.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let fenced = fenced.map(|code| code.split_once('\n').map_or(code, |(_language, code)| code));
    let inline = || command.strip_prefix('`')?.strip_suffix('`').filter(|code| !code.contains('`'));
    let command = fenced.or_else(inline).unwrap_or(command).trim();
    command.strip_prefix("$ ").unwrap_or(command)
}

fn is_placeholder(command: &str) -> bool {
    let bare = command.trim_matches(|c: char| !c.is_alphanumeric() && c != '/').to_lowercase();
    let first_word = command.split([' ', ',']).next().unwrap_or_default();
    bare.is_empty() || PLACEHOLDERS.contains(&bare.as_str()) || SENTENCE_STARTS.contains(&first_word)
}
