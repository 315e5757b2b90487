//! Going in circles, and what only looks like it.

use attain_protocol::*;

use crate::world::*;

#[test]
fn three_turns_with_nothing_new_stall_and_the_second_warns() {
    let mut world = World::pursuing(goal());
    world.reply("I am working on it.");
    assert!(!world.prompt().contains("Try another way"));
    world.reply("I am working on it.");
    assert!(world.prompt().contains("Try another way"));
    world.reply("I am working on it.");
    assert_eq!((world.outcome(), world.status().turns), (Some(Outcome::Stalled), 3));
}

#[test]
fn the_same_result_with_another_duration_is_not_new() {
    let mut world = World::pursuing(goal());
    for n in 1..=4 {
        world.shell("cargo test", &format!("2 failed; finished in 0.{n}2s"), 1);
        world.reply("Hm.");
    }
    assert_eq!(world.outcome(), Some(Outcome::Stalled));
}

#[test]
fn going_back_to_an_earlier_state_is_not_new() {
    let mut world = World::pursuing(goal());
    for files in [1, 0, 1, 0] {
        world.files = files;
        world.reply("Trying the other way.");
    }
    assert_eq!(world.outcome(), Some(Outcome::Stalled));
}

#[test]
fn polling_a_long_job_is_no_stall() {
    let mut world = World::pursuing(goal());
    for _ in 0..10 {
        world.shell("sleep 28", "", 28);
        world.reply("Still training.");
    }
    (0..20).for_each(|_| world.shell("sleep 28", "", 28));
    assert!(world.outcome().is_none() && !world.engine.is_spinning());
}

#[test]
fn new_replies_are_progress_only_where_the_reply_is_the_deliverable() {
    for (needs, expected) in [(Needs::Reply, None), (Needs::Command, Some(Outcome::Stalled))] {
        let mut world = World::pursuing(GoalSpec::new("a slogan"));
        world.needs = needs;
        ["A first try.", "A better one.", "The best so far."].into_iter().for_each(|text| world.reply(text));
        assert_eq!(world.outcome(), expected);
    }
}

#[test]
fn finished_work_is_evaluated_before_a_stall_or_the_last_turn_stops_it() {
    for turns in [20, 1] {
        let mut world = World::pursuing(GoalSpec {
            every: 5,
            budgets: Budgets { turns: Some(turns), ..Budgets::default() },
            ..goal()
        });
        (world.judge, world.confirm_passes) = (met(), true);
        world.edit();
        while world.is_running() {
            world.reply("It is done.");
        }
        assert_eq!((world.outcome(), world.judge_calls()), (Some(Outcome::Met), 1));
    }
}

#[test]
fn a_run_spins_on_ten_equal_results_but_not_between_real_edits() {
    let mut world = World::pursuing(goal());
    for n in 0..20 {
        world.shell(&format!("patch {n}"), "patched", 0);
        world.shell("make", "ok", 0);
    }
    for _ in 0..9 {
        assert!(!world.engine.is_spinning());
        world.shell("make", "ok", 0);
    }
    assert!(world.engine.is_spinning());
    world.give(Event::RunEnded { end: RunEnd::Spinning });
    assert_eq!((world.status().turns, world.judge_calls()), (1, 1));
}

#[test]
fn a_run_spins_at_two_hundred_model_calls() {
    let mut world = World::pursuing(goal());
    (0..199).for_each(|_| world.put(Event::Replied(Reply::default())));
    assert!(!world.engine.is_spinning());
    world.put(Event::Replied(Reply::default()));
    assert!(world.engine.is_spinning());
}

#[test]
fn endless_edits_are_judged_every_fifth_turn_and_end_at_the_limit() {
    let mut world = World::pursuing(checked_goal());
    while world.is_running() {
        world.edit();
    }
    assert_eq!((world.outcome(), world.status().turns, world.judge_calls()), (Some(Outcome::Exhausted), 20, 4));
    assert_eq!(world.status().reason, "The limit of 20 turns is reached. The check `make check` failed (exit 1).");
}
