//! attain's folders, configuration files and folder trust.

mod amount;
mod document;
mod env;
mod error;
mod explain;
mod file;
mod key;
mod layer;
mod load;
mod schema;
mod settings;
mod trust;

pub use env::*;
pub use error::ConfigError;
pub use load::{load, load_user, repository_root, trust};
pub use schema::*;
pub use settings::{goal_settings, save_goal_settings};
pub use trust::Trusted;
