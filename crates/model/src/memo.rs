//! Keeps the older part of a history as JSON, so that a request costs no more work late in a conversation than early.

use std::sync::Arc;

use attain_protocol::Message;
use parking_lot::{Mutex, MutexGuard};
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::history::{self, CallIds, Entry, Reader};

/// What a conversation's last request wrote. It never changes what is sent, whichever history or model comes next.
#[derive(Debug, Default)]
pub struct Memo(Mutex<Written>);

#[derive(Debug, Default)]
struct Written {
    reader: Option<Reader>,
    messages: Vec<Arc<Message>>,
    turns: Vec<Box<RawValue>>,
    /// Where each exchange begins in `messages` and in `turns`.
    starts: Vec<(usize, usize)>,
    ids: CallIds,
}

/// A request's list of messages, in one API's form.
pub(crate) struct Turns<'a, T> {
    pub opening: Option<T>,
    older: MutexGuard<'a, Written>,
    /// The last two exchanges, which is as far back as cache markers go.
    pub recent: Vec<T>,
}

impl Memo {
    pub(crate) fn turns<'a, T: Serialize>(
        &'a self,
        messages: &'a [Arc<Message>],
        reader: Reader,
        turns_of: impl Fn(Vec<Entry<'a>>) -> Vec<T>,
    ) -> Turns<'a, T> {
        let recent_from = (0..messages.len()).rev().filter(|at| history::is_reply(&messages[*at])).nth(1).unwrap_or(0);
        let mut written = self.0.lock();
        written.keep_what_holds(&messages[..messages.len().min(recent_from + 1)], &reader);
        let (mut position, mut recent) = (written.messages.len(), Vec::new());
        for exchange in history::exchanges(&messages[position..]) {
            let turns = turns_of(history::prepare(exchange, position, &reader, &mut written.ids));
            if position < recent_from {
                written.add(exchange, &turns);
            } else {
                recent.extend(turns);
            }
            position += exchange.len();
        }
        written.reader = Some(reader);
        Turns { opening: None, older: written, recent }
    }
}

impl Written {
    /// Keeps the exchanges that `messages` begins with, each up to the reply that ends it.
    fn keep_what_holds(&mut self, messages: &[Arc<Message>], reader: &Reader) {
        let same = self.messages.iter().zip(messages).take_while(|(old, new)| Arc::ptr_eq(old, new)).count();
        let same = if self.reader.as_ref() == Some(reader) { same } else { 0 };
        let holds = |length: usize| length <= same && messages.get(length).is_some_and(|next| history::is_reply(next));
        while !holds(self.messages.len())
            && let Some((first_message, first_turn)) = self.starts.pop()
        {
            self.messages.truncate(first_message);
            self.turns.truncate(first_turn);
        }
        self.ids.retain(|_, position| *position < self.messages.len());
    }

    fn add(&mut self, exchange: &[Arc<Message>], turns: &[impl Serialize]) {
        self.starts.push((self.messages.len(), self.turns.len()));
        self.messages.extend_from_slice(exchange);
        self.turns.extend(turns.iter().map(|turn| to_raw_value(turn).expect("plain data serialises")));
    }
}

impl<T: Serialize> Serialize for Turns<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeSeq;

        let mut list = serializer.serialize_seq(None)?;
        self.opening.iter().try_for_each(|turn| list.serialize_element(turn))?;
        self.older.turns.iter().try_for_each(|turn| list.serialize_element(turn))?;
        self.recent.iter().try_for_each(|turn| list.serialize_element(turn))?;
        list.end()
    }
}
