//! An evaluated broadcast's partials, and their products with tangents and cotangents.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;

use chainrules_core::engine::elements::{strong_scale, write_elements};
use chainrules_core::engine::pool::Buffer;
use chainrules_core::engine::trace::{self, Known, Symbol, Template};
use chainrules_core::engine::{Extent, Level, Single};
use chainrules_core::{__unrolled as unrolled, Container, Differentiable, Numeric, Real, Sink};
use chainrules_math::slices::Factor;
use ndarray::Dimension;

use crate::formula::{Formula, Partial};
use crate::kernel::{Pass, Plan, Sums, is_hoisted};

use crate::shape::{Outline, add_shrunk, extent, fills, weighted_sum};

/// A way to evaluate a function of `N` elements with its partials.
pub trait Linearize<T: Real, const N: usize> {
    /// The name in error messages.
    fn name(&self) -> &'static str;

    /// What is known of a partial beforehand.
    fn known(&self, _argument: usize) -> Partial {
        Partial::Computed
    }

    /// The value and the partials at one point. Those that are not wanted may be anything.
    #[track_caller]
    fn at(&self, x: [T; N], wanted: [bool; N]) -> (T, [T; N]);

    /// The function as a trace knows it, if it can.
    fn template(&self) -> Option<Known> {
        None
    }

    /// [`at`](Self::at) for points that share the scalar arguments of `_first`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn hoisted<P: Plan<N>>(
        &self,
        _first: [T; N],
        wanted: [bool; N],
    ) -> impl Fn([T; N]) -> (T, [T; N]) {
        move |x| self.at(x, wanted)
    }

    /// Carries out a pass.
    #[track_caller]
    fn run<P: Plan<N>>(&self, pass: Pass<T, N>) -> Sums<T, N> {
        let wanted = pass.wanted;
        pass.each::<P>(|_, x| self.at(x, wanted))
    }
}

impl<F: Formula<N>, T: Real, const N: usize> Linearize<T, N> for F {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn name(&self) -> &'static str {
        F::NAME
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn known(&self, argument: usize) -> Partial {
        self.partial(argument)
    }

    fn template(&self) -> Option<Known> {
        Some(template_of(*self))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(&self, point: [T; N], wanted: [bool; N]) -> (T, [T; N]) {
        evaluate(*self, point, self.shared(singles(point), wanted))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn hoisted<P: Plan<N>>(
        &self,
        first: [T; N],
        wanted: [bool; N],
    ) -> impl Fn([T; N]) -> (T, [T; N]) {
        let (formula, mut shared) = (*self, None);
        if const { is_hoisted::<P, F, N>() } {
            shared = Some(formula.shared(singles(first), wanted));
        }
        #[cfg_attr(not(debug_assertions), inline(always))]
        move |x| match shared {
            Some(shared) => evaluate(formula, x, shared),
            None => formula.at(x, wanted),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run<P: Plan<N>>(&self, pass: Pass<T, N>) -> Sums<T, N> {
        pass.run::<P, F>(*self)
    }
}

/// A [`Linearize`] with its plan. A rule holds it by pointer, so that all formulas share the code around their kernels.
pub trait Passes<T, const N: usize> {
    /// The name in error messages, and that of the function's type.
    fn names(&self) -> (&'static str, &'static str);

    /// What is known of each partial beforehand.
    fn known(&self) -> [Partial; N];

    /// The function as a trace knows it, if it can.
    fn template(&self) -> Option<Known>;

    /// Carries out a pass.
    #[track_caller]
    fn run(&self, pass: Pass<T, N>) -> Sums<T, N>;
}

/// The function `F` under the plan `P`, for a result of the scalar `S`.
pub(crate) struct WithPlan<F, P, S>(F, PhantomData<(P, S)>);

impl<F, P, S> WithPlan<F, P, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(function: F) -> Self {
        Self(function, PhantomData)
    }
}

impl<F: Linearize<T, N>, P: Plan<N>, S: Real, T: Real, const N: usize> Passes<T, N>
    for WithPlan<F, P, S>
{
    fn names(&self) -> (&'static str, &'static str) {
        (self.0.name(), std::any::type_name::<F>())
    }

    fn known(&self) -> [Partial; N] {
        known(&self.0)
    }

    fn template(&self) -> Option<Known> {
        if const { S::TRACES } {
            self.0.template()
        } else {
            None
        }
    }

    fn run(&self, pass: Pass<T, N>) -> Sums<T, N> {
        self.0.run::<P>(pass)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn known<T: Real, const N: usize>(function: &impl Linearize<T, N>) -> [Partial; N] {
    let mut known = [Partial::Computed; N];
    unrolled!(i < N => { known[i] = function.known(i); });
    known
}

pub(crate) fn template_of<F: Formula<N>, const N: usize>(formula: F) -> Known {
    if const { F::WHOLE.is_some() }
        && let Some(formula) = F::WHOLE
    {
        return trace::template_of::<F>(&|| crate::whole::template(formula));
    }
    let evaluate = |x: &[Symbol]| {
        let x = trace::first(x);
        let (y, partials) = formula.evaluate(x, formula.shared(x, [true; N]));
        (y, partials.to_vec())
    };
    trace::template_of::<F>(&|| Template::new(F::NAME, N, &evaluate))
}

/// One element, in the double precision that SIMD lanes have, so that a formula rounds alike on every route.
pub(crate) type Element<T> = Single<<T as Level>::Wide>;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn singles<T: Real, const N: usize>(point: [T; N]) -> [Element<T>; N] {
    let mut x = [Single(point[0].widen()); N];
    unrolled!(i < N => { x[i] = Single(point[i].widen()); });
    x
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn evaluate<F: Formula<N>, T: Real, const N: usize>(
    formula: F,
    point: [T; N],
    shared: F::Shared<Element<T>>,
) -> (T, [T; N]) {
    let (Single(y), slopes) = formula.evaluate(singles(point), shared);
    let mut partials = point;
    unrolled!(i < N => { partials[i] = T::narrow(slopes[i].0); });
    (T::narrow(y), partials)
}

/// A function that is evaluated element by element. It is behind a pointer, so that the code of a broadcast
/// is shared by all such functions.
#[derive(Clone, Copy)]
pub struct Pointwise<'a, T, const N: usize> {
    /// The name in error messages.
    pub name: &'static str,
    /// The value and the partials at a point, given which of them are wanted.
    pub at: &'a dyn AtPoint<T, N>,
    /// Determines what `at` captures.
    pub key: u64,
}

/// The closure of a [`Pointwise`], which a compiled model can keep.
pub trait AtPoint<T, const N: usize>:
    Fn([T; N], [bool; N]) -> (T, [T; N]) + Any + Send + Sync
{
    /// A copy.
    fn kept(&self) -> Box<dyn AtPoint<T, N>>;
}

impl<F, T, const N: usize> AtPoint<T, N> for F
where
    F: Fn([T; N], [bool; N]) -> (T, [T; N]) + Copy + Any + Send + Sync,
{
    fn kept(&self) -> Box<dyn AtPoint<T, N>> {
        Box::new(*self)
    }
}

impl<T: Real, const N: usize> Linearize<T, N> for Pointwise<'_, T, N> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn template(&self) -> Option<Known> {
        if const { !T::IS_DOUBLE } {
            return None;
        }
        let key = trace::key(((self.at as &dyn Any).type_id(), self.key));
        Some(trace::template_by::<dyn AtPoint<T, N>>(key, &|| {
            let at = self.at.kept();
            let call = move |x: &[f64], results: &mut [f64]| {
                let (y, partials) = at(trace::first(x).map(T::from_constant), [true; N]);
                results[0] = y.plain();
                results[1..].copy_from_slice(&partials.map(T::plain));
            };
            Template::opaque(&trace::Function::new(self.name, key, N + 1, call))
        }))
    }

    #[inline]
    fn at(&self, x: [T; N], wanted: [bool; N]) -> (T, [T; N]) {
        (self.at)(x, wanted)
    }
}

/// The partial derivative of each output element in one argument.
pub enum Slope<T: Real> {
    Unwanted,
    Uniform(T),
    /// Equal to the argument at this position, which the pullback therefore keeps.
    Argument(usize),
    Stored(Buffer<T>),
}

/// The arguments of one call, each flat and stretched to `len` unless it is a scalar.
pub struct Flat<'a, T, const N: usize> {
    pub(crate) len: usize,
    pub(crate) arguments: [&'a [T]; N],
    pub(crate) tracked: [bool; N],
    /// Whether an argument was already flat and of full length.
    pub(crate) as_given: [bool; N],
}

impl<T: Real, const N: usize> Flat<'_, T, N> {
    /// Writes the values, or returns their sum if the plan says so. `run` carries out the pass.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn linearize<P: Plan<N>>(
        self,
        known: [Partial; N],
        values: &mut [T],
        run: impl FnOnce(Pass<T, N>) -> Sums<T, N>,
    ) -> (T, [Slope<T>; N]) {
        let mut slopes = self.blank_slopes::<P>(known);
        let sums = run(self.pass::<P>(0..self.len, values, &mut slopes, 0));
        (settle::<P, T, N>(&mut slopes, sums), slopes)
    }

    /// The slopes that are known beforehand, and room for the others.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn blank_slopes<P: Plan<N>>(&self, known: [Partial; N]) -> [Slope<T>; N] {
        let mut slopes = [const { Slope::Unwanted }; N];
        unrolled!(i < N => {
            if self.tracked[i] {
                slopes[i] = match known[i] {
                    _ if P::SUMMED && P::SCALARS[i] => Slope::Uniform(T::zero()),
                    Partial::Constant(slope) if !P::SUMMED => Slope::Uniform(T::from_constant(slope)),
                    Partial::Argument(j) if !P::SUMMED && P::SCALARS[j] => Slope::Uniform(self.arguments[j][0]),
                    Partial::Argument(j) if !P::SUMMED && self.as_given[j] => Slope::Argument(j),
                    _ => Slope::Stored(Buffer::blank(self.len, T::zero())),
                };
            }
        });
        slopes
    }

    /// The pass over the elements in `range`, whose results go to `values`. Element 0 has its slopes
    /// at `offset`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn pass<'a, P: Plan<N>>(
        &'a self,
        range: Range<usize>,
        values: &'a mut [T],
        slopes: &'a mut [Slope<T>; N],
        offset: usize,
    ) -> Pass<'a, T, N> {
        let mut pass = Pass {
            len: range.len(),
            arguments: self.arguments,
            wanted: [false; N],
            values,
            partials: std::array::from_fn(|_| Default::default()),
        };
        for (i, slope) in slopes.iter_mut().enumerate() {
            if !P::SCALARS[i] {
                pass.arguments[i] = &self.arguments[i][range.clone()];
            }
            match slope {
                Slope::Stored(buffer) => {
                    (pass.wanted[i], pass.partials[i]) =
                        (true, &mut buffer[offset..][range.clone()])
                }
                _ => pass.wanted[i] = P::SUMMED && self.tracked[i],
            }
        }
        pass
    }
}

/// Gives the scalars of a summed pass their slopes, and returns its value.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn settle<P: Plan<N>, T: Real, const N: usize>(
    slopes: &mut [Slope<T>; N],
    (total, totals): Sums<T, N>,
) -> T {
    unrolled!(i < N => {
        if let (true, Slope::Uniform(slope)) = (P::SUMMED, &mut slopes[i]) {
            *slope = totals[i];
        }
    });
    total
}

impl<T: Real> Slope<T> {
    pub(crate) fn is_argument(&self, position: usize) -> bool {
        matches!(self, Self::Argument(j) if *j == position)
    }

    /// `argument` gives the elements of one that a slope is equal to.
    #[inline]
    pub(crate) fn factor<'a>(&'a self, argument: impl FnOnce(usize) -> &'a [T]) -> Factor<'a, T> {
        match self {
            Self::Unwanted => Factor::Uniform(T::zero()),
            Self::Uniform(slope) => Factor::Uniform(*slope),
            Self::Argument(j) => Factor::Each(argument(*j)),
            Self::Stored(slopes) => Factor::Each(slopes),
        }
    }

    /// The factor of a slope that is not equal to an argument.
    #[inline]
    pub(crate) fn own_factor(&self) -> Factor<'_, T> {
        self.factor(|_| unreachable!("no argument was kept"))
    }
}

/// Sums dy · factor, which has the shape `from` of a result of form `J`, back into an argument's sink.
#[inline]
pub(crate) fn pull<J: Numeric, V: Differentiable<Form: Container>>(
    dx: Sink<V>,
    dy: &[V::Scalar],
    factor: Factor<V::Scalar>,
    from: &Extent<J::Dim>,
) {
    if let Some(like) = dx.like() {
        let own = extent::<V::Form, J, V::Scalar>(like);
        write_elements(dx, |out, add| {
            unbroadcast_product(out, add, &own, dy, factor, from)
        });
    }
}

/// Sums x · factor, of shape `from`, back to the shape `own`. Adds that to `out` if `add`, and
/// otherwise overwrites `out`.
#[inline]
pub(crate) fn unbroadcast_product<T: Real>(
    out: &mut [T],
    add: bool,
    own: &Extent<impl Dimension>,
    x: &[T],
    factor: Factor<T>,
    from: &Extent<impl Dimension>,
) {
    if fills(own, from) {
        strong_scale(out, add, x, factor);
    } else {
        sum_product(out, add, Outline::of(own), x, factor, Outline::of(from));
    }
}

#[inline(never)]
fn sum_product<T: Real>(
    out: &mut [T],
    add: bool,
    own: Outline,
    x: &[T],
    factor: Factor<T>,
    from: Outline,
) {
    if let [out] = out {
        let total = weighted_sum(x, factor);
        *out = if add { *out + total } else { total };
        return;
    }
    if !add {
        out.fill(T::zero());
    }
    add_shrunk(out, own, x, factor, from);
}
