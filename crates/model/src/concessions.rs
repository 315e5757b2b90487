//! What a model's endpoint has refused, and so is left out from then on.

use std::collections::{BTreeMap, BTreeSet};

use attain_protocol::Message;

use crate::Request;
use crate::failure::{Failure, Fault};

const FORMAT_WORDS: &[&str] = &["format", "schema", "json_object", "grammar", "structured", "output_config"];
const THINKING_WORDS: &[&str] = &["think", "reasoning", "effort", "chat_template_kwargs"];
const STALE_REASONING: &[&str] =
    &["different conversation", "invalid `signature`", "encrypted_content", "encrypted content"];
const IMAGE_WORDS: &[&str] = &["image", "multimodal", "'input text'"];
const OUTPUT_FIELDS: &[&str] = &["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// Parameters that attain sends unasked and can do without.
const OPTIONAL: &[&str] = &["stream_options", "prompt_cache_key", "session_id", "include", "thinking"];
/// A smaller number in a complaint about the output limit is not the model's maximum.
const LOWEST_OUTPUT_CAP: u64 = 1000;

/// How firmly JSON is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Schema,
    Json,
    Free,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Concessions {
    pub format: Format,
    pub must_think: bool,
    /// Keys of a structured request's `extra`.
    pub dropped_extra: BTreeSet<String>,
    pub dropped: BTreeSet<&'static str>,
    pub output_field: Option<&'static str>,
    pub output_cap: Option<u64>,
    /// The conversations in which an image was refused.
    pub blind: BTreeSet<String>,
    /// By conversation: the reasoning before this position was refused.
    pub native_from: BTreeMap<String, usize>,
}

impl Concessions {
    /// Gives up one thing that the failure may be about. False if there is nothing left that could help.
    pub(crate) fn concede(&mut self, failure: &Failure, request: &Request, output_limit: u64) -> bool {
        let has_image =
            || request.messages.iter().any(|m| matches!(&**m, Message::Tool(result) if result.image.is_some()));
        // llama.cpp refuses images with a 500.
        if matches!(failure.fault, Fault::Rejected | Fault::Broken) && failure.mentions(IMAGE_WORDS) && has_image() {
            return self.blind.insert(request.conversation.into());
        }
        if failure.fault != Fault::Rejected {
            return false;
        }
        if failure.mentions(STALE_REASONING) {
            let position = request.messages.len();
            return self.native_from.insert(request.conversation.into(), position) != Some(position);
        }
        if failure.mentions(OUTPUT_FIELDS) && self.adjust_output(failure, output_limit) {
            return true;
        }
        if request.structured.is_some_and(|structured| self.relax_named(failure, structured.extra.keys())) {
            return true;
        }
        let mut named = OPTIONAL.iter().filter(|name| failure.mentions(&[name]));
        named.any(|name| self.dropped.insert(name))
            || request.structured.is_some_and(|it| self.relax_any(it.extra.keys()))
    }

    fn adjust_output(&mut self, failure: &Failure, sent: u64) -> bool {
        if failure.mentions(&["max_completion_tokens"])
            && failure.mentions(&["max_tokens"])
            && self.output_field.is_none()
        {
            self.output_field = Some("max_completion_tokens");
            return true;
        }
        let numbers = failure.complaint.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        let cap = numbers.filter(|number| (LOWEST_OUTPUT_CAP..sent).contains(number)).max();
        let is_lower = cap.is_some_and(|cap| self.output_cap.is_none_or(|known| cap < known));
        if is_lower {
            self.output_cap = cap;
        }
        is_lower
    }

    fn relax_named<'a>(&mut self, failure: &Failure, extra: impl Iterator<Item = &'a String>) -> bool {
        extra.filter(|key| failure.mentions(&[&key.to_lowercase()])).any(|key| self.dropped_extra.insert(key.clone()))
            || (failure.mentions(THINKING_WORDS) && self.allow_thinking())
            || (failure.mentions(FORMAT_WORDS) && self.loosen_format())
    }

    /// For a server that does not say what it objects to.
    fn relax_any<'a>(&mut self, mut extra: impl Iterator<Item = &'a String>) -> bool {
        self.allow_thinking() || extra.any(|key| self.dropped_extra.insert(key.clone())) || self.loosen_format()
    }

    fn allow_thinking(&mut self) -> bool {
        !std::mem::replace(&mut self.must_think, true)
    }

    fn loosen_format(&mut self) -> bool {
        let looser = if self.format == Format::Schema { Format::Json } else { Format::Free };
        std::mem::replace(&mut self.format, looser) != looser
    }
}
