//! Every device operation against the host's rule. Each check panics on a difference.

mod compare;
pub mod containers;
pub mod elementwise;
pub mod structure;

/// Calls a macro with the module and the name of each check.
#[macro_export]
macro_rules! for_each_check {
    ($callback:ident) => {
        $callback! {
            containers::a_cotangent_returns_in_its_container,
            containers::a_gradient_stays_on_the_device,
            containers::mistakes_are_named,
            containers::ranks_stay_on_the_device,
            elementwise::arithmetic,
            elementwise::densities,
            elementwise::dropped,
            elementwise::formulas,
            elementwise::functions_of_one,
            elementwise::functions_of_two,
            elementwise::zeros_win,
            structure::indexing,
            structure::joins,
            structure::models,
            structure::products,
            structure::reductions,
            structure::reductions_at_the_edges
        }
    };
}
