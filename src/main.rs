//! The `specnorm` command.

mod cli;

use std::{io, process::ExitCode};

use cli::{Cli, Status};
use mimalloc::MiMalloc;
use specnorm::sys::ExitWhenFull;

/// Batches are allocated and freed by the thousand. The system allocator would return each to
/// the kernel and fault it in again; this one keeps them, on huge pages.
#[global_allocator]
static ALLOCATOR: ExitWhenFull<MiMalloc> = ExitWhenFull(MiMalloc);

fn main() -> ExitCode {
    specnorm::stop_blas_threads();
    match Cli::from_arguments().run() {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::Failed) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            cli::complain(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(specnorm::Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe
    )
}
