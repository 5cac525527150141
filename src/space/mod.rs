//! What a space is made of, and what is learned from one.

pub(crate) mod dtype;
mod embeddings;
pub(crate) mod lexicon;
pub(crate) mod moments;
mod noise;
mod payload;
mod scatter;
pub(crate) mod spectrum;
pub(crate) mod transform;
pub(crate) mod vocab;
pub(crate) mod weiszfeld;

pub use dtype::Dtype;
pub(crate) use embeddings::check_dim;
pub use embeddings::{Embeddings, MAX_DIM};
pub use lexicon::{Dictionary, Examples, Judgements, Lexicon, SimilaritySet};
pub(crate) use noise::Noise;
pub(crate) use payload::Payload;
pub use spectrum::Spectrum;
pub use transform::Transform;
pub use vocab::Vocab;
