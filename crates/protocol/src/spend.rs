//! What model requests may cost and did cost.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Budget;

/// Why a request is made. It is sent as the `Attain-Purpose` header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Agent,
    Judge,
    Scope,
    Audit,
    Summary,
    Draft,
}

impl Purpose {
    /// Whether this spend went on deciding if the goal holds, rather than on reaching it.
    pub fn is_judging(self) -> bool {
        matches!(self, Self::Judge | Self::Scope | Self::Audit)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// The whole prompt, cache reads and writes included.
    pub prompt: u64,
    /// `None` where the provider does not say.
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    /// Reasoning included.
    pub output: u64,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.prompt.saturating_add(self.output)
    }
}

/// The most that a request could take, stated before it is sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub purpose: Purpose,
    /// `provider:model`.
    pub model: String,
    /// An upper bound.
    pub prompt: u64,
    /// With less room for output than this, the request is not worth sending.
    pub min_output: u64,
    pub max_output: u64,
    /// `None` where the price is unknown.
    pub rates: Option<Rates>,
}

/// The highest prices that could apply to a request, in dollars per token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    pub prompt: f64,
    pub output: f64,
}

/// Room in the budgets for one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reservation {
    pub request: u64,
    pub purpose: Purpose,
    pub model: String,
    pub prompt: u64,
    /// The output limit to send.
    pub output: u64,
    pub cost_usd: Option<f64>,
}

/// What a request took. It closes the reservation of the same number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    pub request: u64,
    pub purpose: Purpose,
    pub model: String,
    pub usage: Usage,
    /// `None` where the price is unknown.
    pub cost_usd: Option<f64>,
    /// What cache reads saved against the full price.
    pub saved_usd: f64,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Reported,
    /// The request was cut off before the provider said what it took.
    Estimated,
}

/// A request did not fit in a budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shortfall {
    pub budget: Budget,
    /// What the request needed and what was left.
    pub reason: String,
}

/// A pause before a request is tried again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    pub kind: WaitKind,
    pub seconds: f64,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    Retry,
    /// Until a usage limit resets. This is not active time.
    UsageLimit,
}

/// The spend of one local day, model and purpose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UsageRow {
    /// `2027-01-02`.
    pub day: String,
    pub model: String,
    pub purpose: Purpose,
    pub requests: u64,
    pub prompt_tokens: u64,
    pub cache_read_tokens: u64,
    pub output_tokens: u64,
    /// `None` where no request had a known price.
    pub cost_usd: Option<f64>,
    pub saved_usd: f64,
}
