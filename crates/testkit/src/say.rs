//! What the provider answers to one request.

use serde_json::{Value, json};
use tokio::sync::watch;

#[derive(Clone, Debug, Default)]
pub struct Say {
    pub(crate) thinking: String,
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) stop: Stop,
    pub(crate) delivery: Delivery,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) gate: Option<Gate>,
    pub(crate) cost: Option<f64>,
    pub(crate) hides_usage: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub id: Option<String>,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stop {
    #[default]
    Done,
    Length,
    Refusal,
    Pause,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Delivery {
    #[default]
    Whole,
    /// The connection closes before the last events.
    Cut,
    /// The last events never come.
    Stalled,
    Status(u16, Value),
    Events(Vec<Value>),
}

impl Say {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    pub fn shell(command: impl Into<String>) -> Self {
        Self::tool("shell", json!({"command": command.into()}))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::tool("write", json!({"path": path, "content": content}))
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::raw_call(name, &arguments.to_string())
    }

    /// A call whose arguments need not be JSON.
    pub fn raw_call(name: &str, arguments: &str) -> Self {
        Self { calls: vec![Call { id: None, name: name.into(), arguments: arguments.into() }], ..Self::default() }
    }

    /// Adds the other's text and calls to the same reply: `Say::shell("a").and(Say::shell("b"))`.
    pub fn and(mut self, other: Self) -> Self {
        self.text += &other.text;
        self.calls.extend(other.calls);
        self
    }

    /// Gives every call so far this id.
    pub fn id(mut self, id: &str) -> Self {
        self.calls.iter_mut().for_each(|call| call.id = Some(id.into()));
        self
    }

    pub fn thinking(self, thinking: &str) -> Self {
        Self { thinking: thinking.into(), ..self }
    }

    /// `met`, `not_met`, `blocked` or `impossible`.
    pub fn verdict(verdict: &str, reason: &str) -> Self {
        Self::json(json!({"reason": reason, "verdict": verdict}))
    }

    pub fn confirm(self, command: &str) -> Self {
        self.with_field("confirm", command.into())
    }

    /// The subgoals that a verdict leaves open.
    pub fn open(self, subgoals: &[u32]) -> Self {
        self.with_field("open", subgoals.into())
    }

    fn with_field(self, name: &str, value: Value) -> Self {
        let mut object: Value = serde_json::from_str(&self.text).expect("a verdict to add to");
        object[name] = value;
        Self { text: object.to_string(), ..self }
    }

    /// The answer to a scope question: `command`, `work` or `reply`.
    pub fn needs(what: &str) -> Self {
        Self::json(json!({"needs": what}))
    }

    pub fn refusal(text: &str) -> Self {
        Self { stop: Stop::Refusal, ..Self::text(text) }
    }

    /// Ends as if the output limit had been reached.
    pub fn out_of_room(self) -> Self {
        Self { stop: Stop::Length, ..self }
    }

    /// Ends in Anthropic's `pause_turn`.
    pub fn paused(self) -> Self {
        Self { stop: Stop::Pause, ..self }
    }

    pub fn status(status: u16) -> Self {
        Self::error(status, "api_error", "scripted failure")
    }

    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        Self::body(status, json!({"type": "error", "error": {"type": kind, "code": kind, "message": message}}))
    }

    /// This JSON in place of a stream.
    pub fn body(status: u16, body: Value) -> Self {
        Self { delivery: Delivery::Status(status, body), ..Self::default() }
    }

    /// The error for a prompt that does not fit.
    pub fn overflow() -> Self {
        Self::error(400, "context_length_exceeded", "prompt is too long")
    }

    /// A stream of exactly these events.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self { delivery: Delivery::Events(events.into_iter().collect()), ..Self::default() }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Some text, and then the connection closes.
    pub fn cut() -> Self {
        Self { delivery: Delivery::Cut, ..Self::text("This reply breaks off") }
    }

    /// Some text, and then nothing.
    pub fn stall() -> Self {
        Self::text("This reply never ends").stalled()
    }

    /// This text, and then nothing.
    pub fn stalled(self) -> Self {
        Self { delivery: Delivery::Stalled, ..self }
    }

    /// No answer at all.
    pub fn hang() -> Self {
        Self::default().after(&Gate::new())
    }

    /// Holds the answer back until the gate opens.
    pub fn after(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Reports a cost in dollars, as OpenRouter does.
    pub fn cost(self, dollars: f64) -> Self {
        Self { cost: Some(dollars), ..self }
    }

    pub fn without_usage(self) -> Self {
        Self { hides_usage: true, ..self }
    }
}

/// Shut until a test opens it.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(crate) async fn opened(&self) {
        self.0.subscribe().wait_for(|is_open| *is_open).await.expect("the gate itself is a sender");
    }
}
