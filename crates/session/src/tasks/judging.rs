//! Puts a goal to the judge or the scope question, and sees to who may hear it.

use attain_config::Fallback;
use attain_goal::Hearing;
use attain_judge::{Case, Standalone, Voice};
use attain_model::{Model, SetupError};
use attain_protocol::{AgentChoice, Event, Judgement, Needs, NoAnswer, Purpose};
use attain_snapshot::SnapshotError;

use crate::Error;
use crate::host::SessionHost;
use crate::workshop::Workshop;

const MAX_TEST_DIFF_BYTES: usize = 8_000;

impl From<Error> for NoAnswer {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Workshop {
    pub(super) async fn judge(&self, hearing: Hearing) -> Result<Judgement, NoAnswer> {
        let (case, config) = (self.case().await.map_err(Error::from)?, self.goal_config());
        let conversation = self.journal.state().conversation.clone();
        let shares_the_cache = self.settings().agent == AgentChoice::BuiltIn && config.evaluator_model.is_none();
        if hearing != Hearing::InSession || !shares_the_cache {
            return self.standalone(hearing).await?.judge(conversation.messages(), &case).await;
        }
        let (model, host) = (self.model().await?, SessionHost::new(&self.journal));
        let heard = attain_judge::in_session(&model, &*host, &conversation, &case, config.evaluator_max_tokens).await;
        if let Some(miss) = heard.miss {
            let cheapest = self.catalog.cheapest(&model).await;
            let notice = format!("{miss}, so from now on it is asked on its own, on {}.", cheapest.name());
            self.journal.append(Event::CacheMissed { notice })?;
        }
        heard.judgement
    }

    pub(super) async fn scope(&self) -> Result<Needs, NoAnswer> {
        self.standalone(Hearing::SameModel).await?.scope(&self.of_goal(|goal| goal.spec.clone())).await
    }

    async fn case(&self) -> Result<Case, SnapshotError> {
        let (mut case, trees, altered) = self.of_goal(|goal| {
            let case = Case {
                spec: goal.spec.clone(),
                checks: goal.checks.clone(),
                changes: Vec::new(),
                altered_tests: String::new(),
                wants_command: goal.wants_confirmation(),
                complaint: goal.complaint().map(str::to_owned),
            };
            (case, goal.trees(), goal.scan.as_ref().map(|scan| scan.altered_tests.clone()).unwrap_or_default())
        });
        let Some((from, to)) = trees.filter(|(from, to)| from != to) else { return Ok(case) };
        self.with_snapshots(move |snapshots| {
            case.changes = snapshots.changes(&from, &to)?;
            if !altered.is_empty() {
                case.altered_tests = snapshots.diff(&from, &to, Some(&altered), MAX_TEST_DIFF_BYTES)?;
            }
            Ok(case)
        })
        .await
    }

    async fn standalone(&self, hearing: Hearing) -> Result<Standalone, Error> {
        let config = self.goal_config();
        // An answer that was cut off needs more room.
        let max_output = config.evaluator_max_tokens.saturating_mul(if hearing == Hearing::SameModel { 2 } else { 1 });
        let voice = match self.judge_model().await?.0 {
            Some(model) if hearing == Hearing::CheapestModel => {
                Voice::Model { model: self.catalog.cheapest(&model).await, max_output, extra: config.evaluator_extra }
            }
            Some(model) => Voice::Model { model, max_output, extra: config.evaluator_extra },
            None => Voice::Agent(self.agent(Purpose::Judge).await?),
        };
        let redactor = self.with_secrets(|secrets, workspace, own| secrets.redactor(workspace, Some(own))).await;
        Ok(Standalone { voice, host: SessionHost::new(&self.journal), redactor })
    }

    /// The judge's model, or `None` where an outside agent judges; and a notice if that is not the pinned one.
    /// A pinned judge gives way only to one that has seen the conversation already, unless the config allows any.
    pub(crate) async fn judge_model(&self) -> Result<(Option<Model>, Option<String>), Error> {
        let (config, settings) = (self.goal_config(), self.settings());
        let Some(pinned) = &config.evaluator_model else {
            let is_its_own_judge = matches!(settings.agent, AgentChoice::Acp(_)) && settings.model.is_none();
            return Ok((if is_its_own_judge { None } else { Some(self.model().await?) }, None));
        };
        let missing = match self.catalog.model(pinned).await {
            Err(missing @ SetupError::NoKey { .. }) => missing,
            found => return Ok((Some(found?), None)),
        };
        let instead = match (settings.agent, config.evaluator_fallback) {
            (AgentChoice::BuiltIn, _) | (AgentChoice::Command(_), Fallback::Any) => Some(self.model().await?),
            (AgentChoice::Acp(_), Fallback::Any) => self.model().await.ok(),
            (AgentChoice::Acp(_), Fallback::SameProvider) => None,
            (AgentChoice::Command(_), Fallback::SameProvider) => return Err(missing.into()),
        };
        let name = instead.as_ref().map_or("the agent", Model::name);
        let notice = format!("The judge {pinned} has no key, so {name} judges instead.");
        Ok((instead, Some(notice)))
    }
}
