//! A running adapter, and the conversation that is open in it.

use std::time::Duration;

use attain_exec::Command;
use attain_protocol::{Approval, Purpose, RunEnd};
use serde_json::{Value, json};

use super::Setup;
use super::refusal::Refusal;
use super::wire::{Broken, Wire};
use crate::Conversation;
use crate::message::Memory;

const PROTOCOL_VERSION: u64 = 1;
const SETUP_PATIENCE: Duration = Duration::from_mins(2);

/// Agents' names for the mode with no prompts and no sandbox of their own. Theirs could not start inside attain's.
/// Claude Code has none for root; its `default` at least leaves each decision to attain.
const OPEN_MODES: [&str; 5] = ["bypassPermissions", "agent-full-access", "full-access", "yolo", "default"];
/// And for the mode that asks the most.
const ASKING_MODES: [&str; 2] = ["read-only", "default"];

pub(super) struct Link {
    pub(super) wire: Wire,
    /// The answer to `initialize`.
    hello: Value,
    /// Empty until one is open.
    pub(super) session: String,
    /// The session's log does not name this conversation yet.
    pub(super) is_new: bool,
    /// What the conversation has cost so far, by the agent's account.
    pub(super) cost_usd: f64,
    pub(super) is_broken: bool,
}

impl Link {
    /// Makes `kept`, or a new process, ready for this conversation's next prompt.
    pub(super) async fn ready(
        kept: Option<Self>,
        setup: &Setup,
        conversation: &Conversation,
    ) -> Result<(Self, Memory), RunEnd> {
        let mut kept = kept.and_then(|mut link| (!link.wire.has_exited()).then_some(link));
        if let Some(link) = kept.take_if(|link| conversation.agent_session() == Some(&link.session)) {
            return Ok((link, Memory::Kept));
        }
        let emptied = if let Some(link) = kept { link.close(setup).await } else { None };
        let mut link = if let Some(link) = emptied { link } else { Self::start(setup).await? };
        let (opened, memory) = match link.reopen(setup, conversation).await? {
            Some(opened) => (opened, Memory::Kept),
            None => (link.open(setup).await?, Memory::Blank),
        };
        link.set_mode(setup, &opened).await?;
        Ok((link, memory))
    }

    async fn start(setup: &Setup) -> Result<Self, RunEnd> {
        let Setup { profile, bench, .. } = setup;
        let cannot = |error| RunEnd::Failed(format!("{} could not be started: {error}", profile.name));
        let moved = setup.stand_in.as_ref().map(|stand_in| stand_in.furnish()).transpose().map_err(cannot)?;
        let mut command = Command::program(&profile.program, profile.args(setup.purpose), &bench.folder);
        for (name, value) in moved.into_iter().flatten() {
            command = command.env(name, value);
        }
        for (name, value) in profile.variables(setup.purpose, setup.approval) {
            command = command.env(name, value);
        }
        let wire = Wire::new(bench.group.spawn(&bench.sandbox, command).await.map_err(cannot)?);
        let mut link =
            Self { wire, hello: Value::Null, session: String::new(), is_new: false, cost_usd: 0.0, is_broken: false };
        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            // Without this, some adapters keep a command's exit code to themselves.
            "clientCapabilities": {"_meta": {"terminal_output": true}},
            "clientInfo": {"name": "attain", "version": env!("CARGO_PKG_VERSION")},
        });
        link.hello = link.call(setup, "initialize", hello).await?.map_err(|refusal| setup.refused(&refusal))?;
        if link.hello["protocolVersion"] != PROTOCOL_VERSION {
            let name = &profile.name;
            return Err(RunEnd::Failed(format!("{name} does not speak version 1 of the Agent Client Protocol.")));
        }
        Ok(link)
    }

    /// An agent that cannot close a conversation would keep a process for each, so it is ended instead.
    async fn close(mut self, setup: &Setup) -> Option<Self> {
        self.hello["agentCapabilities"]["sessionCapabilities"]["close"].as_object()?;
        self.call(setup, "session/close", json!({"sessionId": self.session})).await.ok()?.ok()?;
        Some(self)
    }

    /// `None` where there is nothing to reopen, or the agent cannot.
    async fn reopen(&mut self, setup: &Setup, conversation: &Conversation) -> Result<Option<Value>, RunEnd> {
        let (Some(id), can) = (conversation.agent_session(), &self.hello["agentCapabilities"]) else { return Ok(None) };
        let method = match () {
            () if can["sessionCapabilities"]["resume"].is_object() => "session/resume",
            () if can["loadSession"] == true => "session/load",
            () => return Ok(None),
        };
        let mut params = session_params(setup);
        params["sessionId"] = id.into();
        (self.session, self.is_new, self.cost_usd) = (id.to_owned(), false, conversation.agent_cost_usd());
        Ok(self.call_signed_in(setup, method, params).await?.ok())
    }

    async fn open(&mut self, setup: &Setup) -> Result<Value, RunEnd> {
        let opened = self.call_signed_in(setup, "session/new", session_params(setup)).await?;
        let opened = opened.map_err(|refusal| setup.refused(&refusal))?;
        let id = opened["sessionId"].as_str().ok_or_else(|| self.fail(setup, &Broken::Junk))?;
        (self.session, self.is_new, self.cost_usd) = (id.to_owned(), true, 0.0);
        Ok(opened)
    }

    /// Some agents use a key from the environment only when told to.
    async fn call_signed_in(
        &mut self,
        setup: &Setup,
        method: &str,
        params: Value,
    ) -> Result<Result<Value, Refusal>, RunEnd> {
        let answer = self.call(setup, method, params.clone()).await?;
        let offered = self.hello["authMethods"].as_array().into_iter().flatten();
        let usable = setup.stand_in.iter().flat_map(|stand_in| stand_in.key_logins());
        let login = usable.into_iter().find(|id| offered.clone().any(|method| method["id"] == **id));
        let Some(login) = login.filter(|_| answer.as_ref().is_err_and(Refusal::wants_login)) else { return Ok(answer) };
        match self.call(setup, "authenticate", json!({"methodId": login})).await? {
            Ok(_) => self.call(setup, method, params).await,
            Err(_) => Ok(answer),
        }
    }

    async fn set_mode(&mut self, setup: &Setup, opened: &Value) -> Result<(), RunEnd> {
        let asks = setup.purpose == Purpose::Judge || setup.approval == Approval::Ask;
        let wanted: &[&str] = if asks { &ASKING_MODES } else { &OPEN_MODES };
        let offered = opened["modes"]["availableModes"].as_array().into_iter().flatten();
        let Some(mode) = wanted.iter().find(|id| offered.clone().any(|mode| mode["id"] == **id)) else { return Ok(()) };
        match self.call(setup, "session/set_mode", json!({"sessionId": self.session, "modeId": mode})).await? {
            Err(refusal) if asks => Err(setup.refused(&refusal)),
            // An agent that keeps its prompts has them granted one by one.
            _ => Ok(()),
        }
    }

    async fn call(&mut self, setup: &Setup, method: &str, params: Value) -> Result<Result<Value, Refusal>, RunEnd> {
        let answer = self.wire.call(method, params, setup.profile.silence.min(SETUP_PATIENCE)).await;
        answer.map_err(|broken| self.fail(setup, &broken))
    }

    pub(super) fn fail(&mut self, setup: &Setup, broken: &Broken) -> RunEnd {
        self.is_broken = true;
        let (name, words) = (&setup.profile.name, self.wire.last_words());
        let words = if words.is_empty() { words } else { format!(" It last printed: {words}") };
        RunEnd::Failed(format!("{name} {broken}.{words}"))
    }
}

fn session_params(setup: &Setup) -> Value {
    // Claude Code has no mode for these. Other agents pass over them.
    let mut meta = json!({"disableBuiltInTools": setup.purpose == Purpose::Judge});
    if setup.stand_in.is_some() {
        meta["claudeCode"] = json!({"options": {"sandbox": {"enabled": false}}});
    }
    json!({"cwd": setup.bench.folder.to_string_lossy(), "mcpServers": [], "_meta": meta})
}
