//! attain's HTTP API and web interface.
