//! An open folder. Nothing here follows a link.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat, fstat, openat, readlinkat, statat};
use rustix::io::Errno;

const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
/// Enough to pass through a folder that may not be listed.
#[cfg(target_os = "linux")]
const PASS: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS: OFlags = OFlags::RDONLY;

pub(crate) struct Folder(OwnedFd);

impl Folder {
    /// Opens a canonical path, which fails if any part of it has become a link.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let pass = |from: BorrowedFd<'_>, name| openat(from, name, PASS | OFlags::DIRECTORY | NO_LINK, Mode::empty());
        let mut names = path.components().filter(|part| *part != Component::RootDir).map(Component::as_os_str);
        Self(names.try_fold(pass(CWD, OsStr::new("/"))?, |parent, name| pass(parent.as_fd(), name))?).child(b".")
    }

    pub(crate) fn child(&self, name: &[u8]) -> io::Result<Self> {
        Ok(Self(openat(self, name, OFlags::DIRECTORY | NO_LINK, Mode::empty())?))
    }

    /// The names in this folder, sorted, each with a hint whether it is a folder.
    pub(crate) fn names(&self) -> io::Result<Vec<(Vec<u8>, bool)>> {
        let mut names = Vec::new();
        for entry in Dir::new(self.0.try_clone()?)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name != b"." && name != b".." {
                names.push((name.to_vec(), entry.file_type() == FileType::Directory));
            }
        }
        names.sort_unstable();
        names.dedup_by(|a, b| a.0 == b.0);
        Ok(names)
    }

    pub(crate) fn status(&self, name: &[u8]) -> io::Result<Status> {
        Ok(statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.status(name.as_bytes()).is_ok()
    }

    pub(crate) fn link_target(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(readlinkat(self, name, Vec::new())?.into_bytes())
    }

    /// Opens a regular file, and never waits on a FIFO that took its place.
    pub(crate) fn file(&self, name: &[u8]) -> io::Result<(File, Status)> {
        let file = openat(self, name, OFlags::NONBLOCK | OFlags::NOCTTY | NO_LINK, Mode::empty())?;
        let status = Status::from(fstat(&file)?);
        if status.kind == FileType::RegularFile { Ok((file.into(), status)) } else { Err(Errno::NOENT.into()) }
    }

    /// The file at a path such as `info/exclude`, which cannot lead out of this folder.
    pub(crate) fn file_below(&self, path: &str) -> Option<File> {
        match path.split_once('/') {
            Some(("..", _)) => None,
            Some((name, rest)) => self.child(name.as_bytes()).ok()?.file_below(rest),
            None => Some(self.file(path.as_bytes()).ok()?.0),
        }
    }

    /// One of git's small text files.
    pub(crate) fn text(&self, path: &str) -> Option<String> {
        read_text(self.file_below(path)?)
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The first MiB.
pub(crate) fn read_text(file: File) -> Option<String> {
    let mut bytes = Vec::with_capacity(1024);
    file.take(1 << 20).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether a name vanished, or came to mean something else, since it was listed.
pub(crate) fn is_gone(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::INVAL))
}

/// A path in the workspace, whose root is the empty one.
pub(crate) fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn show(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

/// What `stat` says, in the same types on every platform.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Status {
    pub(crate) kind: FileType,
    pub(crate) mode: u16,
    pub(crate) size: u64,
    /// Device and inode.
    pub(crate) identity: (u64, u64),
    /// User and group.
    pub(crate) owner: (u32, u32),
    pub(crate) is_hard_linked: bool,
    modified_ns: i64,
    /// No program can set this time back.
    pub(crate) changed_ns: i64,
}

impl From<Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the types differ between platforms")]
    fn from(stat: Stat) -> Self {
        let nanoseconds = |seconds: i64, fraction: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(fraction);
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            mode: stat.st_mode as u16 & 0o7777,
            size: stat.st_size as u64,
            identity: (stat.st_dev as u64, stat.st_ino as u64),
            owner: (stat.st_uid, stat.st_gid),
            is_hard_linked: stat.st_nlink > 1,
            modified_ns: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed_ns: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }
}

impl Status {
    /// Bytes that change whenever the file does.
    pub(crate) fn stamp(&self) -> [u8; 32] {
        let fields =
            [self.identity.1, self.size, self.modified_ns as u64, self.changed_ns as u64].map(u64::to_le_bytes);
        let mut stamp = [0; 32];
        stamp.copy_from_slice(fields.as_flattened());
        stamp
    }
}
