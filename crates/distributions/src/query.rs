//! The questions that can be put to a law, and their answers over arrays.

use std::any::TypeId;

use chainrules_arrays::sum;
use chainrules_broadcast::engine::{join_axes, stretch_to};
use chainrules_core::engine::trace::Traced;
use chainrules_core::engine::{Level, Lifted, assembled, borrow, scalars_of, trace};
use chainrules_core::toolkit::{Buffer, Elements, dim_of, is_plain};
use chainrules_core::*;
use ndarray::Dimension;

use crate::Univariate;
use crate::family::{Double, FINITE, Probability, Requirement};
use crate::law::Law;
use crate::opaque::{self, Perturbed, Scalars};

/// A function of a law and a number.
pub trait Query: Copy + Send + Sync + 'static {
    /// Tells it from the others of its type.
    fn key(self) -> u64 {
        0
    }

    /// The answer.
    fn ask<T: Double>(self, law: &impl Law<T>, x: T) -> T;
}

macro_rules! queries {
    ($($Query:ident |$law:ident, $x:pat_param| $answer:expr;)*) => {$(
        #[derive(Clone, Copy)]
        #[allow(missing_docs, unreachable_pub, reason = "`family!` needs some, and the names say it all")]
        pub struct $Query;

        impl Query for $Query {
            #[inline]
            fn ask<T: Double>(self, $law: &impl Law<T>, $x: T) -> T {
                $answer
            }
        }
    )*};
}

queries! {
    LogPdf |law, x| law.ln_pdf(x);
    Quantile |law, p| law.point_at(Probability::from_lower(p));
    Mean |law, _| law.moments().0;
    Variance |law, _| law.moments().1;
    Least |law, _| law.bounds().0;
    Greatest |law, _| law.bounds().1;
    LnNormaliser |law, _| law.ln_normaliser();
    LogOdds |law, x| log_odds(law.position(x));
}

/// A score on the logit scale. An infinite one cannot carry the slope of an empty tail, so that gives NaN.
fn log_odds<T: Double>(position: Probability<T>) -> T {
    match position.logit() {
        odds if !odds.is_infinite() => odds,
        odds if position
            .mirrored_if(odds > T::zero())
            .lower()
            .is_hard_zero() =>
        {
            T::of(odds.plain())
        }
        _ => T::nan(),
    }
}

/// The queries that share the code of a law's tails.
#[derive(Clone, Copy)]
pub(crate) struct Tail {
    is_upper: bool,
    is_ln: bool,
}

impl Tail {
    /// The mass above a point or below it, or its logarithm.
    pub(crate) fn new(is_upper: bool, is_ln: bool) -> Self {
        Self { is_upper, is_ln }
    }
}

impl Query for Tail {
    fn key(self) -> u64 {
        u64::from(self.is_upper) * 2 + u64::from(self.is_ln)
    }

    fn ask<T: Double>(self, law: &impl Law<T>, x: T) -> T {
        let position = law.position(x).mirrored_if(self.is_upper);
        if self.is_ln {
            position.ln_lower()
        } else {
            position.lower()
        }
    }
}

/// A family whose parameters and variate are `N` scalars.
pub trait Parametric<const N: usize>: 'static {
    /// The answer of the law with these parameters, at the last scalar.
    fn ask<T: Double>(query: impl Query, point: [T; N]) -> T;
}

/// The answer at one point, and its partials, for a result of the scalar `S`.
pub fn linearize<F: Parametric<N>, S: Real, const N: usize>(
    query: impl Query,
) -> impl Fn([S::Inner; N], [bool; N]) -> (S::Inner, [S::Inner; N]) + Copy + Send + Sync + 'static {
    move |point, wanted| {
        let wide = point.map(Level::widen);
        if const { !is_plain::<S>() } && wanted.contains(&true) {
            let y = F::ask(query, Dual::variables(wide));
            (Level::narrow(y.value()), y.tangents().map(Level::narrow))
        } else {
            (Level::narrow(F::ask(query, wide)), point)
        }
    }
}

/// The scalars of an argument in double precision, stretched to a shape.
pub enum Column<T: Double> {
    /// One for all positions.
    Uniform(T),
    /// One for each.
    Each(Buffer<T>),
}

impl<T: Double> Column<T> {
    /// If `S` is a plain float, the derivatives of `x` are left behind.
    #[inline]
    #[track_caller]
    pub fn of<S: Real<Wide = T>, A: Argument<Form: Arranged>>(x: &A, shape: &[usize]) -> Self {
        fn new<K: Arranged, U: Real, T: Double>(
            x: &K::Ref<U>,
            shape: &[usize],
            convert: impl Fn(U) -> T,
        ) -> Column<T> {
            match &*K::elements(x) {
                &[only] => Column::Uniform(convert(only)),
                _ => Column::Each(Buffer::mapped(&stretch_to::<K, U>(x, shape), convert)),
            }
        }
        if const { is_plain::<S>() || is_plain::<A::Scalar>() } {
            new::<A::Form, <A::Scalar as Level>::Inner, T>(
                &A::operand::<A::Scalar>(x).peek(),
                shape,
                |x| T::of(toolkit::Plain::plain(x)),
            )
        } else {
            new::<A::Form, S, T>(
                &scalars_of::<_, S>(&Lifted::<A, S>::new(x)),
                shape,
                S::widen,
            )
        }
    }

    /// The scalar at a position.
    #[inline]
    pub fn get(&self, index: usize) -> T {
        match self {
            Self::Uniform(only) => *only,
            Self::Each(elements) => elements[index],
        }
    }
}

/// The container of form `K` and shape `dim` whose element at each position is `f` of it.
#[track_caller]
pub(crate) fn tabulate<K: Container, T: Real>(
    dim: &K::Dim,
    mut f: impl FnMut(usize) -> T,
) -> Of<K, T> {
    assert!(
        !K::IS_RECURSIVE,
        "this function of a distribution takes no recursive array: convert it to a dense one"
    );
    if const { K::IS_SCALAR } {
        return toolkit::into_scalars(engine::known_form::<K, T>(f(0)));
    }
    K::from_elements(
        &engine::Extent::Axes(dim.clone()),
        (0..dim.size()).map(f).collect(),
    )
}

/// The shape of the answers of `distribution` at `x`.
#[track_caller]
pub(crate) fn joined<J: Container, D: Univariate>(
    distribution: &D,
    x: &impl Argument<Form: Container>,
) -> J::Dim {
    join_axes(D::NAME, &[distribution.dim().slice(), dim_of(x).slice()])
}

/// Whether all of `x` meets the requirement. If so, a compiled model holds only while that stays so.
#[inline]
#[track_caller]
pub(crate) fn meets<A: Argument<Form: Container>>(x: &A, requirement: Requirement) -> bool {
    // A check that fails would end a trace.
    let would_fail = const { A::Scalar::TRACES }
        && trace::is_on()
        && trace::paused(|| requirement.dim_if_met(x).is_err());
    !would_fail && requirement.dim_if_met(x).is_ok()
}

/// Whether all of `x` is finite. If not, a compiled model holds only while that stays so too, since it is the slower for it.
#[inline]
#[track_caller]
pub(crate) fn is_finite<A: Argument<Form: Container>>(x: &A) -> bool {
    meets(x, FINITE)
        || (const { A::Scalar::TRACES }
            && trace::is_on()
            && num_traits::Float::is_finite(sum(ByRef(x))))
}

/// `known`, with the law's answers where it is not finite.
#[track_caller]
pub(crate) fn amended<J: Container, S: Real, D: Univariate>(
    distribution: &D,
    query: impl Query,
    x: &impl Argument<Form: Container>,
    known: At<J, S>,
) -> At<J, S> {
    match is_finite(&known) {
        true => known,
        false => ask_where::<J, S, D>(distribution, query, x, &known),
    }
}

/// The answer for each element that is not `known` as a finite number, computed on the scalars `S` themselves.
#[track_caller]
pub(crate) fn ask_where<J: Container, S: Real, D: Univariate>(
    distribution: &D,
    query: impl Query,
    x: &impl Argument<Form: Container>,
    known: &impl Argument<Form: Container>,
) -> At<J, S> {
    let dim = joined::<J, _>(distribution, x);
    let compute = || {
        let laws = distribution.laws::<S>(dim.slice());
        let x = Column::of::<S, _>(x, dim.slice());
        let known = Column::of::<S, _>(known, dim.slice());
        completed::<J, S>(&dim, &known, &|i| query.ask(&laws(i), x.get(i)))
    };
    if const { S::TRACES } && trace::is_on() {
        let mut scalars = Vec::new();
        distribution.push_scalars(&mut scalars);
        scalars.extend([Traced::of(x), Traced::of(known)]);
        let elements =
            opaque::answers(D::NAME, (&scalars, dim.slice()), asking(D::law_from, query));
        return assembled::<J, S>(trace::labelled::<J, S>(
            borrow::<J, S>(&trace::paused(compute)),
            elements,
        ));
    }
    assembled::<J, S>(compute())
}

/// `known`, with `answer` of each position where it is not finite. All laws share this loop.
#[track_caller]
fn completed<J: Container, S: Real>(
    dim: &J::Dim,
    known: &Column<S::Wide>,
    answer: &dyn Fn(usize) -> S::Wide,
) -> Of<J, S> {
    tabulate::<J, S>(dim, |i| match known.get(i) {
        y if num_traits::Float::is_finite(y) => S::narrow(y),
        _ => S::narrow(answer(i)),
    })
}

/// The answer of the law that `rebuild` reads, unless it is known. It comes with a key that tells it from others.
fn asking<L: Law<Perturbed> + 'static, Q: Query>(
    rebuild: fn(&mut Scalars<Perturbed>) -> L,
    query: Q,
) -> (u64, opaque::Ask) {
    let ask = move |scalars: &mut Scalars<Perturbed>| {
        let (law, x) = (rebuild(scalars), scalars.scalar());
        match scalars.scalar() {
            known if known.value().is_finite() => known,
            _ => query.ask(&law, x),
        }
    };
    let key = trace::key((TypeId::of::<(L, Q)>(), rebuild as usize, query.key()));
    (key, Box::new(ask))
}

/// The law of each element of a variate, with that element.
pub(crate) fn with_elements<D: Univariate, S: Real, T: Real>(
    distribution: &D,
    x: &Of<D::Variate, T>,
) -> impl Iterator<Item = (D::Law<S::Wide>, T)> {
    let laws = distribution.laws::<S>(&distribution.axes());
    let x = Elements::<T>::of::<D::Variate>(x);
    (0..x.len()).map(move |i| (laws(i), x[i]))
}
