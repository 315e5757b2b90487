//! Renders Markdown.

use std::ops::Range;

use attain_protocol::text::plain;
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::text::{ACCENT, BOLD, DIM, PLAIN, Passage, Row, span};

const MARK: &str = "● ";
const MARGIN: &str = "  ";
const COLUMN_GAP: &str = "  ";

pub(crate) struct Rendering {
    pub(crate) lines: Vec<Passage>,
    /// How many lines lie before the block that could still change.
    pub(crate) settled: usize,
    /// Where the last outermost block begins. Rendering can start again from there.
    pub(crate) last_block: Place,
}

/// A count of the lines before some point.
pub(crate) struct Place {
    pub(crate) in_source: usize,
    pub(crate) rendered: usize,
}

/// `previous` is the line that the text follows, unless it begins the reply. It comes back as the first.
pub(crate) fn render(source: &str, previous: Option<&Passage>, width: usize) -> Rendering {
    let mut writer = Writer { width, lines: Vec::from_iter(previous.cloned()), ..Writer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let source = plain(source);
    let (mut depth, mut block_start, mut rendered) = (0, 0, writer.lines.len());
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        if depth == 0 {
            (block_start, rendered) = (range.start, writer.lines.len());
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        writer.take(marks_of_code(&event, &source, range).map_or(event, |marks| Event::Text(marks.into())));
    }
    writer.end_line();
    let last_block = Place { in_source: source[..block_start].matches('\n').count(), rendered };
    Rendering { lines: writer.lines, settled: writer.settled, last_block }
}

/// What Markdown takes for emphasis in `__init__.py` or `a*b*c`, where leaving it out would show something false.
fn marks_of_code<'a>(event: &Event, source: &'a str, range: Range<usize>) -> Option<&'a str> {
    let length = match event {
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => 1,
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => 2,
        _ => return None,
    };
    let (before, marked) = (&source[..range.start], &source[range]);
    let follows_code = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
    let is_code = follows_code || (length == 2 && marked.starts_with("__"));
    marked.get(..length).filter(|_| is_code && !marked.contains(char::is_whitespace) && marked.is_ascii())
}

#[derive(Default)]
struct Writer {
    width: usize,
    lines: Vec<Passage>,
    settled: usize,
    line: Row,
    styles: Vec<Style>,
    /// What each open quote, item or code block puts in front of its next line, and of those after it.
    margins: Vec<(String, String)>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    table: Vec<Vec<Row>>,
    alignments: Vec<Alignment>,
    is_in_code: bool,
}

impl Writer {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                for piece in text.split_inclusive('\n') {
                    self.write(piece.trim_end_matches('\n'), PLAIN);
                    if piece.ends_with('\n') {
                        self.end_line();
                    }
                }
            }
            Event::Code(code) => self.write(&code, ACCENT),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.begin_block();
                self.write("───", DIM);
                self.end_line();
            }
            Event::TaskListMarker(done) => self.write(if done { "[x] " } else { "[ ] " }, DIM),
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => self.begin_block(),
            Tag::Heading { .. } => {
                self.begin_block();
                self.styles.push(BOLD);
            }
            Tag::BlockQuote(_) => self.begin_indented("│ "),
            Tag::CodeBlock(_) => {
                self.begin_indented("  ");
                self.styles.push(ACCENT);
                self.is_in_code = true;
            }
            Tag::List(first) => {
                self.begin_block();
                self.lists.push(first);
            }
            Tag::Item => {
                self.begin_block();
                let number =
                    self.lists.last_mut().and_then(Option::as_mut).map(|next| std::mem::replace(next, *next + 1));
                let mark = number.map_or_else(|| "- ".to_owned(), |number| format!("{number}. "));
                self.margins.push((mark.clone(), " ".repeat(mark.len())));
            }
            Tag::Table(alignments) => {
                self.begin_block();
                self.alignments = alignments;
            }
            Tag::TableHead => {
                self.table.push(Vec::new());
                self.styles.push(BOLD);
            }
            Tag::TableRow => self.table.push(Vec::new()),
            Tag::Emphasis => self.styles.push(PLAIN.italic()),
            Tag::Strong => self.styles.push(BOLD),
            Tag::Strikethrough => self.styles.push(PLAIN.crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string());
                self.styles.push(PLAIN.underlined());
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_line(),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_line();
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                // An item with no text, as in the answer "42.", still has its mark.
                if self.margins.last().is_some_and(|(first, others)| first != others) {
                    self.write("", PLAIN);
                }
                self.end_line();
                self.margins.pop();
            }
            TagEnd::CodeBlock => {
                self.end_line();
                self.margins.pop();
                self.styles.pop();
                self.is_in_code = false;
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.line);
                self.table.last_mut().into_iter().for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => self.end_table(),
            TagEnd::TableHead | TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let address = self.links.pop().unwrap_or_default();
                if self.line.spans.last().is_none_or(|label| label.content != address) {
                    self.write(&format!(" ({address})"), DIM);
                }
            }
            _ => {}
        }
    }

    /// Lists are always tight, so that a later item cannot move an earlier one.
    fn begin_block(&mut self) {
        self.end_line();
        self.settled = self.lines.len();
        if self.lists.is_empty() && self.lines.last().is_some_and(|last| !last.body.spans.is_empty()) {
            self.add_line();
        }
    }

    fn begin_indented(&mut self, margin: &str) {
        self.begin_block();
        self.margins.push((margin.into(), margin.into()));
    }

    fn write(&mut self, text: &str, style: Style) {
        self.line.push_span(span(text, self.styles.iter().fold(style, |style, outer| style.patch(*outer))));
    }

    fn end_line(&mut self) {
        if !self.line.spans.is_empty() {
            self.add_line();
        }
        if self.is_in_code {
            self.settled = self.lines.len();
        }
    }

    fn add_line(&mut self) {
        let (mut lead, mut hang) = (if self.lines.is_empty() { MARK } else { MARGIN }.to_owned(), MARGIN.to_owned());
        for (first, others) in &mut self.margins {
            lead.push_str(&std::mem::replace(first, others.clone()));
            hang.push_str(others);
        }
        self.lines.push(Passage { lead: lead.into(), hang: hang.into(), body: std::mem::take(&mut self.line) });
    }

    fn end_table(&mut self) {
        let (table, alignments) = (std::mem::take(&mut self.table), std::mem::take(&mut self.alignments));
        let widest = |column| table.iter().filter_map(|row| row.get(column)).map(Row::width).max().unwrap_or(0);
        let widths: Vec<usize> = (0..alignments.len()).map(widest).collect();
        let total = widths.iter().map(|width| width + COLUMN_GAP.len()).sum::<usize>().saturating_sub(COLUMN_GAP.len());
        let margin = MARGIN.len() + self.margins.iter().map(|margin| margin.1.width()).sum::<usize>();
        if margin + total > self.width && table.len() > 1 {
            return self.list_table(&table[0], &table[1..]);
        }
        for (index, row) in table.into_iter().enumerate() {
            let mut owed = 0;
            for ((cell, width), alignment) in row.into_iter().zip(&widths).zip(&alignments) {
                let spare = width - cell.width();
                let before = if *alignment == Alignment::Right { spare } else { 0 };
                self.line.push_span(" ".repeat(owed + before));
                self.line.extend(cell);
                owed = spare - before + COLUMN_GAP.len();
            }
            self.end_line();
            if index == 0 {
                self.write(&"─".repeat(total), DIM);
                self.end_line();
            }
        }
    }

    /// A table that is too wide becomes a `heading: cell` line for each cell.
    fn list_table(&mut self, headings: &[Row], rows: &[Vec<Row>]) {
        for (index, row) in rows.iter().enumerate() {
            if index > 0 {
                self.add_line();
            }
            for (heading, cell) in headings.iter().zip(row) {
                self.line = heading.iter().cloned().chain([Span::raw(": ")]).chain(cell.iter().cloned()).collect();
                self.end_line();
            }
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::text::wrap;

    pub(crate) const SAMPLE: &str = "# Plan\n\nUse `a\nb` and **this** [link](https://example.com).\n\n1. one\n   - inner\n\n2. two\n\n\
        > quoted\n> words\n\n```rust\nfn main() {\n\n\tgo();\n}\n```\n\n| Name | Size |\n|---|--:|\n| 日本 | 1 |\n\
        | a longer name | 200 |\n\n- [x] done &#27;[31m\n\n---\n42.";

    pub(crate) fn shown(lines: &[Passage], width: usize) -> String {
        wrap(lines, width).iter().map(|row| format!("{}\n", row.to_string().trim_end())).collect()
    }

    #[test]
    fn every_kind_of_block_is_drawn_and_a_wide_table_becomes_a_list() {
        insta::assert_snapshot!([60, 20].map(|width| shown(&render(SAMPLE, None, width).lines, width)).join("\n"));
    }

    #[test]
    fn names_and_products_keep_their_underscores_and_stars() {
        let code = "src/__init__.py, __main__, a*b*c, x**2+y**2";
        assert_eq!(shown(&render(code, None, 60).lines, 60), format!("● {code}\n"));
        assert_eq!(
            shown(&render("*a* **b** _c_ __d e__ ***f*** 用**x**的", None, 60).lines, 60),
            "● a b c d e f 用x的\n"
        );
    }
}
