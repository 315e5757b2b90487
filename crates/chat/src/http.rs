//! What the adapters' requests share.

use std::error::Error as _;

use reqwest::{Client, redirect};

use crate::Error;
use crate::service::Setback;

pub(crate) fn client(user_agent: &str) -> Result<Client, Error> {
    // An error means that one is installed already.
    #[expect(deprecated, reason = "the other provider needs a C toolchain and a long build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would carry the message to an address that nobody named.
    let builder = Client::builder().redirect(redirect::Policy::none()).user_agent(user_agent);
    builder.build().map_err(|error| Error::Https(cause(error)))
}

impl From<reqwest::Error> for Setback {
    fn from(error: reqwest::Error) -> Self {
        Self::Passing(cause(error))
    }
}

/// An address may hold a token, so it is left out.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    root.map_or_else(|| error.to_string(), ToString::to_string)
}
