//! `#[derive(Differentiable)]`. Use it through `chainrules-core` or `autodiff`, which document it.
//!
//! ```
//! use chainrules_core::Differentiable;
//!
//! #[derive(Differentiable)]
//! struct Line { slope: f64, #[no_tangent] points: usize }
//!
//! let mut line = Line { slope: 2.0, points: 7 };
//! line.add_tangent(&LineTangent { slope: 0.5 });
//! assert_eq!((line.slope, line.points), (2.5, 7));
//! ```

mod expand;
mod parse;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Derives `Differentiable`, with a structural tangent and accessors for tracked fields.
#[proc_macro_derive(Differentiable, attributes(no_tangent))]
pub fn derive_differentiable(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    match parse::Struct::new(&input) {
        Ok(parsed) => expand::all(&parsed).into(),
        Err(error) => error.into_compile_error().into(),
    }
}
