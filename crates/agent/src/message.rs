//! Words the prompt for an agent whose history attain does not hold.

use attain_protocol::text::{fill, one_line, paragraphs};
use attain_protocol::{Message, Prompt, Source};

use crate::{Conversation, Host};

const DIGEST_BYTES: usize = 6_000;

/// Whether the agent has seen the conversation so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    Kept,
    Blank,
}

/// The prompts that began this run. The whole goal is always in it, since an agent may compact its history unseen.
pub(crate) fn opening(host: &dyn Host, memory: Memory) -> String {
    let (conversation, goal) = (host.conversation(), host.reminder());
    let prompts = paragraphs(conversation.run_prompts().map(|prompt| &prompt.text));
    let digest = if memory == Memory::Blank { digest(&conversation) } else { String::new() };
    let reminder = fill(include_str!("../prompts/reminder.md"), &[("goal", &goal)]);
    as_text(paragraphs([digest, if prompts.contains(&goal) { String::new() } else { reminder }, prompts]))
}

/// The prompts that were just steered into the run.
pub(crate) fn steering(conversation: &Conversation) -> String {
    let newest = conversation.messages().iter().rev();
    let mut prompts: Vec<_> = newest
        .map_while(|message| if let Message::User(prompt) = &**message { Some(&prompt.text) } else { None })
        .collect();
    prompts.reverse();
    as_text(paragraphs(prompts))
}

/// Agents take a leading slash for a command of their own, and their `/goal` would start a second loop.
fn as_text(prompt: String) -> String {
    if prompt.trim_start().starts_with('/') { format!("Message:\n{prompt}") } else { prompt }
}

fn digest(conversation: &Conversation) -> String {
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for message in conversation.before_run().iter().rev() {
        let said = match &**message {
            Message::User(Prompt { source: Source::User, text }) => vec![format!("User: {}", one_line(text, 1_000))],
            Message::Assistant(reply) => {
                let calls = reply.calls.iter().map(|call| format!("{}: {}", call.name, one_line(&call.subject(), 120)));
                let text = (!reply.text.is_empty()).then(|| format!("Agent: {}", one_line(&reply.text, 600)));
                text.into_iter().chain(calls).collect()
            }
            Message::User(_) | Message::Tool(_) => continue,
        };
        bytes += said.iter().map(String::len).sum::<usize>();
        if bytes > DIGEST_BYTES {
            break;
        }
        lines.extend(said.into_iter().rev());
    }
    if lines.is_empty() {
        return String::new();
    }
    lines.reverse();
    fill(include_str!("../prompts/digest.md"), &[("lines", &lines.join("\n"))])
}
