//! Scripted model providers for attain's tests.
