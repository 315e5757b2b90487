//! JSON-RPC with an adapter's process, a line at a time.
//!
//! Messages stay untyped: what matters most in them, such as exit codes and usage, lies outside the protocol's schema.

use std::sync::Arc;
use std::time::Duration;

use attain_exec::Child;
use attain_protocol::Exit;
use attain_protocol::quantity::show_seconds;
use attain_protocol::text::one_line;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::ReaderStream;

use super::refusal::Refusal;

const MAX_LINE_BYTES: usize = 32 << 20;
/// Lines in a row that are no messages. A few are common: banners, and warnings from a runtime.
const MAX_JUNK_LINES: u32 = 1_000;
/// An agent that leaves more messages unread loses the rest, and is ended for its silence.
const MAX_UNREAD: usize = 4_096;
const LAST_WORDS_BYTES: usize = 600;
/// How long a process that is ending has to finish writing.
const LINGER: Duration = Duration::from_secs(2);
const METHOD_NOT_FOUND: i64 = -32601;

/// Dropping it ends the process and all that it started.
pub(super) struct Wire {
    child: Child,
    lines: FramedRead<pipe::Receiver, AnyDelimiterCodec>,
    /// Written by a task, so that an agent which does not read holds nothing up.
    outbox: mpsc::Sender<Value>,
    /// The end of its standard error, and of what else it printed that was no message.
    last_words: Arc<Mutex<Vec<u8>>>,
    stderr: JoinHandle<()>,
    last_id: u64,
}

pub(super) enum Incoming {
    Answer { id: Value, result: Result<Value, Refusal> },
    Update { session: String, update: Value },
    Permission { id: Value, params: Value },
}

/// Why the process is of no more use. Each follows the agent's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Broken {
    #[error("exited with status {0}")]
    Exited(i32),
    #[error("closed its output, so it was ended")]
    Closed,
    #[error("made no progress for {}, so it was ended", show_seconds(.0.as_secs()))]
    Silent(Duration),
    #[error("does not speak the Agent Client Protocol, so it was ended")]
    Junk,
}

impl Wire {
    pub(super) fn new(mut child: Child) -> Self {
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.expect("a child with no given input has three pipes");
        let (outbox, mut outgoing) = mpsc::channel::<Value>(MAX_UNREAD);
        tokio::spawn(async move {
            while let Some(mut message) = outgoing.recv().await {
                message["jsonrpc"] = "2.0".into();
                // An agent that has gone shows in its output.
                stdin.write_all(format!("{message}\n").as_bytes()).await.ok();
            }
        });
        let last_words = Arc::<Mutex<Vec<u8>>>::default();
        let kept = last_words.clone();
        let stderr = tokio::spawn(async move {
            let mut chunks = ReaderStream::new(stderr);
            while let Some(Ok(chunk)) = chunks.next().await {
                keep(&kept, &chunk);
            }
        });
        let lines =
            FramedRead::new(stdout, AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], MAX_LINE_BYTES));
        Self { child, lines, outbox, last_words, stderr, last_id: 0 }
    }

    /// Gives the id that the answer will bear.
    pub(super) fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub(super) fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Answers a request for permission with one of its options, or as cancelled.
    pub(super) fn choose(&self, id: Value, option: Option<&Value>) {
        let outcome = match option {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        self.send(json!({"id": id, "result": {"outcome": outcome}}));
    }

    fn send(&self, message: Value) {
        self.outbox.try_send(message).ok();
    }

    /// A request outside any prompt. What comes before its answer, such as replayed history, is passed over.
    pub(super) async fn call(
        &mut self,
        method: &str,
        params: Value,
        patience: Duration,
    ) -> Result<Result<Value, Refusal>, Broken> {
        let (asked, since) = (self.request(method, params), Instant::now());
        loop {
            match self.next(since, patience).await? {
                Incoming::Answer { id, result } if id == asked => return Ok(result),
                Incoming::Permission { id, .. } => self.choose(id, None),
                Incoming::Answer { .. } | Incoming::Update { .. } => {}
            }
        }
    }

    /// The next message that concerns attain, within `patience` of `since`. Can be cancelled, and called again.
    pub(super) async fn next(&mut self, since: Instant, patience: Duration) -> Result<Incoming, Broken> {
        let mut junk = 0;
        loop {
            let left = patience.checked_sub(since.elapsed()).ok_or(Broken::Silent(patience))?;
            let line = timeout(left, self.line()).await.map_err(|_| Broken::Silent(patience))??;
            let Some(mut message) =
                serde_json::from_slice::<Value>(&line).ok().filter(|it| it.get("jsonrpc").is_some())
            else {
                keep(&self.last_words, &[&line[..], b"\n"].concat());
                junk += 1;
                if junk > MAX_JUNK_LINES {
                    return Err(Broken::Junk);
                }
                continue;
            };
            let (id, mut params) = (message["id"].take(), message["params"].take());
            match message["method"].as_str() {
                None if message["error"].is_null() => {
                    return Ok(Incoming::Answer { id, result: Ok(message["result"].take()) });
                }
                None => return Ok(Incoming::Answer { id, result: Err(Refusal(message["error"].take())) }),
                Some("session/update") if params.is_object() => {
                    let session = params["sessionId"].as_str().unwrap_or_default().to_owned();
                    return Ok(Incoming::Update { session, update: params["update"].take() });
                }
                Some(_) if id.is_null() => {}
                Some("session/request_permission") => return Ok(Incoming::Permission { id, params }),
                Some(_) => {
                    self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}));
                }
            }
        }
    }

    async fn line(&mut self) -> Result<Vec<u8>, Broken> {
        let Self { lines, child, .. } = self;
        // What the agent left in the background may hold its output open.
        let gone = async {
            child.wait().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            biased;
            line = lines.next() => if let Some(line) = line {
                return line.map(Vec::from).map_err(|_| Broken::Junk);
            },
            () = gone => {}
        }
        let deadline = Instant::now() + LINGER;
        if !self.stderr.is_finished() {
            timeout_at(deadline, &mut self.stderr).await.ok();
        }
        Err(match timeout_at(deadline, self.child.wait()).await {
            Ok(Exit::Code(code)) => Broken::Exited(code),
            _ => Broken::Closed,
        })
    }

    pub(super) fn has_exited(&mut self) -> bool {
        self.child.wait().now_or_never().is_some()
    }

    /// Returns once the process is gone.
    pub(super) async fn kill(self) {
        self.child.kill().await;
    }

    pub(super) fn last_words(&self) -> String {
        one_line(&String::from_utf8_lossy(&self.last_words.lock()), LAST_WORDS_BYTES)
    }
}

fn keep(last_words: &Mutex<Vec<u8>>, more: &[u8]) {
    let mut kept = last_words.lock();
    kept.extend(more);
    let excess = kept.len().saturating_sub(LAST_WORDS_BYTES);
    kept.drain(..excess);
}
