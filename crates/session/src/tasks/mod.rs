//! Carries out the engine's tasks. Nothing is decided here: each task ends in one event that says what was found.

mod audit;
mod checks;
mod errands;
mod files;
mod hooks;
mod judging;
mod survey;

use std::sync::Arc;

use attain_goal::{Goal, Task};
use attain_protocol::{Event, Purpose, RunEnd};
use tokio::sync::watch;

use crate::host::SessionHost;
use crate::workshop::Workshop;

impl Workshop {
    pub(crate) async fn perform(self: Arc<Self>, task: Task) -> Event {
        // An outside agent that was told to stop may still be changing files.
        self.outside.cancellations.done().await;
        match task {
            Task::Run(_) => Event::RunEnded { end: self.run().await.err().unwrap_or(RunEnd::Finished) },
            Task::Scan => {
                self.scan().await.map_or_else(|error| Event::ScanFailed { cause: error.to_string() }, Event::Scanned)
            }
            Task::Survey => self.survey().await,
            Task::Check(ticket) => {
                let (results, byproducts) = self.check().await;
                Event::Checked { ticket, results, byproducts }
            }
            Task::Confirm { ticket, command, script } => {
                Event::Confirmed { ticket, result: self.confirm(command, &script).await }
            }
            Task::Judge { ticket, hearing } => match self.judge(hearing).await {
                Ok(judgement) => Event::Judged { ticket, judgement },
                Err(why) => Event::Unanswered { ticket, question: Purpose::Judge, why },
            },
            Task::Scope(ticket) => match self.scope().await {
                Ok(needs) => Event::Scoped { ticket, needs },
                Err(why) => Event::Unanswered { ticket, question: Purpose::Scope, why },
            },
            Task::Audit(ticket) => match self.audit().await {
                Ok(audit) => Event::Audited { ticket, audit },
                Err(why) => Event::Unanswered { ticket, question: Purpose::Audit, why },
            },
            Task::StopHooks => Event::HooksRan { block: self.stop_hooks().await },
            Task::Errand(errand) => Event::ErrandEnded { proposal: self.errand(errand).await },
        }
    }

    /// The first request does not wait for the checkpoint; the first change to a file does.
    async fn run(&self) -> Result<(), RunEnd> {
        let agent = self.agent(Purpose::Agent).await.map_err(|error| RunEnd::Failed(error.to_string()))?;
        let (checkpointed, gate) = watch::channel(false);
        let checkpoint = async {
            self.checkpoint().await?;
            checkpointed.send_replace(true);
            Ok(())
        };
        tokio::try_join!(checkpoint, agent.run(SessionHost::gated(&self.journal, gate))).map(drop)
    }

    /// Something of the goal that a task was asked for. The engine asks only while there is one, and never drops it.
    fn of_goal<T>(&self, read: impl FnOnce(&Goal) -> T) -> T {
        read(self.journal.state().engine.goal().expect("this task belongs to a goal"))
    }
}
