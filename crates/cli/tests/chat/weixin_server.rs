//! Weixin's iLink bot API, with its limits on size, rate and quota.

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use attain_testkit::{Ran, Rig};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::{OWNER, PACE, Phone, listen, runtime};

const QUOTA: u32 = 10;

pub(crate) struct Weixin {
    world: Arc<Mutex<World>>,
    _runtime: tokio::runtime::Runtime,
}

pub(crate) enum Fault {
    Status(u16),
    Code(i32),
    /// The connection breaks in the middle of the answer.
    Cut,
    /// A poll brings every message again.
    Repeat,
}

#[derive(Default)]
pub(crate) struct World {
    pub(crate) token: String,
    /// What each status poll says before the login is confirmed.
    pub(crate) login: VecDeque<&'static str>,
    pub(crate) poll_faults: VecDeque<Fault>,
    pub(crate) send_faults: VecDeque<Fault>,
    pub(crate) calls: Vec<String>,
    messages: Vec<Value>,
    sent: Vec<(Instant, String)>,
    /// The sends that each context token has left.
    quotas: BTreeMap<String, u32>,
    expired: Vec<String>,
    logins: u32,
    address: String,
    violations: Vec<String>,
}

impl Phone for Weixin {
    const MAX_CHARS: usize = 4_000;

    fn connect(rig: &mut Rig) -> Self {
        let weixin = Self::start(rig);
        log_in(rig, "").exits(0);
        weixin
    }

    fn send_as(&self, user: &str, text: &str) {
        self.world().post(user, json!({"type": 1, "text_item": {"text": text}}));
    }

    fn screen(&self) -> Vec<String> {
        let world = self.world();
        assert_eq!(world.violations, [""; 0]);
        world.sent.iter().map(|(_, text)| text.clone()).collect()
    }
}

impl Weixin {
    pub(crate) fn start(rig: &Rig) -> Self {
        let runtime = runtime();
        let (listener, address) = listen(&runtime);
        let bridge = json!({"folder": rig.work, "baseUrl": format!("http://{address}"), "paceMs": PACE.as_millis()});
        rig.configure(json!({"chat": {"weixin": bridge}}));
        let world = Arc::new(Mutex::new(World { address, ..World::default() }));
        let router = Router::new().route("/ilink/bot/{*call}", any(answer)).with_state(world.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { world, _runtime: runtime }
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }
}

pub(crate) fn log_in(rig: &Rig, typed: &str) -> Ran {
    let mut command = rig.command(["login", "weixin"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

impl World {
    pub(crate) fn post(&mut self, user: &str, item: Value) -> &mut Value {
        let number = self.messages.len() as u64;
        let token = format!("{user}-{number}");
        self.quotas.insert(token.clone(), QUOTA);
        // Neighbouring ids this large are the same number to a reader of floats.
        self.messages.push(json!({
            "message_id": u64::MAX - number, "from_user_id": user, "message_type": 1, "context_token": token, "item_list": [item],
        }));
        self.messages.last_mut().unwrap()
    }

    /// A context token is good for 24 hours.
    pub(crate) fn let_a_day_pass(&mut self) {
        self.expired = self.quotas.keys().cloned().collect();
    }

    fn require(&mut self, holds: bool, rule: &str) {
        self.violations.extend((!holds).then(|| rule.to_owned()));
    }

    fn status(&mut self, code: Option<&String>) -> Value {
        if self.login.front() == Some(&"need_verifycode") && code.is_none_or(|code| code != "42") {
            return json!({"status": "need_verifycode"});
        }
        match self.login.pop_front() {
            Some("need_verifycode") => json!({"status": "scaned"}),
            Some(status) => json!({"status": status, "redirect_host": self.address}),
            None => {
                self.logins += 1;
                self.token = format!("weixin-bot-secret-{}", self.logins);
                let base = format!("http://{}/", self.address);
                json!({"status": "confirmed", "bot_token": self.token, "ilink_bot_id": "b@im.bot", "ilink_user_id": OWNER, "baseurl": base})
            }
        }
    }

    fn send(&mut self, message: &Value) -> Response {
        if let Some(fault) = self.send_faults.pop_front() {
            return failure(fault);
        }
        let text = message["item_list"][0]["text_item"]["text"].as_str().unwrap();
        self.require(
            (1..=Weixin::MAX_CHARS).contains(&text.encode_utf16().count()),
            "a message has 1 to 4,000 characters",
        );
        self.require(
            message["message_type"] == 2 && message["message_state"] == 2,
            "a message is a bot's, and finished",
        );
        self.require(message["to_user_id"] == OWNER && message["client_id"].is_string(), "a message is addressed");
        let is_burst = self.sent.iter().rev().nth(1).is_some_and(|(time, _)| time.elapsed() < PACE);
        self.require(!is_burst, "three sends take more than a pace");
        if self.expired.iter().any(|token| message["context_token"] == *token) {
            return failure(Fault::Code(-2));
        }
        let left = self.quotas.get_mut(message["context_token"].as_str().unwrap()).filter(|left| **left > 0);
        if left.map(|left| *left -= 1).is_none() {
            self.require(false, "a user's message allows ten sends");
            return failure(Fault::Code(-2));
        }
        self.sent.push((Instant::now(), text.into()));
        Json(json!({"message_id": u64::MAX})).into_response()
    }

    /// `None` while the poll is held.
    fn updates(&mut self, cursor: &str) -> Option<Response> {
        let mut from = cursor.strip_prefix("after-").map_or(0, |count| count.parse().unwrap());
        if from == self.messages.len() {
            return None;
        }
        match self.poll_faults.pop_front() {
            Some(Fault::Repeat) => from = 0,
            Some(fault) => return Some(failure(fault)),
            None => {}
        }
        let cursor = format!("after-{}", self.messages.len());
        let updates =
            json!({"msgs": self.messages[from..], "get_updates_buf": cursor, "longpolling_timeout_ms": 35_000});
        Some(Json(updates).into_response())
    }
}

fn failure(fault: Fault) -> Response {
    match fault {
        Fault::Status(status) => StatusCode::from_u16(status).unwrap().into_response(),
        Fault::Code(code) => Json(json!({"ret": code, "errmsg": "scripted"})).into_response(),
        Fault::Cut | Fault::Repeat => {
            let pieces = [Ok("{\"msgs\": ["), Err(std::io::Error::other("cut"))];
            axum::body::Body::from_stream(futures::stream::iter(pieces)).into_response()
        }
    }
}

async fn answer(
    State(world): State<Arc<Mutex<World>>>,
    Path(call): Path<String>,
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    world.lock().calls.push(call.clone());
    loop {
        if let Some(response) = respond(&mut world.lock(), &call, &query, &headers, &body) {
            return response;
        }
        tokio::time::sleep(PACE).await;
    }
}

fn respond(
    world: &mut World,
    call: &str,
    query: &BTreeMap<String, String>,
    headers: &HeaderMap,
    body: &Value,
) -> Option<Response> {
    let has = |name: &str, value: &str| headers.get(name).is_some_and(|given| given == value);
    world.require(has("ilink-app-id", "bot") && has("ilink-app-clientversion", "132105"), "a client names itself");
    let is_marked = has("authorizationtype", "ilink_bot_token") && headers.contains_key("x-wechat-uin");
    world.require(is_marked != body.is_null(), "a POST, and only a POST, has the bot's headers");
    let reply = match call {
        "get_bot_qrcode" if query["bot_type"] == "3" => {
            json!({"qrcode": "a+b&c", "qrcode_img_content": "weixin://scan"})
        }
        "get_qrcode_status" if query["qrcode"] == "a+b&c" => world.status(query.get("verify_code")),
        _ if !has("authorization", &format!("Bearer {}", world.token)) => json!({"errcode": -14, "errmsg": "timeout"}),
        _ if !body["base_info"]["channel_version"].is_string() => json!({"ret": -1}),
        "getupdates" => return world.updates(body["get_updates_buf"].as_str().unwrap()),
        "sendmessage" => return Some(world.send(&body["msg"])),
        "msg/notifystart" | "msg/notifystop" => json!({}),
        _ => return Some(StatusCode::NOT_FOUND.into_response()),
    };
    Some(Json(reply).into_response())
}
