//! The loop: what a session should be doing now.

use std::time::Duration;

use attain_protocol::text::{fill, one_line};
use attain_protocol::{
    Budget, Budgets, Context, Errand, Event, Halt, JobKind, Outcome, Prompt, RunEnd, Source, Timestamp,
};

use super::{Engine, Files, RunningJob};
use crate::budget::spent_in_full;
use crate::clock::after;
use crate::goal::{Goal, State, Stop};
use crate::review::JUDGE_AT_LEAST_EVERY;
use crate::stall::{Deliverable, STALL_TURNS};
use crate::{MAX_HOOK_BLOCKS, Next, Task};

/// How long background jobs are awaited before the agent is woken.
const PATIENCE: Duration = Duration::from_secs(30 * 60);
/// About 12,000 tokens.
const FOLD_AT_BYTES: usize = 48_000;
/// About 40,000 tokens. Without this, each turn would cost more than the last until the window is full.
const CONDENSE_AT_BYTES: usize = 160_000;

impl Engine {
    pub fn next(&self, now: Timestamp) -> Next {
        let Some(goal) = self.under_way() else {
            return match self.halt {
                Some(_) => self.wind_down().unwrap_or(Next::Record(Event::Idle)),
                None => self.converse(now),
            };
        };
        self.pursue(goal, now).unwrap_or_else(|stop| self.finish(goal, stop, now))
    }

    /// When [`next`](Self::next) may answer differently although nothing has happened.
    pub fn deadline(&self, now: Timestamp) -> Option<Timestamp> {
        let retry = self.retry.as_ref().map(|(_, until)| *until);
        let times = match self.under_way() {
            Some(goal) => [retry, goal.time_runs_out(), self.patience_ends()],
            None => [retry, self.loops.first_due(now).map(|scheduled| scheduled.due), None],
        };
        times.into_iter().flatten().filter(|time| *time > now).min()
    }

    /// The next step toward a goal, or why there is none.
    fn pursue(&self, goal: &Goal, now: Timestamp) -> Result<Next, Stop> {
        if let State::Stopping(stop) = &goal.state {
            return Err(stop.clone());
        }
        let used_up = goal.used_up(goal.spec.budgets, now);
        if let Some(shortfall) = used_up.as_ref().filter(|shortfall| shortfall.budget == Budget::Time) {
            return Err(shortfall.clone().into());
        }
        if let Some(task) = self.unfinished() {
            return Ok(Next::Do(task));
        }
        if goal.is_opening() {
            return Ok(Next::Do(Task::Check(goal.ticket)));
        }
        if self.queued_messages() > 0 && used_up.is_none() {
            return Ok(self.start_turn(goal));
        }
        // The user may have said to stop, so their turn is evaluated whatever still runs.
        if let Some(time) = self.patience_ends().filter(|_| !(goal.user_cut_in && goal.review.is_some())) {
            return Ok(if now < time { Next::Rest } else { Next::Record(Event::JobsOverdue) });
        }
        let is_stalled = |deliverable| goal.progress.idle_turns(deliverable) >= STALL_TURNS;
        if let Some(review) = &goal.review {
            // New replies are progress only where the reply is what the user asked for.
            if is_stalled(Deliverable::Work) && !is_stalled(Deliverable::Reply) && goal.deliverable().is_none() {
                return Ok(Next::Do(Task::Scope(goal.ticket)));
            }
            let may_stop = used_up.is_some() || is_stalled(Deliverable::Work) || goal.user_cut_in || goal.turns == 0;
            if may_stop || goal.evaluation_is_due(!self.queue.is_empty()) {
                return Ok(goal.evaluate(review));
            }
        }
        if let Some(shortfall) = used_up {
            return Err(shortfall.into());
        }
        if self.awaited_jobs().next().is_some() {
            return Ok(if self.queue.is_empty() { Next::Rest } else { self.start_turn(goal) });
        }
        if is_stalled(goal.deliverable().unwrap_or(Deliverable::Work)) {
            return Err(Stop::new(Outcome::Stalled, format!("{STALL_TURNS} turns in a row brought nothing new.")));
        }
        Ok(self.start_turn(goal))
    }

    fn patience_ends(&self) -> Option<Timestamp> {
        let is_waiting = self.run.is_none() && self.awaited_jobs().any(|running| !running.overdue);
        is_waiting.then(|| after(self.last_run_ended, PATIENCE))
    }

    /// What must be seen through before anything new begins.
    fn unfinished(&self) -> Option<Task> {
        let run = self.run.as_ref().map(|run| Task::Run(run.started));
        let scan = (self.files == Files::Changed && !self.held).then_some(Task::Scan);
        run.or(scan).or_else(|| self.errand.clone().map(Task::Errand))
    }

    fn start_turn(&self, goal: &Goal) -> Next {
        let answers_user = self.queued_messages() > 0;
        let context =
            if goal.spec.fresh && !goal.cut_short && !answers_user { Context::Fresh } else { Context::History };
        if self.policy.fold && context == Context::History {
            if self.old.rest > CONDENSE_AT_BYTES && !answers_user {
                return Next::Record(Event::ErrandAsked { errand: Errand::Condense });
            } else if self.old.output > FOLD_AT_BYTES {
                return Next::Record(Event::Folded);
            }
        }
        let directive = (!answers_user || !goal.in_history).then(|| goal.directive(context));
        Next::Record(Event::RunStarted { prompts: directive.into_iter().chain(self.queue.clone()).collect(), context })
    }

    /// The next step with no goal under way.
    fn converse(&self, now: Timestamp) -> Next {
        if let Some(task) = self.unfinished() {
            return Next::Do(task);
        }
        if !self.queue.is_empty() && !self.held {
            let untold = self.goal.as_ref().filter(|goal| !goal.stop_is_known).and_then(Goal::outcome);
            let note = untold
                .map(|outcome| fill(include_str!("../../prompts/stopped.md"), &[("outcome", &outcome.to_string())]));
            let prompts = note.map(|text| Prompt::new(Source::Attain, text)).into_iter().chain(self.queue.clone());
            return Next::Record(Event::RunStarted { prompts: prompts.collect(), context: Context::History });
        }
        if self.hooks_are_due && self.policy.stop_hooks && self.hook_blocks < MAX_HOOK_BLOCKS {
            return Next::Do(Task::StopHooks);
        }
        if self.busy {
            // With nobody there, the process ends once it is idle, and its jobs would end with it.
            let awaits_jobs = !self.policy.attended && !self.held && self.awaited_jobs().next().is_some();
            return if awaits_jobs { Next::Rest } else { Next::Record(Event::Idle) };
        }
        let due = self.loops.first_due(now).filter(|scheduled| scheduled.due <= now);
        due.map_or(Next::Rest, |scheduled| Next::Fire(scheduled.repeat.clone()))
    }

    /// Ends what still runs, so that the outcome counts all spend and shows the files as they were left.
    fn wind_down(&self) -> Option<Next> {
        let must_end = |running: &&RunningJob| match running.job.kind {
            JobKind::Subagent => true,
            JobKind::Task => matches!(self.halt, Some(Halt::Close | Halt::Crash | Halt::Replace | Halt::Clear)),
            JobKind::Service => matches!(self.halt, Some(Halt::Close | Halt::Crash)),
        };
        let event = if self.run.is_some() {
            Event::RunEnded { end: RunEnd::Interrupted }
        } else if let Some(running) = self.jobs.iter().find(must_end) {
            Event::JobCutOff { id: running.job.id }
        } else if let Some(reservation) = self.open_requests.first() {
            Event::Spent(spent_in_full(reservation))
        } else {
            return (self.files == Files::Changed && self.halt != Some(Halt::Crash)).then_some(Next::Do(Task::Scan));
        };
        Some(Next::Record(event))
    }

    fn finish(&self, goal: &Goal, Stop { outcome, mut reason, budget }: Stop, now: Timestamp) -> Next {
        if let Some(step) = self.wind_down() {
            return step;
        }
        let has_time = goal.used_up(Budgets { time_s: goal.spec.budgets.time_s, ..Budgets::default() }, now).is_none();
        let wants_checks = outcome == Outcome::Exhausted && goal.checks_are_stale && !goal.spec.checks.is_empty();
        if wants_checks && has_time && self.halt.is_none() {
            return Next::Do(Task::Check(goal.ticket));
        }
        if goal.notes.is_none() && goal.scan.is_some() && self.halt != Some(Halt::Crash) {
            return Next::Do(Task::Survey);
        }
        if matches!(outcome, Outcome::Exhausted | Outcome::Stalled) {
            reason += &goal.standing();
        }
        let services = self.jobs.iter().filter(|running| running.job.kind == JobKind::Service);
        let services = services.map(|service| format!("Ends with the session: {}", one_line(&service.job.title, 100)));
        let unread = self.queue.iter().filter(|prompt| prompt.source == Source::User);
        let unread = unread
            .map(|prompt| format!("Not read by the agent when the goal stopped: {}", one_line(&prompt.text, 100)));
        let mut status = goal.status(&self.session, now);
        status.proof = goal.evaluation.as_ref().filter(|_| outcome == Outcome::Met).and_then(|met| met.proof.clone());
        status.notes = goal.notes.iter().flatten().cloned().chain(services).chain(unread).collect();
        (status.outcome, status.reason, status.exhausted) = (Some(outcome), reason, budget);
        Next::Record(Event::GoalStopped(Box::new(status)))
    }
}

impl Goal {
    /// The agent reads the results of its jobs first, but cannot put off the evaluation for ever by starting more.
    fn evaluation_is_due(&self, has_unread_results: bool) -> bool {
        let unevaluated = self.turns - self.evaluation.as_ref().map_or(0, |last| last.turn);
        let is_scheduled = match has_unread_results {
            true => unevaluated >= self.spec.every.max(JUDGE_AT_LEAST_EVERY),
            false => self.turns.is_multiple_of(self.spec.every),
        };
        is_scheduled && self.turns >= self.spec.min_turns
    }

    /// How far the goal got, for the reason of a stop.
    fn standing(&self) -> String {
        let evaluation = self.evaluation.as_ref().filter(|_| self.failed_checks().next().is_none());
        let evaluation = evaluation.map(|last| format!(" After turn {}: {}", last.turn, last.reason));
        let when = if self.checks_are_stale { " when it last ran" } else { "" };
        let checks = self.checks.iter().map(|check| format!(" The check {}{when}.", check.summary()));
        checks.chain(evaluation).collect()
    }
}
