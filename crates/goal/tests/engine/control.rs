//! The user outranks the goal.

use attain_goal::{Next, Task};
use attain_protocol::*;

use crate::world::*;

#[test]
fn an_interrupt_pauses_the_goal_whatever_it_is_doing() {
    let stages: [fn(&Task) -> bool; 4] = [
        |task| matches!(task, Task::Run(_)),
        |task| matches!(task, Task::Check(_)),
        |task| matches!(task, Task::Judge { .. }),
        |task| matches!(task, Task::Confirm { .. }),
    ];
    for stage in stages {
        let mut world = World::new();
        (world.judge, world.checks_pass, world.confirm_passes) = (met(), true, true);
        world.give(Event::GoalSet { spec: Box::new(checked_goal()) });
        let task = world.reach(stage);
        world.put(Event::Halted { by: Halt::Pause });
        world.give(world.result_of(&task));
        assert_eq!(
            (world.outcome(), world.runs().len(), world.next()),
            (Some(Outcome::Paused), 1, Next::Rest),
            "{task:?}"
        );
    }
}

#[test]
fn a_verdict_that_arrives_after_a_replace_or_an_edit_is_dropped() {
    let other = Box::new(GoalSpec { confirm: false, ..GoalSpec::new("the docs are complete") });
    for replaces in [true, false] {
        let mut world = World::pursuing(GoalSpec { confirm: false, ..goal() });
        let Task::Judge { ticket, .. } = world.reach(|task| matches!(task, Task::Judge { .. })) else { unreachable!() };
        if replaces {
            world.give(Event::Halted { by: Halt::Replace });
            world.give(Event::GoalSet { spec: other.clone() });
            world.finish("Done.");
        } else {
            world.put(Event::GoalEdited { spec: other.clone() });
        }
        world.give(Event::Judged { ticket, judgement: met().unwrap() });
        assert_eq!(world.outcome(), None);
    }
}

#[test]
fn an_edited_goal_is_restated_whole() {
    let mut world = World::pursuing(goal());
    world.give(Event::GoalEdited { spec: Box::new(GoalSpec { subgoals: vec!["no warnings".into()], ..goal() }) });
    world.edit();
    assert!(world.prompt().contains("Goal: all tests pass") && world.prompt().contains("1. no warnings"));
}

#[test]
fn a_turn_in_which_the_user_said_stop_is_judged_and_not_continued() {
    let mut world = World::pursuing(GoalSpec { every: 5, ..checked_goal() });
    world.say("stop, leave it as it is");
    world.put(world.engine.steer().unwrap());
    world.judge = says(Verdict::Blocked, "The user said to stop.", None);
    world.edit();
    assert_eq!((world.outcome(), world.runs().len()), (Some(Outcome::Blocked), 1));
}

#[test]
fn with_no_judge_the_goal_pauses_after_the_user_cuts_in() {
    let mut world = World::pursuing(GoalSpec { evaluator: Evaluator::Check, ..checked_goal() });
    world.say("wait");
    world.edit();
    assert_eq!(world.prompt(), "wait");
    world.reply("Waiting.");
    assert_eq!(world.outcome(), Some(Outcome::Paused));
}

#[test]
fn a_blocked_goal_calls_no_model_until_its_question_is_answered() {
    let mut world = World::pursuing(checked_goal());
    world.judge = says(Verdict::Blocked, "May I drop the table?", None);
    world.reply("May I drop the table?");
    world.pass(86_400);
    assert_eq!(
        (world.outcome(), world.status().reason, world.next()),
        (Some(Outcome::Blocked), "May I drop the table?".into(), Next::Rest)
    );
    world.say("Yes.");
    assert_eq!((world.outcome(), world.prompt()), (None, "Yes.".into()));
}

#[test]
fn the_agent_is_told_once_that_the_goal_is_paused() {
    let mut world = World::pursuing(goal());
    world.give(Event::Halted { by: Halt::Pause });
    for told in [true, false] {
        world.say("what does lex() do?");
        assert_eq!(world.prompt().contains("The earlier goal is paused"), told);
        world.reply("It lexes.");
    }
    assert_eq!((world.outcome(), world.status().turns, world.judge_calls()), (Some(Outcome::Paused), 0, 0));
}

#[test]
fn undoing_the_turn_that_met_a_goal_pauses_it() {
    let mut world = World::pursuing(goal());
    (world.judge, world.confirm_passes) = (met(), true);
    world.edit();
    world.give(world.undone(2));
    assert_eq!((world.outcome(), world.level()), (Some(Outcome::Paused), None));
    world.resume(&BudgetFlags::default());
    assert!(world.prompt().contains("Goal: all tests pass"));
}

#[test]
fn a_stop_hook_blocks_eight_times_at_most_and_never_fires_for_a_goal() {
    let mut world = World::new();
    world.hook = Some("Go on.".into());
    world.say("hello");
    while world.is_running() {
        world.reply("Hello.");
    }
    assert_eq!(world.runs().len(), 9);

    let mut world = World::pursuing(goal());
    (world.hook, world.judge, world.confirm_passes) = (Some("Go on.".into()), met(), true);
    world.edit();
    assert!(!world.tasks.contains(&Task::StopHooks));
}

#[test]
fn a_loop_fires_only_when_idle_collapses_missed_firings_and_expires() {
    let repeat = Loop { id: 1, every_s: 600, text: "check the deploy".into() };
    let mut world = World::new();
    world.give(Event::LoopSet(repeat.clone()));
    assert_eq!(world.next(), Next::Fire(repeat.clone()));
    world.put(Event::LoopFired { id: 1 });
    world.say("a long piece of work");
    world.pass(3_600);
    assert!(world.is_running());
    world.reply("Done.");
    assert_eq!(world.next(), Next::Fire(repeat));
    world.put(Event::LoopFired { id: 1 });
    assert_eq!(world.next(), Next::Rest);
    world.pass(3 * 86_400);
    assert_eq!((world.next(), world.engine.deadline(world.now)), (Next::Rest, None));
}
