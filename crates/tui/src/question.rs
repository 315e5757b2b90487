//! A question that keys meant for something else cannot answer.

use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;

use crate::menu;
use crate::text::Row;

/// Nobody has read a question sooner than this.
const READING_TIME: Duration = Duration::from_millis(500);

/// A word that answers, what it does, and what that means to the program.
pub(crate) type Choice<T> = (&'static str, &'static str, T);

pub(crate) struct Question<T: 'static> {
    choices: &'static [Choice<T>],
    selected: usize,
    /// `None` until it has been drawn.
    opens: Option<Instant>,
}

impl<T: Copy> Question<T> {
    pub(crate) fn new(choices: &'static [Choice<T>]) -> Self {
        Self { choices, selected: 0, opens: None }
    }

    /// Whether a key pressed at this time can be meant for the question. One that cannot puts that time off, so that
    /// steady typing or a held key never gets through.
    pub(crate) fn hears(&mut self, at: Instant) -> bool {
        let Some(opens) = &mut self.opens else { return false };
        let is_open = at >= *opens;
        if !is_open {
            *opens = (at + READING_TIME).max(*opens);
        }
        is_open
    }

    pub(crate) fn steer(&mut self, key: KeyEvent) -> bool {
        menu::moved(self.selected, self.choices.len(), key).map(|selected| self.selected = selected).is_some()
    }

    /// What Enter means after this text: a choice's word, its first letter, or nothing for the selected one.
    pub(crate) fn answer(&self, typed: &str) -> Option<T> {
        self.meant(typed).map(|index| self.choices[index].2)
    }

    pub(crate) fn rows(&mut self, typed: &str, width: usize, now: Instant) -> Vec<Row> {
        self.opens.get_or_insert(now + READING_TIME);
        let items: Vec<_> = self.choices.iter().map(|&(word, meaning, _)| (word.into(), meaning.into())).collect();
        menu::rows(&items, self.meant(typed).unwrap_or(items.len()), width, items.len() + 1)
    }

    fn meant(&self, typed: &str) -> Option<usize> {
        let typed = typed.trim();
        let is_named = |(word, ..): &Choice<T>| [*word, &word[..1]].iter().any(|it| it.eq_ignore_ascii_case(typed));
        if typed.is_empty() { Some(self.selected) } else { self.choices.iter().position(is_named) }
    }
}
