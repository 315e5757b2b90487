//! Empties a chat's outbox, within the service's quota.

use tokio_util::sync::CancellationToken;

use crate::bridge::Bridge;
use crate::ledger::{Chat, Key, Ledger, Outgoing, Weight};
use crate::service::{Parcel, Service, Setback};

/// The sends of a quota that only an outcome or a question may use.
const RESERVE: usize = 3;
const MAX_REFUSALS: u32 = 3;
const MORE_WAITS: &str = "\n\n(More is waiting. Send any message, such as /goal, to get it.)";
const STAND_IN: &str = "The service refused a message. `/goal` shows where things stand.";

/// Ends once `all_told` is cancelled and nothing more can be sent.
pub(crate) async fn run<S: Service>(bridge: &Bridge<S>, chat: &str, all_told: &CancellationToken) {
    let (mut failures, mut refusals, mut last) = (0, 0, None);
    loop {
        let look = |ledger: &mut Ledger<_>| {
            let state = ledger.chat(chat);
            next(state).map(|message| (message.clone(), pack(chat, state, message), state.heard))
        };
        let due = tokio::select! {
            due = bridge.when(look) => Some(due),
            () = all_told.cancelled() => bridge.read_stored(look).await,
        };
        let Some((message, parcel, heard)) = due else { return };
        if last.replace(message.key) != Some(message.key) {
            refusals = 0;
        }
        let mut sent = bridge.service.deliver(&parcel).await;
        if let Err(Setback::Refused(cause)) = &sent
            && refusals + 1 == MAX_REFUSALS
        {
            refusals = 0;
            sent = stand_in(bridge, parcel, cause).await;
        }
        match sent {
            Ok(id) => {
                (failures, refusals) = (0, 0);
                bridge.commit_to(chat, |chat| chat.delivered(&message, id)).await;
            }
            Err(setback @ Setback::Passing(_)) => bridge.back_off(&mut failures, &setback).await,
            Err(setback @ (Setback::Held(_) | Setback::Unauthorised)) => {
                failures += 1;
                bridge.log(&format!("cannot send to {chat} for now: {setback}. The messages are kept."));
                tokio::select! {
                    () = tokio::time::sleep(bridge.pace.hold(failures)) => {}
                    () = bridge.when(|ledger| (ledger.chat(chat).heard != heard).then_some(())) => {}
                    () = all_told.cancelled() => return,
                }
            }
            Err(setback @ Setback::Refused(_)) => bridge.back_off(&mut refusals, &setback).await,
            Err(setback @ Setback::Gone(_)) => {
                bridge.log(&format!("gave up on a message to {chat}: {setback}."));
                bridge.commit_to(chat, |chat| chat.outbox.retain(|queued| queued.key != message.key)).await;
            }
        }
    }
}

/// The oldest message, unless those before a vital one would use up the quota.
fn next(chat: &Chat) -> Option<&Outgoing> {
    let Some(left) = chat.allowance else { return chat.outbox.front() };
    let spare = left.saturating_sub(RESERVE);
    match chat.outbox.iter().position(|message| message.weight == Weight::Vital) {
        Some(ahead) if ahead >= spare => chat.outbox.get(ahead).filter(|_| left > 0),
        _ => chat.outbox.front().filter(|_| spare > 0),
    }
}

fn pack(id: &str, chat: &Chat, message: &Outgoing) -> Parcel {
    let mut message = message.clone();
    let rest = || chat.outbox.iter().filter(|queued| queued.key != message.key);
    let is_last = |left: usize| left <= 1 || (left <= RESERVE + 1 && rest().all(|it| it.weight != Weight::Vital));
    if chat.allowance.is_some_and(is_last) && rest().next().is_some() {
        message.text.push_str(MORE_WAITS);
    }
    Parcel { chat: id.to_owned(), replaces: chat.id_of(message.key), reply_token: chat.reply_token.clone(), message }
}

/// One message that the service will not take must not hold up the rest, nor vanish unremarked. If it will not take
/// a plain note either, the message is not at fault, and is kept.
async fn stand_in<S: Service>(bridge: &Bridge<S>, refused: Parcel, cause: &str) -> Result<Option<String>, Setback> {
    if refused.message.weight == Weight::Quiet {
        return Err(Setback::Gone(cause.to_owned()));
    }
    let message = Outgoing { key: Key(!refused.message.key.0), text: STAND_IN.into(), ..refused.message };
    let note = Parcel { message, replaces: None, ..refused };
    match bridge.service.deliver(&note).await {
        Ok(_) => {
            bridge.log(&format!("gave up on a message to {}: {cause}.", note.chat));
            Ok(refused.replaces)
        }
        Err(Setback::Refused(cause)) => Err(Setback::Held(cause)),
        Err(setback) => Err(setback),
    }
}
