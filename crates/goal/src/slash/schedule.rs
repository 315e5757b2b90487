//! Reads `/loop`.

use attain_protocol::quantity;

use super::scan::{Token, tokens, unquoted};
use super::{LoopCommand, SlashError};

const DEFAULT_LOOP_S: u64 = 10 * 60;
pub(super) const MIN_LOOP_S: u64 = 10;
/// A loop expires after this long, so a longer interval would never come round.
pub(super) const MAX_LOOP_S: u64 = crate::loops::LIFETIME.as_secs();
/// As in `1 hour 30 minutes`.
const MAX_INTERVAL_WORDS: usize = 4;

pub(super) fn parse(argument: &str, usage: SlashError) -> Result<LoopCommand, SlashError> {
    match argument.to_ascii_lowercase().as_str() {
        "" | "list" => return Ok(LoopCommand::List),
        "clear" | "stop" | "off" | "cancel" => return Ok(LoopCommand::Clear),
        _ => {}
    }
    let tokens = tokens(argument);
    let found = leading(argument, &tokens).or_else(|| trailing(argument, &tokens));
    let (every_s, text) = found.unwrap_or((DEFAULT_LOOP_S, argument));
    let text = unquoted(text.trim());
    if !(MIN_LOOP_S..=MAX_LOOP_S).contains(&every_s) {
        return Err(SlashError::Interval);
    }
    if text.trim().is_empty() {
        return Err(usage);
    }
    if super::split(text).is_some_and(|(name, _)| name == "loop") {
        return Err(SlashError::NestedLoop);
    }
    // A mistake in the command shows now, not at each firing.
    super::parse(text)?;
    Ok(LoopCommand::Set { every_s, text: text.to_owned() })
}

/// `30m PROMPT` or `every 2 hours PROMPT`.
fn leading<'a>(argument: &'a str, tokens: &[Token]) -> Option<(u64, &'a str)> {
    let says_every = is_every(tokens.first()?);
    let tokens = &tokens[usize::from(says_every)..];
    (1..=MAX_INTERVAL_WORDS.min(tokens.len()))
        .rev()
        .find_map(|count| Some((interval(&tokens[..count], says_every)?, &argument[tokens[count - 1].span.end..])))
}

/// `PROMPT every 2 hours`.
fn trailing<'a>(argument: &'a str, tokens: &[Token]) -> Option<(u64, &'a str)> {
    let every = tokens.iter().rposition(is_every).filter(|every| tokens.len() - every <= MAX_INTERVAL_WORDS + 1)?;
    Some((interval(&tokens[every + 1..], true)?, &argument[..tokens[every].span.start]))
}

fn is_every(token: &Token) -> bool {
    token.text.eq_ignore_ascii_case("every")
}

/// In seconds. After "every", a bare unit means one of it.
fn interval(tokens: &[Token], says_every: bool) -> Option<u64> {
    let text = tokens.iter().map(|token| token.text).collect::<Vec<_>>().join(" ").to_lowercase();
    let text = text.trim_end_matches(['.', ',', ':']);
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return quantity::seconds(&format!("1 {text}")).ok().filter(|_| says_every && text.len() > 2);
    }
    // Zero is an interval, to be refused as one rather than sent as part of the prompt.
    let is_zero = || quantity::seconds(&text.replacen('0', "1", 1)).is_ok();
    quantity::seconds(text).ok().or_else(|| is_zero().then_some(0))
}
