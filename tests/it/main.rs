//! The integration tests, in one binary so that they link once.

mod align;
mod check;
mod damaged;
mod formats;
mod guard;
mod library;
mod memory;
mod normalize;
mod output;
mod outside;
mod paper;
mod properties;
mod readme;
mod rerank;
mod retrieval;
mod scores;
mod shrink;
mod stages;
mod stats;
mod support;
mod tables;
mod transforms;
mod translate;
mod unsupervised;
mod verdicts;
