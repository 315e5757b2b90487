//! attain's snapshots of a workspace: what changed, by content, and how to take it back.
//!
//! This runs unconfined on files that an agent wrote. So it runs no program, git included, and reaches each file
//! through the descriptor of its folder, never through a link.

mod builtin;
mod compare;
mod content;
mod diff;
mod error;
mod folder;
mod git;
mod revert;
mod rules;
mod scan;
mod snapshots;
mod stat_cache;
mod tree;
mod vault;

pub use error::SnapshotError;
pub use revert::Reverted;
pub use snapshots::{Rules, Scanned, Snapshots};
