//! What belongs to no one session: commands, usage and settings.

use std::num::NonZeroU16;

use attain_protocol::{SlashCommand, UsageRow};
use axum::Json;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::error::Problem;

/// The slash commands
#[utoipa::path(get, path = "/api/commands", operation_id = "command.list",
    responses((status = 200, description = "The commands", body = Vec<SlashCommand>)))]
pub(super) async fn commands() -> Json<&'static [SlashCommand]> {
    Json(attain_session::COMMANDS)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Beginning {
    /// All that stands before the cursor.
    text: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Completion {
    /// Replaces the last word.
    word: String,
    description: String,
}

/// Complete a slash command as it is typed
#[utoipa::path(get, path = "/api/completions", operation_id = "command.complete", params(Beginning),
    responses((status = 200, description = "The choices", body = Vec<Completion>)))]
pub(super) async fn completions(Query(Beginning { text }): Query<Beginning>) -> Json<Vec<Completion>> {
    let choices = attain_session::complete(&text).into_iter();
    Json(choices.map(|(word, description)| Completion { word, description }).collect())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Period {
    /// How far back to look, today included. The default is 30.
    #[param(value_type = Option<u16>, minimum = 1, maximum = 65535)]
    days: Option<NonZeroU16>,
}

/// Spend by local day, model and purpose
#[utoipa::path(get, path = "/api/usage", operation_id = "usage.list", params(Period),
    responses((status = 200, description = "The latest day first", body = Vec<UsageRow>)))]
pub(super) async fn usage(
    State(app): State<App>,
    Query(Period { days }): Query<Period>,
) -> Result<Json<Vec<UsageRow>>, Problem> {
    app.read(move |app| app.attain.usage(days.map_or(30, |days| days.get().into()))).await.map(Json)
}

/// The `goal` object of the user's config, as written.
#[derive(Deserialize, Serialize, ToSchema)]
#[schema(value_type = Object, example = json!({"maxTurns": 30, "maxCost": null}))]
pub(super) struct GoalSettings(Map<String, Value>);

/// The defaults for goals
#[utoipa::path(get, path = "/api/settings/goal", operation_id = "settings.get",
    responses((status = 200, description = "The settings", body = GoalSettings)))]
pub(super) async fn settings(State(app): State<App>) -> Result<Json<GoalSettings>, Problem> {
    Ok(Json(GoalSettings(app.goal_settings().await?)))
}

/// Change defaults for goals
///
/// `null` removes a key. The file keeps its comments.
#[utoipa::path(patch, path = "/api/settings/goal", operation_id = "settings.update", request_body = GoalSettings,
    responses((status = 200, description = "The settings now", body = GoalSettings)))]
pub(super) async fn save_settings(
    State(app): State<App>,
    Json(GoalSettings(changes)): Json<GoalSettings>,
) -> Result<Json<GoalSettings>, Problem> {
    app.save_goal_settings(changes).await?;
    settings(State(app)).await
}
