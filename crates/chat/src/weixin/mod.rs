//! The Weixin adapter. It hears by long polling, and may send only a few messages for each that it gets.

mod api;
mod login;

use std::path::PathBuf;
use std::time::Duration;

use attain_session::{Attain, BridgeConfig};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use self::api::{Api, LONG_POLL, Login, TIMEOUT};
pub use self::login::{Terminal, log_in_to_weixin};
use crate::Error;
use crate::bridge::Bridge;
use crate::ledger::{self, Ledger};
use crate::service::{Manner, Parcel, Service, Setback};

/// Sends for each message of the user's.
const QUOTA: usize = 10;
const FROM_BOT: u8 = 2;
const FINISHED: u8 = 2;
const TEXT: u8 = 1;

pub(crate) struct Weixin {
    api: Api,
    login_file: PathBuf,
    login: Mutex<Login>,
    /// Whether the token has been found stale, so that nothing is sent with it.
    is_stale: Mutex<bool>,
    /// Held through each send, since three in a second can block sending for an hour.
    last_send: tokio::sync::Mutex<Instant>,
    pace: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// The cursor is good for this bot alone.
    bot: String,
    cursor: String,
}

/// Any field may be missing.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Updates {
    /// Each is read by itself, so that one of an unknown form cannot block the rest.
    msgs: Option<Vec<Value>>,
    get_updates_buf: Option<String>,
    longpolling_timeout_ms: Option<u32>,
}

impl Weixin {
    pub(crate) fn new(attain: &Attain, config: &BridgeConfig) -> Result<Self, Error> {
        if config.token_env.is_some() {
            return Err(Error::NeedsNoToken);
        }
        let login_file = login::file(attain);
        let login = Mutex::new(ledger::read(&login_file)?.ok_or(Error::NotLoggedIn)?);
        // The process before this one may have sent just now.
        let (is_stale, last_send) = (Mutex::default(), Instant::now().into());
        Ok(Self { api: Api::new()?, login_file, login, is_stale, last_send, pace: config.pace() })
    }

    /// As the file now reads, since the user may log in again at any time.
    fn login(&self) -> Login {
        let mut login = self.login.lock();
        if let Ok(Some(stored)) = ledger::read(&self.login_file) {
            *login = stored;
        }
        login.clone()
    }

    /// Weixin works without hearing of a start or stop, so a failure is passed over.
    async fn announce(&self, what: &str) {
        if !*self.is_stale.lock() {
            self.api.post_as(&self.login(), &format!("msg/notify{what}"), json!({})).send().await.ok();
        }
    }

    async fn poll(&self, login: &Login, cursor: &str, hold: Duration) -> Result<Updates, Setback> {
        let request = self.api.post_as(login, "getupdates", json!({"get_updates_buf": cursor}));
        match request.timeout(hold + TIMEOUT).send().await {
            Err(error) if error.is_timeout() => Ok(Updates::default()),
            sent => api::answer(sent?).await,
        }
    }

    /// Tencent's client leaves a stale token alone for an hour.
    async fn await_login(&self, bridge: &Bridge<Self>, stale: &Login) {
        bridge.log("the login has expired. Run `attain login weixin`; messages are kept until then.");
        *self.is_stale.lock() = true;
        let retry_at = Instant::now() + bridge.pace.longest();
        while self.login() == *stale && Instant::now() < retry_at {
            sleep(self.pace).await;
        }
        *self.is_stale.lock() = false;
        self.announce("start").await;
    }
}

impl Service for Weixin {
    type Memory = Memory;

    const NAME: &str = "Weixin";
    /// The limit is 4,000, and the courier may add a line.
    const MAX_LENGTH: usize = 3_900;
    const MANNER: Manner = Manner::Sparing;

    fn token(&self) -> String {
        self.login.lock().token.clone()
    }

    async fn listen(&self, bridge: &Bridge<Self>) -> Error {
        self.announce("start").await;
        bridge.log(&format!("listening, working in {}.", bridge.folder.display()));
        let (mut hold, mut failures) = (LONG_POLL, 0);
        loop {
            let (login, began) = (self.login(), Instant::now());
            let cursor =
                bridge.read(|it| if it.memory.bot == login.bot { it.memory.cursor.clone() } else { String::new() });
            let updates = match self.poll(&login, &cursor, hold).await {
                Ok(updates) => updates,
                Err(Setback::Unauthorised) => {
                    self.await_login(bridge, &login).await;
                    continue;
                }
                Err(setback) => {
                    bridge.back_off(&mut failures, &setback).await;
                    continue;
                }
            };
            failures = 0;
            hold =
                updates.longpolling_timeout_ms.filter(|&ms| ms > 0).map_or(hold, |ms| Duration::from_millis(ms.into()));
            let mut messages = updates.msgs.unwrap_or_default();
            messages.retain(|message| {
                let user = message["from_user_id"].as_str().unwrap_or_default();
                let is_direct = message["group_id"].as_str().is_none_or(str::is_empty);
                is_direct && message["message_type"] != FROM_BOT && (user == login.user || bridge.hears(user))
            });
            let moved = updates.get_updates_buf.filter(|new| !new.is_empty() && *new != cursor);
            if moved.is_some() || !messages.is_empty() {
                // The messages and the cursor past them are stored in one step.
                let store = |ledger: &mut Ledger<Memory>| {
                    ledger.memory = Memory { bot: login.bot, cursor: moved.unwrap_or(cursor) };
                    messages.iter().for_each(|message| receive(ledger, message));
                };
                bridge.commit(store).await;
            }
            // A server that does not hold the poll must not be asked without pause.
            sleep_until(began + self.pace).await;
        }
    }

    async fn deliver(&self, Parcel { chat, message, reply_token, .. }: &Parcel) -> Result<Option<String>, Setback> {
        let mut last_send = self.last_send.lock().await;
        sleep_until(*last_send + self.pace).await;
        while *self.is_stale.lock() {
            sleep(self.pace).await;
        }
        let message = json!({
            "from_user_id": "",
            "to_user_id": chat,
            "client_id": format!("attain-{}", message.key.0),
            "message_type": FROM_BOT,
            "message_state": FINISHED,
            "item_list": [{"type": TEXT, "text_item": {"text": message.text}}],
            "context_token": reply_token,
        });
        let sent = api::call(self.api.post_as(&self.login(), "sendmessage", json!({"msg": message}))).await;
        *last_send = Instant::now();
        sent.map(|IgnoredAny| None)
    }

    async fn leave(&self) {
        self.announce("stop").await;
    }
}

fn receive(ledger: &mut Ledger<Memory>, message: &Value) {
    let items = message["item_list"].as_array().map_or(&[][..], Vec::as_slice);
    // A 64-bit number, which may come as text, and may be blank.
    let ids = std::iter::once(&message["message_id"]).chain(items.iter().map(|item| &item["msg_id"]));
    let id = ids.map(|id| id.to_string().replace('"', "")).find(|id| !matches!(id.trim(), "" | "0" | "null"));
    let id = id.unwrap_or_else(|| {
        json!(["client_id", "seq", "create_time_ms", "context_token"].map(|name| &message[name])).to_string()
    });
    let Some(chat) = ledger.admit(message["from_user_id"].as_str().unwrap_or_default(), &id) else { return };
    chat.allowance = Some(QUOTA);
    if let Some(token) = message["context_token"].as_str().filter(|token| !token.is_empty()) {
        chat.reply_token = token.to_owned();
    }
    // Weixin transcribes a voice message.
    let texts =
        items.iter().filter_map(|item| item["text_item"]["text"].as_str().or(item["voice_item"]["text"].as_str()));
    let texts: Vec<&str> = texts.filter(|text| !text.is_empty()).collect();
    chat.receive(&texts.join("\n"), texts.len() < items.len());
}
