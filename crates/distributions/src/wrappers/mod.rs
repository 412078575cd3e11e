//! Distributions that are made from one other.

mod affine;
mod censored;
mod censored_data;
mod truncated;
mod zeros;

use chainrules_broadcast::engine::{Operands, check_shapes};
use chainrules_core::toolkit::{dim_of, is_plain};
use chainrules_core::*;
use measure_base::Measure;
use measure_base::engine::{plain_if, require_each};
use ndarray::Dimension;

pub use affine::Affine;
pub use censored::Censored;
pub use censored_data::CensoredData;
pub use truncated::Truncated;
pub use zeros::ZeroModified;

use crate::Univariate;
use crate::among::Group;
use crate::query::joined;
use crate::scores::OneSided;

/// The parameters of `D` as one argument.
pub(crate) type Like<D> = Of<<D as Measure>::Variate, <D as Measure>::Scalar>;

/// Those, and two more.
type With<D, A, B> = (Like<D>, A, B);

/// Checks that `function` can take `base`, with parameters of these shapes.
fn check_base(
    function: &'static str,
    base: &impl Univariate,
    shapes: [&[usize]; 2],
) -> Result<(), Error> {
    require_unmixed(function, base.is_mixed())?;
    check_shapes(function, &[base.dim().slice(), shapes[0], shapes[1]])
}

pub(crate) fn require_unmixed(function: &'static str, is_mixed: bool) -> Result<(), Error> {
    match is_mixed {
        true => Err(Error::IncompatibleMeasures {
            function,
            reason: "the distribution has both masses and a density: censor it, or give it zeros, as the last step",
        }),
        false => Ok(()),
    }
}

/// Checks that each finite element of a parameter of a discrete distribution is whole.
#[track_caller]
fn require_whole(
    [function, name]: [&'static str; 2],
    x: &impl Argument<Form: Container>,
) -> Result<(), Error> {
    let values = tangent::flatten(&plain_if(x, 1, |x| x[0].floor() == x[0]));
    let names = [function, name, "whole for a discrete distribution"];
    require_each(names, (&values, dim_of(x).slice()), |x| x.floor() == x)
}

/// The shape of `x`, if it is an array of data with an element for each observation, which can then be put into groups.
#[track_caller]
fn shape_of_data<J: Container, X: Argument<Form: Container>>(
    distribution: &impl Univariate,
    x: &X,
) -> Option<J::Dim> {
    if const { !is_plain::<X::Scalar>() || X::Form::IS_SCALAR || J::IS_NESTED } {
        return None;
    }
    let dim = joined::<J, _>(distribution, x);
    (dim.size() == dim_of(x).size()).then_some(dim)
}

/// The sum over a group of the logarithm of the mass above `x`, or below it.
#[track_caller]
fn summed_tails<const UPPER: bool, J: Container, S: Real, D: Univariate>(
    base: &D,
    group: &Group,
    x: &impl Argument<Form: Container>,
) -> S {
    if group.is_empty() {
        return S::zero();
    }
    let scores = base.scores::<_, J, S>(group, x);
    group.total(
        &scores,
        (&scores,).sum_as::<Vector, S>(OneSided::<D::Scale, UPPER>::default()),
    )
}

/// The items of `Univariate` for a struct of a `base` and parameters that are numbers, which is also its own law.
macro_rules! wraps {
    ($name:literal: $Wrapper:ident { $($parameter:ident: $P:ident),* }) => {
        const NAME: &'static str = $name;
        type Law<T: Double> = $Wrapper<D::Law<T>, $(__repeat!($P T)),*>;

        fn dim(&self) -> <Self::Variate as Arranged>::Dim {
            let base = self.base.dim();
            chainrules_broadcast::engine::join_axes($name, &[base.slice(), $(toolkit::dim_of(&self.$parameter).slice()),*])
        }

        fn laws<S: Real>(&self, shape: &[usize]) -> impl Fn(usize) -> Self::Law<S::Wide> + use<D, $($P,)* S> {
            let base = self.base.laws::<S>(shape);
            $(let $parameter = $crate::query::Column::of::<S, $P>(&self.$parameter, shape);)*
            move |index| $Wrapper { base: base(index), $($parameter: $parameter.get(index)),* }
        }

        fn push_scalars(&self, scalars: &mut Vec<engine::trace::Traced>) {
            self.base.push_scalars(scalars);
            scalars.extend([$(engine::trace::Traced::of(&self.$parameter)),*]);
        }

        fn law_from<T: Double>(scalars: &mut $crate::opaque::Scalars<T>) -> Self::Law<T> {
            $Wrapper { base: D::law_from(scalars), $($parameter: scalars.scalar()),* }
        }

        $crate::scores::tails_by_scores!();
    };
}
use wraps;
