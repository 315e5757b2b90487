//! A session's state machine.

mod apply;
mod control;
mod next;
mod view;

use std::collections::HashSet;

use attain_protocol::{
    ApprovalRequest, Errand, Halt, Job, Prompt, Reservation, Seq, SessionId, Timestamp, ToolCall, TreeId,
};

pub use self::control::{ControlError, Resumption};
use crate::goal::Goal;
use crate::loops::Loops;
use crate::stall::Repetition;

/// Decides everything that a session does, and does none of it.
///
/// Give each stored record to [`apply`](Self::apply), then ask [`next`](Self::next) what should be happening, and ask
/// again at [`deadline`](Self::deadline). The answer follows from the state alone, so replaying a log after a crash
/// gives the same one, and an active goal always has something pending.
#[derive(Clone, Debug)]
pub struct Engine {
    session: SessionId,
    pub policy: Policy,
    /// The latest goal, under way or not.
    goal: Option<Goal>,
    run: Option<Run>,
    queue: Vec<Prompt>,
    /// Something stopped, so nothing starts until the user asks for it.
    held: bool,
    /// A halt whose winding down is not over.
    halt: Option<Halt>,
    /// There was work since the last `idle` event.
    busy: bool,
    errand: Option<Errand>,
    jobs: Vec<RunningJob>,
    last_job: u32,
    open_requests: Vec<Reservation>,
    last_request: u64,
    files: Files,
    last_tree: Option<TreeId>,
    /// The history before the last run, and in it.
    old: Bulk,
    new: Bulk,
    hooks_are_due: bool,
    /// How often in a row a Stop hook sent the agent back.
    hook_blocks: u32,
    loops: Loops,
    /// Why a request is not being sent, and until when.
    retry: Option<(String, Timestamp)>,
    approvals: Vec<ApprovalRequest>,
    allowed: HashSet<u64>,
    last_run_ended: Timestamp,
    last_event: Timestamp,
}

/// What the configuration adds to the rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    pub fold: bool,
    pub stop_hooks: bool,
    /// Someone is at a screen, so the session lasts when there is nothing to do.
    pub attended: bool,
}

/// Bytes of history.
#[derive(Clone, Copy, Debug, Default)]
struct Bulk {
    /// Tool output that is not folded yet.
    output: usize,
    /// What folding leaves: messages, calls and stubs.
    rest: usize,
}

#[derive(Clone, Debug)]
struct Run {
    started: Seq,
    unanswered: Vec<ToolCall>,
    repetition: Repetition,
}

#[derive(Clone, Debug)]
struct RunningJob {
    job: Job,
    started: Timestamp,
    overdue: bool,
}

/// How the last snapshot relates to the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Files {
    /// The user may have changed them. A run begins with a checkpoint.
    Unknown,
    /// The last snapshot shows them.
    Known,
    /// Our own work may have changed them. They are scanned before anything is decided.
    Changed,
}

impl Engine {
    pub fn new(session: SessionId, policy: Policy) -> Self {
        Self {
            session,
            policy,
            goal: None,
            run: None,
            queue: Vec::new(),
            held: false,
            halt: None,
            busy: false,
            errand: None,
            jobs: Vec::new(),
            last_job: 0,
            open_requests: Vec::new(),
            last_request: 0,
            files: Files::Unknown,
            last_tree: None,
            old: Bulk::default(),
            new: Bulk::default(),
            hooks_are_due: false,
            hook_blocks: 0,
            loops: Loops::default(),
            retry: None,
            approvals: Vec::new(),
            allowed: HashSet::new(),
            last_run_ended: Timestamp::UNIX_EPOCH,
            last_event: Timestamp::UNIX_EPOCH,
        }
    }
}
