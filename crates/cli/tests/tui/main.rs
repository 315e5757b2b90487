//! The real binary in a pseudo-terminal, against a scripted provider.

mod commands;
mod goals;
mod input;
mod lifetime;
mod questions;
mod window;

use attain_testkit::{Rig, Say, Script};

use crate::window::Window;

const ESC: &str = "\x1b";
const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
/// The empty composer of a session with nothing to do.
const READY: &str = "› A message, or";

fn rig(script: Script) -> Rig {
    let rig = Rig::new(env!("CARGO_BIN_EXE_attain"), script.start());
    rig.write("answer", "41\n");
    rig
}

fn chat() -> Script {
    Script::new().agent([Say::text("Noted.")])
}

fn fix() -> Say {
    Say::write("answer", "42\n")
}

fn met() -> Say {
    Say::verdict("met", "It holds 42.").confirm("grep -qx 42 answer")
}
