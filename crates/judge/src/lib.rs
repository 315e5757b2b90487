//! attain's judge: asks a model whether a goal holds.

pub mod redact;
pub mod transcript;
pub mod verdict;
