//! One session in the editor: its prompts go in, and all that happens comes out, in order.

use agent_client_protocol::v1::schema::{self as acp, SessionUpdate, StopReason};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, ErrorCode};
use attain_protocol::{
    Activity, Answer, ApprovalRequest, Budget, Decision, Event, Input, Record, Seq, SessionId, SessionSummary, Update,
};
use attain_session::{Attain, COMMANDS, Error, Subscription};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinSet;

use crate::tool_calls::ToolCalls;
use crate::transcript::{self, Transcript};

const CHOICES: [(&str, acp::PermissionOptionKind, Decision); 3] = [
    ("Allow", acp::PermissionOptionKind::AllowOnce, Decision::Allow),
    ("Allow all in this session", acp::PermissionOptionKind::AllowAlways, Decision::Always),
    ("Deny", acp::PermissionOptionKind::RejectOnce, Decision::Deny),
];

pub(crate) enum Order {
    Prompt(String, Box<Responder<acp::PromptResponse>>),
    Cancel,
}

pub(crate) struct Thread {
    attain: Attain,
    id: SessionId,
    link: ConnectionTo<Client>,
    updates: Subscription,
    position: Seq,
    transcript: Transcript,
    title: String,
    /// The open prompts, each with the position after which its work began.
    prompts: Vec<(Seq, Responder<acp::PromptResponse>)>,
    /// What they are answered with at the next `idle`.
    stop: StopReason,
    /// The approval that the editor is being asked for. Dropping it withdraws the question.
    question: Option<(u64, JoinSet<()>)>,
}

impl Thread {
    /// Sends the editor the session's history.
    pub(crate) async fn replay(attain: &Attain, id: SessionId, link: ConnectionTo<Client>) -> Result<Self, Error> {
        let mut thread = Self {
            attain: attain.clone(),
            updates: attain.subscribe(&id, 0),
            transcript: Transcript::new(ToolCalls::new(attain.summary(&id)?.folder)),
            id,
            link,
            position: 0,
            title: String::new(),
            prompts: Vec::new(),
            stop: StopReason::EndTurn,
            question: None,
        };
        thread.catch_up().await?;
        Ok(thread)
    }

    pub(crate) fn id(&self) -> &SessionId {
        &self.id
    }

    /// Runs until the sender is dropped.
    pub(crate) fn spawn(mut self) -> UnboundedSender<Order> {
        let (sender, orders) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let ended =
                self.run(orders).await.map(|()| acp::PromptResponse::new(StopReason::Cancelled)).map_err(refusal);
            for (_, responder) in self.prompts {
                responder.respond_with_result(ended.clone()).ok();
            }
        });
        sender
    }

    async fn run(&mut self, mut orders: UnboundedReceiver<Order>) -> Result<(), Error> {
        self.notify([commands()]);
        loop {
            tokio::select! {
                order = orders.recv() => match order {
                    Some(Order::Prompt(text, responder)) => self.prompt(text, *responder).await?,
                    Some(Order::Cancel) => self.cancel().await?,
                    None => return Ok(()),
                },
                update = self.updates.next() => self.show(update?),
            }
        }
    }

    async fn prompt(&mut self, text: String, responder: Responder<acp::PromptResponse>) -> Result<(), Error> {
        match self.attain.send(&self.id, Input::text(text)).await {
            Ok(Answer::Turn { after }) => self.prompts.push((after, responder)),
            answer => {
                // A command that fails may have done something first.
                let caught_up = self.catch_up().await;
                self.notify(answer.iter().filter_map(transcript::answer));
                let response = answer.map(|_| acp::PromptResponse::new(StopReason::EndTurn));
                responder.respond_with_result(response.map_err(refusal)).ok();
                caught_up?;
            }
        }
        Ok(())
    }

    async fn cancel(&mut self) -> Result<(), Error> {
        self.attain.send(&self.id, Input::Interrupt).await?;
        self.stop = StopReason::Cancelled;
        self.catch_up().await?;
        self.answer_prompts(Seq::MAX);
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<(), Error> {
        let end = self.attain.position(&self.id)?;
        while self.position < end {
            let update = self.updates.next().await?;
            self.show(update);
        }
        Ok(())
    }

    fn show(&mut self, update: Update) {
        match update {
            Update::Record(record) => self.record(&record),
            Update::Delta(delta) => {
                let update = self.transcript.delta(delta);
                self.notify(update);
            }
            Update::Summary(summary) => self.summary(&summary),
        }
    }

    fn record(&mut self, record: &Record) {
        self.position = record.seq;
        match &record.event {
            // The editor shows what was typed in it.
            Event::Queued(_) if self.prompts.iter().any(|(after, _)| after + 1 == record.seq) => return,
            Event::Idle if self.stop != StopReason::Cancelled => self.answer_prompts(record.seq),
            Event::GoalStopped(status) if self.stop != StopReason::Cancelled => match status.exhausted {
                Some(Budget::Turns) => self.stop = StopReason::MaxTurnRequests,
                Some(Budget::Tokens) => self.stop = StopReason::MaxTokens,
                Some(Budget::Cost | Budget::Time) | None => {}
            },
            _ => {}
        }
        let updates = self.transcript.event(&record.event);
        self.notify(updates);
    }

    /// Answers the prompts whose work began before `position`.
    fn answer_prompts(&mut self, position: Seq) {
        let stop = std::mem::replace(&mut self.stop, StopReason::EndTurn);
        for (_, responder) in self.prompts.extract_if(.., |(after, _)| *after < position) {
            responder.respond(acp::PromptResponse::new(stop)).ok();
        }
    }

    fn summary(&mut self, summary: &SessionSummary) {
        if summary.title != self.title {
            self.title.clone_from(&summary.title);
            self.notify([SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(self.title.clone()))]);
        }
        match &summary.activity {
            Activity::AwaitingApproval(request) if self.question.as_ref().is_some_and(|it| it.0 == request.id) => {}
            Activity::AwaitingApproval(request) => self.question = Some((request.id, self.ask(request))),
            _ => self.question = None,
        }
    }

    fn ask(&self, request: &ApprovalRequest) -> JoinSet<()> {
        let options = CHOICES.iter().map(|&(name, kind, _)| acp::PermissionOption::new(name, name, kind)).collect();
        let call = self.transcript.calls.awaiting(request);
        let sent = self.link.send_request(acp::RequestPermissionRequest::new(self.id.0.clone(), call, options));
        let (attain, id, request) = (self.attain.clone(), self.id.clone(), request.id);
        let mut question = JoinSet::new();
        question.spawn(async move {
            let chosen = match sent.block_task().await.map(|response| response.outcome) {
                Ok(acp::RequestPermissionOutcome::Selected(chosen)) => chosen.option_id.to_string(),
                _ => String::new(),
            };
            let decision = CHOICES.iter().find(|choice| choice.0 == chosen).map_or(Decision::Deny, |choice| choice.2);
            // It may have been decided elsewhere meanwhile.
            attain.send(&id, Input::Decide { request, decision }).await.ok();
        });
        question
    }

    fn notify(&self, updates: impl IntoIterator<Item = SessionUpdate>) {
        for update in updates {
            // With the editor gone, the process is about to end.
            self.link.send_notification(acp::SessionNotification::new(self.id.0.clone(), update)).ok();
        }
    }
}

fn commands() -> SessionUpdate {
    let commands = COMMANDS.iter().map(|command| {
        let hint = (!command.arguments.is_empty()).then(|| acp::UnstructuredCommandInput::new(command.arguments));
        acp::AvailableCommand::new(command.name, command.description)
            .input(hint.map(acp::AvailableCommandInput::Unstructured))
    });
    SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands.collect()))
}

pub(crate) fn refusal(error: Error) -> agent_client_protocol::Error {
    let code = if matches!(error, Error::Usage(_)) { ErrorCode::INVALID_PARAMS } else { ErrorCode::INTERNAL_ERROR };
    agent_client_protocol::Error::new(code, error.to_string())
}
