//! attain as an agent for editors, over the Agent Client Protocol.

mod agent;
mod prompt;
mod thread;
mod tool_calls;
mod transcript;

pub use agent::serve;
