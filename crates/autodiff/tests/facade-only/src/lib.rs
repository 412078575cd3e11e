//! What users write, in a crate that depends on the facade alone.

#[cfg(test)]
mod derive;
#[cfg(test)]
mod diagnostics;
#[cfg(mistakes)]
mod mistakes;
#[cfg(test)]
mod tour;

#[cfg(doctest)]
#[doc = include_str!("../../../../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../../../../docs/derivatives.md")]
struct Derivatives;
