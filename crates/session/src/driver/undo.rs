//! Shows and takes back what turns did.

use attain_protocol::quantity::show_count;
use attain_protocol::text::{bullets, paragraphs};
use attain_protocol::{Answer, BudgetFlags, Event, Format, Halt, Prompt, Source, TreeId};
use attain_snapshot::{Reverted, Rules};

use super::Driver;
use super::commands::{panel, toast};
use crate::Error;
use crate::history::{History, Run};
use crate::report::MAX_DIFF_BYTES;

const MAX_LISTED: usize = 50;

impl Driver {
    pub(super) async fn diff(&mut self) -> Result<Answer, Error> {
        let baseline = self.journal.state().engine.goal().and_then(|goal| goal.baseline.clone());
        let (title, from) = match baseline {
            Some(baseline) => ("Changes since the goal began", Some(baseline.tree)),
            None => {
                let first = self.journal.records()?.into_iter().find_map(|record| match record.event {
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

    /// Also gives the earliest run that was taken back.
    pub(super) async fn undo(&mut self, turns: u32) -> Result<(Answer, Run), Error> {
        self.refuse_undo_of(turns as usize)?;
        self.halt(Halt::Undo).await?;
        let mut runs = History::of(&self.journal.records()?).runs();
        let undone = runs.split_off(runs.len().saturating_sub(turns as usize));
        let earliest = undone.first().cloned().ok_or_else(|| Error::Refused("There is no turn to undo.".into()))?;
        let rules = self.journal.state().engine.last_tree().cloned();
        let rules = rules.ok_or_else(|| {
            Error::Refused(
                "This session has no snapshot, so it has nothing to undo. `attain sessions` lists others.".into(),
            )
        })?;
        let before = self.snapshot(&rules).await?;
        let mut reverted = Vec::new();
        for Run { trees, crash, .. } in undone.into_iter().rev() {
            let (Some((start, end)), until_ns) = (trees, crash.map_or(i64::MAX, |death| death.as_nanosecond() as i64))
            else {
                continue;
            };
            reverted.push(
                self.workshop.with_snapshots(move |snapshots| snapshots.revert_until(&end, &start, until_ns)).await?,
            );
        }
        let after = self.snapshot(&rules).await?;
        self.journal.append(Event::Undone { from: earliest.started, before, after })?;
        self.wind_down(|engine| engine.under_way().is_some()).await?;
        let stays = "Commits, and effects outside the workspace, stay, and so do changes to ignored files. `/redo` or `attain undo --redo` takes this back.";
        let body = paragraphs([&*account(reverted), stays]);
        Ok((panel(&format!("Undid {}", show_count(turns, "turn")), body)?, earliest))
    }

    pub(super) async fn redo(&mut self) -> Result<Answer, Error> {
        let records = self.journal.records()?;
        let Some((before, after)) =
            History::of(&records).last_undo().map(|(before, after)| (before.clone(), after.clone()))
        else {
            return Err(Error::Refused(
                "There is no undo to take back. One can be, until the next turn starts.".into(),
            ));
        };
        self.halt(Halt::Undo).await?;
        let reverted = self.workshop.with_snapshots(move |snapshots| snapshots.revert(&after, &before)).await?;
        self.journal.append(Event::Redone)?;
        panel("Took back the undo", account(vec![reverted]))
    }

    pub(super) async fn retry(&mut self) -> Result<Answer, Error> {
        let had_goal = self.journal.state().engine.under_way().is_some();
        let (undone, run) = self.undo(1).await?;
        if let Answer::Panel { body, .. } = undone
            && body.contains(KEPT)
        {
            self.journal.notice(body);
        }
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

    /// A mistaken undo should not pause the goal.
    fn refuse_undo_of(&self, turns: usize) -> Result<(), Error> {
        match History::of(&self.journal.records()?).runs().len() {
            0 => Err(Error::Refused("There is no turn to undo.".into())),
            runs if runs < turns => {
                Err(Error::Refused(format!("Only {} can be undone.", show_count(runs as u64, "turn"))))
            }
            _ => Ok(()),
        }
    }

    async fn snapshot(&self, rules_of: &TreeId) -> Result<TreeId, Error> {
        let (rules_of, protect) = (rules_of.clone(), self.workshop.protected_patterns());
        Ok(self.workshop.with_snapshots(move |snapshots| snapshots.scan(Rules::Of(&rules_of), &protect)).await?.tree)
    }
}

const KEPT: &str = "Left as they are:";

fn account(reverted: Vec<Reverted>) -> String {
    let listed = |heading, mut items: Vec<String>| {
        items.sort();
        items.dedup();
        let more = (items.len() > MAX_LISTED).then(|| format!("and {} more", items.len() - MAX_LISTED));
        bullets(heading, items.into_iter().take(MAX_LISTED).chain(more))
    };
    let restored = reverted.iter().flat_map(|step| &step.restored).map(|change| change.path.clone()).collect();
    let kept = reverted.into_iter().flat_map(|step| step.kept).collect();
    Some(paragraphs([listed("Put back:", restored), listed(KEPT, kept)]))
        .filter(|text| !text.is_empty())
        .unwrap_or("No file had changed.".into())
}
