//! Reads a log as undo leaves it.

use attain_agent::Conversation;
use attain_protocol::{Event, Halt, JobKind, Prompt, Record, Seq, SessionId, Timestamp, TreeId};

/// The records that no undo has taken back, and the undos that could be taken back in their turn.
pub(crate) struct History<'a> {
    standing: Vec<&'a Record>,
    undone: Vec<(&'a Record, Vec<&'a Record>)>,
}

/// One run, with the workspace on either side of it.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) started: Seq,
    pub(crate) prompts: Vec<Prompt>,
    /// `None` where it changed no file, or where no snapshot could be taken.
    pub(crate) trees: Option<(TreeId, TreeId)>,
    /// When its process died, if that was before its scan. What changed later is the user's.
    pub(crate) crash: Option<Timestamp>,
}

impl<'a> History<'a> {
    pub(crate) fn of(records: &'a [Record]) -> Self {
        let mut history = Self { standing: Vec::new(), undone: Vec::new() };
        for record in records {
            match &record.event {
                Event::Undone { from, .. } => {
                    let taken = history.standing.split_off(history.standing.partition_point(|kept| kept.seq < *from));
                    history.undone.push((record, taken));
                }
                Event::Redone { .. } => {
                    history.standing.extend(history.undone.pop().into_iter().flat_map(|(_, taken)| taken));
                    history.standing.sort_by_key(|record| record.seq);
                    continue;
                }
                Event::RunStarted { .. } => history.undone.clear(),
                _ => {}
            }
            history.standing.push(record);
        }
        history
    }

    pub(crate) fn conversation(&self, session: &SessionId) -> Conversation {
        let mut conversation = Conversation::new(&session.0);
        for record in &self.standing {
            match record.event {
                Event::Undone { .. } => conversation.forget_agent_session(),
                ref event => conversation.apply(event),
            }
        }
        conversation
    }

    /// The workspace before and after the latest undo.
    pub(crate) fn last_undo(&self) -> Option<(&TreeId, &TreeId)> {
        if let Event::Undone { before, after, .. } = &self.undone.last()?.0.event {
            Some((before, after))
        } else {
            None
        }
    }

    pub(crate) fn runs(&self) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        // The last snapshot, while it shows the files; and what the latest run started from, until its scan.
        let (mut current, mut before) = (None, None);
        // The goal waits for the latest run's background work, which is that run's doing.
        let mut awaits_jobs = false;
        for record in &self.standing {
            match &record.event {
                Event::RunStarted { prompts, .. } => {
                    runs.push(Run { started: record.seq, prompts: prompts.clone(), trees: None, crash: None });
                    before = current.take();
                }
                Event::JobStarted(job) => awaits_jobs |= job.kind != JobKind::Service,
                Event::JobEnded { .. } | Event::JobCutOff { .. }
                    if awaits_jobs && before.is_none() && current.is_some() =>
                {
                    before = runs.last().and_then(|run| run.trees.clone()).map(|(start, _)| start);
                }
                Event::Halted { by: Halt::Crash } if before.is_some() || awaits_jobs && current.is_some() => {
                    if let Some(run) = runs.last_mut().filter(|run| run.crash.is_none()) {
                        run.crash = Some(record.at);
                    }
                }
                Event::Checkpointed { tree, .. } => before = Some(tree.clone()),
                Event::Scanned(scan) => {
                    if let (Some(before), Some(run)) = (before.take(), runs.last_mut()) {
                        run.trees = Some((before, scan.tree.clone()));
                    }
                    current = Some(scan.tree.clone());
                }
                Event::ScanFailed { .. } => (current, before) = (None, None),
                Event::Idle | Event::Undone { .. } => (current, awaits_jobs) = (None, false),
                _ => {}
            }
        }
        runs
    }
}

/// The time of a crash as snapshots count it. With no crash, it is later than any change.
pub(crate) fn unix_nanoseconds(crash: Option<Timestamp>) -> i64 {
    crash.map_or(i64::MAX, |death| death.as_nanosecond() as i64)
}
