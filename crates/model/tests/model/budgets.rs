use attain_model::Measured;
use attain_testkit::{Options, Say, Script};

use crate::*;

#[tokio::test]
async fn nothing_is_sent_without_a_reservation() {
    let provider = Provider::start(|_| Say::text("Hi."));
    let mut talk = Talk::new(&provider, MODELS[0]).await;
    talk.ledger.output = Some(0);
    assert_eq!(talk.failure().await, "Nothing is left.");
    assert!(provider.requests().is_empty() && talk.ledger.spends.lock().is_empty());
}

#[tokio::test]
async fn a_measured_history_gives_a_tight_bound() {
    let provider = Provider::start(|_| Say::text("Hi."));
    let mut talk = Talk::new(&provider, MODELS[0]).await;
    talk.say(&"word ".repeat(20_000));
    let tokens = talk.step().await.usage.tokens();
    let measured = Some(Measured { messages: talk.messages.len(), tokens });
    talk.say(&"é".repeat(500));
    talk.send(Request { measured, ..talk.request() }).await.unwrap();
    let estimates = talk.ledger.estimates.lock();
    assert!((100_000..102_000).contains(&estimates[0].prompt));
    assert!((tokens + 1_000..tokens + 1_200).contains(&estimates[1].prompt));
}

#[tokio::test]
async fn spend_is_priced_by_cache_use_and_never_above_the_reserved_rates() {
    let provider = Provider::start(|_| Say::text("Four"));
    let price = json!({"input": 2e6, "output": 10e6, "cacheRead": 1e6, "cacheWrite": 3e6});
    let config = json!({"providers": {"anthropic": {"models": {"claude-sonnet-5-6": {"price": price}}}}});
    let talk = Talk::with(full_catalog(&provider, config).model(MODELS[0]).await.unwrap());
    let prompt = talk.send(talk.request()).await.unwrap().usage.prompt as f64;
    talk.send(talk.request()).await.unwrap();
    let bills: Vec<_> =
        talk.ledger.spends.lock().iter().map(|it| [it.cost_usd.unwrap().round(), it.saved_usd.round()]).collect();
    assert_eq!(bills, [[3.0 * prompt + 10.0, 0.0], [prompt + 10.0, prompt]]);
    assert_eq!(talk.ledger.estimates.lock()[0].rates, Some(Rates { prompt: 3.0, output: 10.0 }));
}

#[tokio::test]
async fn a_reported_cost_outranks_the_snapshot_and_an_unknown_price_is_not_zero() {
    for (model, say, cost) in [
        (MODELS[2], Say::text("Hi.").cost(0.25), Some(0.25)),
        ("openrouter:new/model", Say::text("Hi."), None),
        (MODELS[5], Say::text("Hi."), Some(0.0)),
    ] {
        let provider = Script::new().agent([say]).start();
        let mut talk = Talk::new(&provider, model).await;
        talk.step().await;
        assert_eq!((talk.ledger.spends.lock()[0].cost_usd, talk.model.has_price()), (cost, cost.is_some()));
    }
}

#[tokio::test]
async fn a_reply_without_usage_is_estimated() {
    for model in MODELS {
        let provider = Provider::start(|_| Say::text("x".repeat(300)).without_usage());
        let mut talk = Talk::new(&provider, model).await;
        let usage = talk.step().await.usage;
        assert_eq!((talk.ledger.spends.lock()[0].basis, usage.output), (Basis::Estimated, 100));
        assert!((provider.totals().prompt..=talk.ledger.estimates.lock()[0].prompt).contains(&usage.prompt));
    }
}

#[tokio::test]
async fn a_dropped_request_settles_once_with_what_was_reported() {
    let provider = Provider::start(|_| Say::stall());
    let mut talk = Talk::new(&provider, MODELS[0]).await;
    talk.ledger.output = Some(6);
    let spoke = tokio::sync::Notify::new();
    let on_delta = |_| spoke.notify_one();
    tokio::select! {
        _ = talk.model.send(talk.request(), &talk.ledger, &on_delta) => panic!("the reply never ends"),
        () = spoke.notified() => {}
    }
    let [spend] = &talk.ledger.spends.lock().clone()[..] else { panic!("one settlement") };
    assert_eq!((spend.basis, spend.usage.prompt), (Basis::Estimated, provider.totals().prompt));
    assert!((1..=6).contains(&spend.usage.output));
}

#[tokio::test]
async fn the_output_limit_is_cut_to_what_the_window_leaves() {
    let provider = Options::new().window(8_192).start(|_| Say::text("Hi."));
    let mut talk = Talk::new(&provider, MODELS[5]).await;
    talk.step().await;
    talk.say(&"x".repeat(21_000));
    talk.step().await;
    let [first, second] = &provider.requests()[..] else { panic!("two requests") };
    assert_eq!(first.output_limit(), Some(2_048));
    assert!((256..1_192).contains(&second.output_limit().unwrap()));
}
