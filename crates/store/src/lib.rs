//! attain's event log in SQLite, with one owner for each session and an inbox for everyone else.

mod database;
mod doorbell;
mod error;
mod inbox;
mod lock;
mod owner;
mod store;
mod usage;

pub use error::StoreError;
pub use inbox::Letter;
pub use owner::Owner;
pub use store::Store;
