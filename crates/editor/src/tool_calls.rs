//! Tool calls as an editor shows them.

use std::path::PathBuf;

use agent_client_protocol::v1::schema as acp;
use attain_protocol::text::{fenced, one_line, revealed};
use attain_protocol::{ApprovalRequest, ToolCall, ToolResult, ToolStatus};

const TITLE_CHARS: usize = 200;

pub(crate) struct ToolCalls {
    folder: PathBuf,
    /// Models repeat their ids, so the editor gets a count instead.
    open: Vec<(u64, ToolCall)>,
    count: u64,
}

impl ToolCalls {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, open: Vec::new(), count: 0 }
    }

    /// An outside agent's call starts without having been announced in a reply.
    pub(crate) fn start(&mut self, call: &ToolCall) -> acp::SessionUpdate {
        let status = acp::ToolCallStatus::InProgress;
        match self.open.iter().find(|(_, open)| open.id == call.id) {
            Some((number, _)) => acp::SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(
                number.to_string(),
                acp::ToolCallUpdateFields::new().status(status),
            )),
            None => acp::SessionUpdate::ToolCall(self.announce(call).status(status)),
        }
    }

    pub(crate) fn announce(&mut self, call: &ToolCall) -> acp::ToolCall {
        self.count += 1;
        self.open.push((self.count, call.clone()));
        let subject = one_line(&call.subject(), TITLE_CHARS);
        let (kind, title) = match call.name.as_str() {
            "shell" => (acp::ToolKind::Execute, subject),
            "read" => (acp::ToolKind::Read, format!("Read {subject}")),
            "write" => (acp::ToolKind::Edit, format!("Write {subject}")),
            "edit" => (acp::ToolKind::Edit, format!("Edit {subject}")),
            "task" => (acp::ToolKind::Think, subject),
            name => (acp::ToolKind::Other, format!("{name} {subject}")),
        };
        let path = call.argument("path").map(|path| self.folder.join(path));
        let diff = path.as_ref().zip(call.change()).map(|(path, (old, new))| acp::Diff::new(path, new).old_text(old));
        acp::ToolCall::new(self.count.to_string(), title)
            .kind(kind)
            .content(Vec::from_iter(diff.map(Into::into)))
            .locations(path.into_iter().map(acp::ToolCallLocation::new).collect())
            .raw_input(serde_json::from_str::<serde_json::Value>(&call.arguments).ok())
    }

    pub(crate) fn end(&mut self, result: &ToolResult) -> Option<acp::ToolCallUpdate> {
        let (number, call) = self.open.remove(self.open.iter().position(|(_, call)| call.id == result.call)?);
        let is_ok = result.status == ToolStatus::Ok;
        let status = if is_ok { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed };
        // New content would replace the diff.
        let shows_diff = is_ok && call.change().is_some();
        let output = (!shows_diff).then(|| vec![fenced("", &result.text).into()]);
        Some(acp::ToolCallUpdate::new(
            number.to_string(),
            acp::ToolCallUpdateFields::new().status(status).content(output),
        ))
    }

    /// Ends the calls that a run left open, which would spin for ever.
    pub(crate) fn abandon(&mut self) -> impl Iterator<Item = acp::ToolCallUpdate> {
        let failed = acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::Failed);
        self.open.drain(..).map(move |(number, _)| acp::ToolCallUpdate::new(number.to_string(), failed.clone()))
    }

    /// The call that an approval is for. A subagent's or the judge's command has none yet, and becomes its own.
    pub(crate) fn awaiting(&self, request: &ApprovalRequest) -> acp::ToolCallUpdate {
        let call = self.open.iter().find(|(_, call)| request.action.ends_with(&call.subject()));
        let fields = acp::ToolCallUpdateFields::new().title(revealed(&request.action));
        acp::ToolCallUpdate::new(
            call.map_or_else(|| format!("approval-{}", request.id), |(number, _)| number.to_string()),
            fields,
        )
    }
}
