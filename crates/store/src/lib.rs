//! attain's event log in SQLite.
