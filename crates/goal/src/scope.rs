//! What a goal needs, where its words leave no doubt. A small model gets even these wrong about one time in four.

use attain_protocol::Needs;

const QUESTION_WORDS: [&str; 7] = ["what", "which", "why", "where", "who", "when", "how"];
const THINGS_TO_RUN: [&str; 8] = ["test", "tests", "suite", "build", "lint", "linter", "ci", "checks"];
const SUCCESSES: [&str; 7] = ["pass", "passes", "passing", "green", "succeed", "succeeds", "successful"];

pub(crate) fn evident(goal: &str) -> Option<Needs> {
    let goal = goal.trim().to_lowercase();
    let words: Vec<&str> = goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_one_question =
        goal.ends_with('?') && !goal.contains(". ") && !goal.contains('\n') && !goal.starts_with("how about");
    if is_one_question && QUESTION_WORDS.contains(words.first()?) {
        return Some(Needs::Reply);
    }
    let has = |any_of: &[&str]| words.iter().any(|word| any_of.contains(word));
    (has(&THINGS_TO_RUN) && has(&SUCCESSES)).then_some(Needs::Command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_cases_are_evident() {
        for (goal, expected) in [
            ("all tests pass", Some(Needs::Command)),
            ("Get CI green.", Some(Needs::Command)),
            ("can you make the build pass?", Some(Needs::Command)),
            ("Which tests pass?", Some(Needs::Reply)),
            ("what does calc.py define?", Some(Needs::Reply)),
            ("When it is empty, it crashes. Can you fix that?", None),
            ("write a test for the parser", None),
            ("", None),
        ] {
            assert_eq!(evident(goal), expected, "{goal}");
        }
    }
}
