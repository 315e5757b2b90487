//! attain's child processes and their sandbox.
//!
//! ```text
//! attain ── supervisor ── launcher ── keeper ── command
//!           one           one for each   one for each
//!                         sandbox in use command
//! ```
//!
//! The supervisor is attain's own program run again, and the other two are forks of it, so they are small and quick
//! to make. Each watches a socket to attain and ends everything beneath it when that closes, which is also what
//! `kill -9` does to it. A launcher enters the sandbox once, so that a session's commands can signal each other and
//! share sockets. A keeper adopts its command's orphans and gathers the output; if none is left, it serves the next.

mod command;
mod group;
mod helper;
mod paths;
mod process;
mod sandbox;
mod supervisor;
mod wire;

pub use command::Command;
pub use group::Group;
pub use helper::{OUTPUT_LIMIT, supervise_if_asked};
pub use process::{Child, Finished, Running};
pub use sandbox::{Policy, Sandbox, SandboxError};
pub use supervisor::{Supervisor, raise_open_file_limit};

/// Lets a test binary, whose `main` is not its own, serve as the supervisor: `Supervisor::new(current_exe()?)`.
#[macro_export]
macro_rules! supervise_before_main {
    () => {
        #[used]
        #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
        #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
        static SUPERVISE_BEFORE_MAIN: extern "C" fn() = {
            extern "C" fn supervise() {
                $crate::supervise_if_asked();
            }
            supervise
        };
    };
}
