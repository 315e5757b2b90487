//! Outside agents, driven over the Agent Client Protocol.

mod call;
mod known;
mod link;
mod profile;
mod refusal;
mod stand_in;
mod turn;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use attain_model::LONGEST_RESET;
use attain_protocol::text::paragraphs;
use attain_protocol::{Approval, Event, Purpose, RunEnd, Timestamp, Wait, WaitKind};
use attain_tools::Workbench;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use self::link::Link;
pub use self::profile::{Profile, Unavailable, unkept_budget};
use self::refusal::Refusal;
pub use self::stand_in::StandIn;
use self::turn::{Ending, Turn};
use crate::{Agent, Host, message};

/// Its process starts with the first run, and lasts until this is dropped or the bench's group ends.
pub struct Acp {
    setup: Arc<Setup>,
    kept: Arc<Mutex<Option<Link>>>,
}

pub struct Setup {
    pub profile: Profile,
    /// The judge may use no tool.
    pub purpose: Purpose,
    pub approval: Approval,
    /// With the agent's own sandbox.
    pub bench: Workbench,
    pub stand_in: Option<StandIn>,
    pub cancellations: Cancellations,
    /// What waiting out a usage limit counts as.
    pub limit_wait: WaitKind,
}

/// The runs that were dropped and whose agents have not stopped yet.
#[derive(Clone, Default)]
pub struct Cancellations(watch::Sender<()>);

impl Cancellations {
    /// Waits until each has stopped or been killed, and what it spent is recorded.
    pub async fn done(&self) {
        self.0.closed().await;
    }
}

impl Acp {
    pub fn new(setup: Setup) -> Self {
        Self { setup: Arc::new(setup), kept: Arc::default() }
    }
}

#[async_trait]
impl Agent for Acp {
    async fn run(&self, host: Arc<dyn Host>) -> Result<(), RunEnd> {
        let Self { setup, kept } = self;
        let mut run = Run { setup: setup.clone(), link: Some(kept.clone().lock_owned().await), turn: None };
        // An agent may change files as soon as it starts, through its hooks.
        host.before_change().await;
        let (mut steering, mut waited) = (None, Duration::ZERO);
        loop {
            // A prompt that was cancelled may only now have told what it took.
            let budgets = host.budgets().map_err(RunEnd::OutOfBudget)?;
            let slot = run.link.as_mut().expect("only dropping the run takes the link");
            let (link, memory) = Link::ready(slot.take(), setup, &host.conversation()).await?;
            let link = slot.insert(link);
            let prompt = match &steering {
                Some(text) if memory == message::Memory::Kept => String::clone(text),
                text => paragraphs([message::opening(&*host, memory)].iter().chain(text)),
            };
            let turn = run.turn.insert(Turn::begin(setup, &host, link, &prompt));
            let ending = turn.follow(link).await?;
            let unreported = unkept_budget(&turn.reported, budgets);
            match ending {
                Ending::UserWaits => {
                    // Once cancelled, the prompt must be seen to its end even if this run is dropped.
                    run.release();
                    run.link = Some(kept.clone().lock_owned().await);
                    host.steer()?;
                    steering = Some(message::steering(&host.conversation()));
                }
                Ending::Answered(answer) => {
                    run.turn = None;
                    let Err(refusal) = answer else {
                        return unreported.map_or(Ok(()), |flag| Err(setup.unreported(flag)));
                    };
                    let pause = refusal.usage_limit(Timestamp::now()).filter(|pause| waited + *pause <= LONGEST_RESET);
                    let pause = pause.ok_or_else(|| setup.refused(&refusal))?;
                    let (seconds, cause) = (pause.as_secs_f64(), format!("{}: {}", setup.profile.name, refusal.text()));
                    host.waiting(Wait { kind: setup.limit_wait, seconds, cause });
                    attain_model::sleep(seconds).await;
                    waited += pause;
                }
            }
        }
    }
}

/// However a run ends, an open prompt is cancelled, and the next run waits for that.
struct Run {
    setup: Arc<Setup>,
    link: Option<OwnedMutexGuard<Option<Link>>>,
    turn: Option<Turn>,
}

impl Run {
    fn release(&mut self) {
        let Some(mut slot) = self.link.take() else { return };
        slot.take_if(|link| link.is_broken);
        let (setup, turn) = (self.setup.clone(), self.turn.take());
        let (Some(turn), Ok(runtime)) = (turn, tokio::runtime::Handle::try_current()) else {
            return setup.save_login();
        };
        let pending = setup.cancellations.0.subscribe();
        runtime.spawn(async move {
            let host = turn.host.clone();
            if let Some(mut link) = slot.take() {
                if turn.cancel(&mut link).await {
                    *slot = Some(link);
                } else {
                    link.wire.kill().await;
                    let text = format!("{} did not stop when asked to, so it was ended.", setup.profile.name);
                    host.record(Event::Notice { text }).ok();
                }
            }
            setup.save_login();
            drop((host, slot, setup, pending));
        });
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.release();
    }
}

impl Setup {
    fn refused(&self, refusal: &Refusal) -> RunEnd {
        let (name, text) = (&self.profile.name, refusal.text());
        RunEnd::Failed(match refusal.wants_login() {
            true => format!("{name} wants a login ({text}). {}", self.profile.how_to_log_in()),
            false => format!("{name} answered with an error: {text}"),
        })
    }

    fn unreported(&self, flag: &str) -> RunEnd {
        let fix = "Update its adapter, or set the goal again with --max-turns or --max-time.";
        RunEnd::Failed(format!("{flag} cannot be kept: {} did not report what its run took. {fix}", self.profile.name))
    }

    /// A login that cannot be saved now stays in the stand-in, and is tried again after the next run.
    fn save_login(&self) {
        self.stand_in.iter().for_each(|stand_in| drop(stand_in.save_login()));
    }
}
