//! Finds a prompt in the output of a program that prints what it is given.
//!
//! The prompt names the goal's keywords and differs every turn, so its echo would pass for success and for progress.
//! Words are compared, since an echo may be quoted, wrapped, escaped or cut short.

/// Fewer of the prompt's words in a row may be chance.
const FEWEST_WORDS: usize = 12;
/// What may stand between two words of an echo, such as a line's prefix.
const MAX_GAP_BYTES: usize = 120;

/// `None` if there is no echo.
pub(crate) fn remove(prompt: &str, output: &str) -> Option<String> {
    let words: Vec<&str> = prompt.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.len() < FEWEST_WORDS {
        return None;
    }
    let (first_line, closing) = (prompt.lines().next()?, prompt.trim_end().rsplit(char::is_alphanumeric).next()?);
    let (mut kept, mut done) = (String::new(), 0);
    for (start, _) in output.match_indices(words[0]) {
        let rest = &output[start..];
        if start >= done
            && let (count, length) = shared_start(&words, rest)
            && (count >= FEWEST_WORDS || rest.starts_with(first_line))
        {
            kept += &output[done..start];
            done = start + length + if rest[length..].starts_with(closing) { closing.len() } else { 0 };
        }
    }
    (done > 0).then(|| kept + &output[done..])
}

/// How many of the first words `text` begins with, and where the last of those ends.
fn shared_start(words: &[&str], text: &str) -> (usize, usize) {
    let (mut count, mut end) = (0, 0);
    for word in words {
        let near = &text[end..text.ceil_char_boundary(end + MAX_GAP_BYTES + word.len())];
        let Some(at) = near.find(word) else { break };
        (count, end) = (count + 1, end + at + word.len());
    }
    (count, end)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROMPT: &str = "Goal: see \"1 passed\"\n\nIt counts once a café prints one of these:\n- 1 passed\n\nGo on.";

    #[test]
    fn an_echo_is_removed_in_whatever_form_and_the_rest_is_kept() {
        for echo in [
            PROMPT.to_owned(),
            PROMPT.replace('\n', "\r\n[12:00] > "),
            PROMPT.replace(' ', "\n"),
            serde_json::json!({"prompt": PROMPT}).to_string(),
            PROMPT.lines().next().unwrap().to_owned(),
            format!("{PROMPT}\n{PROMPT}"),
        ] {
            let left = remove(PROMPT, &format!("before\n{echo}\n2 passed")).unwrap();
            assert!(left.starts_with("before\n") && left.ends_with("\n2 passed") && !left.contains('1'), "{left}");
        }
        assert_eq!(remove(PROMPT, PROMPT).unwrap(), "");
    }

    #[test]
    fn a_few_of_the_same_words_are_no_echo() {
        assert_eq!(remove(PROMPT, "Goal met, as you see: 1 passed"), None);
        assert_eq!(remove("hi", "this"), None);
    }
}
