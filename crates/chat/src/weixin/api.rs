//! Calls Weixin's iLink bot API, as version 2.4.9 of Tencent's own client does.

use std::time::Duration;

use attain_protocol::text::one_line;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::service::Setback;
use crate::{Error, http};

pub(super) const BASE_URL: &str = "https://ilinkai.weixin.qq.com";
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
/// How long the server holds a poll, unless it says otherwise.
pub(super) const LONG_POLL: Duration = Duration::from_secs(35);

const AGENT: &str = concat!("attain/", env!("CARGO_PKG_VERSION"));
const CHANNEL_VERSION: &str = "2.4.9";
const CLIENT_VERSION: u32 = 2 << 16 | 4 << 8 | 9;
const STALE_TOKEN: i64 = -14;
const THROTTLED: i64 = -2;

/// Not `Debug`, since it holds the token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Login {
    pub(super) token: String,
    pub(super) bot: String,
    /// Who scanned the code.
    pub(super) user: String,
    pub(super) base_url: String,
}

pub(super) struct Api(Client);

impl Api {
    pub(super) fn new() -> Result<Self, Error> {
        http::client(AGENT).map(Self)
    }

    pub(super) fn get(&self, base: &str, path: &str) -> RequestBuilder {
        identified(self.0.get(address(base, path)))
    }

    pub(super) fn post(&self, base: &str, path: &str, body: &Value) -> RequestBuilder {
        identified(self.0.post(address(base, path)))
            .header("AuthorizationType", "ilink_bot_token")
            .header("X-WECHAT-UIN", BASE64_STANDARD.encode(fastrand::u32(..).to_string()))
            .json(body)
    }

    pub(super) fn post_as(&self, login: &Login, path: &str, mut body: Value) -> RequestBuilder {
        body["base_info"] = json!({"channel_version": CHANNEL_VERSION, "bot_agent": AGENT});
        self.post(&login.base_url, path, &body).bearer_auth(&login.token)
    }
}

fn address(base: &str, path: &str) -> String {
    format!("{}/ilink/bot/{path}", base.trim_end_matches('/'))
}

fn identified(request: RequestBuilder) -> RequestBuilder {
    request.header("iLink-App-Id", "bot").header("iLink-App-ClientVersion", CLIENT_VERSION).timeout(TIMEOUT)
}

/// Failures come as `ret` or `errcode` in an answer with status 200.
pub(super) async fn answer<T: DeserializeOwned>(response: reqwest::Response) -> Result<T, Setback> {
    match response.status() {
        StatusCode::UNAUTHORIZED => return Err(Setback::Unauthorised),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::FORBIDDEN => {
            return Err(Setback::Held(response.status().to_string()));
        }
        status if status.is_client_error() => return Err(Setback::Refused(status.to_string())),
        status if !status.is_success() => return Err(Setback::Passing(status.to_string())),
        _ => {}
    }
    let body: Value = response.json().await?;
    let codes = ["ret", "errcode"].map(|name| body[name].as_i64().unwrap_or_default());
    let cause = |code| one_line(&format!("error {code} {}", body["errmsg"].as_str().unwrap_or_default()), 200);
    match codes.into_iter().find(|&code| code != 0) {
        _ if codes.contains(&STALE_TOKEN) => Err(Setback::Unauthorised),
        _ if codes.contains(&THROTTLED) => {
            Err(Setback::Held(format!("throttled or out of quota ({})", cause(THROTTLED))))
        }
        Some(code) => Err(Setback::Refused(cause(code))),
        None => T::deserialize(body).map_err(|_| Setback::Passing("an answer of an unknown form".into())),
    }
}

pub(super) async fn call<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Setback> {
    answer(request.send().await?).await
}
