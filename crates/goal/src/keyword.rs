//! The keyword evaluator's matching.

use attain_protocol::ToolCall;
use attain_protocol::text::plain;

use crate::Goal;
use crate::shell::{self, Command, Flow};

/// These print what files hold.
const VIEWERS: &[&str] = &[
    "cat", "head", "tail", "less", "more", "bat", "nl", "tac", "strings", "grep", "egrep", "fgrep", "rg", "ag", "sed",
    "awk", "cut", "sort", "uniq",
];
const GIT_VIEWS: &[&str] = &["diff", "show", "log", "grep", "blame"];
/// These often stand beside a viewer, and run none of the work.
const COMPANIONS: &[&str] =
    &["", "cd", "pwd", "ls", "tree", "find", "echo", "printf", "true", "test", "[", "wc", "tr", "tee", "sleep", "git"];

impl Goal {
    /// The first keyword that counts in a command's output.
    pub fn keyword_in(&self, command: &str, output: &str) -> Option<&str> {
        in_output(&self.spec.keywords, command, output).filter(|_| match viewed(command) {
            Viewed::Nothing => true,
            Viewed::Logs => !self.wrote_keyword,
            Viewed::Files => false,
        })
    }
}

/// A keyword that the command itself spells out shows nothing, and is skipped.
fn in_output<'a>(keywords: &'a [String], command: &str, output: &str) -> Option<&'a str> {
    let output = plain(output);
    keywords.iter().map(String::as_str).find(|keyword| output.contains(keyword) && !spells_out(command, keyword))
}

fn spells_out(text: &str, keyword: &str) -> bool {
    let unquoted = |text: &str| text.replace(['"', '\'', '\\'], "");
    let keyword = unquoted(keyword);
    !keyword.is_empty() && unquoted(text).contains(&keyword)
}

/// What a command line shows, where it does nothing else.
#[derive(Debug, PartialEq)]
enum Viewed {
    /// It runs something, or shows no file.
    Nothing,
    /// What programs printed.
    Logs,
    /// A keyword in these may be the source of the line that would print it, or the agent's own note.
    Files,
}

fn viewed(command: &str) -> Viewed {
    let list = shell::parse(command).unwrap_or_default();
    let commands = shell::commands(&list);
    let lists = std::iter::once(&list).chain(commands.iter().flat_map(|command| command.bodies()));
    let piped: Vec<_> =
        lists.flatten().flat_map(|chain| &chain.links).flat_map(|(_, pipe)| &pipe.stages[1..]).collect();
    let (mut viewers, others): (Vec<&Command>, Vec<_>) = commands.iter().partition(|command| is_viewer(command));
    // After a pipe it shows what came through that, unless `xargs` makes file names of it.
    viewers.retain(|viewer| viewer.words[0].text == "xargs" || !piped.iter().any(|it| std::ptr::eq(*it, *viewer)));
    if viewers.is_empty() || others.iter().any(|other| !COMPANIONS.contains(&other.program())) {
        Viewed::Nothing
    } else if viewers.into_iter().all(shows_log) {
        Viewed::Logs
    } else {
        Viewed::Files
    }
}

fn is_viewer(command: &Command) -> bool {
    match command.program() {
        "git" => command.operands().any(|operand| GIT_VIEWS.contains(&operand)),
        "find" => command.arguments().any(|argument| VIEWERS.contains(&argument)),
        "awk" | "sed" if command.arguments().any(|argument| argument == "-f") => false,
        program => VIEWERS.contains(&program),
    }
}

fn shows_log(viewer: &Command) -> bool {
    let is_log = |path: &str| {
        path.ends_with(".log")
            || path.ends_with(".out")
            || path.split('/').rev().skip(1).any(|folder| matches!(folder, "log" | "logs"))
    };
    let inputs = viewer.redirects.iter().filter(|it| it.flow == Flow::FromFile).map(|it| it.target.text.as_str());
    let mut named = viewer.operands().chain(inputs).peekable();
    // The others' operands may be patterns and counts.
    if viewer.program() == "cat" { named.peek().is_some() && named.all(is_log) } else { named.any(is_log) }
}

/// Whether the call types a keyword into a file.
pub(crate) fn is_written_by(keywords: &[String], call: &ToolCall) -> bool {
    let to_file = |command: &&Command| {
        command.program() == "tee"
            || command.redirects.iter().any(|it| it.flow == Flow::ToFile && !it.target.text.starts_with("/dev/"))
    };
    let writes = || match call.command() {
        Some(command) => shell::parse(&command).is_none_or(|list| shell::commands(&list).iter().any(to_file)),
        None => matches!(&*call.name, "write" | "edit"),
    };
    keywords.iter().any(|keyword| spells_out(&call.arguments, keyword)) && writes()
}

/// The first keyword that is a whole line of the reply.
pub(crate) fn in_reply<'a>(keywords: &'a [String], reply: &str) -> Option<&'a str> {
    let reply = plain(reply);
    keywords.iter().map(String::as_str).find(|keyword| reply.lines().any(|line| line.trim() == keyword.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::noise::noise;

    fn keywords() -> Vec<String> {
        vec!["ALL GREEN".into(), "0 failed (a.*)".into()]
    }

    #[test]
    fn a_keyword_counts_in_output_unless_the_command_spells_it_out() {
        for (command, output, expected) in [
            ("make", "so: ALL GREEN!", Some("ALL GREEN")),
            ("make", "\x1b[32mALL\x1b[0m GREEN\r\n", Some("ALL GREEN")),
            ("make", "all green", None),
            ("make", "0 failed (abc)", None),
            ("echo ALL GREEN", "ALL GREEN", None),
            (r#"echo ALL\ GR""EEN"#, "ALL GREEN", None),
            ("make && echo 'ALL GREEN'", "0 failed (a.*)\nALL GREEN", Some("0 failed (a.*)")),
        ] {
            assert_eq!(in_output(&keywords(), command, output), expected, "{command}: {output}");
        }
    }

    #[test]
    fn a_command_that_only_shows_files_is_told_from_one_that_runs_the_work() {
        for (expected, commands) in [
            (
                Viewed::Files,
                &["cat notes", "cd a && ls; sed -n 1,9p t.sh | head", "git --no-pager diff", "ls | xargs cat"][..],
            ),
            (Viewed::Files, &["cat a.sh; tail b.log", "cat a.sh b.log", "grep -rn GREEN . --exclude='*.log'"]),
            (Viewed::Nothing, &["git status | tail -3", "(cd a; ls | sort)", "find . -exec sh {} ';' | tail"]),
            (Viewed::Logs, &["sleep 5; tail -n 20 deploy.log | grep -v debug", "cat < nohup.out", "tail logs/today"]),
            (
                Viewed::Nothing,
                &[
                    "make | tail",
                    "./run > out; cat out",
                    "cat input | ./run",
                    "git status",
                    "awk -f sum.awk input",
                    "ls",
                    "(",
                ],
            ),
        ] {
            commands.iter().for_each(|command| assert_eq!(viewed(command), expected, "{command}"));
        }
    }

    #[test]
    fn a_mention_in_the_reply_is_no_match() {
        assert_eq!(in_reply(&keywords(), "Done.\r\n  ALL GREEN \r\n"), Some("ALL GREEN"));
        assert_eq!(in_reply(&keywords(), "I will say ALL GREEN when it is"), None);
    }

    #[test]
    fn text_without_the_keyword_never_matches() {
        for text in noise(&["ALL", "GREEN", "\x1b[", "m", "\n", "é", "\"", "\\"], 2_000) {
            assert_eq!((in_output(&keywords(), &text, &text), in_reply(&keywords(), &text)), (None, None));
        }
    }
}
