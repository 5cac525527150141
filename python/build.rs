//! Gathers the licence notices of the system's libraries that the wheel carries.

use std::{env, fs, io, path::Path};

const LIBRARIES: [&str; 4] = ["openblas", "gfortran", "quadmath", "gomp"];
/// Where Debian keeps each package's notice, and where Fedora and Arch do.
const FOLDERS: [&str; 2] = ["/usr/share/doc", "/usr/share/licenses"];
/// Debian's notices refer to these texts.
const COMMON: [&str; 2] = ["GPL-3", "LGPL-2.1"];

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = (String, std::path::PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = Path::new(&env::var_os("OUT_DIR").expect("set by Cargo")).join("licenses");
    fs::create_dir_all(&out)?;
    let mut has_openblas = false;
    for (package, folder) in FOLDERS.into_iter().flat_map(entries) {
        if package.ends_with("-dev")
            || !LIBRARIES.iter().any(|name| package.trim_start_matches("lib").starts_with(name))
        {
            continue;
        }
        for (name, path) in entries(folder) {
            if ["copyright", "COPYING", "LICENSE"].iter().any(|start| name.starts_with(start)) {
                fs::copy(path, out.join(format!("{package}.{name}")))?;
                has_openblas |= package.contains("openblas");
            }
        }
    }
    for (name, path) in
        entries("/usr/share/common-licenses").filter(|(name, _)| COMMON.contains(&name.as_str()))
    {
        fs::copy(path, out.join(name))?;
    }
    if !has_openblas {
        println!(
            "cargo::warning=found no licence of OpenBLAS; add it before you publish this wheel"
        );
    }
    Ok(())
}
