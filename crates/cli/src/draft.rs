//! `attain draft`: a proposed goal runs only once the user has approved it.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use attain_protocol::{Answer, Input, Proposal};
use attain_session::{Attain, Error};

use crate::args::Draft;
use crate::follow::Follower;
use crate::print;
use crate::signals::{SIGNALLED, Signals};

pub(crate) async fn draft(
    attain: &Attain,
    folder: &Path,
    Draft { wish, output, session }: Draft,
) -> anyhow::Result<u8> {
    let id = attain.create(folder, &session).await?;
    let mut follower = Follower::new(attain, &id, output, Signals::listen()?);
    let Answer::Turn { after } = attain.send(&id, Input::text(format!("/draft {wish}"))).await? else { return Ok(0) };
    if let Some(signal) = follower.until_idle(after).await? {
        return Ok(SIGNALLED + signal);
    }
    let proposal = follower.proposal.take().ok_or_else(|| Error::Refused("No goal was drafted.".into()))?;
    if output.json {
        return Ok(print::json(&proposal).map(|()| 0)?);
    }
    print::line(&run_command(&proposal)?)?;
    if !io::stdin().is_terminal() {
        return Ok(0);
    }
    let mut signals = Signals::listen()?;
    tokio::select! {
        approved = is_approved() => if !approved? { return Ok(0) },
        signal = signals.next() => {
            writeln!(io::stderr()).ok();
            return Ok(SIGNALLED + signal);
        }
    }
    match attain.send(&id, Input::text(proposal.command)).await? {
        Answer::Turn { after } => follower.see_through(after).await,
        answer => Ok(print::answer(&answer, output).map(|()| 0)?),
    }
}

fn run_command(Proposal { goal, checks, protect, .. }: &Proposal) -> Result<String, shlex::QuoteError> {
    let checks = checks.iter().flat_map(|check| ["--check", check]);
    let protect = protect.iter().flat_map(|glob| ["--protect", glob]);
    let flags: Vec<&str> = checks.chain(protect).collect();
    // A goal that begins with a dash would be read as a flag.
    let words = if goal.starts_with('-') { [flags, vec!["--", goal]] } else { [vec![goal.as_str()], flags] };
    shlex::try_join(["attain", "run"].into_iter().chain(words.concat()))
}

async fn is_approved() -> anyhow::Result<bool> {
    write!(io::stderr(), "Start this goal? [y/N] ")?;
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(matches!(line.unwrap_or_default().trim().to_lowercase().as_str(), "y" | "yes"))
}
