//! Writes to the terminal. Text from users, models and tools is made plain here, and nowhere gets around it.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use attain_protocol::text::plain;
use attain_protocol::{Answer, Tone};
use serde::Serialize;

use crate::args::Output;

pub(crate) const DIM: Style = Style::new().dimmed();

pub(crate) fn style(tone: Tone) -> Style {
    match tone {
        Tone::Quiet => DIM,
        Tone::Goal => AnsiColor::Cyan.on_default(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

/// Colour reaches only a terminal, and not under `NO_COLOR`.
pub(crate) fn styled(out: &mut dyn Write, style: Style, text: &str) -> io::Result<()> {
    out.write_all(format!("{style}{}{style:#}", plain(text)).as_bytes())
}

pub(crate) fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", plain(text).trim_end_matches('\n'))
}

pub(crate) fn json(value: &impl Serialize) -> io::Result<()> {
    io::stdout().write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

pub(crate) fn answer(answer: &Answer, output: Output) -> io::Result<()> {
    match answer {
        _ if output.json => json(answer),
        Answer::Panel { title, body, .. } => line(&format!("{title}\n\n{body}")),
        Answer::Toast { text, .. } | Answer::Offer { text } => line(text),
        Answer::Turn { .. } => line("Sent to the process that runs this session."),
    }
}

pub(crate) fn error(error: &anyhow::Error) {
    let mut out = anstream::stderr();
    styled(&mut out, style(Tone::Bad).bold(), "error: ")
        .and_then(|()| styled(&mut out, Style::new(), &format!("{error}\n")))
        .ok();
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// For generators that panic when their output closes.
pub(crate) fn generated(generate: impl FnOnce(&mut Vec<u8>)) -> anyhow::Result<u8> {
    let mut text = Vec::new();
    generate(&mut text);
    io::stdout().write_all(&text)?;
    Ok(0)
}

/// Columns as wide as their widest cell. Those whose heading is in `numeric` are aligned to the right.
pub(crate) fn table(headings: &[&str], numeric: &[&str], rows: &[Vec<String>]) -> io::Result<()> {
    let headings: Vec<String> = headings.iter().map(|&heading| heading.to_owned()).collect();
    let all = || std::iter::once(&headings).chain(rows);
    let widths: Vec<usize> =
        (0..headings.len()).map(|column| all().map(|row| row[column].chars().count()).max().unwrap_or(0)).collect();
    all().try_for_each(|row| {
        let cells = row.iter().zip(&widths).zip(&headings).map(|((cell, width), heading)| {
            if numeric.contains(&heading.as_str()) { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        line(cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}
