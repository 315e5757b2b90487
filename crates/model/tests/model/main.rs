//! The client against scripted providers.

mod budgets;
mod catalog;
mod failures;
mod history;
mod streams;
mod structured;

use std::sync::Arc;

use async_trait::async_trait;
use attain_config::{Dirs, Env};
use attain_model::{Catalog, Memo, Meter, Model, ModelError, Request, Response};
use attain_protocol::*;
use attain_testkit::{KEY, Provider};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// One for each API and each set of habits.
const MODELS: [&str; 6] = [
    "anthropic:claude-sonnet-5-6",
    "openai:gpt-6.2-sol",
    "openrouter:anthropic/claude-sonnet-5.6",
    "deepseek:deepseek-flash",
    "gemini:gemini-3.8-flash",
    "llamacpp:scripted",
];

/// A meter that grants what it is asked for, up to `output`, and records all that it is told.
#[derive(Default)]
struct Ledger {
    output: Option<u64>,
    estimates: Mutex<Vec<Estimate>>,
    spends: Mutex<Vec<Spend>>,
    waits: Mutex<Vec<Wait>>,
    deltas: Mutex<Vec<Delta>>,
}

#[async_trait]
impl Meter for Ledger {
    async fn reserve(&self, estimate: Estimate) -> Result<Reservation, ModelError> {
        let output = self.output.unwrap_or(estimate.max_output);
        if output == 0 {
            return Err(ModelError::OutOfBudget(Shortfall {
                budget: Budget::Tokens,
                reason: "Nothing is left.".into(),
            }));
        }
        let mut estimates = self.estimates.lock();
        estimates.push(estimate.clone());
        let Estimate { purpose, model, prompt, .. } = estimate;
        Ok(Reservation { request: estimates.len() as u64, purpose, model, prompt, output, cost_usd: None })
    }

    fn settle(&self, spend: Spend) {
        self.spends.lock().push(spend);
    }

    fn waiting(&self, wait: Wait) {
        self.waits.lock().push(wait);
    }
}

fn catalog(config: Value, env: impl IntoIterator<Item = (String, String)>) -> Catalog {
    let dirs = Dirs { config: "/config".into(), data: "/data".into() };
    Catalog::new(Arc::new(serde_json::from_value(config).unwrap()), Arc::new(Env::from_iter(env)), &dirs)
}

/// The provider's addresses, with only these keys.
fn env_with_keys(provider: &Provider, names: &[&str]) -> Vec<(String, String)> {
    let addresses = provider.env().into_iter().filter(|(name, _)| !name.ends_with("_KEY"));
    addresses.chain(names.iter().map(|name| (format!("{name}_API_KEY"), KEY.into()))).collect()
}

fn full_catalog(provider: &Provider, config: Value) -> Catalog {
    catalog(config, env_with_keys(provider, &["ANTHROPIC", "OPENAI", "OPENROUTER", "DEEPSEEK", "GEMINI"]))
}

/// A conversation with one model.
struct Talk {
    model: Model,
    briefing: Briefing,
    messages: Vec<Arc<Message>>,
    memo: Memo,
    ledger: Ledger,
}

impl Talk {
    async fn new(provider: &Provider, model: &str) -> Self {
        Self::with(full_catalog(provider, json!({})).model(model).await.unwrap())
    }

    fn with(model: Model) -> Self {
        let parameters =
            json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]});
        let tools = vec![ToolSpec { name: "shell".into(), description: "Runs a command.".into(), parameters }];
        let briefing = Briefing { system: "You are a coding agent.".into(), tools };
        let mut talk = Self { model, briefing, messages: Vec::new(), memo: Memo::default(), ledger: Ledger::default() };
        talk.say("Make the tests pass.");
        talk
    }

    fn push(&mut self, message: Message) {
        self.messages.push(Arc::new(message));
    }

    fn say(&mut self, text: &str) {
        self.push(Message::User(Prompt::new(Source::User, text)));
    }

    fn request(&self) -> Request<'_> {
        Request {
            memo: Some(&self.memo),
            ..Request::new(Purpose::Agent, &self.briefing, &self.messages, "conversation-1")
        }
    }

    async fn send(&self, request: Request<'_>) -> Result<Response, ModelError> {
        self.model.send(request, &self.ledger, &|delta| self.ledger.deltas.lock().push(delta)).await
    }

    async fn failure(&self) -> String {
        self.send(self.request()).await.unwrap_err().to_string()
    }

    /// Sends the history, and adds the reply and a result for each call.
    async fn step(&mut self) -> Response {
        let response = self.send(self.request()).await.unwrap();
        self.push(Message::Assistant(response.reply.clone()));
        for call in &response.reply.calls {
            self.push(Message::Tool(result(&call.id, "exit 0")));
        }
        response
    }
}

fn result(call: &str, text: &str) -> ToolResult {
    ToolResult { call: call.into(), text: text.into(), ..ToolResult::default() }
}

fn picture(call: &str) -> Message {
    let image = Some(Image { media_type: "image/png".into(), base64: "AAAA".repeat(500) });
    Message::Tool(ToolResult { image, ..result(call, "a.png") })
}

fn calling(id: &str, name: &str, arguments: &str) -> Message {
    let calls = vec![ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }];
    Message::Assistant(Reply { calls, ..Reply::default() })
}
