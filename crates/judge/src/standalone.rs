//! Questions that are asked outside the session's conversation.

use std::sync::Arc;

use attain_agent::{Agent, Host, consult};
use attain_model::{Finish, Model, ModelError, Patience, Request, Response, Structured};
use attain_protocol::text::{fill, paragraphs};
use attain_protocol::{Briefing, GoalSpec, Judgement, Message, Needs, NoAnswer, Prompt, Purpose, RunEnd, Source};
use serde_json::{Map, Value};

use crate::redact::Redactor;
use crate::{Case, case, transcript, verdict};

const MAX_TRANSCRIPT_CHARS: usize = 60_000;
const MIN_TRANSCRIPT_CHARS: usize = 1_000;
/// Logs and code take about this many characters a token, at worst.
const CHARS_PER_TOKEN: u64 = 2;

pub struct Standalone {
    pub voice: Voice,
    pub host: Arc<dyn Host>,
    pub redactor: Redactor,
}

/// Who answers.
pub enum Voice {
    Model {
        model: Model,
        max_output: u64,
        extra: Map<String, Value>,
    },
    /// A new conversation with an outside agent that may use no tool.
    Agent(Arc<dyn Agent>),
}

/// Why a question got no text back.
enum Unheard {
    TooLong(String),
    Other(NoAnswer),
}

impl Standalone {
    pub async fn judge(&self, messages: &[Arc<Message>], case: &Case) -> Result<Judgement, NoAnswer> {
        let question = case.question("The transcript ends here. Judge the work in it.");
        let question = self.redactor.redact(&question);
        let mut room = self.room_beside(&question);
        loop {
            let text = paragraphs([&*transcript::render(messages, room, &self.redactor), &question]);
            match self.ask(Purpose::Judge, text).await {
                Ok(answer) => return Ok(verdict::judgement(&answer)?),
                // A smaller request may fit the budget as well as the window.
                Err(Unheard::TooLong(_) | Unheard::Other(NoAnswer::OutOfBudget(_))) if room > MIN_TRANSCRIPT_CHARS => {
                    room = (room / 2).max(MIN_TRANSCRIPT_CHARS);
                }
                Err(unheard) => return Err(unheard.into()),
            }
        }
    }

    /// It shows the goal alone, so the agent cannot sway it.
    pub async fn scope(&self, spec: &GoalSpec) -> Result<Needs, NoAnswer> {
        let question = fill(include_str!("../prompts/scope.md"), &[("goal", &self.redactor.redact(&case::goal(spec)))]);
        Ok(verdict::needs(&self.ask(Purpose::Scope, question).await?)?)
    }

    fn room_beside(&self, question: &str) -> usize {
        let Voice::Model { model, max_output, .. } = &self.voice else { return MAX_TRANSCRIPT_CHARS };
        let Some(window) = model.context() else { return MAX_TRANSCRIPT_CHARS };
        let room = window.saturating_sub(*max_output.min(&(window / 4))).saturating_mul(CHARS_PER_TOKEN);
        (room as usize).saturating_sub(question.len()).clamp(MIN_TRANSCRIPT_CHARS, MAX_TRANSCRIPT_CHARS)
    }

    async fn ask(&self, purpose: Purpose, text: String) -> Result<String, Unheard> {
        let system = include_str!("../prompts/standalone.md").trim_end();
        let (model, max_output, extra) = match &self.voice {
            Voice::Model { model, max_output, extra } => (model, max_output, extra),
            Voice::Agent(agent) => {
                let answer = consult(&**agent, self.host.clone(), paragraphs([system, &text])).await;
                return answer.map_err(|end| Unheard::Other(no_answer(end)));
            }
        };
        let schemas: Value =
            serde_json::from_str(include_str!("../prompts/schemas.json")).expect("the file is valid; tests read it");
        let briefing = Briefing { system: system.to_owned(), tools: Vec::new() };
        let (messages, id) =
            ([Arc::new(Message::User(Prompt::new(Source::Attain, text)))], self.host.conversation().id);
        let request = Request {
            max_output: Some(*max_output),
            structured: Some(Structured { schema: &schemas[purpose.to_string()], extra }),
            patience: Patience::ThreeTries,
            ..Request::new(purpose, &briefing, &messages, &id)
        };
        match model.send(request, &*self.host, &|_| {}).await {
            Err(ModelError::Overflow(cause)) => Err(Unheard::TooLong(cause)),
            answer => text_of(answer).map_err(Unheard::Other),
        }
    }
}

impl From<Unheard> for NoAnswer {
    fn from(unheard: Unheard) -> Self {
        match unheard {
            Unheard::TooLong(cause) => Self::Failed(format!("the goal alone does not fit its window. {cause}")),
            Unheard::Other(why) => why,
        }
    }
}

impl From<verdict::Malformed> for NoAnswer {
    fn from(malformed: verdict::Malformed) -> Self {
        Self::Malformed(malformed.to_string())
    }
}

pub(crate) fn text_of(answer: Result<Response, ModelError>) -> Result<String, NoAnswer> {
    let malformed = |why: &str| Err(NoAnswer::Malformed(why.to_owned()));
    match answer {
        Ok(Response { finish: Finish::Length, .. }) => malformed("it was cut off at the output limit"),
        Ok(Response { reply, .. }) if !reply.calls.is_empty() => malformed("it called a tool"),
        Ok(Response { reply, .. }) => Ok(reply.text),
        Err(ModelError::Overflow(_)) => malformed("the question did not fit in the window"),
        Err(ModelError::OutOfBudget(shortfall)) => Err(NoAnswer::OutOfBudget(shortfall)),
        Err(ModelError::Failed(cause)) => Err(NoAnswer::Failed(cause)),
    }
}

pub(crate) fn no_answer(end: RunEnd) -> NoAnswer {
    match end {
        RunEnd::OutOfBudget(shortfall) => NoAnswer::OutOfBudget(shortfall),
        RunEnd::Failed(cause) => NoAnswer::Failed(cause),
        RunEnd::Finished | RunEnd::Spinning | RunEnd::Interrupted => {
            NoAnswer::Malformed("it never came to an answer".into())
        }
    }
}
