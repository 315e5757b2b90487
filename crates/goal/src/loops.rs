//! The schedule of `/loop`.

use std::time::Duration;

use attain_protocol::{Event, Halt, Loop, Timestamp};

use crate::clock::after;

pub(crate) const LIFETIME: Duration = Duration::from_secs(3 * 24 * 3600);

#[derive(Clone, Debug, Default)]
pub struct Loops {
    scheduled: Vec<Scheduled>,
    last_id: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scheduled {
    pub repeat: Loop,
    pub due: Timestamp,
    pub expires: Timestamp,
}

impl Loops {
    /// Those that will fire again.
    pub fn live(&self, now: Timestamp) -> impl Iterator<Item = &Scheduled> {
        self.scheduled.iter().filter(move |scheduled| scheduled.due.max(now) < scheduled.expires)
    }

    pub fn next_id(&self) -> u32 {
        self.last_id + 1
    }

    pub(crate) fn first_due(&self, now: Timestamp) -> Option<&Scheduled> {
        self.live(now).min_by_key(|scheduled| scheduled.due)
    }

    pub(crate) fn apply(&mut self, event: &Event, now: Timestamp) {
        match event {
            Event::LoopSet(repeat) => {
                self.last_id = repeat.id;
                self.scheduled.push(Scheduled { repeat: repeat.clone(), due: now, expires: after(now, LIFETIME) });
            }
            // Counting from now, not from when it was due, collapses missed firings into one.
            Event::LoopFired { id } => {
                for scheduled in self.scheduled.iter_mut().filter(|scheduled| scheduled.repeat.id == *id) {
                    scheduled.due = after(now, Duration::from_secs(scheduled.repeat.every_s));
                }
            }
            Event::LoopsCleared | Event::Halted { by: Halt::Close | Halt::Crash } => self.scheduled.clear(),
            _ => {}
        }
    }
}
