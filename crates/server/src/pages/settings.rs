//! The form for the `goal` defaults of the user's config.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use maud::{Markup, html};
use serde_json::{Map, Value};

use super::Page;
use crate::app::App;
use crate::error::Problem;

struct Field {
    key: &'static str,
    label: &'static str,
    kind: Kind,
    /// What holds while it is empty.
    unset: &'static str,
    help: &'static str,
}

#[derive(Clone, Copy)]
enum Kind {
    /// A number, or text such as `100k`.
    Amount,
    Text,
    Lines,
    Json,
    /// Empty, or this.
    Choice(&'static str),
}

const fn field(key: &'static str, label: &'static str, kind: Kind, unset: &'static str, help: &'static str) -> Field {
    Field { key, label, kind, unset, help }
}

const BUDGETS: &[Field] = &[
    field("maxTurns", "Turns", Kind::Amount, "20, if no other budget is set", "Completed agent runs, or none."),
    field("maxCost", "Cost", Kind::Amount, "No limit", "In dollars, for agent and judge together."),
    field("maxTokens", "Tokens", Kind::Amount, "No limit", "Whole prompts and output, such as 100k or 2M."),
    field("maxTime", "Time", Kind::Text, "No limit", "While active, such as 90m."),
];

const PROOF: &[Field] = &[
    field("checks", "Checks", Kind::Lines, "None", "Commands that must exit 0, one a line. They run in every folder."),
    field("protect", "Protected files", Kind::Lines, "None", "Globs of files that must end as they began, one a line."),
    field("evaluateEveryNTurns", "Evaluate every", Kind::Amount, "1", "Turns between evaluations."),
    field("minTurnsBeforeEvaluate", "First evaluation", Kind::Amount, "1", "Not before this turn."),
];

const ADVANCED: &[Field] = &[
    field(
        "evaluatorModel",
        "Judge model",
        Kind::Text,
        "The session's own",
        "PROVIDER:MODEL. Best left empty: the session's own model reads the conversation from the provider's cache, \
         and another model gives up that cache.",
    ),
    field(
        "evaluatorFallback",
        "If that judge has no credentials",
        Kind::Choice("any"),
        "same-provider",
        "With any, a transcript may go to a provider that has not seen it.",
    ),
    field("evaluatorMaxTokens", "Judge's output limit", Kind::Amount, "2048", "In tokens."),
    field("evaluatorExtra", "Extra request fields", Kind::Json, "{}", "A JSON object, added to the judge's request."),
];

pub(super) async fn page(State(app): State<App>) -> Page {
    let values = app.goal_settings().await?;
    let fields = |fields: &[Field]| html! { div.fields { @for it in fields { (it.render(values.get(it.key))) } } };
    super::page(html! {
        form #settings .column.sheet {
            h1 { "Settings" }
            p.muted { "Defaults for new goals, saved to your config.json with its comments kept." }
            section.card { h2 { "Budgets" } (fields(BUDGETS)) }
            section.card { h2 { "Proof" } (fields(PROOF)) }
            details.card { summary { h2 { "Advanced" } } (fields(ADVANCED)) }
            div.row { button.primary { "Save" } }
        }
    })
}

/// Takes the fields that were changed, as they were typed.
pub(super) async fn save(
    State(app): State<App>,
    Json(typed): Json<BTreeMap<String, String>>,
) -> Result<StatusCode, Problem> {
    let fields = [BUDGETS, PROOF, ADVANCED].into_iter().flatten();
    let changes = fields.filter_map(|it| Some(it.read(typed.get(it.key)?.trim()).map(|value| (it.key.into(), value))));
    let changes: Map<String, Value> = changes.collect::<Result<_, _>>()?;
    app.save_goal_settings(changes).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl Field {
    fn read(&self, text: &str) -> Result<Value, Problem> {
        Ok(match self.kind {
            _ if text.is_empty() => Value::Null,
            Kind::Amount => text.parse().map_or_else(|_| text.into(), Value::Number),
            Kind::Text | Kind::Choice(_) => text.into(),
            Kind::Lines => text.lines().map(str::trim).filter(|line| !line.is_empty()).collect(),
            Kind::Json => serde_json::from_str(text).map_err(|error| {
                Problem::new(StatusCode::BAD_REQUEST, format!("{}: give a JSON object ({error}).", self.label))
            })?,
        })
    }

    fn render(&self, value: Option<&Value>) -> Markup {
        let (key, unset, text) = (self.key, self.unset, value.map(as_typed).unwrap_or_default());
        // Saving would make each line of such an entry an entry of its own.
        let is_locked = value.and_then(Value::as_array).into_iter().flatten().any(|it| as_typed(it).contains('\n'));
        html! {
            div {
                label for=(key) { (self.label) }
                @match self.kind {
                    Kind::Amount | Kind::Text => { input id=(key) name=(key) value=(text) placeholder=(unset); }
                    Kind::Lines | Kind::Json => {
                        textarea.code id=(key) name=(key) rows="2" placeholder=(unset) spellcheck="false"
                            readonly[is_locked] { (text) }
                    }
                    Kind::Choice(other) => select id=(key) name=(key) {
                        option value="" { (unset) }
                        option selected[text == other] { (other) }
                    },
                }
                small.muted {
                    @if is_locked { "An entry has several lines, so edit this in config.json." } @else { (self.help) }
                    " " code { (key) }
                }
            }
        }
    }
}

fn as_typed(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_typed).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_check_of_several_lines_cannot_be_split_by_the_form() {
        let is_locked = |checks| super::PROOF[0].render(Some(&checks)).into_string().contains("readonly");
        assert!(is_locked(serde_json::json!(["cd web\nnpm test"])));
        assert!(!is_locked(serde_json::json!(["cd web", "npm test"])));
    }
}
