//! A queue of answers for each purpose.

use std::collections::{BTreeMap, VecDeque};

use crate::{Options, Provider, Say, Seen};

/// The last answer of each queue repeats. Unless they are scripted, a scope question is answered `command`, a summary
/// with one line, and anything else with an error.
#[derive(Clone, Debug)]
pub struct Script(BTreeMap<String, VecDeque<Say>>);

impl Default for Script {
    fn default() -> Self {
        Self(BTreeMap::new()).scope([Say::needs("command")]).summary([Say::text("A summary of the work so far.")])
    }
}

impl Script {
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the answers for this `Attain-Purpose`.
    pub fn on(mut self, purpose: &str, answers: impl IntoIterator<Item = Say>) -> Self {
        self.0.insert(purpose.into(), answers.into_iter().collect());
        self
    }

    pub fn agent(self, answers: impl IntoIterator<Item = Say>) -> Self {
        self.on("agent", answers)
    }

    pub fn judge(self, answers: impl IntoIterator<Item = Say>) -> Self {
        self.on("judge", answers)
    }

    pub fn scope(self, answers: impl IntoIterator<Item = Say>) -> Self {
        self.on("scope", answers)
    }

    pub fn summary(self, answers: impl IntoIterator<Item = Say>) -> Self {
        self.on("summary", answers)
    }

    /// The next answer, for a closure that handles only some requests itself.
    pub fn answer(&mut self, seen: &Seen) -> Say {
        let next = |queue: &mut VecDeque<Say>| if queue.len() > 1 { queue.pop_front() } else { queue.front().cloned() };
        let unscripted = || Say::error(418, "unscripted", &format!("the script has no answer for `{}`", seen.purpose));
        self.0.get_mut(&seen.purpose).and_then(next).unwrap_or_else(unscripted)
    }

    pub fn start(self) -> Provider {
        self.start_with(Options::new())
    }

    pub fn start_with(mut self, options: Options) -> Provider {
        options.start(move |seen| self.answer(seen))
    }
}
