//! Styled text, and how it is fitted to a width.

use attain_protocol::Tone;
use attain_protocol::text::plain;
use ratatui::style::Style;
use ratatui::text::{Line, Span, StyledGrapheme};
use unicode_width::UnicodeWidthStr;

/// One row of the terminal.
pub(crate) type Row = Line<'static>;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dim();
pub(crate) const ACCENT: Style = Style::new().cyan();

pub(crate) fn style(tone: Tone) -> Style {
    match tone {
        Tone::Quiet => DIM,
        Tone::Goal => ACCENT,
        Tone::Good => PLAIN.green(),
        Tone::Warning => PLAIN.yellow(),
        Tone::Bad => PLAIN.red(),
    }
}

/// Text of any origin, in a form whose width is known.
pub(crate) fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(plain(text).replace('\t', "    ").replace('\n', " "), style)
}

/// A line of any length.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passage {
    /// In front of the first row.
    pub(crate) lead: Span<'static>,
    /// In front of the others.
    pub(crate) hang: Span<'static>,
    pub(crate) body: Row,
}

impl Passage {
    pub(crate) fn new(lead: Span<'static>, body: impl Into<Row>) -> Self {
        Self { hang: Span::raw(" ".repeat(lead.width())), lead, body: body.into() }
    }

    /// One for each line of the text, lined up after the lead.
    pub(crate) fn lines(lead: Span<'static>, text: &str, style: Style) -> Vec<Self> {
        let indent = Span::raw(" ".repeat(lead.width()));
        let leads = std::iter::once(lead).chain(std::iter::repeat(indent));
        text.lines().zip(leads).map(|(line, lead)| Self::new(lead, span(line, style))).collect()
    }

    /// Breaks after spaces and wide characters, or else wherever the row is full.
    pub(crate) fn wrap(&self, width: usize) -> Vec<Row> {
        let room = width.saturating_sub(self.lead.width()).max(2);
        let graphemes: Vec<_> = self.body.styled_graphemes(PLAIN).collect();
        let (mut rest, mut rows) = (&graphemes[..], Vec::new());
        loop {
            let mut end = fitting(rest, room).max(1).min(rest.len());
            if rest.get(end).is_some_and(|next| next.symbol != " ") {
                let indent = rest.iter().take_while(|it| it.symbol == " ").count();
                let gap = rest[..end].iter().rposition(|it| it.symbol == " " || it.symbol.width() > 1);
                end = gap.filter(|&gap| gap >= indent).map_or(end, |gap| gap + 1);
            }
            let lead = if rows.is_empty() { &self.lead } else { &self.hang };
            rows.push(std::iter::once(lead.clone()).chain(joined(&rest[..end])).collect());
            rest = &rest[end..];
            rest = &rest[usize::from(rest.first().is_some_and(|next| next.symbol == " "))..];
            if rest.is_empty() {
                return rows;
            }
        }
    }
}

pub(crate) fn wrap<'a>(passages: impl IntoIterator<Item = &'a Passage>, width: usize) -> Vec<Row> {
    passages.into_iter().flat_map(|passage| passage.wrap(width)).collect()
}

/// The row, ending in `…` if it had to be cut.
pub(crate) fn cut(row: impl Into<Row>, width: usize) -> Row {
    let row = row.into();
    if row.width() <= width {
        return row;
    }
    let graphemes: Vec<_> = row.styled_graphemes(PLAIN).take(width).collect();
    let kept = &graphemes[..fitting(&graphemes, width.saturating_sub(1))];
    joined(kept).chain([Span::styled("…", kept.last().map_or(PLAIN, |last| last.style))]).collect()
}

fn fitting(graphemes: &[StyledGrapheme], width: usize) -> usize {
    let mut used = 0;
    let fits = |grapheme: &&StyledGrapheme| {
        used += grapheme.symbol.width();
        used <= width
    };
    graphemes.iter().take_while(fits).count()
}

fn joined(graphemes: &[StyledGrapheme]) -> impl Iterator<Item = Span<'static>> {
    let runs = graphemes.chunk_by(|a, b| a.style == b.style);
    runs.map(|run| Span::styled(run.iter().map(|it| it.symbol).collect::<String>(), run[0].style))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        let rows = Passage::new("› ".into(), span(text, PLAIN)).wrap(width);
        rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn rows_break_between_words_and_never_inside_a_character() {
        assert_eq!(wrapped("one two three", 9), ["› one two", "  three"]);
        assert_eq!(wrapped("abcdefghij", 8), ["› abcdef", "  ghij"]);
        assert_eq!(wrapped("a 日本語です", 9), ["› a 日本", "  語です"]);
        assert_eq!(wrapped("👩‍👩‍👧👩‍👩‍👧e\u{301}", 4), ["› 👩‍👩‍👧", "  👩‍👩‍👧", "  e\u{301}"]);
        assert_eq!(wrapped("", 0), ["›"]);
    }

    #[test]
    fn a_cut_row_fits_its_width() {
        assert_eq!(cut("日本語です", 6).to_string(), "日本…");
        assert_eq!(cut("abc", 3).to_string(), "abc");
    }
}
