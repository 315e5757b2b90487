//! Names a place in a config file.

use attain_protocol::text::one_line;
use serde_json::Value;

/// The names and list positions that lead to a value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Key(pub(crate) Vec<String>);

/// What is wrong at a key, and what to do about it.
pub(crate) struct Fault {
    pub(crate) key: Key,
    pub(crate) problem: String,
}

impl Key {
    pub(crate) fn child(&self, name: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([name.to_string()]).collect())
    }

    /// Whether this fits one of the patterns, such as `agents.*.command`.
    pub(crate) fn is(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| {
            pattern.split('.').count() == self.0.len()
                && pattern.split('.').zip(&self.0).all(|(part, name)| part == "*" || part == name)
        })
    }

    /// The object that sets this key alone.
    pub(crate) fn set_to(&self, value: Value) -> Value {
        self.0.iter().rfold(value, |value, name| Value::from_iter([(name, value)]))
    }

    pub(crate) fn fault(&self, problem: impl Into<String>) -> Fault {
        Fault { key: self.clone(), problem: problem.into() }
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(|name| one_line(name, 60)).collect::<Vec<_>>().join("."))
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`: {}", self.key, one_line(&self.problem, 400))
    }
}
