//! A goal's outcome with its proof and diff.

mod markdown;

use attain_goal::{ControlError, Engine, Policy};
use attain_protocol::{Event, Milestone, Record, Report, SessionId, Timestamp};
use attain_snapshot::{Rules, Snapshots};

pub use self::markdown::markdown;
use crate::workshop::blocking;
use crate::{Attain, Error, Redactor};

pub(crate) const MAX_DIFF_BYTES: usize = 1 << 20;

impl Attain {
    /// Of the session's latest goal. A report is made to be passed on, so its secrets are redacted.
    pub async fn report(&self, id: &SessionId) -> Result<Report, Error> {
        let (attain, id) = (self.clone(), id.clone());
        blocking(move || attain.compile_report(&id)).await
    }

    fn compile_report(&self, id: &SessionId) -> Result<Report, Error> {
        let summary = self.summary(id)?;
        let outline = self.0.store.outline(id)?;
        let start = outline.iter().rposition(|record| matches!(record.event, Event::GoalSet { .. }));
        let records = &outline[start.ok_or(ControlError::NoGoal)?..];
        let mut engine = Engine::new(id.clone(), Policy::default());
        outline.iter().for_each(|record| engine.apply(record));
        let (goal, status) = engine.goal().zip(summary.goal_at(Timestamp::now())).ok_or(ControlError::NoGoal)?;
        let mut report = Report {
            status,
            reply: goal.last_reply.clone(),
            commands: goal.checks.clone(),
            timeline: Vec::new(),
            changes: Vec::new(),
            commits: Vec::new(),
            left_out: Vec::new(),
            diff: String::new(),
        };
        trace(&mut report, records);
        if let Some(from) = goal.baseline.as_ref().map(|baseline| baseline.tree.clone()) {
            let snapshots = Snapshots::new(&self.0.dirs.data, &summary.folder);
            // After a crash or an undo, the goal's last scan is not how it left the files.
            let is_outdated = goal.outcome().is_some() && goal.resumed_from.is_none() && summary.folder.is_dir();
            let to = match goal.scan.as_ref().filter(|_| !is_outdated) {
                Some(scan) => scan.tree.clone(),
                None => snapshots.scan(Rules::Of(&from), &goal.spec.protect)?.tree,
            };
            (report.changes, report.left_out) = (snapshots.changes(&from, &to)?, snapshots.left_out(&to)?);
            report.diff = snapshots.diff(&from, &to, None, MAX_DIFF_BYTES)?;
        }
        redact(&mut report, &self.session_redactor(id, &summary.folder));
        Ok(report)
    }
}

fn redact(report: &mut Report, redactor: &Redactor) {
    let Report { status, reply, commands, timeline, commits, diff, changes: _, left_out: _ } = report;
    let mut texts = vec![diff, reply, &mut status.goal, &mut status.reason];
    texts.extend([&mut status.subgoals, &mut status.checks, &mut status.notes].into_iter().flatten());
    texts.extend(status.proof.iter_mut().flat_map(|proof| &mut proof.commands));
    texts.extend(commands.iter_mut().flat_map(|result| [&mut result.command, &mut result.output]));
    texts.extend(commits.iter_mut().map(|commit| &mut commit.subject));
    for Milestone { evaluation, .. } in timeline {
        texts.extend([&mut evaluation.reason, &mut evaluation.detail]);
        texts.extend(evaluation.proof.iter_mut().flat_map(|proof| &mut proof.commands));
    }
    texts.into_iter().for_each(|text| *text = redactor.redact(text).into_owned());
}

/// Adds what only the goal's events tell.
fn trace(report: &mut Report, records: &[Record]) {
    let (mut tokens, mut cost_usd, mut confirmation, mut is_active) = (0, Some(0.0), None, true);
    for Record { event, at, .. } in records {
        match event {
            Event::GoalStopped(_) => is_active = false,
            Event::GoalResumed { .. } => is_active = true,
            Event::Spent(spend) if is_active && spend.usage.tokens() > 0 => {
                tokens = spend.usage.tokens().saturating_add(tokens);
                cost_usd = cost_usd.zip(spend.cost_usd).map(|(sum, cost)| sum + cost);
            }
            Event::RunStarted { .. } if is_active => confirmation = None,
            Event::Undone { .. } => confirmation = None,
            Event::Confirmed { result, .. } => confirmation = Some(result),
            Event::Evaluated(evaluation) => {
                report.timeline.push(Milestone { at: *at, evaluation: evaluation.clone(), tokens, cost_usd })
            }
            Event::Surveyed { commits, .. } => report.commits.clone_from(commits),
            _ => {}
        }
    }
    report.commands.extend(confirmation.cloned());
}
