//! The manual page: one page, with a section for each command.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;

use crate::args::Cli;

pub(crate) fn write(out: &mut dyn Write) -> io::Result<()> {
    let mut attain = Cli::command().disable_help_subcommand(true);
    attain.build();
    let page = Man::new(attain.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    for command in attain.get_subcommands() {
        writeln!(out, ".SH \"ATTAIN {}\"", command.get_name().to_uppercase())?;
        let (page, mut sections) = (Man::new(command.clone()), Vec::new());
        page.render_description_section(&mut sections)?;
        page.render_synopsis_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        out.write_all(String::from_utf8_lossy(&sections).replace(".SH ", ".SS ").as_bytes())?;
    }
    page.render_extra_section(out)
}
