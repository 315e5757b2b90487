//! What a session works with: its sandbox, tools, snapshots, model and agent.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use attain_agent::{Agent, BuiltIn, CommandAgent, Crew, Jobs, Profile};
use attain_config::{Config, Dirs, Env, GoalConfig};
use attain_exec::{Group, Policy, Sandbox};
use attain_model::{Catalog, Model, SetupError};
use attain_protocol::{
    AgentChoice, Approval, Budgets, Evaluator, Event, GoalSpec, Permissions, Purpose, SandboxMode, Settings,
};
use attain_snapshot::Snapshots;
use attain_tools::{Mcp, Outputs, Workbench};
use parking_lot::Mutex;

use crate::attain::Shared;
use crate::journal::Journal;
use crate::outside::{self, Outside};
use crate::secrets::Secrets;
use crate::{Attendance, Error};

pub(crate) struct Workshop {
    pub(crate) journal: Arc<Journal>,
    pub(crate) config: Arc<Config>,
    pub(crate) env: Arc<Env>,
    pub(crate) catalog: Catalog,
    pub(crate) bench: Workbench,
    /// What an audit starts, which must end before its changes can be undone.
    pub(crate) auditors: Group,
    pub(crate) jobs: Jobs,
    pub(crate) outside: Arc<Outside>,
    /// The session's own folder in attain's data.
    pub(crate) own_folder: PathBuf,
    /// Git's, at the last scan.
    pub(crate) head: Mutex<Option<String>>,
    /// How far the log has been written out for Stop hooks.
    pub(crate) transcribed: Mutex<attain_protocol::Seq>,
    dirs: Dirs,
    attendance: Attendance,
    snapshots: Arc<Snapshots>,
    secrets: Arc<Secrets>,
    goal_config: Mutex<GoalConfig>,
    model: Mutex<Option<Model>>,
    mcp: OnceLock<Arc<Mcp>>,
}

impl Workshop {
    pub(crate) fn new(shared: &Shared, journal: &Arc<Journal>, config: Config) -> Result<Self, Error> {
        let (config, env) = (Arc::new(config), shared.env.clone());
        let (summary, next_job) = {
            let mut state = journal.state();
            // An outside agent keeps its own history.
            let fold = config.context.fold && state.summary.settings.agent == AgentChoice::BuiltIn;
            state.engine.policy = attain_goal::Policy {
                fold,
                stop_hooks: !config.hooks.stop.is_empty(),
                attended: shared.attendance == Attendance::Screen,
            };
            (state.summary.clone(), state.engine.next_job_id())
        };
        let (catalog, own_folder) =
            (Catalog::new(config.clone(), env.clone(), &shared.dirs), shared.store.folder(journal.id()));
        let policy = policy(
            &summary.folder,
            summary.settings.permissions.clone(),
            &env,
            &shared.dirs,
            &own_folder,
            withheld(&catalog, &config),
        );
        let bench = Workbench {
            folder: summary.folder.clone(),
            group: shared.supervisor.group(),
            sandbox: Sandbox::new(policy)?,
            outputs: Outputs::new(own_folder.join("out")),
        };
        let auditors = shared.supervisor.group();
        Ok(Self {
            journal: journal.clone(),
            goal_config: Mutex::new(config.goal.clone()),
            snapshots: Arc::new(Snapshots::new(&shared.dirs.data, &summary.folder)),
            secrets: shared.secrets.clone(),
            jobs: Jobs::new(next_job),
            outside: Arc::new(Outside::new(&config, &bench, &auditors, &own_folder)),
            dirs: shared.dirs.clone(),
            attendance: shared.attendance,
            head: Mutex::default(),
            transcribed: Mutex::default(),
            model: Mutex::default(),
            mcp: OnceLock::new(),
            config,
            env,
            catalog,
            bench,
            auditors,
            own_folder,
        })
    }

    pub(crate) fn settings(&self) -> Settings {
        self.journal.state().summary.settings.clone()
    }

    pub(crate) fn goal_config(&self) -> GoalConfig {
        self.goal_config.lock().clone()
    }

    /// A goal starts from the settings as they are now, also in a session that has been open for long.
    pub(crate) fn reload_goal_config(&self) -> Result<GoalConfig, Error> {
        *self.goal_config.lock() = attain_config::load(&self.dirs, &self.bench.folder)?.goal;
        Ok(self.goal_config())
    }

    /// Refuses work that could not be done as asked, before anything is stored. Gives what the user should know.
    pub(crate) async fn prepare(&self, goal: Option<&GoalSpec>) -> Result<Vec<String>, Error> {
        let settings = self.settings();
        if settings.permissions.approval == Approval::Ask && self.attendance == Attendance::Nobody {
            let fix = "Open it with `attain SESSION`, or resume it with `--sandbox off` to run it unasked.";
            return Err(Error::Refused(format!(
                "This session asks before each command, and nobody is here to answer. {fix}"
            )));
        }
        self.agent(Purpose::Agent).await?;
        let Some(goal) = goal else { return Ok(Vec::new()) };
        let late = match &settings.agent {
            AgentChoice::BuiltIn => check_price(&self.model().await?, goal.budgets).map(|()| None),
            AgentChoice::Acp(name) => {
                outside::check_budgets(name, &self.outside.profile(name, &self.env)?.reports, goal.budgets)
            }
            AgentChoice::Command(_) => outside::check_budgets("--agent-cmd", &[], goal.budgets),
        };
        let is_unguarded =
            (settings.permissions.sandbox, settings.permissions.approval) == (SandboxMode::Off, Approval::Never);
        let mut notices: Vec<String> =
            late?.into_iter().chain(is_unguarded.then(|| "The sandbox is off.".into())).collect();
        if goal.evaluator == Evaluator::Llm {
            let (judge, notice) = self.judge_model().await?;
            judge.map(|model| check_price(&model, goal.budgets)).transpose()?;
            notices.extend(notice);
        }
        Ok(notices)
    }

    /// The session's model. The first use settles which, so that a resume goes to the same provider.
    pub(crate) async fn model(&self) -> Result<Model, Error> {
        if let Some(model) = self.model.lock().clone() {
            return Ok(model);
        }
        let name = match self.settings().model {
            Some(name) => name,
            None => self.catalog.default_model().await.map_err(|error| self.with_offer(error))?,
        };
        let model = self.catalog.model(&name).await?;
        self.use_model(&model)?;
        Ok(model)
    }

    /// With no model, the quickest way on is one that needs none.
    fn with_offer(&self, error: SetupError) -> Error {
        let offer = match self.settings().agent {
            _ if !matches!(error, SetupError::NoModel { .. }) => None,
            AgentChoice::BuiltIn => outside::offer(&self.config, &self.env, &self.bench.folder),
            AgentChoice::Command(_) => {
                Some("The judge needs a model. To do without, add: --check CMD --evaluator check".into())
            }
            AgentChoice::Acp(_) => None,
        };
        offer.map_or_else(|| error.clone().into(), |offer| Error::Refused(format!("{offer}\n{error}")))
    }

    pub(crate) fn use_model(&self, model: &Model) -> Result<(), Error> {
        *self.model.lock() = Some(model.clone());
        let old = self.settings();
        let settings = Settings { model: Some(model.name().to_owned()), ..old.clone() };
        if settings == old { Ok(()) } else { self.journal.append(Event::SettingsChanged { settings }) }
    }

    /// The session's agent for `Purpose::Agent`, and for a judge, an audit or a draft another of its kind.
    pub(crate) async fn agent(&self, purpose: Purpose) -> Result<Arc<dyn Agent>, Error> {
        match self.settings().agent {
            AgentChoice::BuiltIn => Ok(Arc::new(self.built_in(purpose).await?)),
            AgentChoice::Acp(name) => self.outside.agent(&name, purpose, || self.policy(purpose)),
            AgentChoice::Command(command) if command.trim().is_empty() => {
                Err(Error::Refused("--agent-cmd is empty. Give it the command to run.".into()))
            }
            AgentChoice::Command(command) => Ok(Arc::new(CommandAgent { command, bench: self.bench_for(purpose)? })),
        }
    }

    pub(crate) async fn built_in(&self, purpose: Purpose) -> Result<BuiltIn, Error> {
        let mut agent =
            BuiltIn { model: self.model().await?, purpose, bench: self.bench_for(purpose)?, mcp: None, crew: None };
        if purpose == Purpose::Agent {
            let connect = || {
                Arc::new(Mcp::connect(
                    &self.config.mcp_servers,
                    &self.bench.group,
                    self.env.clone(),
                    &self.bench.folder,
                ))
            };
            agent.mcp = Some(self.mcp.get_or_init(connect).clone());
            let (outside, journal, policy) = (self.outside.clone(), self.journal.clone(), self.policy(purpose));
            let hire = move |name: &str| {
                let budgets = journal.state().engine.under_way().map(|goal| goal.spec.budgets).unwrap_or_default();
                outside.hire(name, budgets, policy.clone()).map_err(|error| error.to_string())
            };
            agent.crew = Some(Crew { jobs: self.jobs.clone(), hire: Arc::new(hire) });
        }
        Ok(agent)
    }

    /// Where nothing can confine, approvals stand in for that.
    fn read_only(&self) -> Permissions {
        let permissions = self.settings().permissions;
        let sandbox = if attain_exec::Sandbox::gaps().is_ok() { SandboxMode::ReadOnly } else { permissions.sandbox };
        Permissions { sandbox, allow_paths: Vec::new(), ..permissions }
    }

    fn bench_for(&self, purpose: Purpose) -> Result<Workbench, Error> {
        let mut bench = self.bench.clone();
        match purpose {
            Purpose::Draft => bench.sandbox = Sandbox::new(self.policy(purpose))?,
            Purpose::Audit => bench.group = self.auditors.clone(),
            _ => {}
        }
        Ok(bench)
    }

    fn policy(&self, purpose: Purpose) -> Policy {
        let only_looks = matches!(purpose, Purpose::Draft | Purpose::Judge);
        let permissions = if only_looks { self.read_only() } else { self.settings().permissions };
        let withheld = withheld(&self.catalog, &self.config);
        policy(&self.bench.folder, permissions, &self.env, &self.dirs, &self.own_folder, withheld)
    }

    /// Snapshots read many files, so they work off the async threads.
    pub(crate) async fn with_snapshots<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Snapshots) -> T + Send + 'static,
    ) -> T {
        let snapshots = self.snapshots.clone();
        blocking(move || work(&snapshots)).await
    }

    /// The same for secrets, with the workspace and the session's own folder.
    pub(crate) async fn with_secrets<T: Send + 'static>(&self, work: fn(&Secrets, &Path, &Path) -> T) -> T {
        let (secrets, workspace, own) = (self.secrets.clone(), self.bench.folder.clone(), self.own_folder.clone());
        blocking(move || work(&secrets, &workspace, &own)).await
    }
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

pub(crate) fn check_price(model: &Model, budgets: Budgets) -> Result<(), Error> {
    if budgets.cost_usd.is_none() || model.has_price() {
        return Ok(());
    }
    let fix = "Give it a `price` under `providers` in the config, or use --max-tokens.";
    Err(Error::Refused(format!("--max-cost cannot be kept: the price of {} is unknown. {fix}", model.name())))
}

/// The variables that hold attain's own credentials, and outside agents'.
fn withheld(catalog: &Catalog, config: &Config) -> Vec<String> {
    let bridges = [&config.chat.discord, &config.chat.weixin].into_iter().flatten();
    let tokens = bridges.filter_map(|bridge| bridge.token_env.clone()).chain(["DISCORD_TOKEN".to_owned()]);
    catalog.key_variables().into_iter().chain(tokens).chain(Profile::key_variables(config)).collect()
}

fn policy(
    workspace: &Path,
    permissions: Permissions,
    env: &Arc<Env>,
    dirs: &Dirs,
    own_folder: &Path,
    withheld: Vec<String>,
) -> Policy {
    Policy {
        workspace: workspace.to_owned(),
        permissions,
        env: env.clone(),
        withheld,
        hidden: vec![dirs.config.clone(), dirs.data.clone()],
        readable: vec![own_folder.join("out")],
        writable: Vec::new(),
        scratch: own_folder.join("tmp"),
    }
}
