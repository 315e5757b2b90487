//! Finds what differs between two trees, without opening the folders that do not.

use std::collections::{BTreeMap, HashSet};

use attain_protocol::{Change, ChangeKind};

use crate::error::Result;
use crate::folder::{join, show};
use crate::tree::{self, Entry, Kind, Listing, Node};
use crate::vault::{Hash, Vault};

/// What one name is in each of two trees.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair {
    pub(crate) from: Option<Node>,
    pub(crate) to: Option<Node>,
}

impl Pair {
    /// Nothing is known of what lies below an unreadable name, so the other side is not opened either.
    pub(crate) fn is_opaque(self) -> bool {
        [self.from, self.to].iter().flatten().any(|node| node.kind == Kind::Unreadable)
    }

    /// The sides that are not folders.
    pub(crate) fn leaves(self) -> Self {
        let leaf = |node: Option<Node>| node.filter(|node| node.kind != Kind::Folder || self.is_opaque());
        Self { from: leaf(self.from), to: leaf(self.to) }
    }

    /// The listings of the sides that are folders.
    pub(crate) fn listings(self) -> [Option<Hash>; 2] {
        [self.from, self.to].map(|node| node?.listing().filter(|_| !self.is_opaque()))
    }

    pub(crate) fn change(self, path: &[u8]) -> Change {
        let kind = match (self.from, self.to) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        };
        Change { path: show(path), kind }
    }
}

/// The names that differ between two listings.
pub(crate) fn pairs(vault: &Vault, listings: [Option<Hash>; 2]) -> Result<BTreeMap<Vec<u8>, Pair>> {
    let mut pairs = BTreeMap::<_, Pair>::new();
    if listings[0] == listings[1] {
        return Ok(pairs);
    }
    let [from, to] = listings.map(|hash| hash.map_or(Ok(Listing::Pages(Vec::new())), |hash| tree::load(vault, &hash)));
    let (from, to) = (from?, to?);
    let shared = match (&from, &to) {
        (Listing::Pages(from), Listing::Pages(to)) => {
            &from.iter().copied().collect::<HashSet<_>>() & &to.iter().copied().collect()
        }
        _ => HashSet::new(),
    };
    each_entry(vault, from, &shared, &mut |entry| pairs.entry(entry.name).or_default().from = Some(entry.node))?;
    each_entry(vault, to, &shared, &mut |entry| pairs.entry(entry.name).or_default().to = Some(entry.node))?;
    pairs.retain(|_, pair| pair.from != pair.to);
    Ok(pairs)
}

fn each_entry(
    vault: &Vault,
    listing: Listing<'_>,
    skipped: &HashSet<Hash>,
    visit: &mut impl FnMut(Entry),
) -> Result<()> {
    match listing {
        Listing::Entries(entries) => entries.into_owned().into_iter().for_each(visit),
        Listing::Pages(pages) => {
            for page in pages.iter().filter(|page| !skipped.contains(*page)) {
                each_entry(vault, tree::load(vault, page)?, skipped, visit)?;
            }
        }
    }
    Ok(())
}

/// Visits each file and link that differs below `folder`.
pub(crate) fn walk(
    vault: &Vault,
    folder: &[u8],
    listings: [Option<Hash>; 2],
    visit: &mut impl FnMut(&[u8], Pair),
) -> Result<()> {
    for (name, pair) in pairs(vault, listings)? {
        let (path, leaves) = (join(folder, &name), pair.leaves());
        if leaves.from != leaves.to {
            visit(&path, leaves);
        }
        walk(vault, &path, pair.listings(), visit)?;
    }
    Ok(())
}

pub(crate) fn changes(vault: &Vault, from: Hash, to: Hash) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    walk(vault, b"", [Some(from), Some(to)], &mut |path, pair| changes.push(pair.change(path)))?;
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(changes)
}
