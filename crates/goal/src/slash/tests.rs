use attain_protocol::GoalSpec;
use attain_protocol::quantity::TurnLimit;
use serde_json::{Value, json};

use super::*;
use crate::noise::noise;
use crate::spec;

const PIECES: &[&str] = &[
    " ",
    " ",
    " ",
    "\n",
    "\"",
    "'",
    "“",
    "”",
    "`",
    "#",
    "\\",
    "=",
    "(",
    ".",
    "é",
    "a",
    "5",
    "stop",
    "edit",
    "--edit",
    "--check",
    "--fresh",
    "--max-turns",
    "--max-turn",
    "--max-cost 2",
    "--max-time 1h",
    "—",
    " or stop after 3 turns",
    "every",
    "5m",
    "$(x)",
];

fn command(text: &str) -> Command {
    parse(text).unwrap_or_else(|error| panic!("{text}: {error}")).unwrap()
}

fn flags(json: Value) -> Box<GoalFlags> {
    serde_json::from_value(json).unwrap()
}

fn set(text: &str, json: Value) -> Command {
    Command::Goal(GoalCommand::Set { text: text.into(), flags: flags(json) })
}

#[test]
fn ordinary_messages_are_no_commands() {
    for text in
        ["hello", "", "/", "/usr/bin/x is broken", "/tmp is full", "// note", "/a.txt", "see /goal", "\"/gaol\""]
    {
        assert_eq!(parse(text), Ok(None), "{text}");
    }
}

#[test]
fn every_command_parses() {
    let edit = |text: Option<&str>, json| GoalCommand::Edit { text: text.map(Into::into), flags: flags(json) };
    let five_turns = BudgetFlags { max_turns: Some(TurnLimit::At(5)), ..Default::default() };
    for (text, expected) in [
        ("", GoalCommand::Status),
        ("status", GoalCommand::Status),
        ("Pause\r\n", GoalCommand::Pause),
        ("resume", GoalCommand::Resume(BudgetFlags::default())),
        ("resume --max-turns 5", GoalCommand::Resume(five_turns)),
        ("edit", GoalCommand::Offer),
        ("--edit", GoalCommand::Offer),
        ("--edit stop", edit(Some("stop"), json!({}))),
        ("--edit --check 'make'", edit(None, json!({"checks": ["make"]}))),
        ("—edit \"new text\" --fresh", edit(Some("new text"), json!({"fresh": true}))),
    ] {
        assert_eq!(command(&format!("/goal {text}")), Command::Goal(expected));
    }
    for word in ["clear", "stop", "off", "cancel", "reset", "none"] {
        assert_eq!(command(&format!("/goal {word}")), Command::Goal(GoalCommand::Clear));
    }
    for (text, expected) in [
        ("/subgoal", Command::Subgoal(SubgoalCommand::List)),
        ("/subgoal list", Command::Subgoal(SubgoalCommand::List)),
        ("/subgoal clear", Command::Subgoal(SubgoalCommand::Clear)),
        ("/subgoal remove 2", Command::Subgoal(SubgoalCommand::Remove(2))),
        ("/subgoal remove 2 warnings", Command::Subgoal(SubgoalCommand::Add("remove 2 warnings".into()))),
        (" /DIFF ", Command::Diff),
        ("/undo", Command::Undo(1)),
        ("/undo 3", Command::Undo(3)),
        ("/redo", Command::Redo),
        ("/retry", Command::Retry),
        ("/clear", Command::Clear),
        ("/compact", Command::Compact),
        ("/model", Command::Model(None)),
        ("/model local:qwen", Command::Model(Some("local:qwen".into()))),
        ("/draft “make it faster”", Command::Draft("make it faster".into())),
        ("/loop", Command::Loop(LoopCommand::List)),
        ("/loop clear", Command::Loop(LoopCommand::Clear)),
        ("/help", Command::Help),
    ] {
        assert_eq!(command(text), expected);
    }
}

#[test]
fn goal_text_is_kept_byte_for_byte() {
    for text in [
        "stop the server leaking memory",
        "reset password flow works",
        "resume uploads after a crash",
        "edit mode works",
        "fix the --dry-run handling",
        "add an --edit option",
        "cargo fmt --check passes",
        "run cargo fmt --check",
        "it's the users' \"stray quote",
        "\"a\" and \"b\"",
        "say  \"$(rm -rf x)\" `y`\n\tthen; | \\ 日本語",
        "document \"--max-turn 5\" and `--max-turns 5`",
        "grep --max-count 5 and du --max-depth 1 work — max speed",
        "set max_tokens=100",
    ] {
        assert_eq!(command(&format!("/goal {text}")), set(text, json!({})));
    }
    assert_eq!(command("/goal \"stop\""), set("stop", json!({})));
    assert_eq!(command("/goal 'it's \"done\" --fresh'"), set("it's \"done\" --fresh", json!({})));
}

#[test]
fn flags_are_taken_from_anywhere() {
    let turns = json!({"budgets": {"max_turns": 3}});
    for (typed, text, json) in [
        ("x --max-turns=3", "x", turns.clone()),
        ("--max-turns 3 x", "x", turns.clone()),
        ("x --max-turns 3 y", "x y", turns.clone()),
        ("\"x y\" --max-turns 3.", "x y", turns.clone()),
        ("it's \"x --max-turns 3 --check \"a\"", "it's \"x", json!({"checks": ["a"], "budgets": {"max_turns": 3}})),
        ("x --max-tokens 100k --max-cost $5", "x", json!({"budgets": {"max_tokens": 100_000, "max_cost": 5}})),
        ("--max-time 1h 30m x", "x", json!({"budgets": {"max_time_s": 5400}})),
        ("x --max-time 2 hours", "x", json!({"budgets": {"max_time_s": 7200}})),
        ("x --check 'cargo fmt --check' --check=\"a b\"", "x", json!({"checks": ["cargo fmt --check", "a b"]})),
        (
            r#"x --check "grep "a b" f" --subgoal "a \"b\"""#,
            "x",
            json!({"checks": ["grep \"a b\" f"], "subgoals": ["a \"b\""]}),
        ),
        ("x --check “grep ‘a b’ —quiet f”", "x", json!({"checks": ["grep 'a b' --quiet f"]})),
        ("x --keyword DONE. --keyword-in reply", "x", json!({"keywords": ["DONE."], "keyword_in": "reply"})),
        ("x --audit y --protect 'tests/**'", "x y", json!({"audit": true, "protect": ["tests/**"]})),
    ] {
        assert_eq!(command(&format!("/goal {typed}")), set(text, json));
    }
}

#[test]
fn each_mistake_says_what_to_do() {
    for (text, advice) in [
        ("/gaol x", "did you mean /goal?"),
        ("/resume", "did you mean /goal resume?"),
        ("/status", "did you mean /goal status?"),
        ("/init", "there is no /init; /help lists the commands."),
        ("/goal x --max-turn 3", "write --max-turns,"),
        ("/goal x —max-turns 5", "write --max-turns,"),
        ("/goal x –max-cost=5", "write --max-cost,"),
        ("/goal x -max-time 5m", "write --max-time,"),
        ("/goal x --max_tokens 5k", "write --max-tokens,"),
        ("/goal x --Max-Turns 5", "write --max-turns,"),
        ("/goal x --max-turns5", "write --max-turns,"),
        ("/goal x max-turns 5", "write --max-turns,"),
        ("/goal x --max-iterations 5", "write --max-turns,"),
        ("/goal x --budget $5", "write --max-cost,"),
        ("/goal x —check “make”", "write --check,"),
        ("/goal x --chek 'make'", "write --check,"),
        ("/goal x —audit", "write --audit,"),
        ("/goal x --check \"make", "never closed"),
        ("/goal x --max-turns 0", "above zero"),
        ("/goal x --max-cost -1", "above zero"),
        ("/goal x --max-time 90", "with its unit"),
        ("/goal x --max-turns", "a value is required"),
        ("/goal x --evaluator magic", "llm, keyword, check"),
        ("/goal --max-turns 5", "/goal --edit"),
        ("/goal resume --fresh", "only budgets"),
        ("/goal pause --fresh", "takes no flags"),
        ("/subgoal remove 0", "from 1"),
        ("/undo all", "usage: /undo [N]"),
        ("/clear the cache", "usage: /clear"),
        ("/draft", "usage: /draft TEXT"),
        ("/loop 5m", "usage: /loop"),
        ("/loop 1s x", "from 10s to 3d"),
        ("/loop 0m x", "from 10s to 3d"),
        ("/loop 5m /loop x", "cannot run /loop"),
        ("/loop 5m /gaol x", "did you mean /goal?"),
    ] {
        let message = parse(text).expect_err(text).to_string();
        assert!(message.contains(advice), "{text}: {message}");
    }
}

#[test]
fn a_loop_takes_its_interval_from_either_end() {
    for (typed, every_s, text) in [
        ("check CI", 600, "check CI"),
        ("30m check CI", 1800, "check CI"),
        ("1h 30m /goal status", 5400, "/goal status"),
        ("check CI every 2 hours", 7200, "check CI"),
        ("every hour, check CI", 3600, "check CI"),
        ("check every file", 600, "check every file"),
        ("3 files need a look", 600, "3 files need a look"),
        ("list open issues", 600, "list open issues"),
    ] {
        assert_eq!(command(&format!("/loop {typed}")), Command::Loop(LoopCommand::Set { every_s, text: text.into() }));
    }
}

#[test]
fn completion_offers_commands_words_flags_and_values() {
    for (typed, expected) in [
        ("/re", "/redo /retry"),
        ("/goal re", "resume"),
        ("/loop ", "list clear"),
        ("/goal fix re", ""),
        ("/goal fix --max-t", "--max-turns --max-tokens --max-time"),
        ("/goal resume --", "--max-turns --max-tokens --max-cost --max-time"),
        ("/goal x --evaluator ", "llm keyword check"),
        ("hello /g", ""),
    ] {
        let (words, descriptions): (Vec<_>, Vec<_>) = complete(typed).into_iter().unzip();
        assert_eq!(words.join(" "), expected);
        assert!(descriptions.iter().all(|description| !description.is_empty()));
    }
}

#[test]
fn a_written_goal_is_plain_and_names_every_flag_that_differs() {
    assert_eq!(goal_command(&GoalSpec::new("it's done")), "/goal it's done");
    assert_eq!(goal_command(&GoalSpec::new("stop")), "/goal \"stop\"");
    let typed = "/goal x --check 'grep \"a\" f' --protect \"tests\" --max-turns 20 --max-tokens 100k --max-time 90m";
    let Command::Goal(GoalCommand::Set { text, flags }) = command(typed) else { panic!() };
    assert_eq!(goal_command(&spec::new(&text, &flags, &GoalFlags::default()).unwrap()), typed);
}

#[test]
fn a_written_goal_parses_back_to_itself() {
    let (texts, mut rng, none) =
        (noise(PIECES, 3_000).collect::<Vec<_>>(), fastrand::Rng::with_seed(1), GoalFlags::default());
    let mut tried = 0;
    for texts in texts.windows(3) {
        let options = json!({
            "checks": [texts[1]], "subgoals": [texts[2]], "keywords": [texts[2]], "protect": ["a b/*"], "evaluator": "check",
            "keyword_in": "reply", "check_timeout_s": rng.u64(1..9_999), "every": 2, "min_turns": 3, "allow_test_edits": true,
            "no_confirm": true, "audit": true, "fresh": true, "budgets": {"max_turns": "none"},
        });
        let options = options.as_object().unwrap().clone().into_iter().filter(|_| rng.u8(..4) == 0);
        let mut given = flags(Value::Object(options.collect()));
        given.budgets.max_tokens = rng.bool().then(|| rng.u64(1..5) * 500);
        given.budgets.max_cost = rng.bool().then(|| rng.f64() + 1e-9);
        given.budgets.max_time_s = rng.bool().then(|| rng.u64(1..200) * 30);
        let Ok(goal) = spec::new(&texts[0], &given, &none) else { continue };
        tried += 1;
        let written = goal_command(&goal);
        let Command::Goal(GoalCommand::Set { text, flags }) = command(&written) else { panic!("{written}") };
        assert_eq!(spec::new(&text, &flags, &none).as_ref(), Ok(&goal), "{written}");
        let Command::Goal(GoalCommand::Edit { text, flags }) = command(&edit_command(&goal)) else {
            panic!("{written}")
        };
        assert_eq!(spec::edit(&goal, text.as_deref(), &flags), Ok(goal));
    }
    assert!(tried > 1_000);
}

#[test]
fn a_known_command_is_never_taken_for_a_message() {
    for (argument, entry) in noise(PIECES, 6_000).zip(COMMANDS.iter().cycle()) {
        let text = format!("/{} {argument}", entry.name);
        assert_ne!(parse(&text), Ok(None));
        complete(&text);
    }
    assert!(parse(&format!("/goal {}", "\"a #\" ".repeat(20_000))).is_ok());
}
