//! The lock that makes a process a session's one owner.
//!
//! It is a POSIX record lock: that kind ends with its process, is never inherited, and can be tested without being
//! taken. But it does not exclude its own process, and closing any descriptor of the file releases it. So this process
//! lists the locks that it holds, and never opens those files again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, fcntl_getlk};

static HELD: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

pub(crate) struct Lock(PathBuf);

impl Lock {
    /// `None` where it is held already. The path must be canonical.
    pub(crate) fn take(path: &Path) -> io::Result<Option<Self>> {
        let mut held = HELD.lock();
        if held.contains_key(path) {
            return Ok(None);
        }
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            result => result?,
        }
        held.insert(path.to_owned(), file);
        Ok(Some(Self(path.to_owned())))
    }

    pub(crate) fn is_held(path: &Path) -> bool {
        let held = HELD.lock();
        let by_another = |file: File| matches!(fcntl_getlk(file, &Flock::from(FlockType::WriteLock)), Ok(Some(_)));
        held.contains_key(path) || File::open(path).is_ok_and(by_another)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut held = HELD.lock();
        // The file must close before another thread can open it.
        drop(held.remove(&self.0));
    }
}
