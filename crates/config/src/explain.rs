//! Turns settings into a [`Config`], and serde's complaints into advice.

use serde_json::Value;
use serde_path_to_error::Segment;

use crate::Config;
use crate::key::{Fault, Key};

/// What serde says that it expected, and the same for a user.
const KINDS: &[(&str, &str)] = &[
    ("a sequence", "give a list, in [ ]"),
    ("a map", "give an object, in { }"),
    ("struct ", "give an object, in { }"),
    ("a boolean", "give true or false, without quotes"),
    ("u64", "give a whole number, without quotes"),
    ("a string", "give text, in double quotes"),
    ("path string", "give a path, in double quotes"),
    ("string or map", "give one name, in double quotes"),
];

pub(crate) fn deserialize(settings: &Value) -> Result<Config, Fault> {
    serde_path_to_error::deserialize(settings).map_err(|error| {
        let names = error.path().iter().map(|segment| match segment {
            Segment::Seq { index } => index.to_string(),
            named => named.to_string(),
        });
        let key = Key(names.collect());
        key.fault(advise(&key, &error.inner().to_string()))
    })
}

fn advise(key: &Key, complaint: &str) -> String {
    let (found, expected) = complaint.rsplit_once(", expected ").unwrap_or((complaint, ""));
    let choices: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let listed = choices.iter().map(|choice| format!("`{choice}`")).collect::<Vec<_>>().join(", ");
    if let Some(name) = quoted(found, "unknown field") {
        return match (right_section(key), nearest(name, &choices)) {
            (Some(section), _) => format!("this key belongs inside `{section}`; move it there"),
            (_, Some(nearest)) => format!("unknown key; did you mean `{nearest}`?"),
            _ => format!("unknown key; remove it, or use one of {listed}"),
        };
    }
    if let Some(name) = quoted(found, "unknown variant") {
        return format!("`{name}` is not a choice here; use one of {listed}");
    }
    if let Some(name) = quoted(found, "missing field") {
        return format!("`{name}` is missing; add it");
    }
    KINDS.iter().find(|(kind, _)| expected.starts_with(kind)).map_or(complaint, |(_, advice)| advice).to_owned()
}

fn quoted<'a>(text: &'a str, lead: &str) -> Option<&'a str> {
    text.strip_prefix(lead)?.strip_prefix(" `")?.strip_suffix('`')
}

fn nearest<'a>(name: &str, choices: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase().replace(['_', '-'], "");
    let scored = choices.iter().map(|choice| (strsim::jaro_winkler(&name, &choice.to_lowercase()), *choice));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
}

/// The section that knows a key which was put at the top.
fn right_section(key: &Key) -> Option<&'static str> {
    let [name] = key.0.as_slice() else { return None };
    ["goal", "sandbox", "context", "hooks", "chat"].into_iter().find(|section| {
        let moved = serde_json::from_value::<Config>(Key::default().child(section).child(name).set_to(Value::Null));
        !moved.is_err_and(|error| error.to_string().starts_with("unknown field"))
    })
}
