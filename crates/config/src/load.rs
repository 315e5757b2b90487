//! Finds the user's and the project's files, and lays one over the other.

use std::path::Path;

use crate::document::Document;
use crate::layer::Layer;
use crate::trust::{self, Trusted};
use crate::{Config, ConfigError, Dirs};

/// The user's configuration, with that of the folder's project over it.
pub fn load(dirs: &Dirs, folder: &Path) -> Result<Config, ConfigError> {
    let user = user_layer(dirs)?;
    match Project::find(dirs, folder, &user)? {
        None => Ok(user.config),
        Some(project) if project.reasons.is_empty() || trust::is_given(dirs, &project.file) => Ok(project.config),
        Some(project) => Err(ConfigError::Untrusted { path: project.file.path, reasons: project.reasons }),
    }
}

pub fn load_user(dirs: &Dirs) -> Result<Config, ConfigError> {
    user_layer(dirs).map(|user| user.config)
}

/// Trusts the project's file as it now stands. `None` where there is none.
pub fn trust(dirs: &Dirs, folder: &Path) -> Result<Option<Trusted>, ConfigError> {
    let Some(project) = Project::find(dirs, folder, &user_layer(dirs)?)? else { return Ok(None) };
    trust::give(dirs, &project.file)?;
    Ok(Some(Trusted { path: project.file.path, reasons: project.reasons }))
}

/// `folder` and those above it, up to the root of its git repository. Outside a repository it is the folder alone.
pub fn up_to_repository_root(folder: &Path) -> Vec<&Path> {
    let levels = folder.ancestors().position(|ancestor| ancestor.join(".git").exists()).unwrap_or(0);
    folder.ancestors().take(levels + 1).collect()
}

fn user_layer(dirs: &Dirs) -> Result<Layer, ConfigError> {
    let file = Document::read_or_empty(&dirs.config_file())?;
    Layer::new(file.value()?, None).map_err(|fault| file.locate(fault))
}

struct Project {
    file: Document,
    /// With the user's beneath it.
    config: Config,
    /// Why it needs trust.
    reasons: Vec<String>,
}

impl Project {
    /// The nearest, from the folder up to its repository's root.
    fn find(dirs: &Dirs, folder: &Path, user: &Layer) -> Result<Option<Self>, ConfigError> {
        let folder = folder.canonicalize().map_err(|cause| ConfigError::Read { path: folder.to_owned(), cause })?;
        for root in up_to_repository_root(&folder) {
            let home = root.join(".attain");
            let Some(file) = Document::read(&home.join("config.json"))? else { continue };
            // ATTAIN_HOME may be this very folder.
            if dirs.config.canonicalize().is_ok_and(|config| config == home) {
                continue;
            }
            let layer = Layer::new(file.value()?, Some(root)).map_err(|fault| file.locate(fault))?;
            let config = user.under(&layer.settings).map_err(|fault| file.locate(fault))?;
            let reasons = trust::reasons(user, &layer.settings, &config);
            return Ok(Some(Self { file, config, reasons }));
        }
        Ok(None)
    }
}
