//! Talks to model providers. No other crate knows a wire format.
//!
//! A [`Catalog`] turns a name into a [`Model`]. [`Model::send`] reserves room with a [`Meter`] before every attempt,
//! streams the reply, settles what it took, and retries what may pass.

mod attempt;
mod catalog;
mod concessions;
mod failure;
mod history;
mod http;
mod local;
mod memo;
mod model;
mod prices;
mod providers;
mod request;
mod retry;
mod size;
mod tab;
mod wire;

pub use catalog::{Catalog, ProviderState, Readiness, SetupError};
pub use memo::Memo;
pub use model::Model;
pub use request::{Finish, Measured, Meter, ModelError, Patience, Request, Response, Structured};
pub use retry::{LONGEST_RESET, sleep};
pub use size::BYTES_PER_TOKEN;
pub use wire::forget_reasoning;
