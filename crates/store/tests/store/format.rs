use std::fs;
use std::os::unix::fs::PermissionsExt;

use attain_store::StoreError;
use rusqlite::Connection;
use serde_json::Value;

use super::*;

/// Whether `new` has all that `old` has. A later release may add fields.
fn covers(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(k, old)| new.get(k).is_some_and(|v| covers(v, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(n, o)| covers(n, o))
        }
        _ => new == old,
    }
}

#[test]
fn a_store_of_format_1_reads_back_whole() {
    let data = tempfile::tempdir().unwrap();
    let db = Connection::open(data.path().join("attain.db")).unwrap();
    db.execute_batch(concat!("PRAGMA synchronous = OFF;", include_str!("format-1.sql"))).unwrap();
    let column = |query| -> Vec<Value> {
        let mut query = db.prepare(query).unwrap();
        let texts = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
        texts.map(|text| text.unwrap().parse().unwrap()).collect()
    };
    let (records, summaries) =
        (column("SELECT record FROM events ORDER BY seq"), column("SELECT summary FROM sessions"));

    let store = Store::open(data.path()).unwrap();
    let id = store.find("k7").unwrap();
    let read = store.records(&id, 0, usize::MAX).unwrap();
    assert_eq!(read.len(), records.len());
    for (read, stored) in read.iter().zip(&records) {
        assert!(covers(&serde_json::to_value(read).unwrap(), stored), "{stored} became {read:?}");
    }
    let listed = store.sessions(Some("/project".as_ref()), 9).unwrap();
    assert!(covers(&serde_json::to_value(listed).unwrap(), &summaries.into()));
    assert_eq!(store.usage(u32::MAX).unwrap()[0].cost_usd, Some(0.25));

    let copy = store.create().unwrap();
    copy.append(&read, None).unwrap();
    assert_eq!(store.records(copy.id(), 0, usize::MAX).unwrap(), read);
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let (data, _) = new_store();
    Connection::open(data.path().join("attain.db")).unwrap().execute_batch("PRAGMA user_version = 999").unwrap();
    let error = Store::open(data.path()).err().unwrap();
    assert!(matches!(error, StoreError::Newer { found: 999, .. }) && error.to_string().contains("upgrade"), "{error}");
}

#[test]
fn an_unknown_event_is_an_error_and_not_a_gap() {
    let (data, store) = new_store();
    let owner = start(&store);
    let db = Connection::open(data.path().join("attain.db")).unwrap();
    db.execute_batch("UPDATE events SET record = json_set(record, '$.type', 'later')").unwrap();
    assert!(matches!(store.records(owner.id(), 0, 9), Err(StoreError::Unreadable { .. })));
}

#[test]
fn a_session_with_a_damaged_event_is_named_by_a_rebuild_and_can_be_removed() {
    let (data, store) = new_store();
    let owner = start(&store);
    let db = Connection::open(data.path().join("attain.db")).unwrap();
    db.execute_batch(r#"UPDATE events SET record = '{"type":"spent", cut'"#).unwrap();
    let rebuild = || store.rebuild(|_, _| unreachable!("no log can be read"));
    assert!(matches!(rebuild(), Err(StoreError::UnreadableLog(id)) if id == *owner.id()));
    owner.remove().unwrap();
    assert_eq!(rebuild().unwrap(), 0);
}

#[test]
fn a_file_that_is_no_database_is_named_and_left_alone() {
    let data = tempfile::tempdir().unwrap();
    let (path, text) = (data.path().join("attain.db"), "not a database".repeat(99));
    fs::write(&path, &text).unwrap();
    assert!(matches!(Store::open(data.path()), Err(StoreError::Damaged(_))));
    assert_eq!(fs::read_to_string(path).unwrap(), text);
}

#[test]
fn everything_is_for_the_user_alone() {
    let home = tempfile::tempdir().unwrap();
    let data = home.path().join("a b?/data");
    let store = Store::open(&data).unwrap();
    let owner = start(&store);
    let entries = fs::read_dir(&data).unwrap().map(|entry| entry.unwrap().path());
    for path in entries.chain([data.clone(), store.folder(owner.id())]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}
