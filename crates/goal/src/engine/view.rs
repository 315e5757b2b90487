//! Questions about the engine's state.

use attain_protocol::text::one_line;
use attain_protocol::{Activity, ApprovalRequest, GoalStatus, Job, JobKind, Source, Timestamp, ToolCall, TreeId};

use super::{Engine, Files, RunningJob};
use crate::goal::Goal;
use crate::loops::Loops;
use crate::{Next, Task};

impl Engine {
    /// The latest goal, under way or not.
    pub fn goal(&self) -> Option<&Goal> {
        self.goal.as_ref()
    }

    /// The goal, unless it has stopped.
    pub fn under_way(&self) -> Option<&Goal> {
        self.goal.as_ref().filter(|goal| goal.outcome().is_none())
    }

    pub fn status(&self, now: Timestamp) -> Option<GoalStatus> {
        self.goal.as_ref().map(|goal| goal.status(&self.session, now))
    }

    pub fn is_halting(&self) -> bool {
        self.halt.is_some()
    }

    /// Whether the run should end, as a turn, at this safe point.
    pub fn is_spinning(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.repetition.is_spinning())
    }

    /// Whether the workspace must be snapshotted before the run changes it.
    pub fn needs_checkpoint(&self) -> bool {
        self.files != Files::Known || self.under_way().is_some_and(|goal| goal.baseline.is_none())
    }

    /// Whether anything is under way that spends. It must be halted before a goal starts or resumes, since it began
    /// outside that goal's budgets.
    pub fn is_at_work(&self) -> bool {
        self.busy || !self.open_requests.is_empty() || self.jobs().any(|job| job.kind == JobKind::Subagent)
    }

    /// Whether the end of the process would cut anything off.
    pub fn has_anything_running(&self, now: Timestamp) -> bool {
        self.is_at_work() || !self.jobs.is_empty() || self.loops.live(now).next().is_some()
    }

    pub fn is_allowed(&self, request: u64) -> bool {
        self.allowed.contains(&request)
    }

    pub fn last_tree(&self) -> Option<&TreeId> {
        self.last_tree.as_ref()
    }

    pub fn unanswered_call(&self, id: &str) -> Option<&ToolCall> {
        self.run.as_ref()?.unanswered.iter().find(|call| call.id == id)
    }

    pub fn is_open(&self, request: u64) -> bool {
        self.open_requests.iter().any(|open| open.request == request)
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().map(|running| &running.job)
    }

    pub fn next_job_id(&self) -> u32 {
        self.last_job + 1
    }

    pub(super) fn awaited_jobs(&self) -> impl Iterator<Item = &RunningJob> {
        self.jobs.iter().filter(|running| running.job.kind != JobKind::Service)
    }

    pub fn approvals(&self) -> &[ApprovalRequest] {
        &self.approvals
    }

    pub fn loops(&self) -> &Loops {
        &self.loops
    }

    pub fn queued_messages(&self) -> u32 {
        self.queue.iter().filter(|prompt| prompt.source == Source::User).count() as u32
    }

    /// How many times in a row Stop hooks have sent the agent back.
    pub fn hook_blocks(&self) -> u32 {
        self.hook_blocks
    }

    pub fn activity(&self, now: Timestamp) -> Activity {
        if let Some(request) = self.approvals.first() {
            return Activity::AwaitingApproval(request.clone());
        }
        if let Some((cause, until)) = self.retry.as_ref().filter(|(_, until)| *until > now) {
            return Activity::Waiting { what: format!("the provider ({cause})"), until: Some(*until) };
        }
        match self.next(now) {
            _ if !self.busy => Activity::Idle,
            Next::Do(Task::Check(_)) => Activity::Checking,
            Next::Do(Task::Judge { .. } | Task::Scope(_)) => Activity::Judging,
            Next::Do(Task::Confirm { command, .. }) => Activity::Confirming { command },
            Next::Do(Task::Audit(_)) => Activity::Auditing,
            Next::Rest => {
                let jobs = self.awaited_jobs().map(|it| format!("job {} ({})", it.job.id, one_line(&it.job.title, 60)));
                Activity::Waiting { what: jobs.collect::<Vec<_>>().join(", "), until: None }
            }
            Next::Do(_) | Next::Record(_) | Next::Fire(_) => Activity::Working,
        }
    }
}
