//! One prompt: what the agent sends until it answers, recorded as the built-in agent's work would be.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use attain_config::Measure;
use attain_protocol::{Basis, Decision, Delta, Event, Purpose, Reply, RunEnd, Spend, ToolResult, ToolStatus, Usage};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Setup;
use super::call::Call;
use super::link::Link;
use super::refusal::Refusal;
use super::wire::Incoming;
use crate::{Flow, Host};

/// How long a cancelled agent has to answer before it is killed.
const GRACE: Duration = Duration::from_secs(5);
/// Longer text is recorded in parts, so that an agent which never stops talking counts as spinning.
const MAX_REPLY_BYTES: usize = 256 << 10;
const MAX_OPEN_CALLS: usize = 256;

pub(super) struct Turn {
    setup: Arc<Setup>,
    pub(super) host: Arc<dyn Host>,
    request: u64,
    reply: Reply,
    open: Vec<Call>,
    ended: HashSet<String>,
    /// The request for permission that the user is being asked about.
    asking: Option<Value>,
    /// Codex answers a failed prompt like any other, and tells only in an update.
    has_failed: bool,
    /// Some agents cancel their run when a request for permission is refused.
    was_denied: bool,
    /// When the agent last said or did something. A status or a count of usage is neither.
    progressed: Instant,
    pub(super) reported: Vec<Measure>,
}

pub(super) enum Ending {
    Answered(Result<(), Refusal>),
    /// The prompt is still open, at a point where no call is, and a message from the user waits.
    UserWaits,
}

impl Turn {
    pub(super) fn begin(setup: &Arc<Setup>, host: &Arc<dyn Host>, link: &mut Link, text: &str) -> Self {
        let params = json!({"sessionId": link.session, "prompt": [{"type": "text", "text": text}]});
        Self {
            setup: setup.clone(),
            host: host.clone(),
            request: link.wire.request("session/prompt", params),
            reply: Reply::default(),
            open: Vec::new(),
            ended: HashSet::new(),
            asking: None,
            has_failed: false,
            was_denied: false,
            progressed: Instant::now(),
            reported: Vec::new(),
        }
    }

    /// After anything but [`Ending::Answered`], the prompt must be cancelled.
    pub(super) async fn follow(&mut self, link: &mut Link) -> Result<Ending, RunEnd> {
        loop {
            let incoming = link.wire.next(self.progressed, self.setup.profile.silence).await;
            match incoming.map_err(|broken| link.fail(&self.setup, &broken)) {
                Err(end) => return self.finish().and(Err(end)),
                Ok(Incoming::Answer { id, result }) if id == self.request => {
                    if result.is_ok() {
                        self.introduce(link)?;
                    }
                    return self.conclude(result).map(Ending::Answered);
                }
                Ok(Incoming::Update { session, update }) if session == link.session => {
                    let steps = self.ended.len();
                    self.count(link, &update)?;
                    self.show(link, &update)?;
                    let is_safe_point = self.open.iter().all(|call| call.started.is_none());
                    match self.host.flow() {
                        Flow::Spinning => return self.finish().and(Err(RunEnd::Spinning)),
                        _ if self.ended.len() == steps => {}
                        _ if let Err(shortfall) = self.host.budgets() => return Err(RunEnd::OutOfBudget(shortfall)),
                        Flow::UserWaits if is_safe_point => return self.finish().map(|()| Ending::UserWaits),
                        Flow::UserWaits | Flow::Continue => {}
                    }
                }
                Ok(Incoming::Permission { id, params }) => self.decide(link, id, &params).await,
                Ok(Incoming::Answer { .. } | Incoming::Update { .. }) => {}
            }
        }
    }

    /// Only spend is recorded from here on, since the run may have ended. Tells whether the agent obeyed.
    pub(super) async fn cancel(mut self, link: &mut Link) -> bool {
        link.wire.notify("session/cancel", json!({"sessionId": link.session}));
        if let Some(id) = self.asking.take() {
            link.wire.choose(id, None);
        }
        let since = Instant::now();
        let answered = async {
            loop {
                match link.wire.next(since, GRACE).await.ok()? {
                    Incoming::Answer { id, result } if id == self.request => {
                        return self.count_tokens(&result.unwrap_or_default()["usage"]).ok();
                    }
                    Incoming::Update { session, update } if session == link.session => {
                        self.count(link, &update).ok()?
                    }
                    Incoming::Permission { id, .. } => link.wire.choose(id, None),
                    Incoming::Answer { .. } | Incoming::Update { .. } => {}
                }
            }
        };
        answered.await.is_some()
    }

    fn conclude(&mut self, answer: Result<Value, Refusal>) -> Result<Result<(), Refusal>, RunEnd> {
        if let Ok(answer) = &answer {
            self.count_tokens(&answer["usage"])?;
            if self.reported.is_empty() {
                // What is not known must not pass for free.
                self.record_spend(Usage::default(), None)?;
            }
        }
        let answer = answer.and_then(|answer| match answer["stopReason"].as_str() {
            Some("refusal") => Err(Refusal::saying("Its model refused to go on.")),
            Some("cancelled") if !self.was_denied => Err(Refusal::saying("It cancelled its run unasked.")),
            _ => Ok(()),
        });
        let last_paragraph = self.reply.text.trim().rsplit("\n\n").next().unwrap_or_default();
        let refusal = answer.err().or_else(|| self.has_failed.then(|| Refusal::saying(last_paragraph)));
        // Agents say their error too, which makes it no reply.
        if refusal.as_ref().is_some_and(|refusal| refusal.text().contains(self.reply.text.trim())) {
            self.reply = Reply::default();
            self.host.delta(Delta::Restart);
        }
        self.finish()?;
        Ok(refusal.map_or(Ok(()), Err))
    }

    /// A conversation is worth reopening only once the agent has shown that it got the first prompt.
    fn introduce(&self, link: &mut Link) -> Result<(), RunEnd> {
        if std::mem::take(&mut link.is_new) {
            self.host.record(Event::AgentSessionOpened { id: link.session.clone() })?;
        }
        Ok(())
    }

    fn show(&mut self, link: &mut Link, update: &Value) -> Result<(), RunEnd> {
        let text = update["content"]["text"].as_str().unwrap_or_default();
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => {
                self.reply.text += text;
                self.host.delta(Delta::Text(text.into()));
            }
            "agent_thought_chunk" => {
                self.reply.thinking += text;
                self.host.delta(Delta::Thinking(text.into()));
            }
            "tool_call" | "tool_call_update" => self.advance(update)?,
            _ => {
                if let Some(status) = update["_meta"]["codex"]["threadStatus"]["type"].as_str() {
                    self.has_failed = status == "systemError";
                }
                return Ok(());
            }
        }
        self.progressed = Instant::now();
        if self.reply.text.len() + self.reply.thinking.len() > MAX_REPLY_BYTES {
            self.host.record(Event::Replied(std::mem::take(&mut self.reply)))?;
        }
        self.introduce(link)
    }

    /// The place of the open call that this update is about, with the update merged in.
    fn merge(&mut self, update: &Value) -> Option<usize> {
        let id = update["toolCallId"].as_str()?;
        let at = self.open.iter().position(|call| call.id == id).or_else(|| {
            let is_late = update["sessionUpdate"] == "tool_call_update" && self.ended.contains(id);
            (!is_late && self.open.len() < MAX_OPEN_CALLS).then(|| {
                self.open.push(Call::new(id));
                self.open.len() - 1
            })
        })?;
        self.open[at].merge(update);
        Some(at)
    }

    fn advance(&mut self, update: &Value) -> Result<(), RunEnd> {
        let Some(at) = self.merge(update) else { return Ok(()) };
        let call = &mut self.open[at];
        if call.started.is_none() && call.is_known() {
            call.started = Some(Instant::now());
            let reply = Reply { calls: vec![call.describe()], ..std::mem::take(&mut self.reply) };
            self.host.record(Event::Replied(reply))?;
            self.host.record(Event::ToolStarted(call.describe()))?;
        }
        if call.has_ended() {
            self.host.record(Event::ToolEnded(call.result(&self.setup.bench)))?;
            self.ended.insert(self.open.remove(at).id);
        }
        Ok(())
    }

    /// Records what is left: calls that never ended, such as a server's, and the last reply.
    fn finish(&mut self) -> Result<(), RunEnd> {
        for call in self.open.drain(..).filter(|call| call.started.is_some()) {
            let result = call.result(&self.setup.bench);
            let text = format!("{}\n[it had not ended when the agent stopped]", result.text).trim_start().to_owned();
            self.host.record(Event::ToolEnded(ToolResult { text, status: ToolStatus::Failed, ..result }))?;
        }
        let reply = std::mem::take(&mut self.reply);
        if reply == Reply::default() { Ok(()) } else { self.host.record(Event::Replied(reply)) }
    }

    async fn decide(&mut self, link: &Link, id: Value, params: &Value) {
        let call = self.merge(&params["toolCall"]).map(|at| self.open[at].describe()).unwrap_or_default();
        let action = format!("{} {} (asked by {})", call.name, call.subject(), self.setup.profile.name);
        self.asking = Some(id.clone());
        let is_allowed = self.setup.purpose != Purpose::Judge && self.host.approve(&action).await != Decision::Deny;
        (self.asking, self.progressed) = (None, Instant::now());
        self.was_denied |= !is_allowed;
        // An agent writes "always" into its settings, where it would outlast this session.
        let kinds = if is_allowed { ["allow_once", "allow_always"] } else { ["reject_once", "reject_always"] };
        let option = |kind: &&str| params["options"].as_array()?.iter().find(|option| option["kind"] == *kind);
        link.wire.choose(id, kinds.iter().find_map(option));
    }

    fn count(&mut self, link: &mut Link, update: &Value) -> Result<(), RunEnd> {
        // Qwen Code reports each request here, and nothing at the end.
        self.count_tokens(&update["_meta"]["usage"])?;
        let cost = &update["cost"];
        // Nothing is what an agent reports for a model whose price it does not know.
        let Some(total) = cost["amount"].as_f64().filter(|total| cost["currency"] == "USD" && *total > 0.0) else {
            return Ok(());
        };
        // The amount is the conversation's total. One that fell has started again from zero.
        let before = std::mem::replace(&mut link.cost_usd, total);
        self.spend(Measure::Cost, Usage::default(), Some(if total < before { total } else { total - before }))
    }

    fn count_tokens(&mut self, usage: &Value) -> Result<(), RunEnd> {
        let count = |name: &str| usage[name].as_u64();
        let is_trusted = self.setup.profile.reports.contains(&Measure::Tokens);
        let Some(total) = count("totalTokens").filter(|total| is_trusted && *total > 0) else {
            return Ok(());
        };
        // Agents differ on whether `inputTokens` includes the cache.
        let output = count("outputTokens").unwrap_or_default().min(total);
        let (cache_read, cache_write) = (count("cachedReadTokens"), count("cachedWriteTokens"));
        // Its cost comes in a report of its own.
        let cost_usd = self.setup.profile.reports.contains(&Measure::Cost).then_some(0.0);
        self.spend(Measure::Tokens, Usage { prompt: total - output, cache_read, cache_write, output }, cost_usd)
    }

    fn spend(&mut self, measure: Measure, usage: Usage, cost_usd: Option<f64>) -> Result<(), RunEnd> {
        if !self.reported.contains(&measure) {
            self.reported.push(measure);
        }
        if usage.tokens() == 0 && cost_usd.unwrap_or_default() == 0.0 {
            return Ok(());
        }
        self.record_spend(usage, cost_usd)
    }

    fn record_spend(&self, usage: Usage, cost_usd: Option<f64>) -> Result<(), RunEnd> {
        let (purpose, model) = (self.setup.purpose, format!("agent:{}", self.setup.profile.name));
        let basis = Basis::Reported;
        self.host.record(Event::Spent(Spend { request: 0, purpose, model, usage, cost_usd, saved_usd: 0.0, basis }))
    }
}
