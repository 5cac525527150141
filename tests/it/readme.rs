//! The README's examples run as written.

use crate::support::*;

#[test]
fn the_readme_examples_run() {
    let readme = std::fs::read_to_string(project().join("README.md")).unwrap();
    let blocks = readme.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let examples: Vec<_> = blocks.filter(|block| block.starts_with("specnorm ")).collect();
    assert!(examples.len() >= 3);
    let scratch = Scratch::new();
    for example in examples {
        let run = scratch.shell(example);
        assert_eq!(run.status, Some(0), "{example}\n{}", run.stderr);
    }
}
