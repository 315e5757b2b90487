//! What a goal's text asks for, or seems to. What stands in quotes or backticks is only mentioned, and asks for nothing.

use std::ops::Range;

use attain_protocol::quantity::TurnLimit;
use attain_protocol::text::one_line;
use attain_protocol::{BudgetFlags, GoalSpec};

use super::SpecError;
use crate::slash::flags;
use crate::slash::scan::{Token, tokens};

const NUMBERS: &[&str] = &["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

/// The given budgets, with those of the text where none is given.
pub(crate) fn budgets(text: &str, given: &BudgetFlags) -> Result<BudgetFlags, SpecError> {
    let tokens = tokens(text);
    let (mut budgets, inner) = (given.clone(), inner_lines(text));
    for (position, token) in tokens.iter().enumerate() {
        if let Some(turns) = stop_after(&tokens, position) {
            budgets.max_turns.get_or_insert(TurnLimit::At(turns));
        } else if inner.contains(&token.span.start) {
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

/// Refuses a last line of flags, since only its budgets would count.
pub(super) fn refuse_line_of_flags(text: &str) -> Result<(), SpecError> {
    let Some((_, line)) = text.trim().rsplit_once('\n') else { return Ok(()) };
    let tokens = tokens(line);
    let names: Vec<_> = tokens.iter().map(flags::name_of).collect();
    match names.iter().flatten().find(|name| !flags::is_budget(name)) {
        Some(name) if names[0].is_some() => Err(SpecError::FlagInText(name)),
        _ => Ok(()),
    }
}

/// A warning for a `--check`, `--protect` or `--subgoal` that is only text, in case it was meant as a flag.
pub fn flag_left_in(spec: &GoalSpec) -> Option<String> {
    let unset = [("check", &spec.checks), ("protect", &spec.protect), ("subgoal", &spec.subgoals)];
    let (tokens, inner) = (tokens(&spec.text), inner_lines(&spec.text));
    let mut names = tokens.iter().filter(|token| !inner.contains(&token.span.start)).filter_map(flags::name_of);
    let name = names.find(|name| unset.iter().any(|(flag, values)| flag == name && values.is_empty()))?;
    Some(format!("--{name} is part of this goal's text, and sets nothing. To set it: /goal --edit --{name} \"VALUE\""))
}

/// All but the first and last line. Flags are typed before or after a goal, so those in here are another program's.
fn inner_lines(text: &str) -> Range<usize> {
    let start = text.len() - text.trim_start().len();
    text[start..].find('\n').map_or(0..0, |end| start + end..text.trim_end().rfind('\n').unwrap_or(0))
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
