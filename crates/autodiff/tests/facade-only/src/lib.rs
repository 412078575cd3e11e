//! What users write, in a crate that depends on the facade alone.
#![cfg(test)]

mod derive;
mod tour;
