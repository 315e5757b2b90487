//! What a bridge needs of a chat service.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::bridge::Bridge;
use crate::ledger::Outgoing;

/// The adapter of one chat service.
pub(crate) trait Service: Sized + Send + Sync + 'static {
    /// What it must remember to carry on after a restart.
    type Memory: Default + Serialize + DeserializeOwned + Send;

    const NAME: &str;
    /// The longest message, in UTF-16 units.
    const MAX_LENGTH: usize;
    const MANNER: Manner;

    /// The token in use, which is never sent as text.
    fn token(&self) -> String;

    /// Stores all that allowed users say. It ends only for a cause that the user must mend.
    fn listen(&self, bridge: &Bridge<Self>) -> impl Future<Output = Error> + Send;

    /// Gives the id by which the message can be edited, if it can.
    fn deliver(&self, parcel: &Parcel) -> impl Future<Output = Result<Option<String>, Setback>> + Send;

    fn leave(&self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    /// Messages can be edited, so replies stream and a goal has a status message.
    Live,
    /// Sends are few, so only results are sent.
    Sparing,
}

pub(crate) struct Parcel {
    pub(crate) chat: String,
    pub(crate) message: Outgoing,
    /// The id of the message that this one is a new text for.
    pub(crate) replaces: Option<String>,
    pub(crate) reply_token: String,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Setback {
    /// The network, or the service's own trouble.
    #[error("{0}")]
    Passing(String),
    /// Nothing will get through for a long while, or until the user does something.
    #[error("{0}")]
    Held(String),
    /// The token is not good any more.
    #[error("the token was refused")]
    Unauthorised,
    /// The service will not take this request.
    #[error("{0}")]
    Refused(String),
    /// What the request names is not there any more.
    #[error("{0}")]
    Gone(String),
}

/// Every wait of a bridge is a multiple of its pace, which is a second unless the config says otherwise.
#[derive(Clone, Copy)]
pub(crate) struct Pace(pub(crate) Duration);

impl Pace {
    /// After a passing failure: from 2 paces, doubling up to 32.
    pub(crate) fn backoff(self, failures: u32) -> Duration {
        self.0 * (1 << failures.clamp(1, 5))
    }

    /// While sends are held: from 60 paces, doubling up to [`Self::longest`].
    pub(crate) fn hold(self, failures: u32) -> Duration {
        (self.0 * 30 * (1 << failures.clamp(1, 7))).min(self.longest())
    }

    pub(crate) fn longest(self) -> Duration {
        self.0 * 3600
    }
}
