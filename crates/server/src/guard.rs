//! Who may ask, and what a browser may do with the answer.
//!
//! The token travels in a header alone. A cookie would also go to any other server on this host, whatever its port,
//! and agents start such servers.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::error::Problem;

const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

pub(crate) struct Guard {
    /// New at each start: once the port is free, any program could serve the page's origin and read what it stored.
    token: String,
    hosts: Vec<String>,
}

/// Reads a host name as a flag gives it.
pub fn host_name(text: &str) -> Result<String, String> {
    let name = text.parse::<Authority>().ok().filter(|name| !name.host().is_empty() && !text.contains(['@', '*']));
    name.map(|_| text.to_ascii_lowercase()).ok_or_else(|| "give a name such as box.example.net, with no scheme".into())
}

impl Guard {
    pub(crate) fn new(hosts: Vec<String>) -> Result<Self, getrandom::Error> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)?;
        Ok(Self { token: format!("{:032x}", u128::from_ne_bytes(bytes)), hosts })
    }

    /// The token is in the fragment, which a browser sends to no server or proxy.
    pub(crate) fn links(&self, address: SocketAddr) -> Vec<String> {
        let proxies = self.hosts.iter().map(|host| format!("https://{host}"));
        let origins = std::iter::once(format!("http://{address}")).chain(proxies);
        origins.map(|origin| format!("{origin}/#token={}", self.token)).collect()
    }

    fn check_source(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default().to_ascii_lowercase());
        let host = text(header::HOST).unwrap_or_default();
        // Any port will do, since a tunnel may have another.
        let is_loopback = host.parse::<Authority>().is_ok_and(|host| LOOPBACK.contains(&host.host()));
        if !is_loopback && !self.hosts.contains(&host) {
            let advice = "This server does not answer to that host name. Use 127.0.0.1, or start it with --allow-host.";
            return Err(Problem::new(StatusCode::FORBIDDEN, advice));
        }
        let is_own = |origin: String| match origin.split_once("://") {
            Some(("http", origin)) => is_loopback && origin == host,
            Some(("https", origin)) => self.hosts.iter().any(|host| host == origin),
            _ => false,
        };
        match text(header::ORIGIN).is_none_or(is_own) {
            true => Ok(()),
            false => Err(Problem::new(StatusCode::FORBIDDEN, "Pages of other origins may not use this server.")),
        }
    }
}

/// Wraps every route.
pub(crate) async fn screen(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.check_source(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

/// Wraps every route but the empty page and its script, style and icon, which are the same for everyone.
pub(crate) async fn authorise(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let is_right = |(scheme, token): (&str, &str)| {
        scheme.eq_ignore_ascii_case("bearer") && token.trim().as_bytes().ct_eq(guard.token.as_bytes()).into()
    };
    if given.is_some_and(is_right) {
        return next.run(request).await;
    }
    let advice = "Send `Authorization: Bearer TOKEN`, with the token from the link that `attain serve` printed.";
    ([(header::WWW_AUTHENTICATE, "Bearer")], Problem::new(StatusCode::UNAUTHORIZED, advice)).into_response()
}
