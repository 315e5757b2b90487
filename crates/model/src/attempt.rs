//! Sends a request once and reads its stream.

use std::future::ready;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use attain_protocol::{Delta, Native, Reply, Usage};
use futures::{StreamExt, TryStreamExt};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use crate::failure::{self, Failure, Fault};
use crate::size::Size;
use crate::tab::Tab;
use crate::wire::{self, Draft, Ending, Outgoing, Step};
use crate::{http, local};

const IDLE: Duration = Duration::from_mins(5);
/// A local server says nothing while it reads a long prompt on a CPU.
const LOCAL_IDLE: Duration = Duration::from_mins(30);
/// How long to wait for the end of a finished stream, so that its connection can be used again.
const LINGER: Duration = Duration::from_millis(50);
const MAX_REPLY_BYTES: u64 = 16 << 20;
/// For what that does not count, such as a line that never ends. An event for each token takes a hundred times the text.
const MAX_STREAM_BYTES: usize = 256 << 20;

pub(crate) struct Streamed {
    pub reply: Reply,
    pub usage: Usage,
    pub ending: Ending,
}

pub(crate) struct Attempt<'a, 'meter> {
    pub outgoing: Outgoing<'a>,
    pub size: Size,
    pub tab: &'a mut Tab<'meter>,
    pub on_delta: &'a (dyn Fn(Delta) + Send + Sync),
}

impl Attempt<'_, '_> {
    pub(crate) async fn run(mut self) -> Result<Streamed, Failure> {
        let result = self.stream().await;
        if result.as_ref().is_err_and(|failure| failure.fault != Fault::Cut) {
            self.tab.waive();
        }
        result
    }

    async fn stream(&mut self) -> Result<Streamed, Failure> {
        let Outgoing { model, request, output_limit, .. } = self.outgoing;
        let provider = &model.provider;
        let idle = if provider.dialect.is_local() || provider.is_loopback() { LOCAL_IDLE } else { IDLE };
        let cut = |how: &str| Failure::new(Fault::Cut, format!("The answer from {} {how}.", provider.name));
        let silent = |_| cut(&format!("stalled for {} minutes", idle.as_secs() / 60));

        local::refuse_what_would_be_cut(&self.outgoing, self.size, idle).await?;
        let post = http::request(provider, Method::POST, provider.url(wire::path(provider.api)))?
            .header(CONTENT_TYPE, "application/json")
            .header("Attain-Purpose", request.purpose.to_string())
            .body(self.outgoing.body());
        let response = timeout(idle, http::send(provider, post)).await.map_err(silent)??;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if kind.starts_with("text/html") || kind.starts_with("application/json") {
            return Err(http::refusal(provider, response).await);
        }

        let received = AtomicUsize::new(0);
        let is_endless = || received.load(Ordering::Relaxed) > MAX_STREAM_BYTES;
        let chunks = response.bytes_stream().inspect_ok(|chunk| _ = received.fetch_add(chunk.len(), Ordering::Relaxed));
        let mut events = SseByteStream::new(chunks.take_while(|_| ready(!is_endless())));
        let mut draft = Draft::new(&mut self.tab.tally, self.on_delta);
        while let Some(Ok(event)) = timeout(idle, events.next()).await.map_err(silent)? {
            let Some(data) = event.data.filter(|data| !data.is_empty()) else { continue };
            if data == "[DONE]" {
                draft.ending.get_or_insert(Ending::Done);
                break;
            }
            // Skipping it would leave a hole in a file's text or a command.
            let event: Value = serde_json::from_str(&data).map_err(|_| cut("was garbled"))?;
            match draft.read(provider.api, event) {
                Step::More if draft.tally.output_bytes > MAX_REPLY_BYTES => break,
                Step::More => {}
                Step::End => break,
                Step::Error(error) => return Err(failure::of_event(provider, &error)),
            }
        }
        if draft.tally.output_bytes > MAX_REPLY_BYTES || is_endless() {
            let advice = format!("{} ignores the output limit. Use another model.", provider.name);
            return Err(Failure::new(Fault::Final, advice));
        }
        let mut ending = draft.ending.ok_or_else(|| cut("broke off"))?;
        let (mut reply, items) = draft.finish(provider.api);
        reply.native = Some(Native { api: provider.api, model: model.name.clone(), items });
        let _ = timeout(LINGER, events.next()).await;

        // llama.cpp's Responses API calls a reply complete even where the limit cut it.
        if ending == Ending::Done && self.tab.tally.usage.output == output_limit {
            ending = Ending::Length;
        }
        let usage = self.tab.usage().0;
        local::refuse_what_was_cut(model, &usage)?;
        Ok(Streamed { reply, usage, ending })
    }
}
