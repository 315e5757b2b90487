//! `attain` with no command.

use std::io::{self, IsTerminal};
use std::path::Path;

use attain_protocol::SessionId;
use attain_session::{Attain, Error};
use clap::CommandFactory;

use crate::args::{Cli, Screen};
use crate::signals::{SIGNALLED, Signals};

const NO_TERMINAL: &str = "The terminal interface needs a terminal for its input and output. \
    In a script or a pipe, use `attain run GOAL`; `attain --help` lists the other commands.";

pub(crate) async fn open(
    attain: &Attain,
    folder: &Path,
    Screen { session, unquoted, latest, flags }: Screen,
) -> anyhow::Result<u8> {
    if !unquoted.is_empty() || session.as_deref().is_some_and(|name| name.contains(char::is_whitespace)) {
        let advice =
            "That is no command or session. To work on a goal, use `attain run GOAL`, or `attain` and `/goal`.";
        return Err(Error::Usage(advice.into()).into());
    }
    let session = (latest || session.is_some()).then(|| find(attain, session.as_deref(), folder)).transpose()?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || attain.env().get("TERM") == Some("dumb") {
        return Err(Error::Usage(NO_TERMINAL.into()).into());
    }
    let mut signals = Signals::listen()?;
    let signal = attain_tui::run(attain, folder, session, &flags, signals.next()).await?;
    signals.unless_hurried(attain.shutdown()).await;
    Ok(signal.map_or(0, |signal| SIGNALLED + signal))
}

/// A name that is no session's may be a mistyped command.
fn find(attain: &Attain, name: Option<&str>, folder: &Path) -> Result<SessionId, Error> {
    attain.find(name, folder).map_err(|error| {
        let (attain, name) = (Cli::command(), name.unwrap_or_default());
        let mut commands = attain.get_subcommands().map(|command| command.get_name());
        match commands.find(|command| error.is_not_found() && strsim::osa_distance(command, name) <= 1) {
            Some(meant) => Error::Usage(format!("`{name}` is no command or session. Did you mean `attain {meant}`?")),
            None => error,
        }
    })
}
