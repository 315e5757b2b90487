//! The keyword evaluator's matching.

use attain_protocol::text::plain;

/// The first keyword in a command's output. One that the command itself spells out shows nothing, and is skipped.
pub fn in_output<'a>(keywords: &'a [String], command: &str, output: &str) -> Option<&'a str> {
    if keywords.is_empty() {
        return None;
    }
    let unquoted = |text: &str| text.replace(['"', '\'', '\\'], "");
    let (command, output) = (unquoted(command), plain(output));
    let is_spelled_out = |keyword: &str| Some(unquoted(keyword)).is_some_and(|k| !k.is_empty() && command.contains(&k));
    keywords.iter().map(String::as_str).find(|keyword| output.contains(keyword) && !is_spelled_out(keyword))
}

/// The first keyword that is a whole line of the reply.
pub fn in_reply<'a>(keywords: &'a [String], reply: &str) -> Option<&'a str> {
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
