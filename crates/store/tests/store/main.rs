mod format;
mod inbox;
mod log;
mod processes;

use attain_protocol::{
    Activity, Basis, Event, Purpose, Record, Seq, SessionSummary, Settings, Spend, Timestamp, Usage,
};
use attain_store::{Owner, Store};
use tempfile::TempDir;

fn new_store() -> (TempDir, Store) {
    let data = tempfile::tempdir().unwrap();
    let store = Store::open(data.path()).unwrap();
    (data, store)
}

fn record(seq: Seq, event: Event) -> Record {
    Record { event, seq, at: Timestamp::now() }
}

fn spent(purpose: Purpose, cost_usd: Option<f64>) -> Event {
    let usage = Usage { prompt: 100, cache_read: Some(60), cache_write: None, output: 7 };
    Event::Spent(Spend {
        request: 1,
        purpose,
        model: "p:m".into(),
        usage,
        cost_usd,
        saved_usd: 0.5,
        basis: Basis::Reported,
    })
}

fn summary(owner: &Owner, folder: &str, updated: i64) -> SessionSummary {
    SessionSummary {
        id: owner.id().clone(),
        folder: folder.into(),
        title: "title".into(),
        created: Timestamp::UNIX_EPOCH,
        updated: Timestamp::from_second(updated).unwrap(),
        settings: Settings::default(),
        activity: Activity::Idle,
        goal: None,
        jobs: Vec::new(),
        queued: 0,
    }
}

/// A listed session with one record.
fn start(store: &Store) -> Owner {
    let owner = store.create().unwrap();
    owner.append(&[record(1, Event::Idle)], Some(&summary(&owner, "/project", 0))).unwrap();
    owner
}
