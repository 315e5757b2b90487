//! Reads what snapshots need of git's files.

mod index;
mod repository;
mod setup;

pub(crate) use index::Tracked;
pub(crate) use repository::{Enclosing, Repository};
pub(crate) use setup::setup;
