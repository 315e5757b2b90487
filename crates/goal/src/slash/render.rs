//! Writes a goal as the command that sets it.

use attain_protocol::{BudgetFlags, Budgets, Evaluator, GoalSpec, KeywordIn};

use super::{flags, scan};
use crate::spec::wording;

/// `/goal TEXT flags`, which parses back to exactly this goal.
pub fn goal_command(spec: &GoalSpec) -> String {
    command("/goal", spec)
}

/// The same as `/goal --edit …`.
pub fn edit_command(spec: &GoalSpec) -> String {
    command("/goal --edit", spec)
}

fn command(start: &str, spec: &GoalSpec) -> String {
    let flags = written_flags(spec);
    let line = |text: &str| format!("{start} {text}{flags}");
    let exact = line(&raw(&spec.text));
    let meaning = super::parse(&exact);
    let plainer = [line(&spec.text), line(&format!("\"{}\"", spec.text))];
    plainer.into_iter().find(|line| super::parse(line) == meaning).unwrap_or(exact)
}

/// `#"…"#`, with more `#` than follow any quote inside.
fn raw(text: &str) -> String {
    let longest = text.split('"').skip(1).map(|after| after.len() - after.trim_start_matches('#').len()).max();
    let hashes = "#".repeat(longest.unwrap_or(0) + 1);
    format!("{hashes}\"{text}\"{hashes}")
}

fn quoted(flag: &str, value: &str) -> String {
    let reads_back = |typed: &String| {
        scan::unquoted(typed).len() < typed.len() && flags::quoted_value(flag, typed).as_deref() == Some(value)
    };
    let mut candidates = [format!("\"{value}\""), format!("'{value}'")];
    if value.contains('"') {
        candidates.reverse();
    }
    candidates.into_iter().find(reads_back).unwrap_or_else(|| raw(value))
}

/// Those that differ from the defaults, each after a space.
fn written_flags(spec: &GoalSpec) -> String {
    let (usual, Budgets { turns, tokens, cost_usd, time_s }) = (GoalSpec::new(""), spec.budgets);
    let has_other_budget = tokens.is_some() || cost_usd.is_some() || time_s.is_some();
    let usual_turns = if has_other_budget { None } else { usual.budgets.turns };
    let text_sets_turns =
        wording::budgets(&spec.text, &BudgetFlags::default()).map_or(true, |asked| asked.max_turns.is_some());

    let lists =
        [("check", &spec.checks), ("protect", &spec.protect), ("subgoal", &spec.subgoals), ("keyword", &spec.keywords)];
    let items = lists
        .into_iter()
        .flat_map(|(flag, items)| items.iter().map(move |item| format!("{flag} {}", quoted(flag, item))));
    let others = [
        (spec.check_timeout_s != usual.check_timeout_s)
            .then(|| format!("check-timeout {}", time(spec.check_timeout_s))),
        (spec.evaluator == Evaluator::Check).then(|| "evaluator check".into()),
        (spec.keyword_in == KeywordIn::Reply).then(|| "keyword-in reply".into()),
        (spec.every != usual.every).then(|| format!("every {}", spec.every)),
        (spec.min_turns != usual.min_turns).then(|| format!("min-turns {}", spec.min_turns)),
        spec.allow_test_edits.then(|| "allow-test-edits".into()),
        (!spec.confirm).then(|| "no-confirm".into()),
        spec.audit.then(|| "audit".into()),
        spec.fresh.then(|| "fresh".into()),
        (turns != usual_turns || text_sets_turns)
            .then(|| format!("max-turns {}", turns.map_or("none".into(), |n| n.to_string()))),
        tokens.map(|tokens| format!("max-tokens {}", in_largest_unit(tokens, &[(1_000_000, "M"), (1_000, "k")], ""))),
        cost_usd.map(|dollars| format!("max-cost {dollars}")),
        time_s.map(|seconds| format!("max-time {}", time(seconds))),
    ];
    items.chain(others.into_iter().flatten()).map(|flag| format!(" --{flag}")).collect()
}

fn time(seconds: u64) -> String {
    in_largest_unit(seconds, &[(3600, "h"), (60, "m")], "s")
}

/// Exact, unlike the amounts that are shown for reading.
fn in_largest_unit(amount: u64, units: &[(u64, &str)], smallest: &str) -> String {
    let (size, unit) = units.iter().copied().find(|(size, _)| amount.is_multiple_of(*size)).unwrap_or((1, smallest));
    format!("{}{unit}", amount / size)
}
