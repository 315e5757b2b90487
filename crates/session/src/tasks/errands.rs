//! Work that the user asks for and that is no turn.

use attain_goal::{slash, spec};
use attain_protocol::{Errand, GoalFlags, NoAnswer, Proposal, Purpose, RunEnd};

use crate::host::SessionHost;
use crate::workshop::Workshop;

impl Workshop {
    pub(super) async fn errand(&self, errand: Errand) -> Option<Proposal> {
        let (what, ended) = match errand {
            Errand::Compact => ("summary", self.compact(0).await.map(|()| None)),
            Errand::Condense => {
                let last_turn = self.journal.state().conversation.run_length();
                ("summary", self.compact(last_turn).await.map(|()| None))
            }
            Errand::Draft(wish) => ("draft", self.draft(&wish).await.map(Some)),
        };
        ended.unwrap_or_else(|why| {
            self.journal.notice(format!("The {what} failed: {why}"));
            None
        })
    }

    async fn compact(&self, keep: usize) -> Result<(), String> {
        let agent = self.built_in(Purpose::Agent).await.map_err(|error| error.to_string())?;
        match agent.summarise(&*SessionHost::new(&self.journal), keep).await {
            Err(RunEnd::OutOfBudget(shortfall)) => Err(shortfall.reason),
            Err(RunEnd::Failed(cause)) => Err(cause),
            _ => Ok(()),
        }
    }

    async fn draft(&self, wish: &str) -> Result<Proposal, String> {
        let agent = self.agent(Purpose::Draft).await.map_err(|error| error.to_string())?;
        let draft =
            attain_judge::draft(&*agent, SessionHost::new(&self.journal), wish).await.map_err(|why| match why {
                NoAnswer::Malformed(why) => {
                    format!("the agent proposed no goal ({why}). Try again, or with a stronger model.")
                }
                NoAnswer::Failed(cause) => cause,
                NoAnswer::OutOfBudget(shortfall) => shortfall.reason,
            })?;
        let flags = GoalFlags { checks: draft.checks, protect: draft.protect, ..GoalFlags::default() };
        let spec = spec::new(&draft.goal, &flags, &GoalFlags::default()).map_err(|error| error.to_string())?;
        Ok(Proposal {
            command: slash::goal_command(&spec),
            goal: spec.text,
            checks: spec.checks,
            protect: spec.protect,
        })
    }
}
