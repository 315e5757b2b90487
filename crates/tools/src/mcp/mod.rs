//! The tools of the user's MCP servers.

mod content;
mod naming;
mod server;
mod transport;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use attain_config::{Env, McpServer};
use attain_exec::Group;
use attain_protocol::{ToolCall, ToolResult, ToolSpec, ToolStatus};
use tokio::time::{Instant, timeout_at};

use self::server::Server;
use self::transport::Host;
use crate::Workbench;

/// How long after their start servers are waited for, before a conversation begins without them.
const LISTING_WAIT: Duration = Duration::from_secs(5);
/// OpenAI takes 128 tools, the built-in ones included.
const MAX_TOOLS: usize = 120;

/// The servers of one session. They end with the last clone.
#[derive(Clone)]
pub struct Mcp {
    servers: Arc<[Server]>,
    listed_by: Instant,
}

impl Mcp {
    /// Starts the servers in the background.
    pub fn connect(
        servers: &BTreeMap<String, McpServer>,
        group: &Group,
        env: Arc<Env>,
        folder: impl Into<PathBuf>,
    ) -> Self {
        let folder = folder.into();
        let env = if servers.is_empty() { env } else { Arc::new(variables::for_servers(&env, &folder)) };
        let host = Host { group: group.clone(), env, folder };
        let enabled = servers.iter().filter(|(_, config)| !config.disabled);
        Self {
            servers: enabled.map(|(name, config)| Server::start(name, config, &host)).collect(),
            listed_by: Instant::now() + LISTING_WAIT,
        }
    }

    /// The tools to add to those that are `offered`, of the servers that are up in time; and what is wrong with the others.
    pub async fn specs(&self, offered: &[ToolSpec]) -> (Vec<ToolSpec>, Vec<String>) {
        let (mut specs, mut problems) = (Vec::new(), Vec::new());
        for server in self.servers.iter() {
            let late = || format!("not ready after {}s; its tools join a later turn", LISTING_WAIT.as_secs());
            match timeout_at(self.listed_by, server.specs(offered)).await.unwrap_or_else(|_| Err(late())) {
                Ok(listed) => specs.extend(listed),
                Err(problem) => problems.push(server.about(&problem)),
            }
        }
        let taken = offered.iter().filter(|tool| tool.name.starts_with(naming::PREFIX)).count();
        if taken + specs.len() > MAX_TOOLS {
            problems
                .push(format!("MCP servers offer {} tools; only the first {MAX_TOOLS} are used", taken + specs.len()));
            specs.truncate(MAX_TOOLS.saturating_sub(taken));
        }
        (specs, problems)
    }

    /// `None` for a call to some other tool.
    pub async fn call(&self, bench: &Workbench, call: &ToolCall) -> Option<ToolResult> {
        let server = self.servers.iter().find(|server| server.owns(&call.name))?;
        let started = Instant::now();
        let outcome = match crate::arguments(call) {
            Ok(arguments) => server.call(&call.name, arguments).await.map_err(|problem| server.about(&problem)),
            Err(advice) => Err(advice),
        };
        let result = match outcome {
            Ok(answer) => content::result(bench, &call.id, answer),
            Err(text) => bench.result(&call.id, text, ToolStatus::Failed),
        };
        Some(ToolResult { took_ms: started.elapsed().as_millis() as u64, ..result })
    }
}
