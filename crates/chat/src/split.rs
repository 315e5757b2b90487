//! Cuts a text into messages, at the least harmful places.

use unicode_segmentation::UnicodeSegmentation;

/// A longer line opens no block, so that a fence always leaves room for code.
const MAX_FENCE_BYTES: usize = 60;

/// Parts of at most `max` UTF-16 units. A code block that fits in a part is never cut; a longer one is closed at each
/// cut and opened again.
pub(crate) fn split(text: &str, max: usize) -> Vec<String> {
    let (mut lines, mut pieces) = (text.split_inclusive('\n'), Vec::new());
    while let Some(line) = lines.next() {
        let Some(fence) = fence(line) else {
            pieces.extend(cut(line, max).into_iter().map(str::to_owned));
            continue;
        };
        let code: String = lines.by_ref().take_while(|line| !closes(line, fence)).collect();
        let opening = line.trim_end();
        let room = max - length(opening) - length(fence) - "\n\n\n".len();
        let blocks = pack(cut(&code, room), room);
        pieces.extend(
            blocks.iter().map(|code| format!("{opening}\n{}\n{fence}\n", code.strip_suffix('\n').unwrap_or(code))),
        );
    }
    let parts = pack(pieces, max);
    parts
        .iter()
        .map(|part| part.trim_start_matches('\n').trim_end().to_owned())
        .filter(|part| !part.is_empty())
        .collect()
}

/// The indentation and marks of a line that opens a code block.
fn fence(line: &str) -> Option<&str> {
    let marked = line.trim_start_matches(' ');
    let mark = marked.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = marked.trim_start_matches(mark);
    let is_fence = marked.len() - info.len() >= 3 && !info.contains('`') && line.len() <= MAX_FENCE_BYTES;
    is_fence.then(|| &line[..line.len() - info.len()])
}

fn closes(line: &str, opened: &str) -> bool {
    fence(line).is_some_and(|marks| marks == line.trim_end() && marks.trim_start().starts_with(opened.trim_start()))
}

/// The text whole if it fits, else as lines, words, or characters as a reader sees them.
fn cut(text: &str, max: usize) -> Vec<&str> {
    if length(text) <= max {
        return vec![text];
    }
    let ways: [fn(&str) -> Vec<&str>; 4] = [
        |text| text.split_inclusive('\n').collect(),
        |text| text.split_inclusive([' ', '。']).collect(),
        |text| text.graphemes(true).collect(),
        |text| text.split_inclusive(|_| true).collect(),
    ];
    let pieces = ways.iter().map(|way| way(text)).find(|pieces| pieces.len() > 1).unwrap_or_default();
    pieces.into_iter().flat_map(|piece| cut(piece, max)).collect()
}

fn pack(pieces: Vec<impl AsRef<str>>, max: usize) -> Vec<String> {
    let (mut parts, mut used) = (vec![String::new()], 0);
    for piece in pieces.iter().map(AsRef::as_ref) {
        used += length(piece);
        match parts.last_mut().filter(|_| used <= max) {
            Some(part) => part.push_str(piece),
            None => {
                parts.push(piece.to_owned());
                used = length(piece);
            }
        }
    }
    parts
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_that_fits_moves_whole_and_a_longer_one_is_opened_again() {
        assert_eq!(split("Look at this:\n```sh\nls\npwd\n```\n", 20), ["Look at this:", "```sh\nls\npwd\n```"]);
        assert_eq!(split("````md\n```\n  a\n```\n````", 21), ["````md\n```\n  a\n````", "````md\n```\n````"]);
        assert_eq!(split("```\nnever closed", 40), ["```\nnever closed\n```"]);
    }

    #[test]
    fn random_text_keeps_every_character_and_block_within_the_limit() {
        let family = "👨‍👩‍👧";
        let atoms = ["word ", "目标", family, "e\u{301}", "\n", "\n```rust\n", "\n```\n", "\n  ~~~\n"];
        let content = |text: &str| {
            let lines = text.lines().map(|line| line.replace("```rust", "").replace(['`', '~', ' '], ""));
            lines.collect::<String>()
        };
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut run = |index: usize| atoms[index].repeat(if index < 4 { random.usize(1..40) } else { 1 });
            let mut choice = fastrand::Rng::with_seed(!seed);
            let text: String = (0..40).map(|_| run(choice.usize(..atoms.len()))).collect();
            let parts = split(&text, 150);
            assert_eq!(content(&parts.join("\n")), content(&text), "seed {seed}");
            for part in parts {
                assert!(length(&part) <= 150 && !part.trim().is_empty(), "seed {seed}");
                assert_eq!(part.matches('👨').count(), part.matches(family).count(), "seed {seed}");
                assert_eq!(part.matches('\u{301}').count(), part.matches("e\u{301}").count(), "seed {seed}");
                let step =
                    |open: Option<_>, line| open.map_or(fence(line), |open| (!closes(line, open)).then_some(open));
                assert_eq!(part.lines().fold(None, step), None, "seed {seed}: {part}");
            }
        }
    }
}
