//! attain's snapshots of a workspace.
