//! Finds an outside agent by name: what is known of it, changed by the configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use attain_config::{Config, Env, Measure};
use attain_protocol::{Approval, Budgets, Purpose};

use super::StandIn;
use super::known::{KNOWN, Known};

const SILENCE: Duration = Duration::from_mins(30);

pub struct Profile {
    pub name: String,
    pub program: PathBuf,
    /// The withheld variables that it gets.
    pub keys: Vec<String>,
    /// What it may write besides the session's own paths.
    pub paths: Vec<PathBuf>,
    pub reports: Vec<Measure>,
    args: Vec<String>,
    pub(super) silence: Duration,
    env: BTreeMap<String, String>,
    known: Option<&'static Known>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("There is no agent `{name}`. Use one of {names}, or give `agents.{name}.command` in the config.")]
    Unknown { name: String, names: String },
    #[error("`{program}` is not installed. To get it: npm install -g {package}")]
    NotInstalled { program: &'static str, package: &'static str },
    #[error("`{program}` is not a program that can be run. Correct `agents.{name}.command` in the config.")]
    NoProgram { name: String, program: String },
}

impl Profile {
    pub fn names(config: &Config) -> BTreeSet<&str> {
        let own = config.agents.iter().filter(|(_, agent)| agent.command.is_some());
        KNOWN.iter().map(|known| known.name).chain(own.map(|(name, _)| &**name)).collect()
    }

    /// The variables that hold any agent's key.
    pub fn key_variables(config: &Config) -> impl Iterator<Item = String> {
        let own = config.agents.values().flat_map(|agent| agent.allow_env.iter().cloned());
        KNOWN.iter().flat_map(|known| known.keys).map(|key| key.to_string()).chain(own)
    }

    pub fn find(name: &str, config: &Config, env: &Env, folder: &Path) -> Result<Self, Unavailable> {
        let known = KNOWN.iter().find(|known| known.name == name);
        let own = config.agents.get(name).cloned().unwrap_or_default();
        let program = match (own.command, known) {
            (Some(program), _) => {
                let found = if program.contains('/') { runnable(folder.join(&program)) } else { locate(&program, env) };
                found.ok_or(Unavailable::NoProgram { name: name.into(), program })?
            }
            (None, Some(known)) => (known.programs.iter().find_map(|program| locate(program, env)))
                .ok_or(Unavailable::NotInstalled { program: known.programs[0], package: known.package })?,
            (None, None) => {
                let names = Vec::from_iter(Self::names(config)).join(", ");
                return Err(Unavailable::Unknown { name: name.into(), names });
            }
        };
        // The adapters that Zed once published report no spend, and one has the same name as its successor.
        let is_zeds = program.canonicalize().is_ok_and(|path| path.iter().any(|part| part == "@zed-industries"));
        let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
        Ok(Self {
            name: name.into(),
            program,
            keys: [owned(known.map_or(&[], |known| known.keys)), own.allow_env].concat(),
            paths: own.allow_paths,
            reports: own.reports.or(known.filter(|_| !is_zeds).map(|known| known.reports.to_vec())).unwrap_or_default(),
            args: own.args.unwrap_or_else(|| owned(known.map_or(&[], |known| known.args))),
            silence: own.max_silence.map_or(SILENCE, Duration::from_secs),
            env: own.env,
            known,
        })
    }

    /// Whether the agent of this name is on this machine, with or without its adapter.
    pub fn is_installed(name: &str, env: &Env) -> bool {
        locate(name, env).is_some()
    }

    /// A stand-in, in `folder`, for the agent's login folder. `None` where attain does not know that, or where the
    /// configuration has named one.
    pub fn stand_in(&self, env: &Env, folder: PathBuf) -> Option<StandIn> {
        StandIn::new(self.known.filter(|known| !self.env.contains_key(known.home.variable))?, env, folder)
    }

    pub(super) fn args(&self, purpose: Purpose) -> impl Iterator<Item = &str> {
        let toolless = self.known.filter(|_| purpose == Purpose::Judge).map_or(&[][..], |known| known.toolless_args);
        self.args.iter().map(String::as_str).chain(toolless.iter().copied())
    }

    /// A later one replaces an earlier one of the same name.
    pub(super) fn variables(&self, purpose: Purpose, approval: Approval) -> impl Iterator<Item = (&str, &str)> {
        let restraints = match self.known {
            Some(known) if purpose == Purpose::Judge => known.toolless,
            Some(known) if approval == Approval::Ask => known.asking,
            _ => &[],
        };
        let working = self.known.map_or(&[][..], |known| known.working);
        working.iter().chain(restraints).copied().chain(self.env.iter().map(|(name, value)| (&**name, &**value)))
    }

    pub(super) fn how_to_log_in(&self) -> &str {
        self.known.map_or("Log in with the agent itself, and see to its `allowPaths` and `allowEnv`.", |known| {
            known.how_to_log_in
        })
    }
}

/// The flag of a budget that these reports are not enough to keep.
pub fn unkept_budget(reports: &[Measure], budgets: Budgets) -> Option<&'static str> {
    let needed = [
        budgets.tokens.map(|_| (Measure::Tokens, "--max-tokens")),
        budgets.cost_usd.map(|_| (Measure::Cost, "--max-cost")),
    ];
    needed.into_iter().flatten().find(|(measure, _)| !reports.contains(measure)).map(|(_, flag)| flag)
}

fn locate(program: &str, env: &Env) -> Option<PathBuf> {
    let folders = std::env::split_paths(env.get("PATH")?).filter(|folder| folder.is_absolute());
    folders.into_iter().find_map(|folder| runnable(folder.join(program)))
}

fn runnable(path: PathBuf) -> Option<PathBuf> {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0).then_some(path)
}
