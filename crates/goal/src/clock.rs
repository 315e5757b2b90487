//! A goal's active time.

use std::time::Duration;

use attain_protocol::{Timestamp, Wait};

#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    banked: Duration,
    /// When it last started, which lies ahead during a wait that does not count.
    running_from: Option<Timestamp>,
}

impl Clock {
    pub(crate) fn elapsed(&self, now: Timestamp) -> Duration {
        self.banked + self.running_from.map_or(Duration::ZERO, |from| between(from, now))
    }

    pub(crate) fn stop(&mut self, now: Timestamp) {
        *self = Self { banked: self.elapsed(now), running_from: None };
    }

    pub(crate) fn start(&mut self, from: Timestamp) {
        self.running_from = Some(from);
    }

    pub(crate) fn end_wait(&mut self, now: Timestamp) {
        self.running_from = self.running_from.map(|from| from.min(now));
    }

    /// When the elapsed time will reach `limit`.
    pub(crate) fn reaches(&self, limit: Duration) -> Option<Timestamp> {
        Some(after(self.running_from?, limit.saturating_sub(self.banked)))
    }
}

/// Zero where the system's clock was set back.
pub(crate) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

pub(crate) fn end_of(wait: &Wait, now: Timestamp) -> Timestamp {
    after(now, Duration::try_from_secs_f64(wait.seconds).unwrap_or_default())
}

pub(crate) fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}
