//! `attain login`: connects a chat account.

use std::io::{self, Write};

use anstyle::Ansi256Color;
use attain_session::Attain;

use crate::print;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Service {
    Weixin,
}

pub(crate) async fn login(attain: &Attain, Service::Weixin: Service) -> anyhow::Result<u8> {
    attain_chat::log_in_to_weixin(attain, &mut Terminal).await?;
    Ok(0)
}

struct Terminal;

impl attain_chat::Terminal for Terminal {
    fn say(&mut self, text: &str) -> io::Result<()> {
        print::line(text)
    }

    /// Black on white whatever the theme, since a scanner needs that.
    fn draw(&mut self, code: &str) -> io::Result<()> {
        let mut out = anstream::stdout();
        code.lines().try_for_each(|line| {
            print::styled(&mut out, Ansi256Color(16).on(Ansi256Color(231)), line).and_then(|()| writeln!(out))
        })
    }

    fn read_line(&mut self) -> io::Result<String> {
        io::stdin().lines().next().unwrap_or_else(|| Err(io::Error::other("the input ended before the number came")))
    }
}
