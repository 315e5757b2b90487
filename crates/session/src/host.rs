//! What a session is to the agents and judges that it runs.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use attain_agent::{Conversation, Flow, Host};
use attain_goal::{Goal, Refusal, Repetition, fingerprint};
use attain_model::{Meter, ModelError};
use attain_protocol::{
    Approval, ApprovalRequest, Budgets, Context, Decision, Delta, Estimate, Event, Prompt, Reservation, RunEnd,
    Shortfall, Source, Spend, Timestamp, ToolCall, Wait,
};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::journal::Journal;
use crate::state::State;

/// One conversation: the session's own, which the log holds, or one aside from it, which is held here.
pub(crate) struct SessionHost {
    journal: Arc<Journal>,
    /// Turns true once the workspace may be changed.
    checkpointed: watch::Receiver<bool>,
    aside: Option<Mutex<Aside>>,
}

struct Aside {
    conversation: Conversation,
    started: Vec<ToolCall>,
    repetition: Repetition,
}

impl SessionHost {
    pub(crate) fn new(journal: &Arc<Journal>) -> Arc<Self> {
        Self::gated(journal, watch::channel(true).1)
    }

    pub(crate) fn gated(journal: &Arc<Journal>, checkpointed: watch::Receiver<bool>) -> Arc<Self> {
        Arc::new(Self { journal: journal.clone(), checkpointed, aside: None })
    }
}

impl Aside {
    fn apply(&mut self, event: Event) {
        match &event {
            Event::Replied(_) => self.repetition.saw_model_call(),
            Event::ToolStarted(call) => self.started.push(call.clone()),
            Event::ToolEnded(result) => {
                for call in self.started.extract_if(.., |call| call.id == result.call) {
                    self.repetition.saw_result(fingerprint::of(&call, result), Duration::from_millis(result.took_ms));
                }
            }
            _ => {}
        }
        // Nothing else writes to this conversation, so nothing has to queue.
        let event = if let Event::Queued(prompt) = event { Event::Steered { prompts: vec![prompt] } } else { event };
        self.conversation.apply(&event);
    }
}

#[async_trait]
impl Host for SessionHost {
    fn record(&self, event: Event) -> Result<(), RunEnd> {
        let is_the_sessions = matches!(event, Event::Notice { .. } | Event::Spent(_) | Event::Waiting(_));
        if let Some(aside) = self.aside.as_ref().filter(|_| !is_the_sessions) {
            aside.lock().apply(event);
            return Ok(());
        }
        let mut state = self.journal.state();
        let seen = keyword_in(&state, &event).map(|keyword| Event::KeywordSeen { keyword });
        self.journal
            .append_to(&mut state, std::iter::once(event).chain(seen))
            .map_err(|error| RunEnd::Failed(error.to_string()))
    }

    fn conversation(&self) -> Conversation {
        match &self.aside {
            Some(aside) => aside.lock().conversation.clone(),
            None => self.journal.state().conversation.clone(),
        }
    }

    fn delta(&self, delta: Delta) {
        if self.aside.is_none() {
            self.journal.delta(delta);
        }
    }

    fn steer(&self) -> Result<(), RunEnd> {
        let mut state = self.journal.state();
        let Some(steered) = state.engine.steer().filter(|_| self.aside.is_none()) else { return Ok(()) };
        self.journal.append_to(&mut state, [steered]).map_err(|error| RunEnd::Failed(error.to_string()))
    }

    fn flow(&self) -> Flow {
        match &self.aside {
            Some(aside) if aside.lock().repetition.is_spinning() || self.journal.state().engine.is_spinning() => {
                Flow::Spinning
            }
            Some(_) => Flow::Continue,
            None => match &self.journal.state().engine {
                engine if engine.is_spinning() => Flow::Spinning,
                engine if engine.queued_messages() > 0 => Flow::UserWaits,
                _ => Flow::Continue,
            },
        }
    }

    fn budgets(&self) -> Result<Budgets, Shortfall> {
        let state = self.journal.state();
        let Some(goal) = state.engine.under_way() else { return Ok(Budgets::default()) };
        let spendable = Budgets { turns: None, time_s: None, ..goal.spec.budgets };
        goal.used_up(spendable, Timestamp::now()).map_or(Ok(goal.spec.budgets), Err)
    }

    async fn before_change(&self) {
        // With no checkpoint coming, the run is about to be dropped.
        if self.checkpointed.clone().wait_for(|&done| done).await.is_err() {
            std::future::pending::<()>().await;
        }
    }

    async fn approve(&self, action: &str) -> Decision {
        let mut position = self.journal.position();
        let question = {
            let mut state = self.journal.state();
            if state.summary.settings.permissions.approval == Approval::Never {
                return Decision::Allow;
            }
            let id = state.seq + 1;
            let asked = Event::ApprovalAsked(ApprovalRequest { id, action: action.to_owned() });
            if self.journal.append_to(&mut state, [asked]).is_err() {
                return Decision::Deny;
            }
            Question { journal: &self.journal, id }
        };
        while question.is_open() && position.changed().await.is_ok() {}
        if self.journal.state().engine.is_allowed(question.id) { Decision::Allow } else { Decision::Deny }
    }

    fn reminder(&self) -> String {
        match &self.aside {
            Some(aside) => aside.lock().conversation.run_prompts().next().map(|task| task.text.clone()),
            None => self.journal.state().engine.under_way().map(Goal::statement),
        }
        .unwrap_or_default()
    }

    fn aside(self: Arc<Self>, prompt: String) -> Arc<dyn Host> {
        let mut conversation = Conversation::new(&format!("{}-{}", self.journal.id(), self.journal.state().seq));
        conversation
            .apply(&Event::RunStarted { prompts: vec![Prompt::new(Source::Goal, prompt)], context: Context::Fresh });
        let aside = Aside { conversation, started: Vec::new(), repetition: Repetition::default() };
        Arc::new(Self {
            journal: self.journal.clone(),
            checkpointed: self.checkpointed.clone(),
            aside: Some(Mutex::new(aside)),
        })
    }
}

#[async_trait]
impl Meter for SessionHost {
    async fn reserve(&self, estimate: Estimate) -> Result<Reservation, ModelError> {
        let mut position = self.journal.position();
        loop {
            {
                let mut state = self.journal.state();
                match state.engine.reserve(&estimate) {
                    Ok(reservation) => {
                        let stored = self.journal.append_to(&mut state, [Event::Reserved(reservation.clone())]);
                        return stored.map(|()| reservation).map_err(|error| ModelError::Failed(error.to_string()));
                    }
                    Err(Refusal::Shortfall(shortfall)) => return Err(ModelError::OutOfBudget(shortfall)),
                    Err(Refusal::Later) => {}
                }
            }
            position.changed().await.ok();
        }
    }

    fn settle(&self, spend: Spend) {
        let mut state = self.journal.state();
        if state.engine.is_open(spend.request) {
            // If this cannot be stored, the open reservation counts in full.
            self.journal.append_to(&mut state, [Event::Spent(spend)]).ok();
        }
    }

    fn waiting(&self, wait: Wait) {
        self.journal.append(Event::Waiting(wait)).ok();
    }
}

/// An approval that was asked for. It is withdrawn if the asker goes away.
struct Question<'a> {
    journal: &'a Journal,
    id: u64,
}

impl Question<'_> {
    fn is_open(&self) -> bool {
        self.journal.state().engine.approvals().iter().any(|request| request.id == self.id)
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        if self.is_open() {
            self.journal.append(Event::ApprovalGiven { request: self.id, decision: Decision::Deny }).ok();
        }
    }
}

/// The goal's keyword, if this event brings a command's output that holds it.
fn keyword_in(state: &State, event: &Event) -> Option<String> {
    let goal = state.engine.under_way().filter(|goal| !goal.spec.keywords.is_empty())?;
    let (command, output) = match event {
        Event::ToolEnded(result) => {
            let command = state.engine.unanswered_call(&result.call)?.command()?;
            // The result may be cut, and the keyword in the part that was cut.
            let whole = result.log.as_ref().and_then(|log| std::fs::read(log).ok());
            (command, whole.map_or_else(|| result.text.clone(), |bytes| String::from_utf8_lossy(&bytes).into_owned()))
        }
        Event::JobEnded { id, report: Some(report), .. } => {
            let job =
                state.engine.jobs().find(|job| job.id == *id && job.kind != attain_protocol::JobKind::Subagent)?;
            (job.title.clone(), report.split_once('\n')?.1.to_owned())
        }
        _ => return None,
    };
    goal.keyword_in(&command, &output).map(str::to_owned)
}
