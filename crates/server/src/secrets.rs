//! Takes keys out of whatever leaves the server.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use attain_session::{Attain, Error, Redactor};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::ser::{CharEscape, Formatter, Serializer};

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
    /// Redacts every text in it.
    pub(crate) fn remove<T: Serialize + DeserializeOwned>(&self, data: T) -> Result<T, Error> {
        // Nearly all data holds no secret, and one look at its texts costs far less than taking it apart.
        if Texts::of(&data).is_some_and(|texts| matches!(self.0.redact(&texts), Cow::Borrowed(_))) {
            return Ok(data);
        }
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

/// Gathers the strings of a value, each on lines of its own, without the names of fields.
struct Texts {
    lines: String,
    /// Where the name that is being written began.
    name_start: usize,
}

impl Texts {
    fn of(data: &impl Serialize) -> Option<String> {
        let mut texts = Self { lines: String::with_capacity(512), name_start: 0 };
        data.serialize(&mut Serializer::with_formatter(io::sink(), &mut texts)).ok()?;
        Some(texts.lines)
    }
}

impl Formatter for &mut Texts {
    fn begin_object_key<W: ?Sized>(&mut self, _: &mut W, _: bool) -> io::Result<()> {
        self.name_start = self.lines.len();
        Ok(())
    }

    fn end_object_key<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.lines.truncate(self.name_start);
        Ok(())
    }

    fn write_string_fragment<W: ?Sized>(&mut self, _: &mut W, fragment: &str) -> io::Result<()> {
        self.lines.push_str(fragment);
        Ok(())
    }

    fn write_char_escape<W: ?Sized>(&mut self, _: &mut W, escape: CharEscape) -> io::Result<()> {
        self.lines.push(match escape {
            CharEscape::Quote => '"',
            CharEscape::ReverseSolidus => '\\',
            CharEscape::Solidus => '/',
            CharEscape::Backspace => '\x08',
            CharEscape::FormFeed => '\x0c',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(byte) => byte.into(),
        });
        Ok(())
    }

    fn end_string<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.lines.push('\n');
        Ok(())
    }

    /// Its strings are still escaped, so only taking it apart will do.
    fn write_raw_fragment<W: ?Sized>(&mut self, _: &mut W, _: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_found_whatever_json_makes_of_it_and_wherever_it_stands() {
        let known = "a\"b\\c\td\x01-hunter2";
        let secrets = Secrets(Redactor::new([("DB_PASSWORD".into(), known.into())], &[]));
        for (text, shown) in
            [(known, "[redacted]"), ("OLD_TOKEN=gone-by-now", "OLD_TOKEN=[redacted]"), ("plain", "plain")]
        {
            let holding = |text| json!({"first": "x", "list": [1, {"inner": text}], "last": "y"});
            assert_eq!(secrets.remove(holding(text)).unwrap(), holding(shown));
        }
        let raw = serde_json::value::to_raw_value(&json!([known])).unwrap();
        assert_eq!(secrets.remove(raw).unwrap().get(), r#"["[redacted]"]"#);
    }
}
