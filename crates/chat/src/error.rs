//! Why a bridge does not start, or stops.

use std::io;
use std::path::PathBuf;

/// Each message says what to do.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Nobody would be heard. Put your Discord user id in `chat.discord.allowUsers`.")]
    NobodyAllowed,
    #[error("`{0}` is not a Discord user id. Turn on Developer Mode in Discord, and use \"Copy User ID\".")]
    NotAUserId(String),
    #[error("Set {0} to the bot's token.")]
    NoToken(String),
    #[error("Discord does not accept the token. Set {0} to the current one, and start attain again.")]
    BadToken(String),
    #[error("Discord closed the connection for good ({0}). Check the bot's settings, and start attain again.")]
    Closed(String),
    #[error("Weixin has no token to set. Remove `chat.weixin.tokenEnv`, and run `attain login weixin`.")]
    NeedsNoToken,
    #[error("Nobody is logged in. Run `attain login weixin`, and then start `attain serve` again.")]
    NotLoggedIn,
    #[error("The login failed: {0}. Run `attain login weixin` again.")]
    Login(String),
    #[error("Another `attain serve` runs this bridge. End that one first.")]
    RunsElsewhere,
    #[error("Cannot work in {}: {cause}. Correct the bridge's `folder` in the config.", path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("Cannot use {}: {cause}. Check its permissions and the free space.", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{} is damaged ({cause}). Move it away to start afresh.", path.display())]
    Damaged { path: PathBuf, cause: serde_json::Error },
    #[error("Cannot set up HTTPS: {0}. Install the system's CA certificates.")]
    Https(String),
    #[error(transparent)]
    Session(#[from] attain_session::Error),
}
