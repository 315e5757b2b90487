//! Listens on the loopback address, within limits, and lets go of idle sessions.

use std::fs::{self, DirBuilder};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use attain_protocol::SessionFlags;
use attain_session::Attain;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::app::App;
use crate::guard::Guard;

const MAX_CONNECTIONS: usize = 2048;
const MAX_HEADER_BYTES: usize = 64 << 10;
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// How long streams get to tell of the goals that closing has interrupted.
const FAREWELL: Duration = Duration::from_millis(500);
/// Accepting fails while files or memory are short, which passes.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Options {
    /// 0 takes a free one.
    pub port: u16,
    /// Host names to answer to, beside the loopback ones.
    pub hosts: Vec<String>,
    /// Where a new session works unless it names a folder.
    pub folder: PathBuf,
    /// For new sessions.
    pub defaults: SessionFlags,
    pub release_after: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("Port {0} is in use, perhaps by another `attain serve`. Choose another with --port; 0 takes a free one.")]
    PortInUse(u16),
    #[error("Cannot listen on port {port}: {cause}. Choose another with --port.")]
    Listen { port: u16, cause: io::Error },
    #[error("Cannot write {}: {cause}", path.display())]
    LinkFile { path: PathBuf, cause: io::Error },
    #[error("The system gave no random bytes for a token: {0}")]
    Random(getrandom::Error),
    #[error(transparent)]
    Session(#[from] attain_session::Error),
}

pub struct Server {
    app: App,
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    connections: JoinSet<()>,
    links: Vec<String>,
    link_file: PathBuf,
    release_after: Duration,
}

impl Server {
    pub async fn bind(attain: Attain, options: Options) -> Result<Self, StartError> {
        let Options { port, hosts, folder, defaults, release_after } = options;
        let app = App::new(attain, &folder, defaults)?;
        attain_session::raise_open_file_limit();
        let refused = |cause: io::Error| match cause.kind() {
            io::ErrorKind::AddrInUse => StartError::PortInUse(port),
            _ => StartError::Listen { port, cause },
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let guard = Guard::new(hosts).map_err(StartError::Random)?;
        let links = guard.links(address);
        let link_file = app.attain.data_folder().join(format!("serve/{}", address.port()));
        write_links(&links, &link_file).map_err(|cause| StartError::LinkFile { path: link_file.clone(), cause })?;
        let router = app.clone().router(guard);
        Ok(Self { app, listener, address, router, connections: JoinSet::new(), links, link_file, release_after })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The links that sign a browser in: the local one, then one for each further host name.
    pub fn links(&self) -> &[String] {
        &self.links
    }

    /// Holds the links while the server runs. It lies in attain's data folder, which the sandbox hides.
    pub fn link_file(&self) -> &Path {
        &self.link_file
    }

    /// Serves until this future is dropped.
    pub async fn run(&mut self) {
        let release = async {
            loop {
                tokio::time::sleep(self.release_after / 5).await;
                self.app.release_idle(self.release_after).await;
            }
        };
        let accept = async {
            loop {
                tokio::select! {
                    accepted = self.listener.accept(), if self.connections.len() < MAX_CONNECTIONS => match accepted {
                        Ok((stream, _)) => drop(self.connections.spawn(converse(stream, self.router.clone()))),
                        Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
                    },
                    Some(_) = self.connections.join_next() => {}
                }
            }
        };
        tokio::join!(release, accept);
    }

    /// Closes every session, and then every connection.
    pub async fn close(self) {
        fs::remove_file(&self.link_file).ok();
        self.app.attain.shutdown().await;
        tokio::time::timeout(FAREWELL, self.connections.join_all()).await.ok();
    }
}

async fn converse(stream: TcpStream, router: Router) {
    stream.set_nodelay(true).ok();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_header_size(MAX_HEADER_BYTES)
        .max_buf_size(MAX_HEADER_BYTES);
    // A client may go away at any time.
    http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).await.ok();
}

fn write_links(links: &[String], file: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(file.with_file_name(""))?;
    fs::write(file, links.join("\n") + "\n")
}
