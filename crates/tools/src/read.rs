//! Shows a part of a file of any size, a folder or an image.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use attain_protocol::Image;
use rustix::fs::{Dir, FileType};

use crate::image;

/// The most bytes of text in one result.
const PAGE: usize = 24_000;
const BUFFER: usize = 64 << 10;
/// As much as git looks at to call a file binary.
const SNIFFED: usize = 8000;

pub(crate) enum Content {
    Text(String),
    Image(Image),
}

pub(crate) fn content(file: File, offset: Option<i64>, limit: Option<u64>) -> io::Result<Content> {
    let metadata = file.metadata()?;
    let (offset, limit) = (offset.unwrap_or(1), limit.filter(|limit| *limit > 0).unwrap_or(u64::MAX));
    if metadata.is_dir() {
        let names = listing(&file)?;
        let skipped =
            if offset < 0 { names.len().saturating_sub(offset.unsigned_abs() as usize) as i64 + 1 } else { offset };
        return page(names.join("\n").as_bytes(), skipped, limit).map(Content::Text);
    }
    if !metadata.is_file() {
        return Err(io::Error::other("it is a pipe or a device, not a regular file"));
    }
    let mut reader = BufReader::with_capacity(BUFFER, file);
    let start = reader.fill_buf()?;
    if image::media_type(start).is_some() && str::from_utf8(start).is_err() {
        let mut bytes = Vec::new();
        reader.take(image::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        return image::attach(&bytes).map(Content::Image).map_err(io::Error::other);
    }
    if start[..start.len().min(SNIFFED)].contains(&0) {
        return Err(io::Error::other(format!("it is a binary file of {} bytes; use shell", metadata.len())));
    }
    if offset >= 0 {
        return page(reader, offset, limit).map(Content::Text);
    }
    let (position, lines) = last_lines(reader.get_ref(), metadata.len(), offset.unsigned_abs())?;
    reader.seek(SeekFrom::Start(position))?;
    page(reader, -(lines as i64), limit).map(Content::Text)
}

fn listing(folder: &File) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in Dir::new(folder.try_clone()?)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        if name != "." && name != ".." {
            names.push(format!("{name}{}", if entry.file_type() == FileType::Directory { "/" } else { "" }));
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// Where the last `wanted` lines begin, and how many there are.
fn last_lines(file: &File, size: u64, wanted: u64) -> io::Result<(u64, u64)> {
    // A line feed at the very end begins no line.
    let (mut end, mut found) = (size.saturating_sub(1), 0);
    let mut buffer = vec![0; BUFFER];
    while end > 0 {
        let start = end.saturating_sub(BUFFER as u64);
        let piece = &mut buffer[..(end - start) as usize];
        file.read_exact_at(piece, start)?;
        for at in memchr::memrchr_iter(b'\n', piece) {
            found += 1;
            if found == wanted {
                return Ok((start + at as u64 + 1, found));
            }
        }
        end = start;
    }
    Ok((0, found + 1))
}

/// Lines from `offset` on. For a negative one, the reader is at that line already.
fn page(mut reader: impl BufRead, offset: i64, limit: u64) -> io::Result<String> {
    let first = if offset == 0 { 1 } else { offset };
    let mut skipped = 0;
    while skipped + 1 < first && reader.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    if reader.fill_buf()?.is_empty() {
        return Ok(if skipped == 0 { "[empty]".into() } else { format!("[it ends at line {skipped}]") });
    }
    let (mut text, mut shown, mut line) = (String::new(), 0, Vec::new());
    loop {
        line.clear();
        if reader.by_ref().take(PAGE as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let decoded = String::from_utf8_lossy(&line);
        if shown == limit || (shown > 0 && text.len() + decoded.len() > PAGE) {
            text += &format!("[more from offset {}]", first + shown as i64);
            break;
        }
        shown += 1;
        if decoded.len() <= PAGE {
            text += &decoded.replace("\r\n", "\n");
            continue;
        }
        text =
            format!("{}\n[this line goes on; use shell for the rest]\n", &decoded[..decoded.floor_char_boundary(PAGE)]);
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
    }
    Ok(text.strip_prefix('\u{FEFF}').map_or_else(|| text.clone(), str::to_owned))
}
