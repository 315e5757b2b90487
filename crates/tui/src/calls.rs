//! Draws tool calls and diffs.

use attain_protocol::quantity::{show_count, show_seconds};
use attain_protocol::text::{one_line, revealed};
use attain_protocol::{Tone, ToolCall, ToolResult, ToolStatus};
use ratatui::text::Span;
use similar::TextDiff;

use crate::text::{ACCENT, BOLD, DIM, PLAIN, Passage, Row, cut, span, style, wrap};

const INDENT: &str = "  │ ";
const OUTPUT_ROWS: usize = 4;
const DIFF_ROWS: usize = 12;
const SUBJECT_CHARS: usize = 300;
const DIFF_PATIENCE: std::time::Duration = std::time::Duration::from_millis(200);

/// A call that has ended.
pub(crate) struct Call {
    pub(crate) call: ToolCall,
    pub(crate) result: ToolResult,
}

impl Call {
    /// A few rows, and whether they leave anything out.
    pub(crate) fn folded(&self, width: usize) -> (Vec<Row>, bool) {
        let (change, output) = (self.change(), self.output());
        let (all, shown) = match &*self.call.name {
            _ if !change.is_empty() => (&change, &change[..change.len().min(DIFF_ROWS)]),
            // What a file holds is no news.
            "read" if self.succeeded() => (&output, &output[..0]),
            _ => (&output, &output[output.len().saturating_sub(OUTPUT_ROWS)..]),
        };
        let (subject, hidden) = (self.call.subject(), all.len() - shown.len());
        let brief = one_line(&subject, SUBJECT_CHARS);
        let (mut rows, mut is_cut) = (Vec::new(), false);
        for (index, line) in shown.iter().enumerate() {
            // The last line of a failure says why, and what to do.
            let room = if !self.succeeded() && index + 1 == shown.len() { OUTPUT_ROWS } else { 1 };
            let wrapped = line.wrap(width);
            is_cut |= wrapped.len() > room;
            if wrapped.len() > room {
                rows.push(cut(Row::from_iter([line.lead.clone()].into_iter().chain(line.body.clone())), width));
            } else {
                rows.extend(wrapped);
            }
        }
        if hidden > 0 {
            let note = format!("{INDENT}… {} folded (Ctrl-O)", show_count(hidden as u64, "line"));
            rows.insert(if change.is_empty() { 0 } else { rows.len() }, cut(span(&note, DIM), width));
        }
        ([self.title(&brief).wrap(width), rows].concat(), hidden > 0 || is_cut || brief != subject)
    }

    pub(crate) fn unfolded(&self, width: usize) -> Vec<Row> {
        let (subject, change) = (self.call.subject(), self.change());
        let (first, others) = subject.split_once('\n').unwrap_or((&subject, ""));
        let body = if change.is_empty() { self.output() } else { change };
        wrap([self.title(first)].iter().chain(&Passage::lines("    ".into(), others, PLAIN)).chain(&body), width)
    }

    fn succeeded(&self) -> bool {
        self.result.status == ToolStatus::Ok
    }

    fn title(&self, subject: &str) -> Passage {
        let tone = if self.succeeded() { Tone::Good } else { Tone::Bad };
        let seconds = self.result.took_ms / 1000;
        let took = (seconds > 0).then(|| span(&format!(" · {}", show_seconds(seconds)), DIM));
        let words = [span(&self.call.name, BOLD), " ".into(), span(subject, PLAIN)];
        Passage::new(span(&format!("{} ", tone.mark()), style(tone)), Row::from_iter(words.into_iter().chain(took)))
    }

    fn change(&self) -> Vec<Passage> {
        if self.succeeded() { diff(&change(&self.call)) } else { Vec::new() }
    }

    fn output(&self) -> Vec<Passage> {
        self.result.text.trim_end().lines().map(|line| indented(span(line, DIM))).collect()
    }
}

/// The row of a call under way.
pub(crate) fn running(call: &ToolCall, width: usize) -> Row {
    let subject = format!(" {}", one_line(&call.subject(), width));
    cut(vec![span("→ ", ACCENT), span(&call.name, BOLD), span(&subject, PLAIN)], width)
}

/// All that a call would do to its file.
pub(crate) fn proposed_change(call: &ToolCall) -> Vec<Passage> {
    diff(&revealed(&change(call)))
}

/// Colours a unified diff.
pub(crate) fn diff(text: &str) -> Vec<Passage> {
    let colour = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => BOLD,
        [b'+', ..] => style(Tone::Good),
        [b'-', ..] => style(Tone::Bad),
        [b'@', ..] => ACCENT,
        _ => PLAIN,
    };
    text.lines().map(|line| indented(span(line, colour(line)))).collect()
}

fn change(call: &ToolCall) -> String {
    let (old, new) = call.change().unwrap_or_default();
    let old = old.unwrap_or_default();
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_slices(&old, &new);
    let hunks = diff.grouped_ops(2).into_iter().map(|hunk| {
        let changes = hunk.iter().flat_map(|op| diff.iter_changes(op));
        changes.map(|change| format!("{} {}\n", change.tag(), change.value())).collect::<String>()
    });
    hunks.collect::<Vec<_>>().join("  ⋮\n")
}

fn indented(text: Span<'static>) -> Passage {
    Passage { lead: span(INDENT, DIM), hang: span(INDENT, DIM), body: text.into() }
}
