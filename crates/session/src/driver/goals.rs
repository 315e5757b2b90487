//! Carries out the commands that set, change and resume a goal.

use attain_goal::slash::{self, GoalCommand, SubgoalCommand};
use attain_goal::{ControlError, spec};
use attain_protocol::text::{lines, numbered, one_line};
use attain_protocol::{Answer, BudgetFlags, Event, GoalFlags, GoalSpec, Halt, Prompt, Timestamp};

use super::Driver;
use super::commands::{panel, toast};
use crate::Error;

impl Driver {
    pub(super) async fn goal_command(&mut self, command: GoalCommand) -> Result<Answer, Error> {
        match command {
            GoalCommand::Set { text, flags } => self.set_goal(&text, &flags).await,
            GoalCommand::Status => panel("Goal", self.journal.state().summary.describe(Timestamp::now())),
            GoalCommand::Pause if self.journal.state().engine.under_way().is_none() => toast("No goal is active."),
            GoalCommand::Pause => self.interrupt().await,
            GoalCommand::Resume(budgets) => self.resume(&budgets, None).await,
            GoalCommand::Clear => {
                let Ok(spec) = self.open_spec() else { return toast("There is no goal to clear.") };
                self.halt(Halt::Clear).await?;
                self.report_stop(format!("Cleared the goal: {}", one_line(&spec.text, 100)))
            }
            GoalCommand::Edit { text, flags } => {
                let spec = spec::edit(&self.open_spec()?, text.as_deref(), &flags)?;
                self.workshop.prepare(Some(&spec)).await?;
                self.edit(spec, "The goal is changed.")
            }
            GoalCommand::Offer => Ok(Answer::Offer { text: slash::edit_command(&self.open_spec()?) }),
        }
    }

    pub(super) fn subgoal_command(&mut self, command: SubgoalCommand) -> Result<Answer, Error> {
        let spec = self.open_spec()?;
        let mut subgoals = spec.subgoals.clone();
        let done = match command {
            SubgoalCommand::List | SubgoalCommand::Clear if subgoals.is_empty() => {
                return toast("There are no subgoals. `/subgoal TEXT` adds one.");
            }
            SubgoalCommand::List => return panel("Subgoals", lines(numbered(&subgoals))),
            SubgoalCommand::Add(text) => {
                subgoals.push(text);
                format!("Added subgoal {}.", subgoals.len())
            }
            SubgoalCommand::Remove(number) if (1..=subgoals.len()).contains(&number) => {
                format!("Removed subgoal {number}: {}", one_line(&subgoals.remove(number - 1), 100))
            }
            SubgoalCommand::Remove(number) => {
                return Err(Error::Usage(format!("There is no subgoal {number}. `/subgoal` lists them.")));
            }
            SubgoalCommand::Clear => {
                subgoals.clear();
                "Removed all subgoals.".to_owned()
            }
        };
        self.edit(spec::with_subgoals(&spec, subgoals)?, &done)
    }

    pub(super) async fn set_goal(&mut self, text: &str, flags: &GoalFlags) -> Result<Answer, Error> {
        let spec = spec::new(text, flags, &self.workshop.reload_goal_config()?.flags())?;
        let mut notices = self.workshop.prepare(Some(&spec)).await?;
        let replaced = self.open_spec().ok().map(|old| {
            format!("This replaces the goal \"{}\". With it went:\n{}", one_line(&old.text, 100), old.terms())
        });
        if replaced.is_some() {
            self.halt(Halt::Replace).await?
        } else {
            self.make_way().await?
        }
        notices.extend(self.workshop.undo_crashed_audit().await.into_iter().chain(spec::flag_left_in(&spec)));
        let notices = replaced.into_iter().chain(notices).map(|text| Event::Notice { text });
        self.begin(std::iter::once(Event::GoalSet { spec: Box::new(spec) }).chain(notices))
    }

    pub(super) async fn resume(&mut self, budgets: &BudgetFlags, message: Option<Prompt>) -> Result<Answer, Error> {
        let resumption = self.journal.state().engine.resumption(budgets, Timestamp::now())?;
        self.workshop.reload_goal_config()?;
        let mut notices =
            self.workshop.prepare(Some(&GoalSpec { budgets: resumption.budgets, ..self.open_spec()? })).await?;
        self.make_way().await?;
        notices.extend(self.workshop.undo_crashed_audit().await);
        let resumed =
            message.map(Event::Queued).into_iter().chain([Event::GoalResumed { budgets: resumption.budgets }]);
        self.begin(resumed.chain(resumption.notice.into_iter().chain(notices).map(|text| Event::Notice { text })))
    }

    async fn make_way(&mut self) -> Result<(), Error> {
        let is_at_work = self.journal.state().engine.is_at_work();
        if is_at_work { self.halt(Halt::MakeWay).await } else { Ok(()) }
    }

    fn edit(&self, spec: GoalSpec, done: &str) -> Result<Answer, Error> {
        self.journal.append(Event::GoalEdited { spec: Box::new(spec) })?;
        let is_stopped = self.journal.state().engine.under_way().is_none();
        toast(if is_stopped { format!("{done} `/goal resume` carries the goal on.") } else { done.to_owned() })
    }

    fn open_spec(&self) -> Result<GoalSpec, ControlError> {
        Ok(self.journal.state().engine.open_goal()?.spec.clone())
    }
}
