//! The stored form of a snapshot: a tree of listings, each named by its hash.

use std::borrow::Cow;

use attain_protocol::TreeId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Result, SnapshotError};
use crate::vault::{Hash, Vault};

/// A longer listing is cut into pages, so that one change stores one page.
const MAX_UNPAGED: usize = 512;

/// What a [`TreeId`] names.
#[derive(Serialize, Deserialize)]
pub(crate) struct Root {
    pub(crate) files: Hash,
    pub(crate) rules: Hash,
    /// A flat listing of git's config and hooks. Their contents are not kept.
    pub(crate) git_setup: Hash,
}

impl Root {
    pub(crate) fn load(vault: &Vault, id: &TreeId) -> Result<Self> {
        load(vault, blake3::Hash::from_hex(&id.0).map_err(|_| SnapshotError::Gone)?.as_bytes())
    }

    pub(crate) fn store(&self, vault: &mut Vault) -> Result<TreeId> {
        Ok(TreeId(blake3::Hash::from(store(vault, self)?).to_string()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: Vec<u8>,
    pub(crate) node: Node,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) mode: u16,
    /// Of a file's bytes, a link's target or a folder's listing.
    pub(crate) hash: Hash,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Link,
    Folder,
    /// A file whose contents are not kept.
    TooLarge,
    /// A file or folder that could not be read. Its hash is that of its size and times.
    Unreadable,
}

impl Node {
    pub(crate) fn listing(self) -> Option<Hash> {
        (self.kind == Kind::Folder).then_some(self.hash)
    }

    /// Why the contents of this kind are never kept.
    pub(crate) fn never_kept(self) -> Option<&'static str> {
        match self.kind {
            Kind::TooLarge => Some("too large"),
            Kind::Unreadable => Some("unreadable"),
            Kind::File | Kind::Link | Kind::Folder => None,
        }
    }

    /// Why its contents are not in the vault.
    pub(crate) fn not_kept(self, vault: &Vault) -> Result<Option<&'static str>> {
        Ok(self.never_kept().or((!vault.has(&self.hash)?).then_some(DISK_LIMIT)))
    }
}

pub(crate) const DISK_LIMIT: &str = "disk limit";

#[derive(Serialize, Deserialize)]
pub(crate) enum Listing<'a> {
    /// Sorted by name.
    Entries(Cow<'a, [Entry]>),
    Pages(Vec<Hash>),
}

/// A value as it is stored.
pub(crate) struct Object {
    pub(crate) hash: Hash,
    bytes: Vec<u8>,
}

impl Object {
    fn of(value: &impl Serialize) -> Self {
        let bytes = postcard::to_extend(value, Vec::new()).expect("plain data of known length always serializes");
        Self { hash: hash(&bytes), bytes }
    }
}

/// A listing that is ready to be stored.
pub(crate) struct Encoded {
    pub(crate) top: Object,
    pages: Vec<Object>,
}

impl Encoded {
    pub(crate) fn new(entries: &[Entry]) -> Self {
        let page = |entries: &[Entry]| Object::of(&Listing::Entries(entries.into()));
        if entries.len() <= MAX_UNPAGED {
            return Self { top: page(entries), pages: Vec::new() };
        }
        // The cuts depend on names alone, so that a new file moves no other to another page.
        let pages: Vec<Object> = entries.split_inclusive(|entry| hash(&entry.name)[0] == 0).map(page).collect();
        Self { top: Object::of(&Listing::Pages(pages.iter().map(|page| page.hash).collect())), pages }
    }

    pub(crate) fn store(&self, vault: &mut Vault) -> Result<Hash> {
        self.pages.iter().chain([&self.top]).try_for_each(|object| vault.put(&object.hash, &object.bytes))?;
        Ok(self.top.hash)
    }
}

pub(crate) fn hash(bytes: &[u8]) -> Hash {
    blake3::hash(bytes).into()
}

pub(crate) fn store(vault: &mut Vault, value: &impl Serialize) -> Result<Hash> {
    let Object { hash, bytes } = Object::of(value);
    vault.put(&hash, &bytes).map(|()| hash)
}

pub(crate) fn load<T: DeserializeOwned>(vault: &Vault, hash: &Hash) -> Result<T> {
    postcard::from_bytes(&vault.get(hash)?).map_err(|_| vault.damaged())
}
