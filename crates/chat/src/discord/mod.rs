//! The Discord adapter. It hears through the gateway and speaks through the REST API.

mod gateway;
mod rest;
mod wire;

use attain_session::{Attain, BridgeConfig};
use reqwest::Method;
use serde_json::{Value, json};

use self::rest::Rest;
use self::wire::Message;
use crate::Error;
use crate::bridge::Bridge;
use crate::ledger::Weight;
use crate::service::{Manner, Parcel, Service, Setback};

const TOKEN_VARIABLE: &str = "DISCORD_TOKEN";
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const SUPPRESS_NOTIFICATIONS: u32 = 1 << 12;

pub(crate) struct Discord {
    rest: Rest,
    token_variable: String,
}

impl Discord {
    pub(crate) fn new(attain: &Attain, config: &BridgeConfig) -> Result<Self, Error> {
        if config.allow_users.is_empty() {
            return Err(Error::NobodyAllowed);
        }
        if let Some(name) = config.allow_users.iter().find(|id| id.parse::<u64>().is_err()) {
            return Err(Error::NotAUserId(name.clone()));
        }
        let token_variable = config.token_env.clone().unwrap_or(TOKEN_VARIABLE.into());
        let token = attain.env().get(&token_variable).unwrap_or_default().trim().trim_start_matches("Bot ");
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::NoToken(token_variable));
        }
        Ok(Self { rest: Rest::new(config.base_url.as_deref(), token)?, token_variable })
    }

    async fn edit(&self, channel: &str, id: &str, text: &str) -> Result<Message, Setback> {
        // Without `flags`, the message keeps those that it has.
        let body = json!({"content": text, "allowed_mentions": nobody()});
        self.rest.call(Method::PATCH, &format!("channels/{channel}/messages/{id}"), Some(&body)).await
    }
}

impl Service for Discord {
    type Memory = gateway::Memory;

    const NAME: &str = "Discord";
    const MAX_LENGTH: usize = 2_000;
    const MANNER: Manner = Manner::Live;

    fn token(&self) -> String {
        self.rest.token().to_owned()
    }

    async fn listen(&self, bridge: &Bridge<Self>) -> Error {
        gateway::listen(bridge).await
    }

    async fn deliver(&self, Parcel { chat, message, replaces, .. }: &Parcel) -> Result<Option<String>, Setback> {
        let mut nonce = message.key.0.to_string();
        if let Some(id) = replaces {
            match self.edit(chat, id, &message.text).await {
                // Someone deleted it, so another takes its place.
                Err(Setback::Gone(_)) => nonce.clone_from(id),
                edited => return edited.map(|_| Some(id.clone())),
            }
        }
        let mut body = content(&message.text);
        (body["nonce"], body["enforce_nonce"]) = (nonce.into(), true.into());
        if message.weight == Weight::Quiet {
            body["flags"] = (SUPPRESS_EMBEDS | SUPPRESS_NOTIFICATIONS).into();
        }
        let posted: Message = self.rest.call(Method::POST, &format!("channels/{chat}/messages"), Some(&body)).await?;
        let id = posted.id.to_string();
        // An earlier try got through unconfirmed, with an earlier text.
        if posted.content != message.text.trim() {
            self.edit(chat, &id, &message.text).await?;
        }
        Ok(Some(id))
    }
}

/// A new message, which pings nobody and shows no preview of its links.
fn content(text: &str) -> Value {
    json!({"content": text, "allowed_mentions": nobody(), "flags": SUPPRESS_EMBEDS})
}

fn nobody() -> Value {
    json!({"parse": []})
}
