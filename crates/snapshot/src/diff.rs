//! Shows differences as git does, within a size and a time.

use std::time::{Duration, Instant};

use attain_protocol::quantity::show_count;
use similar::TextDiff;

use crate::compare::Pair;
use crate::error::Result;
use crate::folder::show;
use crate::tree::{Kind, Node};
use crate::vault::Vault;

/// A longer file is named, not compared.
const MAX_TEXT_BYTES: usize = 2 << 20;
const MAX_TOTAL_BYTES: usize = 16 << 20;
/// After this, a file's diff is still right but no longer the shortest.
const TIME_FOR_A_FILE: Duration = Duration::from_millis(300);
const TIME_FOR_ALL: Duration = Duration::from_secs(5);
/// A smaller share of the room shows nothing of a file.
const MIN_SHARE_BYTES: usize = 600;
const CUT_MARK: &str = "[… the rest of this file's diff is cut …]\n";
/// Enough for the line that counts the files not shown.
const COUNT_BYTES: usize = 64;

pub(crate) struct Difference {
    pub(crate) path: Vec<u8>,
    pub(crate) pair: Pair,
    /// Ignored files such as `.env` are watched, but never shown.
    pub(crate) is_private: bool,
}

pub(crate) fn render(vault: &Vault, differences: &[Difference], max_bytes: usize) -> Result<String> {
    let (max_bytes, deadline) = (max_bytes.min(MAX_TOTAL_BYTES), Instant::now() + TIME_FOR_ALL);
    let (mut parts, mut needed, mut held) = (Vec::new(), 0, 0);
    for (done, difference) in differences.iter().enumerate() {
        let part = cut(file(vault, difference)?, max_bytes);
        needed += part.len().min(MIN_SHARE_BYTES);
        held += part.len();
        let count_bytes = if done + 1 < differences.len() { COUNT_BYTES } else { 0 };
        if done > 0 && (needed + count_bytes > max_bytes || held > 2 * MAX_TOTAL_BYTES || Instant::now() > deadline) {
            break;
        }
        parts.push(part);
    }
    let count = match differences.len() - parts.len() {
        0 => String::new(),
        left => format!("[… {} cut …]\n", show_count(left as u64, "more file")),
    };
    let share = fair_share(parts.iter().map(String::len).collect(), max_bytes.saturating_sub(count.len()));
    Ok(parts.into_iter().map(|part| cut(part, share)).chain([count]).collect())
}

/// The largest length to which the long parts can be cut so that all fit. One huge file then hides no other.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (done, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - done);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

fn cut(mut part: String, max_bytes: usize) -> String {
    if part.len() > max_bytes {
        let end = part.floor_char_boundary(max_bytes.saturating_sub(CUT_MARK.len()));
        part.truncate(part[..end].rfind('\n').map_or(0, |newline| newline + 1));
        part.push_str(CUT_MARK);
        part.shrink_to_fit();
    }
    part
}

fn file(vault: &Vault, difference: &Difference) -> Result<String> {
    let Difference { path, pair: Pair { from, to }, is_private } = difference;
    // As in git, a file that becomes a link is one removal and one addition.
    if from.zip(*to).is_some_and(|(from, to)| (from.kind == Kind::Link) != (to.kind == Kind::Link)) {
        let half = |pair| file(vault, &Difference { path: path.clone(), pair, is_private: *is_private });
        return Ok(half(Pair { from: *from, to: None })? + &half(Pair { from: None, to: *to })?);
    }
    let (a, b) = (quote("a/", path), quote("b/", path));
    let modes = match (from.map(mode), to.map(mode)) {
        (None, Some(new)) => format!("new file mode {new:o}\n"),
        (Some(old), None) => format!("deleted file mode {old:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    };
    let header = format!("diff --git {a} {b}\n{modes}");
    if from.map(|node| node.hash) == to.map(|node| node.hash) {
        return Ok(header);
    }
    let [a, b] = [(from, a), (to, b)].map(|(node, name)| if node.is_some() { name } else { "/dev/null".to_owned() });
    let body = match (text(vault, *from)?, text(vault, *to)?) {
        _ if *is_private => "[contents not shown: an ignored file]\n".to_owned(),
        (Text::Lines(old), Text::Lines(new)) => hunks(&old, &new, &a, &b),
        (Text::Missing(why), _) | (_, Text::Missing(why)) => format!("[contents not shown: {why}]\n"),
        _ => format!("Binary files {a} and {b} differ\n"),
    };
    Ok(header + &body)
}

fn hunks(old: &str, new: &str, a: &str, b: &str) -> String {
    // Only a line feed ends a line, as in git.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(TIME_FOR_A_FILE).newline_terminated(true).diff_slices(&old, &new);
    diff.unified_diff().header(a, b).to_string()
}

enum Text {
    Lines(String),
    Binary,
    Missing(&'static str),
}

fn text(vault: &Vault, node: Option<Node>) -> Result<Text> {
    let Some(node) = node else { return Ok(Text::Lines(String::new())) };
    if let Some(why) = node.not_kept(vault)? {
        return Ok(Text::Missing(why));
    }
    let mut bytes = Vec::new();
    vault.stream(&node.hash, |chunk| {
        if bytes.len() <= MAX_TEXT_BYTES {
            bytes.extend_from_slice(chunk);
        }
    })?;
    Ok(match bytes.len() {
        // git looks as far.
        _ if bytes.iter().take(8000).any(|&byte| byte == 0) => Text::Binary,
        length if length > MAX_TEXT_BYTES => Text::Missing("too large"),
        _ => Text::Lines(show(&bytes)),
    })
}

fn mode(node: Node) -> u32 {
    if node.kind == Kind::Link { 0o120_000 } else { 0o100_000 | u32::from(node.mode) }
}

/// A name that could break a line, or that is not text, is quoted as git quotes it.
fn quote(side: &str, path: &[u8]) -> String {
    if let Some(name) =
        str::from_utf8(path).ok().filter(|name| !name.contains(|c: char| c.is_control() || "\"\\".contains(c)))
    {
        return format!("{side}{name}");
    }
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'\n' | b'\t' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{side}{}\"", path.iter().map(escape).collect::<String>())
}
