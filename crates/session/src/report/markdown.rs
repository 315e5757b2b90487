//! Writes a report for a pull request.

use std::fmt::Write;

use attain_protocol::quantity::{show_dollars, show_tokens};
use attain_protocol::text::{at_most, backticks, bullets, clip, fenced, one_line, paragraphs, plain};
use attain_protocol::{Change, Milestone, Report};

/// A pull request's description may be 65,536 characters.
const MAX_DIFF_BYTES: usize = 40_000;
const MAX_LISTED: usize = 100;

/// Text from users, models and tools stays text in it.
pub fn markdown(report: &Report) -> String {
    let status = &report.status;
    let section = |title: &str, body: String| {
        if body.is_empty() { body } else { format!("### {title}\n\n{body}") }
    };
    let changes = |changes: &[Change]| list(changes.iter().map(|it| format!("{} {}", code(&it.path), it.kind)));
    let commands = report.commands.iter().map(|result| {
        let output =
            if result.output.trim().is_empty() { String::new() } else { fenced("text", &clip(&result.output, 2_000)) };
        paragraphs([format!("{} {}", code(&result.command), result.ending()), output])
    });
    let level = status.proof.iter().map(|proof| format!("Level: **{}**.", proof.level));
    let diff = (!report.diff.is_empty()).then(|| {
        format!(
            "<details><summary>Diff</summary>\n\n{}\n\n</details>",
            fenced("diff", &clip(&report.diff, MAX_DIFF_BYTES))
        )
    });
    paragraphs([
        format!("## Goal {}", status.state()),
        plain(&status.goal).lines().map(|line| format!("> {}\n", escape(line))).collect(),
        bullets("", status.subgoals.iter().map(|subgoal| escape(subgoal))).trim_start().to_owned(),
        escape(&status.reason),
        section("Proof", paragraphs(level.chain(commands))),
        section("Altered tests", changes(&status.altered_tests)),
        section("Notes", list(status.notes.iter().map(|note| escape(note)))),
        section("Turns", paragraphs([timeline(&report.timeline), spend(report)])),
        section("Commits", list(report.commits.iter().map(|it| format!("{} {}", code(&it.id), escape(&it.subject))))),
        section("Changes", paragraphs([changes(&report.changes), diff.unwrap_or_default()])),
        section("Contents not kept", list(report.left_out.iter().map(|why| escape(why)))),
    ]) + "\n"
}

fn list(items: impl Iterator<Item = String>) -> String {
    bullets("", at_most(MAX_LISTED, items)).trim_start().to_owned()
}

fn spend(report: &Report) -> String {
    let status = &report.status;
    format!("Spent: {}. The judge took {} of the tokens.", status.meters().join(", "), show_tokens(status.judge_tokens))
        .replace('$', "\\$")
}

fn timeline(milestones: &[Milestone]) -> String {
    let mut table = String::new();
    for Milestone { evaluation, tokens, cost_usd, .. } in milestones {
        let cost =
            cost_usd.filter(|&cost| cost > 0.0).map(|cost| format!(", \\{}", show_dollars(cost))).unwrap_or_default();
        let reason = escape(&one_line(&evaluation.reason, 300));
        write!(table, "\n| {} | {} | {reason} | {}{cost} |", evaluation.turn, evaluation.verdict, show_tokens(*tokens))
            .ok();
    }
    if table.is_empty() {
        table
    } else {
        format!("| Turn | Verdict | Reason | Tokens so far |\n|--:|---|---|--:|{table}")
    }
}

/// On one line, with no markup, links or mentions.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(text, usize::MAX).chars() {
        match character {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '&' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            '@' => escaped.push_str("@&#8203;"),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn code(text: &str) -> String {
    let (ticks, pad) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{pad}{}{pad}{ticks}", one_line(text, usize::MAX))
}
