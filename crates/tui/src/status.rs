//! The rows that say how a session and its goal stand.

use std::time::Duration;

use attain_protocol::quantity::{seconds_between, show_count, show_seconds};
use attain_protocol::text::one_line;
use attain_protocol::{Activity, AgentChoice, Approval, Outcome, SandboxMode, SessionSummary, Timestamp, Tone};
use attain_session::Ownership;
use unicode_width::UnicodeWidthStr;

use crate::text::{ACCENT, BOLD, DIM, PLAIN, Row, cut, span, style};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const SPIN: Duration = Duration::from_millis(100);
const QUEUED_ROWS: usize = 3;

/// How soon the rows change by themselves.
pub(crate) fn tick(summary: &SessionSummary) -> Option<Duration> {
    match summary.activity {
        Activity::Idle => None,
        Activity::AwaitingApproval(_) if !has_active_goal(summary) => None,
        Activity::AwaitingApproval(_) | Activity::Waiting { .. } => Some(Duration::from_secs(1)),
        _ => Some(SPIN),
    }
}

/// What is being done now. `since` is when the work began.
pub(crate) fn activity(summary: &SessionSummary, since: Timestamp, now: Timestamp, width: usize) -> Option<Row> {
    let seconds = |from: Timestamp, to: Timestamp| show_seconds(seconds_between(from, to));
    let spinner = SPINNER[(now.as_millisecond().unsigned_abs() / SPIN.as_millis() as u64) as usize % SPINNER.len()];
    let (mark, time) = match &summary.activity {
        Activity::Idle | Activity::AwaitingApproval(_) => return None,
        Activity::Waiting { until: Some(until), .. } => ('◌', format!(" · {} left", seconds(now, *until))),
        Activity::Waiting { .. } => ('◌', String::new()),
        _ if has_active_goal(summary) => (spinner, String::new()),
        _ => (spinner, format!(" · {}", seconds(since, now))),
    };
    let note = format!("{time} · Esc {}", if has_active_goal(summary) { "pauses" } else { "interrupts" });
    let mut doing = summary.activity.to_string();
    doing[..1].make_ascii_uppercase();
    let mut row =
        cut(vec![span(&format!("{mark} "), ACCENT), span(&doing, BOLD)], width.saturating_sub(note.width()).max(12));
    row.push_span(span(&note, DIM));
    Some(row)
}

/// The active goal with its meters and the latest reason, or one row for a goal that can be resumed.
pub(crate) fn goal(summary: &SessionSummary, now: Timestamp, width: usize) -> Vec<Row> {
    let Some(goal) = summary.goal_at(now).filter(|goal| goal.outcome.is_none_or(Outcome::is_resumable)) else {
        return Vec::new();
    };
    let text = span(&one_line(&goal.goal, width), PLAIN);
    if let Some(outcome) = goal.outcome {
        return vec![vec![span(&format!("◎ Goal {outcome}: "), style(outcome.tone())), text].into()];
    }
    let mut rows = vec![Row::from(vec![span("◎ ", ACCENT), text])];
    rows.extend(
        packed(goal.meters(), width.saturating_sub(2)).iter().map(|row| span(&format!("  {row}"), ACCENT).into()),
    );
    rows.extend(
        (!goal.reason.is_empty()).then(|| span(&format!("  Last: {}", one_line(&goal.reason, width)), DIM).into()),
    );
    rows
}

/// `texts` are those of the latest messages, and may be fewer than wait.
pub(crate) fn queued(summary: &SessionSummary, texts: &[String]) -> Vec<Row> {
    let count = summary.queued as usize;
    let shown = &texts[..texts.len().min(count).min(QUEUED_ROWS)];
    let more = (count > shown.len()).then(|| format!("and {} more", count - shown.len()));
    shown.iter().chain(&more).map(|text| vec![span("↳ Queued: ", DIM), span(text, PLAIN)].into()).collect()
}

/// Who does the work, and within what bounds.
pub(crate) fn footer(summary: &SessionSummary, ownership: Ownership) -> Row {
    let permissions = &summary.settings.permissions;
    let worker = match &summary.settings.agent {
        AgentChoice::BuiltIn => summary.settings.model.as_deref(),
        AgentChoice::Acp(agent) | AgentChoice::Command(agent) => Some(&**agent),
    };
    let bounds = match (permissions.sandbox, permissions.approval) {
        (SandboxMode::Workspace, _) => None,
        (SandboxMode::ReadOnly, _) => Some(span("read-only", DIM)),
        (SandboxMode::Off, Approval::Ask) => Some(span("no sandbox, asks first", style(Tone::Warning))),
        (SandboxMode::Off, Approval::Never) => Some(span("no sandbox", style(Tone::Warning))),
    };
    let parts = [
        (ownership == Ownership::Elsewhere).then(|| span("run by another process", style(Tone::Warning))),
        bounds,
        (!summary.jobs.is_empty()).then(|| span(&show_count(summary.jobs.len() as u64, "job"), ACCENT)),
        worker.map(|worker| span(&one_line(worker, 40), DIM)),
        Some(span("? for keys", DIM)),
    ];
    let parts = parts.into_iter().flatten().enumerate();
    parts.flat_map(|(index, part)| [span(if index == 0 { "  " } else { " · " }, DIM), part]).collect()
}

fn has_active_goal(summary: &SessionSummary) -> bool {
    summary.goal.as_ref().is_some_and(|goal| goal.outcome.is_none())
}

/// As many to a row as fit.
fn packed(meters: Vec<String>, width: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for meter in meters {
        match rows.last_mut() {
            Some(row) if row.width() + 3 + meter.width() <= width => row.extend([" · ", &meter]),
            _ => rows.push(meter),
        }
    }
    rows
}
