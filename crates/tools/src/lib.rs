//! The tools of attain's built-in agent.

mod call;
mod edit;
mod image;
mod mcp;
mod outputs;
mod read;
mod workbench;

pub use call::{Background, Call, EditArgs, ReadArgs, ShellArgs, WriteArgs, arguments, lenient, specs};
pub use mcp::Mcp;
pub use outputs::Outputs;
pub use workbench::Workbench;
