//! The events of a session's log. All state is a fold over them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ApprovalRequest, Audit, Briefing, Budgets, CommandResult, Commit, Decision, Evaluation, GoalSpec, GoalStatus, Job,
    Judgement, Loop, Needs, NoAnswer, Prompt, Proposal, Purpose, Reply, Reservation, Scan, Settings, Shortfall, Spend,
    Ticket, Timestamp, ToolCall, ToolResult, ToolStatus, TreeId, Wait,
};

/// A position in a session's log. The first event is 1, so 0 is "before everything".
pub type Seq = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    #[schema(value_type = u64)]
    pub seq: Seq,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    SessionStarted {
        #[schema(value_type = String)]
        folder: PathBuf,
        settings: Settings,
    },
    SettingsChanged {
        settings: Settings,
    },
    /// A line for the user. It never reaches a model.
    Notice {
        text: String,
    },
    /// Nothing is left to do. This ends the stream of a turn, and of all a goal's turns.
    Idle,

    GoalSet {
        spec: Box<GoalSpec>,
    },
    GoalEdited {
        spec: Box<GoalSpec>,
    },
    GoalResumed {
        budgets: Budgets,
    },
    /// Whatever runs must end. `goal_stopped` follows, if a goal was active.
    Halted {
        by: Halt,
    },
    GoalStopped(Box<GoalStatus>),

    /// A message waits for the next run or safe point.
    Queued(Prompt),
    /// A run begins with all that was queued, and with the goal's directive.
    RunStarted {
        prompts: Vec<Prompt>,
        context: Context,
    },
    /// All that was queued enters the run at a safe point.
    Steered {
        prompts: Vec<Prompt>,
    },
    /// The history so far took this many tokens, in a request sent at this time.
    Measured {
        tokens: u64,
        #[schema(value_type = String, format = DateTime)]
        sent: Timestamp,
    },
    Replied(Reply),
    ToolStarted(ToolCall),
    ToolEnded(ToolResult),
    /// A keyword of the goal appeared in a command's output.
    KeywordSeen {
        keyword: String,
    },
    RunEnded {
        end: RunEnd,
    },

    /// The workspace before a run, taken where the last scan may be out of date. `head` is git's.
    Checkpointed {
        tree: TreeId,
        head: Option<String>,
    },
    /// The workspace after a run, or after anything else that may have changed it.
    Scanned(Scan),
    ScanFailed {
        cause: String,
    },
    /// What git shows of the goal's work, looked up as it stops.
    Surveyed {
        /// How many files differ from the goal's start, and the first few of them.
        #[serde(default)]
        changed: (u64, Vec<String>),
        commits: Vec<Commit>,
        notes: Vec<String>,
    },
    Checked {
        ticket: Ticket,
        results: Vec<CommandResult>,
        /// The files that the checks wrote when they first ran.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        byproducts: Vec<String>,
    },
    Judged {
        ticket: Ticket,
        judgement: Judgement,
    },
    Scoped {
        ticket: Ticket,
        needs: Needs,
    },
    Confirmed {
        ticket: Ticket,
        result: CommandResult,
    },
    Audited {
        ticket: Ticket,
        audit: Audit,
    },
    /// A judge, scope question or audit gave nothing usable.
    Unanswered {
        ticket: Ticket,
        question: Purpose,
        why: NoAnswer,
    },
    /// The judge's request missed the provider's cache, so later ones go standalone.
    CacheMissed {
        notice: String,
    },
    Evaluated(Evaluation),

    Reserved(Reservation),
    Spent(Spend),
    /// A request will be tried again.
    Waiting(Wait),

    /// The built-in agent's system prompt and tools, fixed until the conversation is cleared.
    Briefed(Briefing),
    /// An outside agent's own name for this conversation, by which it can be reopened.
    AgentSessionOpened {
        id: String,
    },
    /// Tool output from before the last run becomes stubs.
    Folded,
    /// This text replaces all but the last `kept` messages.
    Summarised {
        summary: String,
        kept: usize,
    },
    /// `/clear`: a new conversation.
    ConversationCleared,
    /// The user asked for work that is no turn.
    ErrandAsked {
        errand: Errand,
    },
    /// The errand ended. A draft brings a goal for the user to approve.
    ErrandEnded {
        proposal: Option<Proposal>,
    },
    /// Files and conversation went back to before the run that started at `from`. The trees are the files just
    /// before and after that.
    Undone {
        #[schema(value_type = u64)]
        from: Seq,
        before: TreeId,
        after: TreeId,
        /// For the user: what was put back, and what was not.
        #[serde(default)]
        account: String,
    },
    /// The latest undo was taken back.
    Redone {
        #[serde(default)]
        account: String,
    },

    JobStarted(Job),
    /// `report` is queued for the agent. It is `None` where the agent has the result already.
    JobEnded {
        id: u32,
        status: ToolStatus,
        report: Option<String>,
    },
    /// A halt or a stop ended the job. The agent is told so when it next runs.
    JobCutOff {
        id: u32,
    },
    /// The awaited jobs have run for long, so the agent is woken, once.
    JobsOverdue,
    ApprovalAsked(ApprovalRequest),
    ApprovalGiven {
        request: u64,
        decision: Decision,
    },
    /// The Stop hooks ran. `block` is their reason for the agent to go on.
    HooksRan {
        block: Option<String>,
    },
    LoopSet(Loop),
    LoopFired {
        id: u32,
    },
    LoopsCleared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    /// Esc or `/goal pause`. A message that the user has queued runs next.
    Pause,
    /// An undo is about to change the files.
    Undo,
    /// `/goal clear` or `/clear`.
    Clear,
    /// A goal is about to start or resume, and nothing may run on that began outside its budgets.
    MakeWay,
    /// Another goal takes this one's place.
    Replace,
    /// The process is ending: by a signal, or because its screen was closed.
    Close,
    /// The process died; the next one to open the session writes this, dated to the death.
    Crash,
}

/// What a run starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Context {
    History,
    /// Its prompts alone.
    Fresh,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunEnd {
    /// The agent stopped calling tools. This is a turn.
    Finished,
    /// It kept repeating itself, or made too many model calls. This is a turn too.
    Spinning,
    Interrupted,
    OutOfBudget(Shortfall),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    /// Summarise the conversation.
    Compact,
    /// The same between a goal's turns, keeping the last one whole.
    Condense,
    /// Propose a checkable goal for this wish.
    Draft(String),
}
