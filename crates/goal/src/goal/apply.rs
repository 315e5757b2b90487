//! Folds events into a goal's state.

use attain_protocol::{
    Budgets, CommandResult, Evaluation, Evaluator, Event, GoalSpec, Halt, KeywordIn, NoAnswer, Outcome, Prompt,
    Purpose, RunEnd, Scan, Seq, Source, Timestamp, Verdict, WaitKind,
};

use super::{Baseline, Goal, State, Stop};
use crate::clock::end_of;
use crate::review::Review;
use crate::{budget, fingerprint, keyword, scope};

/// The tries that each question of an evaluation gets.
const MAX_TRIES: u32 = 3;

impl Goal {
    pub(crate) fn apply(&mut self, event: &Event, seq: Seq, now: Timestamp) {
        match event {
            Event::GoalEdited { spec } => self.edit(spec),
            Event::GoalResumed { budgets } => self.resume(*budgets, now),
            Event::Halted { by } => self.halt(*by, now),
            Event::GoalStopped(status) => {
                self.clock.stop(now);
                (self.state, self.stopped_at) = (State::Stopped(status.clone()), Some(seq));
                self.stop_is_known = status.outcome == Some(Outcome::Met);
                // Only a goal that was surveyed as it stopped is known to have been left as its last scan shows.
                self.resumed_from = self.scan.as_ref().filter(|_| self.notes.is_some()).map(|scan| scan.tree.clone());
            }
            Event::Queued(Prompt { source: Source::User, .. }) if self.state == State::Active => {
                self.user_cut_in = true;
                self.progress.start_over();
            }
            Event::ConversationCleared => self.stop_is_known = true,
            Event::Undone { from, .. } => self.undo(*from),
            Event::Redone { .. } => {
                self.undo(Seq::MAX);
                self.review = (self.turns > 0 && !self.cut_short).then(Review::of_unchanged_files);
            }
            _ if self.outcome().is_none() => self.apply_while_under_way(event, now),
            Event::RunStarted { .. } => self.stop_is_known = true,
            Event::Summarised { .. } => self.in_history = false,
            _ => {}
        }
    }

    fn apply_while_under_way(&mut self, event: &Event, now: Timestamp) {
        match event {
            Event::RunStarted { prompts, .. } => {
                (self.review, self.notes) = (None, None);
                (self.in_history, self.checks_are_stale, self.cut_short) = (true, true, true);
                self.last_reply.clear();
                self.remember(prompts);
            }
            Event::Steered { prompts } => self.remember(prompts),
            Event::Replied(reply) => self.last_reply.clone_from(&reply.text),
            Event::ToolStarted(call) => {
                self.ran_a_command |= !matches!(&*call.name, "read" | "write" | "edit");
                self.wrote_keyword |= keyword::is_written_by(&self.spec.keywords, call);
            }
            Event::KeywordSeen { keyword } => self.keyword = Some(keyword.clone()),
            Event::RunEnded { end } => self.end_run(end),
            Event::Checkpointed { tree, head } => {
                self.progress.start_from(tree);
                self.baseline.get_or_insert_with(|| Baseline { tree: tree.clone(), head: head.clone() });
            }
            Event::Scanned(scan) if self.baseline.is_some() => self.scanned(scan),
            Event::ScanFailed { cause } => self.stop(Stop::new(Outcome::Failed, format!("No snapshot: {cause}"))),
            Event::Surveyed { notes, .. } => self.notes = Some(notes.clone()),
            Event::Checked { ticket, results, byproducts } if *ticket == self.ticket => {
                self.byproducts.extend_from_slice(byproducts);
                self.checked(results);
            }
            Event::Scoped { ticket, needs } if *ticket == self.ticket => {
                self.needs = scope::evident(&self.spec.text).or(Some(*needs))
            }
            Event::Unanswered { ticket, question, why } if *ticket == self.ticket => self.unanswered(*question, why),
            Event::Judged { ticket, .. } | Event::Confirmed { ticket, .. } | Event::Audited { ticket, .. } => {
                if let Some(review) = self.review.as_mut().filter(|_| *ticket == self.ticket) {
                    review.apply(event);
                }
            }
            // One agent may wait for a reset while another works on.
            Event::Reserved(_) if self.state == State::Active => self.clock.end_wait(now),
            Event::CacheMissed { .. } => self.cache_missed = true,
            Event::Evaluated(evaluation) => self.conclude(evaluation),
            Event::Spent(spend) if self.stopped_at.is_none() => {
                self.spent.add(spend);
                if spend.purpose.is_judging() {
                    self.spent_judging.add(spend);
                }
            }
            Event::Waiting(wait) if wait.kind == WaitKind::UsageLimit && self.state == State::Active => {
                self.clock.stop(now);
                self.clock.start(end_of(wait, now));
            }
            _ => {}
        }
    }

    fn remember(&mut self, prompts: &[Prompt]) {
        let from_user = prompts.iter().filter(|prompt| prompt.source == Source::User);
        self.instructions.extend(from_user.map(|prompt| prompt.text.clone()));
    }

    /// The first cause of a stop stands.
    fn stop(&mut self, stop: Stop) {
        if self.state == State::Active {
            self.state = State::Stopping(stop);
        }
    }

    /// Whatever is in flight for the old revision will be dropped, and the evidence so far goes with it.
    fn revise(&mut self) {
        self.ticket.revision += 1;
        if let Some(review) = &mut self.review {
            review.start_over();
        }
    }

    fn edit(&mut self, spec: &GoalSpec) {
        self.revise();
        self.allowance = budget::allowance(self.allowance, self.spec.budgets, spec.budgets);
        self.in_history &= GoalSpec { budgets: self.spec.budgets, ..spec.clone() } == self.spec;
        self.spec = spec.clone();
        self.checks.retain(|check| spec.checks.contains(&check.command));
        self.keyword.take_if(|keyword| !spec.keywords.contains(keyword));
        (self.needs, self.seemed_impossible, self.checks_are_stale) = (None, false, true);
        self.progress.start_over();
        // The old goal's proof does not prove the new one.
        if matches!(&self.state, State::Stopping(stop) if stop.outcome == Outcome::Met) {
            self.state = State::Active;
            self.evaluation = None;
        }
    }

    fn resume(&mut self, budgets: Budgets, now: Timestamp) {
        let exhausted = if let State::Stopped(status) = &self.state { self.exhausted(status) } else { None };
        let totals = exhausted.map(|budget| budget::renewed(self.spec.budgets, self.allowance, budget));
        self.allowance = budget::allowance(self.allowance, totals.unwrap_or(self.spec.budgets), budgets);
        self.spec.budgets = budgets;
        self.revise();
        (self.state, self.stopped_at, self.crashed_in_audit) = (State::Active, None, None);
        (self.notes, self.user_cut_in, self.seemed_impossible) = (None, false, false);
        self.progress.start_over();
        self.clock.start(now);
    }

    fn halt(&mut self, by: Halt, now: Timestamp) {
        let stop = match by {
            Halt::Pause => Stop::new(Outcome::Paused, "You paused it."),
            Halt::MakeWay => Stop::new(Outcome::Paused, "It made way for other work."),
            Halt::Undo => Stop::new(Outcome::Paused, "You undid a turn."),
            Halt::Clear => Stop::new(Outcome::Cleared, "You cleared it."),
            Halt::Replace => Stop::new(Outcome::Cleared, "Another goal replaced it."),
            Halt::Close => Stop::new(Outcome::Interrupted, "attain was told to end."),
            Halt::Crash if self.crashed_in_audit.is_some() => Stop::new(
                Outcome::Interrupted,
                "attain ended without warning, during an audit. Resuming puts back what the auditor changed.",
            ),
            Halt::Crash => Stop::new(Outcome::Interrupted, "attain ended without warning."),
        };
        let standing = match &self.state {
            State::Active => None,
            State::Stopping(stop) => Some(stop.outcome),
            State::Stopped(status) => status.outcome,
        };
        if standing.is_none_or(|outcome| by == Halt::Clear && outcome.is_resumable()) {
            self.revise();
            self.state = State::Stopping(stop);
        }
        self.clock.stop(now);
    }

    /// An outcome does not outlive the turn that brought it.
    fn undo(&mut self, from: Seq) {
        (self.review, self.evaluation, self.keyword, self.resumed_from) = (None, None, None, None);
        (self.in_history, self.checks_are_stale, self.crashed_in_audit) = (false, true, None);
        self.checks.clear();
        if Some(from) < self.stopped_at && !matches!(self.outcome(), None | Some(Outcome::Paused | Outcome::Cleared)) {
            (self.state, self.notes) = (State::Stopping(Stop::new(Outcome::Paused, "You undid its last turn.")), None);
        }
    }

    fn end_run(&mut self, end: &RunEnd) {
        match end {
            RunEnd::Finished | RunEnd::Spinning => {
                self.turns += 1;
                self.cut_short = false;
                self.review = Some(Review::default());
                self.progress.saw_reply(fingerprint::of_text(&self.last_reply));
                if self.spec.keyword_in == KeywordIn::Reply {
                    let said = keyword::in_reply(&self.spec.keywords, &self.last_reply);
                    self.keyword = said.map(str::to_owned).or(self.keyword.take());
                }
            }
            RunEnd::Interrupted => {}
            RunEnd::OutOfBudget(shortfall) => self.stop(shortfall.clone().into()),
            RunEnd::Failed(cause) => self.stop(Stop::new(Outcome::Failed, cause)),
        }
    }

    fn scanned(&mut self, scan: &Scan) {
        let before = self.scan.as_ref().map(|scan| &scan.tree).or(self.baseline.as_ref().map(|start| &start.tree));
        let changed_files = before != Some(&scan.tree);
        match &mut self.review {
            Some(review) if review.changed_files.is_none() => {
                review.changed_files = Some(changed_files);
                self.progress.end_turn(&scan.tree);
            }
            // A report that a check wrote is not the agent's progress.
            _ => self.progress.start_from(&scan.tree),
        }
        if let Some(stopped) = self.resumed_from.take().filter(|stopped| *stopped != scan.tree) {
            self.amendments.push((stopped, scan.tree.clone()));
        }
        self.scan = Some(scan.clone());
    }

    fn checked(&mut self, results: &[CommandResult]) {
        self.checks = results.to_vec();
        self.checks_are_stale = false;
        if self.failed_at_start.is_none() {
            let failed = results.iter().filter(|result| !result.passed());
            let failed = self.failed_at_start.insert(failed.map(|result| result.command.clone()).collect());
            let is_decided = self.spec.evaluator == Evaluator::Check && self.spec.min_turns <= 1 && failed.is_empty();
            self.review = is_decided.then(Review::default);
        }
        if let Some(review) = &mut self.review {
            review.checked = true;
        }
    }

    fn unanswered(&mut self, question: Purpose, why: &NoAnswer) {
        let Some(review) = &mut self.review else { return };
        let tries = review.reject(question, why);
        let stop = match why {
            NoAnswer::Malformed(_) if tries < MAX_TRIES => return,
            NoAnswer::Malformed(why) => {
                Stop::new(Outcome::Failed, format!("The {question} gave no usable answer in {tries} tries: {why}"))
            }
            NoAnswer::Failed(cause) => Stop::new(Outcome::Failed, format!("The {question} failed: {cause}")),
            // The standalone judge's request is smaller.
            NoAnswer::OutOfBudget(_) if question == Purpose::Judge && tries == 1 => return,
            NoAnswer::OutOfBudget(shortfall) => shortfall.clone().into(),
        };
        self.stop(stop);
    }

    fn conclude(&mut self, evaluation: &Evaluation) {
        if let Some(judgement) = self.review.take().and_then(|review| review.judgement) {
            self.last_judged_turn = self.turns;
            self.seemed_impossible = judgement.verdict == Verdict::Impossible;
        }
        self.evaluations += 1;
        self.keyword = None;
        let user_cut_in = std::mem::take(&mut self.user_cut_in);
        let reason = &evaluation.reason;
        match evaluation.verdict {
            Verdict::Met => self.stop(Stop::new(Outcome::Met, reason)),
            Verdict::Blocked => self.stop(Stop::new(Outcome::Blocked, reason)),
            Verdict::Impossible => self.stop(Stop::new(Outcome::Impossible, reason)),
            Verdict::NotMet if user_cut_in && self.spec.evaluator != Evaluator::Llm => {
                self.stop(Stop::new(
                    Outcome::Paused,
                    "You cut in, and no judge can tell whether you meant it to go on.",
                ));
            }
            Verdict::NotMet => {}
        }
        self.evaluation = Some(evaluation.clone());
    }
}
