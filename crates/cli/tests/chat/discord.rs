//! What is particular to Discord.

use attain_testkit::{Gate, Say, Script};
use serde_json::json;

use crate::discord_server::{BOT, DIRECT, Discord, Fault, TOKEN};
use crate::*;

fn exchange(discord: &Discord, text: &str) {
    discord.send(text);
    discord.sees(&format!("re: {text}"));
}

#[test]
fn a_slash_command_sets_a_goal_whose_one_status_message_follows_it() {
    let gate = Gate::new();
    let agent = [Say::write("a", "1"), Say::text("Half."), Say::write("a", "2").after(&gate), Say::text("All.")];
    let judge = [Say::verdict("not_met", "Only half."), Say::verdict("met", "Done.").confirm("grep 2 a")];
    let (rig, discord) = connect::<Discord>(Script::new().agent(agent).judge(judge).start());
    let _served = serve(&rig, &[]);
    discord.world().slash(STRANGER, "60", "goal", Some("mischief"));
    discord.world().slash(OWNER, "60", "goal", Some("a is 2"));
    until("the status", || discord.sees("**working** · 1/20 turns").ends_with("Only half."));
    gate.open();
    discord.sees("Goal met");
    let screen = discord.screen();
    assert_eq!(screen[0], "```\n/goal a is 2\n```");
    assert!(discord.sees("** · ").starts_with("✓ a is 2\n**met** · 2/20 turns"));
    assert_eq!((discord.count("** · "), discord.count("mischief"), screen.len()), (1, 0, 6), "{screen:#?}");
    let world = discord.world();
    let rings = |text: &str| {
        let message = world.messages.iter().find(|it| it["content"].as_str().unwrap().contains(text)).unwrap();
        message["flags"].as_u64().unwrap() & 1 << 12 == 0
    };
    assert_eq!([rings("Half."), rings("** · "), rings("Goal met")], [false, false, true]);
    assert_eq!(world.overruns, 0);
}

#[test]
fn a_reply_streams_by_whole_lines_into_one_message() {
    let gate = Gate::new();
    let first = Say::text("Looking.").and(Say::shell("true"));
    let stalled = Say::text("A whole line.\nAnd half a sec").stalled().after(&gate);
    let (rig, discord) = connect::<Discord>(Script::new().agent([first, stalled]).start());
    let _served = serve(&rig, &[]);
    discord.send("go");
    discord.sees("Looking.");
    gate.open();
    discord.sees("A whole line.");
    assert_eq!(discord.screen(), ["Looking.\n\nA whole line."]);
}

#[test]
fn in_a_server_only_a_mention_is_heard_and_each_channel_is_a_session() {
    let (rig, discord) = connect::<Discord>(echo());
    let _served = serve(&rig, &[]);
    discord.world().post(OWNER, "60", json!({"content": "lunch, anyone?"}));
    for channel in ["60", "61"] {
        discord.world().post(OWNER, channel, json!({"content": format!("<@{BOT}> in {channel}")}));
        discord.sees(&format!("re: in {channel}"));
    }
    assert_eq!((discord.screen().len(), rig.attain(["sessions", "--json"]).lines().len()), (2, 2));
    assert!(!rig.provider.requests()[1].contains("in 60"));
}

#[test]
fn at_shutdown_every_chat_is_told_of_its_goal() {
    let (rig, discord) = connect::<Discord>(Provider::start(|_| Say::hang()));
    let served = serve(&rig, &[]);
    (60..64).for_each(|channel| discord.world().slash(OWNER, &channel.to_string(), "goal", Some("work")));
    until("the goals", || discord.count("**working**") == 4);
    served.signal("TERM");
    served.wait().exits(0);
    assert_eq!(discord.count("Goal interrupted"), 4);
}

#[test]
fn a_dropped_connection_is_resumed_and_an_expired_session_is_made_up_from_history() {
    let (rig, discord) = connect::<Discord>(echo());
    let served = serve(&rig, &[]);
    exchange(&discord, "one");
    discord.world().line += 1;
    exchange(&discord, "two");
    let connections = || discord.world().identified;
    assert_eq!(connections(), 1);
    assert_eq!(discord.world().resumed, 1);
    served.signal("TERM");
    served.wait().exits(0);

    discord.world().session = None;
    (0..150).for_each(|_| drop(discord.world().post(BOT, DIRECT, json!({"content": "filler"}))));
    discord.send("three");
    let _served = serve(&rig, &[]);
    discord.sees("re: three");
    discord.settle();
    assert_eq!((connections(), prompts(&rig)), (2, ["one", "two", "three"].map(String::from).into()));
}

#[test]
fn the_gateway_is_tried_again_unless_its_close_is_final() {
    let (rig, discord) = connect::<Discord>(echo());
    let served = serve(&rig, &[]);
    discord.world().farewell = Some(4000);
    until("the resume", || discord.world().resumed == 1);
    discord.world().farewell = Some(4009);
    until("a new session", || discord.world().identified == 2);
    discord.world().is_down = true;
    discord.world().line += 1;
    until("the warning", || served.stderr().contains("the gateway keeps closing (4000)"));
    discord.world().is_down = false;
    exchange(&discord, "one");
    discord.world().farewell = Some(4004);
    until("the advice", || served.stderr().contains("Discord: stopped. Discord does not accept the token"));
}

#[test]
fn a_deleted_status_message_is_posted_again() {
    let (rig, discord) = connect::<Discord>(Script::new().agent([Say::hang()]).start());
    let _served = serve(&rig, &[]);
    discord.send("/goal work");
    discord.sees("**working**");
    discord.world().messages.retain(|message| !message["content"].to_string().contains("**working**"));
    discord.send("/goal pause");
    discord.sees("**paused**");
}

#[test]
fn a_slash_command_that_discord_gave_up_on_does_not_run() {
    let (rig, discord) = connect::<Discord>(echo());
    drop(serve(&rig, &[]));
    discord.world().slash(OWNER, DIRECT, "goal", Some("too late"));
    discord.world().interactions.clear();
    let _served = serve(&rig, &[]);
    assert!(discord.sees("did not run").contains("/goal too late"));
    discord.settle();
    assert!(rig.provider.requests().is_empty());
}

#[test]
fn failed_sends_lose_and_repeat_nothing_and_a_refused_one_blocks_nothing() {
    let (rig, discord) = connect::<Discord>(echo());
    let _served = serve(&rig, &[]);
    discord.world().faults = [Fault::Global, Fault::Status(500), Fault::LostAnswer].into();
    exchange(&discord, "one");
    discord.world().faults = [Fault::Status(403)].into();
    exchange(&discord, "two");
    discord.world().faults = [400; 3].map(Fault::Status).into();
    discord.send("three");
    discord.sees("refused a message");
    exchange(&discord, "four");
    assert_eq!(discord.screen().len(), 4);
}

#[test]
fn an_outcome_waits_for_a_new_token() {
    let gate = Gate::new();
    let script = Script::new().agent([Say::text("No.").after(&gate)]).judge([Say::verdict("blocked", "Which?")]);
    let (mut rig, discord) = connect::<Discord>(script.start());
    let served = serve(&rig, &[]);
    discord.send("/goal choose");
    discord.sees("**working**");
    discord.world().token = "a-newer-token".into();
    gate.open();
    until("the refusal", || served.stderr().contains("the token was refused"));
    until_stored(&rig, |chat| chat["outbox"].to_string().contains("Goal blocked"));
    assert!(!served.stderr().contains(TOKEN));
    drop(served);
    let stale = rig.start(["serve", "--port", "0"]);
    until("the advice", || stale.stderr().contains("Set DISCORD_TOKEN to the current one"));
    drop(stale);

    rig.set_env("DISCORD_TOKEN", "a-newer-token\n");
    let _served = serve(&rig, &[]);
    discord.sees("Goal blocked: Which?");
    assert_eq!((discord.count("** · "), discord.count("**blocked**")), (1, 1));
}

#[test]
fn a_bridge_that_is_not_set_up_does_not_start_and_says_why() {
    let (mut rig, discord) = connect::<Discord>(echo());
    let refuses = |rig: &Rig, advice: &str| {
        let served = rig.start(["serve", "--port", "0"]);
        until(advice, || served.stderr().contains("Discord: not started.") && served.stderr().contains(advice));
    };
    let first = serve(&rig, &[]);
    refuses(&rig, "Another `attain serve`");
    drop(first);
    let file = rig.home.join("attain/config.json");
    let config = std::fs::read_to_string(file).unwrap();
    for (users, advice) in [("[]", "Nobody would be heard"), ("[\"ada\"]", "not a Discord user id")] {
        rig.configure(config.replace(&format!("[\"{OWNER}\"]"), users));
        refuses(&rig, advice);
    }
    rig.configure(config);
    rig.unset_env("DISCORD_TOKEN");
    refuses(&rig, "Set DISCORD_TOKEN");
    assert_eq!(discord.world().identified, 1);
}
