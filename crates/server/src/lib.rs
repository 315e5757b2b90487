//! attain's HTTP API and web interface.

mod app;
mod error;
mod guard;
mod server;

pub use guard::host_name;
pub use server::{Options, Server, StartError};
