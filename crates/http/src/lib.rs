//! What attain's HTTP clients share.

use std::error::Error;
use std::net::IpAddr;

use reqwest::{Client, ClientBuilder, Url, redirect};

/// How a client reaches its server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Through the user's proxy, if there is one.
    Remote,
    Loopback,
    /// It needs no certificates either, which are slow to load and may not be installed.
    PlainLoopback,
}

impl Route {
    pub fn to(url: &Url) -> Self {
        let host = url.host_str().unwrap_or_default();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_loopback =
            host == "localhost" || host.ends_with(".localhost") || address.is_ok_and(|it| it.is_loopback());
        match (is_loopback, url.scheme()) {
            (false, _) => Self::Remote,
            (true, "http") => Self::PlainLoopback,
            (true, _) => Self::Loopback,
        }
    }

    /// A client that follows no redirect, since that would carry keys and messages to an address that nobody named.
    pub fn client(self) -> ClientBuilder {
        // An error means that one is installed already.
        #[expect(deprecated, reason = "the other provider needs a C toolchain and a long build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder().redirect(redirect::Policy::none());
        match self {
            Self::Remote => builder,
            Self::Loopback => builder.no_proxy(),
            Self::PlainLoopback => builder.no_proxy().tls_certs_only([]),
        }
    }
}

/// The outer errors name Rust types and repeat the address.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_for_this_machine_goes_past_the_proxy() {
        let route = |url: &str| Route::to(&url.parse().unwrap());
        for url in ["http://localhost:1", "http://mcp.localhost", "http://127.0.0.2", "http://[::1]"] {
            assert_eq!(route(url), Route::PlainLoopback, "{url}");
        }
        assert_eq!([route("https://localhost"), route("http://localhost.test")], [Route::Loopback, Route::Remote]);
    }
}
