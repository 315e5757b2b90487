//! The agents that attain drives.

mod builtin;
mod conversation;
mod host;

pub use builtin::{BuiltIn, Crew, Jobs};
pub use conversation::Conversation;
pub use host::{Agent, Flow, Host, consult};
