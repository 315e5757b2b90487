//! attain's goal engine: every decision of the loop, without I/O.

pub mod confirm;
pub mod fingerprint;
pub mod guard;
pub mod keyword;
#[cfg(test)]
mod noise;
mod shell;
pub mod slash;
pub mod spec;
