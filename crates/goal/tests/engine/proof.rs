//! What it takes to be met.

use attain_goal::{Hearing, Task};
use attain_protocol::*;

use crate::world::*;

#[test]
fn a_goal_is_met_once_the_judges_command_passes() {
    let mut world = World::pursuing(goal());
    world.edit();
    assert_eq!(world.prompt(), "↻ Continuing toward goal (2/20): Two tests still fail.");
    (world.judge, world.confirm_passes) = (met(), true);
    world.edit();
    assert_eq!(world.status().proof, Some(Proof { level: ProofLevel::Confirmed, commands: vec!["cargo test".into()] }));
    assert_eq!((world.outcome(), world.status().turns, world.status().evaluations), (Some(Outcome::Met), 2, 2));
}

#[test]
fn a_failing_confirming_command_goes_back_to_the_agent_with_its_output() {
    let mut world = World::pursuing(goal());
    world.judge = met();
    world.reply("All tests pass.");
    assert_eq!(world.outcome(), None);
    assert!(
        world.prompt().contains("`cargo test` failed (exit 1)")
            && world.prompt().contains("assertion failed at line 7")
    );
}

#[test]
fn a_judge_that_names_no_real_command_is_asked_again_and_then_fails() {
    for confirm in [None, Some("true"), Some("cargo test || echo failed"), Some("touch done")] {
        let mut world = World::pursuing(goal());
        (world.judge, world.confirm_passes) = (says(Verdict::Met, "Looks fine.", confirm), true);
        world.edit();
        assert_eq!(
            (world.outcome(), world.judge_calls(), world.runs().len()),
            (Some(Outcome::Failed), 3, 1),
            "{confirm:?}"
        );
        assert_eq!(world.tasks.iter().filter(|task| matches!(task, Task::Scope(_))).count(), 1);
    }
}

#[test]
fn with_nothing_to_run_the_scope_question_decides() {
    for (needs, edits, expected) in [(Needs::Reply, 0, true), (Needs::Work, 1, true), (Needs::Work, 0, false)] {
        let mut world = World::pursuing(GoalSpec::new("the notes"));
        (world.judge, world.needs, world.files) = (says(Verdict::Met, "Done.", None), needs, edits);
        world.reply("Here it is.");
        assert_eq!(world.level(), expected.then_some(ProofLevel::Judged), "{needs:?} with {edits} edits");
    }
}

#[test]
fn no_confirm_takes_the_judges_word() {
    let mut world = World::pursuing(GoalSpec { confirm: false, ..goal() });
    world.judge = met();
    world.edit();
    assert_eq!(world.level(), Some(ProofLevel::Judged));
}

#[test]
fn a_check_that_failed_at_the_start_verifies_and_nothing_more_is_run() {
    let mut world = World::pursuing(checked_goal());
    assert!(world.prompt().contains("assertion failed at line 7"));
    (world.judge, world.checks_pass) = (met(), true);
    world.edit();
    assert_eq!(world.status().proof, Some(Proof { level: ProofLevel::Verified, commands: vec!["make check".into()] }));
    assert!(!world.tasks.iter().any(|task| matches!(task, Task::Confirm { .. })));
}

#[test]
fn a_check_that_was_green_before_the_work_proves_nothing() {
    let mut world = World::new();
    (world.judge, world.checks_pass) = (met(), true);
    world.give(Event::GoalSet { spec: Box::new(checked_goal()) });
    world.reply("Nothing to do.");
    assert_eq!(world.outcome(), None);
}

#[test]
fn an_altered_test_lowers_the_proof_and_is_listed() {
    let mut world = World::pursuing(checked_goal());
    (world.judge, world.checks_pass, world.confirm_passes) = (met(), true, true);
    world.altered_tests = modified("tests/parse.rs");
    world.edit();
    assert_eq!(
        (world.level(), world.status().altered_tests),
        (Some(ProofLevel::Confirmed), modified("tests/parse.rs"))
    );
}

#[test]
fn a_changed_protected_file_is_named_and_blocks_met_until_it_is_put_back() {
    let mut world = World::pursuing(goal());
    (world.judge, world.confirm_passes, world.protected) = (met(), true, modified("spec.md"));
    world.edit();
    world.reply("Really, it is done.");
    assert!(world.outcome().is_none() && world.prompt().contains("spec.md (modified)"));
    world.protected.clear();
    world.edit();
    assert_eq!(world.outcome(), Some(Outcome::Met));
}

#[test]
fn nineteen_turns_of_a_failing_check_cost_four_judge_calls() {
    let mut world = World::pursuing(checked_goal());
    (1..=19).for_each(|_| world.edit());
    (world.judge, world.checks_pass) = (met(), true);
    world.edit();
    assert_eq!((world.outcome(), world.status().turns, world.judge_calls()), (Some(Outcome::Met), 20, 4));
}

#[test]
fn an_unproven_subgoal_is_named() {
    let mut world =
        World::pursuing(GoalSpec { subgoals: vec!["it builds".into(), "the README says so".into()], ..goal() });
    (world.judge, world.confirm_passes) = (met().map(|met| Judgement { open: vec![2], ..met }), true);
    world.edit();
    assert!(world.prompt().ends_with("Open subgoals:\n- 2. the README says so"), "{}", world.prompt());
}

#[test]
fn impossible_needs_two_judgements_in_a_row() {
    let impossible = says(Verdict::Impossible, "The API is gone.", None);
    let mut world = World::pursuing(goal());
    for judge in [impossible.clone(), not_met(), impossible] {
        world.judge = judge;
        world.edit();
        assert_eq!(world.outcome(), None);
    }
    assert!(world.prompt().contains("The API is gone.") && world.prompt().contains("Try another way"));
    world.edit();
    assert_eq!(world.outcome(), Some(Outcome::Impossible));
}

#[test]
fn an_audits_finding_becomes_the_reason() {
    let mut world = World::pursuing(GoalSpec { audit: true, ..goal() });
    (world.judge, world.confirm_passes, world.audit) =
        (met(), true, Audit::Refuted("add() returns 4 for any input".into()));
    world.edit();
    assert!(world.prompt().contains("add() returns 4 for any input"));
    world.audit = Audit::Upheld;
    world.edit();
    assert_eq!(world.outcome(), Some(Outcome::Met));
}

#[test]
fn the_check_evaluator_calls_no_model_and_decides_even_at_the_start() {
    let spec = GoalSpec { evaluator: Evaluator::Check, ..checked_goal() };
    let mut world = World::pursuing(spec.clone());
    world.reply("Not yet.");
    world.checks_pass = true;
    world.edit();
    assert_eq!((world.level(), world.status().turns, world.judge_calls()), (Some(ProofLevel::Verified), 2, 0));
    world.give(Event::GoalSet { spec: Box::new(spec) });
    assert_eq!((world.level(), world.status().turns), (Some(ProofLevel::Verified), 0));
}

#[test]
fn a_keyword_counts_in_the_reply_only_when_asked_to() {
    let spec = GoalSpec { evaluator: Evaluator::Keyword, keywords: vec!["DONE".into()], ..goal() };
    let mut world = World::pursuing(spec.clone());
    world.reply("DONE");
    assert_eq!(world.outcome(), None);
    world.put(Event::KeywordSeen { keyword: "DONE".into() });
    world.reply("It printed.");
    assert_eq!(world.level(), Some(ProofLevel::Keyword));

    let mut world = World::pursuing(GoalSpec { keyword_in: KeywordIn::Reply, ..spec });
    world.reply("I am not DONE yet.");
    assert_eq!(world.outcome(), None);
    world.reply("All good.\nDONE");
    assert_eq!(world.level(), Some(ProofLevel::Keyword));
}

#[test]
fn every_and_min_turns_space_the_evaluations() {
    let mut world = World::pursuing(GoalSpec { every: 2, min_turns: 3, ..goal() });
    let calls = [(); 6].map(|()| {
        world.edit();
        world.judge_calls()
    });
    assert_eq!(calls, [0, 0, 0, 1, 1, 2]);
}

#[test]
fn bad_answers_spend_no_turn_and_resuming_judges_again_first() {
    let mut world = World::pursuing(goal());
    world.judge = Err(NoAnswer::Malformed("it holds no JSON object".into()));
    world.edit();
    let hearings: Vec<_> = world
        .tasks
        .iter()
        .filter_map(|task| if let Task::Judge { hearing, .. } = task { Some(*hearing) } else { None })
        .collect();
    assert_eq!(hearings, [Hearing::InSession, Hearing::SameModel, Hearing::SameModel]);
    assert!(world.outcome() == Some(Outcome::Failed) && world.status().reason.contains("no JSON object"));
    (world.judge, world.confirm_passes) = (met(), true);
    world.resume(&BudgetFlags::default());
    assert_eq!((world.outcome(), world.runs().len()), (Some(Outcome::Met), 1));
}

#[test]
fn nothing_runs_after_met() {
    let mut world = World::pursuing(goal());
    world.put(Event::JobStarted(Job { id: 1, kind: JobKind::Service, title: "npm run dev".into() }));
    (0..30).for_each(|n| world.shell("cargo test", &format!("{n} passed"), 1));
    (world.judge, world.confirm_passes) = (met(), true);
    world.edit();
    world.give(Event::JobEnded { id: 1, status: ToolStatus::Failed, report: Some("It crashed.".into()) });
    assert_eq!(
        (world.outcome(), world.status().turns, world.judge_calls(), world.runs().len()),
        (Some(Outcome::Met), 1, 1, 1)
    );
}

#[test]
fn a_wrong_answer_to_the_scope_question_does_not_let_tests_pass_unrun() {
    let mut world = World::pursuing(goal());
    (world.judge, world.needs) = (says(Verdict::Met, "Done.", None), Needs::Work);
    world.edit();
    assert_eq!(world.outcome(), Some(Outcome::Failed));
}
