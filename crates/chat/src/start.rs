//! Starts the bridges that the config names.

use std::time::Duration;

use attain_protocol::SessionFlags;
use attain_session::{Attain, BridgeConfig};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::bridge::{Bridge, Host};
use crate::discord::Discord;
use crate::service::Service;
use crate::weixin::Weixin;

/// What is not sent by then is sent at the next start.
const FAREWELL: Duration = Duration::from_secs(5);

pub struct Bridges {
    host: Host,
    running: JoinSet<()>,
}

impl Bridges {
    /// `flags` apply to new sessions. `log` gets a line for what the owner should know, such as why a bridge is off.
    pub fn start(attain: &Attain, flags: &SessionFlags, log: fn(&str)) -> Result<Self, Error> {
        let config = attain.chat_config()?;
        let host = Host { attain: attain.clone(), flags: flags.clone(), log, closing: CancellationToken::new() };
        let mut bridges = Self { host, running: JoinSet::new() };
        bridges.add(config.discord, Discord::new);
        bridges.add(config.weixin, Weixin::new);
        Ok(bridges)
    }

    /// Interrupts the chats' goals, and tells the chats.
    pub async fn close(self) {
        self.host.closing.cancel();
        tokio::time::timeout(FAREWELL, self.running.join_all()).await.ok();
    }

    fn add<S: Service>(&mut self, config: Option<BridgeConfig>, new: fn(&Attain, &BridgeConfig) -> Result<S, Error>) {
        let Some(config) = config else { return };
        match new(&self.host.attain, &config).and_then(|service| Bridge::open(&self.host, &config, service)) {
            Ok(bridge) => drop(self.running.spawn(bridge.run())),
            Err(error) => (self.host.log)(&format!("{}: not started. {error}", S::NAME)),
        }
    }
}
