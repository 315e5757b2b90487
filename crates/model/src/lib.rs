//! attain's client for model providers.
