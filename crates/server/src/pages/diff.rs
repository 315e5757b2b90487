//! Diffs, coloured by line.

use std::time::Duration;

use attain_protocol::text::{clip, plain};
use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

/// The browser lays out only the pieces that are near its window.
const PIECE_LINES: usize = 200;
const MAX_EDIT_BYTES: usize = 16_000;
/// After this, a coarser diff will do.
const PATIENCE: Duration = Duration::from_millis(20);

pub(super) fn unified(diff: &str) -> Markup {
    let diff = plain(diff);
    let lines: Vec<&str> = diff.lines().collect();
    let starts = |index: usize, start: &str| lines.get(index).is_some_and(|line| line.starts_with(start));
    // A removed line may begin with `--` too, so a file's names are known by what follows them.
    let is_old_name = |index| starts(index, "--- ") && starts(index + 1, "+++ ") && starts(index + 2, "@@");
    let class = |index: usize| match lines[index].as_bytes().first() {
        _ if is_old_name(index) || index.checked_sub(1).is_some_and(is_old_name) => "file",
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b'@') => "hunk",
        Some(b' ') | None => "same",
        Some(_) => "file",
    };
    let lines: Vec<_> = lines.iter().enumerate().map(|(index, line)| (class(index), line)).collect();
    html! {
        div.pieces {
            @for piece in lines.chunks(PIECE_LINES) {
                pre.diff {
                    @for run in piece.chunk_by(|a, b| a.0 == b.0) {
                        span.(run[0].0) { @for (_, line) in run { (line) "\n" } }
                    }
                }
            }
        }
    }
}

/// What a tool call replaces, and with what.
pub(super) fn between(old: &str, new: &str) -> Markup {
    let [old, new] = [old, new].map(|text| plain(&clip(text, MAX_EDIT_BYTES)).into_owned());
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let class = |tag| match tag {
        ChangeTag::Insert => "added",
        ChangeTag::Delete => "removed",
        ChangeTag::Equal => "same",
    };
    html! {
        pre.diff {
            @for change in diff.iter_all_changes() { span.(class(change.tag())) { (change.tag()) (change.value()) "\n" } }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_of_a_kind_share_an_element_and_a_removed_comment_is_no_file_name() {
        let html = super::unified("--- a/x\n+++ b/x\n@@ -1,2 +1 @@\n--- <old>\n-b\n+c\n").into_string();
        let runs = [
            ("file", "--- a/x\n+++ b/x"),
            ("hunk", "@@ -1,2 +1 @@"),
            ("removed", "--- &lt;old&gt;\n-b"),
            ("added", "+c"),
        ];
        let runs = runs.map(|(class, text)| format!("<span class=\"{class}\">{text}\n</span>")).concat();
        assert_eq!(html, format!(r#"<div class="pieces"><pre class="diff">{runs}</pre></div>"#));
    }
}
