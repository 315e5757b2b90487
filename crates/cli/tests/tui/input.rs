//! What goes into the composer, and what comes out on the screen.

use crate::*;

#[test]
fn a_paste_of_a_hundred_thousand_characters_arrives_whole() {
    let (rig, pasted) = (rig(chat()), "日本語 🎉 ab\tc\r".repeat(10_000).chars().take(100_000).collect::<String>());
    let mut window = Window::ready(&rig, &[]);
    window.press("Read: ").paste(&pasted).shows("› Read: [Paste 1: 100000 characters]");
    assert!(window.enter("").shows("Noted.").contains("lines more"));
    assert_eq!(rig.provider.requests()[0].last_user_text(), format!("Read: {}", pasted.replace('\r', "\n")));
}

#[test]
fn a_goal_of_several_lines_is_kept_byte_for_byte_and_never_run() {
    let rig = rig(Script::new().agent([Say::hang()]));
    let mut window = Window::ready(&rig, &[]);
    window
        .press("/goal it's \"$(touch ran)\"\n日本語 👩‍👩‍👧\\\r")
        .paste("`touch ran`\r\nlast")
        .enter("")
        .shows("0/20 turns");
    assert_eq!(rig.status()["goal"], "it's \"$(touch ran)\"\n日本語 👩‍👩‍👧\n`touch ran`\nlast");
    assert_eq!(rig.read("ran"), None);
}

#[test]
fn refused_input_stays_in_the_composer_and_history_outlasts_a_restart() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    let screen = window.enter("/goal it works --max-turn 3").shows("write --max-turns");
    assert!(screen.contains("text\n\n› /goal it works --max-turn 3") && rig.provider.requests().is_empty(), "{screen}");
    window.press(CTRL_C).enter("first\nmessage").shows("Noted.");
    window.shows(READY);
    window.press(CTRL_D).exits(0);

    let mut window = Window::ready(&rig, &[]);
    window.press(UP).shows("› first\n  message");
    window.press(UP).shows("› /goal it works");
    window.press(CTRL_C).press("mess\x12").shows("› first\n  message");
}

#[test]
fn commands_and_flags_are_completed() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    window.press("/go").shows("▸ /goal");
    window.press("\tit works --max-c\t5 --evaluator c\t").shows("› /goal it works --max-cost 5 --evaluator check");
}

#[test]
fn escape_sequences_in_replies_and_tool_output_never_reach_the_terminal() {
    let planted = "a\x1b]0;planted\x07b\x1b[?1049h\x1b[45mc\u{9b}2J";
    let reply = Say::text(format!("{planted} &#27;[?1049h `{planted}` The end."));
    let rig = rig(Script::new().agent([Say::shell(format!("echo '{planted}'")), Say::write("f", planted), reply]));
    let mut window = Window::ready(&rig, &[]);
    assert!(window.enter("go").shows("The end.").contains("│ abc"));
    window.shows(READY);
    window.enter("/diff").shows("+abc");
    for sequence in ["\x1b]", "\x07", "\x1b[?1049", "\x1b[45", "\u{9b}"] {
        assert!(!window.output().contains(sequence), "{sequence:?}");
    }
}

#[test]
fn no_color_leaves_only_bold_and_dim() {
    for (value, is_coloured) in [("1", false), ("", true)] {
        let mut rig = rig(Script::new().agent([fix(), Say::text("It is `42`.")]));
        rig.set_env("NO_COLOR", value);
        let mut window = Window::ready(&rig, &[]);
        window.enter("go").shows("It is 42.");
        assert_eq!((31..=37).any(|code| window.output().contains(&format!("{code}m"))), is_coloured);
    }
}

#[test]
fn long_output_is_folded_until_ctrl_o() {
    let rig = rig(Script::new().agent([Say::shell("seq 101 112"), Say::text("Counted.")]));
    let mut window = Window::ready(&rig, &[]);
    let screen = window.enter("count").shows("Counted.");
    assert!(screen.contains("8 lines folded") && !screen.contains("│ 101"), "{screen}");
    window.press("\x0f").shows("│ 101");
}

#[test]
fn resizing_leaves_one_status_and_one_composer() {
    let typed = "日本語のテキスト and a good many words, enough for two narrow rows";
    let rig = rig(Script::new().agent([Say::hang()]));
    let mut window = Window::ready(&rig, &[]);
    window.enter("hello").shows("› hello\n\n");
    window.shows("Working");
    window.press(typed).shows(typed);
    for (columns, shown) in [(40, "\n  words, enough for two narrow rows"), (100, typed)] {
        window.resize(columns, 24);
        let screen = window.shows(shown);
        for once in ["› hello", "Working", "日本語", "anthropic:"] {
            assert_eq!(screen.matches(once).count(), 1, "{once} in:\n{screen}");
        }
    }
}

#[test]
fn what_is_entered_just_before_leaving_is_carried_out() {
    let rig = rig(chat().judge([Say::verdict("blocked", "Which one?")]));
    let mut window = Window::ready(&rig, &[]);
    window.enter("/goal it works").shows("› Answer the question");
    window.enter("/goal clear\r/quit").exits(0);
    assert_eq!(rig.status()["outcome"], "cleared");
}

#[test]
fn ctrl_l_clears_the_screen_and_keeps_what_is_typed() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    window.enter("hello").shows("Noted.");
    assert!(!window.press("half\x0c done").shows("› half done").contains("Noted."));
}
