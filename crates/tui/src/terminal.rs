//! Takes over the terminal, and gives it back.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use attain_protocol::text::one_line;
use attain_session::Env;
use crossterm::cursor::MoveTo;
use crossterm::event::{
    DisableBracketedPaste, EnableBracketedPaste, Event, KeyboardEnhancementFlags, PopKeyboardEnhancementFlags,
    PushKeyboardEnhancementFlags,
};
use crossterm::{execute, terminal};
use ratatui::layout::Size;
use rustix::process::{Signal, kill_current_process_group};
use tokio::sync::mpsc;

use crate::painter::{Abilities, Frame, Painter, usable_width};

const USUAL_SIZE: Size = Size::new(80, 24);

/// A panic hook must be able to read this.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub(crate) struct Terminal {
    painter: Painter,
    events: mpsc::UnboundedReceiver<(Event, Instant)>,
    shows_notifications: bool,
}

impl Terminal {
    pub(crate) fn take(env: &Env) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        take()?;
        // Not on the runtime's thread: the library's read may never return from a terminal that has hung up.
        let (sender, events) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            while let Ok(event) = crossterm::event::read()
                && sender.send((event, Instant::now())).is_ok()
            {}
        });
        let is_xterm = env.get("XTERM_VERSION").is_some() && env.get("TMUX").is_none();
        let abilities = Abilities {
            colour: env.get("NO_COLOR").is_none_or(str::is_empty),
            reflow: !is_xterm && env.get("TERM") != Some("linux"),
        };
        let shows_notifications = matches!(env.get("TERM_PROGRAM"), Some("iTerm.app" | "ghostty" | "WezTerm"))
            || env.get("TERM") == Some("xterm-kitty");
        Ok(Self { painter: Painter::new(abilities), events, shows_notifications })
    }

    /// With the time at which it came. Cancel-safe.
    pub(crate) async fn next(&mut self) -> io::Result<(Event, Instant)> {
        self.events.recv().await.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    pub(crate) fn width(&self) -> io::Result<usize> {
        size().map(usable_width)
    }

    /// `frame` is given the width and height that it may use.
    pub(crate) fn draw(&mut self, frame: impl FnOnce(usize, usize) -> Frame) -> io::Result<()> {
        take()?;
        let size = size()?;
        write(&self.painter.paint(frame(usable_width(size), size.height.into()), size))
    }

    pub(crate) fn wipe(&mut self) -> io::Result<()> {
        self.draw(|_, _| Frame::default())?;
        execute!(io::stdout(), MoveTo(0, 0), terminal::Clear(terminal::ClearType::All))
    }

    /// A desktop notification, or the bell.
    pub(crate) fn notify(&self, text: &str) -> io::Result<()> {
        write(&if self.shows_notifications { format!("\x1b]9;{}\x1b\\", one_line(text, 200)) } else { "\x07".into() })
    }

    /// Returns once the shell has brought the program back.
    pub(crate) fn suspend(&mut self) -> io::Result<()> {
        self.draw(|_, _| Frame::default())?;
        give_back();
        kill_current_process_group(Signal::TSTP)?;
        take()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if IS_TAKEN.load(Ordering::SeqCst) {
            self.draw(|_, _| Frame::default()).ok();
        }
        give_back();
    }
}

fn take() -> io::Result<()> {
    if IS_TAKEN.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    terminal::enable_raw_mode()?;
    // Where it is understood, this tells Shift-Enter from Enter.
    let exact_keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
    execute!(io::stdout(), EnableBracketedPaste, exact_keys)
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // A terminal that is gone needs nothing back.
        execute!(io::stdout(), PopKeyboardEnhancementFlags, DisableBracketedPaste).ok();
        terminal::disable_raw_mode().ok();
    }
}

fn size() -> io::Result<Size> {
    let size = terminal::window_size()?;
    Ok(if size.columns == 0 || size.rows == 0 { USUAL_SIZE } else { Size::new(size.columns, size.rows) })
}

fn write(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}
