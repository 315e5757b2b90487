//! The manual page: one page, with a section for each command.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use crate::args::{Cli, EXIT_CODES};

pub(crate) fn write(out: &mut dyn Write) -> io::Result<()> {
    let mut attain = Cli::command().disable_help_subcommand(true);
    attain.build();
    let page = Man::new(attain.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    writeln!(out, ".SH SYNOPSIS")?;
    write_usage(&attain, out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    for command in attain.get_subcommands() {
        writeln!(out, ".SH \"ATTAIN {}\"", command.get_name().to_uppercase())?;
        write_usage(command, out)?;
        let (page, mut sections) = (Man::new(command.clone()), Vec::new());
        page.render_description_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        out.write_all(String::from_utf8_lossy(&sections).replace(".SH ", ".SS ").as_bytes())?;
    }
    writeln!(out, ".SH \"EXIT STATUS\"\n{EXIT_CODES}")?;
    out.write_all(include_bytes!("manual.roff"))
}

/// The library's own synopsis lists every flag, without its value.
fn write_usage(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "").replace('-', "\\-");
    usage.lines().try_for_each(|line| writeln!(out, "\\fB{}\\fR\n.br", line.trim()))
}
