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
pub use load::{load, load_user, trust, up_to_repository_root};
pub use schema::*;
pub use settings::{goal_settings, save_goal_settings};
pub use trust::Trusted;
