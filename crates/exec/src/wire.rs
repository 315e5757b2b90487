//! What attain and its helper processes say to each other: frames with a length, some with file descriptors.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use attain_protocol::Exit;
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::Interest;

use crate::command::Launch;
use crate::sandbox::Rules;

/// Set for the process that is to be the supervisor.
pub(crate) const SUPERVISOR_MARK: &str = "ATTAIN_SUPERVISOR";

const MAX_FDS: usize = 3;
type Length = [u8; size_of::<usize>()];
type ControlSpace = [MaybeUninit<u8>; rustix::cmsg_space!(ScmRights(MAX_FDS))];
const EMPTY_CONTROL: ControlSpace = [MaybeUninit::uninit(); _];

/// The first message to a launcher, which gives an [`Answer`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) variables: Vec<(OsString, OsString)>,
    pub(crate) rules: Option<Rules>,
}

impl Setup {
    pub(crate) fn new(variables: BTreeMap<OsString, OsString>, rules: Option<Rules>) -> Self {
        Self { variables: variables.into_iter().collect(), rules }
    }
}

/// A message to a keeper, which gives an [`Answer`] and, for a command, later an [`Ended`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Comes with standard input and, if there is one, the log.
    Capture(Launch),
    /// Comes with standard input, output and error.
    Connect(Launch),
    /// The answer comes with the open file.
    Open(PathBuf),
    /// The next frame is the content.
    Replace(PathBuf),
}

pub(crate) type Answer = Result<(), Failure>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Failure {
    errno: Option<i32>,
    message: String,
}

impl Failure {
    pub(crate) fn about(subject: impl std::fmt::Display, error: io::Error) -> Self {
        Self { errno: error.raw_os_error(), message: format!("{subject}: {error}") }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { errno: error.raw_os_error(), message: error.to_string() }
    }
}

impl From<Failure> for io::Error {
    fn from(Failure { errno, message }: Failure) -> Self {
        Self::new(errno.map_or(io::ErrorKind::Other, |errno| Self::from_raw_os_error(errno).kind()), message)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ended {
    pub(crate) exit: Exit,
    pub(crate) output: String,
    pub(crate) took: Duration,
    /// Nothing of the command is left, and the keeper waits for another request.
    pub(crate) is_keeper_free: bool,
}

fn frame(body: &[u8]) -> Vec<u8> {
    [&body.len().to_ne_bytes(), body].concat()
}

fn send_some(socket: impl AsFd, bytes: &[u8], fds: &[BorrowedFd]) -> io::Result<usize> {
    let mut space = EMPTY_CONTROL;
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(fds));
    }
    Ok(retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(bytes)], &mut control, SendFlags::empty()))?)
}

/// Reads one byte, which brings any descriptors with it.
fn receive_byte(socket: impl AsFd) -> io::Result<(u8, Vec<OwnedFd>)> {
    #[cfg(target_os = "linux")]
    const FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    const FLAGS: RecvFlags = RecvFlags::empty();

    let (mut byte, mut space) = ([0], EMPTY_CONTROL);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    if retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut byte)], &mut control, FLAGS))?.bytes == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut fds = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            fds.extend(rights);
        }
    }
    if FLAGS.is_empty() {
        fds.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::CLOEXEC))?;
    }
    Ok((byte[0], fds))
}

/// Asks the supervisor or a launcher for a fork of itself, and returns the socket to that fork.
pub(crate) async fn request_fork(parent: &UnixStream) -> io::Result<Line> {
    let (ours, theirs) = UnixStream::pair()?;
    // The socket outlives any one runtime, so it is registered with none. It is full only in a burst of hundreds.
    while let Err(error) = send_some(parent, &[0], &[theirs.as_fd()]) {
        if error.kind() != io::ErrorKind::WouldBlock {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    ours.set_nonblocking(true)?;
    Ok(Line(tokio::net::UnixStream::from_std(ours)?))
}

/// attain's end of a socket to a helper.
pub(crate) struct Line(pub(crate) tokio::net::UnixStream);

impl Line {
    /// `None` if the helper has gone, as it has when a command killed it.
    pub(crate) fn resume(socket: UnixStream) -> Option<Self> {
        let is_waiting = (&socket).read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        is_waiting.then(|| tokio::net::UnixStream::from_std(socket).ok().map(Self))?
    }

    pub(crate) async fn send(&self, message: &impl Serialize, fds: &[OwnedFd]) -> io::Result<()> {
        self.send_bytes(&serde_json::to_vec(message)?, fds).await
    }

    pub(crate) async fn send_bytes(&self, body: &[u8], fds: &[OwnedFd]) -> io::Result<()> {
        let (frame, fds): (_, Vec<_>) = (frame(body), fds.iter().map(AsFd::as_fd).collect());
        // A new socket has room, which the runtime would take a round to find out.
        let mut sent = send_some(&self.0, &frame, &fds).unwrap_or(0);
        while sent < frame.len() {
            let fds = if sent == 0 { fds.as_slice() } else { &[] };
            sent += self.0.async_io(Interest::WRITABLE, || send_some(&self.0, &frame[sent..], fds)).await?;
        }
        Ok(())
    }

    pub(crate) async fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = Length::default();
        let fds;
        (length[0], fds) = self.0.async_io(Interest::READABLE, || receive_byte(&self.0)).await?;
        self.fill(&mut length[1..]).await?;
        let mut body = vec![0; usize::from_ne_bytes(length)];
        self.fill(&mut body).await?;
        Ok((serde_json::from_slice(&body)?, fds))
    }

    async fn fill(&self, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            match self.0.async_io(Interest::READABLE, || Ok(rustix::io::read(&self.0, &mut *buffer)?)).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => buffer = &mut buffer[count..],
            }
        }
        Ok(())
    }

    pub(crate) async fn answer(&self) -> io::Result<Vec<OwnedFd>> {
        let (answer, fds) = self.receive::<Answer>().await?;
        Ok(answer.map(|()| fds)?)
    }

    /// Tells the helper to end what it started. Its last words can still be read.
    pub(crate) fn hang_up(&self) {
        let _ = rustix::net::shutdown(&self.0, rustix::net::Shutdown::Write);
    }

    /// Waits until the helper has gone.
    pub(crate) async fn closed(&self) {
        let _ = self.fill(&mut [0]).await;
    }
}

/// A helper's end of its socket to attain.
pub(crate) struct Tether(pub(crate) UnixStream);

impl Tether {
    pub(crate) fn next_fork(&self) -> io::Result<Option<Self>> {
        Ok(receive_byte(&self.0)?.1.pop().map(|socket| Self(socket.into())))
    }

    pub(crate) fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let (body, fds) = self.receive_bytes()?;
        Ok((serde_json::from_slice(&body)?, fds))
    }

    pub(crate) fn receive_bytes(&self) -> io::Result<(Vec<u8>, Vec<OwnedFd>)> {
        let mut length = Length::default();
        let fds;
        (length[0], fds) = receive_byte(&self.0)?;
        (&self.0).read_exact(&mut length[1..])?;
        let mut body = vec![0; usize::from_ne_bytes(length)];
        (&self.0).read_exact(&mut body)?;
        Ok((body, fds))
    }

    /// If attain is gone, the next wait on the socket finds that out.
    pub(crate) fn send(&self, message: &impl Serialize, fds: &[BorrowedFd]) {
        let frame = frame(&serde_json::to_vec(message).expect("a helper's messages are plain data"));
        let _ = send_some(&self.0, &frame, fds).and_then(|sent| (&self.0).write_all(&frame[sent..]));
    }

    pub(crate) fn answer(&self, answer: Answer) {
        self.send(&answer, &[]);
    }
}
