//! The command line.

use std::path::PathBuf;

use attain_protocol::{BudgetFlags, GoalFlags, SessionFlags, quantity};
use clap::{Args, Parser, Subcommand};

pub(crate) const EXIT_CODES: &str = "Exit codes of run and resume: 0 met, 1 could not start, 2 wrong usage, 3 exhausted, \
    4 stalled, 5 blocked, 6 impossible, 7 failed, 8 paused or cleared, 128+signal interrupted.";

/// Keeps a coding agent working until an outcome is shown to hold.
///
/// With no command, opens the terminal interface in the current folder.
#[derive(Parser)]
#[command(name = "attain", version, after_help = EXIT_CODES, override_usage = "attain [OPTIONS] [SESSION]\n       attain [-C DIR] <COMMAND>")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    /// Work as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 900, value_hint = clap::ValueHint::DirPath)]
    pub(crate) folder: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) screen: Screen,
}

#[derive(Args, Default, PartialEq)]
pub(crate) struct Screen {
    /// The session to open
    pub(crate) session: Option<String>,
    #[arg(hide = true)]
    pub(crate) unquoted: Vec<String>,
    /// Open this folder's latest session
    #[arg(short = 'c', long = "continue", conflicts_with = "session")]
    pub(crate) latest: bool,
    #[command(flatten)]
    pub(crate) flags: SessionFlags,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Work on one goal, without a screen, until it stops
    #[command(after_help = EXIT_CODES)]
    Run(Box<Run>),
    /// Carry on a stopped goal
    #[command(after_help = EXIT_CODES)]
    Resume(Box<Resume>),
    /// Show a session's goal as it stands
    Status(Target),
    /// Show every event of a session
    Log(Target),
    /// Show a goal's outcome with its proof and diff, as Markdown
    Report(Target),
    /// Put files and conversation back to before the last turn
    Undo(Undo),
    /// List sessions, or delete them
    Sessions(Sessions),
    /// Show spend by day, model and purpose
    Usage(Usage),
    /// Give a message or slash command to a session, whichever process runs it
    Send(Send),
    /// Have the agent propose a checkable goal, for your approval
    Draft(Box<Draft>),
    /// Serve an editor over the Agent Client Protocol, on standard input and output
    Acp(Box<SessionFlags>),
    /// Serve the web interface and the HTTP API, on this machine alone
    Serve(Box<crate::serve::Serve>),
    /// Connect a chat account to `attain serve`, with a QR code
    Login { service: crate::login::Service },
    /// Show what is set up and what is missing
    Doctor {
        /// First make the list of sessions and the usage figures anew from the sessions' logs
        #[arg(long)]
        rebuild: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Trust this folder's .attain/config.json as it now reads
    Trust(Output),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Output {
    /// Print JSON, one object a line
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct Target {
    /// A session's id, or its start [default: this folder's latest]
    pub(crate) session: Option<String>,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Run {
    /// The outcome, as one quoted argument
    #[arg(required_unless_present = "file")]
    pub(crate) goal: Option<String>,
    #[arg(hide = true)]
    pub(crate) unquoted: Vec<String>,
    /// Read the goal from a file, or from standard input with -
    #[arg(short, long, conflicts_with = "goal")]
    pub(crate) file: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) output: Output,
    #[command(flatten)]
    pub(crate) flags: GoalFlags,
    #[command(flatten)]
    pub(crate) session: SessionFlags,
}

#[derive(Args)]
pub(crate) struct Resume {
    #[command(flatten)]
    pub(crate) target: Target,
    /// Your answer to the goal's question, or anything else that the agent should know
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) message: Option<String>,
    #[command(flatten)]
    pub(crate) budgets: BudgetFlags,
    #[command(flatten)]
    pub(crate) session: SessionFlags,
}

#[derive(Args)]
pub(crate) struct Undo {
    #[command(flatten)]
    pub(crate) target: Target,
    /// How many turns to take back
    #[arg(short = 'n', long, value_name = "N", default_value = "1", value_parser = quantity::count)]
    pub(crate) turns: u32,
    /// Take back the last undo instead
    #[arg(long, conflicts_with = "turns")]
    pub(crate) redo: bool,
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Sessions {
    #[command(subcommand)]
    pub(crate) action: Option<SessionsAction>,
    /// List only this folder's
    #[arg(long)]
    pub(crate) here: bool,
    /// List this many at most
    #[arg(short = 'n', long, value_name = "N", default_value = "30", value_parser = quantity::count)]
    pub(crate) limit: u32,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Subcommand)]
pub(crate) enum SessionsAction {
    /// Delete sessions, with their logs and tool output
    Rm {
        #[arg(required = true, value_name = "SESSION")]
        sessions: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
pub(crate) struct Usage {
    /// How far back to look, today included
    #[arg(long, value_name = "N", default_value = "30", value_parser = quantity::count)]
    pub(crate) days: u32,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Send {
    /// A session's id, or its start
    pub(crate) session: String,
    /// A message, or a slash command such as "/goal pause"
    pub(crate) text: String,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Draft {
    /// What you want, however vague
    pub(crate) wish: String,
    #[command(flatten)]
    pub(crate) output: Output,
    #[command(flatten)]
    pub(crate) session: SessionFlags,
}
