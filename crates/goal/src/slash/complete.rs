//! Completes a slash command as it is typed.

use super::{COMMANDS, flags};

const WORDS: &[(&str, &str, &str)] = &[
    ("goal", "status", "Show the goal and what it has spent"),
    ("goal", "pause", "Stop continuing, and keep the goal"),
    ("goal", "resume", "Carry on, with new budgets if you give any"),
    ("goal", "clear", "Drop the goal"),
    ("goal", "edit", "Put the goal in the composer"),
    ("goal", "--edit", "Change text, checks or budgets, and keep the rest"),
    ("subgoal", "list", "List the subgoals"),
    ("subgoal", "remove", "Remove subgoal N"),
    ("subgoal", "clear", "Remove all subgoals"),
    ("loop", "list", "List the loops"),
    ("loop", "clear", "End all loops"),
];

/// Replacements for the last word, each with a description.
pub fn complete(before_cursor: &str) -> Vec<(String, String)> {
    let text = before_cursor.trim_start();
    if !text.starts_with('/') {
        return Vec::new();
    }
    let (before, word) = text.rsplit_once(char::is_whitespace).unwrap_or(("", text));
    let mut candidates: Vec<(String, String)> = match super::split(before) {
        Some((command, argument)) => arguments(&command, argument, word),
        None if before.is_empty() => {
            COMMANDS.iter().map(|entry| (format!("/{}", entry.name), entry.description.into())).collect()
        }
        None => Vec::new(),
    };
    let word = word.to_ascii_lowercase();
    candidates.retain(|(candidate, _)| candidate.starts_with(&word));
    candidates
}

fn arguments(command: &str, argument: &str, word: &str) -> Vec<(String, String)> {
    let words = WORDS.iter().filter(|(owner, ..)| *owner == command && argument.is_empty());
    let mut candidates: Vec<_> = words.map(|&(_, word, description)| (word.into(), description.into())).collect();
    if command != "goal" {
        return candidates;
    }
    let describe = |help: Option<&clap::builder::StyledStr>| help.map(ToString::to_string).unwrap_or_default();
    let previous = argument.split_whitespace().next_back().and_then(|word| flags::named(word.strip_prefix("--")?));
    if let Some(flag) = previous.filter(|flag| flag.get_action().takes_values() && !word.starts_with('-')) {
        return flag
            .get_possible_values()
            .iter()
            .map(|value| (value.get_name().into(), describe(value.get_help())))
            .collect();
    }
    if word.starts_with('-') {
        let resumes = argument == "resume" || argument.starts_with("resume -");
        let offered = flags::all().filter(|flag| !resumes || flags::is_budget(flags::name(flag)));
        candidates.extend(offered.map(|flag| (format!("--{}", flags::name(flag)), describe(flag.get_help()))));
    }
    candidates
}
