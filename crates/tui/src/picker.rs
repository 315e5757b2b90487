//! Chooses a session to open.

use attain_protocol::quantity::{seconds_between, show_seconds};
use attain_protocol::text::one_line;
use attain_protocol::{SessionId, SessionSummary, Timestamp};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::menu;
use crate::painter::Frame;
use crate::text::{ACCENT, DIM, PLAIN, Row, span};

const MAX_ROWS: usize = 10;

pub(crate) struct Picker {
    /// Each with its title and a note.
    sessions: Vec<(SessionId, (String, String))>,
    filter: String,
    selected: usize,
}

impl Picker {
    pub(crate) fn new(sessions: Vec<SessionSummary>, now: Timestamp) -> Self {
        let entry = |session: SessionSummary| {
            let age = show_seconds(seconds_between(session.updated, now));
            let state = session.goal.map_or_else(|| "chat".to_owned(), |goal| goal.state());
            let folder = session.folder.file_name().unwrap_or_default().display();
            let note =
                format!("{state} · {} ago · {folder} · {}", age.split(' ').next().unwrap_or_default(), session.id);
            (session.id, (one_line(&session.title, 120), note))
        };
        Self { sessions: sessions.into_iter().map(entry).collect(), filter: String::new(), selected: 0 }
    }

    /// The session, once one is chosen.
    pub(crate) fn key(&mut self, key: KeyEvent) -> Option<SessionId> {
        let moved = menu::moved(self.selected, self.matches().count(), key);
        match key.code {
            _ if let Some(selected) = moved => self.selected = selected,
            KeyCode::Enter => return self.matches().nth(self.selected).map(|(id, _)| id.clone()),
            KeyCode::Backspace => {
                self.filter.pop();
                self.selected = 0;
            }
            KeyCode::Char(c) if !key.modifiers.contains(KeyModifiers::CONTROL) => self.type_in(&c.to_string()),
            _ => {}
        }
        None
    }

    pub(crate) fn type_in(&mut self, text: &str) {
        self.filter.extend(text.chars().take(200));
        self.selected = 0;
    }

    pub(crate) fn frame(&self, width: usize, height: usize) -> Frame {
        let items: Vec<_> = self.matches().map(|(_, item)| item.clone()).collect();
        let filter = Row::from(vec![span("Open a session: ", ACCENT.bold()), span(&self.filter, PLAIN)]);
        let cursor = (1, filter.width());
        let mut live = vec![Row::default(), filter];
        live.extend(menu::rows(&items, self.selected, width, height.saturating_sub(4).clamp(1, MAX_ROWS)));
        let hint =
            if items.is_empty() { "  None matches · Esc goes back" } else { "  Type to filter · Enter opens · Esc" };
        live.push(span(hint, DIM).into());
        Frame { finished: Vec::new(), live, cursor }
    }

    fn matches(&self) -> impl Iterator<Item = &(SessionId, (String, String))> {
        let filter = self.filter.to_lowercase();
        self.sessions.iter().filter(move |(_, (title, note))| {
            let text = format!("{title} {note}").to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        })
    }
}
