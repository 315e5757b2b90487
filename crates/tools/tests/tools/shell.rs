use attain_protocol::{JobKind, ToolCall, ToolStatus};
use attain_tools::{Call, ShellArgs, specs};
use serde_json::json;

use crate::{Desk, call};

#[test]
fn the_four_tools_are_described_in_few_tokens() {
    // JSON runs at more than three bytes a token.
    assert!(serde_json::to_string(&specs(attain_tools::Background::Offered)).unwrap().len() < 1500);
}

#[test]
fn arguments_are_taken_as_small_models_write_them() {
    let parse = |arguments| Call::parse(&call("shell", arguments)).unwrap().unwrap();
    let shell = |timeout, background| Call::Shell(ShellArgs { command: "ls".into(), timeout, background });
    assert_eq!(parse(json!({"command": "ls", "timeout": "30", "background": false})), shell(Some(30), None));
    assert_eq!(parse(json!({"command": "ls", "timeout": 0.5, "background": "", "why": 1})), shell(Some(1), None));
    assert_eq!(parse(json!({"command": "ls", "timeout": null, "background": true})), shell(None, Some(JobKind::Task)));
    assert_eq!(Call::parse(&call("job", json!({}))), None);
}

#[test]
fn bad_arguments_are_told_how_to_mend() {
    let cases = [
        ("", "missing field `command`"),
        (r#"{"command": "l"#, "cut off"),
        (r#"["ls"]"#, "one JSON object"),
        (r#"{"command": ["ls"]}"#, "command: invalid type"),
        (r#"{"command": "ls", "background": "subagent"}"#, r#"background: use "task" or "service""#),
    ];
    for (arguments, advice) in cases {
        let call = ToolCall { arguments: arguments.into(), ..call("shell", json!({})) };
        let error = Call::parse(&call).unwrap().unwrap_err();
        assert!(error.contains(advice), "{error}");
    }
}

#[tokio::test]
async fn a_result_is_the_output_and_what_went_wrong() {
    let desk = Desk::new();
    assert_eq!(desk.ok("shell", json!({"command": "echo hi"})).await, "hi");
    assert_eq!(desk.ok("shell", json!({"command": "true"})).await, "[exit 0]");
    assert_eq!(desk.failed("shell", json!({"command": "echo no; exit 2"})).await, "no\n[exit 2]");
    assert!(desk.failed("shell", json!({"command": "sleep 600", "timeout": 1})).await.starts_with("[timed out"));
    assert!(desk.failed("shell", json!({"command": "touch ~/x"})).await.contains("--allow-path"));
}

#[tokio::test]
async fn long_output_is_cut_and_the_whole_can_be_read() {
    let desk = Desk::new();
    assert_eq!(desk.ok("shell", json!({"command": "seq 1100"})).await.lines().count(), 1100);
    let result = desk.perform("shell", json!({"command": "seq 100000"})).await;
    assert!(result.text.starts_with("1\n2\n") && result.text.ends_with("\n100000") && !result.text.contains("50000"));
    let middle = desk.ok("read", json!({"path": result.log, "offset": 50000, "limit": 1})).await;
    assert_eq!(middle, "50000\n[more from offset 50001]");
}

#[test]
fn other_text_is_saved_unless_tiny_and_cut_if_long() {
    let desk = Desk::new();
    assert_eq!(desk.bench.result("id", "done".into(), ToolStatus::Ok).log, None);
    let result = desk.bench.result("id", "x".repeat(50_000), ToolStatus::Ok);
    let log = result.log.unwrap();
    assert!(result.text.len() < 11_000 && result.text.contains(log.to_str().unwrap()));
    assert_eq!(log.metadata().unwrap().len(), 50_000);
}
