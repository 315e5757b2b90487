//! What can be told of a command's exit status without running it.

use super::effects::written_files;
use crate::shell::{self, Chain, Command, Flow, Join, Kind, Pipeline, Word};

/// These say nothing of the world, in status or output.
const CONSTANT: &[&str] = &[
    "", "true", "false", ":", "echo", "printf", "exit", "return", "break", "continue", "sleep", "set", "shopt",
    "export", "local", "unset", "trap", "wait", "kill", "yes", "seq", "cd", "mktemp",
];
/// These print something of the world, and succeed whatever it is.
const REPORTS: &[&str] = &["pwd", "date", "whoami", "id", "uname", "hostname", "env", "tree", "ps", "df"];
/// These pass their input on, and succeed whatever it is.
const FILTERS: &[&str] =
    &["cat", "head", "tail", "wc", "sort", "uniq", "tee", "tr", "cut", "nl", "less", "more", "sed", "awk"];
const SEARCHES: &[&str] = &["grep", "egrep", "fgrep", "rg", "ag"];

/// Whether the rewritten script could fail because of something that it looks at.
pub(super) fn depends_on_the_world(list: &[Chain]) -> bool {
    looks(list) && can_fail(list)
}

fn looks(list: &[Chain]) -> bool {
    list.iter().flat_map(|chain| &chain.links).any(|(_, pipeline)| !is_constant(pipeline))
}

fn is_constant(pipeline: &Pipeline) -> bool {
    pipeline.stages.iter().enumerate().all(|(position, command)| {
        let is_fed = position > 0 || command.redirects.iter().any(|redirect| redirect.flow == Flow::FromText);
        let is_glob = |word: &Word| word.text.contains('*') && !is_fed && !is_test(command);
        let reads =
            |word: &Word| word.substitutions.iter().any(|list| looks(list)) || is_glob(word) || reads_environment(word);
        if command.all_words().any(reads) || command.redirects.iter().any(|redirect| redirect.flow == Flow::FromFile) {
            return false;
        }
        match command.kind {
            _ if is_test(command) => !tests_a_file(command),
            Kind::Simple(None) if SEARCHES.contains(&command.program()) => is_fed && command.operands().count() <= 1,
            Kind::Simple(None) => CONSTANT.contains(&command.program()) || is_fed && is_filter(command),
            _ => !command.bodies().into_iter().any(|list| looks(list)),
        }
    })
}

/// By custom, variables in capitals come from outside the script.
fn reads_environment(word: &Word) -> bool {
    word.has_variable
        && word.text.split('$').skip(1).any(|name| name.trim_start_matches('{').starts_with(char::is_uppercase))
}

pub(super) fn is_test(command: &Command) -> bool {
    matches!(command.kind, Kind::Test) || matches!(command.program(), "test" | "[")
}

fn tests_a_file(test: &Command) -> bool {
    test.words.windows(2).any(|pair| {
        let is_file_test = matches!(pair[0].text.as_bytes(), [b'-', letter] if !b"nzao".contains(letter));
        is_file_test && !matches!(pair[1].text.as_str(), "." | "/")
            || matches!(pair[0].text.as_str(), "-nt" | "-ot" | "-ef")
    })
}

/// Whether it passes on its input without an opinion of it.
pub(super) fn is_filter(command: &Command) -> bool {
    let files = command.operands().filter(|operand| operand.trim_start_matches('+').parse::<u64>().is_err()).count();
    match command.program() {
        "awk" => files <= 1 && !command.arguments().any(|argument| argument.contains("exit")),
        "sed" => files <= 1 && !command.arguments().any(|argument| argument.contains("q1") || argument.contains("q 1")),
        "tr" | "cut" | "tee" => true,
        "sort" if command.arguments().any(|argument| matches!(argument, "-c" | "-C" | "--check")) => false,
        program => FILTERS.contains(&program) && files == 0,
    }
}

/// Whether exit status 1 is an answer ("no match", "they differ") rather than trouble.
pub(super) fn answers_with_one(command: &Command) -> bool {
    SEARCHES.contains(&command.program())
        || matches!(command.program(), "diff" | "cmp" | "pgrep" | "lsof")
        || command.program() == "git" && command.operands().next() == Some("grep")
}

pub(super) fn can_fail(list: &[Chain]) -> bool {
    for (position, chain) in list.iter().enumerate() {
        let is_counted = !is_status_used(list, position) && !is_service(list, position);
        if chain.stages().any(has_failing_exit) && (chain.links.len() == 1 || exit_is_reached(chain))
            || is_counted && chain_can_fail(chain)
        {
            return true;
        }
        if chain.links.len() == 1 && chain.first().program() == "exit" {
            break;
        }
    }
    false
}

fn exit_is_reached(chain: &Chain) -> bool {
    chain.links.iter().any(|(_, pipeline)| pipeline_can_fail(pipeline) && !always_fails(pipeline))
        || chain.links.iter().any(|(join, pipeline)| *join == Join::And && pipeline.stages.iter().any(has_failing_exit))
}

pub(super) fn chain_can_fail(chain: &Chain) -> bool {
    chain.links.iter().fold(false, |fails, (join, pipeline)| match join {
        Join::And => fails || pipeline_can_fail(pipeline),
        Join::Or => fails && pipeline_can_fail(pipeline),
    })
}

pub(super) fn pipeline_can_fail(pipeline: &Pipeline) -> bool {
    let is_fed_filter = |position, command| position > 0 && is_filter(command);
    let mut stages = pipeline.stages.iter().enumerate();
    pipeline.negation.is_some()
        || stages.any(|(position, command)| !is_fed_filter(position, command) && command_can_fail(command))
}

fn command_can_fail(command: &Command) -> bool {
    let has = |options: &[&str]| command.arguments().any(|argument| options.contains(&argument));
    match (&command.kind, command.program()) {
        _ if command.redirects.iter().any(|redirect| redirect.flow == Flow::FromFile)
            && command.bodies().is_empty() =>
        {
            true
        }
        (Kind::Test, _) | (_, "test" | "[") => tests_a_file(command) || !command.words.iter().all(Word::is_literal),
        (Kind::If(branches, otherwise), _) => {
            branches.iter().any(|(_, branch)| can_fail(branch)) || can_fail(otherwise)
        }
        (Kind::Loop(_, body), _) => match body.split_last() {
            Some((last, before)) if is_steering(last) => can_fail(before) || last.stages().any(has_failing_exit),
            _ => can_fail(body),
        },
        (Kind::Function(_), _) => false,
        (Kind::Simple(None), "") => {
            command.words.iter().flat_map(|word| &word.substitutions).any(|list| can_fail(list))
        }
        // A tool's own version or help says nothing of the goal.
        (Kind::Simple(None), "git" | "python" | "python3" | "pytest" | "node" | "npm" | "cargo" | "go" | "make")
            if has(&["--version", "--help"])
                && command.operands().all(|operand| ["test", "pytest", "unittest"].contains(&operand)) =>
        {
            false
        }
        (Kind::Simple(None), "false") => true,
        (Kind::Simple(None), "exit" | "return") => is_failing_exit(command),
        (Kind::Simple(None), "wait") => command.operands().next().is_some(),
        (Kind::Simple(None), "kill") => has(&["-0"]),
        (Kind::Simple(None), "ls") => command.operands().any(|operand| !matches!(operand, "." | "./" | "/")),
        (Kind::Simple(None), "find") => has(&["+"]),
        (Kind::Simple(None), "git") => match command.operands().next() {
            Some("status" | "branch" | "tag" | "remote") => false,
            Some("diff") => has(&["--exit-code", "--quiet", "--check"]),
            Some("log" | "show") => command.operands().skip(1).any(|operand| operand.parse::<u32>().is_err()),
            _ => true,
        },
        (Kind::Simple(None), program) => {
            !CONSTANT.contains(&program) && !REPORTS.contains(&program) && written_files(command).is_none()
        }
        _ => command.bodies().into_iter().any(|list| can_fail(list)),
    }
}

fn is_failing_exit(command: &Command) -> bool {
    matches!(command.program(), "exit" | "return") && command.arguments().next().is_some_and(|code| code != "0")
}

/// Whether an `exit` inside it could end the script with a failure.
pub(super) fn has_failing_exit(command: &Command) -> bool {
    let is_own_process = matches!(command.kind, Kind::Simple(_) | Kind::Function(_));
    is_failing_exit(command)
        || !is_own_process && command.bodies().into_iter().flatten().flat_map(Chain::stages).any(has_failing_exit)
}

/// The command that a pipeline such as `exit 1` or `{ echo no; exit 1; }` ends with.
fn ending(pipeline: &Pipeline) -> Option<&Command> {
    let [command] = pipeline.stages.as_slice() else { return None };
    match &command.kind {
        Kind::Group(list) => {
            list.last().filter(|chain| chain.links.len() == 1).and_then(|chain| ending(&chain.links[0].1))
        }
        _ => Some(command),
    }
}

pub(super) fn always_fails(pipeline: &Pipeline) -> bool {
    ending(pipeline).is_some_and(|command| is_failing_exit(command) && command.words.iter().all(Word::is_literal))
}

/// `grep -q TODO f && exit 1` or `[ -d "$f" ] && continue`: an `if` in short form, whose condition may well be false.
pub(super) fn is_guard(chain: &Chain) -> bool {
    let steers = |command: &Command| match command.program() {
        "" => {
            matches!(command.kind, Kind::Simple(_)) && command.words.iter().all(|word| word.substitutions.is_empty())
                || is_counter(command)
        }
        program => matches!(program, "exit" | "return" | "break" | "continue"),
    };
    matches!(chain.links.as_slice(), [_, .., (Join::And, last)] if ending(last).is_some_and(steers))
}

/// `((n++))`, which fails when `n` was zero.
fn is_counter(command: &Command) -> bool {
    let counts = |word: &Word| {
        word.text.starts_with("((") && ["++", "--", "+="].iter().any(|operator| word.text.contains(operator))
    };
    matches!(command.kind, Kind::Test) && command.words.iter().any(counts)
}

/// Whether it is there to steer the script, and its status means nothing.
pub(super) fn is_steering(chain: &Chain) -> bool {
    is_guard(chain) || chain.links.len() == 1 && is_counter(chain.first())
}

/// Whether the script deals with this chain's status itself, as in `cmd; test $? = 2`.
pub(super) fn is_status_used(list: &[Chain], position: usize) -> bool {
    let (chain, Some(next)) = (&list[position], list.get(position + 1)) else { return false };
    let reads_status =
        |word: &Word| word.has_variable && (word.text.contains("$?") || word.text.contains("PIPESTATUS"));
    let next = match &next.first().kind {
        Kind::If(branches, _) => branches[0].0[0].first(),
        _ => next.first(),
    };
    is_steering(chain) || !matches!(next.program(), "echo" | "printf") && next.words.iter().any(reads_status)
}

/// Whether a background chain has to stay there: the rest of the script talks to it, or refers to it.
pub(super) fn is_service(list: &[Chain], position: usize) -> bool {
    list[position].background && {
        let later = shell::commands(&list[position + 1..]);
        let refers_to_job = |command: &&Command| {
            command.program() == "kill" || command.words.iter().any(|word| word.text.contains("$!"))
        };
        let pause = later.iter().position(|command| matches!(command.program(), "sleep" | "curl" | "wget" | "nc"));
        later.iter().any(refers_to_job)
            || pause.is_some_and(|pause| later[pause..].iter().copied().any(command_can_fail))
    }
}
