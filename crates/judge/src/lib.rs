//! attain's judge: asks a model whether a goal holds.
