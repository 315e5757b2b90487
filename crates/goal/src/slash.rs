//! Reads slash commands.

mod complete;
pub(crate) mod flags;
mod render;
pub(crate) mod scan;
mod schedule;
#[cfg(test)]
mod tests;

use attain_protocol::text::one_line;
use attain_protocol::{BudgetFlags, Decision, GoalFlags, SlashCommand, quantity};
pub use complete::complete;
pub use render::{edit_command, goal_command};
use schedule::{MAX_LOOP_S, MIN_LOOP_S};

const fn entry(name: &'static str, arguments: &'static str, description: &'static str) -> SlashCommand {
    SlashCommand { name, arguments, description }
}

pub const COMMANDS: &[SlashCommand] = &[
    entry("goal", "[TEXT [flags] | pause | resume | clear | --edit]", "Work until TEXT holds, or show the goal"),
    entry("subgoal", "[TEXT | remove N | clear]", "Add a condition to the goal, or list them"),
    entry("draft", "TEXT", "Have a checkable goal proposed"),
    entry("diff", "", "Show the changes"),
    entry("undo", "[N]", "Take back the last N turns"),
    entry("redo", "", "Take back the last undo"),
    entry("retry", "", "Take back the last turn and run it again"),
    entry("loop", "[[INTERVAL] PROMPT | list | clear]", "Repeat a prompt or command, every 10 minutes by default"),
    entry("model", "[PROVIDER:MODEL]", "Show or change the model"),
    entry("compact", "", "Summarise the conversation to make room"),
    entry("clear", "", "Start a new conversation, dropping the goal"),
    entry("allow", "[always]", "Approve what the agent asks to do"),
    entry("deny", "", "Refuse what the agent asks to do"),
    entry("help", "", "List the commands"),
];

/// Whether the text is meant as a slash command, well-formed or not, rather than as a message.
pub fn is_command(text: &str) -> bool {
    !matches!(parse(text), Ok(None))
}

/// So that "/tmp is full" is a message.
const ROOT_FOLDERS: &[&str] = &[
    "app", "bin", "boot", "data", "dev", "etc", "home", "lib", "mnt", "opt", "proc", "root", "run", "srv", "sys",
    "tmp", "usr", "var",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Goal(GoalCommand),
    Subgoal(SubgoalCommand),
    Diff,
    Undo(u32),
    Redo,
    Retry,
    Clear,
    Compact,
    Model(Option<String>),
    Loop(LoopCommand),
    Draft(String),
    Decide(Decision),
    Help,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GoalCommand {
    Set {
        text: String,
        flags: Box<GoalFlags>,
    },
    Status,
    Pause,
    Resume(BudgetFlags),
    Clear,
    Edit {
        text: Option<String>,
        flags: Box<GoalFlags>,
    },
    /// Puts the goal in the composer, for editing.
    Offer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SubgoalCommand {
    List,
    Add(String),
    /// Counted from 1.
    Remove(usize),
    Clear,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LoopCommand {
    Set { every_s: u64, text: String },
    List,
    Clear,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SlashError {
    #[error("there is no /{typed}; {} To send it as a message, put it in quotes", .meant.map_or("/help lists the commands.".into(), |it| format!("did you mean /{it}?")))]
    Unknown { typed: String, meant: Option<&'static str> },
    #[error("usage: /{} {}", .0.name, if .0.arguments.is_empty() { "(with nothing after it)" } else { .0.arguments })]
    Usage(SlashCommand),
    #[error("`{typed}` is not a flag; write --{meant}, with two plain hyphens, or put it in quotes to keep it as text")]
    NearMiss { typed: String, meant: &'static str },
    #[error("{0}. To keep a flag as text, put it in quotes")]
    Flag(String),
    #[error("the quote after --{0} is never closed")]
    UnclosedQuote(String),
    #[error("give the goal's text too, or change the current goal with /goal --edit and these flags")]
    NoText,
    #[error("/goal resume takes only budgets; change the rest with /goal --edit")]
    ResumeFlags,
    #[error("/goal {0} takes no flags")]
    UnusedFlags(String),
    #[error("give the subgoal's number, from 1, as in /subgoal remove 2")]
    SubgoalNumber,
    #[error("give an interval from {} to {}", quantity::show_seconds(MIN_LOOP_S), quantity::show_seconds(MAX_LOOP_S))]
    Interval,
    #[error("a loop cannot run /loop")]
    NestedLoop,
}

/// The command that the text is, or `None` for an ordinary message.
pub fn parse(text: &str) -> Result<Option<Command>, SlashError> {
    let Some((name, argument)) = split(text) else { return Ok(None) };
    let Some(&entry) = COMMANDS.iter().find(|entry| entry.name == name) else {
        if ROOT_FOLDERS.contains(&name.as_str()) {
            return Ok(None);
        }
        return Err(SlashError::Unknown { meant: meant(&name), typed: name });
    };
    let usage = SlashError::Usage(entry);
    Ok(Some(match (entry.name, argument) {
        ("goal", "help" | "--help" | "-h") | ("help", _) => Command::Help,
        ("goal", _) => Command::Goal(goal(argument)?),
        ("subgoal", _) => Command::Subgoal(subgoal(argument)?),
        ("loop", _) => Command::Loop(schedule::parse(argument, usage)?),
        ("draft", text) if !text.is_empty() => Command::Draft(scan::unquoted(text).to_owned()),
        ("undo", "") => Command::Undo(1),
        ("undo", turns) => Command::Undo(quantity::count(turns).map_err(|_| usage)?),
        ("model", "") => Command::Model(None),
        ("model", model) if !model.contains(char::is_whitespace) => Command::Model(Some(model.to_owned())),
        ("allow", "") => Command::Decide(Decision::Allow),
        ("allow", "always") => Command::Decide(Decision::Always),
        ("deny", "") => Command::Decide(Decision::Deny),
        ("diff", "") => Command::Diff,
        ("redo", "") => Command::Redo,
        ("retry", "") => Command::Retry,
        ("clear", "") => Command::Clear,
        ("compact", "") => Command::Compact,
        _ => return Err(usage),
    }))
}

/// The command that a slip of the hand, or a habit from another agent, stands for.
fn meant(typed: &str) -> Option<&'static str> {
    match typed {
        "status" | "cost" | "usage" => Some("goal status"),
        "resume" | "continue" => Some("goal resume"),
        "pause" | "stop" => Some("goal pause"),
        "rewind" => Some("undo"),
        _ => {
            let likeness = COMMANDS.iter().map(|entry| (strsim::jaro_winkler(typed, entry.name), entry.name));
            likeness.filter(|(likeness, _)| *likeness > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
        }
    }
}

/// The name, in lower case, and the argument of what has the form of a command.
fn split(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start_matches('\u{FEFF}').trim().strip_prefix('/')?;
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let is_name = (1..=32).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    is_name.then(|| (name.to_ascii_lowercase(), argument.trim_start()))
}

fn goal(argument: &str) -> Result<GoalCommand, SlashError> {
    let (text, flags) = flags::extract(argument)?;
    let has_flags = flags != GoalFlags::default();
    let flags = Box::new(flags);
    if let Some(text) = without_edit_flag(&text).or(text.eq_ignore_ascii_case("edit").then_some("")) {
        let text = (!text.is_empty()).then(|| scan::unquoted(text).to_owned());
        return Ok(if text.is_none() && !has_flags { GoalCommand::Offer } else { GoalCommand::Edit { text, flags } });
    }
    let command = match text.to_ascii_lowercase().as_str() {
        "" if has_flags => return Err(SlashError::NoText),
        "" | "status" => GoalCommand::Status,
        "pause" => GoalCommand::Pause,
        "clear" | "stop" | "off" | "cancel" | "reset" | "none" => GoalCommand::Clear,
        "resume" => {
            let only_budgets = GoalFlags { budgets: flags.budgets.clone(), ..GoalFlags::default() };
            return if *flags == only_budgets {
                Ok(GoalCommand::Resume(flags.budgets))
            } else {
                Err(SlashError::ResumeFlags)
            };
        }
        _ => return Ok(GoalCommand::Set { text: scan::unquoted(&text).to_owned(), flags }),
    };
    if has_flags { Err(SlashError::UnusedFlags(one_line(&text, 20))) } else { Ok(command) }
}

/// What follows a leading `--edit`, also as a phone writes it.
fn without_edit_flag(text: &str) -> Option<&str> {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    matches!(first, "--edit" | "—edit" | "–edit").then(|| rest.trim_start())
}

fn subgoal(argument: &str) -> Result<SubgoalCommand, SlashError> {
    let lowercase = argument.to_ascii_lowercase();
    Ok(match lowercase.split_whitespace().take(3).collect::<Vec<_>>().as_slice() {
        [] | ["list"] => SubgoalCommand::List,
        ["clear"] => SubgoalCommand::Clear,
        ["remove"] => return Err(SlashError::SubgoalNumber),
        ["remove", number] if !number.contains(char::is_alphabetic) => {
            let number = quantity::count(number.trim_start_matches('#')).map_err(|_| SlashError::SubgoalNumber)?;
            SubgoalCommand::Remove(number as usize)
        }
        _ => SubgoalCommand::Add(scan::unquoted(argument).to_owned()),
    })
}
