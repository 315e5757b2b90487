//! The agents that attain drives.

mod acp;
mod builtin;
mod command;
mod conversation;
mod echo;
mod host;
mod message;

pub use acp::{Acp, Cancellations, Profile, Setup, StandIn, Unavailable, unkept_budget};
pub use builtin::{BuiltIn, Crew, Jobs};
pub use command::CommandAgent;
pub use conversation::Conversation;
pub use host::{Agent, Flow, Host, consult};
