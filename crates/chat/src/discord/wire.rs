//! The few fields of Discord's objects that attain reads.

use serde::Deserialize;
use serde::de::IgnoredAny;
use twilight_model::id::marker::GenericMarker;

pub(super) type Id = twilight_model::id::Id<GenericMarker>;

const DEFAULT_MESSAGE: u8 = 0;
const REPLY: u8 = 19;
const APPLICATION_COMMAND: u8 = 2;

#[derive(Deserialize)]
#[serde(tag = "t", content = "d", rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Dispatch {
    Ready(IgnoredAny),
    Resumed(IgnoredAny),
    MessageCreate(Message),
    InteractionCreate(Interaction),
}

#[derive(Deserialize)]
pub(super) struct Gateway {
    pub(super) url: String,
}

/// A user or an application.
#[derive(Deserialize)]
pub(super) struct Account {
    pub(super) id: Id,
}

#[derive(Deserialize)]
pub(super) struct Author {
    pub(super) id: Id,
    #[serde(default)]
    bot: bool,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: Id,
    pub(super) channel_id: Id,
    /// The gateway gives this outside direct chats; the REST API never does.
    pub(super) guild_id: Option<Id>,
    pub(super) author: Author,
    pub(super) content: String,
    pub(super) attachments: Vec<IgnoredAny>,
    mentions: Vec<Account>,
    #[serde(rename = "type")]
    kind: u8,
}

impl Message {
    /// Not from a bot, and not a line such as "pinned a message".
    pub(super) fn is_typed(&self) -> bool {
        !self.author.bot && matches!(self.kind, DEFAULT_MESSAGE | REPLY)
    }

    /// By name, or in a reply that pings.
    pub(super) fn mentions(&self, user: Id) -> bool {
        self.mentions.iter().any(|mentioned| mentioned.id == user)
    }

    pub(super) fn text_for(&self, user: Id) -> String {
        self.content.replace(&format!("<@{user}>"), "").replace(&format!("<@!{user}>"), "").trim().to_owned()
    }
}

#[derive(Deserialize)]
pub(super) struct Interaction {
    pub(super) id: Id,
    pub(super) token: String,
    pub(super) channel: Channel,
    pub(super) guild_id: Option<Id>,
    /// In a server.
    member: Option<Member>,
    /// In a direct chat.
    user: Option<Account>,
    data: Command,
    #[serde(rename = "type")]
    kind: u8,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub(super) id: Id,
}

#[derive(Deserialize)]
struct Member {
    user: Account,
}

#[derive(Deserialize)]
struct Command {
    name: String,
    #[serde(default)]
    options: Vec<Argument>,
}

#[derive(Deserialize)]
struct Argument {
    value: String,
}

impl Interaction {
    /// Who gave which slash command, as they would have typed it.
    pub(super) fn command(&self) -> Option<(Id, String)> {
        let user = self.member.as_ref().map(|member| &member.user).or(self.user.as_ref())?;
        let arguments: String = self.data.options.iter().map(|argument| format!(" {}", argument.value)).collect();
        (self.kind == APPLICATION_COMMAND).then(|| (user.id, format!("/{}{arguments}", self.data.name)))
    }
}
