use attain_model::forget_reasoning;
use attain_testkit::{Kind, Say, Script, assert_extends};

use crate::*;

#[tokio::test]
async fn the_judge_and_the_next_run_both_read_the_conversation_from_the_cache() {
    for model in MODELS {
        let many_calls = (0..30).fold(Say::text("Looking."), |say, n| say.and(Say::shell(format!("cat {n}"))));
        let agent = [many_calls.thinking("Hm."), Say::text("Done.").thinking("So.")];
        let provider = Script::new().agent(agent).judge([Say::verdict("not_met", "No.")]).start();
        let mut talk = Talk::new(&provider, model).await;
        talk.step().await;
        talk.step().await;
        talk.send(Request { purpose: Purpose::Judge, question: Some("Is it met?"), ..talk.request() }).await.unwrap();
        (0..25).for_each(|job| talk.say(&format!("Job {job} ended.")));
        talk.step().await;

        let [first, second, judge, next] = &provider.requests()[..] else { panic!("four requests") };
        assert_extends(second, first);
        assert_extends(next, second);
        let added: Vec<_> = assert_extends(judge, second).iter().map(|block| (block.kind, &*block.text)).collect();
        assert_eq!(
            added,
            [(Kind::Reasoning, "So."), (Kind::Assistant, "Done."), (Kind::User, "Is it met?")],
            "{model}"
        );
        assert!(!judge.blocks.last().unwrap().is_marked);
        assert_eq!([second.tokens.cache_read, judge.tokens.cache_read], [first.tokens.prompt, second.tokens.prompt]);
        let judged = if model.starts_with("openrouter") { 0 } else { 3 };
        assert_eq!(next.tokens.cache_read, second.tokens.prompt + judged, "{model}");
    }
}

fn any_message(random: &mut fastrand::Rng) -> Message {
    let id = random.choice(["", "a", "b", "functions.shell:0", &"x".repeat(90)]).unwrap().to_owned();
    let text = random.choice(["", " \n", "é\"\\", "{\"a\": 1}", "[1]", "{\"a\":", "{\"a\":\"\\ud800\"}"]).unwrap();
    match random.u8(..5) {
        0 => Message::User(Prompt::new(Source::Job, text)),
        1 => Message::Assistant(Reply { text: text.into(), ..Reply::default() }),
        2 => calling(&id, random.choice(["shell", "", "a b.c"]).unwrap(), text),
        3 => Message::Tool(result(&id, text)),
        _ => picture(&id),
    }
}

#[tokio::test]
async fn a_memo_never_changes_a_request_however_the_history_or_the_model_changes() {
    let (provider, mut random) = (Provider::start(|_| Say::text("Fine.")), fastrand::Rng::with_seed(1));
    let mut talk = Talk::new(&provider, MODELS[0]).await;
    for round in 0..150 {
        (0..random.usize(1..6)).for_each(|_| talk.push(any_message(&mut random)));
        let at = random.usize(1..talk.messages.len());
        match random.u8(..8) {
            0 => talk.messages.truncate(at),
            1 | 2 => talk.messages[at] = Arc::new(any_message(&mut random)),
            3 => talk.model = Talk::new(&provider, random.choice(MODELS).unwrap()).await.model,
            _ => {}
        }
        talk.send(talk.request()).await.unwrap();
        talk.send(Request { memo: None, ..talk.request() }).await.unwrap();
        let [.., with, without] = &provider.requests()[..] else { panic!("two requests") };
        assert!(with.body == without.body, "round {round}");
    }
}

#[tokio::test]
async fn any_history_gives_a_request_that_is_accepted_and_extends_the_last() {
    for (seed, model) in MODELS.into_iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let provider = Provider::start(|_| Say::text("Fine."));
        let mut talk = Talk::new(&provider, model).await;
        for _ in 0..12 {
            (0..8).for_each(|_| talk.push(any_message(&mut random)));
            talk.say("Go on.");
            talk.step().await;
        }
        for pair in provider.requests().windows(2) {
            assert_extends(&pair[1], &pair[0]);
        }
    }
}

#[tokio::test]
async fn a_conversation_moves_between_all_models() {
    let provider = Provider::start(|_| Say::text("Next.").and(Say::shell("ls")).thinking("Hm."));
    let mut talk = Talk::new(&provider, MODELS[5]).await;
    for model in MODELS {
        talk.model = Talk::new(&provider, model).await.model;
        talk.step().await;
        talk.step().await;
    }
    assert_eq!(provider.requests().last().unwrap().texts(Kind::Call), [r#"shell {"command":"ls"}"#; 11]);
}

#[tokio::test]
async fn calls_with_missing_or_repeated_ids_and_broken_arguments_are_mended() {
    for model in MODELS {
        let twins = Say::shell("a").and(Say::raw_call("no such.tool", "{\"cut")).id("same");
        let provider = Script::new().agent([twins.clone(), twins, Say::raw_call("shell", "").id("")]).start();
        let mut talk = Talk::new(&provider, model).await;
        let mut calls = Vec::new();
        for _ in 0..4 {
            calls.extend(talk.step().await.reply.calls);
        }
        let ids: std::collections::BTreeSet<_> = calls.iter().map(|call| &call.id).collect();
        assert_eq!((ids.len(), &*calls[1].arguments, &*calls[4].arguments), (6, "{\"cut", "{}"), "{model}");
    }
}

#[tokio::test]
async fn a_reply_of_nothing_but_reasoning_leaves_the_history_valid() {
    for model in MODELS {
        let provider = Provider::start(|_| Say::text("\n").thinking("Hm."));
        let mut talk = Talk::new(&provider, model).await;
        talk.step().await;
        talk.say("Well?");
        talk.step().await;
        assert_eq!(provider.requests()[1].texts(Kind::Assistant), ["(empty)"]);
    }
}

async fn edited_talk(provider: &Provider, model: &str) -> Talk {
    let mut talk = Talk::new(provider, model).await;
    talk.step().await;
    talk.messages[0] = Arc::new(Message::User(Prompt::new(Source::Attain, "A summary.")));
    talk
}

#[tokio::test]
async fn an_edited_history_is_accepted_once_its_reasoning_is_forgotten() {
    for model in MODELS {
        let provider = Provider::start(|_| Say::text("Next.").and(Say::shell("ls")).thinking("Hm."));
        let mut talk = edited_talk(&provider, model).await;
        if let Message::Assistant(reply) = Arc::make_mut(&mut talk.messages[1]) {
            forget_reasoning(reply);
        }
        talk.step().await;
        let is_kept = !model.starts_with("anthropic") && !model.starts_with("openai");
        assert_eq!(provider.requests()[1].contains("Hm."), is_kept, "{model}");
    }
}

#[tokio::test]
async fn reasoning_that_the_provider_disowns_is_dropped_once_and_for_all() {
    let provider = Provider::start(|_| Say::shell("ls"));
    let mut talk = edited_talk(&provider, MODELS[0]).await;
    talk.step().await;
    talk.step().await;
    assert_eq!(provider.rejections(), ["agent request: this block is bound to a different conversation"]);
    assert_eq!(provider.requests()[2].texts(Kind::Reasoning).len(), 1);
}

#[tokio::test]
async fn a_model_that_cannot_see_is_told_of_the_image_instead() {
    let provider = Provider::start(|seen| match seen.texts(Kind::Image).len() {
        0 => Say::text("I see nothing."),
        _ => Say::error(500, "server_error", "image input is not supported"),
    });
    let mut talk = Talk::new(&provider, MODELS[5]).await;
    talk.push(calling("a", "read", "{}"));
    talk.push(picture("a"));
    talk.step().await;
    assert!(provider.requests()[1].last_tool_result().unwrap().contains("left out"));
}
