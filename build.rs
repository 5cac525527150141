//! Stops the build with advice where OpenBLAS is missing, in place of the linker's error.

use std::{path::Path, process::Command};

/// Fedora's package has no `openblas.pc`. openblas-src then leaves the search to the linker.
fn linker_finds_openblas() -> bool {
    let linker = std::env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into());
    let answer = Command::new(linker).arg("-print-file-name=libopenblas.so").output();
    // For a file that it does not find, the compiler prints the bare name.
    answer.is_ok_and(|answer| Path::new(&*String::from_utf8_lossy(&answer.stdout)).is_absolute())
}

fn main() {
    println!("cargo::rerun-if-env-changed=PKG_CONFIG_PATH");
    // Homebrew keeps OpenBLAS out of pkg-config's sight, and openblas-src asks it directly.
    let is_linux = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux");
    let has_pc_file = pkg_config::Config::new().cargo_metadata(false).probe("openblas").is_ok();
    if is_linux && !has_pc_file && !linker_finds_openblas() {
        for line in [
            "specnorm needs OpenBLAS and pkg-config. Install them with one of:",
            "  sudo apt-get install libopenblas-dev pkg-config",
            "  sudo dnf install openblas-devel",
            "  sudo pacman -S openblas pkgconf",
        ] {
            println!("cargo::error={line}");
        }
    }
}
