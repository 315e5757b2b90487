//! Names a file or link by what it holds.

use std::fs::File;
use std::io::{self, Read};

use rustix::fs::FileType;

use crate::folder::{Folder, Status};
use crate::tree::{Kind, Node, hash};
use crate::vault::{CHUNK_BYTES, Hash};

/// A larger file's contents are not kept.
pub(crate) const MAX_KEPT_BYTES: u64 = 64 << 20;
/// A larger file is not even read: its size and times stand for it.
const MAX_READ_BYTES: u64 = 256 << 20;

pub(crate) struct Content {
    pub(crate) node: Node,
    /// From before it was read.
    pub(crate) status: Status,
    pub(crate) source: Source,
}

pub(crate) enum Source {
    Bytes(Vec<u8>),
    /// Too long to hold in memory.
    File(File),
}

/// Reads what `status` found to be a link or a regular file.
pub(crate) fn read(folder: &Folder, name: &[u8], status: Status) -> io::Result<Content> {
    if status.kind == FileType::Symlink {
        let target = folder.link_target(name)?;
        return Ok(Content { node: node(&status, hash(&target)), status, source: Source::Bytes(target) });
    }
    let (file, status) = folder.file(name)?;
    let (hash, source) = if status.size <= CHUNK_BYTES {
        let mut bytes = Vec::with_capacity(status.size as usize);
        file.take(status.size).read_to_end(&mut bytes)?;
        (hash(&bytes), Source::Bytes(bytes))
    } else if status.size <= MAX_READ_BYTES {
        (blake3::Hasher::new().update_reader((&file).take(status.size))?.finalize().into(), Source::File(file))
    } else {
        (hash(&status.stamp()), Source::File(file))
    };
    Ok(Content { node: node(&status, hash), status, source })
}

/// The node of a link or regular file with this hash.
pub(crate) fn node(status: &Status, hash: Hash) -> Node {
    match status.kind {
        FileType::Symlink => Node { kind: Kind::Link, mode: 0, hash },
        _ if status.size > MAX_KEPT_BYTES => Node { kind: Kind::TooLarge, mode: status.mode, hash },
        _ => Node { kind: Kind::File, mode: status.mode, hash },
    }
}

pub(crate) fn unreadable(status: &Status) -> Node {
    Node { kind: Kind::Unreadable, mode: status.mode, hash: hash(&status.stamp()) }
}
