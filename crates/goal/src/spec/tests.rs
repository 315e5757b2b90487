use serde_json::{Value, json};

use super::*;

fn flags(json: Value) -> GoalFlags {
    serde_json::from_value(json).unwrap()
}

fn goal(text: &str, json: Value) -> Result<GoalSpec, SpecError> {
    new(text, &flags(json), &GoalFlags::default())
}

#[test]
fn twenty_turns_apply_only_where_no_budget_is_set() {
    assert_eq!(goal("x", json!({})), Ok(GoalSpec::new("x")));
    let budgets = |json| goal("x", json!({"budgets": json})).unwrap().budgets;
    assert_eq!(budgets(json!({"max_cost": 5})), Budgets { cost_usd: Some(5.0), ..Budgets::default() });
    assert_eq!(budgets(json!({"max_turns": "none"})), Budgets::default());
}

#[test]
fn a_flag_outranks_the_text_which_outranks_the_config() {
    let defaults = flags(json!({"checks": ["a", "b"], "every": 2, "budgets": {"max_turns": 9, "max_cost": 1}}));
    let spec = new("x, or stop after 5 turns", &flags(json!({"checks": ["b", "c"]})), &defaults).unwrap();
    assert_eq!((spec.text.as_str(), spec.every), ("x, or stop after 5 turns", 2));
    assert_eq!((spec.checks.join(""), spec.budgets.turns, spec.budgets.cost_usd), ("abc".into(), Some(5), Some(1.0)));
    assert_eq!(goal("x or stop after 5 turns", json!({"budgets": {"max_turns": 7}})).unwrap().budgets.turns, Some(7));
}

#[test]
fn the_text_sets_a_turn_limit_only_where_it_means_one() {
    for (text, turns) in [
        ("tests pass or stop after 3 turns", 3),
        ("Tests pass. Stop after 1 turn.", 1),
        ("tests pass (or give up after five turns)", 5),
        ("fix it --max-turns 5", 5),
        ("--max-turns=4 fix it\nwell", 4),
        ("the game must stop after 3 turns", 20),
        ("print \"win or stop after 3 turns\"", 20),
        ("document `--max-turns 5` and `--max-turn 5`", 20),
        ("fix the --max-turns handling", 20),
        ("make this work:\n  agent --max-turns 5 --max-turn 5\nand test it", 20),
    ] {
        assert_eq!(goal(text, json!({})).map(|spec| (spec.text, spec.budgets.turns)), Ok((text.into(), Some(turns))));
    }
}

#[test]
fn each_mistake_says_what_to_do() {
    for (text, json, advice) in [
        (" \n\u{FEFF}", json!({}), "the goal is empty"),
        (&"é".repeat(100_001), json!({}), "100001 characters"),
        ("fix it --max-turn 5", json!({}), "give --max-turns as a flag"),
        ("fix it —max-cost 5", json!({}), "give --max-cost as a flag"),
        ("fix it\r\n--check \"make test\" --max-turns 3\r\n", json!({}), "--check on the goal's last line"),
        ("fix it\n--max-turns 3 --protect=a.txt", json!({}), "--protect on the goal's last line"),
        ("x or stop after 0 turns", json!({}), "--max-turns: give a whole number above zero"),
        ("x", json!({"budgets": {"max_tokens": 0}}), "--max-tokens: give"),
        ("x", json!({"budgets": {"max_cost": -1}}), "--max-cost: give"),
        ("x", json!({"budgets": {"max_time_s": u64::MAX}}), "--max-time: give"),
        ("x", json!({"every": 0}), "--every: give"),
        ("x", json!({"min_turns": 0}), "--min-turns: give"),
        ("x", json!({"check_timeout_s": 0}), "--check-timeout: give"),
        ("x", json!({"checks": [" "]}), "--check is empty"),
        ("x", json!({"keywords": [""]}), "--keyword is empty"),
        ("x", json!({"subgoals": vec!["a"; 201]}), "more than 200 times"),
        ("x", json!({"checks": ["a".repeat(10_001)]}), "longer than 10000"),
        ("x", json!({"protect": ["a["]}), "--protect a[: unclosed"),
        ("x", json!({"evaluator": "check"}), "at least one --check"),
        ("x", json!({"evaluator": "keyword"}), "at least one --keyword"),
        ("x", json!({"keywords": ["k"], "subgoals": ["s"]}), "cannot judge subgoals"),
        ("x", json!({"keywords": ["k"], "audit": true}), "--audit needs a judge"),
        ("x", json!({"keywords": ["k"], "evaluator": "llm"}), "no effect with --evaluator llm"),
        ("x", json!({"keyword_in": "reply"}), "needs a --keyword"),
    ] {
        let message = goal(text, json).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
    assert!(goal(&"é".repeat(100_000), json!({})).is_ok());
    assert!(with_budgets(Budgets::default(), &BudgetFlags { max_cost: Some(f64::NAN), ..Default::default() }).is_err());
}

#[test]
fn an_edit_changes_what_is_given_and_keeps_the_rest() {
    let spec =
        goal("x or stop after 5 turns", json!({"keywords": ["k"], "checks": ["a"], "budgets": {"max_turns": 9}}))
            .unwrap();
    assert_eq!(spec.evaluator, Evaluator::Keyword);
    let edited = |text, json| edit(&spec, text, &flags(json)).unwrap();
    assert_eq!(edited(None, json!({})), spec);
    assert_eq!(edited(Some("y or stop after 5 turns"), json!({})).budgets.turns, Some(9));
    assert_eq!(edited(Some("y or stop after 6 turns"), json!({})).budgets.turns, Some(6));
    assert_eq!(edited(None, json!({"checks": ["b"]})), GoalSpec { checks: vec!["b".into()], ..spec.clone() });
    assert_eq!(edited(None, json!({"checks": [""]})), GoalSpec { checks: Vec::new(), ..spec.clone() });
    assert_eq!(edited(None, json!({"evaluator": "llm"})).keywords, [""; 0]);
    assert_eq!(
        edited(None, json!({"budgets": {"max_cost": 2}})).budgets,
        Budgets { cost_usd: Some(2.0), ..spec.budgets }
    );
    assert_eq!(with_subgoals(&spec, vec!["s".into()]), Err(SpecError::SubgoalsNeedJudge(Evaluator::Keyword)));
}

#[test]
fn a_flag_that_stayed_text_is_pointed_out() {
    for (text, json, is_pointed_out) in [
        ("it works --check pytest", json!({}), true),
        ("it works\nwell --protect=Cargo.toml", json!({}), true),
        ("cargo fmt --check passes", json!({"checks": ["cargo fmt --check"]}), false),
        ("`cargo fmt --check` passes", json!({}), false),
        ("this passes:\ncargo fmt --check\nin each crate", json!({}), false),
    ] {
        assert_eq!(flag_left_in(&goal(text, json).unwrap()).is_some(), is_pointed_out, "{text}");
    }
}
