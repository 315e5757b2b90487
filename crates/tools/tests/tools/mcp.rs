use attain_protocol::{ToolResult, ToolSpec, ToolStatus};
use attain_tools::Mcp;
use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::{Desk, KEY, PNG, call, text_of};

/// Offers `env`, which shows two variables, and `quit`, which ends it.
const STDIO_SERVER: &str = r#"
echo 'a banner that is not JSON'
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"quit","inputSchema":{}},{"name":"env","inputSchema":{}}]}' ;;
    *'"quit"'*) exit ;;
    *tools/call*) result='{"content":[{"type":"text","text":"'"$PROVIDER_KEY|$GIVEN"'"}]}' ;;
    *) continue ;;
  esac
  printf '%0200000d' 0 >&2
  echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done"#;

fn connect(desk: &Desk, servers: Value) -> Mcp {
    Mcp::connect(&serde_json::from_value(servers).unwrap(), &desk.bench.group, desk.env.clone(), &desk.bench.folder)
}

async fn use_tool(desk: &Desk, mcp: &Mcp, name: &str) -> ToolResult {
    let (bench, mcp, call) = (desk.bench.clone(), mcp.clone(), call(name, json!({"n": 1})));
    tokio::spawn(async move { mcp.call(&bench, &call).await }).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_stdio_server_gets_only_the_keys_it_names_and_is_started_again_when_dead() {
    let desk = Desk::new();
    let server = json!({"command": "sh", "args": ["-c", STDIO_SERVER], "env": {"GIVEN": "<${PROVIDER_KEY}>"}});
    let mcp = connect(&desk, json!({"local": server, "off": {"command": "no-such", "disabled": true}}));
    assert_eq!(use_tool(&desk, &mcp, "mcp__local__env").await.text, format!("|<{KEY}>"));
    let (specs, problems) = mcp.specs(&[]).await;
    let names: Vec<_> = specs.iter().map(|spec| spec.name.as_str()).collect();
    assert_eq!((names, problems), (vec!["mcp__local__env", "mcp__local__quit"], vec![]));

    assert!(text_of(use_tool(&desk, &mcp, "mcp__local__quit").await, ToolStatus::Failed).contains("it ended"));
    text_of(use_tool(&desk, &mcp, "mcp__local__env").await, ToolStatus::Ok);
    assert!(text_of(use_tool(&desk, &mcp, "mcp__local__other").await, ToolStatus::Failed).contains("no tool"));
    assert_eq!(mcp.call(&desk.bench, &call("shell", json!({}))).await, None);
}

#[tokio::test]
async fn a_late_server_adds_only_new_tools_and_only_as_many_as_there_is_room_for() {
    let desk = Desk::new();
    let mcp = connect(&desk, json!({"late": {"command": "sh", "args": ["-c", STDIO_SERVER]}}));
    use_tool(&desk, &mcp, "mcp__late__env").await;
    let (both, _) = mcp.specs(&[]).await;
    assert_eq!(mcp.specs(&both[..1]).await.0, both[1..]);
    let others: Vec<_> = (0..119).map(|n| ToolSpec { name: format!("mcp__early__{n}"), ..both[0].clone() }).collect();
    assert_eq!(mcp.specs(&others).await.0, both[..1]);
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why_without_showing_a_key() {
    let desk = Desk::new();
    let cases = [
        (json!({"command": "no-such"}), "cannot start no-such"),
        (
            json!({"command": "sh", "args": ["-c", "echo bad ${PROVIDER_KEY} >&2; exit 3"]}),
            "exit 3. bad ${PROVIDER_KEY}",
        ),
        (json!({"command": "sh", "env": {"A": "${UNSET}"}}), "it needs UNSET"),
        (json!({"url": "ftp:x"}), "http://"),
        (json!({}), "either"),
    ];
    for (server, reason) in cases {
        let text =
            text_of(use_tool(&desk, &connect(&desk, json!({"s": server})), "mcp__s__t").await, ToolStatus::Failed);
        assert!(text.starts_with("MCP server s: ") && text.contains(reason), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_waited_for_only_briefly() {
    let desk = Desk::new();
    let (mcp, began) =
        (connect(&desk, json!({"slow": {"command": "sleep", "args": ["600"]}})), tokio::time::Instant::now());
    let (specs, problems) = mcp.specs(&[]).await;
    assert!(specs.is_empty() && problems[0].starts_with("MCP server slow: not ready"), "{problems:?}");
    assert_eq!(began.elapsed().as_secs(), 5);
    text_of(use_tool(&desk, &mcp, "mcp__slow__any").await, ToolStatus::Failed);
}

async fn answer(headers: HeaderMap, Json(request): Json<Value>) -> axum::response::Response {
    if headers.get("authorization").is_none_or(|given| *given != format!("Bearer {KEY}")) {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]).into_response();
    }
    let result = match request["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"}
        }),
        "tools/list" => json!({"tools": [{"name": "shot", "inputSchema": {"type": "object"}}]}),
        "tools/call" => json!({"isError": true, "content": [
            {"type": "text", "text": request["params"]["arguments"].to_string()},
            {"type": "image", "data": PNG, "mimeType": "image/jpeg"},
        ]}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}

#[tokio::test]
async fn an_http_server_gets_its_headers_and_can_answer_with_an_image() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/mcp", axum::routing::post(answer))).into_future());
    let desk = Desk::new();
    let web = json!({"url": url, "headers": {"Authorization": "Bearer ${PROVIDER_KEY}"}});
    let mcp = connect(&desk, json!({"web": web, "bare": {"url": url}}));
    let result = use_tool(&desk, &mcp, "mcp__web__shot").await;
    assert_eq!(result.image.as_ref().unwrap().media_type, "image/png");
    assert_eq!(text_of(result, ToolStatus::Failed), "{\"n\":1}\n[image]");
    assert!(use_tool(&desk, &mcp, "mcp__bare__shot").await.text.contains("wants a login"));
}
