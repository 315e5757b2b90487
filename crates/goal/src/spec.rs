//! Makes a valid [`GoalSpec`] from text and flags, wherever they came from.

#[cfg(test)]
mod tests;
pub(crate) mod wording;

use attain_protocol::quantity::{self, TurnLimit};
use attain_protocol::text::one_line;
use attain_protocol::{BudgetFlags, Budgets, Evaluator, GoalFlags, GoalSpec, KeywordIn, MAX_GOAL_CHARS};

pub use self::wording::flag_left_in;
use crate::guard::{self, BadPattern};

/// The most checks, protected patterns, subgoals or keywords.
const MAX_ITEMS: usize = 200;
/// The longest of each, in characters.
const MAX_ITEM_CHARS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error("the goal is empty; say what should be true in the end, such as \"all tests pass\"")]
    Empty,
    #[error("the goal has {0} characters, and the most is {MAX_GOAL_CHARS}; put the details in a file and name it")]
    TooLong(usize),
    #[error(
        "the goal's text has `{typed}`, which sets no limit; give --{meant} as a flag, or put the words in backticks"
    )]
    NearMiss { typed: String, meant: &'static str },
    #[error(
        "--{0} on the goal's last line would be only text; give it after the goal of `attain run`, quote its value \
         after /goal, or put the line in backticks"
    )]
    FlagInText(&'static str),
    #[error("--{flag}: {problem}")]
    Amount { flag: &'static str, problem: String },
    #[error("--{0} is empty; give it a value or leave it out")]
    EmptyItem(&'static str),
    #[error("--{0} has a NUL character; take it out")]
    Nul(&'static str),
    #[error("--{0} is longer than {MAX_ITEM_CHARS} characters; shorten it, or put it in a file")]
    LongItem(&'static str),
    #[error("--{0} is given more than {MAX_ITEMS} times; combine some")]
    TooMany(&'static str),
    #[error("--protect {pattern}: {problem}")]
    Pattern { pattern: String, problem: BadPattern },
    #[error("--evaluator {0} needs at least one --{0}")]
    NothingToEvaluate(Evaluator),
    #[error("the {0} evaluator cannot judge subgoals; use --evaluator llm, or make each a --check")]
    SubgoalsNeedJudge(Evaluator),
    #[error("--audit needs a judge; use --evaluator llm, or leave it out")]
    AuditNeedsJudge,
    #[error("--keyword has no effect with --evaluator {0}; leave one of them out")]
    UnusedKeywords(Evaluator),
    #[error("--keyword-in needs a --keyword")]
    NoKeywordToPlace,
}

/// A new goal. A flag outranks a budget in the text, which outranks `defaults`.
pub fn new(text: &str, flags: &GoalFlags, defaults: &GoalFlags) -> Result<GoalSpec, SpecError> {
    check_text(text)?;
    let mut spec = GoalSpec::new(text);
    apply(&mut spec, defaults);
    apply(&mut spec, flags);
    spec.checks = distinct(defaults.checks.iter().chain(&flags.checks));
    spec.protect = distinct(defaults.protect.iter().chain(&flags.protect));
    let budgets = wording::either(&wording::budgets(text, &flags.budgets)?, &defaults.budgets);
    if budgets != BudgetFlags::default() {
        spec.budgets = with_budgets(Budgets::default(), &budgets)?;
    }
    checked(spec)
}

/// Changes what is given and keeps the rest. A given list replaces the old one, and a lone empty value removes it.
pub fn edit(spec: &GoalSpec, text: Option<&str>, flags: &GoalFlags) -> Result<GoalSpec, SpecError> {
    let mut edited = spec.clone();
    let mut budgets = flags.budgets.clone();
    if let Some(text) = text.filter(|text| *text != spec.text) {
        check_text(text)?;
        // A limit that the old text had as well may have been raised since.
        let asked = |text| wording::budgets(text, &BudgetFlags::default());
        if asked(text) != asked(&spec.text) {
            budgets = wording::budgets(text, &budgets)?;
        }
        edited.text = text.to_owned();
    }
    apply(&mut edited, flags);
    for list in [&mut edited.checks, &mut edited.protect, &mut edited.subgoals] {
        if *list == [""] {
            list.clear();
        }
    }
    edited.budgets = with_budgets(spec.budgets, &budgets)?;
    checked(edited)
}

/// Replaces the budgets that are given.
pub(crate) fn with_budgets(budgets: Budgets, flags: &BudgetFlags) -> Result<Budgets, SpecError> {
    let turns = match flags.max_turns {
        Some(TurnLimit::At(turns)) => Some(turns),
        Some(TurnLimit::None) => None,
        None => budgets.turns,
    };
    check_amount("max-turns", turns, "", quantity::count)?;
    check_amount("max-tokens", flags.max_tokens, "", quantity::tokens)?;
    check_amount("max-cost", flags.max_cost, "", quantity::dollars)?;
    check_amount("max-time", flags.max_time_s, "s", quantity::seconds)?;
    Ok(Budgets {
        turns,
        tokens: flags.max_tokens.or(budgets.tokens),
        cost_usd: flags.max_cost.or(budgets.cost_usd),
        time_s: flags.max_time_s.or(budgets.time_s),
    })
}

pub fn with_subgoals(spec: &GoalSpec, subgoals: Vec<String>) -> Result<GoalSpec, SpecError> {
    checked(GoalSpec { subgoals, ..spec.clone() })
}

/// Everything but the budgets.
fn apply(spec: &mut GoalSpec, flags: &GoalFlags) {
    let implied = (!flags.keywords.is_empty()).then_some(Evaluator::Keyword);
    spec.evaluator = flags.evaluator.or(implied).unwrap_or(spec.evaluator);
    if spec.evaluator != Evaluator::Keyword {
        (spec.keywords, spec.keyword_in) = (Vec::new(), KeywordIn::Output);
    }
    for (list, given) in [
        (&mut spec.checks, distinct(&flags.checks)),
        (&mut spec.protect, distinct(&flags.protect)),
        (&mut spec.keywords, distinct(&flags.keywords)),
        (&mut spec.subgoals, flags.subgoals.clone()),
    ] {
        if !given.is_empty() {
            *list = given;
        }
    }
    spec.check_timeout_s = flags.check_timeout_s.unwrap_or(spec.check_timeout_s);
    spec.keyword_in = flags.keyword_in.unwrap_or(spec.keyword_in);
    spec.every = flags.every.unwrap_or(spec.every);
    spec.min_turns = flags.min_turns.unwrap_or(spec.min_turns);
    spec.allow_test_edits |= flags.allow_test_edits;
    spec.confirm &= !flags.no_confirm;
    spec.audit |= flags.audit;
    spec.fresh |= flags.fresh;
}

fn distinct<'a>(items: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(*item)).cloned().collect()
}

fn check_text(text: &str) -> Result<(), SpecError> {
    match text.chars().count() {
        length if length > MAX_GOAL_CHARS => Err(SpecError::TooLong(length)),
        _ if is_blank(text) => Err(SpecError::Empty),
        _ => wording::refuse_line_of_flags(text),
    }
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || c.is_control() || matches!(c, '\u{FEFF}' | '\u{200B}'))
}

/// Holds a number from JSON to the rule for a typed one.
fn check_amount<T: std::fmt::Display>(
    flag: &'static str,
    amount: Option<T>,
    unit: &str,
    read: fn(&str) -> Result<T, String>,
) -> Result<(), SpecError> {
    let read = amount.map(|amount| read(&format!("{amount}{unit}"))).transpose();
    read.map(drop).map_err(|problem| SpecError::Amount { flag, problem })
}

fn check_items(flag: &'static str, items: &[String]) -> Result<(), SpecError> {
    if items.len() > MAX_ITEMS {
        return Err(SpecError::TooMany(flag));
    }
    items.iter().try_for_each(|item| match item {
        _ if is_blank(item) => Err(SpecError::EmptyItem(flag)),
        _ if item.contains('\0') => Err(SpecError::Nul(flag)),
        _ if item.chars().count() > MAX_ITEM_CHARS => Err(SpecError::LongItem(flag)),
        _ => Ok(()),
    })
}

fn checked(spec: GoalSpec) -> Result<GoalSpec, SpecError> {
    check_amount("check-timeout", Some(spec.check_timeout_s), "s", quantity::seconds)?;
    check_amount("every", Some(spec.every), "", quantity::count)?;
    check_amount("min-turns", Some(spec.min_turns), "", quantity::count)?;
    check_items("check", &spec.checks)?;
    check_items("protect", &spec.protect)?;
    check_items("subgoal", &spec.subgoals)?;
    check_items("keyword", &spec.keywords)?;
    for pattern in &spec.protect {
        guard::validate(pattern).map_err(|problem| SpecError::Pattern { pattern: one_line(pattern, 80), problem })?;
    }
    match spec.evaluator {
        Evaluator::Keyword if spec.keywords.is_empty() => Err(SpecError::NothingToEvaluate(spec.evaluator)),
        Evaluator::Check if spec.checks.is_empty() => Err(SpecError::NothingToEvaluate(spec.evaluator)),
        Evaluator::Llm | Evaluator::Check if !spec.keywords.is_empty() => {
            Err(SpecError::UnusedKeywords(spec.evaluator))
        }
        Evaluator::Llm | Evaluator::Check if spec.keyword_in != KeywordIn::Output => Err(SpecError::NoKeywordToPlace),
        Evaluator::Llm => Ok(spec),
        _ if !spec.subgoals.is_empty() => Err(SpecError::SubgoalsNeedJudge(spec.evaluator)),
        _ if spec.audit => Err(SpecError::AuditNeedsJudge),
        _ => Ok(spec),
    }
}
