//! Shows and takes back what turns did.

use std::collections::{BTreeMap, BTreeSet};

use attain_protocol::quantity::show_count;
use attain_protocol::text::{at_most, bullets, paragraphs};
use attain_protocol::{Answer, BudgetFlags, ChangeKind, Event, Format, Halt, Prompt, Record, Source, TreeId};
use attain_snapshot::{Reverted, Rules};

use super::Driver;
use super::commands::toast;
use crate::Error;
use crate::history::{History, Run, unix_nanoseconds};
use crate::report::MAX_DIFF_BYTES;

const MAX_LISTED: usize = 50;

impl Driver {
    pub(super) async fn diff(&mut self) -> Result<Answer, Error> {
        let baseline = self.journal.state().engine.goal().and_then(|goal| goal.baseline.clone());
        let (title, from) = match baseline {
            Some(baseline) => ("Changes since the goal began", Some(baseline.tree)),
            None => {
                let first = self.journal.outline()?.into_iter().find_map(|record| match record.event {
                    Event::Checkpointed { tree, .. } => Some(tree),
                    _ => None,
                });
                ("Changes since the session began", first)
            }
        };
        let Some(from) = from else { return toast("No file has changed.") };
        let now = self.snapshot(&from).await?;
        let body =
            self.workshop.with_snapshots(move |snapshots| snapshots.diff(&from, &now, None, MAX_DIFF_BYTES)).await?;
        if body.is_empty() {
            toast("No file has changed.")
        } else {
            Ok(Answer::Panel { title: title.into(), body, format: Format::Diff })
        }
    }

    pub(super) async fn undo(&mut self, turns: u32) -> Result<Answer, Error> {
        let advice = "`/redo` or `attain undo --redo` takes this back.";
        self.take_back(turns, advice).await.map(|(answer, _)| answer)
    }

    /// Also gives the earliest run that was taken back.
    async fn take_back(&mut self, turns: u32, advice: &str) -> Result<(Answer, Run), Error> {
        // A mistaken undo should not pause the goal.
        let mut records = self.journal.outline()?;
        last_runs(&records, turns)?;
        self.halt(Halt::Undo).await?;
        records.extend(self.journal.records_after(records.last().map_or(0, |last| last.seq))?);
        let undone = last_runs(&records, turns)?;
        let earliest = undone[0].clone();
        let rules = self.journal.state().engine.last_tree().cloned();
        let rules = rules.ok_or_else(|| {
            Error::Refused(
                "This session has no snapshot, so it has nothing to undo. `attain sessions` lists others.".into(),
            )
        })?;
        let audit = self.workshop.undo_crashed_audit().await.unwrap_or_default();
        let before = self.snapshot(&rules).await?;
        let mut reverted = Vec::new();
        for Run { trees, crash, .. } in undone.into_iter().rev() {
            let Some((start, end)) = trees else { continue };
            let until = unix_nanoseconds(crash);
            reverted.push(
                self.workshop.with_snapshots(move |snapshots| snapshots.revert_until(&end, &start, until)).await?,
            );
        }
        let after = self.snapshot(&rules).await?;
        let stays = "Commits, and effects outside the workspace, stay, and so do changes to ignored files.";
        let account = paragraphs([&*audit, &account(reverted), format!("{stays} {advice}").trim_end()]);
        let text = format!("Undid {}\n\n{account}", show_count(turns, "turn"));
        let answer = self.report(Event::Undone { from: earliest.started, before, after, account }, text)?;
        self.wind_down(|engine| engine.under_way().is_some()).await?;
        Ok((answer, earliest))
    }

    pub(super) async fn redo(&mut self) -> Result<Answer, Error> {
        let records = self.journal.outline()?;
        let Some((before, after)) =
            History::of(&records).last_undo().map(|(before, after)| (before.clone(), after.clone()))
        else {
            return Err(Error::Refused(
                "There is no undo to take back. One can be, until the next turn starts.".into(),
            ));
        };
        self.halt(Halt::Undo).await?;
        let reverted = self.workshop.with_snapshots(move |snapshots| snapshots.revert(&after, &before)).await?;
        let account = account(vec![reverted]);
        let text = format!("Took back the undo\n\n{account}");
        self.report(Event::Redone { account }, text)
    }

    pub(super) async fn retry(&mut self) -> Result<Answer, Error> {
        let had_goal = self.journal.state().engine.under_way().is_some();
        let (_, run) = self.take_back(1, "").await?;
        let was_the_goals =
            had_goal || run.prompts.iter().any(|prompt| matches!(prompt.source, Source::Goal | Source::Continuation));
        let said = run.prompts.iter().filter(|prompt| matches!(prompt.source, Source::User | Source::Loop));
        let said = Some(paragraphs(said.map(|prompt| &prompt.text))).filter(|text| !text.is_empty());
        let can_resume = self.journal.state().engine.open_goal().is_ok();
        match said.map(|text| Prompt::new(Source::User, text)) {
            message if was_the_goals && can_resume => self.resume(&BudgetFlags::default(), message).await,
            Some(message) => self.say(message).await,
            None => toast("The turn is undone. It had no message of yours to run again."),
        }
    }

    async fn snapshot(&self, rules_of: &TreeId) -> Result<TreeId, Error> {
        let (rules_of, protect) = (rules_of.clone(), self.workshop.protected_patterns());
        Ok(self.workshop.with_snapshots(move |snapshots| snapshots.scan(Rules::Of(&rules_of), &protect)).await?.tree)
    }
}

/// Exactly this many, the earliest first.
fn last_runs(records: &[Record], count: u32) -> Result<Vec<Run>, Error> {
    let mut runs = History::of(records).runs();
    match runs.len().checked_sub(count as usize) {
        Some(earliest) => Ok(runs.split_off(earliest)),
        None if runs.is_empty() => Err(Error::Refused("There is no turn to undo.".into())),
        None => Err(Error::Refused(format!("Only {} can be undone.", show_count(runs.len() as u64, "turn")))),
    }
}

fn account(reverted: Vec<Reverted>) -> String {
    let listed = |heading, items: BTreeSet<String>| bullets(heading, at_most(MAX_LISTED, items));
    // The last step to touch a file says what became of it.
    let fates: BTreeMap<_, _> = reverted.iter().flat_map(|step| &step.restored).map(|it| (&it.path, it.kind)).collect();
    let (removed, restored): (Vec<_>, Vec<_>) = fates.into_iter().partition(|(_, kind)| *kind == ChangeKind::Removed);
    let [removed, restored] = [removed, restored].map(|files| files.into_iter().map(|it| it.0.clone()).collect());
    let kept = reverted.into_iter().flat_map(|step| step.kept).collect();
    let account =
        paragraphs([listed("Put back:", restored), listed("Removed:", removed), listed("Left as they are:", kept)]);
    if account.is_empty() { "No file had changed.".into() } else { account }
}
