//! The declaration of a family whose parameters are numbers.

use chainrules_broadcast::engine::{Forms, join_axes};
use chainrules_core::engine::trace::Traced;
use chainrules_core::engine::{Level, trace};
use chainrules_core::toolkit::dim_of;
use chainrules_core::*;
use measure_base::engine::require;
use ndarray::{Dimension, IxDyn};

use crate::opaque;
use crate::query::Column;

/// A tuple of parameters that broadcast together.
#[diagnostic::on_unimplemented(
    message = "the parameters `{Self}` cannot be used together",
    note = "they are scalars and arrays on the host, of one precision and one level of differentiation"
)]
pub trait Parameters {
    /// The scalar that they promote to.
    type Scalar: Real;

    /// The form that they broadcast to.
    type Form: Container;
}

impl Parameters for () {
    type Scalar = f64;
    type Form = Point;
}

macro_rules! parameters {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $_i:tt),*) => {
        impl<$($A: Argument<Form: Container>),*> Parameters for ($($A,)*)
        where
            Self: Arguments,
            ($($A::Form,)*): Forms,
        {
            type Scalar = Promoted<Self>;
            type Form = <($($A::Form,)*) as Forms>::Joined;
        }
    };
}
__for_each_arity!(parameters);

/// A parameter of any type, as a relation between several reads it.
pub trait Related {
    /// Its shape.
    #[track_caller]
    fn shape(&self) -> IxDyn;

    /// Its values, stretched to `shape`.
    #[track_caller]
    fn values(&self, shape: &[usize]) -> Column<f64>;

    /// Its elements in the trace.
    #[track_caller]
    fn traced(&self) -> Traced;

    /// Whether a trace can follow it.
    fn traces(&self) -> bool;
}

impl<A: Argument<Form: Arranged>> Related for A {
    fn shape(&self) -> IxDyn {
        dim_of(self).into_dyn()
    }

    fn values(&self, shape: &[usize]) -> Column<f64> {
        Column::of::<f64, A>(self, shape)
    }

    fn traced(&self) -> Traced {
        Traced::of(self)
    }

    fn traces(&self) -> bool {
        A::Scalar::TRACES
    }
}

/// Checks that the `related` parameters satisfy `holds` at each position.
///
/// # Errors
/// One that blames the parameter that is named.
#[inline]
#[track_caller]
pub fn check_relation<const N: usize>(
    [family, name, requirement]: [&'static str; 3],
    blamed: &dyn Related,
    related: [&dyn Related; N],
    holds: impl Fn([f64; N]) -> bool + Copy + Send + Sync + 'static,
) -> Result<(), Error> {
    let shapes = related.map(Related::shape);
    let dim: IxDyn = join_axes(family, &shapes.each_ref().map(Dimension::slice));
    let check = || {
        let columns = related.map(|x| x.values(dim.slice()));
        match (0..dim.size()).find(|&i| !holds(columns.each_ref().map(|x| x.get(i)))) {
            Some(i) => require(
                false,
                family,
                name,
                blamed.values(dim.slice()).get(i),
                requirement,
            )
            .map_err(|error| error.at_element(dim.slice(), i)),
            None => Ok(()),
        }
    };
    opaque::checked(related.iter().any(|x| x.traces()), check, || {
        let operands = related.map(|x| x.traced().stretched(dim.slice()));
        trace::require(&operands, 0, move |x| holds(trace::first(x)))
    })
}

/// Declares a family of distributions on the real line: its type, its checked constructor `new`, and a method for each
/// parameter. The module [`family`](mod@crate::family) has an example.
///
/// ```text
/// family! {
///     /// Its documentation.
///     continuous Name(a: A is FINITE, b: B is POSITIVE);
///     require b "greater than `a`": |a, b| a < b;
/// }
/// ```
///
/// - A family is `continuous`, or `discrete` if all its mass is on whole numbers.
/// - It has up to five parameters. Each has a name, a type parameter, and a constant [`Requirement`](crate::family::Requirement).
/// - Each `require` ties the parameters that it lists together. It sees them as `f64`, and its error blames the one that it
///   names first.
///
/// Then implement [`Law<T>`](crate::family::Law) for `Name<T, T>`, whose fields are the parameters.
// The project's own families have four more clauses:
// - `trials in P` lets the first parameter be given as an integer, in the precision of `P`.
// - `origins: 1` says that a transport maps it onto a standard measure by a shift and a scale.
// - `vectorised by` declares a `Formula` of the parameters and the variate, which then gives the log density.
// - `scored by` names a formula for the score of a point, and the scale of that, which then give the tails.
#[macro_export]
macro_rules! family {
    (
        $(#[$doc:meta])* $kind:ident $Family:ident($($parameter:ident: $P:ident is $requirement:expr),*);
        $(trials in $Precision:ident;)?
        $(require $blamed:ident $text:literal: |$($related:ident),+| $relation:expr;)*
        $(origins: $origins:literal;)?
        $(vectorised by $Density:ident;)?
        $(scored by $score:expr => $Scale:ty;)?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $Family<$($P),*> {
            $(pub(crate) $parameter: $P,)*
        }

        $(
            /// The family's formula.
            #[derive(Clone, Copy)]
            #[allow(unreachable_pub, reason = "the bounds of a regression name it")]
            pub struct $Density;
        )?

        #[allow(unused_imports, unused_variables, reason = "not every family has every part")]
        const _: () = {
            use ::std::result::Result;
            use $crate::__private::*;

            const NAME: &str = stringify!($Family);
            const ARITY: usize = <[&str]>::len(&[$(stringify!($parameter)),*]) + 1;

            impl<$($P: Argument<Form: Arranged>),*> $Family<$($P),*> {
                $crate::family!(@new $($Precision)? [$($parameter: $P),*]);

                #[cfg_attr(not(debug_assertions), inline(always))]
                #[track_caller]
                fn checked(self) -> Result<Self, Error> {
                    $(let $parameter = $requirement.check(NAME, stringify!($parameter), &self.$parameter)?;)*
                    if const { 0 $(+ !$P::Form::IS_SCALAR as usize)* > 1 } {
                        check_shapes(NAME, &[$($parameter.slice()),*])?;
                    }
                    $(check_relation([NAME, stringify!($blamed), $text], &self.$blamed, [$(&self.$related),+], |[$($related),+]| $relation)?;)*
                    Ok(self)
                }

                $(
                    #[doc = concat!("The parameter `", stringify!($parameter), "`.")]
                    pub fn $parameter(&self) -> &$P {
                        &self.$parameter
                    }
                )*
            }

            impl<$($P),*> Kind for $Family<$($P),*> {
                fn on_integers(&self) -> bool {
                    $crate::family!(@$kind)
                }
            }

            struct AtScalars;

            impl Parametric<ARITY> for AtScalars {
                #[inline]
                fn ask<Nest: Double>(query: impl Query, [$($parameter,)* x]: [Nest; ARITY]) -> Nest {
                    query.ask(&$Family { $($parameter),* }, x)
                }
            }

            impl<$($P: Argument<Form: Container> + Clone),*> $crate::Univariate for $Family<$($P),*>
            where
                ($($P,)*): Parameters,
            {
                const NAME: &'static str = NAME;
                type Law<Nest: Double> = $Family<$(__repeat!($P Nest)),*>;

                #[inline]
                fn dim(&self) -> <Self::Variate as Arranged>::Dim {
                    join_axes(NAME, &[$(dim_of(&self.$parameter).slice()),*])
                }

                #[inline]
                fn laws<Nest: Real>(&self, shape: &[usize]) -> impl Fn(usize) -> Self::Law<Nest::Wide> + use<$($P,)* Nest> {
                    $(let $parameter = Column::of::<Nest, $P>(&self.$parameter, shape);)*
                    move |index| $Family { $($parameter: $parameter.get(index)),* }
                }

                fn answers<Joint: Container, Nest: Real>(&self, query: impl Query, x: &impl Argument<Form: Container>) -> At<Joint, Nest> {
                    ($(&self.$parameter,)* x,).map_as::<Joint, Nest>($crate::family!(@pointwise query))
                }

                fn push_scalars(&self, scalars: &mut Vec<Traced>) {
                    $(scalars.push(Traced::of(&self.$parameter));)*
                }

                fn law_from<Nest: Double>(scalars: &mut Scalars<Nest>) -> Self::Law<Nest> {
                    $Family { $($parameter: scalars.scalar()),* }
                }

                $crate::family!(@densities [$($parameter)*] $($Density)?);
                $crate::family!(@tails [$($parameter)*] $($score => $Scale)?);
            }

            $crate::__as_measure!([$($P: Argument<Form: Container> + Clone),*] $Family<$($P),*>: ($($P,)*), origins: <[usize]>::iter(&[$($origins)?]).sum());
        };
    };
    (@continuous) => { false };
    (@discrete) => { true };
    (@new [$($parameter:ident: $P:ident),*]) => {
        /// The distribution with these parameters, each a scalar or an array, plain or tracked.
        ///
        /// # Errors
        /// If a parameter is out of its range or NaN, or their shapes do not broadcast together.
        #[inline]
        #[track_caller]
        pub fn new($($parameter: $P),*) -> Result<Self, Error> {
            Self { $($parameter),* }.checked()
        }
    };
    (@new $Precision:ident [$count:ident: $Count:ident, $($parameter:ident: $P:ident),*]) => {
        /// The distribution with these parameters, each a scalar or an array. The first holds whole numbers,
        /// as integers or as floats, and the others may be tracked.
        ///
        /// # Errors
        /// If a parameter is out of its range or NaN, or their shapes do not broadcast together.
        #[inline]
        #[track_caller]
        pub fn new($count: impl Term<<$Precision::Scalar as Level>::Base, Numbers = $Count>, $($parameter: $P),*) -> Result<Self, Error> {
            Self { $count: Term::numbers($count), $($parameter),* }.checked()
        }
    };
    (@among $method:ident -> $Output:ty = $evaluate:ident [$($parameter:ident)*] $function:expr) => {
        #[inline]
        fn $method<Group: Among, Joint: Container, Nest: Real>(&self, among: Group, x: &impl Argument<Form: Container>) -> $Output {
            ($(&among.of(&self.$parameter),)* &among.of(x),).$evaluate::<Group::Form<Joint>, Nest>($function)
        }
    };
    (@pointwise $query:expr) => {
        Pointwise { name: NAME, at: &linearize::<AtScalars, Nest, ARITY>($query), key: $query.key() }
    };
    (@tails $parameters:tt) => {
        type Scale = Logit;
        $crate::family!(@among scores -> At<Group::Form<Joint>, Nest> = map_as $parameters $crate::family!(@pointwise LogOdds));
    };
    (@tails $parameters:tt $score:expr => $Scale:ty) => {
        type Scale = $Scale;
        $crate::family!(@among scores -> At<Group::Form<Joint>, Nest> = map_as $parameters $score);

        fn tail_masses<const UPPER: bool, const LN: bool, Joint: Container, Nest: Real>(&self, x: &impl Argument<Form: Container>) -> At<Joint, Nest> {
            if const { !Joint::IS_RECURSIVE } && let Ok(tails) = $crate::scores::try_tails::<UPPER, LN, Joint, Nest, Self>(self, x) {
                return tails;
            }
            self.answers::<Joint, Nest>($crate::query::Tail::new(UPPER, LN), x)
        }
    };
    (@densities $parameters:tt) => {
        $crate::family!(@among summed_among -> Nest = sum_as $parameters $crate::family!(@pointwise LogPdf));
    };
    (@densities [$($parameter:ident)*] $Density:ident) => {
        #[inline]
        fn densities<Joint: Container, Nest: Real>(&self, x: &impl Argument<Form: Container>) -> At<Joint, Nest> {
            ($(&self.$parameter,)* x).map_as::<Joint, Nest>($Density)
        }

        $crate::family!(@among summed_among -> Nest = sum_as [$($parameter)*] $Density);

        fn mixed_density<Nest: Real>(components: &[Self], weights: &[Nest], x: &[Nest::Base]) -> Option<Nest> {
            if const { !<Self::Variate as Form>::IS_SCALAR } {
                return None;
            }
            let point = |(d, weight): (&Self, &Nest)| [$(scalar::<Nest>(&d.$parameter),)* weight.ln()];
            $crate::mixture::kernel::mixed_sum($Density, &Vec::from_iter(components.iter().zip(weights).map(point)), x)
        }
    };
}

/// A parameter that is known to be a scalar.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn scalar<S: Real>(parameter: &impl Argument) -> S {
    engine::known_form::<Point, _>(measure_base::lift::<S, _>(parameter))
}

/// Gives a vectorised family densities of its own, which shadow those of `Univariate` and take device arrays
/// too.
macro_rules! also_on_device {
    ($Family:ident($($parameter:ident: $P:ident),+) by $Density:ident of $N:literal) => {
        const _: () = {
            use chainrules_broadcast::Broadcastable;
            use chainrules_core::engine::Level;
            use chainrules_core::*;

            type With<'a, $($P,)+ X> = ($(ByRef<'a, $P>,)+ X);

            impl<$($P: Argument<Form: Arranged>,)+ Precision: Primitive> $Family<$($P),+>
            where
                ($($P,)+): Arguments<Scalar: Level<Base = Precision>>,
            {
                /// [`Univariate::logpdf`](crate::Univariate::logpdf), on the host or on a device.
                #[inline]
                #[track_caller]
                pub fn logpdf<'a, X: Term<Precision>>(&'a self, x: X) -> At<<With<'a, $($P,)+ X::Numbers> as Broadcastable<$N>>::Form, Promoted<With<'a, $($P,)+ X::Numbers>>>
                where
                    With<'a, $($P,)+ X::Numbers>: Broadcastable<$N>,
                {
                    ($(ByRef(&self.$parameter),)+ X::numbers(x)).map_formula($Density)
                }

                /// [`Univariate::loglikelihood`](crate::Univariate::loglikelihood), on the host or on a device.
                #[inline]
                #[track_caller]
                pub fn loglikelihood<'a, X: Term<Precision>>(&'a self, x: X) -> Promoted<With<'a, $($P,)+ X::Numbers>>
                where
                    With<'a, $($P,)+ X::Numbers>: Broadcastable<$N>,
                {
                    ($(ByRef(&self.$parameter),)+ X::numbers(x)).sum_formula($Density)
                }
            }
        };
    };
}
pub(crate) use also_on_device;
