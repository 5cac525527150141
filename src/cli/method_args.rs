//! The options of aligners, which `align` and `sweep` share.

use std::{num::NonZeroUsize, time::Duration};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::args::positive;
use crate::align::{Method, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Methods that work in steps")]
pub struct MethodArgs {
    /// The learning rate [default: rcsls 25, contrastive 3, wp 500, adv 0.1]
    #[arg(long, value_parser = positive)]
    pub rate: Option<f64>,

    /// The most steps [default: rcsls 11, contrastive 120, wp 5000 in its first epoch, adv up to
    /// 31250 in each]
    #[arg(long, value_name = "N")]
    steps: Option<NonZeroUsize>,

    /// Search each side's first N rows [default: rcsls 200000, contrastive 60000, dlv 40000,
    /// self-learning and wp 20000, adv 75000]
    #[arg(long, value_name = "N")]
    search_rows: Option<NonZeroUsize>,

    /// Rounds of self-learning in contrastive; 0 turns it off [default: 3]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,

    /// The width of adv's discriminator; the published one is 2048 [default: 256]
    #[arg(long, value_name = "N")]
    hidden: Option<NonZeroUsize>,

    /// Stop aligning after this many seconds, with the best map so far
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    time_limit: Option<f64>,
}

impl MethodArgs {
    /// Refuses an option that none of the methods would heed.
    pub fn settings(&self, methods: &[Method], seed: u64) -> Result<Settings> {
        let Self { rate, steps, search_rows, rounds, hidden, time_limit } = *self;
        let time_limit =
            time_limit.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        let settings = Settings {
            rate,
            steps,
            search_rows,
            seed,
            time_limit,
            rounds,
            hidden,
            ..Settings::default()
        };
        settings.refuse_idle_options(methods)?;
        Ok(settings)
    }
}

pub fn method_names(with_scot: bool) -> impl TypedValueParser<Value = Method> {
    let methods = Method::ALL.into_iter().filter(|&method| with_scot || method != Method::Scot);
    PossibleValuesParser::new(methods.map(Method::name)).try_map(|name| name.parse::<Method>())
}
