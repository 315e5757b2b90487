//! Hears messages and slash commands, those included that came while attain was away.

use std::collections::BTreeMap;

use attain_protocol::text::{fenced, one_line};
use attain_session::COMMANDS;
use futures::StreamExt;
use reqwest::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use twilight_gateway::{CloseFrame, ConfigBuilder, Intents, Message as Frame, Session, Shard, ShardId};

use super::wire::{Account, Dispatch, Gateway, Id, Interaction, Message};
use super::{Discord, content};
use crate::Error;
use crate::bridge::Bridge;
use crate::ledger::{Chat, Ledger};
use crate::service::{Service, Setback};

const AUTHENTICATION_FAILED: u16 = 4004;
/// After these a new session is due, but twilight would go on resuming the old one.
const INVALID_SEQUENCE: u16 = 4007;
const SESSION_TIMED_OUT: u16 = 4009;
const STRING_OPTION: u8 = 3;
const REPLY_WITH_MESSAGE: u8 = 4;
const PAGE: usize = 100;
const ECHOED_CHARS: usize = 300;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// The gateway's session, and the address at which it is resumed.
    resume: Option<(Session, String)>,
    channels: BTreeMap<Id, Channel>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Channel {
    /// All up to this id has been looked at.
    read: Id,
    is_direct: bool,
}

struct Listener<'a> {
    bridge: &'a Bridge<Discord>,
    me: Id,
    /// Stored with each message, so that a resume starts right after it.
    resume: Option<(Session, String)>,
}

pub(super) async fn listen(bridge: &Bridge<Discord>) -> Error {
    let bad_token = || Error::BadToken(bridge.service.token_variable.clone());
    let (me, gateway) = match introduce(bridge).await {
        Ok(introduced) => introduced,
        Err(Setback::Unauthorised) => return bad_token(),
        Err(setback) => return Error::Closed(setback.to_string()),
    };
    // Without the privileged intent, Discord gives the text only of direct messages and of mentions.
    let intents = Intents::DIRECT_MESSAGES | Intents::GUILD_MESSAGES;
    let afresh = || ConfigBuilder::new(bridge.service.token(), intents).proxy_url(gateway.url.clone());
    let mut config = afresh();
    if let Some((session, url)) = bridge.read(|ledger| ledger.memory.resume.clone()) {
        config = config.session(session).resume_url(url);
    }
    let mut shard = Shard::with_config(ShardId::ONE, config.build());
    let mut listener = Listener { bridge, me, resume: None };
    let (mut closed, mut closes, mut failures, mut is_announced) = (None, 0, 0, false);
    while let Some(frame) = shard.next().await {
        let dispatch = match frame {
            Ok(Frame::Text(text)) => serde_json::from_str(&text).ok(),
            Ok(Frame::Close(frame)) => {
                let code = frame.as_ref().map(|frame| frame.code);
                if matches!(code, Some(INVALID_SEQUENCE | SESSION_TIMED_OUT)) {
                    shard = Shard::with_config(ShardId::ONE, afresh().build());
                }
                // One close is routine, and so is a second that turns the resume down.
                closes += 1;
                match code.filter(|_| closes > 2) {
                    Some(code) => bridge.back_off(&mut failures, &format!("the gateway keeps closing ({code})")).await,
                    None => tokio::time::sleep(bridge.pace.0).await,
                }
                closed = frame;
                continue;
            }
            Err(error) => {
                bridge.back_off(&mut failures, &format!("the gateway failed ({})", kind(&error))).await;
                continue;
            }
        };
        listener.resume = shard.session().cloned().zip(shard.resume_url().map(str::to_owned));
        match dispatch {
            Some(Dispatch::MessageCreate(message)) => listener.message(&message, message.guild_id.is_none()).await,
            Some(Dispatch::InteractionCreate(interaction)) => listener.interaction(&interaction).await,
            Some(Dispatch::Ready(_)) => listener.read_missed().await,
            Some(Dispatch::Resumed(_)) => {}
            None => continue,
        }
        closes = 0;
        if std::mem::take(&mut failures) > 0 || !std::mem::replace(&mut is_announced, true) {
            bridge.log(&format!("connected, working in {}.", bridge.folder.display()));
        }
    }
    match closed {
        Some(CloseFrame { code: AUTHENTICATION_FAILED, .. }) => bad_token(),
        closed => Error::Closed(closed.map(|it| format!("{} {}", it.code, it.reason)).unwrap_or_default()),
    }
}

/// The error's own text would quote the event, which may hold a token.
fn kind(error: &twilight_gateway::error::ReceiveMessageError) -> String {
    std::error::Error::source(error).map_or_else(|| "no cause is given".to_owned(), ToString::to_string)
}

/// Registers the slash commands, and gives the bot's id and the gateway.
async fn introduce(bridge: &Bridge<Discord>) -> Result<(Id, Gateway), Setback> {
    let me: Account = get(bridge, "users/@me").await?;
    let application: Account = get(bridge, "applications/@me").await?;
    let (path, commands) = (format!("applications/{}/commands", application.id), commands());
    let register = || bridge.service.rest.call::<IgnoredAny>(Method::PUT, &path, Some(&commands));
    if let Err(setback) = bridge.persist(register).await {
        bridge.log(&format!("cannot register the slash commands: {setback}. They still work as ordinary messages."));
    }
    Ok((me.id, get(bridge, "gateway/bot").await?))
}

async fn get<T: DeserializeOwned>(bridge: &Bridge<Discord>, path: &str) -> Result<T, Setback> {
    bridge.persist(|| bridge.service.rest.call(Method::GET, path, None)).await
}

fn commands() -> Value {
    let describe = |command: &attain_protocol::SlashCommand| {
        let option = json!({"type": STRING_OPTION, "name": "text", "description": one_line(command.arguments, 100)});
        let options = Vec::from_iter((!command.arguments.is_empty()).then_some(option));
        json!({"name": command.name, "description": one_line(command.description, 100), "options": options})
    };
    COMMANDS.iter().map(describe).collect()
}

impl Listener<'_> {
    /// A new session replays nothing, so each known chat's history is read instead.
    async fn read_missed(&mut self) {
        // Until that is done, a restart must not resume this session.
        let resume = self.resume.take();
        for (id, Channel { mut read, is_direct }) in self.bridge.read(|ledger| ledger.memory.channels.clone()) {
            loop {
                let page = get(self.bridge, &format!("channels/{id}/messages?limit={PAGE}&after={read}")).await;
                let mut page: Vec<Message> = page.unwrap_or_else(|setback| {
                    self.bridge.log(&format!("cannot read what was missed in {id}: {setback}."));
                    Vec::new()
                });
                page.sort_by_key(|message| message.id);
                for message in &page {
                    self.message(message, is_direct).await;
                    read = message.id;
                }
                if page.len() < PAGE {
                    break;
                }
            }
        }
        self.resume = resume;
        self.commit(|_| {}).await;
    }

    async fn message(&self, message: &Message, is_direct: bool) {
        let (channel, id) = (message.channel_id, message.id);
        self.bridge.read(|ledger| ledger.memory.channels.get_mut(&channel).map(|it| it.read = id.max(it.read)));
        if !(message.is_typed() && (is_direct || message.mentions(self.me))) {
            return;
        }
        let is_heard = self.bridge.hears(&message.author.id.to_string());
        // Passing a stranger's message is stored too, or it would run once they are allowed.
        self.commit(|ledger| {
            if is_heard && let Some(chat) = admit(ledger, channel, id, is_direct) {
                chat.receive(&message.text_for(self.me), !message.attachments.is_empty());
            }
        })
        .await;
    }

    async fn interaction(&self, interaction: &Interaction) {
        let Some((user, text)) = interaction.command() else { return };
        let id = interaction.id;
        if self.bridge.read(|ledger| ledger.has_seen(&id.to_string())) || !self.bridge.hears(&user.to_string()) {
            return self.commit(|_| {}).await;
        }
        // Results come as ordinary messages, since an interaction can be answered for only 15 minutes.
        let secrets = self.bridge.secrets(&interaction.channel.id.to_string());
        let echo = fenced("", &one_line(&secrets.hide(&text), ECHOED_CHARS));
        let answer = json!({"type": REPLY_WITH_MESSAGE, "data": content(&echo)});
        let answered =
            self.bridge.service.rest.answer_interaction(&format!("{id}/{}", interaction.token), &answer).await;
        self.commit(|ledger| match admit(ledger, interaction.channel.id, id, interaction.guild_id.is_none()) {
            // Discord has told the user that it failed, so they may have sent it again.
            Some(chat) if matches!(answered, Err(Setback::Gone(_))) => {
                chat.note(format!("This reached attain too late, and did not run:\n{echo}"));
            }
            Some(chat) => chat.receive(&text, false),
            None => {}
        })
        .await;
    }

    async fn commit(&self, change: impl FnOnce(&mut Ledger<Memory>)) {
        let change = |ledger: &mut Ledger<Memory>| {
            ledger.memory.resume.clone_from(&self.resume);
            change(ledger);
        };
        self.bridge.commit(change).await;
    }
}

fn admit(ledger: &mut Ledger<Memory>, channel: Id, id: Id, is_direct: bool) -> Option<&mut Chat> {
    ledger.memory.channels.entry(channel).or_insert(Channel { read: id, is_direct });
    ledger.admit(&channel.to_string(), &id.to_string())
}
