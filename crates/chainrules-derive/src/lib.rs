//! `#[derive(Differentiable)]`. Use it through `chainrules-core` or `autodiff`, which document it.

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
