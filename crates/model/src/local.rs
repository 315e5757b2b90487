//! Asks local servers what they have, and keeps Ollama from cutting a prompt unnoticed.

use std::time::Duration;

use attain_protocol::Usage;
use serde_json::{Value, json};

use crate::failure::{Failure, ollama_overflow};
use crate::http;
use crate::model::{Facts, MIN_OUTPUT};
use crate::providers::{Dialect, Provider};
use crate::size::Size;
use crate::wire::{self, Outgoing};

const QUICK: Duration = Duration::from_secs(5);
const LOADING: Duration = Duration::from_mins(5);

pub(crate) struct Served {
    pub id: String,
    pub context: Option<u64>,
}

/// The models that can hold a conversation, in the server's order.
pub(crate) async fn models(provider: &Provider) -> Result<Vec<Served>, Failure> {
    let list = http::ask(provider, provider.url("models"), None, QUICK).await?;
    let served = list["data"].as_array().into_iter().flatten().filter_map(|model| {
        // As llama.cpp and vLLM name it.
        let context = model["meta"]["n_ctx"].as_u64().or(model["max_model_len"].as_u64());
        Some(Served { id: model["id"].as_str().filter(|id| !id.contains("embed"))?.into(), context })
    });
    Ok(served.collect())
}

/// The window that the server runs this model with, which is often far below what the model could take.
pub(crate) async fn window(provider: &Provider, id: &str) -> Result<Option<u64>, Failure> {
    if provider.dialect == Dialect::Ollama {
        return ollama_window(provider, id).await;
    }
    let models = models(provider).await?;
    // A server with one model answers to any name.
    let model = models.iter().find(|model| model.id == id || models.len() == 1);
    match model.and_then(|model| model.context) {
        None if provider.dialect == Dialect::LlamaCpp => {
            let props = http::ask(provider, provider.native_url("props"), None, QUICK).await?;
            Ok(props["default_generation_settings"]["n_ctx"].as_u64().filter(|window| *window > 0))
        }
        context => Ok(context),
    }
}

/// Ollama settles on a window only as it loads the model, which a request without a prompt makes it do.
async fn ollama_window(provider: &Provider, id: &str) -> Result<Option<u64>, Failure> {
    http::ask(provider, provider.native_url("api/generate"), Some(&json!({"model": id})), LOADING).await?;
    let running = http::ask(provider, provider.native_url("api/ps"), None, QUICK).await?;
    let is_it = |model: &&Value| {
        let name = model["name"].as_str().unwrap_or_default();
        name.eq_ignore_ascii_case(id) || name.trim_end_matches(":latest").eq_ignore_ascii_case(id)
    };
    Ok(running["models"]
        .as_array()
        .into_iter()
        .flatten()
        .find(is_it)
        .and_then(|model| model["context_length"].as_u64()))
}

/// Ollama drops the oldest messages of a long prompt and reports only what is left, so it has to be asked first.
pub(crate) async fn refuse_what_would_be_cut(
    outgoing: &Outgoing<'_>,
    size: Size,
    limit: Duration,
) -> Result<(), Failure> {
    let model = outgoing.model;
    let fits = |prompt: u64| model.context.map(|window| prompt.saturating_add(MIN_OUTPUT) <= window);
    if !cuts_silently(model) || fits(size.bound) == Some(true) {
        return Ok(());
    }
    let url = model.provider.native_url("api/chat");
    let trial = http::ask(&model.provider, url, Some(&wire::ollama::trial(outgoing)), limit).await?;
    match trial["prompt_eval_count"].as_u64().and_then(fits) {
        Some(false) => Err(ollama_overflow()),
        _ => Ok(()),
    }
}

/// A window that filled up during the reply has lost its beginning too.
pub(crate) fn refuse_what_was_cut(model: &Facts, usage: &Usage) -> Result<(), Failure> {
    let overflowed = model.context.is_some_and(|window| usage.tokens() > window);
    if cuts_silently(model) && overflowed { Err(ollama_overflow()) } else { Ok(()) }
}

fn cuts_silently(model: &Facts) -> bool {
    model.provider.dialect == Dialect::Ollama && !is_cloud(&model.id)
}

/// Ollama hands such a model on to a paid service.
pub(crate) fn is_cloud(id: &str) -> bool {
    id.ends_with("cloud")
}
