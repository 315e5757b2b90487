//! attain's judge: asks a model whether a goal holds.

mod case;
mod in_session;
mod inquiry;
pub mod redact;
mod standalone;
mod transcript;
mod verdict;

pub use case::Case;
pub use in_session::{Heard, in_session};
pub use inquiry::{Draft, audit, draft};
pub use standalone::{Standalone, Voice};
