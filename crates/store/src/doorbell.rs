//! A FIFO that wakes a session's owner, so that an idle one never polls.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tokio::net::unix::pipe::Receiver;

pub(crate) struct Doorbell(Receiver);

impl Doorbell {
    pub(crate) fn install(path: &Path) -> io::Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: `name` ends in a NUL and outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::AlreadyExists {
                return Err(error);
            }
        }
        Receiver::from_file(open(path)?).map(Self)
    }

    pub(crate) async fn rung(&self) -> io::Result<()> {
        loop {
            self.0.readable().await?;
            match self.0.try_read(&mut [0; 64]) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result.map(drop),
            }
        }
    }

    pub(crate) fn ring(path: &Path) -> io::Result<()> {
        match open(path).and_then(|mut bell| bell.write_all(b"!")) {
            // An owner looks in the inbox after it installs the bell, and a full pipe is ringing already.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::WouldBlock) => Ok(()),
            result => result,
        }
    }
}

/// Opens both ends, so that neither side meets an end of file or a broken pipe.
fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path)
}
