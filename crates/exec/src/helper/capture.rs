//! Keeps the head and tail of a command's output, whatever its size.

use std::io::Read;

use attain_protocol::text;

use super::log::Log;

/// The most bytes of output that a result holds.
pub const OUTPUT_LIMIT: usize = 10_000;
/// Kept of each end as it came: far more than is shown, since colour codes and progress bars are yet to go.
const RAW_LIMIT: usize = 128 * 1024;

pub(super) struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    /// The bytes between head and tail.
    dropped: u64,
    log: Option<Log>,
}

impl Capture {
    pub(super) fn new(log: Option<Log>) -> Self {
        Self { head: Vec::new(), tail: Vec::new(), dropped: 0, log }
    }

    /// Dates the log to now. After a crash, that is the only record of when the command stopped changing files.
    pub(super) fn stamp(&self) {
        self.log.iter().for_each(Log::stamp);
    }

    pub(super) fn read(&mut self, source: impl Read, count: u64) {
        let start = self.tail.len();
        self.tail.reserve(count as usize);
        let _ = source.take(count).read_to_end(&mut self.tail);
        // A log that could not be written in full is no longer named as the place to look.
        self.log.take_if(|log| log.append(&self.tail[start..]).is_err());
        let room = (RAW_LIMIT - self.head.len()).min(self.tail.len());
        self.head.extend(self.tail.drain(..room));
        if self.tail.len() > 4 * RAW_LIMIT {
            self.dropped += self.tail.drain(..self.tail.len() - RAW_LIMIT).len() as u64;
        }
    }

    pub(super) fn text(&self) -> String {
        let (head, tail);
        if self.dropped == 0 {
            let whole = as_shown(&[self.head.as_slice(), &self.tail].concat());
            if whole.len() <= OUTPUT_LIMIT {
                return whole;
            }
            let (first, second) = whole.split_at(whole.floor_char_boundary(OUTPUT_LIMIT / 3));
            (head, tail) = (first.to_owned(), second.to_owned());
        } else {
            (head, tail) = (as_shown(&self.head), as_shown(&self.tail));
        }
        let (start, end) = (first_lines(&head, OUTPUT_LIMIT / 3), last_lines(&tail, OUTPUT_LIMIT - OUTPUT_LIMIT / 3));
        let cut = self.dropped + (head.len() - start.len() + tail.len() - end.len()) as u64;
        let place = self.log.as_ref().map(|log| format!("; see {}", log.path().display())).unwrap_or_default();
        format!("{}\n[… {cut} bytes cut{place} …]\n{end}", start.strip_suffix('\n').unwrap_or(start))
    }
}

/// Plain text, with only the last state of a line that was redrawn.
fn as_shown(raw: &[u8]) -> String {
    let raw = String::from_utf8_lossy(raw);
    let last_state = |line| str::rsplit(line, '\r').map(text::plain).find(|state| !state.is_empty());
    raw.split('\n').map(|line| last_state(line).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}

/// Whole lines, unless that would waste half of the room.
fn first_lines(text: &str, room: usize) -> &str {
    let start = &text[..text.floor_char_boundary(room)];
    start.rfind('\n').filter(|at| *at > room / 2).map_or(start, |at| &start[..=at])
}

fn last_lines(text: &str, room: usize) -> &str {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(room))..];
    end.find('\n').filter(|at| *at < end.len() / 2).map_or(end, |at| &end[at + 1..])
}
