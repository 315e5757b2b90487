//! The built-in providers, as rows of data, and how the config and the environment change them.

use std::time::Duration;

use attain_config::{Config, Env};
use attain_http::Route;
use attain_protocol::Api;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use crate::SetupError;

const ANTHROPIC_VERSION: &str = "2023-06-01";
const OLLAMA_PORT: u16 = 11434;

/// Whose habits a server has, beyond those of its API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Plain,
    OpenAi,
    OpenRouter,
    DeepSeek,
    Gemini,
    Ollama,
    LlamaCpp,
}

impl Dialect {
    /// Such a server needs no key, charges nothing and says which models it has.
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Self::Ollama | Self::LlamaCpp)
    }
}

pub(crate) struct Row {
    pub name: &'static str,
    api: Api,
    pub dialect: Dialect,
    base_url: &'static str,
    url_variable: &'static str,
    pub key_variables: &'static [&'static str],
    pub default_model: Option<&'static str>,
    /// A cheap judge for the models whose ids begin so. A conversation never goes to another vendor.
    pub judges: &'static [(&'static str, &'static str)],
}

/// In the order in which a default is sought.
pub(crate) const ROWS: &[Row] = &[
    Row {
        name: "anthropic",
        api: Api::Anthropic,
        dialect: Dialect::Plain,
        base_url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        default_model: Some("claude-sonnet-5-6"),
        judges: &[("", "claude-haiku-5-5")],
    },
    Row {
        name: "openai",
        api: Api::Responses,
        dialect: Dialect::OpenAi,
        base_url: "https://api.openai.com/v1",
        url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
        default_model: Some("gpt-6.2-sol"),
        judges: &[("", "gpt-6-luna")],
    },
    Row {
        name: "openrouter",
        api: Api::Chat,
        dialect: Dialect::OpenRouter,
        base_url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
        default_model: Some("anthropic/claude-sonnet-5.6"),
        judges: &[
            ("anthropic/", "anthropic/claude-haiku-5.5"),
            ("openai/", "openai/gpt-6-luna"),
            ("google/", "google/gemini-3.5-flash-lite"),
        ],
    },
    Row {
        name: "deepseek",
        api: Api::Chat,
        dialect: Dialect::DeepSeek,
        base_url: "https://api.deepseek.com",
        url_variable: "DEEPSEEK_BASE_URL",
        key_variables: &["DEEPSEEK_API_KEY"],
        default_model: Some("deepseek-flash"),
        judges: &[("", "deepseek-flash")],
    },
    Row {
        name: "gemini",
        api: Api::Chat,
        dialect: Dialect::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        url_variable: "GEMINI_BASE_URL",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        default_model: Some("gemini-3.8-flash"),
        judges: &[("", "gemini-3.5-flash-lite")],
    },
    Row {
        name: "ollama",
        api: Api::Chat,
        dialect: Dialect::Ollama,
        base_url: "http://127.0.0.1:11434",
        url_variable: "OLLAMA_HOST",
        key_variables: &["OLLAMA_API_KEY"],
        default_model: None,
        judges: &[],
    },
    Row {
        name: "llamacpp",
        api: Api::Chat,
        dialect: Dialect::LlamaCpp,
        base_url: "http://127.0.0.1:8080",
        url_variable: "LLAMACPP_BASE_URL",
        key_variables: &["LLAMACPP_API_KEY"],
        default_model: None,
        judges: &[],
    },
];

pub(crate) fn row(name: &str) -> Option<&'static Row> {
    ROWS.iter().find(|row| row.name == name)
}

/// The built-in providers, then the user's own.
pub(crate) fn names(config: &Config) -> impl Iterator<Item = &str> {
    let own = config.providers.keys().map(String::as_str).filter(|name| row(name).is_none());
    ROWS.iter().map(|row| row.name).chain(own)
}

/// A provider that is ready to be called.
#[derive(Clone)]
pub(crate) struct Provider {
    pub name: String,
    pub api: Api,
    pub dialect: Dialect,
    base_url: Url,
    /// The variable or config key that sets the address.
    pub url_setting: String,
    /// Where the key is, or would be.
    pub key_variable: Option<String>,
    pub key: Option<String>,
    pub headers: HeaderMap,
    pub max_tokens_field: Option<String>,
}

impl Provider {
    pub(crate) fn resolve(name: &str, config: &Config, env: &Env) -> Result<Self, SetupError> {
        let (row, own) = (row(name), config.providers.get(name));
        if row.is_none() && own.is_none() {
            return Err(SetupError::UnknownProvider {
                name: name.into(),
                known: names(config).collect::<Vec<_>>().join(", "),
            });
        }
        let api = own.and_then(|own| own.api).or(row.map(|row| row.api)).unwrap_or(Api::Chat);
        let dialect = row.map_or(Dialect::Plain, |row| row.dialect);

        let (address, url_setting) = match (own.and_then(|own| own.base_url.as_deref()), row) {
            (None, Some(row)) => (env.get(row.url_variable).unwrap_or(row.base_url), row.url_variable.to_owned()),
            (address, _) => (address.unwrap_or_default(), format!("providers.{name}.baseUrl in config.json")),
        };
        let base_url = parse_address(address.trim(), dialect, api).ok_or_else(|| {
            SetupError::Invalid(format!("Set {url_setting} to an address that begins with http:// or https://."))
        })?;

        let own_variable = own.and_then(|own| own.api_key_env.as_deref());
        let variables =
            own_variable.map_or(row.map_or(Vec::new(), |row| row.key_variables.to_vec()), |name| vec![name]);
        let value_of = |variable: &str| env.get(variable).map(str::trim).filter(|key| !key.is_empty());
        let key_variable = variables.iter().find(|name| value_of(name).is_some()).or(variables.first()).copied();
        let key = key_variable.and_then(value_of);
        if let (None, Some(variable)) = (key, key_variable)
            && (own_variable.is_some() || !dialect.is_local())
        {
            return Err(SetupError::NoKey { provider: name.into(), variable: variable.into() });
        }

        let mut headers = HeaderMap::new();
        if api == Api::Anthropic {
            let version = own.and_then(|own| own.anthropic_version.as_deref()).unwrap_or(ANTHROPIC_VERSION);
            headers.insert("anthropic-version", header(version, "anthropicVersion")?);
        }
        if let Some((variable, key)) = key_variable.zip(key) {
            match api == Api::Anthropic && variable != "ANTHROPIC_AUTH_TOKEN" {
                true => headers.insert("x-api-key", header(key, variable)?),
                false => headers.insert(AUTHORIZATION, header(&format!("Bearer {key}"), variable)?),
            };
        }
        Ok(Self {
            name: name.into(),
            api,
            dialect,
            base_url,
            url_setting,
            key_variable: key_variable.map(Into::into),
            key: key.map(Into::into),
            headers,
            max_tokens_field: own.and_then(|own| own.max_tokens_field.clone()),
        })
    }

    /// The same llama.cpp server, by way of Chat Completions.
    pub(crate) fn by_chat(&self) -> Self {
        Self { api: Api::Chat, dialect: Dialect::LlamaCpp, base_url: self.native_url("v1"), ..self.clone() }
    }

    /// A path of the API, such as `models`.
    pub(crate) fn url(&self, path: &str) -> Url {
        let version = if self.api == Api::Anthropic { "/v1" } else { "" };
        self.with_path(&format!("{}{version}/{path}", self.base_url.path().trim_end_matches('/')))
    }

    /// A path of a local server's own API, which lies beside `/v1`.
    pub(crate) fn native_url(&self, path: &str) -> Url {
        self.with_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/').trim_end_matches("/v1")))
    }

    fn with_path(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(path);
        url
    }

    /// The address without any password or query.
    pub(crate) fn address(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_url.path().trim_end_matches('/'))
    }

    pub(crate) fn is_loopback(&self) -> bool {
        Route::to(&self.base_url) != Route::Remote
    }

    /// A shorter prompt is never served from the cache.
    pub(crate) fn min_cached_prompt(&self, model: &str) -> u64 {
        let model = model.replace('.', "-");
        let is_any = |families: &[&str]| families.iter().any(|family| model.contains(family));
        match self.dialect {
            Dialect::Ollama | Dialect::LlamaCpp => 0,
            _ if is_any(&["gemini", "opus-4-5", "opus-4-6", "haiku-4-5"]) => 4096,
            _ if is_any(&["opus-4-7"]) => 2048,
            _ if is_any(&["opus-5-5", "sonnet-5-5", "haiku-5-5", "fable-5"]) => 512,
            _ => 1024,
        }
    }

    pub(crate) fn cache_lifetime(&self, model: &str) -> Duration {
        Duration::from_mins(match self.dialect {
            Dialect::DeepSeek | Dialect::LlamaCpp => 60,
            _ if model.contains("gpt-5.6") || model.contains("gpt-6") => 30,
            _ => 5,
        })
    }
}

fn header(text: &str, setting: &str) -> Result<HeaderValue, SetupError> {
    let value = HeaderValue::from_str(text).ok().filter(|_| text.is_ascii());
    let mut value = value.ok_or_else(|| {
        SetupError::Invalid(format!("{setting} holds a line break or another stray character. Set it again."))
    })?;
    value.set_sensitive(true);
    Ok(value)
}

/// Local servers are also named as their own tools take them: `0.0.0.0`, `:11434`, `box:8080`, with or without `/v1`.
fn parse_address(address: &str, dialect: Dialect, api: Api) -> Option<Url> {
    let is_bare = dialect.is_local() && !address.contains("://");
    let prefix = match is_bare {
        true if address.starts_with(':') => "http://127.0.0.1",
        true => "http://",
        false => "",
    };
    let mut url =
        Url::parse(&format!("{prefix}{address}")).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    if is_bare && dialect == Dialect::Ollama && url.port().is_none() && !address.ends_with(":80") {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    if url.host_str() == Some("0.0.0.0") {
        url.set_host(Some("127.0.0.1")).ok()?;
    }
    let root = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    match api {
        Api::Anthropic => url.set_path(&root),
        _ if dialect.is_local() => url.set_path(&format!("{root}/v1")),
        _ => {}
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_address_reads_as_its_own_tools_take_it() {
        for address in ["0.0.0.0", ":11434", "127.0.0.1:11434", "http://127.0.0.1:11434/", "http://0.0.0.0:11434/v1/"] {
            let url = parse_address(address, Dialect::Ollama, Api::Chat).unwrap();
            assert_eq!(url.as_str(), "http://127.0.0.1:11434/v1", "{address}");
        }
        assert_eq!(parse_address("localhost:8080", Dialect::Plain, Api::Chat), None);
    }

    #[test]
    fn every_default_model_and_judge_has_a_price_and_a_window() {
        for row in ROWS {
            for model in row.default_model.into_iter().chain(row.judges.iter().map(|judge| judge.1)) {
                assert!(crate::prices::look_up(row.name, model).and_then(|found| found.context).is_some(), "{model}");
            }
        }
    }
}
