//! Carries out input: messages, and the slash commands that are not about the goal.

use attain_goal::slash::{self, COMMANDS, Command, LoopCommand};
use attain_goal::spec::SpecError;
use attain_protocol::quantity::{seconds_between, show_seconds};
use attain_protocol::text::{lines, one_line};
use attain_protocol::{
    AgentChoice, Answer, Approval, BudgetFlags, Decision, Errand, Event, Format, Halt, Input, Loop, MAX_GOAL_CHARS,
    MAX_INPUT_BYTES, Outcome, Prompt, SlashCommand, Source, Timestamp,
};

use super::Driver;
use crate::Error;

const MAX_LOOPS: usize = 20;
const MAX_QUEUED: u32 = 100;

pub(super) fn toast(text: impl Into<String>) -> Result<Answer, Error> {
    Ok(Answer::Toast { text: text.into(), repeats: None })
}

pub(super) fn panel(title: &str, body: String) -> Result<Answer, Error> {
    Ok(Answer::Panel { title: title.to_owned(), body, format: Format::Plain })
}

impl Driver {
    pub(super) async fn take(&mut self, input: Input) -> Result<Answer, Error> {
        match input {
            Input::Text { text } => self.take_text(&text, Source::User).await,
            Input::Goal { text, flags } => self.set_goal(&text, &flags).await,
            Input::Resume { budgets, message } => {
                self.resume(&budgets, message.map(|text| message_from(Source::User, &text)).transpose()?).await
            }
            Input::Interrupt => self.interrupt().await,
            Input::Decide { request, decision } => self.decide(Some(request), decision),
        }
    }

    pub(super) async fn take_text(&mut self, text: &str, source: Source) -> Result<Answer, Error> {
        let prompt = message_from(source, text)?;
        let Some(command) = slash::parse(text)? else { return self.say(prompt).await };
        match command {
            Command::Goal(command) => self.goal_command(command).await,
            Command::Subgoal(command) => self.subgoal_command(command),
            Command::Diff => self.diff().await,
            Command::Undo(turns) => self.undo(turns).await,
            Command::Redo => self.redo().await,
            Command::Retry => self.retry().await,
            Command::Clear => {
                self.halt(Halt::Clear).await?;
                self.report(Event::ConversationCleared, "This is a new conversation.".into())
            }
            Command::Compact => self.compact().await,
            Command::Draft(wish) if wish.chars().count() > MAX_GOAL_CHARS => {
                Err(SpecError::TooLong(wish.chars().count()).into())
            }
            Command::Draft(wish) => self.run_errand(Errand::Draft(wish)).await,
            Command::Model(name) => self.model(name).await,
            Command::Loop(command) => self.loop_command(command),
            Command::Decide(decision) => self.decide(None, decision),
            Command::Help => {
                let usage = |it: &SlashCommand| format!("/{} {}", it.name, it.arguments).trim_end().to_owned();
                panel("Commands", lines(COMMANDS.iter().map(|it| format!("{}\n    {}", usage(it), it.description))))
            }
        }
    }

    pub(super) async fn say(&mut self, prompt: Prompt) -> Result<Answer, Error> {
        if self.journal.state().engine.is_answer(&prompt) {
            return self.resume(&BudgetFlags::default(), Some(prompt)).await;
        }
        if let Some(outcome) = self.unattended_stop() {
            let fix = format!("Use `attain resume {} --message …`, or send `/goal clear` first.", self.journal.id());
            return Err(Error::Refused(format!(
                "The goal is {outcome}, so this message would run outside its budgets. {fix}"
            )));
        }
        self.workshop.prepare(None).await?;
        if self.journal.state().engine.queued_messages() >= MAX_QUEUED {
            return Err(Error::Refused(format!(
                "{MAX_QUEUED} messages are waiting already. Let the agent read those first."
            )));
        }
        self.begin([Event::Queued(prompt)])
    }

    /// A script that sends a message cannot see that the goal has stopped.
    fn unattended_stop(&self) -> Option<Outcome> {
        let engine = &self.journal.state().engine;
        engine.open_goal().ok().filter(|_| !engine.policy.attended)?.outcome()
    }

    /// Appends events that set work going.
    pub(super) fn begin(&mut self, events: impl IntoIterator<Item = Event>) -> Result<Answer, Error> {
        self.earlier = None;
        let mut state = self.journal.state();
        let after = state.seq;
        self.journal.append_to(&mut state, events)?;
        Ok(Answer::Turn { after })
    }

    pub(super) async fn interrupt(&mut self) -> Result<Answer, Error> {
        let (is_busy, has_goal) = {
            let engine = &self.journal.state().engine;
            (engine.is_at_work(), engine.under_way().is_some())
        };
        if !is_busy {
            return toast("Nothing is running.");
        }
        self.halt(Halt::Pause).await?;
        if has_goal {
            self.report_stop("The goal is paused. `/goal resume` carries it on.".into())
        } else {
            toast("Interrupted.")
        }
    }

    /// Appends an event that screens show. `text` says the same, for a sender that shows no events.
    pub(super) fn report(&self, event: Event, text: String) -> Result<Answer, Error> {
        let mut state = self.journal.state();
        self.journal.append_to(&mut state, [event])?;
        Ok(Answer::Toast { text, repeats: Some(state.seq) })
    }

    /// The same for the event with which the goal has just stopped.
    pub(super) fn report_stop(&self, text: String) -> Result<Answer, Error> {
        Ok(Answer::Toast { text, repeats: self.journal.state().engine.goal().and_then(|goal| goal.stopped_at) })
    }

    fn decide(&self, request: Option<u64>, decision: Decision) -> Result<Answer, Error> {
        let mut state = self.journal.state();
        let open: Vec<u64> = state.engine.approvals().iter().map(|asked| asked.id).collect();
        let Some(&asked) = open.iter().find(|&&id| request.is_none_or(|request| request == id)) else {
            return Err(Error::Refused("Nothing is waiting for that approval.".into()));
        };
        let decided = open.into_iter().filter(|&id| id == asked || decision == Decision::Always);
        let mut settings = state.summary.settings.clone();
        settings.permissions.approval = Approval::Never;
        let stop_asking = (decision == Decision::Always).then_some(Event::SettingsChanged { settings });
        self.journal.append_to(
            &mut state,
            decided.map(|request| Event::ApprovalGiven { request, decision }).chain(stop_asking),
        )?;
        toast(match decision {
            Decision::Allow => "Allowed.",
            Decision::Always => "Allowed. This session will not ask again.",
            Decision::Deny => "Denied.",
        })
    }

    async fn compact(&mut self) -> Result<Answer, Error> {
        if self.workshop.settings().agent != AgentChoice::BuiltIn {
            return Err(Error::Refused("An outside agent keeps its own history. `/clear` starts a new one.".into()));
        }
        if self.journal.state().conversation.messages().len() < 2 {
            return toast("There is nothing to summarise yet.");
        }
        self.run_errand(Errand::Compact).await
    }

    async fn run_errand(&mut self, errand: Errand) -> Result<Answer, Error> {
        self.workshop.prepare(None).await?;
        self.begin([Event::ErrandAsked { errand }])
    }

    async fn model(&mut self, name: Option<String>) -> Result<Answer, Error> {
        let Some(name) = name else {
            return toast(match self.workshop.settings().agent {
                AgentChoice::BuiltIn => {
                    format!("The model is {}. `/model PROVIDER:MODEL` changes it.", self.workshop.model().await?.name())
                }
                AgentChoice::Acp(agent) | AgentChoice::Command(agent) => {
                    format!(
                        "The agent is {agent}, which picks its own model. `/model PROVIDER:MODEL` sets the judge's."
                    )
                }
            });
        };
        let model = self.workshop.catalog.model(&name).await?;
        let budgets = self.journal.state().engine.under_way().map(|goal| goal.spec.budgets);
        budgets.map(|budgets| crate::workshop::check_price(&model, budgets)).transpose()?;
        self.workshop.use_model(&model)?;
        toast(format!("The model is now {}.", model.name()))
    }

    fn loop_command(&self, command: LoopCommand) -> Result<Answer, Error> {
        let (mut state, now) = (self.journal.state(), Timestamp::now());
        let live: Vec<_> = state.engine.loops().live(now).cloned().collect();
        match command {
            LoopCommand::Set { .. } if !state.engine.policy.attended => Err(Error::Refused(
                "A loop needs a session that stays open. Open it with `attain SESSION` first.".into(),
            )),
            LoopCommand::Set { .. } if live.len() >= MAX_LOOPS => {
                Err(Error::Refused(format!("{MAX_LOOPS} loops are set already. `/loop clear` drops them.")))
            }
            LoopCommand::Set { every_s, text } => {
                slash::parse(&text)?;
                let id = state.engine.loops().next_id();
                self.journal.append_to(&mut state, [Event::LoopSet(Loop { id, every_s, text })])?;
                toast(format!(
                    "Loop {id} runs now and every {}, for 3 days or until `/loop clear`.",
                    show_seconds(every_s)
                ))
            }
            LoopCommand::List | LoopCommand::Clear if live.is_empty() => toast("No loop is set."),
            LoopCommand::List => {
                let until = |time: Timestamp| show_seconds(seconds_between(now, time));
                let loops = live.iter().map(|it| {
                    let Loop { id, every_s, text } = &it.repeat;
                    let (every, text) = (show_seconds(*every_s), one_line(text, 200));
                    format!("{id}. Every {every}, next in {}, ends in {}: {text}", until(it.due), until(it.expires))
                });
                panel("Loops", lines(loops))
            }
            LoopCommand::Clear => {
                self.journal.append_to(&mut state, [Event::LoopsCleared])?;
                toast("The loops are cleared.")
            }
        }
    }
}

fn message_from(source: Source, text: &str) -> Result<Prompt, Error> {
    if text.len() > MAX_INPUT_BYTES {
        Err(Error::Usage("A message may be 1 MiB. Put longer text in a file, and name the file.".into()))
    } else if text.trim().is_empty() {
        Err(Error::Usage("The message is empty. Type some text, or `/help` for the commands.".into()))
    } else {
        Ok(Prompt::new(source, text))
    }
}
