//! Makes a session's outside agents, each in a sandbox with its own key and login.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use attain_agent::{Acp, Agent, Cancellations, Profile, Setup, unkept_budget};
use attain_config::{Config, Env, Measure};
use attain_exec::{Group, Policy, Sandbox};
use attain_protocol::{Budgets, Network, Purpose, SandboxMode, WaitKind};
use attain_tools::Workbench;
use parking_lot::Mutex;

use crate::Error;

pub(crate) struct Outside {
    config: Arc<Config>,
    bench: Workbench,
    auditors: Group,
    /// Holds a folder for each agent and purpose, so that a worker cannot change its judge's settings.
    folder: std::path::PathBuf,
    /// The worker and the judge, whose processes last as long as the session.
    kept: Mutex<BTreeMap<Purpose, Arc<Acp>>>,
    pub(crate) cancellations: Cancellations,
}

impl Outside {
    pub(crate) fn new(config: &Arc<Config>, bench: &Workbench, auditors: &Group, own_folder: &Path) -> Self {
        let (config, bench, folder) = (config.clone(), bench.clone(), own_folder.join("agents"));
        Self {
            config,
            bench,
            auditors: auditors.clone(),
            folder,
            kept: Mutex::default(),
            cancellations: Cancellations::default(),
        }
    }

    pub(crate) fn profile(&self, name: &str, env: &Env) -> Result<Profile, Error> {
        Profile::find(name, &self.config, env, &self.bench.folder).map_err(|why| Error::Refused(why.to_string()))
    }

    /// The session's agent, for one purpose.
    pub(crate) fn agent(
        &self,
        name: &str,
        purpose: Purpose,
        policy: impl FnOnce() -> Policy,
    ) -> Result<Arc<dyn Agent>, Error> {
        let mut kept = self.kept.lock();
        if let Some(agent) = kept.get(&purpose) {
            return Ok(agent.clone());
        }
        let agent = Arc::new(Acp::new(self.set_up(name, purpose, policy())?));
        if matches!(purpose, Purpose::Agent | Purpose::Judge) {
            kept.insert(purpose, agent.clone());
        }
        Ok(agent)
    }

    /// An agent for one task of the built-in one.
    pub(crate) fn hire(&self, name: &str, budgets: Budgets, policy: Policy) -> Result<Box<dyn Agent>, Error> {
        let setup = self.set_up(name, Purpose::Agent, policy)?;
        // The user was promised a hard limit, and it is the model that asks for this agent.
        if let Some(flag) = unkept_budget(&[], budgets) {
            let why = "an outside agent spends before it tells";
            return Err(Error::Refused(format!("{name} was not started, since {flag} could not be kept: {why}.")));
        }
        // Other work goes on while a task waits, so the goal's clock must too.
        Ok(Box::new(Acp::new(Setup { limit_wait: WaitKind::Retry, ..setup })))
    }

    fn set_up(&self, name: &str, purpose: Purpose, mut policy: Policy) -> Result<Setup, Error> {
        let profile = self.profile(name, &policy.env)?;
        let permissions = &mut policy.permissions;
        if permissions.network == Network::Off {
            let fix = "Leave out --no-network, or use the built-in agent, whose commands alone are cut off.";
            return Err(Error::Refused(format!("{name} needs the network to reach its model. {fix}")));
        }
        let approval = permissions.approval;
        permissions.allow_env.extend(profile.keys.iter().cloned());
        permissions.allow_paths.extend(profile.paths.iter().filter(|path| path.exists()).cloned());
        let stand_in = profile.stand_in(&policy.env, self.folder.join(format!("{name}-{purpose}")));
        // An agent that logs in with a key stores it, which should not happen in the user's own folder.
        let stand_in = stand_in.filter(|it| permissions.sandbox != SandboxMode::Off || !it.key_logins().is_empty());
        if let Some(stand_in) = &stand_in {
            permissions.allow_paths.extend(Some(stand_in.login()).filter(|login| login.exists()));
            policy.readable.extend(Some(stand_in.real_folder()).filter(|folder| folder.is_dir()));
            policy.writable.push(stand_in.folder());
        }
        let mut bench = self.bench.clone();
        if purpose == Purpose::Audit {
            bench.group = self.auditors.clone();
        } else if purpose == Purpose::Judge {
            // In the workspace it would take up the instructions and hooks that the worker left there.
            bench.folder = self.folder.join("empty");
            std::fs::create_dir_all(&bench.folder)
                .map_err(|cause| Error::Folder { path: bench.folder.clone(), cause })?;
            policy.readable.push(bench.folder.clone());
        }
        bench.sandbox = Sandbox::new(policy)?;
        let (cancellations, limit_wait) = (self.cancellations.clone(), WaitKind::UsageLimit);
        Ok(Setup { profile, purpose, approval, bench, stand_in, cancellations, limit_wait })
    }
}

/// Refuses a budget that the agent's reports cannot keep. Gives a notice where they come late.
pub(crate) fn check_budgets(agent: &str, reports: &[Measure], budgets: Budgets) -> Result<Option<String>, Error> {
    if let Some(flag) = unkept_budget(reports, budgets) {
        let fix = "Use --max-turns or --max-time, which always hold.";
        return Err(Error::Refused(format!("{flag} cannot be kept: {agent} does not report that. {fix}")));
    }
    let notice = format!("{agent} reports what it spent only afterwards, so the last run may go past the limit.");
    Ok((budgets.tokens.is_some() || budgets.cost_usd.is_some()).then_some(notice))
}

/// How to use an agent that the user has already, and probably pays for.
pub(crate) fn offer(config: &Config, env: &Env, folder: &Path) -> Option<String> {
    ["claude", "codex"].into_iter().find_map(|name| {
        let offer = format!("`{name}` is installed. To work with it, and with no key of your own, add: --agent {name}");
        match Profile::find(name, config, env, folder) {
            Ok(_) => Some(offer),
            Err(missing) => Profile::is_installed(name, env).then(|| format!("{offer}\nIts adapter {missing}")),
        }
    })
}
