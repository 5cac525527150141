//! Normalizes the two sample spaces, aligns them, and translates a word.
//!
//! Run it with `cargo run --release --example translate`.

use specnorm::{
    Lexicon, Recipe, Result, Silent,
    align::{Method, Settings},
    display::escape,
    eval::{Bli, Metric},
    format,
};

fn main() -> Result<()> {
    let (_, english) = Recipe::default().normalize(&format::load("data/en.vec")?)?;
    let (_, german) = Recipe::default().normalize(&format::load("data/de.vec")?)?;
    let (english_words, german_words) = (english.require_words()?, german.require_words()?);
    let lexicon = |path| Lexicon::new(&format::read_dictionary(path)?, english_words, german_words);

    let train = lexicon("data/en-de.train.tsv")?;
    let alignment =
        Method::Proc.align(&english, &german, Some(&train), &Settings::default(), &Silent)?;
    let translator = alignment.translator(&english, &german, Metric::Csls)?;
    println!("MAP {:.3}", Bli::new(&translator, &lexicon("data/en-de.test.tsv")?, &Silent)?.map);

    let house = Vec::from_iter(english_words.find(b"house"));
    for neighbor in translator.nearest(&house, 3, &Silent)?.concat() {
        println!("house → {} ({:.2})", escape(german_words.word(neighbor.row)), neighbor.score);
    }
    Ok(())
}
