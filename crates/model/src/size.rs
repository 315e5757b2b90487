//! How many tokens a prompt may take, without a tokenizer: no token is shorter than a byte.

use std::io;

use attain_protocol::{Briefing, Message, Reply, ToolCall};
use serde::Serialize;

use crate::Request;

/// Role marks and the like, for each message, call and tool.
const FRAMING: u64 = 24;
/// A chat template's opening and closing, and its default system prompt.
const TEMPLATE: u64 = 96;
/// The instructions that providers add for tools or a schema.
const HIDDEN_PROMPT: u64 = 640;
/// Providers scale an image down until it takes less than this.
const IMAGE: u64 = 12_000;
/// For guesses. Low for prose and about right for code.
pub const BYTES_PER_TOKEN: u64 = 3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    /// Never less than the truth.
    pub bound: u64,
    pub likely: u64,
}

pub(crate) fn likely_tokens(bytes: u64) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

pub(crate) fn of_prompt(request: &Request) -> Size {
    let measured = request.measured.filter(|measured| measured.messages <= request.messages.len());
    let (old, new) = request.messages.split_at(measured.map_or(0, |measured| measured.messages));
    let known = measured.map_or(u64::MAX, |measured| measured.tokens);

    // The measurement is nearly always below the text alone, which is much quicker to count than the rest.
    let head = match old.iter().map(|message| neutral_bytes(message)).sum::<u64>() {
        text if text >= known => text,
        _ => briefing_bytes(request.briefing) + old.iter().map(|message| message_bytes(message)).sum::<u64>(),
    };
    let question = request.question.map_or(0, |question| FRAMING + question.len() as u64);
    let schema = request.structured.map_or(0, |structured| HIDDEN_PROMPT + json_bytes(structured.schema));
    let tail = TEMPLATE + question + schema + new.iter().map(|message| message_bytes(message)).sum::<u64>();
    let likely_head = if known <= head { known } else { likely_tokens(head) };
    Size { bound: head.min(known) + tail, likely: likely_head + likely_tokens(tail) }
}

fn briefing_bytes(briefing: &Briefing) -> u64 {
    let tools: u64 = briefing.tools.iter().map(|tool| FRAMING + json_bytes(tool)).sum();
    briefing.system.len() as u64 + if tools > 0 { HIDDEN_PROMPT + tools } else { 0 }
}

/// Hidden reasoning counts too: its encrypted form, which goes back to the provider, is longer than the text.
fn message_bytes(message: &Message) -> u64 {
    match message {
        Message::Assistant(Reply { native: Some(native), .. }) => {
            neutral_bytes(message).max(FRAMING + json_bytes(&native.items))
        }
        _ => neutral_bytes(message),
    }
}

fn neutral_bytes(message: &Message) -> u64 {
    // The second framing is for the stand-in that a call without a result gets.
    let call_bytes = |call: &ToolCall| 2 * FRAMING + (call.id.len() + call.name.len() + call.arguments.len()) as u64;
    FRAMING
        + match message {
            Message::User(prompt) => prompt.text.len() as u64,
            Message::Assistant(reply) => reply.text.len() as u64 + reply.calls.iter().map(call_bytes).sum::<u64>(),
            Message::Tool(result) => {
                (result.call.len() + result.text.len()) as u64 + result.image.as_ref().map_or(0, |_| IMAGE)
            }
        }
}

fn json_bytes(value: &impl Serialize) -> u64 {
    struct Counter(u64);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).expect("plain data serialises, and counting cannot fail");
    counter.0
}
