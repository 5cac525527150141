use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use specnorm::{display, format::AtomicFile};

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
        let command = command
            .version(env!("CARGO_PKG_VERSION"))
            .propagate_version(true)
            .disable_help_subcommand(true);
        if let Some(folder) = self.output {
            let written = std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(command, &folder));
            return written.with_context(|| display::path(&folder));
        }
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        print(&page)
    }
}

fn print(bytes: &[u8]) -> Result<()> {
    Ok(AtomicFile::create(Path::new("-"))?.write(bytes)?)
}
