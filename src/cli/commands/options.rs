//! `options`

use clap::Args as _;

use crate::base::error::Result;
use crate::cli::Exit;
use crate::cli::context::Context;
use crate::cluster;

pub fn run(context: &Context) -> Result<Exit> {
    let command = clap::Command::new("options").help_template("{all-args}").disable_help_flag(true).max_term_width(110);
    let help = cluster::Flags::augment_args(command).mut_args(|flag| flag.hide(false)).render_help();
    context.printer.own_text(&help.to_string()).map(|()| Exit::Fine)
}
