//! Takes keys out of whatever leaves the server.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use attain_session::{Attain, Error, Redactor};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// What stands in a secret's place.
pub(crate) const MARK: &str = "[redacted]";

const MEMORY: Duration = Duration::from_secs(30);

/// Each folder's secrets as they lately read, since a live list cannot search all its folders every second.
#[derive(Clone, Default)]
pub(crate) struct KnownSecrets(Arc<Mutex<HashMap<PathBuf, (Instant, Secrets)>>>);

impl KnownSecrets {
    pub(crate) fn lately(&self, attain: &Attain, folder: &Path) -> Secrets {
        let known = self.0.lock().get(folder).filter(|(read, _)| read.elapsed() < MEMORY).cloned();
        if let Some((_, secrets)) = known {
            return secrets;
        }
        let secrets = Secrets(attain.redactor(folder));
        let mut known = self.0.lock();
        known.retain(|_, (read, _)| read.elapsed() < MEMORY);
        known.insert(folder.to_owned(), (Instant::now(), secrets.clone()));
        secrets
    }
}

/// Those of the environment and of one folder's `.env` files.
#[derive(Clone)]
pub(crate) struct Secrets(pub(crate) Redactor);

impl Secrets {
    /// A copy with every text in it redacted.
    pub(crate) fn remove<T: Serialize + DeserializeOwned>(&self, data: &T) -> Result<T, Error> {
        let copy = serde_json::to_value(data).and_then(|mut value| {
            self.redact(&mut value);
            serde_json::from_value(value)
        });
        copy.map_err(|error| Error::Refused(format!("This cannot be shown without a secret in it: {error}")))
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.0.redact(text).into_owned()
    }

    fn redact(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(fields) => {
                let fields = fields.iter_mut().filter(|(name, field)| !is_tag(name, field));
                fields.for_each(|(_, field)| self.redact(field));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

/// A tag is attain's own word, even where a password happens to be the same.
fn is_tag(name: &str, field: &Value) -> bool {
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    ["type", "kind"].contains(&name) && field.as_str().is_some_and(is_word)
}
