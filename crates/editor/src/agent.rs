//! Answers the editor's requests, and gives each session a thread.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Error, Stdio, on_receive_notification, on_receive_request};
use attain_protocol::{SessionFlags, SessionId};
use attain_session::{Attain, McpServer};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use crate::prompt;
use crate::thread::{Order, Thread, refusal};

const LISTED_SESSIONS: usize = 200;

/// Speaks the protocol on standard input and output until the input ends. `flags` apply to every session.
pub async fn serve(attain: &Attain, flags: &SessionFlags) -> Result<(), Error> {
    let editor = &Editor { attain, flags, threads: Mutex::default() };
    Agent
        .v1()
        .name("attain")
        .on_receive_request(
            async |_: acp::InitializeRequest, responder, _| responder.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::NewSessionRequest, responder, link| match editor.create(request, link).await {
                Ok(thread) => {
                    responder.respond(acp::NewSessionResponse::new(thread.id().0.clone()))?;
                    editor.start(thread);
                    Ok(())
                }
                Err(error) => responder.respond_with_error(error),
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::LoadSessionRequest, responder, link| match editor.load(request, link).await {
                Ok(thread) => {
                    responder.respond(acp::LoadSessionResponse::new())?;
                    editor.start(thread);
                    Ok(())
                }
                Err(error) => responder.respond_with_error(error),
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::ListSessionsRequest, responder, _| {
                responder.respond_with_result(editor.list(request.cwd.as_deref()))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::CloseSessionRequest, responder, _| {
                let id = own_id(&request.session_id);
                editor.threads.lock().remove(&id);
                attain.close(&id).await;
                responder.respond(acp::CloseSessionResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::PromptRequest, responder, _| editor.prompt(request, responder),
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: acp::CancelNotification, _| {
                editor.thread(&cancel.session_id).map(|thread| thread.send(Order::Cancel));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Stdio::new())
        .await
}

fn introduction() -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    acp::InitializeResponse::new(agent_client_protocol::schema::ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(acp::Implementation::new("attain", env!("CARGO_PKG_VERSION")))
}

struct Editor<'a> {
    attain: &'a Attain,
    flags: &'a SessionFlags,
    threads: Mutex<HashMap<SessionId, UnboundedSender<Order>>>,
}

impl Editor<'_> {
    async fn create(&self, request: acp::NewSessionRequest, link: ConnectionTo<Client>) -> Result<Thread, Error> {
        self.attain.offer_mcp_servers(&request.cwd, servers(request.mcp_servers)).map_err(refusal)?;
        let id = self.attain.create(&request.cwd, self.flags).await.map_err(refusal)?;
        Thread::replay(self.attain, id, link).await.map_err(refusal)
    }

    async fn load(&self, request: acp::LoadSessionRequest, link: ConnectionTo<Client>) -> Result<Thread, Error> {
        let id = own_id(&request.session_id);
        let folder = self.attain.summary(&id).map_err(|_| unknown(&request.session_id))?.folder;
        self.attain.offer_mcp_servers(&folder, servers(request.mcp_servers)).map_err(refusal)?;
        self.attain.open(&id, self.flags).await.map_err(refusal)?;
        Thread::replay(self.attain, id, link).await.map_err(refusal)
    }

    /// Comes after the response, since an editor drops updates for a session that it does not know yet.
    fn start(&self, thread: Thread) {
        self.threads.lock().insert(thread.id().clone(), thread.spawn());
    }

    fn list(&self, folder: Option<&Path>) -> Result<acp::ListSessionsResponse, Error> {
        let summaries = self.attain.sessions(folder, LISTED_SESSIONS).map_err(refusal)?;
        let sessions = summaries
            .into_iter()
            .filter(|it| !it.title.is_empty())
            .map(|it| acp::SessionInfo::new(it.id.0, it.folder).title(it.title).updated_at(it.updated.to_string()));
        Ok(acp::ListSessionsResponse::new(sessions.collect()))
    }

    fn prompt(&self, request: acp::PromptRequest, responder: Responder<acp::PromptResponse>) -> Result<(), Error> {
        match (self.thread(&request.session_id), prompt::text(&request.prompt)) {
            (None, _) => responder.respond_with_error(unknown(&request.session_id)),
            (_, Err(error)) => responder.respond_with_error(error),
            (Some(thread), Ok(text)) => {
                thread.send(Order::Prompt(text, Box::new(responder))).ok();
                Ok(())
            }
        }
    }

    fn thread(&self, id: &acp::SessionId) -> Option<UnboundedSender<Order>> {
        self.threads.lock().get(&own_id(id)).filter(|thread| !thread.is_closed()).cloned()
    }
}

fn own_id(id: &acp::SessionId) -> SessionId {
    SessionId(id.to_string())
}

fn unknown(id: &acp::SessionId) -> Error {
    Error::new(
        Error::from(acp::Error::session_not_found(id.clone())).code,
        format!("There is no open session {id}. Start a new one."),
    )
}

/// Other transports are not advertised, so no editor sends them.
fn servers(offered: Vec<acp::McpServer>) -> BTreeMap<String, McpServer> {
    let convert = |server| match server {
        acp::McpServer::Stdio(it) => {
            let env = it.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            let command = Some(it.command.to_string_lossy().into_owned());
            Some((it.name, McpServer { command, args: it.args, env, ..McpServer::default() }))
        }
        acp::McpServer::Http(it) => {
            let headers = it.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Some((it.name, McpServer { url: Some(it.url), headers, ..McpServer::default() }))
        }
        _ => None,
    };
    offered.into_iter().filter_map(convert).collect()
}
