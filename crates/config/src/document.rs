//! A config file's text and syntax.

use std::path::{Path, PathBuf};

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::{Map, Value};

use crate::ConfigError;
use crate::file::{self, line_at};
use crate::key::{Fault, Key};

/// JSON with comments and trailing commas, and no other liberty.
pub(crate) const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
const MAX_DEPTH: usize = 32;

pub(crate) struct Document {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

impl Document {
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, ConfigError> {
        Ok(file::read(path)?.map(|text| Self { path: path.to_owned(), text }))
    }

    /// A missing file says what an empty one says.
    pub(crate) fn read_or_empty(path: &Path) -> Result<Self, ConfigError> {
        Ok(Self { path: path.to_owned(), text: file::read(path)?.unwrap_or_default() })
    }

    /// The settings as written: always an object.
    pub(crate) fn value(&self) -> Result<Value, ConfigError> {
        match self.syntax()? {
            None => Ok(Map::new().into()),
            Some(root @ ast::Value::Object(_)) => self.convert(root, &Key::default()),
            Some(other) => Err(self.invalid(other.start(), "the file must hold one object, in { }".to_owned())),
        }
    }

    fn syntax(&self) -> Result<Option<ast::Value<'_>>, ConfigError> {
        let parsed = parse_to_ast(&self.text, &CollectOptions::default(), &SYNTAX);
        parsed.map(|parsed| parsed.value).map_err(|error| self.malformed(&error))
    }

    fn convert(&self, node: ast::Value<'_>, key: &Key) -> Result<Value, ConfigError> {
        if key.0.len() > MAX_DEPTH {
            return Err(self.invalid(node.start(), format!("this is nested more than {MAX_DEPTH} deep; flatten it")));
        }
        match node {
            ast::Value::Object(object) => {
                let mut entries = Map::new();
                for ast::ObjectProp { name, value } in object.properties {
                    let (start, key) = (name.start(), key.child(name.as_str()));
                    if entries.insert(name.into_string(), self.convert(value, &key)?).is_some() {
                        return Err(self.invalid(start, key.fault("this is set twice; keep one").to_string()));
                    }
                }
                Ok(entries.into())
            }
            ast::Value::Array(array) => {
                array.elements.into_iter().enumerate().map(|(n, item)| self.convert(item, &key.child(n))).collect()
            }
            scalar => Ok(scalar.into()),
        }
    }

    pub(crate) fn malformed(&self, error: &ParseError) -> ConfigError {
        let line = self.text.lines().nth(error.line_display() - 1).unwrap_or_default();
        let advice = match line.contains(['“', '”', '„']) {
            true => "this line has curly quotes, and JSON needs straight ones: \"",
            false => "the file must be JSON, in which comments and trailing commas are allowed",
        };
        let problem = format!(
            "{} at column {}; {advice}",
            attain_protocol::text::one_line(&error.kind().to_string(), 200),
            error.column_display()
        );
        ConfigError::Invalid { path: self.path.clone(), line: error.line_display(), problem }
    }

    /// The fault with its file and line.
    pub(crate) fn locate(&self, fault: Fault) -> ConfigError {
        let root = self.syntax().ok().flatten();
        let (mut node, mut start) = (root.as_ref(), 0);
        for name in &fault.key.0 {
            let step = match node {
                Some(ast::Value::Object(object)) => object.get(name).map(|entry| (&entry.value, entry.name.start())),
                Some(ast::Value::Array(array)) => {
                    name.parse().ok().and_then(|n: usize| array.elements.get(n)).map(|item| (item, item.start()))
                }
                _ => None,
            };
            let Some(step) = step else { break };
            (node, start) = (Some(step.0), step.1);
        }
        self.invalid(start, fault.to_string())
    }

    fn invalid(&self, offset: usize, problem: String) -> ConfigError {
        ConfigError::Invalid { path: self.path.clone(), line: line_at(self.text.as_bytes(), offset), problem }
    }
}
