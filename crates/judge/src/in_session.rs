//! The default judge: the session's own request with one question appended, which the provider has cached.

use attain_agent::Conversation;
use attain_model::{Meter, Model, Patience, Request};
use attain_protocol::quantity::show_tokens;
use attain_protocol::{Judgement, NoAnswer, Purpose, Timestamp};

use crate::standalone::text_of;
use crate::{Case, verdict};

/// Providers cache in blocks, so a hit may fall short of the last prompt by this many tokens.
const CACHE_BLOCK: u64 = 256;

pub struct Heard {
    pub judgement: Result<Judgement, NoAnswer>,
    /// How the request missed the cache, if it did.
    pub miss: Option<String>,
}

pub async fn in_session(
    model: &Model,
    meter: &dyn Meter,
    conversation: &Conversation,
    case: &Case,
    max_output: u64,
) -> Heard {
    let Some(request) = conversation.request(Purpose::Judge) else {
        return Heard { judgement: Err(NoAnswer::Malformed("the conversation is empty".into())), miss: None };
    };
    let question = case.question(include_str!("../prompts/in_session.md"));
    let request =
        Request { question: Some(&question), max_output: Some(max_output), patience: Patience::ThreeTries, ..request };
    let answer = model.send(request, meter, &|_| {}).await;
    let miss = answer.as_ref().ok().and_then(|response| miss(model, conversation, response.usage.cache_read?));
    Heard { judgement: text_of(answer).and_then(|text| Ok(verdict::judgement(&text)?)), miss }
}

/// Any read at all is no hit, since tools and system may be all that matched.
fn miss(model: &Model, conversation: &Conversation, read: u64) -> Option<String> {
    let (previous, sent) = conversation.last_request()?;
    let could_be_cached = previous >= model.min_cached_prompt()
        && Timestamp::now().duration_since(sent).unsigned_abs() < model.cache_lifetime();
    (could_be_cached && read + CACHE_BLOCK < previous / 10 * 9).then(|| {
        format!("The judge read only {} of {} tokens from the cache", show_tokens(read), show_tokens(previous))
    })
}
