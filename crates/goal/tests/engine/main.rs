//! The engine, on a virtual clock.

mod control;
mod limits;
mod proof;
mod simulation;
mod stalls;
mod waiting;
mod world;
