//! Budgets that a goal's text asks for. What stands in quotes or backticks is only mentioned, and asks for nothing.

use attain_protocol::BudgetFlags;
use attain_protocol::quantity::TurnLimit;
use attain_protocol::text::one_line;

use super::SpecError;
use crate::slash::flags;
use crate::slash::scan::{Token, tokens};

const NUMBERS: &[&str] = &["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

/// The given budgets, with those of the text where none is given.
pub(crate) fn budgets(text: &str, given: &BudgetFlags) -> Result<BudgetFlags, SpecError> {
    let tokens = tokens(text);
    // Flags are typed before or after a goal. In the middle of a long one they are another program's.
    let first_line_end = tokens.first().and_then(|first| Some(first.span.start + text[first.span.start..].find('\n')?));
    let last_line_start = text.trim_end().rfind('\n').unwrap_or(0);
    let mut budgets = given.clone();
    for (position, token) in tokens.iter().enumerate() {
        let is_at_edge = first_line_end.is_none_or(|end| token.span.start < end) || token.span.start >= last_line_start;
        if let Some(turns) = stop_after(&tokens, position) {
            budgets.max_turns.get_or_insert(TurnLimit::At(turns));
        } else if !is_at_edge {
            continue;
        } else if let Some(found) = flags::budget_at(&tokens[position..]) {
            budgets = either(&budgets, &found);
        } else if let Some(meant) = flags::near_miss(&tokens[position..]).filter(|meant| is_missing(meant, given)) {
            let typed = tokens[position..].iter().take(2).map(|token| token.text).collect::<Vec<_>>().join(" ");
            if typed.contains(|c: char| c.is_ascii_digit()) {
                return Err(SpecError::NearMiss { typed: one_line(&typed, 40), meant });
            }
        }
    }
    Ok(budgets)
}

/// Each budget of `first`, or else of `second`.
pub(super) fn either(first: &BudgetFlags, second: &BudgetFlags) -> BudgetFlags {
    BudgetFlags {
        max_turns: first.max_turns.or(second.max_turns),
        max_tokens: first.max_tokens.or(second.max_tokens),
        max_cost: first.max_cost.or(second.max_cost),
        max_time_s: first.max_time_s.or(second.max_time_s),
    }
}

fn is_missing(flag: &str, given: &BudgetFlags) -> bool {
    match flag {
        "max-turns" => given.max_turns.is_none(),
        "max-tokens" => given.max_tokens.is_none(),
        "max-cost" => given.max_cost.is_none(),
        "max-time" => given.max_time_s.is_none(),
        _ => false,
    }
}

/// "or stop after 20 turns" around the "after" at this position. In "the game must stop after 3 turns" it is no limit.
fn stop_after(tokens: &[Token], position: usize) -> Option<u32> {
    if !tokens[position].text.eq_ignore_ascii_case("after") {
        return None;
    }
    let lowercase =
        |tokens: &[Token]| tokens.iter().map(|token| token.text.to_lowercase()).collect::<Vec<_>>().join(" ");
    let before = lowercase(&tokens[position.saturating_sub(3)..position]);
    let lead = ["stop", "give up"].iter().find_map(|verb| before.strip_suffix(verb))?.trim_end();
    let last_word = lead.rsplit([' ', '(']).next().unwrap_or_default();
    let starts_clause =
        ["", "or", "otherwise", "else", "but", "-"].contains(&last_word) || lead.ends_with([',', '.', ';', '—']);

    let after = lowercase(&tokens[position + 1..tokens.len().min(position + 5)]);
    let mut words = after.trim_start_matches("at most ").split(' ');
    let count = words.next()?;
    let count = count.parse().ok().or_else(|| NUMBERS.iter().position(|number| *number == count).map(|n| n as u32))?;
    let unit = words.next()?.trim_end_matches(|c: char| !c.is_alphanumeric());
    (starts_clause && matches!(unit, "turn" | "turns")).then_some(count)
}
