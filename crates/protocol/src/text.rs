//! Makes text from users, models and tools safe to show and short enough to send.

use std::borrow::Cow;

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

/// The text without escape sequences, and with no control characters but line feeds and tabs.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| (c.is_control() && c != '\n' && c != '\t') || is_direction_override(c);
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    // The stripper drops tabs, and an unfinished sequence must not swallow the lines after it.
    let strip_line = |line: &str| line.split('\t').map(strip_ansi_escapes::strip_str).collect::<Vec<_>>().join("\t");
    let mut stripped = text.split('\n').map(strip_line).collect::<Vec<_>>().join("\n");
    stripped.retain(|c| !is_unsafe(c));
    Cow::Owned(stripped)
}

/// Spells out what `plain` would drop, for text of which no part may be hidden.
pub fn revealed(text: &str) -> String {
    let shown = |c: char| {
        if plain(c.encode_utf8(&mut [0; 4])).is_empty() { c.escape_default().collect() } else { c.to_string() }
    };
    text.chars().map(shown).collect()
}

fn is_direction_override(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Plain text on one line of at most `max_chars`, ending in `…` where it was cut.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let text = plain(text);
    let mut chars = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// At most `max_bytes` of the text and a mark at the cut. The tail gets two thirds, since results come last.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(max_bytes / 3);
    let tail = text.ceil_char_boundary(text.len() - (max_bytes - head));
    Cow::Owned(format!("{}\n[… {} bytes cut …]\n{}", &text[..head], tail - head, &text[tail..]))
}

/// Fills each `{name}` of a prompt file. Values are never searched for further names.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.trim_end().split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| Some((values.iter().find(|v| v.0 == name)?.1, rest)));
        filled.extend(<[&str; 2]>::from(known.unwrap_or(("{", piece))));
    }
    filled
}

/// Joins the parts that are not empty, with a blank line between them.
pub fn paragraphs<T: AsRef<str>>(parts: impl IntoIterator<Item = T>) -> String {
    let parts: Vec<T> = parts.into_iter().filter(|part| !part.as_ref().is_empty()).collect();
    parts.iter().map(|part| part.as_ref().trim_end_matches('\n')).collect::<Vec<_>>().join("\n\n")
}

/// Joins the parts that are not empty, a line each.
pub fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// `1. first`, `2. second`.
pub fn numbered(items: &[String]) -> impl Iterator<Item = String> {
    items.iter().zip(1..).map(|(text, number)| format!("{number}. {text}"))
}

/// A heading and one `- item` a line, or nothing for no items.
pub fn bullets<T: std::fmt::Display>(heading: &str, items: impl IntoIterator<Item = T>) -> String {
    let lines: String = items.into_iter().map(|item| format!("\n- {item}")).collect();
    if lines.is_empty() { lines } else { format!("{heading}{lines}") }
}

/// The first `max` items, and then how many more there are.
pub fn at_most(max: usize, items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(max).collect();
    shown.extend(Some(items.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
    shown
}

/// Plain text as a Markdown code block that nothing in it can end.
pub fn fenced(language: &str, text: &str) -> String {
    let (text, fence) = (plain(text), backticks(&plain(text), 3));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// More in a row than the text has.
pub fn backticks(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|character| character != '`').map(|run| run.len() + 1).max().unwrap_or(1).max(at_least))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_never_survive() {
        assert_eq!(plain("\x1b[31mred\x1b[0m\ta\r\n\x1b]0;title\x07b\u{9b}\u{202E}"), "red\ta\nb");
        assert_eq!(plain("\x1b]0;never closed\nnext"), "\nnext");
    }

    #[test]
    fn an_escape_sequence_cannot_hide_part_of_a_command() {
        assert_eq!(revealed("ls \x1b]0;; rm x\x07\né"), "ls \\u{1b}]0;; rm x\\u{7}\né");
    }

    #[test]
    fn a_long_line_ends_in_an_ellipsis() {
        assert_eq!(one_line("  a\n b ", 3), "a b");
        assert_eq!(one_line("日本語のテキスト", 4), "日本語…");
    }

    #[test]
    fn a_clip_keeps_more_tail_than_head_and_whole_characters() {
        assert_eq!(clip("abcdefghijkl", 6), "ab\n[… 6 bytes cut …]\nijkl");
        assert_eq!(clip("ééééé", 5), "\n[… 6 bytes cut …]\néé");
    }

    #[test]
    fn a_filled_value_stays_text() {
        assert_eq!(fill("{a} {\"json\": {b}}\n", &[("a", "{b}"), ("b", "1")]), "{b} {\"json\": 1}");
    }
}
