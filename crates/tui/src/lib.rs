//! attain's terminal interface.
//!
//! What is finished is written once, to the terminal's own scrollback. Only a few rows under it are redrawn: the reply
//! in the making, the status and the composer. `view` holds that state and touches neither terminal nor session.

mod app;
mod calls;
mod composer;
mod history;
mod markdown;
mod menu;
mod painter;
mod picker;
mod question;
mod status;
mod stream;
mod terminal;
mod text;
mod transcript;
mod view;

pub use app::{Error, run};
