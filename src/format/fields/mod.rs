//! What the text formats share: lines, fields and numbers.

pub(super) mod cells;
pub(super) mod layout;
pub(super) mod lines;
pub(super) mod list;
pub(super) mod parse_number;
pub(super) mod write_number;
