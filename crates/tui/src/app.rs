//! Joins the terminal, the view and the session.

use std::io;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use attain_protocol::text::{bullets, revealed};
use attain_protocol::{Activity, Answer, Headline, Input, SessionFlags, SessionId, Timestamp, Tone};
use attain_session::{Attain, Ownership, Subscription};
use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};
use futures::future::LocalBoxFuture;
use futures::stream::FuturesOrdered;
use futures::{FutureExt, StreamExt};

use crate::composer::Composer;
use crate::history::History;
use crate::painter::Frame;
use crate::picker::Picker;
use crate::question::{Choice, Question};
use crate::terminal::Terminal;
use crate::text::{ACCENT, DIM, PLAIN, Row, span};
use crate::transcript::Transcript;
use crate::view::{Action, View};

/// The least time between two frames.
const FRAME: Duration = Duration::from_millis(16);
const TAIL_RECORDS: u64 = 400;
const PICKED_FROM: usize = 200;
/// After this long the terminal is given back, though the session is still closing.
const CLOSING: Duration = Duration::from_secs(2);

const TRUST: &[Choice<bool>] = &[("no", "Do not open it", false), ("yes", "Trust the file as it now reads", true)];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Session(#[from] attain_session::Error),
    #[error("The terminal cannot be used: {0}")]
    Terminal(#[from] io::Error),
    #[error("attain has a bug, described above. Nothing stored is lost: `attain -c` opens the session again.")]
    Bug,
}

/// Shows `session`, or a new one in `folder`, until the user leaves or `stop` gives a value, which is returned.
///
/// The terminal is then as it was. Call [`Attain::shutdown`] afterwards.
pub async fn run<T>(
    attain: &Attain,
    folder: &Path,
    session: Option<SessionId>,
    flags: &SessionFlags,
    stop: impl Future<Output = T>,
) -> Result<Option<T>, Error> {
    let mut stop = pin!(stop);
    let show = async {
        let mut app = App { attain, folder, flags, terminal: Terminal::take(attain.env())? };
        let mut shown = tokio::select! {
            shown = app.open(session, flags) => shown?,
            value = &mut stop => return Ok(Some(value)),
        };
        let ended = tokio::select! {
            ended = app.serve(&mut shown) => ended.map(|()| None),
            value = &mut stop => Ok(Some(value)),
        };
        // The terminal may be gone by now.
        app.leave(&mut shown).await.ok();
        ended
    };
    AssertUnwindSafe(show).catch_unwind().await.unwrap_or(Err(Error::Bug))
}

struct App<'a> {
    attain: &'a Attain,
    folder: &'a Path,
    flags: &'a SessionFlags,
    terminal: Terminal,
}

/// The session on the screen.
struct Shown {
    view: View,
    updates: Subscription,
    answers: FuturesOrdered<LocalBoxFuture<'static, (Input, Result<Answer, String>)>>,
}

impl Shown {
    /// Keys can come faster than the session takes input, and what was entered must not be dropped.
    async fn deliver(&mut self) {
        while let Some((input, answer)) = self.answers.next().await {
            self.view.answer(&input, answer);
        }
    }
}

impl App<'_> {
    async fn serve(&mut self, shown: &mut Shown) -> Result<(), Error> {
        let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
        loop {
            let view = &mut shown.view;
            if due.is_some_and(|due| due <= Instant::now()) {
                self.draw(view)?;
                drawn = Instant::now();
                due = view.tick().map(|tick| drawn + tick);
            }
            let action = tokio::select! {
                biased;
                event = self.terminal.next() => match event? {
                    (Event::Key(key), at) if key.kind != KeyEventKind::Release => view.key(key, at),
                    (Event::Paste(text), _) => { view.paste(&text); None }
                    _ => None,
                },
                update = shown.updates.next() => { view.update(update?); None }
                Some((input, answer)) = shown.answers.next() => { view.answer(&input, answer); None }
                () = tokio::time::sleep_until(due.unwrap_or(drawn).into()), if due.is_some() => continue,
            };
            due = Some(drawn + FRAME);
            let done = match action {
                None => continue,
                Some(Action::Quit) => return Ok(()),
                Some(Action::Wipe) => Ok(self.terminal.wipe()?),
                Some(Action::Suspend) => Ok(self.terminal.suspend()?),
                Some(Action::Pick) => self.pick(view),
                Some(Action::Open(session)) => self.switch(shown, session).await,
                Some(Action::Send(input)) => {
                    let (attain, id) = (self.attain.clone(), view.summary.id.clone());
                    shown.answers.push_back(Box::pin(async move {
                        let answer = attain.send(&id, input.clone()).await;
                        (input, answer.map_err(|error| error.to_string()))
                    }));
                    continue;
                }
            };
            match done {
                Err(Error::Session(error)) => shown.view.transcript.say(Tone::Bad, &error.to_string()),
                done => done?,
            }
        }
    }

    fn draw(&mut self, view: &mut View) -> io::Result<()> {
        let is_owned = self.attain.owned().contains(&view.summary.id);
        view.ownership = if is_owned { Ownership::Here } else { Ownership::Elsewhere };
        self.terminal.draw(|width, height| view.frame(width, height, Timestamp::now(), Instant::now()))?;
        view.notification.take().map_or(Ok(()), |text| self.terminal.notify(&text))
    }

    async fn open(&mut self, session: Option<SessionId>, flags: &SessionFlags) -> Result<Shown, Error> {
        let attain = self.attain;
        let id = loop {
            let opened = match &session {
                Some(id) => attain.open(id, flags).await.map(|_| id.clone()),
                None => attain.create(self.folder, flags).await,
            };
            let error = match opened {
                Ok(id) => break id,
                Err(error) => error,
            };
            let Some((path, reasons)) = error.needs_trust() else { return Err(error.into()) };
            let asked_about = std::fs::read(path).ok();
            if !self.ask_trust(path, reasons).await? {
                return Err(error.into());
            }
            // A file that changed while the question stood is asked about again.
            if std::fs::read(path).ok() == asked_about {
                let folder = session.as_ref().map(|id| attain.summary(id)).transpose()?.map(|summary| summary.folder);
                attain.trust(folder.as_deref().unwrap_or(self.folder))?;
            }
        };
        let tail = attain.records(&id, attain.position(&id)?.saturating_sub(TAIL_RECORDS), usize::MAX)?;
        let composer = Composer::new(History::new(attain.data_folder().join("history.jsonl")));
        let view = View::new(attain.summary(&id)?, &tail, composer, self.terminal.width()?);
        Ok(Shown { updates: attain.subscribe(&id, view.position), view, answers: FuturesOrdered::new() })
    }

    async fn ask_trust(&mut self, path: &Path, reasons: &[String]) -> io::Result<bool> {
        let (mut question, mut typed, mut transcript) = (Question::new(TRUST), String::new(), Transcript::default());
        let text = format!("Do you trust {}?", revealed(&path.to_string_lossy()));
        transcript.width = self.terminal.width()?;
        transcript.headline(&Headline { tone: Tone::Warning, text, detail: revealed(&bullets("It:", reasons)) }, "");
        loop {
            self.terminal.draw(|width, _| {
                let mut live = vec![Row::default(), vec![span("› ", ACCENT.bold()), span(&typed, PLAIN)].into()];
                let cursor = (1, live[1].width());
                live.extend(question.rows(&typed, width, Instant::now()));
                live.push(span("  ↑ ↓ or y, n; then Enter", DIM).into());
                Frame { finished: transcript.take_finished(), live, cursor }
            })?;
            let (Event::Key(key), at) = self.terminal.next().await? else { continue };
            match (key.code, key.modifiers) {
                (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), KeyModifiers::CONTROL) => return Ok(false),
                _ if !question.hears(at) => {}
                (KeyCode::Enter, _) => return Ok(question.answer(&typed) == Some(true)),
                _ if question.steer(key) => typed.clear(),
                (KeyCode::Char(letter), _) => typed.push(letter),
                (KeyCode::Backspace, _) => _ = typed.pop(),
                _ => {}
            }
        }
    }

    fn pick(&self, view: &mut View) -> Result<(), Error> {
        let mut sessions = self.attain.sessions(None, PICKED_FROM)?;
        sessions.retain(|session| session.id != view.summary.id && !session.title.is_empty());
        sessions.sort_by_key(|session| session.folder != view.summary.folder);
        if sessions.is_empty() {
            view.transcript.say(Tone::Quiet, "There is no other session.");
        } else {
            view.picker = Some(Picker::new(sessions, Timestamp::now()));
        }
        Ok(())
    }

    async fn switch(&mut self, shown: &mut Shown, session: Option<SessionId>) -> Result<(), Error> {
        tokio::time::timeout(CLOSING, shown.deliver()).await.ok();
        let view = &mut shown.view;
        view.picker = None;
        if self.attain.summary(&view.summary.id)?.activity != Activity::Idle && view.ownership == Ownership::Here {
            view.transcript.say(Tone::Warning, "This session is at work. Press Esc to stop it first.");
            return Ok(());
        }
        // A session that is picked keeps its settings, and `--trust` spoke only for the file as it was at the start.
        let flags = if session.is_some() { SessionFlags::default() } else { self.flags.clone() };
        let next = self.open(session, &SessionFlags { trust: false, ..flags }).await?;
        Ok(self.leave(&mut std::mem::replace(shown, next)).await?)
    }

    /// Closes the session, and shows how that ended its work.
    async fn leave(&mut self, shown: &mut Shown) -> io::Result<()> {
        tokio::time::timeout(CLOSING, shown.deliver()).await.ok();
        let view = &mut shown.view;
        let id = view.summary.id.clone();
        tokio::time::timeout(CLOSING, self.attain.close(&id)).await.ok();
        self.attain.records(&id, view.position, usize::MAX).iter().flatten().for_each(|record| view.record(record));
        if self.attain.summary(&id).is_ok_and(|summary| !summary.title.is_empty()) {
            view.transcript.say(Tone::Quiet, &format!("To open this session again: attain {id}"));
        }
        self.terminal.draw(|_, _| Frame { finished: view.transcript.take_finished(), ..Frame::default() })
    }
}
