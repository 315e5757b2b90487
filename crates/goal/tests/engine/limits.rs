//! Budgets, and what is left of them after a stop.

use attain_goal::{ControlError, Refusal, Task};
use attain_protocol::quantity::TurnLimit;
use attain_protocol::*;

use crate::world::*;

fn limited(budgets: Budgets) -> World {
    World::pursuing(GoalSpec { budgets, ..checked_goal() })
}

fn request(world: &mut World, prompt: u64, output: u64) {
    let reservation = world.engine.reserve(&estimate(Purpose::Agent, prompt)).unwrap();
    world.put(Event::Reserved(reservation.clone()));
    world.put(spend(&reservation, prompt, output));
}

fn shortfall(world: &World, prompt: u64) -> Shortfall {
    match world.engine.reserve(&estimate(Purpose::Agent, prompt)) {
        Err(Refusal::Shortfall(shortfall)) => shortfall,
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_output_limit_is_cut_to_what_is_left() {
    let world = limited(Budgets { tokens: Some(1_200), ..Budgets::default() });
    let output =
        |prompt| world.engine.reserve(&estimate(Purpose::Agent, prompt)).map(|reservation| reservation.output).ok();
    assert_eq!([100, 1_000, 1_190, 1_191].map(output), [Some(500), Some(200), Some(10), None]);
}

#[test]
fn an_exhausted_goal_says_what_was_needed_and_how_its_checks_stand_now() {
    let mut world = limited(Budgets { tokens: Some(5_000), ..Budgets::default() });
    request(&mut world, 3_000, 100);
    world.checks_pass = true;
    world.give(Event::RunEnded { end: RunEnd::OutOfBudget(shortfall(&world, 3_200)) });
    let reason =
        "The next agent request needs up to 3.2k tokens, and 1.9k of 5k are left. The check `make check` passed.";
    assert_eq!(
        (world.outcome(), world.status().reason, world.status().turns),
        (Some(Outcome::Exhausted), reason.into(), 0)
    );
}

#[test]
fn a_request_waits_for_room_that_another_holds() {
    let mut world = limited(Budgets { tokens: Some(1_000), ..Budgets::default() });
    let first = world.engine.reserve(&estimate(Purpose::Agent, 100)).unwrap();
    world.put(Event::Reserved(first.clone()));
    assert_eq!(world.engine.reserve(&estimate(Purpose::Agent, 100)), Err(Refusal::Later));
    world.put(spend(&first, 100, 20));
    assert!(world.engine.reserve(&estimate(Purpose::Agent, 100)).is_ok());
}

#[test]
fn a_pause_at_four_ninety_of_five_dollars_leaves_ten_cents() {
    let mut world = limited(Budgets { cost_usd: Some(5.0), ..Budgets::default() });
    request(&mut world, 4_500, 400);
    world.give(Event::Halted { by: Halt::Pause });
    assert_eq!(world.resume(&BudgetFlags::default()), None);
    assert!(shortfall(&world, 200).reason.contains("$0.10 of $5.00 are left"));
}

#[test]
fn resuming_an_exhausted_goal_grants_the_first_allowance_each_time() {
    let mut world = limited(Budgets { turns: Some(2), tokens: Some(9_000), ..Budgets::default() });
    for total in [4, 6] {
        world.edit();
        world.edit();
        assert_eq!(world.status().exhausted, Some(Budget::Turns));
        assert!(world.resume(&BudgetFlags::default()).unwrap().contains("2 turns more"));
        assert_eq!(world.status().budgets, Budgets { turns: Some(total), tokens: Some(9_000), ..Budgets::default() });
    }
}

#[test]
fn budgets_given_to_resume_are_totals() {
    let mut world = limited(Budgets { turns: Some(2), ..Budgets::default() });
    world.edit();
    world.edit();
    let turns = |turns| BudgetFlags { max_turns: Some(TurnLimit::At(turns)), ..BudgetFlags::default() };
    assert!(matches!(world.engine.resumption(&turns(2), world.now), Err(ControlError::AlreadySpent(_))));
    assert_eq!(world.resume(&turns(3)), None);
    world.edit();
    assert_eq!((world.outcome(), world.status().turns), (Some(Outcome::Exhausted), 3));
}

#[test]
fn time_runs_out_in_the_middle_of_a_run_but_not_while_paused_or_waiting_for_a_reset() {
    let mut world = limited(Budgets { time_s: Some(600), ..Budgets::default() });
    world.pass(100);
    world.give(Event::Halted { by: Halt::Pause });
    world.pass(10_000);
    world.resume(&BudgetFlags::default());
    world.give(Event::Waiting(Wait { kind: WaitKind::UsageLimit, seconds: 7_200.0, cause: "Usage limit".into() }));
    world.pass(7_200 + 499);
    assert!(world.is_running());
    world.now = world.engine.deadline(world.now).unwrap();
    world.settle();
    assert_eq!(
        (world.status().exhausted, world.status().elapsed_s, world.status().turns),
        (Some(Budget::Time), 600, 0)
    );
}

#[test]
fn a_judge_that_does_not_fit_is_tried_standalone_before_the_goal_stops() {
    let mut world = limited(Budgets { tokens: Some(1_000), ..Budgets::default() });
    (world.checks_pass, world.judge) = (true, Err(NoAnswer::OutOfBudget(shortfall(&world, 2_000))));
    world.edit();
    assert_eq!((world.outcome(), world.judge_calls()), (Some(Outcome::Exhausted), 2));
}

#[test]
fn a_crash_keeps_the_counters_and_charges_what_was_reserved() {
    let mut world = limited(Budgets::default());
    request(&mut world, 1_000, 100);
    world.edit();
    world.pass(30);
    world.put(Event::Reserved(world.engine.reserve(&estimate(Purpose::Agent, 2_000)).unwrap()));
    world.pass(86_400);
    world.crash();
    let status = world.status();
    assert_eq!(
        (status.outcome, status.turns, status.tokens, status.elapsed_s),
        (Some(Outcome::Interrupted), 1, 3_600, 30)
    );
    world.resume(&BudgetFlags::default());
    assert!(world.is_running() && world.prompt().contains("cut short"));
}

#[test]
fn a_crash_during_a_judgement_loses_no_turn() {
    let mut world = World::pursuing(goal());
    world.finish("Done.");
    world.reach(|task| matches!(task, Task::Judge { .. }));
    world.crash();
    (world.judge, world.confirm_passes) = (met(), true);
    world.resume(&BudgetFlags::default());
    assert_eq!((world.outcome(), world.runs().len()), (Some(Outcome::Met), 1));
}

#[test]
fn replaying_the_log_does_not_revive_a_cleared_goal() {
    let mut world = limited(Budgets::default());
    request(&mut world, 1_000, 100);
    world.give(Event::Halted { by: Halt::Clear });
    world.crash();
    assert_eq!((world.outcome(), world.status().tokens), (Some(Outcome::Cleared), 1_100));
    assert!(matches!(world.engine.resumption(&BudgetFlags::default(), world.now), Err(ControlError::Over(_))));
}

#[test]
fn old_output_is_folded_between_turns_once_it_passes_twelve_thousand_tokens() {
    let mut world = World::pursuing(goal());
    let folds = [(); 7].map(|()| {
        world.shell("cat log", &"x".repeat(20_000), 0);
        world.edit();
        world.log.iter().filter(|record| record.event == Event::Folded).count()
    });
    assert_eq!(folds, [0, 0, 0, 1, 1, 1, 2]);
}

#[test]
fn a_fresh_run_has_the_whole_goal_and_the_hand_over_note() {
    let mut world = World::pursuing(GoalSpec { fresh: true, ..goal() });
    world.files = 1;
    world.reply("Left: the lexer.");
    assert!(
        ["Goal: all tests pass", "Left: the lexer.", "Two tests still fail."]
            .iter()
            .all(|part| world.prompt().contains(part))
    );
    assert!(
        world.log.iter().all(|record| !matches!(record.event, Event::RunStarted { context: Context::History, .. }))
    );
}

#[test]
fn time_counts_again_as_soon_as_anyone_works_during_a_wait_for_a_reset() {
    let mut world = limited(Budgets { time_s: Some(60), ..Budgets::default() });
    world.give(Event::Waiting(Wait { kind: WaitKind::UsageLimit, seconds: 3_600.0, cause: "Usage limit".into() }));
    request(&mut world, 100, 10);
    world.pass(60);
    world.settle();
    assert_eq!(world.status().exhausted, Some(Budget::Time));
}

#[test]
fn a_question_in_the_last_turn_can_be_answered() {
    let mut world = limited(Budgets { turns: Some(1), ..Budgets::default() });
    world.judge = says(Verdict::Blocked, "Which one?", None);
    world.reply("Which one?");
    world.say("The first.");
    assert_eq!((world.prompt(), world.status().budgets.turns), ("The first.".into(), Some(2)));
}

#[test]
fn subagents_cannot_multiply_a_runs_requests_without_end() {
    let mut world = limited(Budgets::default());
    (0..1_000).for_each(|_| request(&mut world, 100, 10));
    assert!(world.engine.is_spinning());
}
