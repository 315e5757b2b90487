//! The inputs and events that attain's parts share.
//!
//! Everything here is plain data. [`Event`] is the stored format: add to it freely, but a field that a release has
//! written keeps its name and meaning.

mod conversation;
mod event;
mod flags;
mod goal;
mod headline;
mod input;
mod proof;
pub mod quantity;
mod report;
mod session;
mod spend;
mod status;
pub mod text;
mod workspace;

pub use conversation::*;
pub use event::*;
pub use flags::*;
pub use goal::*;
pub use headline::*;
pub use input::*;
pub use jiff::Timestamp;
pub use proof::*;
pub use report::*;
pub use session::*;
pub use spend::*;
pub use status::*;
pub use workspace::*;

/// Implements `Display` for a field-less enum as its name in JSON, so that each name is spelled once.
macro_rules! display_as_json_name {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

display_as_json_name!(Api, ChangeKind, Evaluator, JobKind, Outcome, ProofLevel, Purpose, SandboxMode);
