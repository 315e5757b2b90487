//! `attain` with no command.

use std::io::{self, IsTerminal};
use std::path::Path;

use attain_session::{Attain, Error};

use crate::args::Screen;
use crate::signals::{SIGNALLED, Signals};

const NO_TERMINAL: &str = "The terminal interface needs a terminal for its input and output. \
    In a script or a pipe, use `attain run GOAL`; `attain --help` lists the other commands.";

pub(crate) async fn open(
    attain: &Attain,
    folder: &Path,
    Screen { session, latest, flags }: Screen,
) -> anyhow::Result<u8> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || attain.env().get("TERM") == Some("dumb") {
        return Err(Error::Usage(NO_TERMINAL.into()).into());
    }
    if session.as_deref().is_some_and(|name| name.contains(char::is_whitespace)) {
        let advice = "That is not a session's id. To work on a goal, use `attain run GOAL`, or `attain` and `/goal`.";
        return Err(Error::Usage(advice.into()).into());
    }
    let session = (latest || session.is_some()).then(|| attain.find(session.as_deref(), folder)).transpose()?;
    let mut signals = Signals::listen()?;
    let signal = attain_tui::run(attain, folder, session, &flags, signals.next()).await?;
    signals.unless_hurried(attain.shutdown()).await;
    Ok(signal.map_or(0, |signal| SIGNALLED + signal))
}
