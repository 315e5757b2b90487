//! Shows a session's work until it stops.

use std::io::{self, IsTerminal};

use attain_protocol::quantity::show_count;
use attain_protocol::text::{lines, one_line};
use attain_protocol::{Event, GoalStatus, Outcome, Proposal, Record, RunEnd, Seq, SessionId, Timestamp, Update};
use attain_session::{Attain, Error};
use tokio::sync::watch;

use crate::args::Output;
use crate::print::{self, DIM};
use crate::progress::{Detail, Progress};
use crate::signals::{SIGINT, SIGNALLED, Signals};

const SIGPIPE: u8 = 13;
const FAILED: u8 = 7;

pub(crate) struct Follower<'a> {
    attain: &'a Attain,
    id: SessionId,
    output: Output,
    signal: watch::Receiver<Option<u8>>,
    progress: Progress,
    position: Seq,
    reply: String,
    /// The files that the goal changed, and its commits.
    work: String,
    /// Held back, since it is the last line.
    stop: Option<Record>,
    has_goal: bool,
    has_failed: bool,
    /// Held back, for `attain draft` to take and print in its own way.
    pub(crate) proposal: Option<Proposal>,
}

impl<'a> Follower<'a> {
    pub(crate) fn new(attain: &'a Attain, id: &SessionId, output: Output, signals: Signals) -> Self {
        let progress = Progress::new(anstream::stderr(), Detail::Brief);
        Self {
            attain,
            id: id.clone(),
            output,
            signal: signals.close_on_first(attain.clone()),
            progress,
            position: 0,
            reply: String::new(),
            work: String::new(),
            stop: None,
            has_goal: false,
            has_failed: false,
            proposal: None,
        }
    }

    /// Follows the work that began after `position` to its end, closes the session, and gives the exit code.
    pub(crate) async fn see_through(mut self, position: Seq) -> anyhow::Result<u8> {
        let followed = self.until_idle(position).await;
        self.attain.close(&self.id).await;
        for record in self.attain.records(&self.id, self.position, usize::MAX).unwrap_or_default() {
            self.show(record).ok();
        }
        let signal = match followed {
            Ok(signal) => self.signal.borrow().or(signal),
            Err(Error::Broken(cause)) if self.stop.is_none() => return self.broken(cause),
            Err(Error::Broken(_)) => None,
            Err(error) => return Err(error.into()),
        };
        let outcome = self.conclude();
        Ok(match outcome {
            Some(Outcome::Met) => 0,
            Some(Outcome::Exhausted) => 3,
            Some(Outcome::Stalled) => 4,
            Some(Outcome::Blocked) => 5,
            Some(Outcome::Impossible) => 6,
            Some(Outcome::Failed) => FAILED,
            Some(Outcome::Paused | Outcome::Cleared) => 8,
            Some(Outcome::Interrupted) => SIGNALLED + signal.unwrap_or(SIGINT),
            None => signal.map_or(if self.has_failed { FAILED } else { 0 }, |signal| SIGNALLED + signal),
        })
    }

    /// Gives the signal, if one came first.
    pub(crate) async fn until_idle(&mut self, position: Seq) -> Result<Option<u8>, Error> {
        self.position = position;
        let mut updates = self.attain.subscribe(&self.id, position);
        loop {
            let update = tokio::select! {
                update = updates.next() => update?,
                signal = self.signal.wait_for(Option::is_some) => return Ok(signal.ok().and_then(|signal| *signal)),
            };
            // Progress that cannot be shown is no reason to stop the work.
            match update {
                Update::Record(record) => {
                    let is_idle = record.event == Event::Idle;
                    if self.show((*record).clone()).is_err() {
                        return Ok(Some(SIGPIPE));
                    }
                    let was_told_to_stop =
                        self.status().is_some_and(|it| matches!(it.outcome, Some(Outcome::Paused | Outcome::Cleared)));
                    if is_idle && !(was_told_to_stop && self.attain.has_active_goal(&self.id).await?) {
                        return Ok(None);
                    }
                }
                _ if self.output.json => {}
                Update::Delta(delta) => self.progress.delta(&delta).unwrap_or_default(),
                Update::Summary(summary) => self.progress.activity(&summary.activity).unwrap_or_default(),
            }
        }
    }

    /// Fails where the reader of the JSON is gone.
    fn show(&mut self, record: Record) -> io::Result<()> {
        self.position = record.seq;
        match &record.event {
            Event::RunStarted { .. } => self.reply.clear(),
            Event::Replied(reply) if !reply.text.trim().is_empty() => self.reply.clone_from(&reply.text),
            Event::GoalSet { .. } | Event::GoalResumed { .. } if !self.has_goal => self.has_goal = true,
            Event::RunEnded { end: RunEnd::Failed(_) } => self.has_failed = true,
            Event::Surveyed { changed, commits, .. } => self.work = describe_work(changed, commits.len()),
            Event::ErrandEnded { proposal } => self.proposal.clone_from(proposal),
            Event::GoalSet { .. } | Event::GoalResumed { .. } | Event::GoalStopped(_) => {
                self.stop.take().map(|earlier| self.emit(&earlier)).transpose()?;
            }
            _ => {}
        }
        if matches!(record.event, Event::GoalStopped(_)) {
            self.stop = Some(record);
            return Ok(());
        }
        self.emit(&record)
    }

    fn emit(&mut self, record: &Record) -> io::Result<()> {
        if self.output.json {
            return print::json(record);
        }
        match &record.event {
            // The goal's stop is about to give the same cause.
            Event::RunEnded { end: RunEnd::Failed(_) } if self.has_goal => {}
            Event::ErrandEnded { proposal: Some(_) } => {}
            event => self.progress.event(event).unwrap_or_default(),
        }
        Ok(())
    }

    fn status(&self) -> Option<&GoalStatus> {
        if let Event::GoalStopped(status) = &self.stop.as_ref()?.event { Some(status) } else { None }
    }

    /// Prints the final reply or proposal, and the short report.
    fn conclude(&mut self) -> Option<Outcome> {
        let is_on_screen_already = io::stdout().is_terminal() && io::stderr().is_terminal();
        if !(self.output.json || self.reply.is_empty() || is_on_screen_already) {
            print::line(&self.reply).ok();
        }
        if let Some(proposal) = self.proposal.take().filter(|_| !self.output.json) {
            print::line(&proposal.command).ok();
        }
        let (outcome, stop) = (self.status()?.outcome?, self.stop.take()?);
        self.emit(&stop).ok();
        if !self.output.json {
            self.progress.indented(anstyle::Style::new(), &self.work).ok();
            self.progress.indented(DIM, &next_step(outcome, &self.id)).ok();
        }
        Some(outcome)
    }

    /// The log can take no more, so this stop is told and not stored.
    fn broken(&mut self, cause: String) -> anyhow::Result<u8> {
        let Some(status) = self.attain.summary(&self.id)?.goal else { return Err(Error::Broken(cause).into()) };
        let status = GoalStatus { outcome: Some(Outcome::Failed), reason: cause, ..status };
        self.stop =
            Some(Record { event: Event::GoalStopped(Box::new(status)), seq: self.position, at: Timestamp::now() });
        self.conclude();
        Ok(FAILED)
    }
}

fn describe_work((count, paths): &(u64, Vec<String>), commits: usize) -> String {
    let more = (*count > paths.len() as u64).then(|| "…".to_owned());
    let names: Vec<String> = paths.iter().map(|path| one_line(path, 80)).chain(more).collect();
    let files = (*count > 0).then(|| format!("Changed {}: {}", show_count(*count, "file"), names.join(", ")));
    let commits = (commits > 0).then(|| format!("Made {}", show_count(commits as u64, "commit")));
    lines(files.into_iter().chain(commits))
}

fn next_step(outcome: Outcome, id: &SessionId) -> String {
    match outcome {
        Outcome::Met | Outcome::Impossible | Outcome::Cleared => format!("Full report: attain report {id}"),
        Outcome::Blocked => format!("To answer: attain resume {id} --message \"…\""),
        Outcome::Exhausted => {
            format!("To go on with as much again, or with a higher total as a flag: attain resume {id}")
        }
        Outcome::Stalled => format!("To try again, with a hint: attain resume {id} --message \"…\""),
        Outcome::Failed | Outcome::Paused | Outcome::Interrupted => format!("To go on: attain resume {id}"),
    }
}
