//! The core, with no engine but dual numbers.

mod functions;
mod projection;
mod rules;
mod tangents;
