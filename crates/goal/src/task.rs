//! What the engine asks of the session.

use attain_protocol::{Errand, Event, Loop, Seq, Ticket};

/// The one thing that should be happening now. Whatever else is in flight is to be dropped first.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// Append this to the log.
    Record(Event),
    /// Carry this out, or go on with it, and append its result.
    Do(Task),
    /// Append `loop_fired`, and take the loop's text as input.
    Fire(Loop),
    /// Nothing, until an event or the engine's deadline.
    Rest,
}

/// An effect. Each variant names the event that ends it.
#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    /// The run that started at this position: `run_ended`.
    Run(Seq),
    /// `scanned` or `scan_failed`.
    Scan,
    /// `surveyed`.
    Survey,
    /// `checked`.
    Check(Ticket),
    /// `judged` or `unanswered`.
    Judge { ticket: Ticket, hearing: Hearing },
    /// `scoped` or `unanswered`.
    Scope(Ticket),
    /// Run `script`, which is `command` made strict: `confirmed`.
    Confirm { ticket: Ticket, command: String, script: String },
    /// `audited` or `unanswered`.
    Audit(Ticket),
    /// `hooks_ran`.
    StopHooks,
    /// `errand_ended`.
    Errand(Errand),
}

/// How the judge is asked, where no `evaluatorModel` or outside agent settles that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hearing {
    /// The session's own request with one question appended.
    InSession,
    /// Standalone, on the same model: the first way gave a bad answer or did not fit.
    SameModel,
    /// Standalone, on the provider's cheapest model: its cache does not serve the first way.
    CheapestModel,
}
