//! A request as the provider reads it, whichever API it came by.

use axum::http::HeaderMap;
use serde_json::Value;

const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: u64 = 1_500;
const PROMPT_FIELDS: &[&str] = &["tools", "system", "instructions", "messages", "input"];
const LIMIT_FIELDS: &[&str] = &["max_tokens", "max_completion_tokens", "max_output_tokens"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Responses, Self::Chat];

    /// A priced model that reaches the provider by this API, given [`crate::Provider::env`].
    pub fn model(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic:claude-sonnet-5-6",
            Self::Responses => "openai:gpt-6.2-sol",
            Self::Chat => "openrouter:anthropic/claude-sonnet-5.6",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    /// Counted from 1.
    pub number: u64,
    /// The `Attain-Purpose` header.
    pub purpose: String,
    pub api: Api,
    pub model: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub blocks: Vec<Block>,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// The whole prompt.
    pub prompt: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

/// The unit in which a prompt is cached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub kind: Kind,
    pub text: String,
    /// Of a call or its result, or the signature of reasoning.
    pub id: String,
    /// It carries a cache marker.
    pub is_marked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Tool,
    System,
    User,
    Assistant,
    Reasoning,
    /// Its text is the tool's name, a space and the arguments.
    Call,
    Result,
    Image,
}

impl Block {
    pub(crate) fn content(&self) -> (Kind, &str, &str) {
        (self.kind, &self.text, &self.id)
    }

    pub(crate) fn tokens(&self) -> u64 {
        if self.kind == Kind::Image { IMAGE_TOKENS } else { tokens_in(&self.text) }
    }
}

pub(crate) fn tokens_in(text: &str) -> u64 {
    text.len().div_ceil(BYTES_PER_TOKEN) as u64
}

pub(crate) fn first_tokens(text: &str, tokens: u64) -> &str {
    &text[..text.floor_char_boundary((tokens as usize).saturating_mul(BYTES_PER_TOKEN))]
}

impl Seen {
    pub(crate) fn new(api: Api, headers: HeaderMap, body: Value) -> Self {
        let mut reader = Reader(Vec::new());
        reader.prompt(&body);
        let purpose = headers.get("attain-purpose").and_then(|value| value.to_str().ok()).unwrap_or_default().into();
        let tokens = Tokens { prompt: reader.0.iter().map(Block::tokens).sum(), ..Tokens::default() };
        Self { number: 0, purpose, api, model: text_of(&body["model"]).into(), headers, body, blocks: reader.0, tokens }
    }

    /// The whole prompt, a block a line.
    pub fn text(&self) -> String {
        self.blocks.iter().map(|block| block.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    pub fn contains(&self, text: &str) -> bool {
        self.blocks.iter().any(|block| block.text.contains(text))
    }

    pub fn texts(&self, kind: Kind) -> Vec<&str> {
        self.blocks.iter().filter(|block| block.kind == kind).map(|block| block.text.as_str()).collect()
    }

    pub fn last_user_text(&self) -> &str {
        self.texts(Kind::User).pop().unwrap_or_default()
    }

    pub fn last_tool_result(&self) -> Option<&str> {
        self.texts(Kind::Result).pop()
    }

    /// Whether the prompt ends in a tool's result, as it does in the middle of a run.
    pub fn follows_tool(&self) -> bool {
        self.blocks.last().is_some_and(|block| matches!(block.kind, Kind::Result | Kind::Image))
    }

    pub fn tool_names(&self) -> Vec<&str> {
        list(&self.body["tools"]).iter().map(|tool| text_of(&tool.get("function").unwrap_or(tool)["name"])).collect()
    }

    pub fn output_limit(&self) -> Option<u64> {
        LIMIT_FIELDS.iter().find_map(|field| self.body[field].as_u64())
    }

    /// The JSON schema that the answer must follow.
    pub fn schema(&self) -> Option<&Value> {
        let places = ["/output_config/format/schema", "/text/format/schema", "/response_format/json_schema/schema"];
        places.into_iter().find_map(|place| self.body.pointer(place))
    }

    /// All of the body but the prompt and the output limit.
    pub fn settings(&self) -> Value {
        let is_setting = |name: &str| !PROMPT_FIELDS.contains(&name) && !LIMIT_FIELDS.contains(&name);
        let fields = self.body.as_object().into_iter().flatten().filter(|(name, _)| is_setting(name));
        fields.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

/// Panics unless `later` has the settings of `earlier` and begins with its prompt. Returns the blocks that it adds.
#[track_caller]
pub fn assert_extends<'a>(later: &'a Seen, earlier: &Seen) -> &'a [Block] {
    let which = format!("request {} against request {}", later.number, earlier.number);
    assert_eq!(later.settings(), earlier.settings(), "the settings of {which}");
    for (index, block) in earlier.blocks.iter().enumerate() {
        assert_eq!(later.blocks.get(index).map(Block::content), Some(block.content()), "block {index} of {which}");
    }
    &later.blocks[earlier.blocks.len()..]
}

pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// No name means one thing in one API and something else in another, so one reader serves all three.
struct Reader(Vec<Block>);

impl Reader {
    fn prompt(&mut self, body: &Value) {
        for tool in list(&body["tools"]) {
            self.push(Kind::Tool, tool.to_string(), &Value::Null);
        }
        self.content(Kind::System, &body["system"], &Value::Null);
        self.content(Kind::System, &body["instructions"], &Value::Null);
        for item in list(&body["messages"]).iter().chain(list(&body["input"])) {
            match text_of(&item["role"]) {
                "system" | "developer" => self.content(Kind::System, &item["content"], &Value::Null),
                "user" => self.content(Kind::User, &item["content"], &Value::Null),
                "tool" => self.content(Kind::Result, &item["content"], &item["tool_call_id"]),
                "assistant" => {
                    self.content(Kind::Reasoning, &item["reasoning_content"], &Value::Null);
                    self.content(Kind::Assistant, &item["content"], &Value::Null);
                    for call in list(&item["tool_calls"]) {
                        self.call(&call["function"]["name"], text_of(&call["function"]["arguments"]), &call["id"]);
                    }
                }
                _ => self.part(Kind::User, item, &Value::Null),
            }
        }
    }

    fn content(&mut self, kind: Kind, content: &Value, id: &Value) {
        match content {
            Value::String(text) => self.push(kind, text.clone(), id),
            parts => list(parts).iter().for_each(|part| self.part(kind, part, id)),
        }
    }

    fn part(&mut self, kind: Kind, part: &Value, id: &Value) {
        match text_of(&part["type"]) {
            "thinking" => self.push(Kind::Reasoning, text_of(&part["thinking"]).into(), &part["signature"]),
            "reasoning" => self.push(Kind::Reasoning, text_of(&part["summary"][0]["text"]).into(), &part["id"]),
            "tool_use" => self.call(&part["name"], &part["input"].to_string(), &part["id"]),
            "function_call" => self.call(&part["name"], text_of(&part["arguments"]), &part["call_id"]),
            "tool_result" => self.content(Kind::Result, &part["content"], &part["tool_use_id"]),
            "function_call_output" => self.content(Kind::Result, &part["output"], &part["call_id"]),
            "image" | "input_image" | "image_url" => self.push(Kind::Image, "[image]".into(), &Value::Null),
            _ => self.push(kind, text_of(&part["text"]).into(), id),
        }
        if let Some(last) = self.0.last_mut() {
            last.is_marked |= part["cache_control"].is_object();
        }
    }

    fn call(&mut self, name: &Value, arguments: &str, id: &Value) {
        self.push(Kind::Call, format!("{} {arguments}", text_of(name)), id);
    }

    fn push(&mut self, kind: Kind, text: String, id: &Value) {
        self.0.push(Block { kind, text, id: text_of(id).into(), is_marked: false });
    }
}
