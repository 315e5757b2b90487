//! Turns a policy into lists of paths, the same for every system.

use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use attain_protocol::{Grant, Network, SandboxMode};
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

use super::environment::Variables;
use super::{Policy, SandboxError, caches, git, secrets, system};
use crate::paths::{entries, is_within, path_in, resolve};

const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// Everything may be read that is not hidden. No path here has a symlink in it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub(super) hidden: Vec<PathBuf>,
    /// Exceptions to `hidden`.
    pub(super) readable: Vec<PathBuf>,
    /// None of these holds anything hidden.
    pub(super) writable: Vec<PathBuf>,
    /// Where the Unix sockets of programs outside the sandbox may be reached.
    pub(super) sockets: Vec<PathBuf>,
    pub(super) network: Network,
    /// Root works in another user's folder, as in a container with a mounted checkout.
    pub(super) overrides_file_modes: bool,
}

impl Rules {
    /// Also sets the variables that send commands to the folders they may write.
    pub(super) fn new(policy: &Policy, variables: &mut Variables) -> Result<Self, SandboxError> {
        let permissions = &policy.permissions;
        let workspace = policy.workspace.canonicalize().map_err(unusable(&policy.workspace))?;
        let allowed: Vec<_> = permissions.allow_paths.iter().map(|path| resolve(path)).collect();
        let homes = secrets::homes(policy);
        let own = own_files(policy);
        let mut credentials: Vec<_> = secrets::credentials(policy, &homes).iter().map(|path| resolve(path)).collect();
        credentials.retain(|path| !allowed.contains(path));

        let mut rules = Self { writable: allowed.clone(), sockets: allowed, ..Self::default() };
        rules.network = permissions.network;
        // Temporary folders and caches must not open these up by the way.
        let mut guarded = homes.clone();
        if permissions.sandbox == SandboxMode::Workspace {
            rules.writable.push(workspace.clone());
            rules.writable.extend(git::folder_of(&workspace, &homes));
        } else {
            guarded.push(workspace.clone());
        }
        rules.refuse_to_expose(&own, &homes, &credentials)?;
        credentials.retain(|path| !is_within(path, &rules.writable));
        rules.hidden = [own, credentials].concat();
        guarded.extend(rules.hidden.iter().cloned());

        let tmpdir = path_in(&policy.env, "TMPDIR").unwrap_or_else(|| TEMPORARY[0].into());
        for folder in TEMPORARY.map(Path::new).into_iter().chain([tmpdir.as_path()]) {
            rules.grant_unless_it_holds(&guarded, folder);
        }
        let mut needs_scratch = !(tmpdir.is_dir() && is_within(&resolve(&tmpdir), &rules.writable));
        if needs_scratch {
            variables.insert("TMPDIR".into(), policy.scratch.clone().into());
        }
        if permissions.sandbox == SandboxMode::Workspace {
            for cache in caches::grant(policy, &rules.writable, variables) {
                needs_scratch |= cache == policy.scratch;
                rules.grant_unless_it_holds(&guarded, &cache);
            }
        }
        if needs_scratch {
            rules.grant_unless_it_holds(&guarded, &make_folder(&policy.scratch)?);
        }
        permissions.allow_paths.iter().chain([&policy.workspace]).try_for_each(|path| rules.refuse_changeable(path))?;
        for folder in &policy.readable {
            rules.readable.push(make_folder(folder)?);
        }
        for folder in &policy.writable {
            rules.writable.push(make_folder(folder)?);
        }
        if permissions.allow.contains(&Grant::Github) {
            rules.readable.extend(secrets::github(policy, &homes).iter().map(|path| resolve(path)));
            rules.sockets.extend(path_in(&policy.env, "SSH_AUTH_SOCK").map(|socket| resolve(&socket)));
        }
        if geteuid().is_root() {
            rules.overrides_file_modes = workspace.metadata().is_ok_and(|folder| folder.uid() != 0);
            // As root, tar gives files to their owners in the archive, and fails without the capability.
            variables.entry("TAR_OPTIONS".into()).or_insert("--no-same-owner".into());
        }
        Ok(rules)
    }

    /// Confines this process and all that it starts.
    pub(crate) fn enter(&self) -> io::Result<()> {
        system::enter(self)
    }

    fn refuse_to_expose(
        &self,
        own: &[PathBuf],
        homes: &[PathBuf],
        credentials: &[PathBuf],
    ) -> Result<(), SandboxError> {
        for folder in self.writable.iter().cloned() {
            if let Some(secret) = own.iter().find(|path| path.starts_with(&folder)).cloned() {
                return Err(SandboxError::HoldsOwnFiles { folder, secret });
            }
            if homes.iter().any(|home| home.starts_with(&folder)) {
                return Err(SandboxError::HoldsHome(folder));
            }
            if let Some(secret) = credentials.iter().find(|path| path.starts_with(&folder) && path.exists()).cloned() {
                return Err(SandboxError::HoldsCredentials { folder, secret });
            }
        }
        Ok(())
    }

    /// A link in a writable folder may be the agent's, left there to widen the sandbox of a resumed session.
    fn refuse_changeable(&self, path: &Path) -> Result<(), SandboxError> {
        let target = resolve(path);
        let is_changeable = |step: &&Path| {
            let mut holders = self
                .writable
                .iter()
                .filter(|folder| step.parent().is_some_and(|parent| resolve(parent).starts_with(folder)));
            step.is_symlink() && holders.any(|folder| !target.starts_with(folder))
        };
        match path.ancestors().find(is_changeable) {
            Some(link) => Err(SandboxError::ChangeableLink { link: link.to_owned(), target }),
            None => Ok(()),
        }
    }

    /// A path that leads through a writable folder is left out too: the agent could have made it a link to anywhere.
    fn grant_unless_it_holds(&mut self, guarded: &[PathBuf], path: &Path) {
        let Ok(target) = path.canonicalize() else { return };
        let is_reached = path.ancestors().any(|step| is_within(&resolve(step), &self.writable));
        if !is_reached && !guarded.iter().any(|kept| kept.starts_with(&target)) {
            self.writable.push(target);
        }
    }
}

/// attain's folders, and what their entries link to, since a config file is often a link into a dotfiles folder.
pub(super) fn own_files(policy: &Policy) -> Vec<PathBuf> {
    let links = policy.hidden.iter().flat_map(|folder| entries(folder)).filter(|entry| entry.is_symlink());
    policy.hidden.iter().cloned().chain(links).map(|path| resolve(&path)).collect()
}

fn make_folder(path: &Path) -> Result<PathBuf, SandboxError> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.and_then(|()| path.canonicalize()).map_err(unusable(path))
}

fn unusable(path: &Path) -> impl FnOnce(io::Error) -> SandboxError {
    |source| SandboxError::Path { path: path.to_owned(), source }
}
