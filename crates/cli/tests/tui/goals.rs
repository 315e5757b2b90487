//! Setting, watching and steering a goal.

use attain_testkit::{Gate, eventually};

use crate::*;

#[test]
fn a_goal_shows_its_meters_and_reason_and_rings_once_when_it_stops() {
    let gate = Gate::new();
    let agent = [Say::text("Looking."), fix().after(&gate), Say::text("Done.")];
    let rig = rig(Script::new().agent(agent).judge([Say::verdict("not_met", "It still holds 41."), met()]));
    let mut window = Window::ready(&rig, &[]);
    let screen = window.enter("/goal the answer is 42 --max-turns=3 --max-cost 5").shows("Last: It still holds 41.");
    assert!(screen.contains("1/3 turns") && screen.contains("/$5.00"), "{screen}");
    assert!(!window.output().contains('\x07'));
    gate.open();
    assert!(window.shows("Goal met: It holds 42.").contains("+ 42"));
    window.shows(READY);
    window.press(CTRL_D).exits(0);
    assert_eq!(window.output().matches('\x07').count(), 1);

    let mut reopened = Window::ready(&rig, &["-c"]);
    assert!(reopened.press(CTRL_D).exits(0).contains("Goal met"));
    assert!(!reopened.output().contains('\x07'));
}

#[test]
fn esc_and_ctrl_c_pause_the_goal_during_a_run_a_check_or_a_judgement() {
    let slow_check = "! grep -q 42 answer || sleep 1000";
    for (key, first, check, doing) in [
        (ESC, Say::shell("sleep 1000"), "true", "→ shell sleep 1000"),
        (CTRL_C, Say::shell("sleep 1000"), "true", "→ shell sleep 1000"),
        (ESC, fix(), slow_check, "Running checks"),
        (ESC, fix(), "true", "Judging"),
    ] {
        let rig = rig(Script::new().agent([first, Say::text("Done.")]).judge([Say::hang()]));
        let mut window = Window::ready(&rig, &[]);
        window.enter(&format!("/goal the answer is 42 --check '{check}'")).shows(doing);
        window.press(key).shows("/goal resume carries it on.");
        window.shows("◎ Goal paused: the answer is 42");
        assert_eq!(rig.status()["outcome"], "paused");
        assert_eq!(rig.status()["activity"]["kind"], "idle");
    }
}

#[test]
fn a_message_typed_during_a_run_is_seen_to_wait_goes_first_and_can_stop_the_goal() {
    let gate = Gate::new();
    let agent = [Say::shell("true").after(&gate), Say::text("Stopping."), fix(), Say::text("Done.")];
    let rig = rig(Script::new().agent(agent).judge([Say::verdict("blocked", "Shall I go on?"), met()]));
    let mut window = Window::ready(&rig, &[]);
    window.enter("/goal the answer is 42");
    rig.provider.wait_for(|_| true);
    window.enter("stop").shows("↳ Queued: stop");
    gate.open();
    assert!(!window.shows("› Answer the question").contains("Queued"));
    let asked = rig.provider.requests_for("agent");
    assert_eq!((asked.len(), asked[1].last_user_text()), (2, "stop"));
    window.enter("yes").shows("Goal met");
}

#[test]
fn a_session_that_another_process_runs_is_watched_and_typed_to() {
    let gate = Gate::new();
    let rig = rig(Script::new().agent([fix().after(&gate), Say::text("Done.")]).judge([met()]));
    let run = rig.start(["run", "the answer is 42"]);
    rig.provider.wait_for(|_| true);
    let mut glance = Window::open(&rig, &["-c"]);
    glance.shows("run by another process");
    glance.press(CTRL_D).exits(0);

    let mut window = Window::open(&rig, &[&rig.session()]);
    window.shows("0/20 turns");
    window.enter("be brief").shows("↳ Queued: be brief");
    gate.open();
    run.wait().exits(0);
    window.shows("Goal met");
    window.enter("thanks");
    rig.provider.wait_for(|seen| seen.last_user_text() == "thanks");
    eventually("the session to be this window's", || (!window.screen().contains("another process")).then_some(()));
}
