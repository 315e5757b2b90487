//! Tests with real processes. Each child is this test binary, running `child`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use attain_protocol::{Answer, Input, SessionId};

use super::*;

/// Starts a session, says its id, answers one letter, and then appends until it is killed.
#[tokio::test]
#[ignore = "the other tests run it"]
async fn child() {
    let Some(data) = std::env::var_os("DATA") else { return };
    let store = Store::open(data.as_ref()).unwrap();
    let owner = start(&store);
    assert!(store.is_owned(owner.id()));
    eprintln!("{}", owner.id());
    let letter = owner.next_letter().await.unwrap();
    owner.answer(letter.id, &Ok(Answer::Turn { after: 1 })).unwrap();
    for seq in (2..100_000).step_by(2) {
        owner.append(&[record(seq, spent(Purpose::Agent, None)), record(seq + 1, Event::Idle)], None).unwrap();
    }
}

struct Process(Child);

impl Process {
    fn start(data: &Path) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "processes::child", "--ignored", "--nocapture"]).env_clear().env("DATA", data);
        Self(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn session(&mut self) -> SessionId {
        SessionId(BufReader::new(self.0.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn many_processes_create_one_store_at_once() {
    let home = tempfile::tempdir().unwrap();
    let data = home.path().join("data");
    let mut processes: Vec<_> = (0..12).map(|_| Process::start(&data)).collect();
    let store = Store::open(&data).unwrap();
    for process in &mut processes {
        store.summary(&process.session()).unwrap();
    }
    assert_eq!(store.sessions(None, 99).unwrap().len(), 12);
}

#[tokio::test]
async fn a_killed_owner_frees_its_session_and_leaves_whole_appends() {
    let (data, store) = new_store();
    let mut process = Process::start(data.path());
    let id = process.session();
    assert!(store.is_owned(&id) && store.own(&id).unwrap().is_none());
    assert_eq!(store.post(&id, &Input::Interrupt).await.unwrap(), Some(Ok(Answer::Turn { after: 1 })));
    while store.last_seq(&id).unwrap() < 50 {
        std::thread::yield_now();
    }
    drop(process);

    assert!(!store.is_owned(&id) && store.own(&id).unwrap().is_some());
    let requests: u64 = store.usage(2).unwrap().iter().map(|row| row.requests).sum();
    assert_eq!(store.last_seq(&id).unwrap(), 1 + 2 * requests);
}
