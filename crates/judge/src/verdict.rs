//! Reads a judge's answer. What stands around the object is forgiven, but nothing is guessed or completed.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use attain_protocol::text::one_line;
use attain_protocol::{Judgement, Needs, Verdict};
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MAX_DEPTH: usize = 32;
const THINKING_TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("no JSON object with \"{0}\"")]
    Missing(String),
    #[error("the answer was cut off")]
    CutOff,
    #[error("conflicting answers")]
    Conflicting,
    #[error("no reason given")]
    NoReason,
    #[error("invalid answer: {0}")]
    Invalid(String),
}

#[derive(Deserialize, PartialEq)]
struct JudgeAnswer {
    reason: Option<String>,
    verdict: String,
    confirm: Option<String>,
    open: Option<Vec<Value>>,
}

pub(crate) fn judgement(text: &str) -> Result<Judgement, Malformed> {
    let answer: JudgeAnswer = object(text, "verdict")?;
    let open = answer.open.unwrap_or_default();
    let number = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned).parse::<usize>().ok();
    let verdict = match variant(&answer.verdict)? {
        // Which numbers name a subgoal is the engine's to say. Anything else that is open cannot be passed on.
        Verdict::Met if open.iter().any(|item| number(item).is_none()) => Verdict::NotMet,
        verdict => verdict,
    };
    let reason = answer.reason.filter(|reason| reason.contains(char::is_alphanumeric)).ok_or(Malformed::NoReason)?;
    let mut open: Vec<usize> = open.iter().filter_map(number).filter(|&number| number > 0).collect();
    open.sort_unstable();
    open.dedup();
    let confirm = answer.confirm.map(|command| command.trim().to_owned()).filter(|command| !command.is_empty());
    Ok(Judgement { reason: reason.trim().to_owned(), verdict, confirm, open })
}

pub(crate) fn needs(text: &str) -> Result<Needs, Malformed> {
    #[derive(Deserialize, PartialEq)]
    struct ScopeAnswer {
        needs: String,
    }
    variant(&object::<ScopeAnswer>(text, "needs")?.needs)
}

/// The one object that has this key. It may be repeated, but not contradicted.
pub(crate) fn object<T: DeserializeOwned + PartialEq>(text: &str, key: &str) -> Result<T, Malformed> {
    let mut answer = None;
    for source in objects(text)? {
        match (read(&source, key)?, &answer) {
            (Some(found), Some(earlier)) if found != *earlier => return Err(Malformed::Conflicting),
            (Some(found), _) => answer = Some(found),
            (None, _) => {}
        }
    }
    answer.ok_or_else(|| Malformed::Missing(key.to_owned()))
}

/// Takes `Not Met` for `not_met`.
fn variant<T: DeserializeOwned>(name: &str) -> Result<T, Malformed> {
    serde_json::from_value(name.trim().to_lowercase().replace([' ', '-'], "_").into()).map_err(invalid)
}

fn invalid(error: impl ToString) -> Malformed {
    Malformed::Invalid(one_line(&error.to_string(), 120))
}

/// `None` for an object about something else.
fn read<T: DeserializeOwned>(source: &str, key: &str) -> Result<Option<T>, Malformed> {
    if !source.contains(key) {
        return Ok(None);
    }
    // Without commas, stray quotes in a reason could make further fields.
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = jsonc_parser::parse_to_ast(source, &CollectOptions::default(), &options).map_err(invalid)?;
    let Some(ast::Value::Object(object)) = parsed.value else { return Ok(None) };
    let keys: HashSet<&str> = object.properties.iter().map(|property| property.name.as_str()).collect();
    if !keys.contains(key) {
        return Ok(None);
    }
    if keys.len() < object.properties.len() {
        return Err(Malformed::Conflicting);
    }
    jsonc_parser::parse_to_serde_value(source, &options).map(Some).map_err(invalid)
}

/// The outermost objects outside the model's thinking.
fn objects(mut text: &str) -> Result<Vec<String>, Malformed> {
    let mut found = Vec::new();
    while let Some(start) = text.find(['{', '<']) {
        text = &text[start..];
        let mut length = 1;
        if let Some((_, close)) = THINKING_TAGS.iter().find(|(open, _)| text.starts_with(open)) {
            length = text.find(close).ok_or(Malformed::CutOff)? + close.len();
        } else if THINKING_TAGS.iter().any(|(_, close)| text.starts_with(close)) {
            // Some chat templates open the thinking in the prompt.
            found.clear();
        } else if starts_object(text) {
            let object;
            (object, length) = first_object(text)?;
            found.push(object);
        }
        text = &text[length..];
    }
    Ok(found)
}

/// Whether this is a brace before a key, rather than one in prose or code.
fn starts_object(text: &str) -> bool {
    let Some(inside) = text.strip_prefix('{').map(str::trim_start) else { return false };
    let after_key = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').trim_start();
    inside.starts_with(['"', '\'']) || inside.starts_with("//") || after_key.is_empty() || after_key.starts_with(':')
}

/// The object that the text starts with, and its length there. Raw line ends and tabs in its strings are escaped.
fn first_object(text: &str) -> Result<(String, usize), Malformed> {
    let (mut object, mut depth, mut quote, mut previous) = (String::new(), 0, None, '{');
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if quote.is_some() && c.is_ascii_control() {
            object.push_str(&format!("\\u{:04x}", u32::from(c)));
            continue;
        }
        object.push(c);
        match (quote, c) {
            (Some(_), '\\') => object.extend(chars.next().map(|(_, escaped)| escaped)),
            (Some(open), _) if c == open => quote = None,
            (None, '"') => quote = Some(c),
            (None, '\'') if "{[,:".contains(previous) => quote = Some(c),
            (None, '{' | '[') if depth == MAX_DEPTH => return Err(invalid("nested too deeply")),
            (None, '{' | '[') => depth += 1,
            (None, '}' | ']') if depth == 1 => return Ok((object, at + 1)),
            (None, '}' | ']') => depth -= 1,
            _ => {}
        }
        if !c.is_whitespace() {
            previous = c;
        }
    }
    Err(Malformed::CutOff)
}
