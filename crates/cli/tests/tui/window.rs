//! A terminal window with the program in it.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use attain_testkit::{Rig, eventually};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use crate::READY;

pub(crate) struct Window {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    display: Arc<Mutex<Display>>,
    reader: Option<JoinHandle<()>>,
    first_mode: String,
}

struct Display {
    terminal: vt100::Parser,
    bytes: Vec<u8>,
}

impl Window {
    /// With the composer ready.
    pub(crate) fn ready(rig: &Rig, args: &[&str]) -> Self {
        let window = Self::open(rig, args);
        window.shows(READY);
        window
    }

    pub(crate) fn open(rig: &Rig, args: &[&str]) -> Self {
        Self::running(rig, env!("CARGO_BIN_EXE_attain"), args)
    }

    pub(crate) fn running(rig: &Rig, program: &str, args: &[&str]) -> Self {
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let first_mode = mode(&*pair.master);
        let mut command = CommandBuilder::new(program);
        command.env_clear();
        rig.env.iter().for_each(|(name, value)| command.env(name, value));
        // Like xterm, this terminal cuts its rows when it narrows.
        command.env("XTERM_VERSION", "XTerm(390)");
        command.env("TERM", "xterm");
        command.args(args);
        command.cwd(&rig.work);
        let child = pair.slave.spawn_command(command).unwrap();
        let display = Arc::new(Mutex::new(Display { terminal: vt100::Parser::new(24, 80, 0), bytes: Vec::new() }));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), display.clone());
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let mut display = shared.lock().unwrap();
                display.terminal.process(&buffer[..count]);
                display.bytes.extend(&buffer[..count]);
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self { master: pair.master, keyboard, child, display, reader: Some(reader), first_mode }
    }

    pub(crate) fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub(crate) fn enter(&mut self, text: &str) -> &mut Self {
        self.press(&format!("{text}\r"))
    }

    pub(crate) fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Answers the question on the screen, after the pause that shows it was read.
    pub(crate) fn answer(&mut self, keys: &str) -> &mut Self {
        self.shows("then Enter");
        std::thread::sleep(Duration::from_millis(600));
        self.enter(keys)
    }

    pub(crate) fn resize(&self, cols: u16, rows: u16) {
        self.display.lock().unwrap().terminal.screen_mut().set_size(rows, cols);
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub(crate) fn screen(&self) -> String {
        self.display.lock().unwrap().terminal.screen().contents()
    }

    /// All that was written, escape sequences included.
    pub(crate) fn output(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().unwrap().bytes).into_owned()
    }

    /// Waits for a whole frame that holds the text, and gives it.
    #[track_caller]
    pub(crate) fn shows(&self, text: &str) -> String {
        eventually(text, || {
            let display = self.display.lock().unwrap();
            let screen = display.terminal.screen();
            Some(screen.contents()).filter(|shown| shown.contains(text) && !screen.hide_cursor())
        })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.id() as i32).unwrap(), signal).unwrap();
    }

    /// Waits for the end, and checks that the terminal is as it was.
    #[track_caller]
    pub(crate) fn exits(&mut self, code: u32) -> String {
        assert_eq!(eventually("attain to exit", || self.child.try_wait().unwrap()).exit_code(), code);
        self.reader.take().unwrap().join().unwrap();
        assert_eq!(mode(&*self.master), self.first_mode);
        let display = self.display.lock().unwrap();
        let screen = display.terminal.screen();
        assert!(!screen.bracketed_paste() && !screen.hide_cursor() && screen.cursor_position().1 == 0);
        screen.contents()
    }
}

fn mode(master: &dyn MasterPty) -> String {
    format!("{:?}", master.get_termios().unwrap())
}

impl Drop for Window {
    fn drop(&mut self) {
        if std::thread::panicking() && !self.display.is_poisoned() {
            eprintln!("The screen:\n{}", self.screen());
        }
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::KILL);
            self.child.wait().ok();
        }
    }
}
