//! One reservation, from the moment it is made until it is settled.

use attain_protocol::{Basis, Reservation, Spend, Usage};
use jiff::Timestamp;

use crate::prices::Pricing;
use crate::{Meter, size};

/// What a provider has said and sent so far.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub usage: Usage,
    /// Whether `usage` covers the whole reply.
    pub is_final: bool,
    pub cost: Option<f64>,
    pub output_bytes: u64,
}

/// Settles when it is dropped, so that no way out of a request leaves a reservation open.
pub(crate) struct Tab<'a> {
    meter: &'a dyn Meter,
    pricing: Option<&'a Pricing>,
    pub reservation: Reservation,
    likely_prompt: u64,
    opened: Timestamp,
    pub tally: Tally,
    is_waived: bool,
}

impl<'a> Tab<'a> {
    pub(crate) fn open(
        meter: &'a dyn Meter,
        pricing: Option<&'a Pricing>,
        reservation: Reservation,
        likely_prompt: u64,
    ) -> Self {
        Self {
            meter,
            pricing,
            reservation,
            likely_prompt,
            opened: Timestamp::now(),
            tally: Tally::default(),
            is_waived: false,
        }
    }

    /// The request was turned away. It costs nothing, unless the provider had begun on it.
    pub(crate) fn waive(&mut self) {
        self.is_waived = self.tally.usage.tokens() == 0 && self.tally.output_bytes == 0;
    }

    pub(crate) fn usage(&self) -> (Usage, Basis) {
        let Tally { usage, is_final, output_bytes, .. } = self.tally;
        // Some servers fill in zeros where they do not count.
        if self.is_waived || (is_final && usage.prompt > 0) {
            return (usage, Basis::Reported);
        }
        let prompt = if usage.prompt > 0 { usage.prompt } else { self.likely_prompt.min(self.reservation.prompt) };
        let output = usage.output.max(size::likely_tokens(output_bytes)).min(self.reservation.output);
        (Usage { prompt, output, ..usage }, Basis::Estimated)
    }
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        let (usage, basis) = self.usage();
        let bill = self.pricing.map(|pricing| pricing.bill(&usage, self.opened));
        self.meter.settle(Spend {
            request: self.reservation.request,
            purpose: self.reservation.purpose,
            model: std::mem::take(&mut self.reservation.model),
            usage,
            cost_usd: self.tally.cost.or(bill.as_ref().map(|bill| bill.cost)),
            saved_usd: bill.map_or(0.0, |bill| bill.saved),
            basis,
        });
    }
}
