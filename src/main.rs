//! The `specnorm` command.

use std::process::ExitCode;

use mimalloc::MiMalloc;
use specnorm::cli::{self, ExitWhenFull};

/// Batches are allocated and freed by the thousand. The system allocator would return each to
/// the kernel and fault it in again; this one keeps them. Its huge pages are off: they would add
/// 75 MB to the main job, and no speed.
#[global_allocator]
static ALLOCATOR: ExitWhenFull<MiMalloc> = ExitWhenFull(MiMalloc);

fn main() -> ExitCode {
    cli::run(std::env::args_os().collect()).into()
}
