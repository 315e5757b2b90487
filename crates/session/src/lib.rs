//! attain's sessions: the one API that every front end uses.
//!
//! A front end gives [`Input`](attain_protocol::Input) with [`Attain::send`], renders what
//! [`Attain::subscribe`] brings, and asks for lists, usage, reports and settings. It parses no slash command and
//! holds no rule.

mod attain;
mod doctor;
mod driver;
mod error;
mod history;
mod host;
mod journal;
mod outside;
mod queries;
mod report;
mod secrets;
mod settings;
mod state;
mod subscription;
mod tasks;
mod workshop;

pub use attain::{Attain, Attendance, Ownership};
pub use attain_config::{BridgeConfig, ChatConfig, Env, McpServer, Trusted};
pub use attain_exec::{raise_open_file_limit, supervise_if_asked};
pub use attain_goal::slash::{COMMANDS, complete, is_command};
pub use attain_judge::redact::Redactor;
pub use doctor::{Finding, Health};
pub use error::Error;
pub use report::markdown;
pub use subscription::Subscription;
