//! Tells work that gets somewhere from work that goes in circles.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use attain_protocol::TreeId;

/// Turns in a row with nothing new, after which a goal is stalled.
pub(crate) const STALL_TURNS: u32 = 3;
/// A call that takes longer is waiting for something, not repeating itself.
const WAITING: Duration = Duration::from_secs(20);
const MAX_REPEATS: u32 = 10;
const MAX_MODEL_CALLS: u32 = 200;
/// Of a run and its subagents together.
const MAX_REQUESTS: u32 = 1_000;

/// Progress between turns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    trees: HashSet<TreeId>,
    results: HashSet<u64>,
    replies: HashSet<u64>,
    /// Turns since the last new content or result.
    idle: u32,
    /// Turns since the last new content, result or reply.
    silent: u32,
    /// What the turn under way has brought.
    news: News,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    #[default]
    Nothing,
    Reply,
    Work,
}

/// What counts as getting somewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deliverable {
    Work,
    Reply,
}

impl Progress {
    pub(crate) fn idle_turns(&self, deliverable: Deliverable) -> u32 {
        match deliverable {
            // A job has brought something that the agent is yet to read.
            _ if self.news == News::Work => 0,
            Deliverable::Work => self.idle,
            Deliverable::Reply => self.silent,
        }
    }

    pub(crate) fn start_from(&mut self, tree: &TreeId) {
        self.trees.insert(tree.clone());
    }

    pub(crate) fn saw_result(&mut self, fingerprint: u64, took: Duration) {
        if self.results.insert(fingerprint) || took > WAITING {
            self.news = News::Work;
        }
    }

    pub(crate) fn saw_reply(&mut self, fingerprint: u64) {
        if self.replies.insert(fingerprint) {
            self.news = self.news.max(News::Reply);
        }
    }

    pub(crate) fn end_turn(&mut self, tree: &TreeId) {
        let news = std::mem::take(&mut self.news);
        let news = if self.trees.insert(tree.clone()) { News::Work } else { news };
        self.idle = if news == News::Work { 0 } else { self.idle + 1 };
        self.silent = if news == News::Nothing { self.silent + 1 } else { 0 };
    }

    /// The user said or changed something, so the agent gets its three turns again.
    pub(crate) fn start_over(&mut self) {
        (self.idle, self.silent) = (0, 0);
    }
}

/// Repetition within one run.
#[derive(Clone, Debug, Default)]
pub struct Repetition {
    /// How often each result came since the last one that was new to this run.
    counts: HashMap<u64, u32>,
    seen: HashSet<u64>,
    model_calls: u32,
    requests: u32,
}

impl Repetition {
    pub fn saw_model_call(&mut self) {
        self.model_calls += 1;
    }

    pub(crate) fn saw_request(&mut self) {
        self.requests += 1;
    }

    pub fn saw_result(&mut self, fingerprint: u64, took: Duration) {
        // A build that prints the same between real edits is no loop.
        if self.seen.insert(fingerprint) || took > WAITING {
            self.counts.clear();
        }
        *self.counts.entry(fingerprint).or_default() += 1;
    }

    pub fn is_spinning(&self) -> bool {
        self.model_calls >= MAX_MODEL_CALLS
            || self.requests >= MAX_REQUESTS
            || self.counts.values().any(|&count| count >= MAX_REPEATS)
    }
}
