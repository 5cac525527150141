//! Words, paths and counts as they appear in messages.

use std::{fmt::Write, path::Path};

/// Bytes as text that is safe on a terminal: controls and invalid UTF-8 are escaped.
pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders_text || matches!(c, '\u{fffe}' | '\u{ffff}') {
                text.extend(c.escape_default());
            } else {
                text.push(c);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// A word in quotes, escaped, and shortened if it is long.
pub fn quote(word: &[u8]) -> String {
    const LONGEST: usize = 60;
    let ellipsis = if word.len() > LONGEST { "…" } else { "" };
    format!("\"{}{ellipsis}\"", escape(&word[..word.len().min(LONGEST)]))
}

/// A path, escaped.
pub fn path(path: &Path) -> String {
    escape(path.as_os_str().as_encoded_bytes())
}

/// A count with thousands separators.
pub fn thousands(count: usize) -> String {
    let mut text = count.to_string();
    for position in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(position, ',');
    }
    text
}

/// A count and its noun: `1 row`, `2,000 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_in_threes() {
        let texts = [0, 999, 1_000, 48_211, 200_000, 1_234_567].map(thousands);
        assert_eq!(texts, ["0", "999", "1,000", "48,211", "200,000", "1,234,567"]);
    }

    #[test]
    fn terminal_controls_and_invalid_bytes_are_escaped() {
        assert_eq!(escape(b"\x1b[2Jstra\xc3\x9fe\xff\n"), "\\u{1b}[2Jstraße\\xff\\n");
    }
}
