//! Keeps secrets from a judge that has not seen the conversation.

mod known;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use aho_corasick::AhoCorasick;
use attain_protocol::text::REDACTED;

/// Not `Debug`, since it holds secrets.
#[derive(Clone)]
pub struct Redactor {
    known: AhoCorasick,
}

impl Redactor {
    /// Learns the secrets among the environment's variables, and in the contents of `.env` files.
    pub fn new(variables: impl IntoIterator<Item = (String, String)>, env_files: &[String]) -> Self {
        let secrets = known::secrets(variables, env_files);
        Self {
            known: AhoCorasick::new(secrets).expect("the secrets are far below the automaton's limit of 2^31 bytes"),
        }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let known = self.known.find_overlapping_iter(text).map(|found| found.range());
        let mut secrets: Vec<_> = known.chain(shapes::find(text)).collect();
        if secrets.is_empty() {
            return Cow::Borrowed(text);
        }
        secrets.sort_unstable_by_key(|secret| secret.start);
        let (mut redacted, mut copied) = (String::new(), 0);
        for secret in secrets {
            if secret.start >= copied {
                redacted.extend([&text[copied..secret.start], REDACTED]);
            }
            copied = copied.max(secret.end);
        }
        Cow::Owned(redacted + &text[copied..])
    }
}
