use attain_model::Finish;
use attain_testkit::{Kind, Say, Script};

use crate::*;

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

#[tokio::test]
async fn a_reply_arrives_in_pieces_and_then_whole() {
    for model in MODELS {
        let provider = Provider::start(|_| Say::text("Größe 日本").and(Say::shell("ls")).thinking("Let me see."));
        let mut talk = Talk::new(&provider, model).await;
        let Response { reply, usage, finish } = talk.step().await;
        assert_eq!((&*reply.text, &*reply.thinking, finish), ("Größe 日本", "Let me see.", Finish::Done));
        assert_eq!(reply.calls[0].command().unwrap(), "ls");
        assert_eq!(usage.tokens(), provider.totals().tokens());
        assert_eq!(talk.ledger.deltas.lock().len(), 6, "{model}");
        assert_eq!(provider.requests()[0].purpose, "agent");
    }
}

#[tokio::test]
async fn a_call_that_the_limit_cut_cannot_run_and_leaves_the_history_valid() {
    for model in MODELS {
        let provider = Provider::start(|_| Say::shell("ls").and(Say::shell("rm -r /tmp/build ".repeat(99))));
        let mut talk = Talk::new(&provider, model).await;
        talk.ledger.output = Some(20);
        let response = talk.step().await;
        assert_eq!((response.finish, response.reply.calls.len(), response.usage.output), (Finish::Length, 1, 20));
        talk.step().await;
    }
}

#[tokio::test]
async fn a_refusal_runs_no_tools() {
    for model in MODELS {
        let provider = Provider::start(|_| Say::refusal("No.").and(Say::shell("ls")));
        let response = Talk::new(&provider, model).await.step().await;
        assert_eq!((response.finish, response.reply.calls), (Finish::Refusal, vec![]));
    }
}

#[tokio::test]
async fn a_paused_reply_is_carried_on() {
    let provider = Script::new().agent([Say::text("One, ").paused(), Say::text("two.")]).start();
    let mut talk = Talk::new(&provider, MODELS[0]).await;
    assert_eq!(talk.step().await.reply.text, "One, two.");
    talk.say("And?");
    talk.step().await;
    assert_eq!(talk.ledger.spends.lock().len(), 3);
}

#[tokio::test]
async fn gemini_calls_without_numbers_stay_apart_and_its_hidden_thinking_is_counted() {
    let call = |command: &str| {
        let function = json!({"name": "shell", "arguments": json!({"command": command}).to_string()});
        json!({"id": "", "function": function, "extra_content": {"google": {"thought_signature": command}}})
    };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115});
    let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage});
    let events = [chunk(json!({"tool_calls": [call("a"), call("b")]})), end];
    let provider = Script::new().agent([Say::events(events)]).start();
    let mut talk = Talk::new(&provider, MODELS[4]).await;
    let response = talk.step().await;
    assert_eq!(response.reply.calls.iter().filter_map(ToolCall::command).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(response.usage, Usage { prompt: 10, cache_read: None, cache_write: None, output: 105 });
    talk.step().await;
    assert_eq!(
        provider.requests()[1].body["messages"][2]["tool_calls"][1]["extra_content"],
        call("b")["extra_content"]
    );
}

#[tokio::test]
async fn a_name_that_comes_with_every_fragment_begins_no_new_call() {
    let fragments = ["{\"a\":", "{}", "}", "{\"b\":\"{}", "{", "\"}"];
    let call =
        |arguments| chunk(json!({"tool_calls": [{"index": 0, "function": {"name": "shell", "arguments": arguments}}]}));
    let provider = Script::new().agent([Say::events(fragments.map(call).into_iter().chain(["[DONE]".into()]))]).start();
    let calls = Talk::new(&provider, MODELS[4]).await.step().await.reply.calls;
    assert_eq!(Vec::from_iter(calls.iter().map(|call| &call.arguments)), [r#"{"a":{}}"#, r#"{"b":"{}{"}"#]);
}

#[tokio::test]
async fn openrouter_gets_its_reasoning_back_whole() {
    let detail = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "text": text, "signature": signature, "format": "anthropic-claude-v1", "index": 0});
    let fragments = [detail("Let ", None), detail("me", None), detail("", Some("signed"))];
    let events = fragments.map(|detail| chunk(json!({"reasoning_details": [detail]})));
    let say = Say::events(events.into_iter().chain([chunk(json!({"content": "Hi"})), "[DONE]".into()]));
    let provider = Script::new().agent([say]).start();
    let mut talk = Talk::new(&provider, MODELS[2]).await;
    let mut reply = talk.step().await.reply;
    talk.say("And?");
    talk.step().await;
    assert_eq!(
        provider.requests()[1].body["messages"][2]["reasoning_details"],
        json!([detail("Let me", Some("signed"))])
    );
    attain_model::forget_reasoning(&mut reply);
    assert_eq!(reply.native.unwrap().items, [json!({"role": "assistant", "content": "Hi"})]);
}

#[tokio::test]
async fn events_of_unknown_kinds_and_shapes_are_passed_over() {
    let odd =
        [json!(7), json!([]), json!({"type": "novel"}), json!({"type": "content_block_start", "content_block": 1})];
    let odder = [json!({"type": "response.output_item.done"}), chunk(json!(1)), json!({"choices": [3], "usage": 1})];
    for model in MODELS {
        let events = odd.iter().chain(&odder).cloned().chain(["[DONE]".into()]);
        let provider = Script::new().agent([Say::events(events)]).start();
        assert_eq!(Talk::new(&provider, model).await.step().await.reply, Reply::default());
    }
}

#[tokio::test]
async fn five_hundred_conversations_are_served_at_once() {
    let gate = attain_testkit::Gate::new();
    let provider = Provider::start(move |seen| {
        if seen.number == 500 {
            gate.open();
        }
        Say::text(seen.texts(Kind::User).concat()).after(&gate)
    });
    let model = Talk::new(&provider, MODELS[0]).await.model;
    let talks = (0..500).map(|number| {
        let mut talk = Talk::with(model.clone());
        talk.say(&number.to_string());
        async move { assert!(talk.step().await.reply.text.ends_with(&format!(".{number}"))) }
    });
    futures::future::join_all(talks).await;
}
