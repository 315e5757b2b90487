//! Remembers the hashes of one folder's files by their size and times, so that a rescan reads only what changed.
//!
//! It is the hash of the folder's listing, and then sorted records of a stamp and a hash.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::folder::Status;
use crate::vault::Hash;

const SECOND_NS: i64 = 1_000_000_000;

pub(crate) type Record = [[u8; 32]; 2];

#[derive(PartialEq)]
pub(crate) struct StatCache(pub(crate) Vec<u8>);

impl StatCache {
    pub(crate) fn new(listing: &Hash, mut records: Vec<Record>) -> Self {
        records.sort_unstable();
        Self([listing, records.as_flattened().as_flattened()].concat())
    }

    pub(crate) fn is_for(&self, listing: &Hash) -> bool {
        self.0.starts_with(listing)
    }

    pub(crate) fn get(&self, status: &Status) -> Option<Hash> {
        let (words, _) = self.0.as_chunks::<32>();
        let (records, _) = words.get(1..)?.as_chunks::<2>();
        let stamp = status.stamp();
        Some(records[records.binary_search_by(|[known, _]| known.cmp(&stamp)).ok()?][1])
    }
}

/// The start of a scan.
#[derive(Clone, Copy)]
pub(crate) struct Moment(i64);

impl Moment {
    pub(crate) fn now() -> Self {
        Self(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64))
    }

    /// `None` for a file so fresh that another edit could fall in the same tick of its clock, and leave no trace.
    pub(crate) fn record(self, status: &Status, hash: Hash) -> Option<Record> {
        let tick = if status.changed_ns % SECOND_NS == 0 { 3 * SECOND_NS } else { SECOND_NS / 20 };
        (status.changed_ns < self.0 - tick).then(|| [status.stamp(), hash])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_changed_within_a_tick_of_the_scan_is_not_remembered() {
        let mut status = Status::from(rustix::fs::stat("/").unwrap());
        let mut is_remembered = |changed_ns, age_ms: i64| {
            status.changed_ns = changed_ns;
            Moment(changed_ns + age_ms * 1_000_000).record(&status, [0; 32]).is_some()
        };
        assert_eq!([-100, 10, 100].map(|age| is_remembered(SECOND_NS + 1, age)), [false, false, true]);
        assert_eq!([2_000, 4_000].map(|age| is_remembered(SECOND_NS, age)), [false, true]);
    }
}
