//! Sorts what went wrong with one attempt by what to do about it.

use std::time::Duration;

use attain_protocol::text;
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ModelError;
use crate::providers::{Dialect, Provider};

const MAX_QUOTE_CHARS: usize = 240;
/// Providers have no common code for it.
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context window",
    "context limit",
    "context size",
    "input token count",
    "request_too_large",
];
const OUT_OF_CREDIT: &[&str] =
    &["insufficient_quota", "enforced_spend_limit_reached", "billing_error", "credit balance"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The server failed, or is down for now.
    Broken,
    /// The answer broke off, so the request may have been billed.
    Cut,
    /// The server asks for patience.
    Busy,
    /// An allowance is used up until a known time.
    UsageLimit,
    /// The server objects to something in the request.
    Rejected,
    Overflow,
    /// The server has never answered.
    Unreachable,
    Unauthorized,
    Final,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub fault: Fault,
    /// For the user.
    pub message: String,
    /// The provider's error in lower case, for finding what it objects to.
    pub complaint: String,
    /// How long the provider asks us to wait.
    pub pause: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(fault: Fault, message: String) -> Self {
        Self { fault, message, complaint: String::new(), pause: None }
    }

    pub(crate) fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.complaint.contains(word))
    }
}

impl From<Failure> for ModelError {
    fn from(failure: Failure) -> Self {
        match failure.fault {
            Fault::Overflow => Self::Overflow(failure.message),
            _ => Self::Failed(failure.message),
        }
    }
}

pub(crate) fn ollama_overflow() -> Failure {
    let message = "The conversation does not fit Ollama's window. Restart Ollama with a higher OLLAMA_CONTEXT_LENGTH.";
    Failure::new(Fault::Overflow, message.into())
}

/// An error that came inside a stream, after a successful status.
pub(crate) fn of_event(provider: &Provider, event: &Value) -> Failure {
    let error = error_in(event);
    let names = format!("{} {}", error["type"], error["code"]);
    let by_name =
        [("overloaded", 529), ("rate_limit", 429), ("authentication", 401), ("invalid", 400), ("policy", 400)];
    let by_name = by_name.into_iter().find(|(name, _)| names.contains(name)).map(|(_, status)| status);
    let by_code = error["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16);
    of_response(provider, by_code.or(by_name).unwrap_or(500), &HeaderMap::new(), event)
}

pub(crate) fn of_response(provider: &Provider, status: u16, headers: &HeaderMap, body: &Value) -> Failure {
    let Provider { name, url_setting, .. } = provider;
    let error = error_in(body);
    let complaint = error.to_string().to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
    let pause = asked_pause(headers, error, status);
    let should_retry = headers.get("x-should-retry").map(|value| value == "true");
    let answered = format!("{name} answered {status}{}", quote(provider, error));
    let is_ollama = provider.dialect == Dialect::Ollama;

    let (fault, message) = match status {
        ..300 if !body["error"].is_null() => return of_event(provider, body),
        ..300 => {
            (Fault::Final, format!("{} did not answer as a model does. Correct {url_setting}.", provider.address()))
        }
        300..400 => (
            Fault::Final,
            format!("{} redirects elsewhere. Set {url_setting} to the final address.", provider.address()),
        ),
        _ if status == 401 || mentions(&["api key not valid", "valid api key"]) => {
            (Fault::Unauthorized, key_advice(provider))
        }
        _ if status == 402 || mentions(OUT_OF_CREDIT) => {
            (Fault::Final, format!("{answered}. Check the account's credit and limits."))
        }
        429 if pause.is_some() && mentions(&["usage_limit", "usage limit"]) => {
            (Fault::UsageLimit, format!("{answered}."))
        }
        429 if pause.is_some_and(|pause| pause > crate::retry::PATIENCE) => (Fault::UsageLimit, format!("{answered}.")),
        429 | 529 if should_retry != Some(false) => (Fault::Busy, format!("{answered}.")),
        // Ollama gives this once it has cut the user's message off the prompt.
        _ if is_ollama && (mentions(OVERFLOW) || mentions(&["no user query found"])) => return ollama_overflow(),
        _ if status == 413 || mentions(OVERFLOW) => {
            (Fault::Overflow, format!("The conversation does not fit the model's window: {answered}."))
        }
        _ if should_retry.unwrap_or(matches!(status, 408 | 409 | 500..)) => {
            (if pause.is_some() { Fault::Busy } else { Fault::Broken }, format!("{answered}."))
        }
        403 => (
            Fault::Final,
            format!("{answered}. Check what {} may use.", provider.key_variable.as_deref().unwrap_or("the key")),
        ),
        404 => (Fault::Rejected, format!("{answered}. Check the model's name and {url_setting}.")),
        400 | 422 => (Fault::Rejected, format!("{answered}.")),
        _ => (Fault::Final, format!("{answered}.")),
    };
    Failure { fault, message, complaint, pause }
}

/// Gemini wraps its error in a list, and some servers do not wrap it at all.
fn error_in(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").filter(|error| !error.is_null()).unwrap_or(body)
}

/// The provider's own words, which may repeat the key.
fn quote(provider: &Provider, error: &Value) -> String {
    let said = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
    let Some(said) = said.map(str::trim).filter(|said| !said.is_empty() && !said.starts_with('<')) else {
        return String::new();
    };
    // OpenRouter keeps the upstream's words apart from its own.
    let said = format!("{said} {}", error["metadata"]["raw"].as_str().unwrap_or_default());
    // Keys of a few letters are placeholders for local servers, and occur in ordinary words.
    let key = provider.key.as_deref().filter(|key| key.len() >= 8);
    let said = key.map_or_else(|| said.clone(), |key| said.replace(key, "[key]"));
    format!(": {}", text::one_line(&said, MAX_QUOTE_CHARS).trim_end_matches('.'))
}

fn key_advice(provider: &Provider) -> String {
    let name = &provider.name;
    match (&provider.key_variable, &provider.key) {
        (Some(variable), Some(_)) => format!("{name} refused the key in {variable}. Set it to a valid key."),
        (Some(variable), None) => format!("{name} needs a key. Set {variable}."),
        (None, _) => format!("{name} needs a key. Name its variable in providers.{name}.apiKeyEnv in config.json."),
    }
}

fn asked_pause(headers: &HeaderMap, error: &Value, status: u16) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let until = |second: f64| second - Timestamp::now().as_millisecond() as f64 / 1e3;
    let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok();
    let gemini_delay = |detail: &Value| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok();
    // Reset headers come with every answer, and mean something only once the limit is hit.
    let reset = || {
        let openrouter = number("x-ratelimit-reset").map(|ms| until(ms / 1e3)).filter(|seconds| *seconds > 0.0);
        number("anthropic-ratelimit-unified-reset").map(until).or(openrouter).filter(|_| status == 429)
    };
    let seconds = (number("retry-after-ms").map(|ms| ms / 1e3))
        .or_else(|| number("retry-after"))
        .or_else(|| date().map(|date| until(date.as_second() as f64)))
        .or_else(|| error["resets_in_seconds"].as_f64())
        .or_else(|| error["resets_at"].as_f64().map(until))
        .or_else(|| error["details"].as_array()?.iter().find_map(gemini_delay))
        .or_else(reset)?;
    Duration::try_from_secs_f64(seconds.max(0.0)).ok()
}
