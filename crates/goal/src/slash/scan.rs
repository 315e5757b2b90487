//! Splits typed text into words and quotations. This is no shell: an apostrophe or a stray quote is just text.

use std::ops::Range;

/// Past this many quotes that never close, the rest are not tried, which keeps the time linear.
const MAX_STRAY_QUOTES: usize = 64;
const DOUBLE_QUOTES: &str = "\"“”„";
const SINGLE_QUOTES: &str = "'‘’";

pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
}

/// The words of the text. A quotation, with what is attached to it, is one word.
pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut at, mut strays) = (Vec::new(), 0, 0);
    while let Some(gap) = text[at..].find(|c: char| !c.is_whitespace()) {
        let start = at + gap;
        at = start;
        let mut may_open = true;
        while let Some(c) = text[at..].chars().next().filter(|c| !c.is_whitespace()) {
            let rest = &text[at..];
            let is_tried = may_open && strays < MAX_STRAY_QUOTES && (opens_quotation(rest) || c == '`');
            let length = is_tried.then(|| code_length(rest).or_else(|| Some(quotation(rest)?.1))).flatten();
            strays += usize::from(is_tried && length.is_none());
            at += length.unwrap_or(c.len_utf8());
            may_open = matches!(c, '=' | '(' | '[');
        }
        tokens.push(Token { text: &text[start..at], span: start..at });
    }
    tokens
}

pub(crate) fn opens_quotation(text: &str) -> bool {
    text.starts_with(|c| DOUBLE_QUOTES.contains(c) || SINGLE_QUOTES.contains(c))
        || text.trim_start_matches('#').starts_with('"')
}

/// The length of the Markdown code span or block that the text starts with.
fn code_length(text: &str) -> Option<usize> {
    let (fence, rest) = text.split_at(text.len() - text.trim_start_matches('`').len());
    Some(rest.find(fence).filter(|_| !fence.is_empty())? + 2 * fence.len())
}

/// What is inside the quotation that the text starts with, and the quotation's length. Quotes of the same kind may
/// nest. `#"…"#`, with any number of `#`, holds anything but its own ending.
pub(crate) fn quotation(text: &str) -> Option<(&str, usize)> {
    let (hashes, rest) = text.split_at(text.len() - text.trim_start_matches('#').len());
    if !hashes.is_empty() {
        let (inside, _) = rest.strip_prefix('"')?.split_once(&format!("\"{hashes}"))?;
        return Some((inside, inside.len() + 2 * (hashes.len() + 1)));
    }
    let open = text.chars().next()?;
    let kind = [DOUBLE_QUOTES, SINGLE_QUOTES].into_iter().find(|kind| kind.contains(open))?;
    let (mut depth, mut previous) = (1, open);
    for (at, c) in text.char_indices().skip(1) {
        if kind.contains(c) && (previous != '\\' || kind == SINGLE_QUOTES) {
            let after = &text[at + c.len_utf8()..];
            let is_at_end = |text: &str| text.chars().next().is_none_or(char::is_whitespace);
            if (previous.is_whitespace() || "=([".contains(previous)) && !is_at_end(after) {
                depth += 1;
            } else if depth > 1 {
                depth -= usize::from(!after.starts_with(char::is_alphanumeric));
            } else if is_at_end(after.trim_start_matches(['.', ',', ';', ':', '!', '?', ')', ']'])) {
                return Some((&text[open.len_utf8()..at], at + c.len_utf8()));
            }
        }
        previous = c;
    }
    None
}

/// The text, less any quotes around the whole of it.
pub(crate) fn unquoted(text: &str) -> &str {
    quotation(text).filter(|(_, length)| *length == text.len()).map_or(text, |(inside, _)| inside)
}
