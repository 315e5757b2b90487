//! The process's HTTP clients, each built on first use.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use attain_http::{Route, root_cause};
use parking_lot::Mutex;
use reqwest::header::{CONNECTION, HeaderValue, SERVER};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde_json::Value;

use crate::failure::{self, Failure, Fault};
use crate::providers::Provider;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For an answer that is not a stream: an error or a list of models.
const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Servers that have answered. One of these that cannot be reached is down for now; any other is misnamed or off.
/// Each has the `Server` header that it sent.
static ANSWERED: Mutex<BTreeMap<String, Option<HeaderValue>>> = Mutex::new(BTreeMap::new());

pub(crate) fn is_llama_cpp(provider: &Provider) -> bool {
    ANSWERED.lock().get(&provider.address()).and_then(Option::as_ref).is_some_and(|server| server == "llama.cpp")
}

fn client(route: Route) -> Result<&'static Client, Failure> {
    static CLIENTS: [OnceLock<Result<Client, String>>; 3] = [const { OnceLock::new() }; 3];
    let built = CLIENTS[route as usize].get_or_init(|| {
        let builder = route.client().connect_timeout(CONNECT_TIMEOUT);
        builder.user_agent(concat!("attain/", env!("CARGO_PKG_VERSION"))).build().map_err(|error| root_cause(&error))
    });
    built.as_ref().map_err(|cause| {
        Failure::new(Fault::Final, format!("Cannot set up HTTPS: {cause}. Install the system's CA certificates."))
    })
}

pub(crate) fn request(provider: &Provider, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
    let request = client(Route::to(&url))?.request(method, url).headers(provider.headers.clone());
    // llama.cpp offers to keep a connection, and then closes it under the next request.
    Ok(if is_llama_cpp(provider) { request.header(CONNECTION, "close") } else { request })
}

/// A response with a successful status.
pub(crate) async fn send(provider: &Provider, request: RequestBuilder) -> Result<Response, Failure> {
    let address = provider.address();
    let response = request.send().await.map_err(|error| {
        let cause = root_cause(&error);
        if !error.is_connect() {
            return Failure::new(Fault::Cut, format!("The connection to {address} broke: {cause}."));
        }
        let fault = if ANSWERED.lock().contains_key(&address) { Fault::Broken } else { Fault::Unreachable };
        Failure::new(
            fault,
            format!("Cannot reach {address}: {cause}. Check that it is up, or correct {}.", provider.url_setting),
        )
    })?;
    ANSWERED.lock().insert(address, response.headers().get(SERVER).cloned());
    if response.status().is_success() { Ok(response) } else { Err(refusal(provider, response).await) }
}

pub(crate) async fn refusal(provider: &Provider, response: Response) -> Failure {
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    failure::of_response(provider, status, &headers, &read(response).await)
}

/// Asks a question that costs nothing: a POST if there is a body, else a GET.
pub(crate) async fn ask(
    provider: &Provider,
    url: Url,
    body: Option<&Value>,
    limit: Duration,
) -> Result<Value, Failure> {
    let request = match body {
        Some(body) => request(provider, Method::POST, url)?.json(body),
        None => request(provider, Method::GET, url)?,
    };
    Ok(read(send(provider, request.timeout(limit)).await?).await)
}

/// The body as JSON, or else as one JSON string.
async fn read(mut response: Response) -> Value {
    let mut bytes = Vec::new();
    let gather = async {
        while let Ok(Some(chunk)) = response.chunk().await
            && bytes.len() < MAX_BODY_BYTES
        {
            bytes.extend_from_slice(&chunk);
        }
    };
    // What came before the timeout still says something.
    let _ = tokio::time::timeout(BODY_TIMEOUT, gather).await;
    serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into())
}
