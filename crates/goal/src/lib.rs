//! attain's goal engine: every decision of the loop, without I/O.
//!
//! [`Engine`] folds a session's events and says what should happen next. `engine/next.rs` is the loop, and
//! `review.rs` decides whether a goal holds. The public modules are the rules for text.

mod budget;
mod clock;
mod confirm;
mod directive;
mod engine;
pub mod fingerprint;
mod goal;
pub mod guard;
mod keyword;
mod loops;
#[cfg(test)]
mod noise;
mod review;
mod scope;
mod shell;
pub mod slash;
pub mod spec;
mod stall;
mod task;

pub use budget::Refusal;
pub use engine::{ControlError, Engine, Policy, Resumption};
pub use goal::{Baseline, Goal};
pub use loops::{Loops, Scheduled};
pub use stall::Repetition;
pub use task::{Hearing, Next, Task};

/// How often in a row Stop hooks may send the agent back.
pub const MAX_HOOK_BLOCKS: u32 = 8;
