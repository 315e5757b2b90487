//! `attain serve` against local servers that keep to Discord's and Weixin's protocols and limits.

mod discord;
mod discord_server;
mod shared;
mod weixin;
mod weixin_server;

use std::time::Duration;

use attain_testkit::{Provider, Rig, Say, Started, eventually};
use serde_json::Value;

/// Stands for a second, in attain's waits and in the servers' limits.
const PACE: Duration = Duration::from_millis(10);
const OWNER: &str = "1001";
const STRANGER: &str = "2002";

/// A service as its user sees it.
trait Phone: Sized {
    const MAX_CHARS: usize;

    /// Starts the service, and sets attain up for it.
    fn connect(rig: &mut Rig) -> Self;
    fn send_as(&self, user: &str, text: &str);
    /// What attain has sent, as it now reads. Panics if attain broke one of the service's rules.
    fn screen(&self) -> Vec<String>;

    fn send(&self, text: &str) {
        self.send_as(OWNER, text);
    }

    fn count(&self, text: &str) -> usize {
        self.screen().iter().filter(|message| message.contains(text)).count()
    }

    #[track_caller]
    fn sees(&self, text: &str) -> String {
        eventually(text, || self.screen().into_iter().rfind(|message| message.contains(text)))
    }

    /// Returns once all that was sent before has been dealt with.
    #[track_caller]
    fn settle(&self) {
        let before = self.count("**Commands**");
        self.send("/help");
        until("the help", || self.count("**Commands**") > before);
    }
}

fn rig(provider: Provider) -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_attain"), provider)
}

fn echo() -> Provider {
    Provider::start(|seen| Say::text(format!("re: {}", seen.last_user_text())))
}

fn connect<P: Phone>(provider: Provider) -> (Rig, P) {
    let mut rig = rig(provider);
    let phone = P::connect(&mut rig);
    (rig, phone)
}

fn serve(rig: &Rig, flags: &[&str]) -> Started {
    let served = rig.start(["serve", "--port", "0"].iter().chain(flags));
    until("the bridge", || served.stderr().contains("working in"));
    served
}

#[track_caller]
fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// The messages that reached the agent, in order.
fn prompts(rig: &Rig) -> Vec<String> {
    rig.events("queued").iter().map(|event| event["text"].as_str().unwrap().to_owned()).collect()
}

/// Waits until every chat's stored state is as wanted, so that a kill finds it so.
fn until_stored(rig: &Rig, holds: impl Fn(&Value) -> bool) {
    let read = |name| std::fs::read(rig.home.join("attain/chat").join(name)).ok();
    until("the stored state", || {
        let ledger: Value = serde_json::from_slice(&read("discord.json").or(read("weixin.json")).unwrap()).unwrap();
        ledger["chats"].as_object().unwrap().values().all(&holds)
    });
}

/// A free local port, and its address.
fn listen(runtime: &tokio::runtime::Runtime) -> (tokio::net::TcpListener, String) {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}
