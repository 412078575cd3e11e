//! What users write, in a crate that depends on the facade alone.

#[cfg(test)]
mod derive;
#[cfg(test)]
mod diagnostics;
#[cfg(test)]
mod tour;

macro_rules! manual {
    ($($Page:ident $file:literal)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../../../", $file))]
            struct $Page;
        )*

        #[test]
        fn every_page_with_rust_in_it_is_compiled() -> std::io::Result<()> {
            for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../../docs"))? {
                let page = entry?.path();
                let is_compiled = [$($file),*].iter().any(|file| page.ends_with(file));
                assert!(is_compiled || !std::fs::read_to_string(&page)?.contains("```rust"), "{}", page.display());
            }
            Ok(())
        }
    };
}
manual! {
    Readme "README.md"
    Architecture "docs/architecture.md"
    ComingFrom "docs/coming-from.md"
    Compiling "docs/compiling.md"
    Derivatives "docs/derivatives.md"
    Distributions "docs/distributions.md"
    Fitting "docs/fitting.md"
    GettingStarted "docs/getting-started.md"
    Integrals "docs/integrals.md"
    LeastSquares "docs/least-squares.md"
    Loops "docs/loops.md"
    Measures "docs/measures.md"
    Odes "docs/odes.md"
    OtherCode "docs/other-code.md"
    Parallel "docs/parallel.md"
    Sparse "docs/sparse.md"
    WritingADistribution "docs/writing-a-distribution.md"
    WritingARule "docs/writing-a-rule.md"
}
