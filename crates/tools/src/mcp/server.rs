//! One server: connected in the background, and again when it is found dead.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use attain_config::McpServer;
use attain_http::root_cause;
use attain_protocol::{ToolSpec, text};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, Tool};
use tokio::time::timeout;

use super::naming;
use super::transport::{Host, Link};
use super::variables::Variables;

/// Long enough for `npx` to download a server.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
const CALL_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_PROBLEM: usize = 500;

type Attempt = Shared<BoxFuture<'static, Result<Arc<Connection>, String>>>;

pub(super) struct Server {
    name: String,
    prefix: String,
    config: McpServer,
    host: Host,
    attempt: Mutex<Attempt>,
}

struct Connection {
    link: Link,
    /// By the names that the model sees, which also gives a steady order.
    tools: BTreeMap<String, Tool>,
}

impl Server {
    pub(super) fn start(name: &str, config: &McpServer, host: &Host) -> Self {
        let prefix = naming::prefix(name);
        let attempt = Mutex::new(attempt(prefix.clone(), config.clone(), host.clone()));
        Self { name: name.into(), prefix, config: config.clone(), host: host.clone(), attempt }
    }

    pub(super) fn owns(&self, tool: &str) -> bool {
        tool.starts_with(&self.prefix)
    }

    /// A problem as it may be shown to the user and the model.
    pub(super) fn about(&self, problem: &str) -> String {
        let problem = Variables(&self.host.env).conceal(&self.config, problem);
        text::one_line(&format!("MCP server {}: {problem}", self.name), MAX_PROBLEM)
    }

    pub(super) async fn specs(&self, offered: &[ToolSpec]) -> Result<Vec<ToolSpec>, String> {
        let attempt = self.attempt.lock().clone();
        let connection = attempt.await?;
        let new = connection.tools.iter().filter(|(name, _)| offered.iter().all(|known| known.name != **name));
        Ok(new.map(|(name, tool)| naming::spec(name, tool)).collect())
    }

    /// A call that fails is never repeated, since it may have had its effect.
    pub(super) async fn call(&self, name: &str, arguments: JsonObject) -> Result<CallToolResult, String> {
        let connection = self.revived().await?;
        let tool = connection.tools.get(name).ok_or_else(|| format!("it has no tool {name}"))?;
        let call =
            connection.link.client.call_tool(CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments));
        match timeout(CALL_TIMEOUT, call).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(rmcp::ServiceError::TransportClosed)) => Err("it ended; the next call starts it again".into()),
            Ok(Err(error)) => Err(root_cause(&error)),
            Err(_) => Err(format!("no answer in {}s", CALL_TIMEOUT.as_secs())),
        }
    }

    fn revived(&self) -> Attempt {
        let mut current = self.attempt.lock();
        let is_dead =
            |outcome: Result<Arc<Connection>, _>| outcome.map_or(true, |up| up.link.client.is_transport_closed());
        if current.clone().now_or_never().is_some_and(is_dead) {
            *current = attempt(self.prefix.clone(), self.config.clone(), self.host.clone());
        }
        current.clone()
    }
}

fn attempt(prefix: String, config: McpServer, host: Host) -> Attempt {
    let connect = async move {
        let link = host.connect(&Variables(&host.env).expand_all(&config)?).await?;
        let offers_tools = link.client.peer_info().is_some_and(|info| info.capabilities.tools.is_some());
        let listed = if offers_tools { link.client.list_all_tools().await } else { Ok(Vec::new()) };
        let named = |tool: Tool| (naming::tool(&prefix, &tool.name), tool);
        let tools = listed.map_err(|error| root_cause(&error))?.into_iter().map(named).collect();
        Ok(Arc::new(Connection { link, tools }))
    };
    // Dropping the handle gives up the attempt.
    let (task, handle) = timeout(CONNECT_TIMEOUT, connect).remote_handle();
    tokio::spawn(task);
    let silent = |_| Err(format!("it did not start in {}s", CONNECT_TIMEOUT.as_secs()));
    handle.map(move |ended| ended.unwrap_or_else(silent)).boxed().shared()
}
