//! Serves an editor until it goes away.

use attain_protocol::SessionFlags;
use attain_session::Attain;

use crate::signals::{SIGNALLED, Signals};

pub(crate) async fn serve(attain: &Attain, flags: &SessionFlags) -> anyhow::Result<u8> {
    let mut signals = Signals::listen()?;
    tokio::select! {
        served = attain_editor::serve(attain, flags) => Ok(served.map(|()| 0)?),
        signal = signals.next() => Ok(SIGNALLED + signal),
    }
}
