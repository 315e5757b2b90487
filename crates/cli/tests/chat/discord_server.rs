//! Discord's gateway and REST API, with its limits on size, rate and mentions.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use attain_testkit::Rig;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::{SinkExt, StreamExt};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_websockets::{Message, ServerBuilder};

use crate::{OWNER, PACE, Phone, listen, runtime};

pub(crate) const TOKEN: &str = "a-discord-token";
pub(crate) const BOT: &str = "9009";
pub(crate) const DIRECT: &str = "50";
/// Five sends or edits in five paces, for each channel.
const BURST: u32 = 5;
const DIRECT_AND_GUILD_MESSAGES: u64 = 1 << 12 | 1 << 9;

pub(crate) struct Discord {
    world: Arc<Mutex<World>>,
    _runtime: tokio::runtime::Runtime,
}

pub(crate) enum Fault {
    /// A 429 for the whole bot.
    Global,
    Status(u16),
    /// The message is posted, and the answer is a 502.
    LostAnswer,
}

#[derive(Default)]
pub(crate) struct World {
    pub(crate) token: String,
    pub(crate) messages: Vec<Value>,
    pub(crate) commands: Value,
    /// For the next messages that attain posts.
    pub(crate) faults: VecDeque<Fault>,
    pub(crate) identified: u32,
    pub(crate) resumed: u32,
    /// The 429s that the headers had warned of.
    pub(crate) overruns: u32,
    /// The code with which the gateway is to close.
    pub(crate) farewell: Option<u16>,
    /// Whether the gateway closes every new connection.
    pub(crate) is_down: bool,
    /// Raising this cuts the connection.
    pub(crate) line: u32,
    /// The events of the gateway's session, while there is one to resume.
    pub(crate) session: Option<Vec<Value>>,
    /// The channel of each interaction that can still be answered.
    pub(crate) interactions: BTreeMap<String, String>,
    gateway: String,
    last_id: u64,
    buckets: BTreeMap<String, (Instant, u32)>,
    blocked_until: Option<Instant>,
    requests: Vec<Instant>,
    violations: Vec<String>,
}

impl Phone for Discord {
    const MAX_CHARS: usize = 2_000;

    fn connect(rig: &mut Rig) -> Self {
        let runtime = runtime();
        let ((rest, address), (sockets, gateway)) = (listen(&runtime), listen(&runtime));
        let world = World { token: TOKEN.into(), gateway: format!("ws://{gateway}"), ..World::default() };
        let world = Arc::new(Mutex::new(world));
        runtime.spawn(axum::serve(rest, Router::new().fallback(answer).with_state(world.clone())).into_future());
        let shared = world.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = sockets.accept().await {
                tokio::spawn(converse(stream, shared.clone()));
            }
        });
        rig.set_env("DISCORD_TOKEN", TOKEN);
        let (base, pace) = (format!("http://{address}"), PACE.as_millis());
        let bridge = json!({"folder": rig.work, "allowUsers": [OWNER], "baseUrl": base, "paceMs": pace});
        rig.configure(json!({"chat": {"discord": bridge}}));
        Self { world, _runtime: runtime }
    }

    fn send_as(&self, user: &str, text: &str) {
        self.world().post(user, if user == OWNER { DIRECT } else { "51" }, json!({"content": text}));
    }

    fn screen(&self) -> Vec<String> {
        let world = self.world();
        assert_eq!(world.violations, [""; 0]);
        let own = world.messages.iter().filter(|message| message["author"]["id"] == BOT);
        own.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }
}

impl Discord {
    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }
}

impl World {
    /// Channels from 60 up are in a server.
    pub(crate) fn post(&mut self, user: &str, channel: &str, mut message: Value) -> Value {
        let is_mention = message["content"].as_str().unwrap().contains(&format!("<@{BOT}>"));
        message["mentions"] = if is_mention { json!([{"id": BOT, "bot": true}]) } else { json!([]) };
        message["author"] = if user == BOT { json!({"id": user, "bot": true}) } else { json!({"id": user}) };
        (message["id"], message["channel_id"]) = (self.new_id().into(), channel.into());
        (message["type"], message["attachments"]) = (0.into(), json!([]));
        self.messages.push(message.clone());
        let mut event = message.clone();
        if channel >= "60" {
            event["guild_id"] = "7".into();
        }
        self.dispatch("MESSAGE_CREATE", event);
        message
    }

    pub(crate) fn slash(&mut self, user: &str, channel: &str, name: &str, text: Option<&str>) {
        assert!(self.commands.as_array().unwrap().iter().any(|command| command["name"] == name));
        let id = self.new_id();
        self.interactions.insert(id.clone(), channel.into());
        let options = Vec::from_iter(text.map(|text| json!({"name": "text", "type": 3, "value": text})));
        let data = json!({"id": "3", "type": 1, "name": name, "options": options});
        let mut event = json!({"id": id, "type": 2, "token": "t", "channel": {"id": channel}, "data": data});
        if channel >= "60" {
            (event["guild_id"], event["member"]) = ("7".into(), json!({"user": {"id": user}}));
        } else {
            event["user"] = json!({"id": user});
        }
        self.dispatch("INTERACTION_CREATE", event);
    }

    fn new_id(&mut self) -> String {
        self.last_id += 1;
        (1_300_000_000_000_000_000 + self.last_id).to_string()
    }

    fn dispatch(&mut self, name: &str, data: Value) {
        if let Some(events) = &mut self.session {
            events.push(json!({"t": name, "s": events.len() + 1, "op": 0, "d": data}));
        }
    }

    fn require(&mut self, holds: bool, rule: &str) {
        self.violations.extend((!holds).then(|| rule.to_owned()));
    }

    fn check_message(&mut self, body: &Value) {
        let length = body["content"].as_str().unwrap().trim().chars().count();
        self.require((1..=Discord::MAX_CHARS).contains(&length), "a message has 1 to 2,000 characters");
        self.require(body["allowed_mentions"] == json!({"parse": []}), "a message pings nobody");
        self.require(body["nonce"].as_str().is_none_or(|it| it.len() <= 25), "a nonce has at most 25 characters");
    }

    fn create(&mut self, channel: &str, body: Value) -> Response {
        let fault = self.faults.pop_front();
        match fault {
            Some(Fault::Global) => {
                self.blocked_until = Some(Instant::now() + 20 * PACE);
                return limited((20 * PACE).as_secs_f64(), true);
            }
            Some(Fault::Status(status)) => return error(status),
            Some(Fault::LostAnswer) | None => {}
        }
        let earlier = self.messages.iter().find(|it| body["enforce_nonce"] == true && it["nonce"] == body["nonce"]);
        let message = earlier.cloned().unwrap_or_else(|| self.post(BOT, channel, body));
        if fault.is_some() { error(502) } else { Json(message).into_response() }
    }

    fn edit(&mut self, id: &str, body: &Value) -> Response {
        let Some(message) = self.messages.iter_mut().find(|message| message["id"] == id) else { return error(404) };
        message["content"] = body["content"].clone();
        Json(message.clone()).into_response()
    }

    fn within_rate(&mut self, channel: &str, send: impl FnOnce(&mut Self) -> Response) -> Response {
        let now = Instant::now();
        self.buckets.retain(|_, (reset, _)| *reset > now);
        let (reset, left) = self.buckets.entry(channel.into()).or_insert((now + BURST * PACE, BURST));
        let wait = (*reset - now).as_secs_f64() + 0.001;
        let Some(remaining) = left.checked_sub(1) else {
            self.overruns += 1;
            return limited(wait, false);
        };
        *left = remaining;
        let limits =
            [("x-ratelimit-remaining", remaining.to_string()), ("x-ratelimit-reset-after", format!("{wait:.3}"))];
        (limits, send(self)).into_response()
    }
}

fn error(status: u16) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"code": 0, "message": "scripted"}))).into_response()
}

fn limited(seconds: f64, global: bool) -> Response {
    let body = json!({"message": "You are being rate limited.", "retry_after": seconds, "global": global});
    (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds.ceil().to_string())], Json(body)).into_response()
}

async fn answer(
    State(world): State<Arc<Mutex<World>>>,
    Query(query): Query<BTreeMap<String, u64>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let (world, body) = (&mut *world.lock(), serde_json::from_str::<Value>(&body).unwrap_or_default());
    let path: Vec<&str> = uri.path().strip_prefix("/api/v10/").unwrap().split('/').collect();
    world.require(headers["user-agent"].as_bytes().starts_with(b"DiscordBot ("), "a bot names itself");
    if let ["interactions", id, "t", "callback"] = path[..] {
        let Some(channel) = world.interactions.remove(id) else { return error(404) };
        world.check_message(&body["data"]);
        world.post(BOT, &channel, body["data"].clone());
        return StatusCode::NO_CONTENT.into_response();
    }
    if headers["authorization"] != format!("Bot {}", world.token) {
        return error(401);
    }
    world.require(world.blocked_until.is_none_or(|until| until <= Instant::now()), "a global 429 is waited out");
    let is_flood = world.requests.iter().rev().nth(49).is_some_and(|time| time.elapsed() < Duration::from_secs(1));
    world.require(!is_flood, "a bot makes at most 50 requests a second");
    world.requests.push(Instant::now());
    match (method.as_str(), &path[..]) {
        ("GET", ["users", "@me"]) => Json(json!({"id": BOT, "bot": true})).into_response(),
        ("GET", ["applications", "@me"]) => Json(json!({"id": "8", "bot": {"id": BOT}})).into_response(),
        ("GET", ["gateway", "bot"]) => Json(json!({"url": world.gateway, "shards": 1})).into_response(),
        ("PUT", ["applications", "8", "commands"]) => {
            let commands = body.as_array().unwrap().iter();
            for part in commands.flat_map(|command| command["options"].as_array().unwrap().iter().chain([command])) {
                let length = part["description"].as_str().unwrap().chars().count();
                world.require((1..=100).contains(&length), "a description has 1 to 100 characters");
            }
            world.commands = body.clone();
            Json(body).into_response()
        }
        ("GET", ["channels", channel, "messages"]) => {
            let is_later = |it: &&Value| it["id"].as_str().unwrap().parse::<u64>().unwrap() > query["after"];
            let later = world.messages.iter().filter(|it| it["channel_id"] == *channel).filter(is_later);
            let mut page: Vec<_> = later.take(query["limit"].min(100) as usize).collect();
            page.reverse();
            Json(page).into_response()
        }
        ("POST", ["channels", channel, "messages"]) => {
            world.check_message(&body);
            world.within_rate(channel, |world| world.create(channel, body))
        }
        ("PATCH", ["channels", channel, "messages", id]) => {
            world.check_message(&body);
            world.within_rate(channel, |world| world.edit(id, &body))
        }
        _ => error(404),
    }
}

async fn converse(stream: TcpStream, world: Arc<Mutex<World>>) -> Option<()> {
    let (_, mut socket) = ServerBuilder::new().accept(stream).await.ok()?;
    let (line, mut sent) = (world.lock().line, None);
    if world.lock().is_down {
        return socket.send(Message::close(4000.try_into().ok(), "down")).await.ok();
    }
    let mut frames = vec![json!({"op": 10, "d": {"heartbeat_interval": 41_250}})];
    loop {
        let farewell = world.lock().farewell.take();
        if let Some(code) = farewell {
            return socket.send(Message::close(code.try_into().ok(), "scripted")).await.ok();
        }
        for frame in frames.drain(..) {
            socket.send(Message::text(frame.to_string())).await.ok()?;
        }
        let request: Value = match tokio::time::timeout(PACE, socket.next()).await {
            Ok(frame) => serde_json::from_str(frame?.ok()?.as_text()?).unwrap(),
            Err(_) => Value::Null,
        };
        let (mut world, data) = (world.lock(), &request["d"]);
        if world.line != line {
            return None;
        }
        let id = format!("session-{}", world.identified);
        match request["op"].as_u64() {
            Some(1) => frames.push(json!({"op": 11})),
            Some(2) => {
                world.require(data["intents"] == DIRECT_AND_GUILD_MESSAGES, "no privileged intent is granted");
                let is_known = data["token"] == format!("Bot {}", world.token);
                world.require(is_known, "the gateway gets the token");
                world.identified += 1;
                let id = format!("session-{}", world.identified);
                let ready = json!({"session_id": id, "resume_gateway_url": world.gateway});
                (world.session, sent) = (Some(Vec::new()), Some(0));
                world.dispatch("READY", ready);
            }
            Some(6) if world.session.is_some() && data["session_id"] == id => {
                world.resumed += 1;
                sent = Some(data["seq"].as_u64().unwrap() as usize);
                world.dispatch("RESUMED", json!({}));
            }
            Some(6) => frames.push(json!({"op": 9, "d": false})),
            _ => {}
        }
        if let (Some(sent), Some(events)) = (&mut sent, &world.session) {
            frames.extend_from_slice(&events[*sent..]);
            *sent = events.len();
        }
    }
}
