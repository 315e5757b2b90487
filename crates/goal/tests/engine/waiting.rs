//! Background jobs.

use attain_goal::Next;
use attain_protocol::*;

use crate::world::*;

fn start(world: &mut World, id: u32, kind: JobKind) {
    world.put(Event::JobStarted(Job { id, kind, title: format!("work {id}") }));
}

fn end(world: &mut World, id: u32) {
    world.give(Event::JobEnded { id, status: ToolStatus::Ok, report: Some(format!("Result of job {id}.")) });
}

#[test]
fn jobs_cause_no_model_call_while_they_run_and_their_results_arrive_in_one_turn() {
    let mut world = World::pursuing(goal());
    start(&mut world, 1, JobKind::Task);
    start(&mut world, 2, JobKind::Subagent);
    world.reply("Waiting for them.");
    world.pass(29 * 60);
    end(&mut world, 1);
    assert_eq!((world.next(), world.judge_calls()), (Next::Rest, 0));
    assert_eq!(world.engine.activity(world.now).to_string(), "waiting for job 2 (work 2)");
    end(&mut world, 2);
    world.edit();
    let results: Vec<_> = world.runs().iter().map(|prompt| prompt.matches("Result of job").count()).collect();
    assert_eq!(results, [0, 2, 0]);
}

#[test]
fn a_long_job_wakes_the_agent_once_and_runs_on() {
    let mut world = World::pursuing(goal());
    start(&mut world, 1, JobKind::Task);
    world.reply("Training.");
    world.now = world.engine.deadline(world.now).unwrap();
    world.settle();
    assert!(world.prompt().contains("Still running after 30 minutes"));
    world.reply("It needs longer.");
    world.pass(10 * 3_600);
    assert_eq!((world.next(), world.runs().len(), world.outcome()), (Next::Rest, 2, None));
    end(&mut world, 1);
    assert!(world.prompt().contains("Result of job 1."));
}

#[test]
fn a_dev_server_delays_no_verdict_and_is_named_in_the_outcome() {
    let mut world = World::pursuing(goal());
    start(&mut world, 1, JobKind::Service);
    (world.judge, world.confirm_passes) = (met(), true);
    world.edit();
    assert_eq!(
        (world.outcome(), world.status().notes),
        (Some(Outcome::Met), vec!["Ends with the session: work 1".into()])
    );
}

#[test]
fn a_job_that_died_with_its_process_is_not_awaited_and_each_result_arrives_once() {
    let mut world = World::pursuing(goal());
    start(&mut world, 1, JobKind::Task);
    start(&mut world, 2, JobKind::Task);
    world.reply("Waiting.");
    end(&mut world, 1);
    world.crash();
    world.resume(&BudgetFlags::default());
    assert!(world.prompt().contains("Job 2 (work 2) was cut off"));
    world.crash();
    world.resume(&BudgetFlags::default());
    assert_eq!(world.runs().concat().matches("Result of job 1.").count(), 1);
}

#[test]
fn a_pause_ends_subagents_and_a_finished_command_starts_no_run() {
    let mut world = World::pursuing(goal());
    start(&mut world, 1, JobKind::Task);
    start(&mut world, 2, JobKind::Subagent);
    world.give(Event::Halted { by: Halt::Pause });
    assert_eq!(world.engine.jobs().map(|job| job.id).collect::<Vec<_>>(), [1]);
    end(&mut world, 1);
    assert_eq!((world.next(), world.runs().len()), (Next::Rest, 1));
}

#[test]
fn outside_a_goal_a_finished_job_brings_a_callback_turn() {
    let mut world = World::new();
    world.say("build it in the background");
    start(&mut world, 1, JobKind::Task);
    world.reply("Started.");
    assert_eq!(world.engine.activity(world.now), Activity::Idle);
    end(&mut world, 1);
    assert_eq!(world.prompt(), "Result of job 1.");
}

#[test]
fn starting_a_job_in_every_turn_puts_off_neither_the_judge_nor_a_stall() {
    for (has_news, outcome, turns) in [(true, Outcome::Met, 5), (false, Outcome::Stalled, 5)] {
        let mut world = World::pursuing(goal());
        (world.judge, world.confirm_passes) = (met(), has_news);
        while world.is_running() {
            let id = world.engine.next_job_id();
            start(&mut world, id, JobKind::Task);
            world.files += u32::from(has_news);
            world.reply("Waiting.");
            end(&mut world, id);
        }
        assert_eq!((world.outcome(), world.status().turns), (Some(outcome), turns));
    }
}

#[test]
fn a_stop_in_plain_words_is_judged_while_a_job_runs() {
    let mut world = World::pursuing(goal());
    start(&mut world, 1, JobKind::Task);
    world.reply("Waiting.");
    world.say("stop now");
    world.judge = says(Verdict::Blocked, "The user said to stop.", None);
    world.reply("Stopped.");
    end(&mut world, 1);
    assert_eq!((world.outcome(), world.runs().len()), (Some(Outcome::Blocked), 2));
}

#[test]
fn a_new_goal_does_not_wait_for_the_old_ones_job() {
    let mut world = World::pursuing(goal());
    start(&mut world, 1, JobKind::Task);
    world.give(Event::Halted { by: Halt::Replace });
    world.give(Event::GoalSet { spec: Box::new(goal()) });
    assert!(world.is_running());
}
