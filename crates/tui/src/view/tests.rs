use attain_protocol::{
    ApprovalRequest, Budgets, Context, Delta, GoalSpec, GoalStatus, Prompt, Reply, Settings, Source, ToolCall,
    ToolResult, ToolStatus,
};
use ratatui::layout::Size;
use serde_json::json;

use super::*;
use crate::history::History;
use crate::painter::{Abilities, Painter, usable_width};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// A view with a terminal and a clock of its own.
struct Bench {
    view: View,
    size: Size,
    painter: Painter,
    terminal: vt100::Parser,
    clock: Instant,
    _folder: tempfile::TempDir,
}

impl Bench {
    fn new(width: u16, height: u16) -> Self {
        let (folder, size) = (tempfile::tempdir().unwrap(), Size::new(width, height));
        let composer = Composer::new(History::new(folder.path().join("history")));
        Self {
            view: View::new(summary(Activity::Idle, None), &[], composer, usable_width(size)),
            size,
            painter: Painter::new(Abilities { colour: true, reflow: false }),
            terminal: vt100::Parser::new(height, width, 0),
            clock: Instant::now(),
            _folder: folder,
        }
    }

    fn events(&mut self, events: impl IntoIterator<Item = Event>) {
        events.into_iter().for_each(|event| self.view.record(&Record { event, seq: 1, at: NOW }));
    }

    fn becomes(&mut self, summary: SessionSummary) {
        self.view.update(Update::Summary(Arc::new(summary)));
    }

    /// A key every tenth of a second. Gives what the last one did.
    fn press(&mut self, keys: &str) -> Option<Action> {
        keys.chars().fold(None, |_, key| {
            self.clock += Duration::from_millis(100);
            let code = match key {
                '\r' => KeyCode::Enter,
                '\x7f' => KeyCode::Backspace,
                '↑' => KeyCode::Up,
                '↓' => KeyCode::Down,
                '←' => KeyCode::Left,
                '→' => KeyCode::Right,
                '⌦' => KeyCode::Delete,
                '\x1b' => KeyCode::Esc,
                ..' ' => KeyCode::Char(char::from(key as u8 + b'@').to_ascii_lowercase()),
                key => KeyCode::Char(key),
            };
            let is_control = key < ' ' && code.as_char().is_some();
            let modifiers = if is_control { KeyModifiers::CONTROL } else { KeyModifiers::NONE };
            let action = self.view.key(KeyEvent::new(code, modifiers), self.clock);
            self.screen();
            action
        })
    }

    /// With `▏` where the cursor is.
    fn screen(&mut self) -> String {
        let frame = self.view.frame(usable_width(self.size), self.size.height.into(), NOW, self.clock);
        self.terminal.process(self.painter.paint(frame, self.size).as_bytes());
        let (screen, (row, column)) = (self.terminal.screen(), self.terminal.screen().cursor_position());
        let mut rows: Vec<String> = screen.rows(0, self.size.width).collect();
        let (before, after) = (screen.rows(0, column).nth(row.into()), screen.rows(column, 999).nth(row.into()));
        rows[usize::from(row)] = format!("{}▏{}", before.unwrap(), after.unwrap());
        rows.iter().map(|row| format!("{}\n", row.trim_end())).collect::<String>().trim_end().into()
    }
}

fn summary(activity: Activity, goal: Option<GoalStatus>) -> SessionSummary {
    SessionSummary {
        id: SessionId("k3x9ab".into()),
        folder: "/src/parser".into(),
        title: "all tests pass".into(),
        created: NOW,
        updated: NOW,
        settings: Settings { model: Some("local:qwen".into()), ..Settings::default() },
        activity,
        goal,
        jobs: Vec::new(),
        queued: 0,
    }
}

fn goal(outcome: Option<Outcome>, reason: &str) -> GoalStatus {
    let budgets = Budgets { turns: Some(20), tokens: Some(500_000), cost_usd: Some(5.0), time_s: Some(5_400) };
    let status = json!({"session": "k3x9ab", "goal": "all tests pass and the README is updated", "outcome": outcome,
        "reason": reason, "turns": 3, "evaluations": 3, "elapsed_s": 95, "tokens": 48_210, "judge_tokens": 9_100,
        "cost_usd": 0.07, "budgets": budgets});
    serde_json::from_value(status).unwrap()
}

fn call(name: &str, arguments: serde_json::Value) -> ToolCall {
    ToolCall { id: name.into(), name: name.into(), arguments: arguments.to_string() }
}

fn edit() -> ToolCall {
    call("edit", json!({"path": "src/lib.rs", "old": "fn a() {\n\t41\n}", "new": "fn a() {\n\t42\n}"}))
}

fn asks(bench: &mut Bench) {
    bench.events([Event::Replied(Reply { calls: vec![edit()], ..Reply::default() })]);
    bench.becomes(summary(
        Activity::AwaitingApproval(ApprovalRequest { id: 7, action: "edit src/lib.rs".into() }),
        None,
    ));
}

fn stops(bench: &mut Bench, outcome: Outcome, reason: &str) {
    bench.events([Event::GoalStopped(Box::new(goal(Some(outcome), reason)))]);
    bench.becomes(summary(Activity::Idle, Some(goal(Some(outcome), reason))));
}

#[track_caller]
fn snapshot(name: &str, arrange: impl Fn(&mut Bench)) {
    let screens = [(80, 24), (40, 12)].map(|(width, height)| {
        let mut bench = Bench::new(width, height);
        arrange(&mut bench);
        format!("{:═<1$}\n{2}", format!("{width}x{height} "), usize::from(width), bench.screen())
    });
    insta::assert_snapshot!(name, screens.join("\n").replace(env!("CARGO_PKG_VERSION"), "x.y.z"));
}

#[test]
fn the_composer_looks_right() {
    snapshot("empty", |_| {});
    snapshot("keys", |bench| _ = bench.press("?"));
    snapshot("completing", |bench| _ = bench.press("/goal it works --max-↓"));
    snapshot("typing", |bench| {
        bench.press("日本語 🎉 and a line that is too long for a narrow window\\\r");
        bench.view.paste(&"x".repeat(5_000));
    });
    snapshot("refused", |bench| {
        bench.view.answer(&Input::text("/gaol it works"), Err("there is no /gaol; did you mean /goal?".into()));
    });
}

#[test]
fn a_turn_looks_right() {
    snapshot("streaming", |bench| {
        let prompts = vec![Prompt::new(Source::User, "Why does it fail?")];
        bench.events([Event::RunStarted { prompts, context: Context::History }]);
        bench.becomes(summary(Activity::Working, None));
        bench.view.update(Update::Delta(Delta::Text("Two **reasons**:\n\n1. `a` gives 41\n2. The test ex".into())));
    });
    snapshot("tools", |bench| {
        let ended = |call: &str, text: &str, status| {
            Event::ToolEnded(ToolResult { call: call.into(), text: text.into(), status, ..ToolResult::default() })
        };
        bench.becomes(summary(Activity::Working, None));
        bench.events([
            Event::ToolStarted(call("shell", json!({"command": "cargo test"}))),
            ended("shell", "one\ntwo\nthree\nfour\nexpected 42\n[exit 101]", ToolStatus::Failed),
            Event::ToolStarted(edit()),
            ended("edit", "Edited src/lib.rs", ToolStatus::Ok),
            Event::ToolStarted(call("shell", json!({"command": "cargo test"}))),
        ]);
    });
    snapshot("approval", asks);
    snapshot("diff", |bench| {
        bench.press("/diff\r");
        let body = "--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-41\n+42\n".into();
        bench
            .view
            .answer(&Input::text("/diff"), Ok(Answer::Panel { title: "Changes".into(), body, format: Format::Diff }));
    });
}

#[test]
fn a_goal_looks_right() {
    snapshot("active", |bench| {
        let status = goal(None, "Two tests in the lexer still fail.");
        let spec =
            GoalSpec { checks: vec!["cargo test".into()], budgets: status.budgets, ..GoalSpec::new(&status.goal) };
        bench.events([
            Event::GoalSet { spec: Box::new(spec) },
            Event::Queued(Prompt::new(Source::User, "Skip the docs")),
        ]);
        bench.becomes(SessionSummary { queued: 1, ..summary(Activity::Judging, Some(status)) });
    });
    snapshot("watched", |bench| {
        let until = Some(Timestamp::from_second(90).unwrap());
        bench.view.ownership = Ownership::Elsewhere;
        bench.becomes(summary(Activity::Waiting { what: "the provider".into(), until }, Some(goal(None, ""))));
    });
    snapshot("paused", |bench| stops(bench, Outcome::Paused, "You paused it."));
    snapshot("blocked", |bench| stops(bench, Outcome::Blocked, "Which database should it use?"));
    snapshot("met", |bench| stops(bench, Outcome::Met, "All 42 tests pass."));
    snapshot("picker", |bench| {
        let chat = SessionSummary { title: "日本語で説明して".into(), ..summary(Activity::Idle, None) };
        let sessions = vec![summary(Activity::Idle, Some(goal(Some(Outcome::Met), ""))), chat];
        bench.view.picker = Some(Picker::new(sessions, Timestamp::from_second(7_500).unwrap()));
    });
}

#[test]
fn keys_that_were_on_their_way_do_not_answer_an_approval() {
    let mut bench = Bench::new(80, 24);
    asks(&mut bench);
    for keys in ["\r", "\r", "y\r", "\x7fa\r", "\x7f\r"].repeat(5) {
        assert!(!matches!(bench.press(keys), Some(Action::Send(Input::Decide { .. }))));
    }
    bench.clock += Duration::from_secs(1);
    assert_eq!(bench.press("you are wrong\r"), Some(Action::Send(Input::text("you are wrong"))));
    assert_eq!(bench.press("\r"), None);
    bench.clock += Duration::from_secs(1);
    assert_eq!(bench.press("n \r"), Some(Action::Send(Input::Decide { request: 7, decision: Decision::Deny })));
    assert_eq!(bench.press("\r"), None);
}

#[test]
fn an_offer_never_replaces_what_is_being_typed() {
    let mut bench = Bench::new(80, 24);
    bench.press("half");
    bench.view.answer(&Input::text("/goal edit"), Ok(Answer::Offer { text: "/goal --edit it".into() }));
    assert!(bench.screen().contains("› half▏\n  ↑ brings"));
    bench.press("↑");
    assert_eq!(bench.view.composer.text(), "/goal --edit it");
    assert_eq!(bench.press("↓\r"), Some(Action::Send(Input::text("half"))));
}

#[test]
fn going_through_the_history_loses_neither_a_draft_nor_a_change() {
    let mut bench = Bench::new(80, 24);
    bench.press("one\rtwo\rdraft↑ changed↑");
    let seen = ["", "↓", "↓", "↓"].map(|key| {
        bench.press(key);
        bench.view.composer.text()
    });
    assert_eq!(seen, ["one", "two", "two changed", "draft"]);
}

#[test]
fn a_long_refused_text_comes_back_whole_and_backspace_removes_a_paste() {
    let (mut bench, text) = (Bench::new(40, 12), format!("/goal {}!", "é\n".repeat(60_000)));
    bench.view.answer(&Input::text(&text), Err("too long".into()));
    bench.view.paste(&"x".repeat(5_000));
    assert_eq!(bench.press("\x7f\r"), Some(Action::Send(Input::text(text))));
}

#[test]
fn the_cursor_stays_with_the_text_in_a_window_of_any_size() {
    for (width, height) in [(1, 1), (3, 2), (7, 4), (12, 6), (30, 9)] {
        let mut bench = Bench::new(width, height);
        bench.becomes(summary(Activity::Working, Some(goal(None, "日本語"))));
        for key in "/g 日本語 abcdefghijklmnopqrstuvwxyz0123456789".chars() {
            bench.view.key(KeyCode::Char(key).into(), bench.clock);
            let frame = bench.view.frame(usable_width(bench.size), height.into(), NOW, bench.clock);
            let row = &frame.live[frame.cursor.0];
            assert!(key == ' ' || (row.to_string().ends_with(key) && row.width() == frame.cursor.1), "{width}: {row}");
            bench.painter.paint(frame, bench.size);
        }
    }
}

#[test]
fn only_work_under_way_needs_a_timer() {
    let mut bench = Bench::new(80, 24);
    stops(&mut bench, Outcome::Paused, "");
    assert_eq!(bench.view.tick(), None);
    asks(&mut bench);
    assert_eq!(bench.view.tick(), None);
    bench.becomes(summary(Activity::Working, None));
    assert!(bench.view.tick().is_some());
}

#[test]
fn no_key_can_part_a_paste_from_its_label() {
    let pasted = "x".repeat(2_000);
    for (keys, text) in [
        ("\x17", "é "),
        (" \x17", "é "),
        ("\x08", "é "),
        ("\x17\x19", "é PASTE"),
        ("\x17\x1f", "é PASTE"),
        ("←!", "é !PASTE"),
        ("←⌦", "é "),
        ("←→!", "é PASTE!"),
        ("←\x7f", "éPASTE"),
        ("\x01→→→\x0b", "é PASTE"),
        ("\x15sent\r\x19", "é PASTE"),
    ] {
        let mut bench = Bench::new(80, 24);
        bench.press("é ");
        bench.view.paste(&pasted);
        bench.press(keys);
        assert_eq!(bench.view.composer.text().replace(&pasted, "PASTE"), text, "{keys:?}");
    }
}

#[test]
fn esc_interrupts_what_was_only_just_sent() {
    let mut bench = Bench::new(80, 24);
    assert_eq!(bench.press("\x1b"), None);
    assert_eq!(bench.press("go\r\x1b"), Some(Action::Send(Input::Interrupt)));
    for input in [Input::text("go"), Input::Interrupt] {
        bench.view.answer(&input, Ok(Answer::Turn { after: 0 }));
    }
    assert_eq!(bench.press("\x1b"), None);
}

#[test]
fn enter_runs_a_completed_command_unless_more_may_follow() {
    let mut bench = Bench::new(80, 24);
    assert_eq!(bench.press("/di\r"), Some(Action::Send(Input::text("/diff "))));
    assert_eq!(bench.press("/sess\r"), Some(Action::Pick));
    assert_eq!(bench.press("/go\r"), None);
    assert_eq!(bench.view.composer.text(), "/goal ");
}

#[test]
fn a_screen_command_with_an_argument_is_refused_by_its_name() {
    let mut bench = Bench::new(80, 24);
    assert_eq!(bench.press("/new idea\r"), None);
    assert!(bench.screen().contains("/new takes nothing after it\n\n› /new idea▏"));
}
