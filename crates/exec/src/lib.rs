//! attain's child processes and their sandbox.
