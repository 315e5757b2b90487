//! An exact-prefix cache that never expires.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Api, Block, Seen};

/// How many blocks before a marker Anthropic looks for an entry.
const LOOKBACK: usize = 20;

/// The digest of the first 0, 1, 2, … blocks.
pub(crate) fn digests(blocks: &[Block], seed: &str) -> Vec<u64> {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    let mut digests = vec![hasher.finish()];
    for block in blocks {
        block.content().hash(&mut hasher);
        digests.push(hasher.finish());
    }
    digests
}

#[derive(Default)]
pub(crate) struct Cache(HashSet<u64>);

impl Cache {
    /// The tokens read and written. Claude stores a prefix only where a marker ends it; other models store them all.
    pub(crate) fn serve(&mut self, seen: &Seen, digests: &[u64]) -> (u64, u64) {
        let by_markers = seen.api == Api::Anthropic || seen.model.contains("claude");
        let lengths = 1..=seen.blocks.len();
        let ends: Vec<usize> = lengths.filter(|length| !by_markers || seen.blocks[length - 1].is_marked).collect();
        let lookback = if by_markers { LOOKBACK } else { 1 };
        let candidates = ends.iter().flat_map(|&end| end.saturating_sub(lookback) + 1..=end);
        let hit = candidates.filter(|&length| self.0.contains(&digests[length])).max().unwrap_or(0);
        self.0.extend(ends.iter().map(|&end| digests[end]));
        let written = if by_markers { ends.last().copied().unwrap_or(0) } else { hit };
        let tokens = |blocks: &[Block]| blocks.iter().map(Block::tokens).sum();
        (tokens(&seen.blocks[..hit]), tokens(&seen.blocks[hit..written]))
    }
}
