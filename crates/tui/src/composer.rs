//! The text being typed, with its pastes, history and completions.

use std::ops::Range;

use attain_protocol::quantity::show_count;
use attain_protocol::text::plain;
use attain_session::COMMANDS;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use unicode_width::UnicodeWidthStr;

use crate::history::History;
use crate::menu;
use crate::text::{ACCENT, DIM, PLAIN, Row, span};
use crate::view::SCREEN_COMMANDS;

/// A longer paste is shown as a label.
const PASTE_BYTES: usize = 1_000;
/// Of longer text that is put up for editing, the middle is shown as a label.
const EDITABLE_BYTES: usize = 20_000;

pub(crate) struct Composer {
    area: TextArea<'static>,
    /// Each label, and the text that it stands for. None is forgotten, since undo or a yank can bring any back.
    pastes: Vec<(String, String)>,
    history: History,
    /// The entry of the history that is shown, and what was typed before.
    recalled: Option<(usize, String)>,
    /// Whether that entry is as it was recalled, with the cursor unmoved.
    shows_recalled: bool,
    completion: Completion,
}

#[derive(Clone, Copy, PartialEq)]
enum Completion {
    Offered,
    Selected(usize),
    Dismissed,
}

impl Composer {
    pub(crate) fn new(history: History) -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        Self {
            area,
            pastes: Vec::new(),
            history,
            recalled: None,
            shows_recalled: false,
            completion: Completion::Offered,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// With each paste in the place of its label.
    pub(crate) fn text(&self) -> String {
        let (typed, mut text) = (self.area.lines().join("\n"), String::new());
        let mut rest = typed.as_str();
        while let Some((at, (label, pasted))) = self.pastes.iter().filter_map(|it| Some((rest.find(&it.0)?, it))).min()
        {
            text.extend([&rest[..at], pasted]);
            rest = &rest[at + label.len()..];
        }
        text + rest
    }

    /// Empties the composer. Its text stays in the history.
    pub(crate) fn take(&mut self) -> String {
        let text = self.text();
        if !text.trim().is_empty() {
            self.history.add(&text);
        }
        self.set("");
        text
    }

    pub(crate) fn set(&mut self, text: &str) {
        // Clearing would replace what was cut last.
        let cut = self.area.yank_text();
        self.area.clear();
        self.area.set_yank_text(cut);
        let (head, tail) = (
            text.floor_char_boundary(PASTE_BYTES / 4),
            text.floor_char_boundary(text.len().saturating_sub(PASTE_BYTES / 4)),
        );
        if text.len() > EDITABLE_BYTES {
            self.insert(&text[..head]);
            self.insert_label(text[head..tail].to_owned());
            self.insert(&text[tail..]);
        } else {
            self.insert(text);
        }
        (self.recalled, self.shows_recalled) = (None, false);
        self.completion = if text.is_empty() { Completion::Offered } else { Completion::Dismissed };
    }

    /// Puts text up for editing, or if something is being typed, one step back in the history.
    pub(crate) fn offer(&mut self, text: &str) -> bool {
        let is_free = self.is_empty();
        if is_free {
            self.set(text)
        } else {
            self.history.add(text)
        }
        is_free
    }

    pub(crate) fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if text.len() > PASTE_BYTES {
            self.insert_label(text)
        } else {
            self.insert(&text)
        }
        self.completion = Completion::Offered;
    }

    /// Whether there were completions to close.
    pub(crate) fn dismiss(&mut self) -> bool {
        let was_open = !self.completions().is_empty();
        self.completion = Completion::Dismissed;
        was_open
    }

    /// Gives the text when the key sends it.
    pub(crate) fn key(&mut self, key: KeyEvent) -> Option<String> {
        if self.complete(key) {
            let whole_commands =
                COMMANDS.iter().filter(|it| it.arguments.is_empty()).map(|it| format!("/{} ", it.name));
            let mut whole_commands = whole_commands.chain(SCREEN_COMMANDS.iter().map(|(name, ..)| format!("{name} ")));
            return (key.code == KeyCode::Enter && whole_commands.any(|it| it == self.text())).then(|| self.take());
        }
        let before = self.before_cursor();
        match (key.code, key.modifiers) {
            (KeyCode::Enter, KeyModifiers::NONE) if before.ends_with('\\') => {
                self.area.delete_char();
                self.area.insert_newline();
            }
            (KeyCode::Enter, KeyModifiers::NONE) => return Some(self.take()).filter(|text| !text.trim().is_empty()),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => self.area.insert_newline(),
            (KeyCode::Up | KeyCode::Down, _) | (KeyCode::Char('p' | 'n'), KeyModifiers::CONTROL) => {
                self.go_up_or_down(key);
                return None;
            }
            (KeyCode::Char('r'), KeyModifiers::CONTROL) => {
                let typed = self.recalled.as_ref().map_or_else(|| self.text(), |(_, typed)| typed.clone());
                self.recall_earlier(&typed);
                return None;
            }
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => _ = self.area.delete_line_by_head(),
            (KeyCode::Char('_' | '7' | '/' | '-'), KeyModifiers::CONTROL) => _ = self.area.undo(),
            (KeyCode::Left | KeyCode::Right, KeyModifiers::ALT) => {
                self.edit(KeyEvent::new(key.code, KeyModifiers::CONTROL))
            }
            (KeyCode::Tab | KeyCode::BackTab, _) => {}
            _ => self.edit(key),
        }
        if self.before_cursor() != before {
            (self.completion, self.shows_recalled) = (Completion::Offered, false);
        }
        None
    }

    /// The rows, and the cursor's row and column.
    pub(crate) fn rows(&mut self, placeholder: &str, width: usize, height: usize) -> (Vec<Row>, (usize, usize)) {
        let area = Rect::new(0, 0, width.saturating_sub(2).max(2) as u16, height as u16);
        let (mut buffer, mut count) = self.render(area);
        if count < height && self.area.scroll_offset().0 > 0 {
            self.area.scroll((count as i16 - height as i16, 0));
            (buffer, count) = self.render(area);
        }
        let (top, cursor) = (usize::from(self.area.scroll_offset().0), self.area.screen_cursor());
        let row = |(index, cells): (usize, &[ratatui::buffer::Cell])| {
            let (mut text, mut column) = (String::new(), 0);
            while let Some(cell) = cells.get(column) {
                text.push_str(cell.symbol());
                column += cell.symbol().width().max(1);
            }
            let text = if self.is_empty() { span(placeholder, DIM) } else { span(text.trim_end(), PLAIN) };
            Row::from(vec![span(if top + index == 0 { "› " } else { "  " }, ACCENT.bold()), text])
        };
        let rows = buffer.content.chunks(area.width.into()).take(count).enumerate().map(row).collect();
        (rows, (cursor.row.saturating_sub(top), cursor.col + 2))
    }

    pub(crate) fn completion_rows(&self, width: usize, height: usize) -> Vec<Row> {
        menu::rows(&self.completions(), self.selected(), width, height)
    }

    /// The picture, and how many of its rows hold text.
    fn render(&self, area: Rect) -> (Buffer, usize) {
        let mut buffer = Buffer::empty(area);
        self.area.render(area, &mut buffer);
        let top = usize::from(self.area.scroll_offset().0);
        // A row past the end is taken for the last one.
        let is_own = |row: &usize| self.area.screen_to_data(top + row, 0) != self.area.screen_to_data(top + row - 1, 0);
        (buffer, 1 + (1..area.height.into()).take_while(is_own).count())
    }

    fn insert(&mut self, text: &str) {
        self.area.insert_str(plain(text));
    }

    fn insert_label(&mut self, text: String) {
        let index = self.pastes.iter().position(|(_, pasted)| *pasted == text).unwrap_or(self.pastes.len());
        let label = format!("[Paste {}: {}]", index + 1, show_count(text.chars().count() as u64, "character"));
        self.insert(&label);
        if index == self.pastes.len() {
            self.pastes.push((label, text));
        }
    }

    /// Moves or deletes as if each label were one character, since a damaged label would be sent without its text.
    fn edit(&mut self, key: KeyEvent) {
        let (labels, from, length) = (self.labels(), self.offset(), self.length());
        let around = |offset: usize| labels.iter().find(|label| label.start < offset && offset < label.end);
        // Shift would start a selection, which is not drawn.
        self.area.input(KeyEvent::new(key.code, key.modifiers - KeyModifiers::SHIFT));
        let (to, removed) = (self.offset(), length.saturating_sub(self.length()));
        if removed > 0 {
            let (start, end) =
                (around(to).map_or(to, |it| it.start), around(to + removed).map_or(to + removed, |it| it.end));
            if end - start > removed {
                self.area.undo();
                self.move_to(start);
                self.area.delete_str(end - start);
            }
        } else if let Some(label) = around(to).filter(|_| self.length() == length) {
            self.move_to(if to < from { label.start } else { label.end });
        }
    }

    /// Where the labels are, in characters.
    fn labels(&self) -> Vec<Range<usize>> {
        let typed = self.area.lines().join("\n");
        let found = self.pastes.iter().flat_map(|(label, _)| typed.match_indices(label));
        let offset = |byte: usize| typed[..byte].chars().count();
        found.map(|(at, label)| offset(at)..offset(at + label.len())).collect()
    }

    fn length(&self) -> usize {
        self.area.lines().iter().map(|line| line.chars().count() + 1).sum()
    }

    fn offset(&self) -> usize {
        self.before_cursor().chars().count()
    }

    fn move_to(&mut self, offset: usize) {
        let from = self.offset();
        for _ in 0..offset.abs_diff(from) {
            self.area.move_cursor(if offset < from { CursorMove::Back } else { CursorMove::Forward });
        }
    }

    fn before_cursor(&self) -> String {
        let (cursor, lines) = (self.area.cursor(), self.area.lines());
        let earlier = lines[..cursor.0].iter().flat_map(|line| line.chars().chain(['\n']));
        earlier.chain(lines[cursor.0].chars().take(cursor.1)).collect()
    }

    /// Within the text, and past its edge through the history.
    fn go_up_or_down(&mut self, key: KeyEvent) {
        let cursor = self.area.cursor();
        if !self.shows_recalled {
            self.edit(key);
        }
        if self.area.cursor() != cursor {
            return;
        }
        if matches!(key.code, KeyCode::Up | KeyCode::Char('p')) {
            self.recall_earlier("");
        } else if let Some((index, typed)) = self.recalled.clone() {
            self.recall(index + 1, typed);
        }
    }

    fn recall_earlier(&mut self, holding: &str) {
        let (end, typed) = self.recalled.clone().unwrap_or_else(|| (self.history.entries().len(), self.text()));
        if let Some(index) = self.history.entries()[..end].iter().rposition(|entry| entry.contains(holding)) {
            self.recall(index, typed);
        }
    }

    fn recall(&mut self, index: usize, typed: String) {
        let (entry, shown) = (self.history.entries().get(index).cloned(), self.text());
        // An entry that was changed becomes a new one, rather than be lost.
        if self.recalled.as_ref().is_some_and(|(left, _)| self.history.entries()[*left] != shown) && !shown.is_empty() {
            self.history.add(&shown);
        }
        self.set(entry.as_ref().unwrap_or(&typed));
        (self.shows_recalled, self.recalled) = (entry.is_some(), entry.map(|_| (index, typed)));
    }

    fn completions(&self) -> Vec<(String, String)> {
        let before = self.before_cursor();
        if self.completion == Completion::Dismissed || !before.starts_with('/') {
            return Vec::new();
        }
        let own = SCREEN_COMMANDS.iter().filter(|(name, ..)| name.starts_with(&before));
        let own = own.map(|&(name, description, _)| (name.into(), description.into()));
        attain_session::complete(&before).into_iter().chain(own).collect()
    }

    fn selected(&self) -> usize {
        if let Completion::Selected(index) = self.completion { index } else { 0 }
    }

    /// Whether the key was one for the completions.
    fn complete(&mut self, key: KeyEvent) -> bool {
        let (completions, before) = (self.completions(), self.before_cursor());
        let Some((completion, _)) = completions.get(self.selected()) else { return false };
        if let Some(index) = menu::moved(self.selected(), completions.len(), key) {
            self.completion = Completion::Selected(index);
            return true;
        }
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        // Enter finishes a command's name, but a word after it may be meant as it stands.
        let is_wanted = word != completion && (word == self.text() || self.completion != Completion::Offered);
        let accepts = key.code == KeyCode::Tab || (key.code == KeyCode::Enter && key.modifiers.is_empty() && is_wanted);
        if accepts {
            word.chars().for_each(|_| _ = self.area.delete_char());
            self.insert(&format!("{completion} "));
            self.completion = Completion::Offered;
        }
        accepts
    }
}
