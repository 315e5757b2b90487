//! Reads lists, pipelines and compound commands. Each reader gives `None` for what bash would reject.

use super::{Chain, Command, Flow, Join, Kind, List, Pipeline, Redirect, SHELLS, Script, Word, invocation};

const MAX_DEPTH: usize = 24;
const CLOSERS: &[&str] = &["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const REDIRECTS: &[&str] = &["&>>", "&>", "<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">"];

pub(crate) fn parse(source: &str) -> Option<List> {
    Parser { source, at: 0, depth: 0, here_documents: Vec::new() }.whole()
}

pub(super) struct Parser<'a> {
    pub source: &'a str,
    pub at: usize,
    pub depth: usize,
    /// The delimiters of those that start after this line, and whether each was quoted.
    pub here_documents: Vec<(String, bool)>,
}

impl<'a> Parser<'a> {
    pub(super) fn whole(mut self) -> Option<List> {
        let list = self.list()?;
        (self.rest().is_empty() && self.here_documents.is_empty()).then_some(list)
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn is_at_keyword(&self, keyword: &str) -> bool {
        self.rest().strip_prefix(keyword).is_some_and(|after| after.chars().next().is_none_or(super::words::ends_word))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.is_at_keyword(keyword) && self.eat(keyword)
    }

    fn line(&self) -> &'a str {
        self.rest().split('\n').next().unwrap_or_default()
    }

    /// Skips blanks and a comment.
    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest().starts_with('#') {
            self.at += self.line().len();
        }
    }

    /// Also skips line ends, and the here-documents after them.
    pub(super) fn blank_lines(&mut self) -> Option<()> {
        self.blanks();
        while self.eat("\n") {
            for (delimiter, is_quoted) in std::mem::take(&mut self.here_documents) {
                let mut is_continued = false;
                loop {
                    let line = self.line();
                    self.at += line.len();
                    let has_more = self.eat("\n");
                    if line.trim_start_matches('\t') == delimiter && !is_continued {
                        break;
                    }
                    has_more.then_some(())?;
                    is_continued = !is_quoted && (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
                }
            }
            self.blanks();
        }
        Some(())
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth > MAX_DEPTH { None } else { read(self) };
        self.depth -= 1;
        result
    }

    pub(super) fn list(&mut self) -> Option<List> {
        let mut list = Vec::new();
        loop {
            self.blank_lines()?;
            let rest = self.rest();
            if rest.is_empty() || rest.starts_with([')', ';']) || CLOSERS.iter().any(|word| self.is_at_keyword(word)) {
                return Some(list);
            }
            let chain = self.nested(Self::chain)?;
            let is_last = chain.terminator.is_none() && !self.rest().starts_with('\n');
            list.push(chain);
            if is_last {
                return Some(list);
            }
        }
    }

    /// A list that is not empty, and the keyword after it.
    fn body(&mut self, closer: &str) -> Option<List> {
        self.list()
            .filter(|list| !list.is_empty() && if closer == ")" { self.eat(closer) } else { self.keyword(closer) })
    }

    fn chain(&mut self) -> Option<Chain> {
        let (start, mut join, mut links) = (self.at, Join::And, Vec::new());
        loop {
            let pipeline = self.pipeline()?;
            let end = pipeline.stages.last()?.span.end;
            links.push((join, pipeline));
            join = if self.eat("&&") {
                Join::And
            } else if self.eat("||") {
                Join::Or
            } else {
                let background = self.eat("&");
                let is_terminated = background || (!self.rest().starts_with(";;") && self.eat(";"));
                let terminator = is_terminated.then(|| self.at - 1..self.at);
                return Some(Chain { links, span: start..end, terminator, background });
            };
            self.blank_lines()?;
        }
    }

    fn pipeline(&mut self) -> Option<Pipeline> {
        let negation = self.keyword("!").then(|| self.at - 1..self.at);
        self.blanks();
        let mut stages = vec![self.command()?];
        while !self.rest().starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.blank_lines()?;
            stages.push(self.command()?);
        }
        Some(Pipeline { negation, stages })
    }

    fn command(&mut self) -> Option<Command> {
        if self.is_at_keyword("!") || CLOSERS.iter().any(|word| self.is_at_keyword(word)) {
            return None;
        }
        let (start, mut words, mut redirects) = (self.at, Vec::new(), Vec::new());
        let mut kind = self.compound(&mut words)?;
        let is_simple = matches!(kind, Kind::Simple(_));
        let mut end = self.at;
        loop {
            self.blanks();
            if let Some(operator) = self.redirect_operator() {
                redirects.push(self.redirect(operator)?);
            } else if is_simple && self.is_at_word() {
                words.push(self.word()?);
            } else {
                break;
            }
            end = self.at;
        }
        if is_simple && words.len() == 1 && self.eat("()") {
            return self.function(start);
        }
        if let Some(word) = script_word(&words).filter(|_| is_simple) {
            let source = &words[word].text;
            let list = Parser { source, at: 0, depth: self.depth, here_documents: Vec::new() }.whole()?;
            kind = Kind::Simple(Some(Script { word, list }));
        }
        (end > start).then_some(Command { kind, words, redirects, span: start..end })
    }

    fn function(&mut self, start: usize) -> Option<Command> {
        self.blank_lines()?;
        let mut command = self.nested(Self::command)?;
        let Kind::Group(body) = command.kind else { return None };
        (command.kind, command.span.start) = (Kind::Function(body), start);
        Some(command)
    }

    /// Reads nothing where a simple command stands.
    fn compound(&mut self, words: &mut Vec<Word>) -> Option<Kind> {
        Some(if self.rest().starts_with("((") && self.is_at_arithmetic() {
            words.push(self.arithmetic()?);
            Kind::Test
        } else if self.eat("(") {
            Kind::Group(self.body(")")?)
        } else if self.keyword("{") {
            Kind::Group(self.body("}")?)
        } else if self.keyword("[[") {
            self.test(words)?
        } else if self.keyword("if") {
            self.branches()?
        } else if self.keyword("while") || self.keyword("until") {
            Kind::Loop(self.body("do")?, self.body("done")?)
        } else if self.keyword("for") {
            self.for_loop(words)?
        } else if self.keyword("case") {
            self.case(words)?
        } else {
            Kind::Simple(None)
        })
    }

    fn test(&mut self, words: &mut Vec<Word>) -> Option<Kind> {
        loop {
            self.blank_lines()?;
            if self.keyword("]]") {
                return (!words.is_empty()).then_some(Kind::Test);
            }
            if !["(", ")", "&&", "|", "<", ">"].iter().any(|operator| self.eat(operator)) {
                words.push(self.word()?);
            }
        }
    }

    fn branches(&mut self) -> Option<Kind> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.body("then")?, self.list().filter(|list| !list.is_empty())?));
            if self.keyword("else") {
                return Some(Kind::If(branches, self.body("fi")?));
            }
            if !self.keyword("elif") {
                return self.keyword("fi").then_some(Kind::If(branches, Vec::new()));
            }
        }
    }

    fn for_loop(&mut self, words: &mut Vec<Word>) -> Option<Kind> {
        self.blanks();
        words.push(if self.rest().starts_with("((") { self.arithmetic()? } else { self.word()? });
        self.blank_lines()?;
        if self.keyword("in") {
            self.blanks();
            while self.is_at_word() {
                words.push(self.word()?);
                self.blanks();
            }
        }
        self.eat(";");
        self.blank_lines()?;
        self.keyword("do").then_some(())?;
        Some(Kind::Loop(Vec::new(), self.body("done")?))
    }

    fn case(&mut self, words: &mut Vec<Word>) -> Option<Kind> {
        self.blanks();
        words.push(self.word()?);
        self.blank_lines()?;
        self.keyword("in").then_some(())?;
        let mut arms = Vec::new();
        loop {
            self.blank_lines()?;
            if self.keyword("esac") {
                return Some(Kind::Case(arms));
            }
            self.eat("(");
            loop {
                self.blanks();
                words.push(self.word()?);
                self.blanks();
                if !self.eat("|") {
                    break;
                }
            }
            self.eat(")").then_some(())?;
            arms.push(self.list()?);
            (self.eat(";;") || self.is_at_keyword("esac")).then_some(())?;
        }
    }

    fn redirect_operator(&mut self) -> Option<&'static str> {
        let after_descriptor = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        if after_descriptor.starts_with("<(") || after_descriptor.starts_with(">(") {
            return None;
        }
        let operator = REDIRECTS.iter().find(|operator| after_descriptor.starts_with(**operator))?;
        self.at = self.source.len() - after_descriptor.len() + operator.len();
        Some(operator)
    }

    fn redirect(&mut self, operator: &str) -> Option<Redirect> {
        self.blanks();
        let target = self.word()?;
        let flow = match operator {
            "<" => Flow::FromFile,
            "<<<" => Flow::FromText,
            "<<" | "<<-" => {
                self.here_documents.push((target.text.clone(), target.span.len() > target.text.len()));
                Flow::FromText
            }
            "<&" | ">&" if target.text.bytes().all(|b| b.is_ascii_digit() || b == b'-') => Flow::Descriptor,
            _ => Flow::ToFile,
        };
        Some(Redirect { flow, target })
    }
}

/// Which word is the script of `bash -c` or `eval`.
fn script_word(words: &[Word]) -> Option<usize> {
    let invocation = invocation(words);
    let (program, arguments) = invocation.split_first()?;
    let is_command_option =
        |word: &Word| word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c');
    let argument = match program.file_name() {
        "eval" if arguments.len() == 1 => 0,
        shell if SHELLS.contains(&shell) => {
            let mut options = arguments.iter().take_while(|word| word.text.starts_with('-') || word.text == "pipefail");
            options.position(is_command_option)? + 1
        }
        _ => return None,
    };
    (argument < arguments.len()).then_some(words.len() - arguments.len() + argument)
}
