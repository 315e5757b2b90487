//! Settles a session's agent and permissions from the flags and the configuration.

use std::path::Path;

use attain_config::Config;
use attain_exec::SandboxError;
use attain_protocol::{AgentChoice, Approval, Network, Permissions, SandboxMode, SessionFlags, Settings};

use crate::{Attendance, Error};

/// What a new session starts from. A session keeps its settings, whatever the configuration says later.
pub(crate) fn configured(config: &Config, flags: &SessionFlags) -> Settings {
    let sandbox = &config.sandbox;
    // Naming a model asks for the agent that uses one.
    let agent = config.agent.clone().filter(|_| flags.model.is_none());
    Settings {
        agent: agent.map_or(AgentChoice::BuiltIn, AgentChoice::Acp),
        model: config.model.clone(),
        permissions: Permissions {
            sandbox: sandbox.mode.unwrap_or_default(),
            allow_paths: sandbox.allow_paths.clone(),
            allow_env: sandbox.allow_env.clone(),
            allow: sandbox.allow.clone(),
            network: if sandbox.network == Some(false) { Network::Off } else { Network::On },
            approval: Approval::Never,
        },
    }
}

/// `settings`, changed only where a flag says so.
pub(crate) fn with_flags(mut settings: Settings, flags: &SessionFlags, folder: &Path) -> Result<Settings, Error> {
    fn add<T: PartialEq + Clone>(list: &mut Vec<T>, more: &[T]) {
        list.extend(more.iter().filter(|item| !list.contains(item)).cloned().collect::<Vec<_>>());
    }
    let agent = flags.agent.clone().map(AgentChoice::Acp).or(flags.agent_cmd.clone().map(AgentChoice::Command));
    settings.agent = agent.unwrap_or(settings.agent);
    settings.model = flags.model.clone().or(settings.model);
    let resolve = |path: &std::path::PathBuf| {
        let missing = |cause| Error::Usage(format!("--allow-path {}: {cause}. Create it first.", path.display()));
        folder.join(path).canonicalize().map_err(missing)
    };
    let permissions = &mut settings.permissions;
    add(&mut permissions.allow_paths, &flags.allow_paths.iter().map(resolve).collect::<Result<Vec<_>, _>>()?);
    add(&mut permissions.allow_env, &flags.allow_env);
    add(&mut permissions.allow, &flags.allow);
    if let Some(mode) = flags.sandbox {
        (permissions.sandbox, permissions.approval) = (mode, Approval::Never);
    }
    if flags.no_network {
        permissions.network = Network::Off;
    }
    Ok(settings)
}

/// Where nothing confines the agent, a screen asks before each command. With nobody to ask, that is refused.
pub(crate) fn guard(permissions: &mut Permissions, attendance: Attendance) {
    let is_unconfined = || {
        permissions.sandbox == SandboxMode::Off
            || matches!(attain_exec::Sandbox::gaps(), Err(SandboxError::Unsupported { .. }))
    };
    if attendance == Attendance::Screen && is_unconfined() {
        (permissions.sandbox, permissions.approval) = (SandboxMode::Off, Approval::Ask);
    }
}
