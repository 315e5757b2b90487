//! The commands that look across sessions.

use std::path::Path;

use attain_protocol::quantity::{seconds_between, show_dollars, show_seconds, show_tokens};
use attain_protocol::text::one_line;
use attain_protocol::{Activity, SessionSummary, Timestamp, UsageRow};
use attain_session::Attain;
use serde_json::json;

use crate::args::{Sessions, SessionsAction, Usage};
use crate::print;

pub(crate) async fn sessions(
    attain: &Attain,
    folder: &Path,
    Sessions { action, here, limit, output }: Sessions,
) -> anyhow::Result<u8> {
    if let Some(SessionsAction::Rm { sessions, output }) = action {
        for id in sessions.iter().map(|name| attain.find(Some(name), folder)).collect::<Result<Vec<_>, _>>()? {
            attain.remove(&id).await?;
            if output.json { print::json(&json!({"removed": id}))? } else { print::line(&format!("Removed {id}."))? }
        }
        return Ok(0);
    }
    let summaries = attain.sessions(here.then_some(folder), limit as usize)?;
    if output.json {
        summaries.iter().try_for_each(print::json)?;
    } else if summaries.is_empty() {
        print::line("No sessions yet. `attain run GOAL` starts one.")?;
    } else {
        let rows: Vec<_> = summaries.iter().map(session_row).collect();
        print::table(&["SESSION", "STATE", "TURNS", "UPDATED", "FOLDER", "GOAL"], &["TURNS"], &rows)?;
    }
    Ok(0)
}

fn session_row(summary: &SessionSummary) -> Vec<String> {
    let chatting = if summary.activity == Activity::Idle { "idle" } else { "working" };
    let age = show_seconds(seconds_between(summary.updated, Timestamp::now()));
    vec![
        summary.id.to_string(),
        summary.goal.as_ref().map_or(chatting.to_owned(), |goal| goal.state()),
        summary.goal.as_ref().map_or("-".to_owned(), |goal| goal.turns.to_string()),
        format!("{} ago", age.split(' ').next().unwrap_or_default()),
        one_line(&summary.folder.file_name().unwrap_or(summary.folder.as_os_str()).to_string_lossy(), 24),
        one_line(&summary.title, 60),
    ]
}

pub(crate) fn usage(attain: &Attain, Usage { days, output }: &Usage) -> anyhow::Result<u8> {
    let rows = attain.usage(*days)?;
    if output.json {
        rows.iter().try_for_each(print::json)?;
    } else if rows.is_empty() {
        print::line("No request was made in that time.")?;
    } else {
        let (judging, working): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.purpose.is_judging());
        let daily =
            rows.iter().map(|row| usage_row([&row.day, &one_line(&row.model, 60), &row.purpose.to_string()], &[row]));
        let totals = [("agent", working), ("judge", judging), ("all", rows.iter().collect())];
        let totals = totals.iter().map(|(who, rows)| usage_row(["total", "", who], rows));
        let headings = ["DAY", "MODEL", "PURPOSE", "REQUESTS", "PROMPT", "CACHED", "OUTPUT", "COST", "CACHE SAVED"];
        print::table(&headings, &headings[3..], &daily.chain(totals).collect::<Vec<_>>())?;
    }
    Ok(0)
}

fn usage_row(labels: [&str; 3], rows: &[&UsageRow]) -> Vec<String> {
    let sum = |read: fn(&UsageRow) -> u64| rows.iter().map(|row| read(row)).sum::<u64>();
    let known = rows.iter().filter_map(|row| row.cost_usd).fold(0.0, |sum, cost| sum + cost);
    let cost = match rows.iter().filter(|row| row.cost_usd.is_none() && row.prompt_tokens > 0).count() {
        0 => show_dollars(known),
        unpriced if unpriced == rows.len() => "unknown".to_owned(),
        _ => format!("over {}", show_dollars(known)),
    };
    let tokens = [sum(|row| row.prompt_tokens), sum(|row| row.cache_read_tokens), sum(|row| row.output_tokens)];
    let saved = show_dollars(rows.iter().fold(0.0, |sum, row| sum + row.saved_usd));
    let counts = std::iter::once(sum(|row| row.requests).to_string()).chain(tokens.map(show_tokens));
    labels.map(str::to_owned).into_iter().chain(counts).chain([cost, saved]).collect()
}
