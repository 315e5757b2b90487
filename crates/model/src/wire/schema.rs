//! Narrows a JSON schema to what a provider's strict mode takes.

use serde_json::{Map, Value, json};

/// Limits such as `maxLength` are refused by one provider or another.
const KEYWORDS: &[&str] = &["type", "description", "enum", "const", "properties", "required", "items", "anyOf"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Optional {
    Allowed,
    /// OpenAI requires every property, so an optional one may be `null` instead.
    AsNull,
}

pub(super) fn strict(schema: &Value, optional: Optional) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name));
    let property = |(name, property): (&String, &Value)| match strict(property, optional) {
        property if optional == Optional::Allowed || is_required(name) => (name.clone(), property),
        property => (name.clone(), json!({"anyOf": [property, {"type": "null"}]})),
    };
    let mut narrowed = Map::new();
    for (keyword, value) in fields.iter().filter(|(keyword, _)| KEYWORDS.contains(&keyword.as_str())) {
        let value = match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.iter().map(property).collect(),
            ("anyOf", Value::Array(choices)) => choices.iter().map(|choice| strict(choice, optional)).collect(),
            ("items", items) => strict(items, optional),
            _ => value.clone(),
        };
        narrowed.insert(keyword.clone(), value);
    }
    if let Some(properties) = schema["properties"].as_object() {
        narrowed.insert("additionalProperties".into(), false.into());
        if optional == Optional::AsNull {
            narrowed.insert("required".into(), properties.keys().cloned().collect());
        }
    }
    narrowed.into()
}
