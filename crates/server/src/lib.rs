//! attain's HTTP API and web interface.

mod api;
mod app;
mod error;
mod feed;
mod guard;
mod pages;
mod secrets;
mod server;

pub use guard::host_name;
pub use server::{Options, Server, StartError};
