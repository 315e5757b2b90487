//! One goal's state.

mod apply;

use std::time::Duration;

use attain_protocol::quantity::{show_count, show_dollars, show_seconds, show_tokens};
use attain_protocol::{
    Budget, Budgets, CommandResult, Evaluation, Evaluator, GoalSpec, GoalStatus, KeywordIn, Needs, Outcome, Scan, Seq,
    SessionId, Shortfall, Ticket, Timestamp, TreeId,
};

use crate::budget::Tally;
use crate::clock::Clock;
use crate::review::Review;
use crate::stall::{Deliverable, Progress};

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
    /// When attain died during an audit, until the auditor's changes are put back.
    pub crashed_in_audit: Option<Timestamp>,
    pub(crate) state: State,
    /// Where it stopped, until it resumes. What is spent meanwhile is not the goal's, even if its outcome changes.
    pub stopped_at: Option<Seq>,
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
    /// The agent has typed a keyword into some file.
    pub(crate) wrote_keyword: bool,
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
            crashed_in_audit: None,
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
            wrote_keyword: false,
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
}
