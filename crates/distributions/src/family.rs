//! The declaration of a family whose parameters are numbers.

use chainrules_broadcast::engine::Forms;
use chainrules_core::*;

/// A tuple of parameters that broadcast together.
#[diagnostic::on_unimplemented(
    message = "the parameters `{Self}` cannot be used together",
    note = "they are scalars and arrays on the host, of one precision and one level of differentiation"
)]
pub trait Parameters {
    type Scalar: Real;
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

/// Declares a family: its type, its checked constructor and all its methods. Its formulas are a `Law` for the
/// same type at scalar parameters.
///
/// - `trials` lets the first parameter be given as an integer.
/// - `require` ties the parameters that it lists together. It sees their plain values.
/// - `origins: 1` says that a transport maps it onto a standard measure by a shift and a scale.
/// - `vectorised` declares a `Formula` of the parameters and the variate, which then gives the log density.
macro_rules! family {
    (
        $(#[$doc:meta])* $kind:ident $Family:ident($($parameter:ident: $P:ident is $requirement:ident),*);
        $(trials in $Precision:ident;)?
        $(require $checked:ident $text:literal: |$($related:ident),+| $relation:expr;)*
        $(origins: $origins:literal;)?
        $(vectorised by $Density:ident;)?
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
            use chainrules_broadcast::engine::{Operands, Pointwise, check_shapes, join_axes};
            use chainrules_core::engine::trace::{self, Traced};
            use chainrules_core::engine::{Level, dim_of};
            use chainrules_core::*;
            use measure_base::engine::{self as requirements, Double, require};
            use ndarray::{Dimension, IxDyn};
            use $crate::family::{Parameters, family};
            use $crate::opaque::{self, Scalars};
            use $crate::query::{Column, LogPdf, Parametric, Query, linearize};

            const NAME: &str = stringify!($Family);
            const ARITY: usize = <[&str]>::len(&[$(stringify!($parameter)),*]) + 1;

            impl<$($P: Argument<Form: Arranged>),*> $Family<$($P),*> {
                family!(@new $($Precision)? [$($parameter: $P),*]);

                #[inline(always)]
                #[track_caller]
                fn checked(self) -> Result<Self, Error> {
                    $(let $parameter = requirements::$requirement.check(NAME, stringify!($parameter), &self.$parameter)?;)*
                    let shapes: &[&[usize]] = &[$($parameter.slice()),*];
                    if const { 0 $(+ !$P::Form::IS_SCALAR as usize)* > 1 } {
                        check_shapes(NAME, shapes)?;
                    }
                    let traces = const { false $(|| $P::Scalar::TRACES)* };
                    $(family!(@relation self traces $checked $text [$($related)+] $relation);)*
                    Ok(self)
                }

                $(
                    #[doc = concat!("The parameter `", stringify!($parameter), "`.")]
                    pub fn $parameter(&self) -> &$P {
                        &self.$parameter
                    }
                )*
            }

            impl<$($P),*> $crate::law::Kind for $Family<$($P),*> {
                fn on_integers(&self) -> bool {
                    family!(@$kind)
                }
            }

            struct Formulas;

            impl Parametric<ARITY> for Formulas {
                #[inline]
                fn ask<Z: Double>(query: impl Query, [$($parameter,)* x]: [Z; ARITY]) -> Z {
                    query.ask(&$Family { $($parameter),* }, x)
                }
            }

            impl<$($P: Argument<Form: Container> + Clone),*> $crate::Univariate for $Family<$($P),*>
            where
                ($($P,)*): Parameters,
            {
                const NAME: &'static str = NAME;
                type Law<Z: Double> = $Family<$(__repeat!($P Z)),*>;

                #[inline]
                fn dim(&self) -> <Self::Variate as Arranged>::Dim {
                    join_axes(NAME, &[$(dim_of(&self.$parameter).slice()),*])
                }

                #[inline]
                fn laws<Z: Real>(&self, shape: &[usize]) -> impl Fn(usize) -> Self::Law<Z::Wide> + use<$($P,)* Z> {
                    $(let $parameter = Column::of::<Z, $P>(&self.$parameter, shape);)*
                    move |index| $Family { $($parameter: $parameter.get(index)),* }
                }

                fn answers<J: Container, Z: Real>(&self, query: impl Query, x: &impl Argument<Form: Container>) -> At<J, Z> {
                    let at = &linearize::<Formulas, Z, ARITY>(query);
                    ($(&self.$parameter,)* x,).map_as::<J, Z>(Pointwise { name: NAME, at, key: query.key() })
                }

                fn push_scalars(&self, scalars: &mut Vec<Traced>) {
                    $(scalars.push(Traced::of(&self.$parameter));)*
                }

                fn law_from<Z: Double>(scalars: &mut Scalars<Z>) -> Self::Law<Z> {
                    $Family { $($parameter: scalars.scalar()),* }
                }

                family!(@densities [$($parameter)*] $($Density)?);
            }

            $crate::as_measure::as_measure!(
                [$($P: Argument<Form: Container> + Clone),*] $Family<$($P),*> where [($($P,)*): Parameters]:
                <($($P,)*) as Parameters>::Scalar, <($($P,)*) as Parameters>::Form, origins: |_| <[usize]>::iter(&[$($origins)?]).sum()
            );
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
    (@relation $this:ident $traces:ident $checked:ident $text:literal [$($related:ident)+] $relation:expr) => {{
        fn holds(x: &[f64]) -> bool {
            matches!(*x, [$($related),+] if $relation)
        }
        let dim: IxDyn = join_axes(NAME, &[$(dim_of(&$this.$related).slice()),+]);
        let check = || {
            $(let $related = Column::of::<f64, _>(&$this.$related, dim.slice());)+
            (0..dim.size()).try_for_each(|index| {
                require(holds(&[$($related.get(index)),+]), NAME, stringify!($checked), $checked.get(index), $text)
            })
        };
        opaque::checked($traces, check, || trace::require(&[$(Traced::of(&$this.$related).stretched(dim.slice())),+], 0, holds))?;
    }};
    (@densities [$($parameter:ident)*]) => {
        fn summed_density<J: Container, Z: Real>(&self, x: &impl Argument<Form: Container>) -> Z {
            let at = &linearize::<Formulas, Z, ARITY>(LogPdf);
            ($(&self.$parameter,)* x,).sum_as::<J, Z>(Pointwise { name: NAME, at, key: 0 })
        }
    };
    (@densities [$($parameter:ident)*] $Density:ident) => {
        #[inline]
        fn densities<J: Container, Z: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, Z> {
            ($(&self.$parameter,)* x).map_as::<J, Z>($Density)
        }

        #[inline]
        fn summed_density<J: Container, Z: Real>(&self, x: &impl Argument<Form: Container>) -> Z {
            ($(&self.$parameter,)* x).sum_as::<J, Z>($Density)
        }

        fn mixed_density<Z: Real>(components: &[Self], weights: &[Z], x: &[Z::Base]) -> Option<Z> {
            if const { !<Self::Variate as Form>::IS_SCALAR } {
                return None;
            }
            let point = |(d, weight): (&Self, &Z)| [$(engine::retype(measure_base::lift::<Z, _>(&d.$parameter)),)* weight.ln()];
            chainrules_broadcast::engine::mixed_sum($Density, &Vec::from_iter(components.iter().zip(weights).map(point)), x)
        }
    };
}
pub(crate) use family;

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
