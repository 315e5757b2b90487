//! The commands that give a session input.

use std::path::Path;

use attain_protocol::{Answer, Input, SessionId};
use attain_session::{Attain, Error};

use crate::args::{Output, Resume, Run, Send, Undo};
use crate::follow::Follower;
use crate::signals::Signals;
use crate::{goal_file, print};

pub(crate) async fn run(attain: &Attain, folder: &Path, run: Run) -> anyhow::Result<u8> {
    if let Some(word) = run.unquoted.first() {
        let fix = r#"Quote the goal, and each check, as one argument: attain run "the tests pass" --check "make test""#;
        return Err(Error::Usage(format!("`{word}` is an argument too many. {fix}")).into());
    }
    if let Some(name) = run.goal.as_ref().filter(|it| !it.contains(char::is_whitespace) && folder.join(it).is_file()) {
        return Err(Error::Usage(format!("`{name}` is a file. To read the goal from it: attain run -f {name}")).into());
    }
    let text = match run.file {
        Some(file) => goal_file::read(folder, &file)?,
        None => run.goal.unwrap_or_default(),
    };
    let id = attain.create(folder, &run.session).await?;
    give(attain, &id, Input::Goal { text, flags: Box::new(run.flags) }, run.output).await
}

pub(crate) async fn resume(
    attain: &Attain,
    folder: &Path,
    Resume { target, message, budgets, session }: Resume,
) -> anyhow::Result<u8> {
    let id = attain.find(target.session.as_deref(), folder)?;
    attain.open(&id, &session).await?;
    give(attain, &id, Input::Resume { budgets, message }, target.output).await
}

/// Work that this starts in a session that nobody runs is run here, to its end.
pub(crate) async fn send(attain: &Attain, folder: &Path, Send { session, text, output }: Send) -> anyhow::Result<u8> {
    let id = attain.find(Some(&session), folder)?;
    let signals = Signals::listen()?;
    match attain.send(&id, Input::text(text)).await? {
        Answer::Turn { after } if attain.owned().contains(&id) => {
            Follower::new(attain, &id, output, signals).see_through(after).await
        }
        answer => Ok(print::answer(&answer, output).map(|()| 0)?),
    }
}

pub(crate) async fn undo(attain: &Attain, folder: &Path, Undo { target, turns, redo }: Undo) -> anyhow::Result<u8> {
    let id = attain.find(target.session.as_deref(), folder)?;
    give(attain, &id, Input::text(if redo { "/redo".to_owned() } else { format!("/undo {turns}") }), target.output)
        .await
}

async fn give(attain: &Attain, id: &SessionId, input: Input, output: Output) -> anyhow::Result<u8> {
    let signals = Signals::listen()?;
    match attain.send(id, input).await? {
        Answer::Turn { after } => Follower::new(attain, id, output, signals).see_through(after).await,
        answer => Ok(print::answer(&answer, output).map(|()| 0)?),
    }
}
