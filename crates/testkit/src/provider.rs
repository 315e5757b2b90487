//! The handle that a test holds.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use parking_lot::{Condvar, Mutex};
use tokio::net::TcpSocket;

use crate::server::{self, Shared, State};
use crate::{Gate, Say, Seen};

/// The key in [`Provider::env`].
pub const KEY: &str = "scripted-provider-key-0123456789";
/// Only a broken test waits this long.
const WAIT_LIMIT: Duration = Duration::from_secs(120);
const BACKLOG: u32 = 4096;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) window: Option<u64>,
    pub(crate) key: Option<String>,
    pub(crate) has_no_cache: bool,
    pub(crate) has_no_log: bool,
}

impl Options {
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses a longer prompt. The list of models gives it as the window of `scripted`.
    pub fn window(self, tokens: u64) -> Self {
        Self { window: Some(tokens), ..self }
    }

    /// Refuses any other key. By default any key will do, or none.
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Reports every cache read as zero.
    pub fn no_cache(self) -> Self {
        Self { has_no_cache: true, ..self }
    }

    /// Keeps totals but no requests, for benchmarks.
    pub fn no_log(self) -> Self {
        Self { has_no_log: true, ..self }
    }

    pub fn start(self, script: impl FnMut(&Seen) -> Say + Send + 'static) -> Provider {
        let state = Mutex::new(State::default());
        let shared =
            Arc::new(Shared { options: self, script: Mutex::new(Box::new(script)), state, news: Condvar::new() });
        let (stop, (announce, announced)) = (Gate::new(), std::sync::mpsc::channel());
        let (app, stopped) = (server::app(shared.clone()), stop.clone());
        let serve = async move {
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            let listener = socket.listen(BACKLOG)?;
            announce.send(listener.local_addr()?).expect("the starter waits for the address");
            let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
            tokio::select! {
                result = axum::serve(listener, app) => result,
                () = stopped.opened() => Ok(()),
            }
        };
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
        let thread =
            std::thread::spawn(move || runtime().and_then(|it| it.block_on(serve)).expect("a server on loopback"));
        Provider { address: announced.recv().expect("the server to start"), shared, stop, thread: Some(thread) }
    }
}

/// Over the requests that were answered with a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub requests: u64,
    /// Cache reads and writes included.
    pub prompt: u64,
    pub cache_read: u64,
    pub output: u64,
}

impl Totals {
    pub fn tokens(&self) -> u64 {
        self.prompt + self.output
    }
}

/// A server on a free loopback port, with a thread of its own. It stops when this is dropped.
pub struct Provider {
    address: SocketAddr,
    shared: Arc<Shared>,
    stop: Gate,
    thread: Option<JoinHandle<()>>,
}

impl Provider {
    pub fn start(script: impl FnMut(&Seen) -> Say + Send + 'static) -> Self {
        Options::new().start(script)
    }

    /// `http://127.0.0.1:PORT`. Every API is served both there and under `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Points every built-in provider here, with keys for those of [`crate::Api::model`]. Anthropic is the default.
    pub fn env(&self) -> Vec<(String, String)> {
        let providers = ["ANTHROPIC", "OPENAI", "OPENROUTER", "DEEPSEEK", "GEMINI", "LLAMACPP"];
        let addresses = providers.iter().map(|name| format!("{name}_BASE_URL")).chain(["OLLAMA_HOST".into()]);
        let keys = providers[..3].iter().map(|name| (format!("{name}_API_KEY"), KEY.into()));
        addresses.map(|name| (name, self.url())).chain(keys).collect()
    }

    /// The requests that reached the script, in order.
    pub fn requests(&self) -> Vec<Arc<Seen>> {
        self.shared.state.lock().log.clone()
    }

    pub fn requests_for(&self, purpose: &str) -> Vec<Arc<Seen>> {
        self.requests().into_iter().filter(|seen| seen.purpose == purpose).collect()
    }

    /// The first such request, past or future. It blocks the calling thread.
    #[track_caller]
    pub fn wait_for(&self, mut is_wanted: impl FnMut(&Seen) -> bool) -> Arc<Seen> {
        let deadline = Instant::now() + WAIT_LIMIT;
        let mut checked = 0;
        loop {
            let mut state = self.shared.state.lock();
            self.shared.news.wait_while_until(&mut state, |state| state.log.len() <= checked, deadline);
            let Some(seen) = state.log.get(checked).cloned() else { panic!("no such request among {checked}") };
            drop(state);
            if is_wanted(&seen) {
                return seen;
            }
            checked += 1;
        }
    }

    pub fn totals(&self) -> Totals {
        self.shared.state.lock().totals
    }

    /// What was wrong with each malformed request since the last call.
    pub fn rejections(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.state.lock().rejections)
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.stop.open();
        // A script that is blocked must not hide the failure of its test.
        if !std::thread::panicking() {
            self.thread.take().map(JoinHandle::join).transpose().expect("the server to stop");
            let rejections = self.rejections();
            assert!(rejections.is_empty(), "a real provider would have refused these: {rejections:#?}");
        }
    }
}
