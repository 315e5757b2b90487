//! Reserves room for each request before it is sent, so that a limit is a limit.

use attain_protocol::quantity::{show_dollars, show_tokens};
use attain_protocol::{Basis, Budget, Budgets, Estimate, Reservation, Shortfall, Spend, Usage};

/// What has been spent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub(crate) tokens: u64,
    /// Of the requests whose price is known.
    pub(crate) priced_usd: f64,
    unpriced: bool,
}

impl Tally {
    pub(crate) fn add(&mut self, spend: &Spend) {
        self.tokens = self.tokens.saturating_add(spend.usage.tokens());
        self.priced_usd += spend.cost_usd.unwrap_or_default();
        // Spend with no reservation is an outside agent's, which may not have counted its tokens either.
        self.unpriced |= spend.cost_usd.is_none() && (spend.usage.tokens() > 0 || spend.request == 0);
    }

    pub(crate) fn cost_usd(&self) -> Option<f64> {
        (!self.unpriced).then_some(self.priced_usd)
    }
}

/// Why a request may not be sent now.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// Other requests hold the room. Ask again when one has ended.
    Later,
    Shortfall(Shortfall),
}

/// Room for `estimate`, with its output cut to what `spent` and the `open` reservations leave of the budgets.
pub(crate) fn reserve(
    request: u64,
    estimate: &Estimate,
    budgets: Budgets,
    mut spent: Tally,
    open: &[Reservation],
) -> Result<Reservation, Refusal> {
    open.iter().for_each(|reservation| spent.add(&spent_in_full(reservation)));
    let output = match room_for_output(estimate, budgets, spent) {
        Ok(room) if room >= estimate.max_output => estimate.max_output,
        _ if !open.is_empty() => return Err(Refusal::Later),
        room => room.map_err(Refusal::Shortfall)?,
    };
    Ok(Reservation {
        request,
        purpose: estimate.purpose,
        model: estimate.model.clone(),
        prompt: estimate.prompt,
        output,
        cost_usd: estimate.rates.map(|rates| estimate.prompt as f64 * rates.prompt + output as f64 * rates.output),
    })
}

fn room_for_output(estimate: &Estimate, budgets: Budgets, spent: Tally) -> Result<u64, Shortfall> {
    let least = estimate.min_output.min(estimate.max_output);
    let short = |budget, needed: String, left: String, limit: String| Shortfall {
        budget,
        reason: format!("The next {} request needs up to {needed}, and {left} of {limit} are left.", estimate.purpose),
    };
    let mut room = u64::MAX;
    if let Some(limit) = budgets.tokens {
        let (needed, left) = (estimate.prompt + least, limit.saturating_sub(spent.tokens));
        if needed > left {
            return Err(short(Budget::Tokens, show_tokens(needed) + " tokens", show_tokens(left), show_tokens(limit)));
        }
        room = left - estimate.prompt;
    }
    if let Some(limit) = budgets.cost_usd {
        let Some(rates) = estimate.rates else {
            let reason = format!("The price of {} is unknown, so the cost limit cannot be kept.", estimate.model);
            return Err(Shortfall { budget: Budget::Cost, reason });
        };
        let prompt = estimate.prompt as f64 * rates.prompt;
        let (needed, left) = (prompt + least as f64 * rates.output, (limit - spent.priced_usd).max(0.0));
        if needed > left {
            return Err(short(Budget::Cost, show_dollars(needed), show_dollars(left), show_dollars(limit)));
        }
        if rates.output > 0.0 {
            room = room.min(((left - prompt) / rates.output) as u64);
        }
    }
    Ok(room)
}

/// A reservation that nobody closed may have been used up.
pub(crate) fn spent_in_full(reservation: &Reservation) -> Spend {
    Spend {
        request: reservation.request,
        purpose: reservation.purpose,
        model: reservation.model.clone(),
        usage: Usage { prompt: reservation.prompt, output: reservation.output, ..Usage::default() },
        cost_usd: reservation.cost_usd,
        saved_usd: 0.0,
        basis: Basis::Estimated,
    }
}

/// `totals`, with the `allowance` of one budget granted once more.
pub(crate) fn renewed(mut totals: Budgets, allowance: Budgets, budget: Budget) -> Budgets {
    fn sum<T>(total: Option<T>, allowance: Option<T>, add: fn(T, T) -> T) -> Option<T> {
        Some(add(total?, allowance?))
    }
    match budget {
        Budget::Turns => totals.turns = sum(totals.turns, allowance.turns, u32::saturating_add),
        Budget::Tokens => totals.tokens = sum(totals.tokens, allowance.tokens, u64::saturating_add),
        Budget::Cost => totals.cost_usd = sum(totals.cost_usd, allowance.cost_usd, |a, b| a + b),
        Budget::Time => totals.time_s = sum(totals.time_s, allowance.time_s, u64::saturating_add),
    }
    totals
}

/// The allowance after the user set new totals: a budget that they changed is its own allowance.
pub(crate) fn allowance(allowance: Budgets, old: Budgets, new: Budgets) -> Budgets {
    fn pick<T: PartialEq>(allowance: T, old: T, new: T) -> T {
        if old == new { allowance } else { new }
    }
    Budgets {
        turns: pick(allowance.turns, old.turns, new.turns),
        tokens: pick(allowance.tokens, old.tokens, new.tokens),
        cost_usd: pick(allowance.cost_usd, old.cost_usd, new.cost_usd),
        time_s: pick(allowance.time_s, old.time_s, new.time_s),
    }
}

pub(crate) fn only(budgets: Budgets, budget: Budget) -> Budgets {
    Budgets {
        turns: budgets.turns.filter(|_| budget == Budget::Turns),
        tokens: budgets.tokens.filter(|_| budget == Budget::Tokens),
        cost_usd: budgets.cost_usd.filter(|_| budget == Budget::Cost),
        time_s: budgets.time_s.filter(|_| budget == Budget::Time),
    }
}
