//! Folds events into the engine's state.

use std::time::Duration;

use attain_protocol::text::{bullets, fill, one_line};
use attain_protocol::{
    Context, Decision, Errand, Event, Halt, JobKind, Prompt, Record, RunEnd, Source, Timestamp, ToolResult, Verdict,
};

use super::{Bulk, Engine, Files, Run, RunningJob};
use crate::clock::{between, end_of};
use crate::goal::Goal;
use crate::stall::Repetition;
use crate::{Next, Task, fingerprint};

/// A folded result, with the framing of its call.
const STUB_BYTES: usize = 300;

impl Engine {
    pub fn apply(&mut self, Record { event, seq, at }: &Record) {
        // A dead process was not active, however much later that is found.
        let now = if self.is_crashed() { self.last_event } else { *at };
        let ends_audit = matches!(event, Event::Halted { by: Halt::Crash })
            && matches!(self.next(self.last_event), Next::Do(Task::Audit(_)));
        self.last_event = now;
        if let Some(goal) = &mut self.goal {
            if ends_audit {
                goal.crashed_in_audit = Some(now);
            }
            goal.apply(event, *seq, now);
        }
        self.loops.apply(event, now);
        match event {
            Event::Idle => self.rest(),
            Event::GoalSet { spec } => {
                let id = self.goal.as_ref().map_or(1, |goal| goal.ticket.goal + 1);
                self.goal = Some(Goal::new(id, (**spec).clone(), now));
                self.wake();
                self.forget_files();
            }
            Event::GoalResumed { .. } => {
                self.wake();
                self.rescan();
            }
            Event::GoalEdited { .. } if self.under_way().is_some() && self.run.is_none() => self.rescan(),
            Event::Halted { by } => {
                (self.halt, self.busy, self.errand, self.hooks_are_due) = (Some(*by), true, None, false);
                self.approvals.clear();
            }
            Event::GoalStopped(_) => self.held = true,
            Event::Queued(prompt) => {
                self.queue.push(prompt.clone());
                self.wake();
            }
            Event::RunStarted { context, prompts } => {
                self.run = Some(Run { started: *seq, unanswered: Vec::new(), repetition: Repetition::default() });
                self.queue.clear();
                self.busy = true;
                let kept = Bulk { output: self.old.output + self.new.output, rest: self.old.rest + self.new.rest };
                self.old = if *context == Context::Fresh { Bulk::default() } else { kept };
                let said = prompts.iter().filter(|prompt| prompt.source != Source::Goal);
                self.new = Bulk { output: 0, rest: said.map(|prompt| prompt.text.len()).sum() };
            }
            Event::Steered { .. } => self.queue.clear(),
            Event::Replied(reply) => {
                self.new.rest += reply.text.len() + reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
                self.run.iter_mut().for_each(|run| run.repetition.saw_model_call());
            }
            Event::ToolStarted(call) => self.run.iter_mut().for_each(|run| run.unanswered.push(call.clone())),
            Event::ToolEnded(result) => self.tool_ended(result),
            Event::RunEnded { end } => self.run_ended(end, now),
            Event::Checkpointed { tree, .. } => (self.last_tree, self.files) = (Some(tree.clone()), Files::Known),
            Event::Scanned(scan) => (self.last_tree, self.files) = (Some(scan.tree.clone()), Files::Known),
            // What attain runs can change files too, and so can a service while the judge thinks.
            Event::Checked { .. } | Event::Confirmed { .. } | Event::Audited { .. } if self.run.is_none() => {
                self.rescan()
            }
            Event::Judged { judgement, .. } if judgement.verdict == Verdict::Met && self.run.is_none() => self.rescan(),
            Event::ScanFailed { .. } => self.files = Files::Unknown,
            Event::Undone { .. } | Event::Redone { .. } => {
                (self.files, self.busy) = (Files::Unknown, true);
                self.queue.retain(|prompt| prompt.source == Source::User);
                self.rescan();
            }
            Event::Reserved(reservation) => {
                self.last_request = reservation.request;
                self.open_requests.push(reservation.clone());
            }
            Event::Spent(spend) => {
                self.open_requests.retain(|open| open.request != spend.request);
                self.run.iter_mut().filter(|_| spend.usage.tokens() > 0).for_each(|run| run.repetition.saw_request());
            }
            Event::Waiting(wait) => self.retry = Some((wait.cause.clone(), end_of(wait, now))),
            Event::Folded => self.old.output = 0,
            Event::Summarised { .. } => (self.old, self.new) = Default::default(),
            Event::ConversationCleared => {
                (self.old, self.new) = Default::default();
                self.queue.clear();
            }
            Event::ErrandAsked { errand } => {
                self.errand = Some(errand.clone());
                // A summary that fails is not tried again at once.
                if *errand == Errand::Condense {
                    self.old.rest = 0;
                }
                self.busy = true;
            }
            Event::ErrandEnded { .. } => self.errand = None,
            Event::JobStarted(job) => {
                self.last_job = job.id;
                self.jobs.push(RunningJob { job: job.clone(), started: now, overdue: false });
            }
            Event::JobEnded { id, report, .. } => self.job_ended(*id, report.as_deref(), now),
            Event::JobCutOff { id } => {
                let title =
                    self.jobs().find(|job| job.id == *id).map(|job| one_line(&job.title, 100)).unwrap_or_default();
                let report =
                    fill(include_str!("../../prompts/job_lost.md"), &[("id", &id.to_string()), ("title", &title)]);
                self.job_ended(*id, Some(&report), now);
            }
            Event::JobsOverdue => self.jobs_overdue(),
            Event::ApprovalAsked(request) => self.approvals.push(request.clone()),
            Event::ApprovalGiven { request, decision } => {
                self.approvals.retain(|asked| asked.id != *request);
                self.allowed.extend((*decision != Decision::Deny).then_some(request));
            }
            Event::HooksRan { block } => {
                self.hooks_are_due = false;
                self.hook_blocks += 1;
                self.queue.extend(block.iter().map(|reason| Prompt::new(Source::Hook, reason)));
            }
            _ => {}
        }
    }

    fn is_crashed(&self) -> bool {
        self.halt == Some(Halt::Crash)
    }

    /// The user asked for something.
    fn wake(&mut self) {
        (self.held, self.busy, self.hook_blocks) = (false, true, 0);
    }

    fn rest(&mut self) {
        if let Some(halt) = self.halt.take() {
            // What the user typed before Esc is what they want next.
            self.held = !(halt == Halt::Pause && self.policy.attended && self.queued_messages() > 0);
        }
        (self.busy, self.hooks_are_due, self.retry) = (false, false, None);
        self.forget_files();
    }

    fn forget_files(&mut self) {
        if self.files == Files::Known {
            self.files = Files::Unknown;
        }
    }

    fn rescan(&mut self) {
        if self.under_way().is_some_and(|goal| goal.baseline.is_some()) {
            self.files = Files::Changed;
        }
    }

    fn tool_ended(&mut self, result: &ToolResult) {
        self.new.output += result.text.len();
        self.new.rest += STUB_BYTES;
        let Some(run) = &mut self.run else { return };
        let Some(index) = run.unanswered.iter().position(|call| call.id == result.call) else { return };
        let (print, took) =
            (fingerprint::of(&run.unanswered.remove(index), result), Duration::from_millis(result.took_ms));
        run.repetition.saw_result(print, took);
        if let Some(goal) = self.goal.as_mut().filter(|goal| goal.outcome().is_none()) {
            goal.progress.saw_result(print, took);
        }
    }

    fn run_ended(&mut self, end: &RunEnd, now: Timestamp) {
        (self.run, self.retry, self.last_run_ended) = (None, None, now);
        self.hooks_are_due = *end == RunEnd::Finished && self.under_way().is_none();
        // Without its checkpoint, a run has changed nothing.
        if self.files == Files::Known {
            self.files = Files::Changed;
        }
    }

    fn job_ended(&mut self, id: u32, report: Option<&str>, now: Timestamp) {
        let Some(index) = self.jobs.iter().position(|running| running.job.id == id) else { return };
        let RunningJob { job, started, .. } = self.jobs.remove(index);
        self.queue.extend(report.map(|report| Prompt::new(Source::Job, report)));
        if self.run.is_none() && !self.is_crashed() {
            self.rescan();
        }
        let goal = self.goal.as_mut().filter(|goal| goal.outcome().is_none() && job.kind != JobKind::Service);
        if let Some(goal) = goal {
            goal.progress.saw_result(fingerprint::of_text(report.unwrap_or_default()), between(started, now));
        }
    }

    fn jobs_overdue(&mut self) {
        let titles =
            self.awaited_jobs().map(|running| format!("job {}: {}", running.job.id, one_line(&running.job.title, 100)));
        let jobs = bullets("Still running after 30 minutes:", titles);
        self.queue.push(Prompt::new(Source::Job, fill(include_str!("../../prompts/overdue.md"), &[("jobs", &jobs)])));
        self.jobs.iter_mut().for_each(|running| running.overdue = true);
    }
}
