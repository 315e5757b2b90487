//! Renders a reply as it streams in, at a cost that does not grow with its length.

use crate::markdown::{Rendering, render};
use crate::text::Passage;

#[derive(Default)]
pub(crate) struct Stream {
    source: String,
    /// How much of the source has been looked at for finished lines.
    examined: usize,
    given: Vec<Passage>,
    /// The bytes of the source and the given lines that lie before the last outermost block, and so are done with.
    closed: (usize, usize),
    /// Fixed once, since it decides how many lines a table has.
    width: Option<usize>,
}

impl Stream {
    pub(crate) fn push(&mut self, text: &str) {
        self.source.push_str(text);
    }

    pub(crate) fn has_begun(&self) -> bool {
        !self.given.is_empty()
    }

    /// The lines that no further text can change, each once.
    pub(crate) fn take_settled(&mut self, width: usize) -> Vec<Passage> {
        let Some(end) = self.source[self.examined..].rfind('\n') else { return Vec::new() };
        self.examined += end + 1;
        let width = *self.width.get_or_insert(width);
        let (first, Rendering { lines, settled, last_block }) = self.render_open(self.examined, width);
        let new: Vec<_> = lines.into_iter().take(settled).skip(self.given.len() - first).collect();
        self.given.extend_from_slice(&new);
        let passed = self.source[self.closed.0..].split_inclusive('\n').take(last_block.in_source);
        self.closed = (self.closed.0 + passed.map(str::len).sum::<usize>(), first + last_block.rendered);
        new
    }

    pub(crate) fn unsettled(&self, width: usize) -> Vec<Passage> {
        let (first, rendering) = self.render_open(self.source.len(), self.width.unwrap_or(width));
        rendering.lines.into_iter().skip(self.given.len() - first).collect()
    }

    /// What is still to be shown of the whole reply, which may differ from what was streamed.
    pub(crate) fn finish(mut self, whole: Option<&str>, width: usize) -> Vec<Passage> {
        let Some(whole) = whole else { return self.unsettled(width) };
        if let Some(rest) = whole.strip_prefix(&self.source) {
            self.push(rest);
            return self.unsettled(width);
        }
        let mut lines = render(whole, None, self.width.unwrap_or(width)).lines;
        let shown = lines.iter().zip(&self.given).take_while(|(line, given)| line == given).count();
        lines.split_off(shown)
    }

    /// What is not closed, up to `end`, and the number that its first line has in the whole reply.
    fn render_open(&self, end: usize, width: usize) -> (usize, Rendering) {
        let (bytes, lines) = self.closed;
        (lines.saturating_sub(1), render(&self.source[bytes..end], self.given[..lines].last(), width))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markdown::tests::{SAMPLE, shown};

    fn streamed(text: &str, size: usize) -> (Stream, Vec<Passage>) {
        let (mut stream, mut lines) = (Stream::default(), Vec::new());
        for piece in text.chars().collect::<Vec<_>>().chunks(size) {
            stream.push(&piece.iter().collect::<String>());
            lines.extend(stream.take_settled(60));
        }
        (stream, lines)
    }

    #[test]
    fn a_streamed_reply_reads_like_a_whole_one_wherever_it_is_split() {
        let atoms: Vec<_> =
            SAMPLE.split_inclusive('\n').chain(["===\n", "    ", "\r\n", "\x1b[1m", "<p>", "#\n"]).collect();
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..30).map(|_| atoms[random.usize(..atoms.len())]).collect();
            let text = if seed < 20 { SAMPLE } else { &text };
            let (stream, mut lines) = streamed(text, 1 + seed as usize % 20);
            lines.extend(stream.finish(Some(text), 60));
            assert_eq!(shown(&lines, 60), shown(&render(text, None, 60).lines, 60), "seed {seed}: {text:?}");
        }
    }

    #[test]
    fn only_the_last_block_is_rendered_again() {
        let (stream, _) = streamed(&format!("{SAMPLE}\n\nThe last\nparagraph"), 7);
        assert_eq!(&stream.source[stream.closed.0..], "The last\nparagraph");
    }

    #[test]
    fn a_reply_that_differs_from_its_stream_is_shown_from_where_it_differs() {
        let mut stream = Stream::default();
        stream.push("one\n\nthree\n\nfour\n");
        stream.take_settled(60);
        assert_eq!(shown(&stream.finish(Some("one\n\ntwo\n\nthree"), 60), 60), "  two\n\n  three\n");
    }
}
