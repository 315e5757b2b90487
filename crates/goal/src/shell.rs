//! The structure of a bash command line, with the place of each part in its source.

mod grammar;
mod words;

use std::ops::Range;

pub(crate) use grammar::parse;

pub(crate) type Span = Range<usize>;

/// Chains that run one after the other.
pub(crate) type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
pub(crate) struct Chain {
    /// The first is joined by [`Join::And`].
    pub links: Vec<(Join, Pipeline)>,
    pub span: Span,
    /// The `;` or `&` after it.
    pub terminator: Option<Span>,
    pub background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Join {
    And,
    Or,
}

pub(crate) struct Pipeline {
    /// Where its `!` stands.
    pub negation: Option<Span>,
    /// Never empty.
    pub stages: Vec<Command>,
}

pub(crate) struct Command {
    pub kind: Kind,
    /// Assignments, arguments, and the words of `for`, `case` and `[[`.
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    pub span: Span,
}

pub(crate) enum Kind {
    /// With the script that it gives to `bash -c` or `eval`.
    Simple(Option<Script>),
    /// `( … )` or `{ …; }`.
    Group(List),
    /// Each condition with its branch, and the `else` branch.
    If(Vec<(List, List)>, List),
    /// The condition, which `for` lacks, and the body.
    Loop(List, List),
    Case(Vec<List>),
    /// `[[ … ]]` or `(( … ))`.
    Test,
    Function(List),
}

pub(crate) struct Script {
    /// Which of the command's words it is. The spans of `list` are places in that word's text.
    pub word: usize,
    pub list: List,
}

#[derive(Default)]
pub(crate) struct Word {
    /// Without quotes. Expansions stay as they were written.
    pub text: String,
    pub has_variable: bool,
    pub substitutions: Vec<List>,
    pub span: Span,
}

pub(crate) struct Redirect {
    pub flow: Flow,
    pub target: Word,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    FromFile,
    /// A here-document or here-string.
    FromText,
    ToFile,
    /// `2>&1`.
    Descriptor,
}

pub(crate) const SHELLS: &[&str] = &["bash", "sh", "dash", "zsh"];

/// Programs that run the command after their own options.
const WRAPPERS: &[&str] = &["env", "time", "timeout", "nice", "nohup", "sudo", "command", "exec", "stdbuf", "xargs"];

impl Word {
    pub(crate) fn is_literal(&self) -> bool {
        !self.has_variable && self.substitutions.is_empty()
    }

    /// The name in `NAME=value`.
    pub(crate) fn assigned_name(&self) -> Option<&str> {
        let name = self.text.split_once('=')?.0.trim_end_matches('+');
        (!name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')).then_some(name)
    }

    pub(crate) fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }
}

/// The program and its arguments, less assignments and wrappers such as `timeout 5`.
pub(crate) fn invocation(mut words: &[Word]) -> &[Word] {
    let mut wrapped = false;
    while let [word, rest @ ..] = words {
        let is_lookup = word.text == "command" && rest.first().is_some_and(|next| next.text.starts_with('-'));
        let is_wrapper = WRAPPERS.contains(&word.file_name()) && !rest.is_empty() && !is_lookup;
        let is_option = wrapped && word.text.starts_with(|c: char| c == '-' || c == '{' || c.is_ascii_digit());
        if !is_wrapper && !is_option && word.assigned_name().is_none() {
            break;
        }
        wrapped |= is_wrapper;
        words = rest;
    }
    words
}

impl Command {
    /// Empty for a compound command or a bare assignment.
    pub(crate) fn invocation(&self) -> &[Word] {
        if matches!(self.kind, Kind::Simple(_)) { invocation(&self.words) } else { &[] }
    }

    pub(crate) fn program(&self) -> &str {
        self.invocation().first().map_or("", Word::file_name)
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = &str> + Clone {
        self.invocation().iter().skip(1).map(|word| word.text.as_str())
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = &str> + Clone {
        self.arguments().filter(|argument| !argument.starts_with('-'))
    }

    pub(crate) fn all_words(&self) -> impl Iterator<Item = &Word> {
        self.words.iter().chain(self.redirects.iter().map(|redirect| &redirect.target))
    }

    /// The lists that it is made of, substitutions aside.
    pub(crate) fn bodies(&self) -> Vec<&List> {
        match &self.kind {
            Kind::Simple(script) => script.iter().map(|script| &script.list).collect(),
            Kind::Group(list) | Kind::Function(list) => vec![list],
            Kind::If(branches, otherwise) => branches.iter().flat_map(|(a, b)| [a, b]).chain([otherwise]).collect(),
            Kind::Loop(condition, body) => vec![condition, body],
            Kind::Case(arms) => arms.iter().collect(),
            Kind::Test => Vec::new(),
        }
    }

    /// Itself and every command inside it, in order.
    pub(crate) fn tree(&self) -> Vec<&Command> {
        let substitutions = self.all_words().flat_map(|word| &word.substitutions);
        std::iter::once(self).chain(substitutions.chain(self.bodies()).flat_map(|list| commands(list))).collect()
    }
}

impl Chain {
    pub(crate) fn stages(&self) -> impl Iterator<Item = &Command> {
        self.links.iter().flat_map(|(_, pipeline)| &pipeline.stages)
    }

    pub(crate) fn first(&self) -> &Command {
        &self.links[0].1.stages[0]
    }
}

/// Every command at any depth, in order.
pub(crate) fn commands(list: &[Chain]) -> Vec<&Command> {
    list.iter().flat_map(Chain::stages).flat_map(Command::tree).collect()
}
