//! attain's folders, configuration files and folder trust.

mod env;
mod schema;

pub use env::*;
pub use schema::*;
