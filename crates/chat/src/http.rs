//! What the adapters' requests share.

use attain_http::{Route, root_cause};
use reqwest::Client;

use crate::Error;
use crate::service::Setback;

pub(crate) fn client(user_agent: &str) -> Result<Client, Error> {
    Route::Remote.client().user_agent(user_agent).build().map_err(|error| Error::Https(cause(error)))
}

impl From<reqwest::Error> for Setback {
    fn from(error: reqwest::Error) -> Self {
        Self::Passing(cause(error))
    }
}

/// An address may hold a token, so it is left out.
fn cause(error: reqwest::Error) -> String {
    root_cause(&error.without_url())
}
