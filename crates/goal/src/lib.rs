//! attain's goal engine: every decision of the loop, without I/O.
