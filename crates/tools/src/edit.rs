//! Replaces one piece of a file, and leaves every other byte as it was.

use std::fs::File;
use std::io::{self, Read};

use memchr::memmem;

const MAX_SIZE: u64 = 16 << 20;
/// How many places of an ambiguous text are named.
const PLACES_NAMED: usize = 5;

#[derive(Debug, PartialEq, thiserror::Error)]
enum EditError {
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is larger than {} MiB; use shell", MAX_SIZE >> 20)]
    TooLarge,
    #[error("old is empty; give the text to replace, or use write")]
    NothingToFind,
    #[error("old and new are the same")]
    NoChange,
    #[error("old was not found; read the file and copy the text exactly")]
    Absent,
    #[error("old was not found, but line {0} differs from it only in white space; copy it exactly")]
    SpacedOtherwise(usize),
    #[error("old was not found: \u{FFFD} stands for bytes that are not UTF-8, so choose text without it")]
    NotUtf8,
    #[error("old is not unique (lines {0}); include more of the text around it")]
    Ambiguous(String),
}

pub(crate) fn edited(file: File, old: &str, new: &str) -> io::Result<Vec<u8>> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other(EditError::NotAFile));
    }
    let mut content = Vec::new();
    if metadata.len() > MAX_SIZE || file.take(MAX_SIZE + 1).read_to_end(&mut content)? as u64 > MAX_SIZE {
        return Err(io::Error::other(EditError::TooLarge));
    }
    replace(&content, old, new).map_err(io::Error::other)
}

/// Line ends match whatever their kind, and new ones take the kind of the line that is edited.
fn replace(content: &[u8], old: &str, new: &str) -> Result<Vec<u8>, EditError> {
    let (old, new) = match old.strip_prefix('\u{FEFF}') {
        Some(old) => (old, new.trim_start_matches('\u{FEFF}')),
        None => (old, new),
    };
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err(EditError::NothingToFind);
    }
    if old == new {
        return Err(EditError::NoChange);
    }
    let kept = || (0..content.len()).filter(|at| !content[*at..].starts_with(b"\r\n"));
    let plain: Vec<u8> = kept().map(|at| content[at]).collect();
    let at = find_once(&plain, &old)?;
    let in_content = |at: usize| at.checked_sub(1).and_then(|before| kept().nth(before)).map_or(0, |before| before + 1);
    let (start, end) = (in_content(at), in_content(at + old.len()));

    let line_end = memchr::memchr(b'\n', &content[start..]).map(|after| start + after);
    let is_crlf = line_end.or_else(|| memchr::memrchr(b'\n', content)).is_some_and(|at| content[..at].ends_with(b"\r"));
    let new = if is_crlf { new.replace('\n', "\r\n") } else { new };
    Ok([&content[..start], new.as_bytes(), &content[end..]].concat())
}

fn find_once(text: &[u8], old: &str) -> Result<usize, EditError> {
    let finder = memmem::Finder::new(old);
    // Places that overlap count too: `aa` is in `aaa` twice.
    let after = |at: &usize| Some(at + 1 + finder.find(&text[at + 1..])?);
    let places: Vec<_> = std::iter::successors(finder.find(text), after).take(PLACES_NAMED + 1).collect();
    let line_of = |at: usize| 1 + memchr::memchr_iter(b'\n', &text[..at]).count();
    match places[..] {
        [only] => Ok(only),
        [] if old.contains('\u{FFFD}') => Err(EditError::NotUtf8),
        [] => {
            Err(find_without_spaces(text, old).map_or(EditError::Absent, |at| EditError::SpacedOtherwise(line_of(at))))
        }
        _ => {
            let mut lines: Vec<_> = places.iter().take(PLACES_NAMED).map(|at| line_of(*at).to_string()).collect();
            lines.extend((places.len() > PLACES_NAMED).then(|| "…".into()));
            Err(EditError::Ambiguous(lines.join(", ")))
        }
    }
}

fn find_without_spaces(text: &[u8], old: &str) -> Option<usize> {
    let squeeze = |bytes: &[u8]| bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
    let old = Some(squeeze(old.as_bytes())).filter(|old| !old.is_empty())?;
    let found = memmem::find(&squeeze(text), &old)?;
    (0..text.len()).filter(|at| !text[*at].is_ascii_whitespace()).nth(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(content: &[u8], old: &str, new: &str, expected: &[u8]) {
        let edited = replace(content, old, new).unwrap();
        assert_eq!(edited.escape_ascii().to_string(), expected.escape_ascii().to_string());
    }

    #[test]
    fn line_ends_keep_their_kind() {
        check(b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n");
        check(b"a\r\nb\r\n", "\nb\n", "\n", b"a\r\n");
        check(b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc");
        check(b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n");
        check(b"a\r\nb\nc\r\n", "b", "x\ny", b"a\r\nx\ny\nc\r\n");
    }

    #[test]
    fn a_byte_order_mark_and_other_encodings_are_left_alone() {
        check(b"\xEF\xBB\xBFa\n", "a", "b", b"\xEF\xBB\xBFb\n");
        check(b"\xEF\xBB\xBFa\n", "\u{FEFF}a", "b", b"\xEF\xBB\xBFb\n");
        check(b"caf\xE9 = 1\n", "1", "2", b"caf\xE9 = 2\n");
    }

    #[test]
    fn text_that_is_not_there_exactly_once_is_refused() {
        assert_eq!(replace(b"a\nb\r\na\n", "a", "x"), Err(EditError::Ambiguous("1, 3".into())));
        assert_eq!(replace(b"aaa", "aa", "x"), Err(EditError::Ambiguous("1, 1".into())));
        assert_eq!(replace(b"a\n", "z", "x"), Err(EditError::Absent));
        assert_eq!(replace(b"a\n\tif b:\n", "    if b:", "x"), Err(EditError::SpacedOtherwise(2)));
        assert_eq!(replace(b"caf\xE9", "caf\u{FFFD}", "x"), Err(EditError::NotUtf8));
        assert_eq!(replace(b"a", "", "x"), Err(EditError::NothingToFind));
        assert_eq!(replace(b"a", "a", "a"), Err(EditError::NoChange));
    }
}
