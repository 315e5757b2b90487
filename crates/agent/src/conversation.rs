//! The history that an agent sees: a fold over events.

use std::sync::Arc;

use attain_model::{BYTES_PER_TOKEN, Measured, Memo, Request, forget_reasoning};
use attain_protocol::text::one_line;
use attain_protocol::{
    Briefing, Context, Event, Message, Prompt, Purpose, Reply, Source, Timestamp, ToolCall, ToolResult, ToolStatus,
};

/// Between one fold or summary and the next it only grows, so each request extends the one before. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub struct Conversation {
    /// Names the conversation to providers, which keep its cache in one place.
    pub id: Arc<str>,
    briefing: Option<Arc<Briefing>>,
    messages: Arc<Vec<Arc<Message>>>,
    memo: Arc<Memo>,
    /// The messages before this one are folded already.
    folded: usize,
    /// Where the last run begins.
    run_start: usize,
    /// Calls with no result yet, and whether each has started.
    unanswered: Vec<(String, Started)>,
    measured: Option<(Measured, Timestamp)>,
    /// The bytes that folding took out since the measurement.
    shed: u64,
    agent_session: Option<String>,
    agent_cost_usd: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Started {
    Yes,
    No,
}

impl Conversation {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub fn messages(&self) -> &[Arc<Message>] {
        &self.messages
    }

    /// How many messages the last run has.
    pub fn run_length(&self) -> usize {
        self.messages.len() - self.run_start
    }

    /// The prompts that began the last run.
    pub fn run_prompts(&self) -> impl Iterator<Item = &Prompt> {
        let run = self.messages[self.run_start..].iter();
        run.map_while(|message| if let Message::User(prompt) = &**message { Some(prompt) } else { None })
    }

    pub(crate) fn before_run(&self) -> &[Arc<Message>] {
        &self.messages[..self.run_start]
    }

    /// The text of the last run's last reply.
    pub fn last_reply(&self) -> &str {
        let mut run = self.messages[self.run_start..].iter().rev();
        run.find_map(|message| if let Message::Assistant(reply) = &**message { Some(&*reply.text) } else { None })
            .unwrap_or_default()
    }

    /// An outside agent's own name for this conversation. It is `None` where that agent must start a new one.
    pub(crate) fn agent_session(&self) -> Option<&str> {
        self.agent_session.as_deref()
    }

    /// What that conversation has cost. Its agent reports a running total.
    pub(crate) fn agent_cost_usd(&self) -> f64 {
        self.agent_cost_usd
    }

    /// The size of the last request, and when it was sent.
    pub fn last_request(&self) -> Option<(u64, Timestamp)> {
        self.measured.filter(|_| self.shed == 0).map(|(measured, sent)| (measured.tokens, sent))
    }

    /// The request that carries this history. `None` until the built-in agent has begun it.
    pub fn request(&self, purpose: Purpose) -> Option<Request<'_>> {
        let request = Request::new(purpose, self.briefing.as_ref()?, &self.messages, &self.id);
        Some(Request { measured: self.measured.map(|(measured, _)| measured), memo: Some(&self.memo), ..request })
    }

    /// A guess, not a bound.
    pub(crate) fn tokens(&self) -> u64 {
        let (known, counted) = match self.measured {
            Some((measured, _)) => {
                (measured.tokens.saturating_sub(self.shed / (BYTES_PER_TOKEN + 1)), measured.messages)
            }
            None => (self.briefing_tokens(), 0),
        };
        known + self.messages[counted..].iter().map(|message| bytes(message)).sum::<u64>() / BYTES_PER_TOKEN
    }

    pub(crate) fn briefing_tokens(&self) -> u64 {
        let tools = |briefing: &Briefing| serde_json::to_vec(&briefing.tools).map_or(0, |json| json.len());
        self.briefing.as_ref().map_or(0, |briefing| (briefing.system.len() + tools(briefing)) as u64 / BYTES_PER_TOKEN)
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Briefed(briefing) => {
                (self.briefing, self.measured) = (Some(Arc::new(briefing.clone())), None);
                self.fold(0);
            }
            Event::AgentSessionOpened { id } => (self.agent_session, self.agent_cost_usd) = (Some(id.clone()), 0.0),
            Event::Spent(spend) if spend.purpose == Purpose::Agent => {
                self.agent_cost_usd += spend.cost_usd.unwrap_or_default();
            }
            Event::ConversationCleared => *self = Self::new(&self.id),
            Event::RunStarted { prompts, context } => {
                if *context == Context::Fresh {
                    *self = Self { briefing: self.briefing.take(), ..Self::new(&self.id) };
                }
                self.run_start = self.messages.len();
                self.extend(prompts.iter().cloned().map(Message::User));
            }
            Event::Steered { prompts } => self.extend(prompts.iter().cloned().map(Message::User)),
            Event::Measured { tokens, sent } => {
                self.measured = Some((Measured { messages: self.messages.len(), tokens: *tokens }, *sent));
                self.shed = 0;
            }
            Event::SettingsChanged { .. } => self.measured = None,
            Event::Replied(reply) => {
                self.unanswered.extend(reply.calls.iter().map(|call| (call.id.clone(), Started::No)));
                self.extend([Message::Assistant(reply.clone())]);
            }
            Event::ToolStarted(call) => self.start(call),
            Event::ToolEnded(result) => {
                self.unanswered.retain(|(id, _)| *id != result.call);
                self.extend([Message::Tool(result.clone())]);
            }
            Event::RunEnded { .. } => self.answer_what_was_cut_off(),
            Event::Folded => self.fold(self.run_start),
            Event::Summarised { summary, kept } => {
                let kept = self.messages[self.messages.len().saturating_sub(*kept)..].iter().cloned();
                let summary = Arc::new(Message::User(Prompt::new(Source::Attain, summary)));
                self.messages = Arc::new(std::iter::once(summary).chain(kept).collect());
                (self.run_start, self.folded, self.measured) = (0, 0, None);
                self.fold(0);
            }
            _ => {}
        }
    }

    /// An outside agent keeps its own history, which an undo cannot shorten.
    pub fn forget_agent_session(&mut self) {
        self.agent_session = None;
    }

    fn extend(&mut self, messages: impl IntoIterator<Item = Message>) {
        Arc::make_mut(&mut self.messages).extend(messages.into_iter().map(Arc::new));
    }

    fn start(&mut self, call: &ToolCall) {
        match self.unanswered.iter_mut().find(|(id, _)| *id == call.id) {
            Some((_, started)) => *started = Started::Yes,
            // An outside agent announces a call with no reply around it.
            None => {
                self.unanswered.push((call.id.clone(), Started::Yes));
                self.extend([Message::Assistant(Reply { calls: vec![call.clone()], ..Reply::default() })]);
            }
        }
    }

    /// Providers refuse a history in which a call has no result.
    fn answer_what_was_cut_off(&mut self) {
        for (call, started) in std::mem::take(&mut self.unanswered) {
            let text = match started {
                Started::Yes => include_str!("../prompts/cut_off_call.md").trim_end(),
                Started::No => "Not run: the run was interrupted before this call.",
            };
            self.extend([Message::Tool(ToolResult {
                call,
                text: text.into(),
                status: ToolStatus::Failed,
                ..ToolResult::default()
            })]);
        }
    }

    /// Makes stubs of the results before `end`.
    fn fold(&mut self, end: usize) {
        for (index, message) in Arc::make_mut(&mut self.messages).iter_mut().enumerate().skip(self.folded) {
            match &**message {
                Message::Tool(result) if index < end => {
                    let Some(stub) = stub(result) else { continue };
                    self.shed += result.text.len().saturating_sub(stub.text.len()) as u64;
                    *message = Arc::new(Message::Tool(stub));
                }
                // Reasoning is bound to the history before it, which has just changed.
                Message::Assistant(_) => {
                    if let Message::Assistant(reply) = Arc::make_mut(message) {
                        forget_reasoning(reply);
                    }
                }
                Message::Tool(_) | Message::User(_) => {}
            }
        }
        self.folded = self.folded.max(end);
    }
}

/// `None` where the result is as short as its stub already.
fn stub(result: &ToolResult) -> Option<ToolResult> {
    const MARK: &str = "[Folded";
    if result.text.starts_with(MARK) {
        return None;
    }
    let exit = result.exit.map(|code| format!("; exit {code}")).unwrap_or_default();
    let rest = result.log.as_ref().map_or("call again to see it".to_owned(), |log| format!("all in {}", log.display()));
    let is_output = |line: &&str| !line.trim().is_empty() && !line.starts_with("[exit");
    let last_line = one_line(result.text.lines().rfind(is_output).unwrap_or_default(), 80);
    let text = format!("{MARK}{exit}; {rest}] {last_line}");
    (text.len() < result.text.len() || result.image.is_some()).then(|| ToolResult {
        call: result.call.clone(),
        text,
        log: None,
        image: None,
        ..*result
    })
}

pub(crate) fn bytes(message: &Message) -> u64 {
    let bytes = match message {
        Message::User(prompt) => prompt.text.len(),
        Message::Assistant(reply) => {
            reply.text.len() + reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>()
        }
        Message::Tool(result) => result.text.len(),
    };
    bytes as u64
}
