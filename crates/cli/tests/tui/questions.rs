//! Approvals and trust.

use serde_json::json;

use crate::*;

#[test]
fn without_a_sandbox_each_command_is_denied_allowed_or_always_allowed() {
    let calls = ["a", "b", "c", "d"].map(|name| Say::shell(format!("touch {name}")));
    let rig = rig(Script::new().agent(calls.into_iter().chain([Say::text("All done.")])));
    let mut window = Window::ready(&rig, &["--sandbox", "off"]);
    window.enter("go");
    for (name, keys) in [("a", "n"), ("b", ""), ("c", "\x1b[B")] {
        window.shows(&format!("sandbox:\n  shell touch {name}"));
        window.answer(keys);
    }
    window.shows("All done.");
    assert_eq!(["a", "b", "c", "d"].map(|name| rig.read(name).is_some()), [false, true, true, true]);
}

#[test]
fn an_approval_shows_the_whole_change_and_esc_withdraws_it() {
    let rig = rig(Script::new().agent([Say::write("answer", "shown \x1b]0;not hidden\x07")]));
    let mut window = Window::ready(&rig, &["--sandbox", "off"]);
    assert!(window.enter("go").shows("then Enter").contains("+ shown \\u{1b}]0;not hidden\\u{7}"));
    window.press(ESC).shows(READY);
    assert_eq!(rig.read("answer").unwrap(), "41\n");
}

#[test]
fn a_projects_config_is_asked_about_until_it_is_trusted() {
    let rig = rig(chat());
    rig.write(".attain/config.json", &json!({"onGoalStop": "./notify.sh"}).to_string());
    let mut window = Window::open(&rig, &[]);
    assert!(window.shows("Do you trust").contains("./notify.sh"));
    assert!(window.answer("").exits(1).contains("attain trust"));
    Window::open(&rig, &[]).answer("no way").exits(1);
    let mut window = Window::open(&rig, &[]);
    window.answer("y").shows(READY);
    assert!(!Window::ready(&rig, &[]).screen().contains("trust"));
}
