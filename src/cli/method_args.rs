//! The options of aligners, which `align` and `sweep` share.

use std::{num::NonZeroUsize, time::Duration};

use anyhow::{Result, ensure};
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
        ensure!(
            rounds.is_none() || methods.contains(&Method::Contrastive),
            "--rounds is for -m contrastive"
        );
        ensure!(hidden.is_none() || methods.contains(&Method::Adv), "--hidden is for -m adv");
        let iterates = methods.iter().any(|method| method.iterates());
        ensure!(
            rate.is_none() || methods.iter().any(|method| method.default_rate().is_some()),
            "--rate has no effect: only rcsls, contrastive, wp and adv have one"
        );
        ensure!(
            search_rows.is_none() || (iterates && methods != [Method::Scot]),
            "--search-rows has no effect on this method"
        );
        ensure!(
            iterates || (steps.is_none() && time_limit.is_none()),
            "--steps and --time-limit have no effect: this method takes one step"
        );
        let time_limit =
            time_limit.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        Ok(Settings {
            rate,
            steps,
            search_rows,
            seed,
            time_limit,
            rounds,
            hidden,
            ..Settings::default()
        })
    }
}

pub fn method_names(with_scot: bool) -> impl TypedValueParser<Value = Method> {
    let methods = Method::ALL.into_iter().filter(|&method| with_scot || method != Method::Scot);
    PossibleValuesParser::new(methods.map(Method::name)).try_map(|name| name.parse::<Method>())
}
