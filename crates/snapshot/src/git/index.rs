//! The paths in git's index, in versions 2 to 4 of its format.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::ops::Range;
use std::sync::OnceLock;

use crate::folder::join;

/// Bounds on what a planted index can make us hold.
const MAX_PATH_BYTES: u64 = 1 << 16;
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// Times, device, inode, mode, owner and size.
const STAT_BYTES: usize = 40;
const EXTENDED_FLAG: u16 = 0x4000;
const LENGTH_MASK: u16 = 0xfff;

/// The files that git tracks below one folder. The index is read at the first question.
pub(crate) struct Tracked {
    index: File,
    paths: OnceLock<Paths>,
    /// A workspace path becomes one of the repository by losing `skip` bytes and gaining `prefix`.
    skip: usize,
    prefix: Vec<u8>,
}

/// Sorted, in one buffer.
#[derive(Default)]
struct Paths {
    bytes: Vec<u8>,
    spans: Vec<Range<u32>>,
}

impl Tracked {
    pub(crate) fn new(index: File, skip: usize, prefix: &[u8]) -> Self {
        Self { index, paths: OnceLock::new(), skip, prefix: prefix.to_vec() }
    }

    pub(crate) fn has_file(&self, path: &[u8]) -> bool {
        let path = join(&self.prefix, &path[self.skip..]);
        self.first_from(&path) == Some(&path)
    }

    pub(crate) fn has_folder(&self, path: &[u8]) -> bool {
        let start = [&join(&self.prefix, &path[self.skip..]), b"/".as_slice()].concat();
        self.first_from(&start).is_some_and(|path| path.starts_with(&start))
    }

    fn first_from(&self, start: &[u8]) -> Option<&[u8]> {
        // The index does not say whether its ids are SHA-1 or SHA-256, but only one of them gives sound entries.
        let read = || [20, 32].into_iter().find_map(|id_bytes| parse(&self.index, id_bytes)).unwrap_or_default();
        let Paths { bytes, spans } = self.paths.get_or_init(read);
        let path = |span: &Range<u32>| &bytes[span.start as usize..span.end as usize];
        spans.get(spans.partition_point(|span| path(span) < start)).map(path)
    }
}

fn parse(mut index: &File, id_bytes: usize) -> Option<Paths> {
    index.rewind().ok()?;
    let mut input = BufReader::with_capacity(1 << 16, index);
    let (signature, version, count) = (take(&mut input)?, take(&mut input)?, take(&mut input)?);
    let version =
        Some(u32::from_be_bytes(version)).filter(|version| signature == *b"DIRC" && (2..=4).contains(version))?;
    let (mut paths, mut path) = (Paths::default(), Vec::new());
    for _ in 0..u32::from_be_bytes(count) {
        input.seek_relative((STAT_BYTES + id_bytes) as i64).ok()?;
        let flags = u16::from_be_bytes(take(&mut input)?);
        let extension = if flags & EXTENDED_FLAG == 0 { 0 } else { take::<2>(&mut input)?.len() };
        // Version 4 says how much of the last path to drop, and gives what follows.
        path.truncate(if version == 4 { path.len().checked_sub(varint(&mut input)?)? } else { 0 });
        input.by_ref().take(MAX_PATH_BYTES).read_until(0, &mut path).ok()?;
        let is_sound = path.pop() == Some(0) && path.len().min(LENGTH_MASK.into()) == usize::from(flags & LENGTH_MASK);
        if !is_sound || paths.bytes.len() + paths.spans.len() * 8 > MAX_TOTAL_BYTES {
            return None;
        }
        if version < 4 {
            let length = STAT_BYTES + id_bytes + 2 + extension + path.len() + 1;
            input.seek_relative((length.next_multiple_of(8) - length) as i64).ok()?;
        }
        let start = paths.bytes.len() as u32;
        paths.bytes.extend_from_slice(&path);
        paths.spans.push(start..paths.bytes.len() as u32);
    }
    Some(paths)
}

fn take<const N: usize>(input: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).ok().map(|()| bytes)
}

/// git's offset encoding: seven bits a byte, with one added at each continuation.
fn varint(input: &mut impl Read) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let [byte] = take(input)?;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}
