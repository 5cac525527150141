//! Stops the build with advice where OpenBLAS is missing, in place of the linker's error.

fn main() {
    println!("cargo::rerun-if-env-changed=PKG_CONFIG_PATH");
    // Homebrew keeps OpenBLAS out of pkg-config's sight, and openblas-src asks it directly.
    let is_linux = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux");
    if is_linux && pkg_config::Config::new().cargo_metadata(false).probe("openblas").is_err() {
        for line in [
            "specnorm needs OpenBLAS and pkg-config. Install them with one of:",
            "  sudo apt-get install libopenblas-dev pkg-config",
            "  sudo dnf install openblas-devel pkgconf-pkg-config",
            "  sudo pacman -S openblas pkgconf",
        ] {
            println!("cargo::error={line}");
        }
    }
}
