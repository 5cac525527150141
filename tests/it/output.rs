//! Output appears whole or not at all.

use std::{
    fs,
    io::Write,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::ExitStatusExt,
    },
    process::{Command, Stdio},
};

use crate::support::*;

#[test]
fn the_output_may_be_the_input_and_keeps_its_permissions() {
    let scratch = Scratch::new();
    scratch.write("a.vec", scratch.read("data/en.vec"));
    fs::set_permissions(scratch.path("a.vec"), fs::Permissions::from_mode(0o600)).unwrap();
    // Only root can give a file away.
    let _ = chown(scratch.path("a.vec"), Some(1234), Some(4321));
    let owner =
        || fs::metadata(scratch.path("a.vec")).map(|file| (file.uid(), file.gid())).unwrap();
    let owner_before = owner();
    scratch.link(&scratch.path("a.vec"), "link.vec");
    scratch.ok("normalize a.vec -o link.vec");
    assert!(scratch.read("a.vec") == scratch.ok("normalize data/en.vec -o -").stdout);
    assert_eq!(fs::metadata(scratch.path("a.vec")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(owner(), owner_before);
    assert_eq!(scratch.files(), ["a.vec", "link.vec"]);
}

#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    let scratch = Scratch::new();
    if cfg!(target_os = "linux") {
        scratch.refuses("convert data/en.vec -o /dev/full", &["No space left"]);
    }
    scratch.write("out.npy", "old");
    let run = scratch.shell("ulimit -f 100; specnorm convert data/en.vec -o out.npy");
    assert_eq!(run.status, Some(2), "{}", run.stderr);
    assert_eq!((scratch.files(), scratch.read("out.npy")), (vec!["out.npy".into()], b"old".into()));
}

#[test]
fn a_signal_leaves_the_old_file_and_nothing_else() {
    for (command, signal) in [
        ("convert -", 2),
        ("convert -", 15),
        ("convert -", 9),
        ("normalize - --max-memory 48M --threads 1 --spill-dir .", 15),
    ] {
        let scratch = Scratch::new();
        scratch.write("out.vec", "old");
        let mut command = scratch.command(&format!("{command} -o out.vec"));
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The input stays open, so the command is in the middle of its work.
        let mut input = child.stdin.take().unwrap();
        input.write_all(format!("9000000 2\n{}", "word 1 2\n".repeat(600_000)).as_bytes()).unwrap();
        Command::new("/bin/bash")
            .args(["-c", &format!("kill -{signal} {}", child.id())])
            .status()
            .unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal));
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("interrupted"), signal != 9);
        assert_eq!(
            (scratch.files(), scratch.read("out.vec")),
            (vec!["out.vec".into()], b"old".into())
        );
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let run =
        Scratch::new().shell("set -o pipefail; specnorm convert data/en.vec -o - | head -n 1");
    assert_eq!((run.status, run.text().as_str(), run.stderr.as_str()), (Some(0), "1300 300\n", ""));
}

#[test]
fn a_closed_pipe_does_not_cost_the_transform() {
    let scratch = Scratch::new();
    scratch.write("t", "old");
    scratch.shell("specnorm normalize data/en.vec -o - --save-transform t | head -n 1");
    scratch.ok("apply t data/en.vec -o out.npy");
}

#[test]
fn an_ignored_interrupt_stays_ignored() {
    let run = Scratch::new().shell(
        "trap '' INT; mkfifo pipe; specnorm convert pipe -o - & exec 3> pipe
        kill -INT $!; sleep 0.1; echo a 1 2 >&3; exec 3>&-; wait $!",
    );
    assert_eq!((run.status, run.text().as_str()), (Some(0), "a 1.0 2.0\n"));
}
