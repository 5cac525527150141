//! Bytes in and out: sources, compression, and output that is whole or absent.

mod archive;
pub(super) mod atomic;
pub(super) mod commit;
mod gzip;
pub(super) mod paths;
mod pipe;
pub(super) mod plain_file;
pub(super) mod source;
