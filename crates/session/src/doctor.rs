//! What is set up, and what is missing.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use attain_agent::{Profile, Unavailable};
use attain_config::Config;
use attain_exec::{Command, Sandbox};
use attain_model::{Catalog, Readiness};
use attain_protocol::Exit;
use attain_protocol::quantity::show_count;
use attain_tools::Mcp;
use serde::Serialize;

use crate::Attain;
use crate::state::State;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub topic: String,
    pub health: Health,
    /// What was found, and for anything else than `Ok`, what to do.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Not set up, and not needed.
    Absent,
    /// It works, with a gap.
    Limited,
    Broken,
}

fn finding(topic: &str, health: Health, text: impl ToString) -> Finding {
    Finding { topic: topic.to_owned(), health, text: text.to_string() }
}

impl Attain {
    /// Makes the list of sessions and the spend anew from the sessions' logs.
    pub fn rebuild(&self) -> Finding {
        let rebuilt = self.0.store.rebuild(|id, records| {
            let mut state = State::new(id);
            state.fold(records);
            Arc::unwrap_or_clone(state.summary)
        });
        match rebuilt {
            Ok(count) => finding(
                "rebuild",
                Health::Ok,
                format!("Read the list and the spend from {}.", show_count(count, "log")),
            ),
            Err(error) => finding("rebuild", Health::Broken, error),
        }
    }

    /// Sends no paid request.
    pub async fn doctor(&self, folder: &Path) -> Vec<Finding> {
        let folder = &match crate::attain::canonical(folder) {
            Ok(folder) => folder,
            Err(error) => return vec![finding("folder", Health::Broken, error)],
        };
        let file = self.0.dirs.config_file();
        let (config, state) = match attain_config::load(&self.0.dirs, folder) {
            Ok(config) if file.exists() => (config, finding("config", Health::Ok, file.display())),
            Ok(config) => {
                (config, finding("config", Health::Absent, format!("None yet. It would be {}", file.display())))
            }
            Err(error) => {
                (attain_config::load_user(&self.0.dirs).unwrap_or_default(), finding("config", Health::Broken, error))
            }
        };
        let config = Arc::new(config);
        let (models, git, servers) =
            tokio::join!(self.models(&config), self.git(folder), self.mcp_servers(&config, folder));
        let data = finding("data", Health::Ok, self.0.dirs.data.display());
        [state, data]
            .into_iter()
            .chain(models)
            .chain(self.agents(&config, folder))
            .chain([sandbox(), git])
            .chain(servers)
            .collect()
    }

    async fn models(&self, config: &Arc<Config>) -> Vec<Finding> {
        let catalog = Catalog::new(config.clone(), self.0.env.clone(), &self.0.dirs);
        let chosen = match async { catalog.model(&catalog.default_model().await?).await }.await {
            Ok(model) => finding("model", Health::Ok, model.name()),
            Err(error) => finding("model", if config.agent.is_some() { Health::Absent } else { Health::Broken }, error),
        };
        let providers = catalog.survey().await.into_iter().map(|provider| match provider.state {
            Readiness::Ready { detail } => finding(&provider.name, Health::Ok, detail),
            Readiness::Missing { fix } => finding(&provider.name, Health::Absent, fix),
            Readiness::Broken { fix } => finding(&provider.name, Health::Broken, fix),
        });
        std::iter::once(chosen).chain(providers).collect()
    }

    fn agents(&self, config: &Config, folder: &Path) -> Vec<Finding> {
        let names = Profile::names(config).into_iter().chain(config.agent.as_deref()).collect::<BTreeSet<_>>();
        let examine = |name: &str| {
            let topic = format!("agent {name}");
            match Profile::find(name, config, &self.0.env, folder) {
                Ok(profile) => finding(&topic, Health::Ok, profile.program.display()),
                Err(missing @ Unavailable::NotInstalled { .. }) if config.agent.as_deref() != Some(name) => {
                    finding(&topic, Health::Absent, missing)
                }
                Err(why) => finding(&topic, Health::Broken, why),
            }
        };
        names.into_iter().map(examine).collect()
    }

    async fn git(&self, folder: &Path) -> Finding {
        let (version, env) = (Command::shell("git --version", "/"), self.0.env.with_path_outside(folder));
        match self.0.supervisor.group().run(&Sandbox::unconfined(Arc::new(env)), version).await {
            Ok(ran) if ran.exit == Exit::Code(0) => finding("git", Health::Ok, ran.output.trim()),
            Ok(_) => finding(
                "git",
                Health::Limited,
                "Not found. Snapshots and undo work without it; install it so that the agent can commit.",
            ),
            Err(error) => finding("commands", Health::Broken, format!("No command can be started: {error}")),
        }
    }

    async fn mcp_servers(&self, config: &Config, folder: &Path) -> Vec<Finding> {
        let group = self.0.supervisor.group();
        let enabled = config.mcp_servers.iter().filter(|(_, server)| !server.disabled);
        let findings = enabled.map(async |(name, server)| {
            let only = [(name.clone(), server.clone())].into();
            let (tools, problems) = Mcp::connect(&only, &group, self.0.env.clone(), folder).specs(&[]).await;
            match problems.is_empty() {
                true => finding(&format!("mcp {name}"), Health::Ok, show_count(tools.len() as u64, "tool")),
                false => finding(&format!("mcp {name}"), Health::Broken, problems.join("\n")),
            }
        });
        let findings = futures::future::join_all(findings).await;
        group.end().await;
        findings
    }
}

fn sandbox() -> Finding {
    match Sandbox::gaps() {
        Ok(gaps) if gaps.is_empty() => finding("sandbox", Health::Ok, "Commands can be confined."),
        Ok(gaps) => finding(
            "sandbox",
            Health::Limited,
            attain_protocol::text::bullets("Commands can be confined, with these gaps:", gaps),
        ),
        Err(error) => finding("sandbox", Health::Broken, error),
    }
}
