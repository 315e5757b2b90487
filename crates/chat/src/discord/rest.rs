//! Calls Discord's REST API within its rate limits.
//!
//! twilight's client is not used: it repeats a request at once after a global 429, and has no `enforce_nonce`.

use std::collections::HashMap;
use std::time::Duration;

use attain_protocol::text::one_line;
use parking_lot::Mutex;
use reqwest::header::AUTHORIZATION;
use reqwest::{Client, Method, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::service::Setback;
use crate::{Error, http};

const BASE_URL: &str = "https://discord.com";
/// Discord blocks a client whose name is not of this form.
const USER_AGENT: &str = concat!("DiscordBot (attain, ", env!("CARGO_PKG_VERSION"), ")");
const TIMEOUT: Duration = Duration::from_secs(15);
/// Discord takes 50 requests a second in all.
const SPACING: Duration = Duration::from_millis(25);
const UNSTATED_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT_S: f64 = 3_600.0;
const EVERYTHING: &str = "";

pub(super) struct Rest {
    client: Client,
    base: String,
    token: SecretString,
    /// When each resource, such as `channels/123`, may next be called.
    free_at: Mutex<HashMap<String, Instant>>,
}

impl Rest {
    pub(super) fn new(base: Option<&str>, token: &str) -> Result<Self, Error> {
        let base = format!("{}/api/v10", base.unwrap_or(BASE_URL).trim_end_matches('/'));
        Ok(Self { client: http::client(USER_AGENT)?, base, token: token.into(), free_at: Mutex::default() })
    }

    pub(super) fn token(&self) -> &str {
        self.token.expose_secret()
    }

    /// Waits out any rate limit.
    pub(super) async fn call<T>(&self, method: Method, path: &str, body: Option<&Value>) -> Result<T, Setback>
    where
        T: DeserializeOwned,
    {
        let resource = path.split('/').take(2).collect::<Vec<_>>().join("/");
        loop {
            while let Some(time) = self.claim(&resource) {
                sleep_until(time).await;
            }
            let mut request = self.client.request(method.clone(), format!("{}/{path}", self.base)).timeout(TIMEOUT);
            if let Some(body) = body {
                request = request.json(body);
            }
            let response = request.header(AUTHORIZATION, format!("Bot {}", self.token())).send().await?;
            if number(&response, "x-ratelimit-remaining") == Some(0.0) {
                self.hold(&resource, number(&response, "x-ratelimit-reset-after"));
            }
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                return Ok(accepted(response).await?.json().await?);
            }
            let rounded = number(&response, "retry-after");
            let limit: Value = response.json().await.unwrap_or_default();
            let scope = if limit["global"] == false { &resource } else { EVERYTHING };
            self.hold(scope, limit["retry_after"].as_f64().or(rounded));
        }
    }

    /// This is due in three seconds, and no limit of the bot's applies to it.
    pub(super) async fn answer_interaction(&self, path: &str, body: &Value) -> Result<(), Setback> {
        let request = self.client.post(format!("{}/interactions/{path}/callback", self.base));
        accepted(request.timeout(UNSTATED_WAIT).json(body).send().await?).await.map(drop)
    }

    /// Takes the next turn, or says until when to wait.
    fn claim(&self, resource: &str) -> Option<Instant> {
        let (mut free_at, now) = (self.free_at.lock(), Instant::now());
        free_at.retain(|_, time| *time > now);
        let wait = free_at.get(resource).max(free_at.get(EVERYTHING)).copied();
        if wait.is_none() {
            free_at.insert(EVERYTHING.into(), now + SPACING);
        }
        wait
    }

    fn hold(&self, resource: &str, seconds: Option<f64>) {
        let wait = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT_S)).ok());
        let until = Instant::now() + wait.unwrap_or(UNSTATED_WAIT);
        self.free_at.lock().entry(resource.into()).and_modify(|time| *time = until.max(*time)).or_insert(until);
    }
}

fn number(response: &Response, header: &str) -> Option<f64> {
    response.headers().get(header)?.to_str().ok()?.parse().ok()
}

async fn accepted(response: Response) -> Result<Response, Setback> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let error: Value = response.json().await.unwrap_or_default();
    let cause = error["message"].as_str().map_or(status.to_string(), |it| format!("{status}: {}", one_line(it, 200)));
    Err(match status {
        StatusCode::UNAUTHORIZED => Setback::Unauthorised,
        StatusCode::FORBIDDEN => Setback::Held(cause),
        StatusCode::NOT_FOUND => Setback::Gone(cause),
        _ if status.is_client_error() => Setback::Refused(cause),
        _ => Setback::Passing(cause),
    })
}
