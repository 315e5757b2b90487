//! Starts `attain serve` and talks to it.

use attain_testkit::{Provider, Rig, Started, eventually};
use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use sse_stream::SseByteStream;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};

/// Begins the messages that only fill a log.
pub(crate) const FILLER: &str = "filler ";

pub(crate) struct Served {
    pub(crate) process: Started,
    /// `127.0.0.1:PORT`.
    pub(crate) address: String,
    pub(crate) token: String,
    pub(crate) client: Client,
    pub(crate) rig: Rig,
}

pub(crate) fn rig(provider: Provider) -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_attain"), provider)
}

impl Served {
    pub(crate) fn start(rig: Rig, flags: &[&str]) -> Self {
        let process = rig.start(["serve", "--port", "0"].iter().chain(flags));
        let file = eventually("the server to listen", || {
            assert!(!process.stderr().contains("error"), "{}", process.stderr());
            Some(process.stdout().split_once(" is in ")?.1.split_once('\n')?.0.to_owned())
        });
        let links = std::fs::read_to_string(file).unwrap();
        let (address, token) = links.lines().next().unwrap()["http://".len()..].split_once("/#token=").unwrap();
        let client = attain_http::Route::PlainLoopback.client().build().unwrap();
        Self { process, address: address.into(), token: token.into(), client, rig }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.url(path)).bearer_auth(&self.token)
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.request(Method::GET, path).send().await.unwrap().json().await.unwrap()
    }

    pub(crate) async fn text(&self, path: &str) -> String {
        self.request(Method::GET, path).send().await.unwrap().text().await.unwrap()
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let response = self.request(Method::POST, path).json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    /// Gives the new session's path.
    pub(crate) async fn create(&self, body: Value) -> String {
        let (status, session) = self.post("/api/sessions", body).await;
        assert_eq!(status, 201, "{session}");
        format!("/api/sessions/{}", session["id"].as_str().unwrap())
    }

    pub(crate) async fn command(&self, session: &str, text: &str) -> Value {
        self.post(&format!("{session}/commands"), json!({ "text": text })).await.1
    }

    pub(crate) fn message(&self, session: &str, text: &str) -> RequestBuilder {
        self.request(Method::POST, &format!("{session}/messages")).json(&json!({ "text": text }))
    }

    /// A subscriber that never reads, with 8 MB of log to be sent: more than the system's buffers take.
    pub(crate) async fn stall(&self, session: &str) -> TcpStream {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(1024).unwrap();
        let mut stream = socket.connect(self.address.parse().unwrap()).await.unwrap();
        let (address, token) = (&self.address, &self.token);
        let head = format!("GET {session}/events HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\r\n");
        stream.write_all(head.as_bytes()).await.unwrap();
        for _ in 0..20 {
            Events::of(self.message(session, &FILLER.repeat(30_000))).await.rest().await;
            self.command(session, "/clear").await;
        }
        stream
    }
}

pub(crate) struct Events(BoxStream<'static, (String, Value)>);

impl Events {
    pub(crate) async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 200, "{}", response.text().await.unwrap());
        let events = SseByteStream::new(response.bytes_stream()).filter_map(async |event| {
            let event = event.unwrap();
            let (name, data) = (event.event?, serde_json::from_str::<Value>(&event.data?).unwrap());
            assert!(name != "record" || event.id == Some(data["seq"].to_string()));
            Some((name, data))
        });
        Self(events.boxed())
    }

    /// The records up to the first of this type.
    pub(crate) async fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut seen: Vec<Value> = Vec::new();
        while seen.last().is_none_or(|record| record["type"] != kind) {
            seen.extend(records(self.0.next().await.map(|event| vec![event]).expect("more events")));
        }
        seen
    }

    pub(crate) async fn rest(self) -> Vec<(String, Value)> {
        self.0.collect().await
    }
}

pub(crate) fn records(events: Vec<(String, Value)>) -> Vec<Value> {
    events.into_iter().filter(|(name, _)| name == "record").map(|(_, record)| record).collect()
}

/// The outcome that a turn's stream ends with.
pub(crate) fn outcome(records: &[Value]) -> &Value {
    assert_eq!(records.last().unwrap()["type"], "idle");
    &records.iter().rfind(|record| record["type"] == "goal_stopped").expect("a final status")["outcome"]
}
