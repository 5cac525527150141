//! Prints the seconds that `Recipe::normalize` takes on a file's rows. `make bench` runs it.

use std::time::Instant;

use specnorm::{Recipe, Result, format};

fn main() -> Result<()> {
    let rows = format::load(std::env::args().nth(1).unwrap_or("data/en.vec".into()))?;
    let started = Instant::now();
    Recipe::default().normalize(&rows)?;
    println!("{}", started.elapsed().as_secs_f64());
    Ok(())
}
