//! The command line: one file a command, and the tables, plots and progress bars they share.

mod advice;
mod align;
mod apply;
mod args;
mod bars;
mod check;
mod choose;
mod console;
mod convert;
mod eval;
mod figure;
mod fit;
mod folder;
mod manual;
mod method_args;
mod normalize;
mod plot;
mod score_plot;
mod signals;
mod spaces;
mod stats;
mod sweep;
mod table;
mod translate;

use std::{ffi::OsString, io, num::NonZeroUsize};

use anyhow::Result;
use args::MemoryArgs;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use console::Console;

use crate::display::escape;
pub use crate::sys::ExitWhenFull;

/// Normalize, shrink, inspect, align and score embeddings.
///
/// Files may be .vec, GloVe, word2vec binary, npy, safetensors, Parquet, JSON Lines, CSV, TSV,
/// fvecs or fbin, also under gzip, zstd or zip. `-` is standard input or output.
#[derive(Parser)]
#[command(
    name = "specnorm",
    after_help = "Exit status: 0 fine, 1 a check or an alignment failed, 2 trouble."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Threads to use, at most 64; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZeroUsize>,

    /// Show no progress and no summary; notes about the data and errors still show
    #[arg(short, long, global = true, help_heading = "General")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Normalize(normalize::Args),
    Convert(convert::Args),
    Stats(stats::Args),
    Check(check::Args),
    Fit(fit::Args),
    Apply(apply::Args),
    Choose(choose::Args),
    Align(align::Args),
    Eval(eval::Args),
    Translate(translate::Args),
    Sweep(sweep::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

impl Command {
    fn memory(&self) -> Option<&MemoryArgs> {
        match self {
            Self::Normalize(args) => Some(&args.memory),
            Self::Stats(args) => Some(&args.memory),
            Self::Check(args) => Some(&args.memory),
            Self::Fit(args) => Some(&args.memory),
            _ => None,
        }
    }
}

/// How a command that ran to its end came out.
enum Status {
    Fine,
    Failed,
}

impl Status {
    fn of(passed: bool) -> Self {
        if passed { Self::Fine } else { Self::Failed }
    }
}

/// Runs a command line, whose first word is the program, and returns the exit status.
pub fn run(arguments: Vec<OsString>) -> u8 {
    match Cli::from_arguments(&arguments).run() {
        Ok(Status::Fine) => 0,
        Ok(Status::Failed) => 1,
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => 0,
        Err(error) => {
            console::complain(&advice::explain(&error));
            2
        }
    }
}

fn is_closed_pipe(error: &crate::Error) -> bool {
    matches!(error, crate::Error::Io { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
}

impl Cli {
    /// Exits with help or a complaint, unless there is a command to run.
    fn from_arguments(arguments: &[OsString]) -> Self {
        let version = format!(
            "{}\nproducts: faer, {}\nsearch: {}\nLAPACK: {}",
            env!("CARGO_PKG_VERSION"),
            crate::linalg::kernel_name(),
            crate::search::Kernel::best().name(),
            crate::blas_version()
        );
        let command = Self::command().version(&*version.leak());
        let matches = command.clone().try_get_matches_from(arguments).unwrap_or_else(|error| {
            // The complaint quotes arguments, so it is made again from harmless copies of them.
            let escaped = arguments.iter().map(|argument| escape(argument.as_encoded_bytes()));
            command.try_get_matches_from(escaped).err().unwrap_or(error).exit()
        });
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    fn run(self) -> Result<Status> {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let affordable = self.command.memory().and_then(MemoryArgs::affordable_threads);
        let threads =
            self.threads.map_or(cores.min(affordable.unwrap_or(cores)), NonZeroUsize::get);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.min(crate::MAX_THREADS));
        pool.use_current_thread().build_global()?;
        signals::clean_up_when_interrupted()?;
        let console = &Console::new(self.quiet);
        match self.command {
            Command::Check(args) => return args.run(console),
            Command::Align(args) => return args.run(console),
            Command::Normalize(args) => args.run(console)?,
            Command::Convert(args) => args.run(console)?,
            Command::Stats(args) => args.run(console)?,
            Command::Fit(args) => args.run(console)?,
            Command::Apply(args) => args.run(console)?,
            Command::Choose(args) => args.run(console)?,
            Command::Eval(args) => args.run(console)?,
            Command::Translate(args) => args.run(console)?,
            Command::Sweep(args) => args.run(console)?,
            Command::Completions(args) => args.run(Self::command())?,
            Command::Man(args) => args.run(Self::command())?,
        }
        Ok(Status::Fine)
    }
}
