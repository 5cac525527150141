//! Keeps a spreadsheet from running a label as a formula, by a leading apostrophe.

/// Whether a label gets an apostrophe. One that already looks escaped gets another, so that
/// reading can take one off without doubt.
pub(super) fn needs_escape(label: &[u8]) -> bool {
    let apostrophes = label.iter().take_while(|&&byte| byte == b'\'').count();
    match &label[apostrophes..] {
        [b'=', ..] => true,
        // Without a call or a link, "-ing" and "@home" can do no harm.
        [b'+' | b'-' | b'@', rest @ ..] => rest.iter().any(|byte| b"(|!".contains(byte)),
        _ => false,
    }
}

/// The label that a cell stands for.
pub(super) fn unescape(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|label| needs_escape(label)).unwrap_or(cell)
}
