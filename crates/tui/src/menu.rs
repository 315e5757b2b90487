//! A list with one item picked out.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_width::UnicodeWidthStr;

use crate::text::{ACCENT, DIM, PLAIN, Row, cut, span};

/// Where this key moves the selection, if it does.
pub(crate) fn moved(selected: usize, count: usize, key: KeyEvent) -> Option<usize> {
    let step = match (key.code, key.modifiers) {
        (KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => count.saturating_sub(1),
        (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => 1,
        _ => return None,
    };
    (selected + step).checked_rem(count)
}

/// Labels with their notes in a second column, scrolled so that the selection shows.
pub(crate) fn rows(items: &[(String, String)], selected: usize, width: usize, height: usize) -> Vec<Row> {
    let column = items.iter().map(|(label, _)| label.width()).max().unwrap_or(0).min(width * 3 / 5);
    let shown = items.iter().enumerate().skip((selected + 1).saturating_sub(height)).take(height);
    let row = |(index, (label, note)): (usize, &(String, String))| {
        let (mark, style) = if index == selected { ("▸ ", ACCENT.bold()) } else { ("  ", PLAIN) };
        let mut row = cut(span(&format!("{mark}{label}"), style), column + 2);
        row.push_span(" ".repeat((column + 4).saturating_sub(row.width())));
        row.push_span(span(note, DIM));
        cut(row, width)
    };
    shown.map(row).collect()
}
