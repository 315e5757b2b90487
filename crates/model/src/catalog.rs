//! Finds models by name, or by what this machine has.

use std::sync::Arc;
use std::time::Duration;

use attain_config::{Config, Dirs, Env};
use attain_protocol::quantity;
use futures::future::join_all;
use jiff::Timestamp;

use crate::failure::Fault;
use crate::model::Facts;
use crate::prices::{self, Pricing};
use crate::providers::{self, Dialect, Provider, ROWS};
use crate::{Model, http, local};

const SURVEY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Catalog {
    config: Arc<Config>,
    env: Arc<Env>,
    config_file: String,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SetupError {
    #[error(
        "No model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY, DEEPSEEK_API_KEY or GEMINI_API_KEY,\n\
         or start Ollama or llama.cpp on this machine,\n\
         or name a provider and a model in {config_file}."
    )]
    NoModel { config_file: String },
    #[error("{provider} needs a key. Set {variable}.")]
    NoKey { provider: String, variable: String },
    #[error("There is no provider `{name}`. Name a model as PROVIDER:MODEL, with one of: {known}.")]
    UnknownProvider { name: String, known: String },
    #[error("{0}")]
    Invalid(String),
    /// A local server is off, or lacks the model.
    #[error("{0}")]
    Unavailable(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProviderState {
    pub name: String,
    pub state: Readiness,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    Ready {
        detail: String,
    },
    /// Not set up, which is no fault.
    Missing {
        fix: String,
    },
    Broken {
        fix: String,
    },
}

impl Catalog {
    pub fn new(config: Arc<Config>, env: Arc<Env>, dirs: &Dirs) -> Self {
        Self { config, env, config_file: dirs.config.join("config.json").display().to_string() }
    }

    /// The configured model; else that of a provider with a key; else one that the config lists; else a local one.
    pub async fn default_model(&self) -> Result<String, SetupError> {
        if let Some(model) = &self.config.model {
            return Ok(model.clone());
        }
        let is_local = |name: &&str| providers::row(name).is_some_and(|row| row.dialect.is_local());
        let (local, others): (Vec<_>, Vec<_>) = providers::names(&self.config).partition(is_local);
        for name in others.into_iter().chain(local) {
            let provider = match self.provider(name) {
                Err(SetupError::NoKey { .. }) => continue,
                provider => provider?,
            };
            if let Ok(id) = self.default_id(&provider).await {
                return Ok(format!("{name}:{id}"));
            }
        }
        Err(SetupError::NoModel { config_file: self.config_file.clone() })
    }

    /// `provider:model`, or a provider alone for its default model.
    pub async fn model(&self, name: &str) -> Result<Model, SetupError> {
        let (provider, id) = name.split_once(':').unwrap_or((name, ""));
        let provider = self.provider(provider.trim())?;
        let id = if id.trim().is_empty() { self.default_id(&provider).await? } else { id.trim().to_owned() };
        let own =
            self.config.providers.get(&provider.name).and_then(|own| own.models.get(&id)).cloned().unwrap_or_default();
        let listing = prices::look_up(&provider.name, &id);

        let is_own_server = listing.is_none() && provider.is_loopback();
        let served = match provider.dialect.is_local() || (is_own_server && own.context.is_none()) {
            true => self.served_window(&provider, &id).await?,
            false => None,
        };
        let context =
            own.context.into_iter().chain(served).min().or(listing.as_ref().and_then(|listing| listing.context));
        let is_free = provider.dialect.is_local() && !local::is_cloud(&id);
        let pricing =
            own.price.map(Pricing::from).or(listing.map(|listing| listing.price)).or(is_free.then(Pricing::free));
        Ok(Model(Arc::new(Facts {
            name: format!("{}:{id}", provider.name),
            provider,
            id,
            context,
            max_output: own.max_output,
            pricing,
            effort: self.config.reasoning_effort.clone(),
            concessions: Default::default(),
        })))
    }

    /// The cheapest suitable judge of the same provider, which may be the model itself.
    pub async fn cheapest(&self, like: &Model) -> Model {
        let judges = providers::row(like.provider()).map_or(&[][..], |row| row.judges);
        // A model without a price is a gateway's own, and the gateway may have no other.
        let judge = judges.iter().find(|(prefix, _)| like.has_price() && like.0.id.starts_with(prefix));
        let Some((_, id)) = judge else { return like.clone() };
        let rate = |model: &Model| model.0.pricing.as_ref().map(|pricing| pricing.ceiling(0, Timestamp::now()).prompt);
        let judge = self.model(&format!("{}:{id}", like.provider())).await.ok();
        judge.filter(|judge| rate(judge) < rate(like)).unwrap_or_else(|| like.clone())
    }

    /// Every variable that may hold a provider's key.
    pub fn key_variables(&self) -> Vec<String> {
        let built_in = ROWS.iter().flat_map(|row| row.key_variables).map(|name| name.to_string());
        let mut names: Vec<_> =
            built_in.chain(self.config.providers.values().filter_map(|own| own.api_key_env.clone())).collect();
        names.sort();
        names.dedup();
        names
    }

    /// How each provider stands. It asks only for lists of models, which cost nothing.
    pub async fn survey(&self) -> Vec<ProviderState> {
        let states = providers::names(&self.config)
            .map(|name| async move { ProviderState { name: name.into(), state: self.examine(name).await } });
        join_all(states).await
    }

    async fn examine(&self, name: &str) -> Readiness {
        let provider = match self.provider(name) {
            Ok(provider) => provider,
            Err(SetupError::NoKey { variable, .. }) => return Readiness::Missing { fix: format!("Set {variable}.") },
            Err(error) => return Readiness::Broken { fix: error.to_string() },
        };
        let address = provider.address();
        // OpenRouter lists its models for anyone, so that would not test the key.
        let path = if provider.dialect == Dialect::OpenRouter { "key" } else { "models" };
        match http::ask(&provider, provider.url(path), None, SURVEY_TIMEOUT).await {
            Err(failure) if provider.dialect.is_local() && failure.fault == Fault::Unreachable => {
                Readiness::Missing { fix: format!("Start it at {address}, or set {}.", provider.url_setting) }
            }
            // A gateway need not have a list.
            Err(failure) if failure.fault != Fault::Rejected => Readiness::Broken { fix: failure.message },
            _ if provider.dialect.is_local() => match local::models(&provider).await.unwrap_or_default().as_slice() {
                [] => Readiness::Missing { fix: no_models(&provider) },
                [only] => Readiness::Ready { detail: format!("{} at {address}", only.id) },
                [first, rest @ ..] => Readiness::Ready {
                    detail: format!(
                        "{} and {} at {address}",
                        first.id,
                        quantity::show_count(rest.len() as u64, "other model")
                    ),
                },
            },
            _ => {
                let model = self.default_id(&provider).await.map(|id| format!("{id} at ")).unwrap_or_default();
                Readiness::Ready { detail: format!("{model}{address}") }
            }
        }
    }

    fn provider(&self, name: &str) -> Result<Provider, SetupError> {
        Provider::resolve(name, &self.config, &self.env)
    }

    async fn default_id(&self, provider: &Provider) -> Result<String, SetupError> {
        let name = &provider.name;
        if provider.dialect.is_local() {
            let models = local::models(provider).await.map_err(|failure| SetupError::Unavailable(failure.message))?;
            return models
                .into_iter()
                .next()
                .map(|model| model.id)
                .ok_or_else(|| SetupError::Unavailable(no_models(provider)));
        }
        let listed = || self.config.providers.get(name)?.models.keys().next().cloned();
        let id = providers::row(name).and_then(|row| row.default_model).map(Into::into).or_else(listed);
        id.ok_or_else(|| SetupError::Invalid(format!("Say which model of {name} to use, as {name}:MODEL.")))
    }

    async fn served_window(&self, provider: &Provider, id: &str) -> Result<Option<u64>, SetupError> {
        match local::window(provider, id).await {
            Ok(window) => Ok(window),
            Err(failure) if provider.dialect == Dialect::Ollama => {
                Err(SetupError::Unavailable(match failure.mentions(&["not found"]) {
                    true => format!("Ollama has no model {id}. Run `ollama pull {id}`."),
                    false => failure.message,
                }))
            }
            // Other servers say so when a prompt is too long, and the first request will show what is wrong.
            Err(_) => Ok(None),
        }
    }
}

fn no_models(provider: &Provider) -> String {
    match provider.dialect {
        Dialect::Ollama => "Ollama has no model yet. Get one with `ollama pull`.".into(),
        _ => format!("{} lists no model. Start llama-server with one.", provider.address()),
    }
}
