//! Replaces a history that nears the model's window with a summary.

use std::sync::Arc;

use attain_model::{BYTES_PER_TOKEN, ModelError, Request};
use attain_protocol::text::{clip, fill, paragraphs};
use attain_protocol::{Briefing, Event, Message, Prompt, Purpose, RunEnd, Source};

use super::{BuiltIn, end_of_run};
use crate::Host;
use crate::conversation::bytes;

const MAX_SUMMARY_TOKENS: u64 = 8_000;
/// A digest smaller than this says too little to be worth a request.
const MIN_DIGEST_BYTES: usize = 2_000;

impl BuiltIn {
    pub(super) fn is_near_the_window(&self, host: &dyn Host) -> bool {
        let Some(window) = self.model.context() else { return false };
        let conversation = host.conversation();
        let tokens = conversation.tokens();
        // A long goal comes back with every summary, so summarising helps only if there is much else.
        let fixed = || conversation.briefing_tokens() + host.reminder().len() as u64 / BYTES_PER_TOKEN;
        tokens > window / 10 * 8 && tokens.saturating_sub(fixed()) > window / 5 && conversation.messages().len() > 2
    }

    /// The last `keep` messages stay as they are.
    pub async fn summarise(&self, host: &dyn Host, keep: usize) -> Result<(), RunEnd> {
        let conversation = host.conversation();
        let Some(whole) = conversation.request(Purpose::Summary) else { return Ok(()) };
        let window = self.model.context().unwrap_or(u64::MAX);
        let ask = async |request: Request<'_>| {
            let question = Some(include_str!("../../prompts/summarise.md").trim_end());
            let request = Request { question, max_output: Some(MAX_SUMMARY_TOKENS.min(window / 8)), ..request };
            match self.model.send(request, host, &|_| {}).await {
                Ok(response) => Ok(Some(response.reply.text).filter(|text| !text.trim().is_empty())),
                Err(ModelError::Overflow(_)) => Ok(None),
                Err(error) => Err(end_of_run(error)),
            }
        };
        // The history itself comes from the cache. If it no longer fits, or brings only a tool call, ever shorter
        // digests of it go with no tools.
        let mut summary = ask(whole).await?;
        let (messages, no_tools) = (conversation.messages(), Briefing::default());
        let mut room =
            messages.iter().map(|message| bytes(message)).sum::<u64>().min(window.saturating_mul(2)) as usize;
        while summary.is_none() && room >= MIN_DIGEST_BYTES {
            let digest = [Arc::new(Message::User(Prompt::new(Source::Attain, digest(messages, room))))];
            summary = ask(Request::new(Purpose::Summary, &no_tools, &digest, &conversation.id)).await?;
            room /= 2;
        }
        let summary = summary.unwrap_or_else(|| digest(messages, MIN_DIGEST_BYTES));
        let summary =
            paragraphs([fill(include_str!("../../prompts/summary.md"), &[("summary", &summary)]), host.reminder()]);
        // What the agent has not answered yet stays word for word, unless the reminder says it again.
        let is_unanswered =
            |message: &&Arc<Message>| matches!(&***message, Message::User(prompt) if prompt.source != Source::Goal);
        let kept = messages.iter().skip(1).rev().take_while(is_unanswered).count().max(keep);
        host.record(Event::Summarised { summary, kept })
    }
}

/// The history as text, each message cut to its share of `max_bytes`.
fn digest(messages: &[Arc<Message>], max_bytes: usize) -> String {
    let share = (max_bytes / messages.len().max(1)).max(MIN_DIGEST_BYTES / 4);
    let entries = messages.iter().map(|message| match &**message {
        Message::User(prompt) => format!("Message: {}", clip(&prompt.text, share * 2)),
        Message::Assistant(reply) => {
            let calls: String =
                reply.calls.iter().map(|call| format!("\nCalled {} {}", call.name, call.subject())).collect();
            format!("You: {}", clip(&(reply.text.clone() + &calls), share))
        }
        Message::Tool(result) => format!("Result: {}", clip(&result.text, share)),
    });
    clip(&paragraphs(entries), max_bytes).into_owned()
}
