//! Reads a word: its quotes, escapes and expansions.

use super::Word;
use super::grammar::Parser;

pub(super) fn ends_word(c: char) -> bool {
    " \t\n;&|()<>".contains(c)
}

impl Parser<'_> {
    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    fn is_at_process_substitution(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    pub(super) fn is_at_word(&self) -> bool {
        self.peek().is_some_and(|c| !ends_word(c)) || self.is_at_process_substitution()
    }

    pub(super) fn word(&mut self) -> Option<Word> {
        let (start, mut word) = (self.at, Word::default());
        while self.is_at_word() {
            if self.eat("'") {
                self.single_quoted(&mut word)?;
            } else if self.eat("$'") {
                // Its escapes stay as written, so the text is not the value.
                word.has_variable = true;
                while !self.eat("'") {
                    word.text.extend(self.eat("\\").then_some('\\'));
                    word.text.push(self.next()?);
                }
            } else if self.eat("\"") {
                self.double_quoted(&mut word)?;
            } else if self.eat("\\") {
                word.text.extend(Some(self.next()?).filter(|&c| c != '\n'));
            } else if self.is_at_process_substitution() {
                self.substitution(&mut word)?;
            } else {
                self.piece(&mut word)?;
            }
        }
        if word.text.ends_with('=') && word.assigned_name().is_some() && self.rest().starts_with('(') {
            self.enclosed(&mut word, '(', ')')?;
        }
        word.span = start..self.at;
        (self.at > start).then_some(word)
    }

    fn single_quoted(&mut self, word: &mut Word) -> Option<()> {
        let (quoted, _) = self.rest().split_once('\'')?;
        word.text.push_str(quoted);
        self.at += quoted.len() + 1;
        Some(())
    }

    fn double_quoted(&mut self, word: &mut Word) -> Option<()> {
        while !self.eat("\"") {
            if !self.eat("\\") {
                self.piece(word)?;
                continue;
            }
            match self.next()? {
                '\n' => {}
                c @ ('$' | '`' | '"' | '\\') => word.text.push(c),
                c => word.text.extend(['\\', c]),
            }
        }
        Some(())
    }

    /// One expansion or character.
    fn piece(&mut self, word: &mut Word) -> Option<()> {
        let rest = self.rest();
        match rest.as_bytes() {
            [b'$', b'(', b'(', ..] | [b'$', b'{', ..] => {
                word.text.push(self.next()?);
                word.has_variable = true;
                if rest.starts_with("${") { self.enclosed(word, '{', '}') } else { self.enclosed(word, '(', ')') }
            }
            [b'$', b'(', ..] => self.substitution(word),
            [b'`', ..] => {
                let end = self.at + 1 + rest[1..].find('`')?;
                let (source, at) = (&self.source[..end], self.at + 1);
                word.substitutions.push(Parser { source, at, depth: self.depth, here_documents: Vec::new() }.whole()?);
                word.text.push_str(&self.source[self.at..=end]);
                self.at = end + 1;
                Some(())
            }
            bytes => {
                word.has_variable |=
                    matches!(bytes, [b'$', b, ..] if b.is_ascii_alphanumeric() || b"_?!@*#$-".contains(b));
                word.text.push(self.next()?);
                Some(())
            }
        }
    }

    /// `$(…)`, `<(…)` or `>(…)`.
    fn substitution(&mut self, word: &mut Word) -> Option<()> {
        let start = self.at;
        self.at += 2;
        let outer = std::mem::take(&mut self.here_documents);
        word.substitutions.push(self.list()?);
        self.here_documents.splice(..0, outer);
        self.eat(")").then(|| word.text.push_str(&self.source[start..self.at]))
    }

    /// From an opening bracket to its match.
    fn enclosed(&mut self, word: &mut Word, open: char, close: char) -> Option<()> {
        let mut depth = 0;
        loop {
            let c = self.peek()?;
            depth += i32::from(c == open) - i32::from(c == close);
            if self.eat("\"") {
                self.nested(|parser| parser.double_quoted(word))?;
            } else if self.eat("'") {
                self.single_quoted(word)?;
            } else if self.eat("\\") {
                word.text.push(self.next()?);
            } else {
                self.nested(|parser| parser.piece(word))?;
            }
            if depth == 0 {
                return Some(());
            }
        }
    }

    /// Whether `((` opens a sum, rather than two subshells.
    pub(super) fn is_at_arithmetic(&self) -> bool {
        let mut depth = 0;
        let inner_end = self.rest()[1..].find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        inner_end.is_some_and(|end| self.rest()[end + 1..].starts_with("))"))
    }

    pub(super) fn arithmetic(&mut self) -> Option<Word> {
        let (start, mut word) = (self.at, Word::default());
        self.enclosed(&mut word, '(', ')')?;
        word.has_variable |= word.text.contains(char::is_alphabetic);
        word.span = start..self.at;
        Some(word)
    }
}
