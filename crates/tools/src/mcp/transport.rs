//! Reaches a server over its standard streams or over HTTP.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use attain_config::{Env, McpServer};
use attain_exec::{Child, Command, Group, Sandbox};
use attain_http::{Route, root_cause};
use attain_protocol::Exit;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Url, redirect};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::variables::Variables;

/// How much of the end of a server's standard error explains its failure.
const LAST_WORDS: usize = 300;
const LAST_WORDS_WAIT: Duration = Duration::from_secs(1);
const MAX_REDIRECTS: usize = 5;

/// Where servers run.
#[derive(Clone)]
pub(super) struct Host {
    pub(super) group: Group,
    pub(super) env: Arc<Env>,
    pub(super) folder: PathBuf,
}

pub(super) struct Link {
    pub(super) client: RunningService<RoleClient, ClientConfig>,
    _process: Option<Child>,
}

impl Host {
    pub(super) async fn connect(&self, config: &McpServer) -> Result<Link, String> {
        match (&config.command, &config.url) {
            (Some(program), None) => self.over_stdio(program, config).await,
            (None, Some(url)) => over_http(url, config).await,
            _ => Err(r#"give it either a "command" or a "url""#.into()),
        }
    }

    async fn over_stdio(&self, program: &str, config: &McpServer) -> Result<Link, String> {
        // `npx` and `python -m` look for code in their folder first, so that is not the agent's unless the user says so.
        let home = self.env.get("HOME").filter(|home| Path::new(home).is_dir()).unwrap_or("/");
        let command = Command::program(program, &config.args, self.folder.join(config.cwd.as_deref().unwrap_or(home)));
        let command = config.env.iter().fold(command, |command, (name, value)| command.env(name, value));
        let sandbox = Sandbox::unconfined(Arc::new(Variables(&self.env).inherited()));
        let mut child = self.group.spawn(&sandbox, command).await.map_err(|error| format!("cannot start {error}"))?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (streams, stderr) = pipes.expect("a command with no given input has three pipes");
        let stderr = tokio::spawn(last_words(stderr));
        let error = match identity().serve(streams).await {
            Ok(client) => return Ok(Link { client, _process: Some(child) }),
            Err(error) => error,
        };
        Err(match tokio::time::timeout(LAST_WORDS_WAIT, async { (child.wait().await, stderr.await) }).await {
            Ok((Exit::Code(code), Ok(said))) => format!("it ended with exit {code}. {said}"),
            _ => handshake_failure(&error),
        })
    }
}

/// Reads to the end, since a server stops when the pipe is full.
async fn last_words(mut stderr: impl AsyncRead + Unpin) -> String {
    let mut said = Vec::with_capacity(4096);
    while stderr.read_buf(&mut said).await.is_ok_and(|count| count > 0) {
        said.drain(..said.len().saturating_sub(LAST_WORDS));
    }
    String::from_utf8_lossy(&said).into_owned()
}

async fn over_http(url: &str, config: &McpServer) -> Result<Link, String> {
    let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let parsed = parsed.ok_or(r#"its "url" must begin with http:// or https://"#)?;
    let header = |(name, value): (&String, &String)| {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        pair.ok_or_else(|| format!("its header {name} is not valid"))
    };
    let headers = config.headers.iter().map(header).collect::<Result<_, _>>()?;
    let http = tokio::task::spawn_blocking(move || http_client(parsed)).await.map_err(|error| error.to_string())?;
    let settings = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    let transport = StreamableHttpClientTransport::with_client(http.map_err(|error| root_cause(&error))?, settings);
    let client = identity().serve(transport).await.map_err(|error| handshake_failure(&error))?;
    Ok(Link { client, _process: None })
}

fn http_client(url: Url) -> reqwest::Result<reqwest::Client> {
    let origin = url.origin();
    // The headers hold credentials, so they go to no other origin.
    let redirects = redirect::Policy::custom(move |hop| {
        if hop.url().origin() == origin && hop.previous().len() <= MAX_REDIRECTS { hop.follow() } else { hop.stop() }
    });
    Route::to(&url).client().redirect(redirects).build()
}

fn identity() -> ClientConfig {
    ClientConfig::new(ClientCapabilities::default(), Implementation::new("attain", env!("CARGO_PKG_VERSION")))
}

fn handshake_failure(error: &ClientInitializeError) -> String {
    match error {
        _ if error.is_authorization_required() => r#"it wants a login; put a token in its "headers""#.into(),
        ClientInitializeError::TransportError { error, .. } => root_cause(error),
        _ => error.to_string(),
    }
}
