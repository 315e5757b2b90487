//! What the user and the running work may ask of the engine.

use attain_protocol::{Budget, BudgetFlags, Budgets, Estimate, Event, Outcome, Prompt, Reservation, Source, Timestamp};

use super::Engine;
use crate::budget::{self, Refusal, Tally};
use crate::goal::{Goal, State};
use crate::spec::{self, SpecError};

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error("This session has no goal. Set one with `/goal TEXT` or `attain run`.")]
    NoGoal,
    #[error("The goal is active already.")]
    Active,
    #[error("The goal is {0}, and that is final. Set a new one with `/goal TEXT` or `attain run`.")]
    Over(Outcome),
    #[error("{0} Budgets are totals, so give one above what is spent.")]
    AlreadySpent(String),
    #[error(transparent)]
    Spec(#[from] SpecError),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resumption {
    pub budgets: Budgets,
    /// Says that an allowance was granted again.
    pub notice: Option<String>,
}

impl Engine {
    /// The goal, if it is active or can be resumed.
    pub fn open_goal(&self) -> Result<&Goal, ControlError> {
        let goal = self.goal.as_ref().ok_or(ControlError::NoGoal)?;
        match goal.outcome() {
            Some(outcome) if !outcome.is_resumable() => Err(ControlError::Over(outcome)),
            _ => Ok(goal),
        }
    }

    /// Whether this message answers a blocked goal's question, and so resumes it.
    pub fn is_answer(&self, prompt: &Prompt) -> bool {
        prompt.source == Source::User && self.goal.as_ref().is_some_and(|goal| goal.outcome() == Some(Outcome::Blocked))
    }

    /// The totals that the goal would go on with. Spend never resets.
    pub fn resumption(&self, flags: &BudgetFlags, now: Timestamp) -> Result<Resumption, ControlError> {
        let goal = self.open_goal()?;
        let State::Stopped(status) = &goal.state else { return Err(ControlError::Active) };
        if let Some(shortfall) = goal.used_up(spec::with_budgets(Budgets::default(), flags)?, now) {
            return Err(ControlError::AlreadySpent(shortfall.reason));
        }
        let is_given = |budget: &Budget| match budget {
            Budget::Turns => flags.max_turns.is_some(),
            Budget::Tokens => flags.max_tokens.is_some(),
            Budget::Cost => flags.max_cost.is_some(),
            Budget::Time => flags.max_time_s.is_some(),
        };
        let given = spec::with_budgets(goal.spec.budgets, flags)?;
        let Some(budget) = goal.exhausted(status).filter(|budget| !is_given(budget)) else {
            return Ok(Resumption { budgets: given, notice: None });
        };
        let allowance = budget::only(goal.allowance, budget);
        let notice = Some(format!("The budget was spent, so it is granted again: {allowance} more."));
        Ok(Resumption { budgets: budget::renewed(given, goal.allowance, budget), notice })
    }

    /// Room for a request. It may be sent once the `reserved` event is stored.
    pub fn reserve(&self, estimate: &Estimate) -> Result<Reservation, Refusal> {
        let (budgets, spent) =
            self.under_way().map_or_else(<(Budgets, Tally)>::default, |goal| (goal.spec.budgets, goal.spent));
        budget::reserve(self.last_request + 1, estimate, budgets, spent, &self.open_requests)
    }

    /// At a safe point of a run: the event that hands the agent what is queued.
    pub fn steer(&self) -> Option<Event> {
        (!self.queue.is_empty()).then(|| Event::Steered { prompts: self.queue.clone() })
    }
}

impl Goal {
    /// The budget that ran out, unless the user has changed it since.
    pub(crate) fn exhausted(&self, stopped_as: &attain_protocol::GoalStatus) -> Option<Budget> {
        let is_unchanged =
            |&budget: &Budget| budget::only(stopped_as.budgets, budget) == budget::only(self.spec.budgets, budget);
        // The answer to a question that was asked in the last turn needs another.
        let needs_a_turn = stopped_as.outcome == Some(Outcome::Blocked)
            && self.spec.budgets.turns.is_some_and(|limit| self.turns >= limit);
        stopped_as.exhausted.filter(is_unchanged).or(needs_a_turn.then_some(Budget::Turns))
    }
}
