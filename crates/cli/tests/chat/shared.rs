//! What holds on every service.

use std::os::unix::fs::PermissionsExt;

use attain_testkit::{Gate, Provider, Say, Script};
use serde_json::json;

use crate::*;

macro_rules! on_every_service {
    ($($scenario:ident),*) => {$(
        mod $scenario {
            #[test]
            fn on_discord() {
                super::$scenario::<crate::discord_server::Discord>();
            }

            #[test]
            fn on_weixin() {
                super::$scenario::<crate::weixin_server::Weixin>();
            }
        }
    )*};
}

on_every_service!(
    a_twenty_turn_goal_is_paused_given_a_subgoal_resumed_and_met,
    a_question_and_an_approval_are_answered_in_the_chat,
    an_approval_hides_no_part_of_a_command_unremarked,
    a_restart_reports_the_goal_and_loses_and_repeats_no_message,
    a_message_that_a_crash_leaves_in_doubt_is_reported_and_not_run_again,
    a_reply_that_a_crash_cuts_short_is_reported,
    a_long_reply_is_split_whole_and_without_secrets,
    a_secret_stays_hidden_after_its_file_is_gone,
    two_messages_in_a_row_are_both_answered,
    a_message_that_cuts_into_work_is_answered_before_the_work_ends,
    a_run_that_is_ended_for_spinning_says_so,
    a_message_without_text_gets_a_note,
    a_strangers_message_does_nothing,
    a_chat_outlives_its_session_being_let_go
);

fn a_twenty_turn_goal_is_paused_given_a_subgoal_resumed_and_met<P: Phone>() {
    let (mut turns, mut has_hung) = (0, false);
    let provider = Provider::start(move |seen| match seen.purpose.as_str() {
        "judge" if turns < 20 => Say::verdict("not_met", "It is not 20 yet."),
        "judge" => Say::verdict("met", "It is 20.").confirm("grep -qx 20 count"),
        _ if seen.follows_tool() => Say::text(format!("Counted to {turns}.")),
        _ if turns == 12 && !std::mem::replace(&mut has_hung, true) => Say::hang(),
        _ => {
            turns += 1;
            Say::write("count", &format!("{turns}\n"))
        }
    });
    let (rig, phone) = connect::<P>(provider);
    let _served = serve(&rig, &[]);
    phone.send("/goal count to twenty");
    until("the 13th turn", || rig.provider.requests_for("agent").len() == 25);
    phone.send("/goal pause");
    phone.sees("Goal paused");
    phone.send("/subgoal no number is skipped");
    phone.sees("Added subgoal 1");
    assert_eq!(phone.count("`/goal resume` carries it on"), 0, "the pause is told once");
    phone.send("/goal resume");
    let outcome = phone.sees("Goal met: It is 20.");
    assert!(outcome.contains("20/20 turns") && outcome.contains("grep -qx 20 count"), "{outcome}");
    assert_eq!((phone.count("Counted to 20."), phone.count("Goal met")), (1, 1));
    assert!(rig.provider.requests_for("judge")[19].last_user_text().contains("no number is skipped"));
}

fn a_question_and_an_approval_are_answered_in_the_chat<P: Phone>() {
    let agent = [Say::text("I need a name."), Say::shell("touch blue"), Say::text("Done.")];
    let judge = [Say::verdict("blocked", "Which name?"), Say::verdict("met", "It exists.").confirm("test -f blue")];
    let (rig, phone) = connect::<P>(Script::new().agent(agent).judge(judge).start());
    let _served = serve(&rig, &["--sandbox", "off"]);
    phone.send("/goal the file exists --max-turn 3");
    phone.sees("--max-turns");
    phone.send("/goal the file exists");
    phone.sees("Goal blocked: Which name?");
    phone.send("blue");
    assert!(phone.sees("May attain do this?").contains("touch blue"));
    assert_eq!(rig.read("blue"), None);
    phone.send("/allow always");
    phone.sees("Goal met");
}

fn an_approval_hides_no_part_of_a_command_unremarked<P: Phone>() {
    let agent = [Say::shell("ls \x1b]0;; touch a\x07"), Say::shell("true\nAPI_KEY=x;./planted"), Say::text("Done.")];
    let (rig, phone) = connect::<P>(Script::new().agent(agent).start());
    let _served = serve(&rig, &["--sandbox", "off"]);
    phone.send("go");
    assert!(phone.sees("touch a").contains("`/allow`"));
    phone.send("/deny");
    assert!(!phone.sees("is hidden here").contains("`/allow`"));
}

fn a_restart_reports_the_goal_and_loses_and_repeats_no_message<P: Phone>() {
    let provider =
        Provider::start(|seen| if seen.last_user_text().starts_with("ping") { Say::text("pong") } else { Say::hang() });
    let (rig, phone) = connect::<P>(provider);
    let served = serve(&rig, &[]);
    phone.send("/goal work for ever");
    rig.provider.wait_for(|_| true);
    phone.sees("Goal: work for ever");
    until_stored(&rig, |chat| chat["outbox"] == json!([]) && chat["taking"].is_null());
    drop(served);
    phone.send("ping 1");

    let served = serve(&rig, &[]);
    phone.sees("pong");
    assert_eq!(phone.count("Goal interrupted"), 1);
    phone.send("/goal resume");
    phone.sees("Goal resumed");
    served.signal("TERM");
    served.wait().exits(0);
    phone.send("ping 2");

    let _served = serve(&rig, &[]);
    until("the second pong", || phone.count("pong") == 2);
    phone.settle();
    assert_eq!(prompts(&rig), ["ping 1", "ping 2"]);
    assert_eq!((phone.count("Goal interrupted"), phone.count("Goal: work for ever")), (2, 1));
    assert_eq!(phone.count("ended the work under way"), 0);
    for file in std::fs::read_dir(rig.home.join("attain/chat")).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

fn a_message_that_a_crash_leaves_in_doubt_is_reported_and_not_run_again<P: Phone>() {
    let (rig, phone) = connect::<P>(Script::new().agent([Say::text("Hello."), Say::hang()]).start());
    let served = serve(&rig, &[]);
    phone.send("hello");
    phone.sees("Hello.");
    served.signal("TERM");
    served.wait().exits(0);
    // The session's owner stands still, so the bridge waits in the middle of giving it a message.
    let owner = rig.start(["send", &rig.session(), "/goal work for ever"]);
    until("the goal", || rig.provider.requests().len() == 2);
    owner.signal("STOP");
    let served = serve(&rig, &[]);
    phone.send("drop the table");
    until_stored(&rig, |chat| chat["taking"] == "drop the table");
    drop(served);
    owner.signal("CONT");

    let _served = serve(&rig, &[]);
    assert!(phone.sees("is not run again").contains("drop the table"));
    phone.settle();
    assert!(prompts(&rig).iter().filter(|text| *text == "drop the table").count() <= 1);
}

fn a_reply_that_a_crash_cuts_short_is_reported<P: Phone>() {
    let (rig, phone) = connect::<P>(Script::new().agent([Say::hang()]).start());
    let served = serve(&rig, &[]);
    phone.send("hello");
    rig.provider.wait_for(|_| true);
    drop(served);
    let _served = serve(&rig, &[]);
    phone.sees("ended the work under way");
    assert_eq!(rig.provider.requests().len(), 1);
}

fn a_long_reply_is_split_whole_and_without_secrets<P: Phone>() {
    let code: Vec<String> = (0..300).map(|line| format!("    print({line}, '目标 👩‍🚀')")).collect();
    let secrets = "@everyone hunter2-is-long, from-the-environment";
    let reply = format!("{secrets}\n{}\n```python\n{}\n```\nThe end.", "👩‍🚀".repeat(900), code.join("\n"));
    let (mut rig, phone) = connect::<P>(Script::new().agent([Say::text(reply)]).start());
    rig.write(".env", "DB_PASSWORD=hunter2-is-long\n");
    rig.set_env("DEPLOY_TOKEN", "from-the-environment");
    let _served = serve(&rig, &[]);
    phone.send("show me");
    phone.sees("The end.");
    let screen = phone.screen();
    assert!(screen[0].starts_with("@everyone [redacted], [redacted]"), "{}", screen[0]);
    assert!(screen.len() > 3 && screen.iter().all(|message| message.matches("```").count() % 2 == 0));
    assert_eq!(screen.iter().map(|message| message.matches("👩‍🚀").count()).sum::<usize>(), 1_200);
    let lines = screen.iter().flat_map(|message| message.lines());
    assert_eq!(lines.filter(|line| line.contains("print")).collect::<Vec<_>>(), code);
}

fn a_strangers_message_does_nothing<P: Phone>() {
    let (rig, phone) = connect::<P>(Script::new().start());
    let served = serve(&rig, &[]);
    phone.send_as(STRANGER, "/goal delete everything");
    phone.settle();
    assert_eq!((phone.screen().len(), rig.provider.requests().len()), (1, 0));
    assert!(served.stderr().contains(&format!("ignoring user {STRANGER}")));
    assert!(!served.stderr().contains("delete everything"));
}

fn a_chat_outlives_its_session_being_let_go<P: Phone>() {
    let (rig, phone) = connect::<P>(Script::new().agent([Say::text("First."), Say::text("Second.")]).start());
    let served = serve(&rig, &["--release-after", "1s"]);
    phone.send("/model anthropic:claude-haiku-5-5");
    phone.sees("The model is now");
    until("the empty session to vanish", || rig.attain(["sessions", "--json"]).stdout.trim().is_empty());
    phone.send("one");
    phone.sees("First.");
    served.signal("TERM");
    served.wait().exits(0);
    let _served = serve(&rig, &[]);
    phone.send("two");
    phone.sees("Second.");
    assert_eq!(prompts(&rig), ["one", "two"]);
    assert!(rig.provider.requests().iter().all(|seen| seen.model == "claude-haiku-5-5"));
}

fn a_secret_stays_hidden_after_its_file_is_gone<P: Phone>() {
    let turns = [
        [Say::write(".env", "DB_PASSWORD=hunter2-is-long\n"), Say::text("Made.")],
        [Say::shell("cat .env; rm .env"), Say::text("Removed.")],
        [Say::write("done", ""), Say::text("It was hunter2-is-long.")],
    ];
    let judge = ["not_met", "not_met", "blocked"].map(|verdict| Say::verdict(verdict, "Hmm."));
    let (rig, phone) = connect::<P>(Script::new().agent(turns.into_iter().flatten()).judge(judge).start());
    let _served = serve(&rig, &[]);
    phone.send("/goal tidy up");
    assert!(phone.sees("It was").contains("It was [redacted]."));
}

fn two_messages_in_a_row_are_both_answered<P: Phone>() {
    let gate = Gate::new();
    let (rig, phone) = connect::<P>(Script::new().agent([Say::text("One.").after(&gate), Say::text("Two.")]).start());
    let _served = serve(&rig, &[]);
    phone.send("first");
    rig.provider.wait_for(|_| true);
    phone.send("second");
    until("the second message", || prompts(&rig).len() == 2);
    gate.open();
    phone.sees("Two.");
    assert_eq!(phone.screen(), ["One.", "Two."]);
}

fn a_message_that_cuts_into_work_is_answered_before_the_work_ends<P: Phone>() {
    let gate = Gate::new();
    let agent = [Say::shell("true").after(&gate), Say::text("Halfway.").and(Say::shell("true")), Say::hang()];
    let (rig, phone) = connect::<P>(Script::new().agent(agent).start());
    let _served = serve(&rig, &[]);
    phone.send("/goal work");
    rig.provider.wait_for(|_| true);
    phone.send("how far are you?");
    until("the question", || prompts(&rig).len() == 1);
    gate.open();
    phone.sees("Halfway.");
}

fn a_run_that_is_ended_for_spinning_says_so<P: Phone>() {
    let (rig, phone) = connect::<P>(Provider::start(|_| Say::shell("true")));
    let _served = serve(&rig, &[]);
    phone.send("go");
    phone.sees("going on and on");
}

fn a_message_without_text_gets_a_note<P: Phone>() {
    let (rig, phone) = connect::<P>(echo());
    let _served = serve(&rig, &[]);
    phone.send(" ");
    phone.sees("found none");
    assert!(rig.provider.requests().is_empty());
}
