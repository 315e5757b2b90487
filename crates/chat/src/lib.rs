//! attain's bridges to Discord and Weixin.
//!
//! A service's adapter puts what it hears in a chat's inbox. The chat's conversation gives that to a session and puts
//! what comes of it in the outbox, which the courier empties. Both boxes are on disk, so a crash loses nothing.

mod bridge;
mod conversation;
mod courier;
mod discord;
mod error;
mod http;
mod ledger;
mod narrator;
mod service;
mod split;
mod start;
mod weixin;

pub use error::Error;
pub use start::Bridges;
pub use weixin::{Terminal, log_in_to_weixin};
