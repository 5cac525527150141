use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;

use crate::{display, format::AtomicFile};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  specnorm completions bash > ~/.local/share/bash-completion/completions/specnorm"
)]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub fn run(self, mut command: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "specnorm", &mut script);
        print(&script)
    }
}

/// Print the man page, or write one for every command
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  specnorm man | man -l -\n  specnorm man -o ~/.local/share/man/man1"
)]
pub struct ManArgs {
    /// Write all the pages into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl ManArgs {
    pub fn run(self, command: Command) -> Result<()> {
        let mut command = command
            .version(env!("CARGO_PKG_VERSION"))
            .propagate_version(true)
            .disable_help_subcommand(true);
        command.build();
        let Some(folder) = self.output else { return print(&render(&Man::new(command))?) };
        std::fs::create_dir_all(&folder).with_context(|| display::path(&folder))?;
        write_pages(&command, &folder)
    }
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let page = Man::new(command.clone());
    AtomicFile::create(&folder.join(page.get_filename()))?.with(&render(&page)?)?.commit()?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, folder))
}

fn render(page: &Man) -> Result<Vec<u8>> {
    let mut roff = Vec::new();
    page.render(&mut roff)?;
    // The text after the options holds tables and commands, which must not be refilled.
    Ok(String::from_utf8(roff)?.replace("\n.SH EXTRA\n", "\n.SH NOTES\n.nf\n").into_bytes())
}

fn print(bytes: &[u8]) -> Result<()> {
    Ok(AtomicFile::create(Path::new("-"))?.write(bytes)?)
}
