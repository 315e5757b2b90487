//! A model, and the loop that sends it a request.

use std::sync::Arc;
use std::time::Duration;

use attain_protocol::{Delta, Estimate, Message};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::attempt::{Attempt, Streamed};
use crate::concessions::Concessions;
use crate::prices::Pricing;
use crate::providers::Provider;
use crate::retry::{self, Retries};
use crate::tab::Tab;
use crate::wire::{self, Ending, Outgoing};
use crate::{Meter, ModelError, Request, Response, http, size};

/// Less room than this holds no useful reply.
pub(crate) const MIN_OUTPUT: u64 = 256;
const DEFAULT_OUTPUT: u64 = 32_000;
const OUTPUT_FOR_UNKNOWN_WINDOW: u64 = 8_192;
/// How often a provider may pause one reply before it counts as cut short.
const MAX_PAUSES: usize = 8;

#[derive(Clone)]
pub struct Model(pub(crate) Arc<Facts>);

#[derive(Clone)]
pub(crate) struct Facts {
    pub provider: Provider,
    /// `provider:id`.
    pub name: String,
    pub id: String,
    pub context: Option<u64>,
    pub max_output: Option<u64>,
    pub pricing: Option<Pricing>,
    pub effort: Option<String>,
    pub concessions: Arc<Mutex<Concessions>>,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl Model {
    /// `provider:model`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn provider(&self) -> &str {
        &self.0.provider.name
    }

    /// The window in tokens, where it is known.
    pub fn context(&self) -> Option<u64> {
        self.0.context
    }

    pub fn has_price(&self) -> bool {
        self.0.pricing.is_some()
    }

    /// A shorter prompt is never served from the cache.
    pub fn min_cached_prompt(&self) -> u64 {
        self.0.provider.min_cached_prompt(&self.0.id)
    }

    /// How long a cache entry lasts, from the start of the request that last used it.
    pub fn cache_lifetime(&self) -> Duration {
        self.0.provider.cache_lifetime(&self.0.id)
    }

    pub async fn send(
        &self,
        request: Request<'_>,
        meter: &dyn Meter,
        on_delta: &(dyn Fn(Delta) + Send + Sync),
    ) -> Result<Response, ModelError> {
        let mut whole = self.persist(&request, meter, on_delta).await?;
        for _ in 0..MAX_PAUSES {
            if whole.ending != Ending::Paused {
                break;
            }
            let mut messages = request.messages.to_vec();
            messages.extend(request.question.map(wire::question_as_message));
            messages.push(Arc::new(Message::Assistant(whole.reply.clone())));
            let rest =
                self.persist(&Request { messages: &messages, question: None, ..request }, meter, on_delta).await?;
            whole = join(whole, rest);
        }
        let Streamed { mut reply, usage, ending } = whole;
        let finish = wire::mend(&mut reply, ending, request.messages);
        Ok(Response { reply, usage, finish })
    }

    /// Makes attempts until one succeeds or there is no point in another.
    async fn persist(
        &self,
        request: &Request<'_>,
        meter: &dyn Meter,
        on_delta: &(dyn Fn(Delta) + Send + Sync),
    ) -> Result<Streamed, ModelError> {
        // llama.cpp's other two APIs ignore a schema without a word.
        let needs_chat = request.structured.is_some() && http::is_llama_cpp(&self.0.provider);
        let by_chat = needs_chat.then(|| Facts { provider: self.0.provider.by_chat(), ..Facts::clone(&self.0) });
        let model = by_chat.as_ref().unwrap_or(&self.0);
        let size = size::of_prompt(request);
        let known = model.concessions.lock().clone();
        let mut concessions = known.clone();
        let mut retries = Retries::new(request.patience);
        loop {
            let max_output = self.output_limit(request, size.likely, &concessions);
            let estimate = Estimate {
                purpose: request.purpose,
                model: model.name.clone(),
                prompt: size.bound,
                min_output: max_output.min(MIN_OUTPUT),
                max_output,
                rates: model.pricing.as_ref().map(|pricing| pricing.ceiling(size.bound, Timestamp::now())),
            };
            let mut tab = Tab::open(meter, model.pricing.as_ref(), meter.reserve(estimate).await?, size.likely);
            let output_limit = tab.reservation.output;
            let outgoing = Outgoing { model, request, concessions: &concessions, output_limit };
            let result = Attempt { outgoing, size, tab: &mut tab, on_delta }.run().await;
            let has_spoken = tab.tally.output_bytes > 0;
            drop(tab);
            let failure = match result {
                Ok(streamed) => {
                    // Only what led to an answer is worth remembering.
                    if concessions != known {
                        *model.concessions.lock() = concessions;
                    }
                    return Ok(streamed);
                }
                Err(failure) => failure,
            };
            if has_spoken {
                on_delta(Delta::Restart);
            }
            if !concessions.concede(&failure, request, output_limit) {
                let wait = retries.after(failure, Instant::now())?;
                let seconds = wait.seconds;
                meter.waiting(wait);
                retry::sleep(seconds).await;
            }
        }
    }

    fn output_limit(&self, request: &Request, prompt: u64, concessions: &Concessions) -> u64 {
        let Facts { context, max_output, .. } = *self.0;
        let default =
            context.map_or(OUTPUT_FOR_UNKNOWN_WINDOW, |window| (window / 4).clamp(MIN_OUTPUT, DEFAULT_OUTPUT));
        let room = context.map(|window| window.saturating_sub(prompt).max(MIN_OUTPUT));
        let wanted = request.max_output.or(max_output).unwrap_or(default);
        [max_output, concessions.output_cap, room].into_iter().flatten().fold(wanted, u64::min)
    }
}

/// The two parts of a reply that the provider paused. The second prompt holds the first part, so only it is counted.
fn join(mut first: Streamed, second: Streamed) -> Streamed {
    first.reply.text += &second.reply.text;
    first.reply.thinking += &second.reply.thinking;
    first.reply.calls.extend(second.reply.calls);
    if let Some((native, more)) = first.reply.native.as_mut().zip(second.reply.native) {
        native.items.extend(more.items);
    }

    Streamed { reply: first.reply, ..second }
}
