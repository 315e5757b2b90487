//! A scripted model provider for all three wire APIs, with a prefix cache and the real services' objections.
//!
//! ```ignore
//! let provider = Script::new()
//!     .agent([Say::shell("touch done"), Say::text("Made it.")])
//!     .judge([Say::verdict("met", "It is there.").confirm("test -e done")])
//!     .start();
//! command.envs(provider.env()).args(["--model", Api::Anthropic.model()]);
//! ```
//!
//! It counts four bytes as a token. A test fails if its provider was sent a request that a real one would find
//! malformed, unless it has looked at [`Provider::rejections`].

mod cache;
mod provider;
mod render;
mod rig;
mod rules;
mod say;
mod script;
mod seen;
mod server;

pub use provider::{KEY, Options, Provider, Totals};
pub use rig::{Ran, Rig, Started, eventually, is_alive};
pub use say::{Gate, Say};
pub use script::Script;
pub use seen::{Api, Block, Kind, Seen, Tokens, assert_extends};
