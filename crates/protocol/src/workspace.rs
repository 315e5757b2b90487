//! The state of a workspace, and changes to it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Names a workspace's content: equal content has an equal id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct TreeId(pub String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// Relative to the workspace, with `/` between its parts.
    pub path: String,
    pub kind: ChangeKind,
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.path, self.kind)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

/// The workspace after a run, held against the active goal's start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scan {
    pub tree: TreeId,
    /// How many files differ from the goal's start.
    pub changed: u64,
    /// Protected files that differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub protected: Vec<Change>,
    /// Protected make targets and package scripts that differ, each as `` `test` in Makefile ``.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewritten: Vec<String>,
    /// Tests and check scripts that existed at the start and differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub altered_tests: Vec<Change>,
}

impl Scan {
    /// Of a workspace that is held against nothing.
    pub fn of(tree: TreeId) -> Self {
        Self { tree, changed: 0, protected: Vec::new(), rewritten: Vec::new(), altered_tests: Vec::new() }
    }
}
