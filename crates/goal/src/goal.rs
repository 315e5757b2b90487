//! One goal's state: a fold over the events since it was set.

use std::time::Duration;

use attain_protocol::quantity::{show_count, show_dollars, show_seconds, show_tokens};
use attain_protocol::{
    Budget, Budgets, CommandResult, Evaluation, Evaluator, Event, GoalSpec, GoalStatus, Halt, KeywordIn, Needs,
    NoAnswer, Outcome, Prompt, Purpose, RunEnd, Scan, Seq, SessionId, Shortfall, Source, Ticket, Timestamp, TreeId,
    Verdict, WaitKind,
};

use crate::budget::{self, Tally};
use crate::clock::{Clock, after};
use crate::review::Review;
use crate::stall::{Deliverable, Progress};
use crate::{fingerprint, keyword};

/// The tries that each question of an evaluation gets.
const MAX_TRIES: u32 = 3;

#[derive(Clone, Debug)]
pub struct Goal {
    pub spec: GoalSpec,
    pub ticket: Ticket,
    /// The workspace as the first run found it.
    pub baseline: Option<Baseline>,
    /// The latest scan since then.
    pub scan: Option<Scan>,
    /// The checks as they last ran.
    pub checks: Vec<CommandResult>,
    /// Files that the checks write. They are neither protected nor tests.
    pub byproducts: Vec<String>,
    /// The workspace before and after each time that the user changed it while the goal was stopped.
    pub amendments: Vec<(TreeId, TreeId)>,
    /// The workspace as the goal left it, until the first scan after it resumes.
    pub resumed_from: Option<TreeId>,
    pub(crate) state: State,
    /// Where it stopped, until it resumes. What is spent meanwhile is not the goal's, even if its outcome changes.
    stopped_at: Option<Seq>,
    /// The checks that failed at the start. `None` until they have run.
    pub(crate) failed_at_start: Option<Vec<String>>,
    pub(crate) checks_are_stale: bool,
    /// The last turn, until it is evaluated or the next one begins.
    pub(crate) review: Option<Review>,
    pub(crate) evaluation: Option<Evaluation>,
    pub(crate) turns: u32,
    pub(crate) evaluations: u32,
    pub(crate) last_judged_turn: u32,
    pub(crate) needs: Option<Needs>,
    pub(crate) seemed_impossible: bool,
    pub(crate) cache_missed: bool,
    /// The user spoke since the last evaluation.
    pub(crate) user_cut_in: bool,
    /// The keyword seen since the last evaluation.
    pub(crate) keyword: Option<String>,
    pub(crate) ran_a_command: bool,
    pub(crate) progress: Progress,
    /// What the user said while the goal was under way. It is restated with the goal.
    pub(crate) instructions: Vec<String>,
    /// The agent's history holds the whole goal, as it now reads.
    pub(crate) in_history: bool,
    /// The agent knows that the goal has stopped.
    pub(crate) stop_is_known: bool,
    /// The last run did not end as a turn.
    pub(crate) cut_short: bool,
    pub last_reply: String,
    pub(crate) spent: Tally,
    pub(crate) spent_judging: Tally,
    /// What resuming an exhausted goal grants.
    pub(crate) allowance: Budgets,
    pub(crate) clock: Clock,
    /// What the survey found. `None` while one is owed.
    pub(crate) notes: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Baseline {
    pub tree: TreeId,
    /// Git's.
    pub head: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum State {
    Active,
    /// The outcome is settled, and what still runs is being ended.
    Stopping(Stop),
    Stopped(Box<GoalStatus>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stop {
    pub(crate) outcome: Outcome,
    pub(crate) reason: String,
    pub(crate) budget: Option<Budget>,
}

impl Stop {
    pub(crate) fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), budget: None }
    }
}

impl From<Shortfall> for Stop {
    fn from(Shortfall { budget, reason }: Shortfall) -> Self {
        Self { outcome: Outcome::Exhausted, reason, budget: Some(budget) }
    }
}

impl Goal {
    pub(crate) fn new(id: u32, spec: GoalSpec, now: Timestamp) -> Self {
        let mut clock = Clock::default();
        clock.start(now);
        Self {
            ticket: Ticket { goal: id, revision: 0 },
            baseline: None,
            scan: None,
            checks: Vec::new(),
            byproducts: Vec::new(),
            amendments: Vec::new(),
            resumed_from: None,
            state: State::Active,
            stopped_at: None,
            failed_at_start: spec.checks.is_empty().then(Vec::new),
            checks_are_stale: false,
            review: None,
            evaluation: None,
            turns: 0,
            evaluations: 0,
            last_judged_turn: 0,
            needs: None,
            seemed_impossible: false,
            cache_missed: false,
            user_cut_in: false,
            keyword: None,
            ran_a_command: false,
            progress: Progress::default(),
            instructions: Vec::new(),
            in_history: false,
            stop_is_known: false,
            cut_short: false,
            last_reply: String::new(),
            spent: Tally::default(),
            spent_judging: Tally::default(),
            allowance: spec.budgets,
            clock,
            notes: None,
            spec,
        }
    }

    /// `None` until the goal has stopped.
    pub fn outcome(&self) -> Option<Outcome> {
        match &self.state {
            State::Stopped(status) => status.outcome,
            State::Active | State::Stopping(_) => None,
        }
    }

    /// Whether the checks are yet to run for the first time.
    pub fn is_opening(&self) -> bool {
        self.failed_at_start.is_none()
    }

    /// The workspace at the goal's start and at its latest scan.
    pub fn trees(&self) -> Option<(TreeId, TreeId)> {
        Some((self.baseline.as_ref()?.tree.clone(), self.scan.as_ref()?.tree.clone()))
    }

    /// What was wrong with the last answer to the question at hand.
    pub fn complaint(&self) -> Option<&str> {
        self.review.as_ref()?.complaint.as_deref()
    }

    pub(crate) fn status(&self, session: &SessionId, now: Timestamp) -> GoalStatus {
        let reason = self.evaluation.as_ref().map(|evaluation| evaluation.reason.clone());
        let mut status = match &self.state {
            State::Stopped(status) => (**status).clone(),
            State::Active | State::Stopping(_) => GoalStatus {
                session: session.clone(),
                goal: String::new(),
                outcome: None,
                reason: reason.unwrap_or_default(),
                turns: self.turns,
                evaluations: self.evaluations,
                elapsed_s: self.clock.elapsed(now).as_secs(),
                tokens: self.spent.tokens,
                judge_tokens: self.spent_judging.tokens,
                cost_usd: self.spent.cost_usd(),
                judge_cost_usd: self.spent_judging.cost_usd(),
                proof: None,
                budgets: Budgets::default(),
                exhausted: None,
                subgoals: Vec::new(),
                checks: Vec::new(),
                altered_tests: self.scan.as_ref().map(|scan| scan.altered_tests.clone()).unwrap_or_default(),
                notes: Vec::new(),
            },
        };
        // A stopped goal can be edited too.
        status.goal.clone_from(&self.spec.text);
        status.subgoals.clone_from(&self.spec.subgoals);
        status.checks.clone_from(&self.spec.checks);
        status.budgets = self.spec.budgets;
        status
    }

    /// The budget that leaves no room for another run, if there is one.
    pub fn used_up(&self, budgets: Budgets, now: Timestamp) -> Option<Shortfall> {
        let Budgets { turns, tokens, cost_usd, time_s } = budgets;
        let (budget, limit) = if let Some(limit) = time_s.filter(|&s| self.clock.elapsed(now).as_secs() >= s) {
            (Budget::Time, show_seconds(limit))
        } else if let Some(limit) = turns.filter(|&turns| self.turns >= turns) {
            (Budget::Turns, show_count(limit, "turn"))
        } else if let Some(limit) = tokens.filter(|&tokens| self.spent.tokens >= tokens) {
            (Budget::Tokens, show_tokens(limit) + " tokens")
        } else {
            (Budget::Cost, show_dollars(cost_usd.filter(|&cost| self.spent.priced_usd >= cost)?))
        };
        Some(Shortfall { budget, reason: format!("The limit of {limit} is reached.") })
    }

    pub(crate) fn time_runs_out(&self) -> Option<Timestamp> {
        self.clock.reaches(Duration::from_secs(self.spec.budgets.time_s?))
    }

    /// `None` where only the scope question can tell.
    pub(crate) fn deliverable(&self) -> Option<Deliverable> {
        let is_reply = match self.spec.evaluator {
            Evaluator::Llm => self.needs? == Needs::Reply,
            Evaluator::Keyword | Evaluator::Check => self.spec.keyword_in == KeywordIn::Reply,
        };
        Some(if is_reply { Deliverable::Reply } else { Deliverable::Work })
    }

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
            Event::Redone => {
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
            Event::ToolStarted(call) => self.ran_a_command |= !matches!(&*call.name, "read" | "write" | "edit"),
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
            Event::Scoped { ticket, needs } if *ticket == self.ticket => self.needs = Some(*needs),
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
                self.clock.start(after(now, Duration::try_from_secs_f64(wait.seconds).unwrap_or_default()));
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
        (self.state, self.stopped_at) = (State::Active, None);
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
        (self.in_history, self.checks_are_stale) = (false, true);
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
