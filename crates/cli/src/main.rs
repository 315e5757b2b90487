//! The `attain` program: reads the command line and hands over to a front end.

mod acp;
mod args;
mod draft;
mod follow;
mod goal_file;
mod inspect;
mod lists;
mod login;
mod manual;
mod print;
mod progress;
mod screen;
mod serve;
mod signals;
mod work;

use std::path::Path;
use std::process::ExitCode;

use attain_session::{Attain, Attendance, Env, Error};
use clap::{CommandFactory, Parser};
use tokio::runtime::Builder;

use crate::args::{Cli, Command, Screen};

const COULD_NOT_START: u8 = 1;
const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    attain_session::supervise_if_asked();
    let ended = run(Cli::parse());
    ExitCode::from(ended.unwrap_or_else(|error| {
        // Whoever closed our output has read all that they want.
        if print::is_closed_pipe(&error) {
            return 0;
        }
        print::error(&error);
        if matches!(error.downcast_ref(), Some(Error::Usage(_))) { WRONG_USAGE } else { COULD_NOT_START }
    }))
}

fn run(Cli { command, folder, screen }: Cli) -> anyhow::Result<u8> {
    if command.is_some() && screen != Screen::default() {
        return Err(
            Error::Usage("Put the command first, and its flags after it: `attain run GOAL --model …`.".into()).into()
        );
    }
    let attendance = match command {
        Some(Command::Completions { shell }) => {
            return print::generated(|out| clap_complete::generate(shell, &mut Cli::command(), "attain", out));
        }
        Some(Command::Man) => {
            return print::generated(|out| manual::write(out).unwrap_or_default());
        }
        None | Some(Command::Acp(_) | Command::Serve(_)) => Attendance::Screen,
        Some(_) => Attendance::Nobody,
    };
    let runtime = match command {
        // These print from this thread, and a reader that stops reading must not hold up the session.
        Some(Command::Run(_) | Command::Resume(_) | Command::Send(_) | Command::Draft(_)) => {
            Builder::new_multi_thread().worker_threads(1).enable_all().build()?
        }
        _ => Builder::new_current_thread().enable_all().build()?,
    };
    let ended = runtime.block_on(async {
        let attain = Attain::new(Env::of_process(), std::env::current_exe()?, attendance)?;
        let ended = dispatch(&attain, folder.as_deref().unwrap_or(Path::new(".")), command, screen).await;
        attain.shutdown().await;
        ended
    });
    // A scan that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    ended
}

async fn dispatch(attain: &Attain, folder: &Path, command: Option<Command>, screen: Screen) -> anyhow::Result<u8> {
    match command {
        Some(Command::Run(run)) => work::run(attain, folder, *run).await,
        Some(Command::Resume(resume)) => work::resume(attain, folder, *resume).await,
        Some(Command::Send(send)) => work::send(attain, folder, send).await,
        Some(Command::Undo(undo)) => work::undo(attain, folder, undo).await,
        Some(Command::Draft(draft)) => draft::draft(attain, folder, *draft).await,
        Some(Command::Acp(flags)) => acp::serve(attain, &flags).await,
        Some(Command::Serve(serve)) => serve::serve(attain, folder, *serve).await,
        Some(Command::Login { service }) => login::login(attain, service).await,
        Some(Command::Status(target)) => inspect::status(attain, folder, &target),
        Some(Command::Log(target)) => inspect::log(attain, folder, &target),
        Some(Command::Report(target)) => inspect::report(attain, folder, &target).await,
        Some(Command::Doctor { rebuild, output }) => inspect::doctor(attain, folder, rebuild, output).await,
        Some(Command::Trust(output)) => inspect::trust(attain, folder, output),
        Some(Command::Sessions(sessions)) => lists::sessions(attain, folder, sessions).await,
        Some(Command::Usage(usage)) => lists::usage(attain, &usage),
        Some(Command::Completions { .. } | Command::Man) => Ok(0),
        None => screen::open(attain, folder, screen).await,
    }
}
