//! attain's terminal interface.
