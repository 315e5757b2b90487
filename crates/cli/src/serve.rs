//! `attain serve`: the web interface, the HTTP API and the chat bridges, until a signal comes.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use attain_chat::Bridges;
use attain_protocol::{SessionFlags, quantity};
use attain_server::{Options, Server};
use attain_session::Attain;

use crate::print;
use crate::signals::Signals;

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "N", default_value = "7878")]
    port: u16,
    /// Also answer to this host name, that of your own HTTPS proxy (repeatable)
    #[arg(long = "allow-host", value_name = "NAME", value_parser = attain_server::host_name)]
    hosts: Vec<String>,
    /// Let go of a session that has been idle for this long
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = quantity::seconds)]
    release_after: u64,
    #[command(flatten)]
    session: SessionFlags,
}

pub(crate) async fn serve(attain: &Attain, folder: &Path, serve: Serve) -> anyhow::Result<u8> {
    let mut signals = Signals::listen()?;
    let options = Options {
        port: serve.port,
        hosts: serve.hosts,
        folder: folder.to_owned(),
        defaults: serve.session.clone(),
        release_after: Duration::from_secs(serve.release_after),
    };
    let mut server = Server::bind(attain.clone(), options).await?;
    announce(attain, &server)?;
    let bridges = Bridges::start(attain, &serve.session, log)?;
    tokio::select! {
        () = server.run() => {}
        _ = signals.next() => {}
    }
    let close = async {
        bridges.close().await;
        server.close().await;
    };
    signals.unless_hurried(close).await;
    Ok(0)
}

fn log(line: &str) {
    print::styled(&mut anstream::stderr(), anstyle::Style::new(), &format!("{line}\n")).ok();
}

/// An agent could read the token from a log, so a log gets only the name of a file that the sandbox hides.
fn announce(attain: &Attain, server: &Server) -> std::io::Result<()> {
    let output = File::from(std::io::stdout().as_fd().try_clone_to_owned()?).metadata()?;
    let link = match output.is_file() || attain.env().get("JOURNAL_STREAM").is_some() {
        true => format!("The link that signs you in is in {}", server.link_file().display()),
        false => format!("Open this link, and keep it to yourself:\n\n  {}\n", server.links().join("\n  ")),
    };
    print::line(&format!("attain is serving on http://{}\n{link}\nCtrl-C stops it.", server.address()))
}
