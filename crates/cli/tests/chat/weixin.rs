//! What is particular to Weixin.

use attain_testkit::{Gate, Say, Script};
use serde_json::json;

use crate::weixin_server::{Fault, Weixin, log_in};
use crate::*;

#[test]
fn the_login_draws_a_code_and_gets_through_expiry_redirect_and_a_mistyped_number() {
    let rig = rig(echo());
    let weixin = Weixin::start(&rig);
    let served = rig.start(["serve", "--port", "0"]);
    until("the advice", || served.stderr().contains("Weixin: not started. Nobody is logged in"));
    weixin.world().login = ["expired"; 3].into();
    log_in(&rig, "").exits(1).says("none of 3 codes");
    weixin.world().login = ["need_verifycode"].into();
    log_in(&rig, "").exits(1).says("the input ended");

    weixin.world().login = ["wait", "expired", "scaned_but_redirect", "need_verifycode", "something_new"].into();
    let shown = log_in(&rig, "41\n42\r\n").exits(0).stdout;
    assert_eq!(shown.matches("weixin://scan").count(), 2);
    assert!(shown.contains("█▀▀▀▀▀█") && shown.contains("did not match") && !shown.contains("secret"), "{shown}");
    let served = serve(&rig, &[]);
    weixin.settle();
    served.signal("TERM");
    served.wait().exits(0);
    let calls = weixin.world().calls.clone();
    assert_eq!(
        calls.iter().filter(|call| call.starts_with("msg/")).collect::<Vec<_>>(),
        ["msg/notifystart", "msg/notifystop"]
    );
}

#[test]
fn the_outcome_gets_past_a_reply_that_would_use_up_the_quota_and_the_rest_follows_the_next_message() {
    let reply: String = (0..10).map(|part| format!("part {part} {}\n", "x".repeat(3_000))).collect();
    let script = Script::new().agent([Say::text(reply)]).judge([Say::verdict("blocked", "Which part?")]);
    let (rig, weixin) = connect::<Weixin>(script.start());
    let _served = serve(&rig, &[]);
    weixin.send("/goal write a lot");
    weixin.sees("Goal blocked: Which part?");
    weixin.sees("More is waiting");
    assert_eq!(weixin.count("part 9"), 0);
    weixin.send("/goal");
    weixin.sees("Outcome: blocked");
    let parts = weixin.screen().into_iter().filter(|text| text.starts_with("part")).map(|text| text[5..6].to_owned());
    assert_eq!(parts.collect::<String>(), "0123456789");
}

#[test]
fn broken_polls_repeated_messages_and_throttled_sends_lose_and_repeat_nothing() {
    let (rig, weixin) = connect::<Weixin>(echo());
    let _served = serve(&rig, &[]);
    weixin.world().poll_faults = [Fault::Cut, Fault::Status(429), Fault::Code(-1)].into();
    weixin.world().send_faults = [Fault::Status(502), Fault::Status(429)].into();
    weixin.send("one");
    weixin.sees("re: one");
    weixin.world().poll_faults = [Fault::Repeat].into();
    weixin.world().send_faults = [Fault::Code(-2)].into();
    weixin.send("two");
    until("the throttled send", || weixin.world().send_faults.is_empty());
    weixin.send("three");
    weixin.sees("re: three");
    assert_eq!(weixin.screen(), ["re: one", "re: two", "re: three"]);
    assert_eq!(prompts(&rig), ["one", "two", "three"]);
}

#[test]
fn a_stale_token_keeps_the_outcome_until_the_next_login() {
    let gate = Gate::new();
    let agent = [Say::text("It was weixin-bot-secret-1.").after(&gate)];
    let (rig, weixin) =
        connect::<Weixin>(Script::new().agent(agent).judge([Say::verdict("blocked", "Which?")]).start());
    let served = serve(&rig, &[]);
    weixin.send("/goal choose");
    weixin.sees("Goal: choose");
    weixin.world().token = "revoked".into();
    until("the advice", || served.stderr().contains("Run `attain login weixin`"));
    gate.open();
    until_stored(&rig, |chat| chat["outbox"].to_string().contains("Goal blocked"));
    weixin.send("/goal");
    log_in(&rig, "").exits(0);
    weixin.sees("Outcome: blocked");
    assert_eq!(
        ["Goal: choose\n```\nLimits", "It was [redacted].", "Goal blocked"].map(|text| weixin.count(text)),
        [1; 3]
    );
    assert!(!served.stderr().contains("secret"));
}

#[test]
fn a_voice_message_is_its_transcript_and_a_picture_is_declined() {
    let (rig, weixin) = connect::<Weixin>(echo());
    let _served = serve(&rig, &[]);
    weixin.world().post(OWNER, json!({"type": 2, "image_item": {}}));
    weixin.sees("reads only text");
    weixin.world().post(OWNER, json!({"type": 3, "voice_item": {"text": "你好"}}));
    weixin.sees("re: 你好");
    assert_eq!(weixin.screen().len(), 2);
}

#[test]
fn an_outcome_outlasts_a_time_in_which_every_send_is_refused() {
    let gate = Gate::new();
    let script = Script::new().agent([Say::text("No.").after(&gate)]).judge([Say::verdict("blocked", "Which?")]);
    let (rig, weixin) = connect::<Weixin>(script.start());
    let _served = serve(&rig, &[]);
    weixin.send("/goal choose");
    weixin.sees("Goal: choose");
    weixin.world().send_faults = [-1; 9].map(Fault::Code).into();
    gate.open();
    weixin.sees("Goal blocked: Which?");
    assert_eq!((weixin.count("No."), weixin.count("refused a message")), (1, 0));
}

#[test]
fn the_outcome_of_a_goal_that_ran_for_over_a_day_follows_the_next_message() {
    let gate = Gate::new();
    let script = Script::new().agent([Say::text("No.").after(&gate)]).judge([Say::verdict("blocked", "Which?")]);
    let (rig, weixin) = connect::<Weixin>(script.start());
    let served = serve(&rig, &[]);
    weixin.send("/goal choose");
    weixin.sees("Goal: choose");
    weixin.world().let_a_day_pass();
    gate.open();
    until("the refusal", || served.stderr().contains("out of quota"));
    weixin.settle();
    weixin.sees("Goal blocked: Which?");
}

#[test]
fn a_reply_that_the_output_limit_cut_in_two_arrives_whole() {
    let (rig, weixin) =
        connect::<Weixin>(Script::new().agent([Say::text("Head").out_of_room(), Say::text("Tail")]).start());
    let _served = serve(&rig, &[]);
    weixin.send("write");
    assert_eq!(weixin.sees("Tail"), "Head\n\nTail");
}

#[test]
fn messages_with_blank_ids_are_not_taken_for_one() {
    let (rig, weixin) = connect::<Weixin>(echo());
    let _served = serve(&rig, &[]);
    for text in ["one", "two"] {
        weixin.world().post(OWNER, json!({"type": 1, "text_item": {"text": text}}))["message_id"] = "".into();
        weixin.sees(&format!("re: {text}"));
    }
}
