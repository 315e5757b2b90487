use std::pin::{Pin, pin};
use std::task::{Context, Waker};

use attain_protocol::{Answer, Input};

use super::*;

/// Runs a future up to its first wait.
fn begin(future: Pin<&mut impl Future>) {
    assert!(future.poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_of_many_senders_gets_the_answer_to_its_own_letter() {
    let (data, store) = new_store();
    let owner = start(&store);
    let senders = (0..20).map(|n| {
        let (store, id) = (Store::open(data.path()).unwrap(), owner.id().clone());
        tokio::spawn(async move { store.post(&id, &Input::text(n.to_string())).await.unwrap() })
    });
    let senders: Vec<_> = senders.collect();
    for _ in &senders {
        let letter = owner.next_letter().await.unwrap();
        let Input::Text { text } = letter.input else { panic!("{letter:?}") };
        owner.answer(letter.id, &Ok(Answer::Offer { text })).unwrap();
    }
    for (n, sender) in senders.into_iter().enumerate() {
        assert_eq!(sender.await.unwrap(), Some(Ok(Answer::Offer { text: n.to_string() })));
    }
    begin(pin!(owner.next_letter()));
}

#[tokio::test]
async fn a_letter_that_was_not_taken_is_withdrawn_with_its_owner() {
    let (_data, store) = new_store();
    let owner = start(&store);
    let id = owner.id().clone();
    let mut post = pin!(store.post(&id, &Input::Interrupt));
    begin(post.as_mut());
    drop(owner);
    let next = store.own(&id).unwrap().unwrap();
    begin(pin!(next.next_letter()));
    assert_eq!(post.await.unwrap(), None);
    drop(next);
    assert_eq!(store.post(&id, &Input::Interrupt).await.unwrap(), None);
}

#[tokio::test]
async fn a_letter_that_was_taken_is_never_offered_for_a_retry() {
    for succeeded in [false, true] {
        let (_data, store) = new_store();
        let owner = start(&store);
        let id = owner.id().clone();
        let mut post = pin!(store.post(&id, &Input::Interrupt));
        begin(post.as_mut());
        owner.next_letter().await.unwrap();
        drop(owner);
        let _next = succeeded.then(|| store.own(&id).unwrap().unwrap());
        assert!(post.await.unwrap().unwrap().unwrap_err().contains("ended before it answered"));
    }
}

#[tokio::test]
async fn a_sender_that_gives_up_takes_its_letter_back() {
    let (_data, store) = new_store();
    let owner = start(&store);
    begin(pin!(store.post(owner.id(), &Input::Interrupt)));
    begin(pin!(owner.next_letter()));
}
