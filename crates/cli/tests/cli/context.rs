//! Long goals: folding, summaries and fresh runs. The whole goal survives all three.

use attain_testkit::{Api, Kind, Options, Provider, Say, Script, Seen};
use serde_json::json;

use crate::*;

/// Each turn prints about 8 kB that no other does.
fn chatty(seen: &Seen) -> Say {
    match &*seen.purpose {
        "judge" => not_met(),
        "summary" => Say::text("So far: numbers."),
        _ if seen.follows_tool() => Say::text(format!("Step {} is done.", seen.number)).thinking("Enough."),
        _ => Say::shell(format!("seq {0}0000 {0}1200", seen.number + 10)).thinking("More."),
    }
}

fn long_goal() -> String {
    format!("{} THE-END", "every word of this counts; ".repeat(100))
}

#[test]
fn old_output_becomes_stubs_that_say_where_the_rest_is() {
    for api in Api::ALL {
        let rig = rig(Provider::start(chatty));
        rig.attain(["run", &long_goal(), "--max-turns", "9", "--model", api.model()]).exits(3);
        let agent = rig.provider.requests_for("agent");
        let folded = agent.iter().find(|request| request.contains("[Folded")).unwrap();
        let results = folded.texts(Kind::Result);
        let (last, stubs) = results.split_last().unwrap();
        assert!(last.len() > 8_000 && stubs.iter().all(|stub| stub.len() < 200) && folded.contains(&long_goal()));
        let log = stubs[0].split_once("all in ").unwrap().1.split_once(']').unwrap().0;
        assert_eq!(std::fs::read_to_string(log).unwrap().lines().count(), 1_201);
    }
}

#[test]
fn folding_can_be_turned_off() {
    let rig = rig(Provider::start(chatty));
    rig.configure(json!({"context": {"fold": false}}));
    rig.attain(["run", GOAL, "--max-turns", "9"]).exits(3);
    assert!(rig.events("folded").is_empty());
}

#[test]
fn history_is_summarised_near_the_window_or_on_the_providers_error() {
    for known_window in [json!({"context": 12_000}), json!({})] {
        let rig = rig(Options::new().window(12_000).start(chatty));
        let local = json!({"api": "anthropic", "baseUrl": rig.provider.url(), "models": {"small": known_window}});
        rig.configure(json!({"model": "local:small", "providers": {"local": local}}));
        let outcome = rig.attain(["run", &long_goal(), "--max-turns", "9", "--json"]).exits(3).last();
        assert_eq!((&outcome["turns"], &outcome["tokens"]), (&json!(9), &json!(rig.provider.totals().tokens())));
        let agent = rig.provider.requests_for("agent");
        assert!(
            agent.last().unwrap().contains("So far: numbers.")
                && agent.iter().all(|request| request.contains(&long_goal()))
        );
    }
}

#[test]
fn a_goal_too_long_for_the_window_fails_instead_of_summarising_forever() {
    let rig = rig(Script::new().agent([Say::overflow()]).start());
    rig.attain(["run", GOAL]).exits(7).says("window");
    assert!(rig.provider.requests().len() <= 3);
}

#[test]
fn a_fresh_run_starts_from_the_goal_and_the_last_reply() {
    let rig = rig(Provider::start(chatty));
    rig.attain(["run", &long_goal(), "--max-turns", "3", "--fresh"]).exits(3);
    let third = &rig.provider.requests_for("agent")[4];
    assert!(third.texts(Kind::Result).is_empty() && third.contains(&long_goal()) && third.contains("Step 5 is done."));
}

#[test]
fn what_folding_leaves_is_summarised_in_time_and_the_last_turn_stays_whole() {
    let rig = rig(Provider::start(|seen: &Seen| match seen.follows_tool() && seen.purpose == "agent" {
        true => Say::text(format!("Report {}: {}", seen.number, "words ".repeat(10_000))).thinking("Long."),
        false => chatty(seen),
    }));
    rig.attain(["run", &long_goal(), "--max-turns", "12"]).exits(3);
    let agent = rig.provider.requests_for("agent");
    assert!(agent.iter().all(|request| request.tokens.prompt < 80_000 && request.contains(&long_goal())));
    let condensed = agent.iter().find(|request| request.contains("So far: numbers.")).unwrap();
    assert!(matches!(condensed.texts(Kind::Result)[..], [last] if last.len() > 8_000));
}
