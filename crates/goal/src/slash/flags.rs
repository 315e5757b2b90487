//! Takes the goal flags out of typed text. Their names, values and help all come from [`GoalFlags`].

use std::sync::LazyLock;

use attain_protocol::text::one_line;
use attain_protocol::{BudgetFlags, GoalFlags, quantity};
use clap::{Arg, Args, FromArgMatches};

use super::SlashError;
use super::scan::{Token, opens_quotation, quotation, tokens};

/// Goals often mention other programs' flags of these names, so they are attain's only before a quoted value.
const NEED_QUOTES: &[&str] = &["check", "protect", "subgoal"];
/// What phones and chat apps make of `--`.
const DASHES: [char; 6] = ['‐', '‑', '‒', '–', '—', '−'];
/// What other tools call the budgets.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("max-turns", &["turns", "turnlimit", "maxiterations", "maxiters", "maxruns", "maxrounds"]),
    ("max-tokens", &["tokens", "tokenbudget", "tokenlimit"]),
    ("max-cost", &["cost", "budget", "costlimit", "maxbudget", "maxbudgetusd", "maxcostusd", "maxusd", "maxspend"]),
    ("max-time", &["timelimit", "maxduration", "maxminutes", "maxhours"]),
];

static PARSER: LazyLock<clap::Command> =
    LazyLock::new(|| GoalFlags::augment_args(clap::Command::new("/goal").no_binary_name(true).disable_help_flag(true)));

pub(crate) fn all() -> impl Iterator<Item = &'static Arg> {
    PARSER.get_arguments()
}

pub(crate) fn name(flag: &Arg) -> &str {
    flag.get_long().unwrap_or_default()
}

pub(crate) fn named(wanted: &str) -> Option<&'static Arg> {
    all().find(|flag| name(flag) == wanted)
}

/// The flag that a word such as `--check` or `--check=x` names.
pub(crate) fn name_of(token: &Token) -> Option<&'static str> {
    named(token.text.strip_prefix("--")?.split('=').next()?).map(name)
}

pub(crate) fn is_budget(flag: &str) -> bool {
    SYNONYMS.iter().any(|(budget, _)| *budget == flag)
}

/// The text without its flags, and the flags.
pub(super) fn extract(text: &str) -> Result<(String, GoalFlags), SlashError> {
    let tokens = tokens(text);
    let (mut kept, mut copied, mut arguments, mut position) = (String::new(), 0, Vec::new(), 0);
    while let Some(token) = tokens.get(position) {
        let Some((argument, count)) = flag_at(&tokens[position..])? else {
            if let Some(meant) = near_miss(&tokens[position..]) {
                return Err(SlashError::NearMiss { typed: one_line(token.text, 40), meant });
            }
            position += 1;
            continue;
        };
        arguments.push(argument);
        kept.push_str(text[copied..token.span.start].trim_end());
        position += count;
        copied = tokens[position - 1].span.end;
    }
    kept.push_str(&text[copied..]);
    Ok((kept.trim().to_owned(), parse(&arguments)?))
}

/// The budget that the tokens start with, if they start with one that has a valid value.
pub(crate) fn budget_at(tokens: &[Token]) -> Option<BudgetFlags> {
    let (argument, _) = flag_at(tokens).ok()??;
    Some(parse(&[argument]).ok()?.budgets).filter(|budgets| *budgets != BudgetFlags::default())
}

fn parse(arguments: &[String]) -> Result<GoalFlags, SlashError> {
    if arguments.is_empty() {
        return Ok(GoalFlags::default());
    }
    let matches = PARSER.clone().try_get_matches_from(arguments);
    matches.and_then(|matches| GoalFlags::from_arg_matches(&matches)).map_err(|error| {
        let message = error.to_string();
        let problem = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        SlashError::Flag(one_line(problem, 300))
    })
}

/// The flag that the tokens start with, as `--name` or `--name=value`, and how many tokens it takes.
fn flag_at(tokens: &[Token]) -> Result<Option<(String, usize)>, SlashError> {
    let Some(typed) = tokens[0].text.strip_prefix("--") else { return Ok(None) };
    let (name, attached) = typed.split_once('=').map_or((typed, None), |(name, value)| (name, Some(value)));
    let Some(flag) = named(name) else { return Ok(None) };
    let next = tokens.get(1).map(|token| token.text).filter(|next| next.strip_prefix("--").and_then(named).is_none());
    let (value, mut count) = match (attached, next) {
        (Some(value), _) => (value, 1),
        (None, Some(value)) if flag.get_action().takes_values() => (value, 2),
        _ if NEED_QUOTES.contains(&name) => return Ok(None),
        _ => return Ok(Some((tokens[0].text.to_owned(), 1))),
    };
    let mut value = if opens_quotation(value) {
        quoted_value(name, value).ok_or_else(|| SlashError::UnclosedQuote(name.to_owned()))?
    } else if NEED_QUOTES.contains(&name) {
        return Ok(None);
    } else if name == "keyword" {
        value.to_owned()
    } else {
        value.trim_end_matches([',', '.', ';']).to_owned()
    };
    // `2 hours` and `1h 30m` are one value.
    if flag.get_value_names().is_some_and(|names| names[0] == "TIME") {
        let longer = |more: usize| {
            Some((
                tokens.get(count..count + more)?.iter().fold(value.clone(), |all, token| all + " " + token.text),
                more,
            ))
        };
        if let Some((time, more)) = (1..=3).rev().filter_map(longer).find(|(time, _)| quantity::seconds(time).is_ok()) {
            (value, count) = (time, count + more);
        }
    }
    Ok(Some((format!("--{name}={value}"), count)))
}

pub(super) fn quoted_value(flag: &str, typed: &str) -> Option<String> {
    let (inside, _) = quotation(typed)?;
    Some(match typed.chars().next()? {
        '"' => inside.replace("\\\"", "\""),
        '\'' | '#' => inside.to_owned(),
        // The keyboard that curled these quotes did the same to the command inside them.
        _ if flag == "check" => inside.replace(['“', '”', '„'], "\"").replace(['‘', '’'], "'").replace('—', "--"),
        _ => inside.to_owned(),
    })
}

/// The flag that was probably meant by the first token, which is not a valid one.
pub(crate) fn near_miss(tokens: &[Token]) -> Option<&'static str> {
    let token = tokens[0].text;
    let (typed, value) = token.split_once(['=', ':']).unwrap_or((token, tokens.get(1).map_or("", |next| next.text)));
    let bare = typed.trim_start_matches(|c| c == '-' || DASHES.contains(&c));
    let is_amount = value.trim_start_matches(['$', '-']).starts_with(|c: char| c.is_ascii_digit()) || value == "none";
    if bare.len() == typed.len() {
        return SYNONYMS.iter().map(|(budget, _)| *budget).find(|budget| *budget == bare && is_amount);
    }
    if bare.len() > 32 {
        return None;
    }
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let (typed_letters, is_mangled) = (letters(bare), typed.contains(DASHES));
    let distance = |name: &str| strsim::osa_distance(&typed_letters, &letters(name));
    let near_budget = SYNONYMS.iter().find(|(budget, synonyms)| {
        let slips = if budget.len() > "max-time".len() && is_amount { 2 } else { 1 };
        distance(budget) <= slips || is_amount && synonyms.contains(&typed_letters.as_str())
    });
    let digitless = typed_letters.trim_end_matches(|c: char| c.is_ascii_digit());
    let run_together = || SYNONYMS.iter().find(|(budget, _)| letters(budget) == digitless);
    let near_other = || {
        all().map(name).find(|flag| match NEED_QUOTES.contains(flag) {
            true => opens_quotation(value) && distance(flag) <= 1,
            false => is_mangled && distance(flag) == 0,
        })
    };
    match named(bare) {
        Some(flag) if is_mangled && !NEED_QUOTES.contains(&bare) => Some(name(flag)),
        _ => near_budget.or_else(run_together).map(|(budget, _)| *budget).or_else(near_other),
    }
}
