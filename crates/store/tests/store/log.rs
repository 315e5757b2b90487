use std::fs;

use attain_protocol::{SessionId, UsageRow};
use attain_store::StoreError;

use super::*;

#[test]
fn records_are_read_in_pages_from_a_position() {
    let (_data, store) = new_store();
    let (owner, _other) = (store.create().unwrap(), start(&store));
    assert_eq!(store.last_seq(owner.id()).unwrap(), 0);
    let records: Vec<_> = (1..=5).map(|seq| record(seq, Event::Notice { text: format!("n\0{seq}") })).collect();
    owner.append(&records, None).unwrap();
    assert_eq!(store.records(owner.id(), 1, 2).unwrap(), records[1..3]);
    assert_eq!(store.records(owner.id(), Seq::MAX, 2).unwrap(), []);
    assert_eq!(store.last_seq(owner.id()).unwrap(), 5);
}

#[test]
fn a_failed_append_stores_nothing() {
    let (_data, store) = new_store();
    let owner = start(&store);
    let clash = [record(2, spent(Purpose::Agent, None)), record(1, Event::Idle)];
    assert!(owner.append(&clash, Some(&summary(&owner, "/other", 5))).is_err());
    assert_eq!(store.last_seq(owner.id()).unwrap(), 1);
    assert_eq!(store.usage(2).unwrap(), []);
    assert_eq!(store.summary(owner.id()).unwrap(), summary(&owner, "/project", 0));
}

#[test]
fn sessions_are_listed_by_folder_with_the_latest_first() {
    let (_data, store) = new_store();
    let _unlisted = store.create().unwrap();
    let [a, b, c] = [("/x", 3), ("/y", 2), ("/x", 1)].map(|(folder, updated)| {
        let owner = start(&store);
        let summary = summary(&owner, folder, updated);
        owner.append(&[], Some(&summary)).unwrap();
        summary
    });
    assert_eq!(store.sessions(None, 2).unwrap(), [a.clone(), b]);
    assert_eq!(store.sessions(Some("/x".as_ref()), usize::MAX).unwrap(), [a, c]);
}

#[test]
fn a_prefix_must_match_one_session() {
    let (_data, store) = new_store();
    // With more sessions than letters, two share a first one.
    let ids: Vec<_> = (0..40).map(|_| start(&store).id().clone()).collect();
    assert_eq!(store.find(&ids[0].0.to_uppercase()).unwrap(), ids[0]);
    assert!(ids.iter().any(|id| matches!(store.find(&id.0[..1]), Err(StoreError::Ambiguous { .. }))));
    for prefix in ["", "%", "_", "aeiou", "../x"] {
        assert!(matches!(store.find(prefix), Err(StoreError::NotFound(_))), "{prefix}");
    }
}

#[test]
fn an_unknown_id_is_not_found_and_names_no_outside_folder() {
    let (data, store) = new_store();
    let id = SessionId("../../x".into());
    assert!(matches!(store.own(&id), Err(StoreError::NotFound(_))));
    assert!(matches!(store.summary(&id), Err(StoreError::NotFound(_))));
    assert_eq!(store.folder(&id).parent().unwrap(), data.path().canonicalize().unwrap().join("sessions"));
    assert!(!store.folder(&id).exists());
}

#[test]
fn usage_outlives_a_removed_session_and_a_rebuild() {
    let (data, store) = new_store();
    let (gone, kept) = (start(&store), start(&store));
    let now = Timestamp::now();
    let at = |seq, event, at| Record { event, seq, at };
    let long_ago = Timestamp::from_second(now.as_second() - 10 * 86_400).unwrap();
    gone.append(&[at(2, spent(Purpose::Agent, Some(1.0)), now), at(3, spent(Purpose::Judge, None), now)], None)
        .unwrap();
    kept.append(&[at(2, spent(Purpose::Agent, None), now), at(3, spent(Purpose::Agent, None), long_ago)], None)
        .unwrap();

    let brief = |row: &UsageRow| (row.purpose, row.requests, row.prompt_tokens, row.cache_read_tokens, row.cost_usd);
    let recent: Vec<_> = store.usage(2).unwrap().iter().map(brief).collect();
    assert_eq!(recent, [(Purpose::Agent, 2, 200, 120, Some(1.0)), (Purpose::Judge, 1, 100, 60, None)]);
    let all = store.usage(30).unwrap();
    assert_eq!(all.len(), 3);

    gone.remove().unwrap();
    assert_eq!(store.usage(30).unwrap(), all);
    let db = rusqlite::Connection::open(data.path().join("attain.db")).unwrap();
    db.execute_batch("UPDATE usage SET requests = 99 WHERE scope = 'all'").unwrap();
    assert_eq!(store.rebuild(|_, _| summary(&kept, "/project", 0)).unwrap(), 1);
    assert_eq!(store.usage(30).unwrap(), all);
}

#[test]
fn a_removed_session_leaves_nothing() {
    let (_data, store) = new_store();
    let owner = start(&store);
    let (id, folder) = (owner.id().clone(), store.folder(owner.id()));
    fs::create_dir(folder.join("out")).unwrap();
    fs::write(folder.join("out/1"), "output").unwrap();
    owner.remove().unwrap();
    assert!(!folder.exists());
    assert_eq!(store.last_seq(&id).unwrap(), 0);
    assert!(matches!(store.own(&id), Err(StoreError::NotFound(_))));
}

#[test]
fn a_session_has_one_owner_within_a_process_too() {
    let (data, store) = new_store();
    let second = Store::open(&data.path().join(".")).unwrap();
    let owner = start(&store);
    let id = owner.id().clone();
    assert!(second.is_owned(&id) && second.own(&id).unwrap().is_none());
    drop(owner);
    assert!(!second.is_owned(&id) && second.own(&id).unwrap().is_some());
}

#[test]
fn floats_come_back_exactly() {
    let (_data, store) = new_store();
    let (owner, mut rng) = (store.create().unwrap(), fastrand::Rng::with_seed(1));
    let records: Vec<_> = (1..500).map(|seq| record(seq, spent(Purpose::Agent, Some(rng.f64() / 7.0)))).collect();
    owner.append(&records, None).unwrap();
    assert!(store.records(owner.id(), 0, usize::MAX).unwrap() == records);
}

#[test]
fn an_outline_leaves_out_tool_calls() {
    let (_data, store) = new_store();
    let owner = store.create().unwrap();
    let events = [Event::ToolStarted(Default::default()), Event::Idle, Event::ToolEnded(Default::default())];
    let records: Vec<_> = events.into_iter().zip(1..).map(|(event, seq)| record(seq, event)).collect();
    owner.append(&records, None).unwrap();
    assert_eq!(store.outline(owner.id()).unwrap(), records[1..2]);
}
