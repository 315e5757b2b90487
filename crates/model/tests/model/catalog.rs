use attain_model::{Readiness, SetupError};
use attain_testkit::{Options, Say};

use crate::*;

#[tokio::test]
async fn the_default_is_the_configured_model_then_a_key_then_a_local_server() {
    let provider = Provider::start(|_| Say::text("Hi"));
    let default =
        async |config, keys: &[&str]| catalog(config, env_with_keys(&provider, keys)).default_model().await.unwrap();
    assert_eq!(default(json!({"model": "a:b"}), &["OPENAI"]).await, "a:b");
    assert_eq!(default(json!({}), &["GEMINI", "OPENAI"]).await, "openai:gpt-6.2-sol");
    assert_eq!(default(json!({}), &[]).await, "ollama:scripted");
}

#[tokio::test]
async fn with_nothing_set_up_three_lines_say_what_to_do() {
    let stranger = Options::new().key("another").start(|_| Say::text("Hi"));
    let error = catalog(json!({}), env_with_keys(&stranger, &[])).default_model().await.unwrap_err();
    assert!(matches!(error, SetupError::NoModel { .. }) && error.to_string().lines().count() == 3);
}

#[tokio::test]
async fn a_bad_name_key_or_address_is_explained() {
    let env = [("OPENAI_API_KEY", "sk-a\nb"), ("GEMINI_BASE_URL", "example")]
        .map(|(name, value)| (name.into(), value.into()));
    let catalog = catalog(json!({"providers": {"own": {}}}), env);
    for (name, advice) in [
        ("anthropic:claude", "anthropic needs a key. Set ANTHROPIC_API_KEY."),
        ("gpt-6", "PROVIDER:MODEL"),
        ("openai", "OPENAI_API_KEY holds a line break"),
        ("gemini", "Set GEMINI_BASE_URL to an address"),
        ("own:model", "Set providers.own.baseUrl"),
    ] {
        let message = catalog.model(name).await.unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[tokio::test]
async fn a_local_server_is_asked_for_its_window() {
    let provider = Options::new().window(4_096).start(|_| Say::text("Hi"));
    let catalog = full_catalog(&provider, json!({"providers": {"own": {"baseUrl": provider.url()}}}));
    for (name, has_price) in [("ollama", true), ("llamacpp:any", true), ("own:scripted", false)] {
        let model = catalog.model(name).await.unwrap();
        assert_eq!((model.context(), model.has_price()), (Some(4_096), has_price), "{name}");
    }
}

#[tokio::test]
async fn the_cheapest_judge_is_never_dearer_nor_another_vendors() {
    let provider = Provider::start(|_| Say::text("Hi"));
    let catalog = full_catalog(&provider, json!({}));
    for (model, judge) in [
        ("anthropic:claude-opus-5-6", "anthropic:claude-haiku-5-5"),
        ("openai:gpt-5-nano", "openai:gpt-5-nano"),
        ("openai:gateways-own", "openai:gateways-own"),
        ("openrouter:deepseek/deepseek-r1", "openrouter:deepseek/deepseek-r1"),
        ("llamacpp:scripted", "llamacpp:scripted"),
    ] {
        assert_eq!(catalog.cheapest(&catalog.model(model).await.unwrap()).await.name(), judge);
    }
}

#[tokio::test]
async fn a_survey_tells_a_missing_key_from_a_wrong_one_and_spends_nothing() {
    let provider = Options::new().key(KEY).start(|_| Say::text("Hi"));
    let env = env_with_keys(&provider, &["ANTHROPIC", "LLAMACPP"])
        .into_iter()
        .chain([("OPENAI_API_KEY".into(), "wrong".into())]);
    let states: Vec<_> = catalog(json!({}), env).survey().await.into_iter().map(|it| it.state).collect();
    assert_eq!(states[0], Readiness::Ready { detail: format!("claude-sonnet-5-6 at {}", provider.url()) });
    assert_eq!(
        states[1],
        Readiness::Broken { fix: "openai refused the key in OPENAI_API_KEY. Set it to a valid key.".into() }
    );
    assert_eq!(states[2], Readiness::Missing { fix: "Set OPENROUTER_API_KEY.".into() });
    assert_eq!(states[6], Readiness::Ready { detail: format!("scripted at {}/v1", provider.url()) });
    assert!(provider.requests().is_empty());
}

#[test]
fn configured_keys_are_withheld_with_the_built_in_ones() {
    let names = catalog(json!({"providers": {"own": {"apiKeyEnv": "OWN_KEY"}}}), []).key_variables();
    assert!(["OWN_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"].iter().all(|name| names.contains(&name.to_string())));
}
