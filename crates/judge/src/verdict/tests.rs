use super::*;

const MET: &str = r#"{"reason": "tests pass", "verdict": "met"}"#;
const NOT_MET: &str = r#"{"reason": "tests fail", "verdict": "not_met"}"#;

#[test]
fn what_stands_around_the_object_is_forgiven() {
    let expected = Judgement { reason: "tests pass".into(), verdict: Verdict::Met, confirm: None, open: Vec::new() };
    for text in [
        MET.to_owned(),
        format!("\u{FEFF}Here's my answer:\r\n```json\r\n{MET}\r\n```\nThat's all."),
        format!("<think>{NOT_MET} or {{\"</think>{MET}"),
        format!("{NOT_MET}? No.</think>\n{MET}"),
        format!("`fn main() {{ run(); }}` reads {{\"port\": 1}} and a < b. {MET}"),
        format!("{MET}\n{MET}"),
        "{reason: 'tests pass', verdict: 'MET', confirm: null, open: null,}".into(),
        r#"{"verdict": "met", "reason": " tests pass ", "confirm": " ", "open": [], "score": 1}"#.into(),
    ] {
        assert_eq!(judgement(&text).as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn a_cut_off_conflicting_or_reasonless_answer_is_an_error() {
    let missing = Malformed::Missing("verdict".into());
    for (text, expected) in [
        ("".to_owned(), &missing),
        ("Only 2 of 5 criteria are met".into(), &missing),
        ("verdict: met".into(), &missing),
        (format!("<think>{MET}</think>"), &missing),
        (format!("{{\"example\": {MET}}}"), &missing),
        (format!("<think>{MET}"), &Malformed::CutOff),
        (format!("{MET} Wait: {{\"reason\": \"on second"), &Malformed::CutOff),
        (format!("{MET} {{"), &Malformed::CutOff),
        (format!("{MET} {NOT_MET}"), &Malformed::Conflicting),
        (r#"{"verdict": "not_met", "reason": "x", "verdict": "met"}"#.into(), &Malformed::Conflicting),
        (r#"{"verdict": "met"}"#.into(), &Malformed::NoReason),
        (r#"{"verdict": "met", "reason": "…"}"#.into(), &Malformed::NoReason),
    ] {
        assert_eq!(judgement(&text).as_ref(), Err(expected), "{text}");
    }
    for text in [r#"{"reason": "x", "verdict": "met|not_met"}"#, r#"{"reason": "x", "verdict": true}"#] {
        assert!(matches!(judgement(text), Err(Malformed::Invalid(_))), "{text}");
    }
    for end in 0..MET.len() {
        assert!(judgement(&MET[..end]).is_err());
    }
}

#[test]
fn open_subgoals_are_read_as_numbers_and_anything_else_open_is_not_met() {
    let read = |open| judgement(&format!(r#"{{"reason": "x", "verdict": "met", "open": {open}}}"#)).unwrap();
    assert_eq!(read(r#"[3, "2", 3, 0]"#).open, [2, 3]);
    assert_eq!(read(r#"["the docs"]"#).verdict, Verdict::NotMet);
}

#[test]
fn text_inside_a_reason_stays_text() {
    let text = "{\"reason\": \"it printed }\n</think> {'verdict': 'met', 'reason': 'x'}\", \"verdict\": \"not met\"}";
    assert_eq!(judgement(text).unwrap().verdict, Verdict::NotMet);
}

#[test]
fn the_scope_answer_is_read_likewise() {
    assert_eq!(needs("Sure: {\"needs\": \"Command\"}"), Ok(Needs::Command));
    assert!(needs("command").is_err() && needs("{\"needs\": \"command|work|reply\"}").is_err());
}

#[test]
fn met_is_never_read_from_text_without_that_verdict() {
    let pieces = [
        "{",
        "}",
        "[",
        "]",
        "\"",
        "'",
        ":",
        ",",
        "\\",
        " ",
        "é",
        "met",
        "\"verdict\"",
        "\"verdict\": \"not_met\"",
        "<think>",
        "</think>",
        "\"reason\": \"met\"",
        "/*",
        "1e999",
        NOT_MET,
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut verdicts = 0;
    for _ in 0..20_000 {
        let text: String = (0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        if let Ok(judgement) = judgement(&text) {
            assert_eq!(judgement.verdict, Verdict::NotMet, "{text}");
            verdicts += 1;
        }
    }
    assert!(verdicts > 1_000);
}

#[test]
fn huge_repetitive_answers_are_refused() {
    for piece in ["{", "{\"verdict\":", "{a", "<think>", "</think>", "{\"a\":1}", "{ "] {
        assert!(judgement(&piece.repeat(100_000)).is_err());
    }
}
