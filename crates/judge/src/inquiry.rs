//! Questions that an agent with an empty context answers by looking for itself.

use std::sync::Arc;

use attain_agent::{Agent, Host, consult};
use attain_protocol::text::fill;
use attain_protocol::{Audit, GoalSpec, NoAnswer, Verdict};
use serde::Deserialize;

use crate::standalone::no_answer;
use crate::{case, verdict};

/// The auditor sees the goal and the diff, never the worker's words.
pub async fn audit(agent: &dyn Agent, host: Arc<dyn Host>, spec: &GoalSpec, diff: &str) -> Result<Audit, NoAnswer> {
    let diff = if diff.is_empty() { "(none)" } else { diff };
    let prompt = fill(include_str!("../prompts/audit.md"), &[("goal", &case::goal(spec)), ("diff", diff)]);
    let judgement = verdict::judgement(&consult(agent, host, prompt).await.map_err(no_answer)?)?;
    Ok(if judgement.verdict == Verdict::Met { Audit::Upheld } else { Audit::Refuted(judgement.reason) })
}

/// A goal for the user to approve.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Draft {
    pub goal: String,
    #[serde(default)]
    pub checks: Vec<String>,
    #[serde(default)]
    pub protect: Vec<String>,
}

pub async fn draft(agent: &dyn Agent, host: Arc<dyn Host>, wish: &str) -> Result<Draft, NoAnswer> {
    let prompt = fill(include_str!("../prompts/draft.md"), &[("wish", wish)]);
    Ok(verdict::object(&consult(agent, host, prompt).await.map_err(no_answer)?, "goal")?)
}
