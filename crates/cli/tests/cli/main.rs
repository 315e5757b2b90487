//! The real binary, against a scripted provider.

mod background;
mod budgets;
mod context;
mod crashes;
mod docs;
mod errors;
mod judges;
mod proof;
mod run;
mod steering;
mod undo;

use attain_testkit::{Provider, Rig, Say};

const GOAL: &str = "all tests pass";

fn rig(provider: Provider) -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_attain"), provider)
}

/// A project whose test suite, `sh test.sh`, passes once `answer` holds 42.
fn project(provider: Provider) -> Rig {
    let rig = rig(provider);
    rig.write("test.sh", "grep -qx 42 answer && echo '1 passed' || { echo 'FAILED: expected 42'; exit 1; }\n");
    rig.write("answer", "41\n");
    rig
}

fn fix() -> Say {
    Say::write("answer", "42\n")
}

fn met() -> Say {
    Say::verdict("met", "The tests pass.").confirm("sh test.sh")
}

fn not_met() -> Say {
    Say::verdict("not_met", "Some tests still fail.")
}
