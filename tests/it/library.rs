//! What only the library offers.

use std::sync::atomic::{AtomicUsize, Ordering};

use specnorm::{Batches, Error, Progress, Recipe, Resources};

use crate::support::*;

#[test]
fn a_view_of_any_layout_is_a_source_that_can_be_read_again() {
    let columns = skewed(700, 12, 1).reversed_axes().as_standard_layout().into_owned();
    let rows = Batches::of_view(columns.t()).unwrap();
    assert_eq!(rows.again().unwrap().collect().unwrap().rows(), 700);
    let (_, output) = Recipe::default().run(rows, &Resources::default()).unwrap();
    assert_eq!(matrix(&output.collect().unwrap()), normalized("I-C+SN+L", &columns.t().to_owned()));

    let too_large = columns * 1e300;
    assert!(matches!(Batches::of_view(too_large.t()).unwrap().collect(), Err(Error::NotFinite)));
}

#[test]
fn progress_can_cancel_a_job() {
    struct Impatient(AtomicUsize);
    impl Progress for Impatient {
        fn advance(&self, units: usize) {
            self.0.fetch_add(units, Ordering::Relaxed);
        }
        fn is_cancelled(&self) -> bool {
            self.0.load(Ordering::Relaxed) > 30_000
        }
    }
    let (rows, progress) = (named("w", &skewed(20_000, 4, 1)), Impatient(AtomicUsize::new(0)));
    let resources = Resources { progress: &progress, ..Resources::default() };
    assert!(matches!(Recipe::default().fit((&rows).into(), &resources), Err(Error::Cancelled)));
    assert!(progress.0.into_inner() <= 40_000);
}
