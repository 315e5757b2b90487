//! Turns any history into one that every provider accepts. A longer history only ever adds to the result.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use attain_protocol::{Api, Image, Message, Reply, ToolCall, ToolResult, ToolStatus};
use serde_json::Value;
use serde_json::value::RawValue;

/// The shortest limit among the APIs.
const MAX_ID_LEN: usize = 40;
const MAX_NAME_LEN: usize = 64;

pub(crate) enum Entry<'a> {
    Prompt(&'a str),
    /// Followed by `Results` exactly when it has calls.
    Reply(Said<'a>),
    Results(Vec<Answer<'a>>),
}

pub(crate) enum Said<'a> {
    /// The items as this same model sent them.
    Native(&'a [Value]),
    /// At least one of the two is there.
    Neutral { text: Option<&'a str>, calls: Vec<Call<'a>> },
}

pub(crate) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: &'a RawValue,
}

pub(crate) struct Answer<'a> {
    pub id: Cow<'a, str>,
    pub text: Cow<'a, str>,
    pub is_error: bool,
    pub image: Option<&'a Image>,
}

/// Who a history is prepared for.
#[derive(Debug, PartialEq)]
pub(crate) struct Reader {
    pub api: Api,
    pub model: String,
    /// Replies before this position are sent without their reasoning.
    pub native_from: usize,
    pub sees_images: bool,
}

/// Each id that a call has, and the position of its reply.
pub(crate) type CallIds = HashMap<String, usize>;

pub(crate) fn is_reply(message: &Message) -> bool {
    matches!(message, Message::Assistant(_))
}

/// Each reply with all that follows it until the next. What comes before the first reply is an exchange too.
pub(crate) fn exchanges(messages: &[Arc<Message>]) -> impl Iterator<Item = &[Arc<Message>]> {
    messages.chunk_by(|_, next| !is_reply(next))
}

/// The entries of the exchange that begins at `position`.
pub(crate) fn prepare<'a>(
    exchange: &'a [Arc<Message>],
    position: usize,
    reader: &Reader,
    used_ids: &mut CallIds,
) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    let mut rest: Vec<&Message> = exchange.iter().map(Arc::as_ref).collect();
    if let Message::Assistant(reply) = rest[0] {
        rest.remove(0);
        let (said, ids) = restate(reply, position, reader, used_ids);
        entries.push(Entry::Reply(said));
        // Results must come straight after their calls, ahead of anything that the user said meanwhile.
        let answers = reply.calls.iter().zip(ids).map(|(call, id)| answer(id, take_result(&mut rest, call), reader));
        let answers: Vec<_> = answers.collect();
        if !answers.is_empty() {
            entries.push(Entry::Results(answers));
        }
    }
    entries.extend(rest.into_iter().map(|message| match message {
        Message::User(prompt) => Entry::Prompt(filled(&prompt.text)),
        Message::Tool(stray) => Entry::Prompt(filled(&stray.text)),
        Message::Assistant(_) => unreachable!("a reply begins its exchange"),
    }));
    entries
}

/// Providers reject text that is blank.
pub(crate) fn filled(text: &str) -> &str {
    if is_blank(text) { "(empty)" } else { text }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

fn restate<'a>(
    reply: &'a Reply,
    position: usize,
    reader: &Reader,
    used_ids: &mut CallIds,
) -> (Said<'a>, Vec<Cow<'a, str>>) {
    let native = reply.native.as_ref().filter(|native| {
        (native.api, &native.model) == (reader.api, &reader.model)
            && position >= reader.native_from
            && !native.items.is_empty()
    });
    let ids = reply.calls.iter().map(|call| {
        let wanted = if native.is_some() || is_plain(&call.id, MAX_ID_LEN) { &call.id } else { "" };
        let id = free_id(wanted, position, |id| used_ids.contains_key(id));
        used_ids.insert(id.to_string(), position);
        id
    });
    let ids: Vec<_> = ids.collect();
    if let Some(native) = native
        && ids.iter().zip(&reply.calls).all(|(id, call)| *id == call.id)
    {
        return (Said::Native(&native.items), ids);
    }
    let calls = reply.calls.iter().zip(&ids).map(|(call, id)| Call {
        id: id.clone(),
        name: valid_name(&call.name),
        arguments: valid_arguments(&call.arguments),
    });
    let text = (reply.calls.is_empty() || !is_blank(&reply.text)).then(|| filled(&reply.text));
    (Said::Neutral { text, calls: calls.collect() }, ids)
}

/// The wanted id, unless it is empty or taken; or else a new one.
pub(crate) fn free_id(wanted: &str, position: usize, is_taken: impl Fn(&str) -> bool) -> Cow<'_, str> {
    let made_up = (0..).map(|n| Cow::Owned(format!("call_{position}_{n}")));
    let mut candidates = std::iter::once(Cow::from(wanted)).chain(made_up);
    candidates.find(|id| !id.is_empty() && !is_taken(id)).expect("the candidates never end")
}

fn take_result<'a>(messages: &mut Vec<&'a Message>, call: &ToolCall) -> Option<&'a ToolResult> {
    let (index, result) = messages.iter().enumerate().find_map(|(index, &message)| match message {
        Message::Tool(result) if result.call == call.id => Some((index, result)),
        _ => None,
    })?;
    messages.remove(index);
    Some(result)
}

fn answer<'a>(id: Cow<'a, str>, result: Option<&'a ToolResult>, reader: &Reader) -> Answer<'a> {
    let Some(result) = result else {
        return Answer { id, text: "(no result)".into(), is_error: true, image: None };
    };
    let text = match result.image.is_some() && !reader.sees_images {
        true => format!("{}\n(The provider refused images, so this one is left out.)", result.text).into(),
        false => filled(&result.text).into(),
    };
    Answer {
        id,
        text,
        is_error: result.status == ToolStatus::Failed,
        image: result.image.as_ref().filter(|_| reader.sees_images),
    }
}

fn is_plain_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn is_plain(text: &str, max_len: usize) -> bool {
    (1..=max_len).contains(&text.len()) && text.chars().all(is_plain_char)
}

pub(crate) fn valid_name(name: &str) -> Cow<'_, str> {
    match name {
        "" => "unnamed".into(),
        _ if is_plain(name, MAX_NAME_LEN) => name.into(),
        _ => name.chars().take(MAX_NAME_LEN).map(|c| if is_plain_char(c) { c } else { '_' }).collect(),
    }
}

/// The arguments if they are a JSON object, or else an empty one. The call's result says what was wrong.
pub(crate) fn valid_arguments(arguments: &str) -> &RawValue {
    // Checking raw JSON lets half a surrogate pair through, which providers refuse.
    let has_whole_characters = || !arguments.contains("\\u") || serde_json::from_str::<Value>(arguments).is_ok();
    let object = serde_json::from_str::<&RawValue>(arguments)
        .ok()
        .filter(|raw| raw.get().starts_with('{') && has_whole_characters());
    object.unwrap_or_else(|| serde_json::from_str("{}").expect("an empty object is JSON"))
}
