//! Slash commands, loops and hooks, as typed.

use serde_json::json;

use crate::*;

#[test]
fn each_command_answers_on_the_screen() {
    let agent = [fix(), Say::text("First try."), fix(), Say::text("Second try.")];
    let rig = rig(Script::new().agent(agent).judge([Say::verdict("blocked", "Is that all?")]));
    let mut window = Window::ready(&rig, &[]);
    for (typed, shown) in [
        ("/help", "List the commands\n  /sessions"),
        ("/goal", "No goal."),
        ("/goal reset password flow works", "› Answer the question"),
        ("/subgoal it is quick", "Added subgoal 1."),
        ("/subgoal", "1. it is quick"),
        ("/subgoal remove 1", "Removed subgoal 1"),
        ("/goal edit", "› /goal --edit reset password flow works"),
        (" --max-turns 7", "The goal is changed."),
        ("/goal status", "Outcome: blocked"),
        ("/diff", "│ +42"),
        ("/undo", "Undone"),
        ("/redo", "The undo was taken back"),
        ("/retry", "Second try."),
        ("/goal clear", "Goal cleared"),
        ("/model", "The model is "),
        ("/compact", "Summarised the conversation"),
        ("/clear", "New conversation"),
    ] {
        window.enter(typed).shows(shown);
    }
    let screen = window.screen();
    assert!(
        !["Undid", "Took back", "Cleared the goal", "This is a new"].iter().any(|echo| screen.contains(echo)),
        "{screen}"
    );
    window.enter("/quit").exits(0);
    assert!(!rig.provider.requests().iter().any(|seen| seen.contains("/subgoal") || seen.contains("/model")));
}

#[test]
fn a_drafted_goal_waits_in_the_composer_for_enter() {
    let draft = Say::json(json!({"goal": "the answer is 42", "checks": ["grep -qx 42 answer"], "protect": []}));
    let rig = rig(Script::new().on("draft", [draft]).agent([fix(), Say::text("Done.")]).judge([met()]));
    let mut window = Window::ready(&rig, &[]);
    window.enter("/draft make it right").shows("› /goal the answer is 42 --check \"grep -qx 42 answer\"");
    assert!(rig.provider.requests_for("agent").is_empty());
    window.enter("").shows("Goal met");
}

#[test]
fn a_loop_fires_at_once_and_is_listed_and_cleared() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    assert!(window.enter("/loop look at the build every 2 hours").shows("Noted.").contains("(loop) look at the build"));
    window.enter("/loop list").shows("1. Every 2h");
    window.enter("/loop clear").shows("The loops are cleared.");
}

#[test]
fn a_stop_hooks_reason_is_shown_and_on_goal_stop_runs_with_the_screen_open() {
    let rig = rig(chat().judge([Say::verdict("blocked", "Which one?")]));
    let hook = "grep -q '\"stop_hook_active\":true' || { echo Run the linter. >&2; exit 2; }";
    rig.configure(json!({"hooks": {"Stop": [{"hooks": [{"command": hook}]}]}, "onGoalStop": "cat > outcome"}));
    let mut window = Window::ready(&rig, &[]);
    window.enter("hello").shows("Run the linter.");
    window.shows(READY);
    window.enter("/goal it works").shows("Goal blocked");
    attain_testkit::eventually("the outcome", || rig.read("outcome").filter(|it| it.contains("\"blocked\"")));
    assert_eq!(rig.provider.requests_for("agent").len(), 3);
}

#[test]
fn the_picker_filters_sessions_and_opens_one() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    for text in ["about apples", "about pears"] {
        window.enter(text);
        rig.provider.wait_for(|seen| seen.last_user_text() == text);
        window.shows(&format!("› {text}\n\n● Noted.\n\n{READY}"));
        window.enter("/new");
    }
    assert!(window.enter("/sessions").shows("▸ about pears").contains("  about apples"));
    window.press("app").shows("▸ about apples");
    window.enter("").enter("and plums");
    let asked = rig.provider.wait_for(|seen| seen.last_user_text() == "and plums");
    assert!(asked.contains("about apples") && !asked.contains("about pears"));
}

#[test]
fn a_loop_shows_what_its_command_answers() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    window.enter("/loop 1h /goal status").shows("No goal.");
    window.enter("/loop 1h /model").shows("Loop 2: The model is");
}

#[test]
fn hooks_that_fail_or_are_overruled_say_so() {
    for (hook, told) in [
        ("echo Again. >&2; exit 2", "blocked 8 times in a row"),
        (r#"echo '{"decision": block}'"#, "printed unreadable JSON"),
    ] {
        let rig = rig(chat());
        rig.configure(json!({"hooks": {"Stop": [{"hooks": [{"command": hook}]}]}}));
        let mut window = Window::ready(&rig, &[]);
        window.enter("hello");
        attain_testkit::eventually(told, || {
            window.output().split_whitespace().collect::<Vec<_>>().join(" ").contains(told).then_some(())
        });
    }
}

#[test]
fn ctrl_c_at_the_question_of_a_draft_starts_nothing_and_is_no_success() {
    let rig = rig(Script::new().on("draft", [Say::json(json!({"goal": "it is 42", "checks": [], "protect": []}))]));
    let mut window = Window::open(&rig, &["draft", "make it right"]);
    window.shows("Start this goal?");
    window.press(CTRL_C).exits(130);
    assert!(rig.provider.requests_for("agent").is_empty());
}
