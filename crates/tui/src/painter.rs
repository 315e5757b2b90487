//! Turns frames into bytes for the terminal.
//!
//! Every move is relative to the cursor, so the terminal is never asked where that is, and the live rows can grow and
//! shrink from one frame to the next.

use attain_protocol::text::plain;
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier, Style};

use crate::text::{Row, cut};

/// Holds the picture back and hides the cursor until the frame is whole.
const BEGIN: &str = "\x1b[?2026h\x1b[?25l\r";
const END: &str = "\x1b[?7h\x1b[?25h\x1b[?2026l";
const ERASE_ROW: &str = "\x1b[2K";
/// From the second column, since some terminals copy the screen to their scrollback when it is erased from its corner.
const ERASE_DOWN: &str = " \x1b[J\r\x1b[2K";
const NO_WRAP: &str = "\x1b[?7l";

#[derive(Default)]
pub(crate) struct Frame {
    /// Written once, above the live rows.
    pub(crate) finished: Vec<Row>,
    pub(crate) live: Vec<Row>,
    /// Row and column, within the live rows.
    pub(crate) cursor: (usize, usize),
}

pub(crate) struct Abilities {
    pub(crate) colour: bool,
    /// Whether rows are broken anew when the window narrows, rather than cut.
    pub(crate) reflow: bool,
}

pub(crate) struct Painter {
    abilities: Abilities,
    shown: Vec<Row>,
    cursor: (usize, usize),
    size: Size,
}

impl Painter {
    pub(crate) fn new(abilities: Abilities) -> Self {
        Self { abilities, shown: Vec::new(), cursor: (0, 0), size: Size::default() }
    }

    pub(crate) fn paint(&mut self, Frame { finished, live, cursor }: Frame, size: Size) -> String {
        let (width, hidden) = (usable_width(size), live.len().saturating_sub(size.height.into()));
        let live: Vec<Row> = live.into_iter().skip(hidden).map(|row| cut(row, width)).collect();
        let cursor = (cursor.0.saturating_sub(hidden), cursor.1.min(width));
        let stays_in_place = finished.is_empty() && size == self.size && !live.is_empty();
        if stays_in_place && live == self.shown && cursor == self.cursor {
            return String::new();
        }
        let mut out = format!("{BEGIN}{}", step(self.rows_above_cursor(size), 'A'));
        if !stays_in_place {
            self.shown.clear();
            out.push_str(ERASE_DOWN);
        }
        for row in &finished {
            self.write(row, &mut out);
            out.push_str("\r\n");
        }
        // A terminal that takes some character to be wider than we do must not add a row.
        out.push_str(NO_WRAP);
        for index in 0..live.len().max(self.shown.len()) {
            out.push_str(if index == 0 { "" } else { "\r\n" });
            if live.get(index) != self.shown.get(index) {
                out.push_str(ERASE_ROW);
                live.get(index).into_iter().for_each(|row| self.write(row, &mut out));
            }
        }
        let below = live.len().max(self.shown.len()).saturating_sub(cursor.0 + 1);
        out.extend(["\r", &step(below, 'A'), &step(cursor.1, 'C'), END]);
        (self.shown, self.cursor, self.size) = (live, cursor, size);
        out
    }

    /// How far up the first live row is, now that the window has this size.
    fn rows_above_cursor(&self, size: Size) -> usize {
        let ((row, column), width) = (self.cursor, usize::from(size.width.max(1)));
        if !self.abilities.reflow {
            return row;
        }
        let heights = self.shown.iter().take(row).map(|row| row.width().div_ceil(width).max(1));
        let last_column = self.shown.get(row).map_or(0, |row| row.width().saturating_sub(1));
        heights.sum::<usize>() + column.min(last_column) / width
    }

    /// All text reaches the terminal here.
    fn write(&self, row: &Row, out: &mut String) {
        for span in row.iter().filter(|span| !span.content.is_empty()) {
            match self.codes(span.style).as_str() {
                "" => out.push_str(&plain(&span.content)),
                codes => out.extend(["\x1b[", codes, "m", &plain(&span.content), "\x1b[0m"]),
            }
        }
    }

    fn codes(&self, style: Style) -> String {
        let effects = [
            (Modifier::BOLD, "1"),
            (Modifier::DIM, "2"),
            (Modifier::ITALIC, "3"),
            (Modifier::UNDERLINED, "4"),
            (Modifier::CROSSED_OUT, "9"),
        ];
        let colours = [(Color::Red, "31"), (Color::Green, "32"), (Color::Yellow, "33"), (Color::Cyan, "36")];
        let effects = effects.iter().filter(|it| style.add_modifier.contains(it.0)).map(|it| it.1);
        let colour = colours.iter().filter(|it| self.abilities.colour && style.fg == Some(it.0)).map(|it| it.1);
        effects.chain(colour).collect::<Vec<_>>().join(";")
    }
}

/// The last column stays free for the cursor.
pub(crate) fn usable_width(size: Size) -> usize {
    usize::from(size.width).saturating_sub(1).max(1)
}

fn step(count: usize, direction: char) -> String {
    if count == 0 { String::new() } else { format!("\x1b[{count}{direction}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(finished: &[&'static str], live: &[&'static str], cursor: (usize, usize)) -> Frame {
        let rows = |texts: &[&'static str]| texts.iter().copied().map(Row::raw).collect();
        Frame { finished: rows(finished), live: rows(live), cursor }
    }

    #[test]
    fn live_rows_grow_shrink_and_go_without_a_trace() {
        let (mut painter, size) = (Painter::new(Abilities { colour: true, reflow: true }), Size::new(20, 4));
        let mut terminal = vt100::Parser::new(4, 20, 0);
        for (frame, shown) in [
            (frame(&["one"], &["status", "input"], (1, 2)), "one\nstatus\ninput"),
            (frame(&[], &["a", "b", "c"], (0, 0)), "one\na\nb\nc"),
            (frame(&[], &["a"], (0, 1)), "one\na"),
            (frame(&["two", "three"], &["x", "y"], (1, 0)), "two\nthree\nx\ny"),
            (frame(&[], &[], (0, 0)), "two\nthree"),
        ] {
            terminal.process(painter.paint(frame, size).as_bytes());
            assert_eq!(terminal.screen().contents().trim_end(), shown);
        }
    }

    #[test]
    fn rows_that_a_narrower_window_broke_are_erased_too() {
        let mut painter = Painter::new(Abilities { colour: true, reflow: true });
        painter.paint(frame(&[], &["twenty-five columns wide.", "", "› twelve long"], (2, 12)), Size::new(80, 24));
        assert_eq!([80, 20, 10].map(|width| painter.rows_above_cursor(Size::new(width, 24))), [2, 3, 5]);
    }
}
