//! Rules for functions from scalars to a scalar.

use chainrules_math::{Lanes, Simd};

use crate::engine::{Single, trace};
use crate::rule::traits::*;
use crate::{Infallible, Input, Number, Real, Sink};

/// A function of `N` real numbers with its partial derivatives, usually declared with
/// [`scalar_rule!`](crate::scalar_rule).
///
/// This one statement serves dual numbers, the tape, fused broadcast and every higher order. It is
/// also a [`Rule1`] to [`Rule6`].
pub trait ScalarRule<const N: usize>: Copy + 'static {
    /// The name in error messages.
    const NAME: &'static str;

    /// The module that declares the rule, which tells a built-in function from a namesake.
    #[doc(hidden)]
    const MODULE: &'static str = "";

    /// The value in C, for a device, in the arguments `a`, `b` and `c` of the type `T`.
    #[doc(hidden)]
    const IN_C: Option<&'static str> = None;

    /// The function. An `f32` is computed through this too, and rounded.
    fn value(self, x: [f64; N]) -> f64;

    /// The partial derivatives at `x`, where the value is `y`.
    fn partials<T: Number>(self, x: [T; N], y: T) -> [T; N];

    /// [`value`](Self::value) as a function that a compiled model can keep. Without one, a model that uses the rule stays
    /// on the tape. [`scalar_rule!`](crate::scalar_rule) supplies it, and a rule that is implemented by hand opts in with
    /// `Some(Box::new(move |x| self.value(x)))`.
    fn compiled_value(self) -> Option<Box<dyn Fn([f64; N]) -> f64 + Send + Sync>> {
        None
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lanes<S: Simd>(self, x: [Lanes<S>; N]) -> Lanes<S> {
        let mut y = x[0];
        for lane in 0..Lanes::<S>::WIDTH {
            let mut point = [0.0; N];
            for i in 0..N {
                point[i] = x[i].as_slice()[lane];
            }
            y.as_mut_slice()[lane] = self.value(point);
        }
        y
    }
}

/// `rule` at `x`, with the derivatives of every level.
// A debug build would have a copy for each operator in the program.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn apply_scalar_rule<T: Real, R: ScalarRule<N>, const N: usize>(rule: R, x: [T; N]) -> T {
    if const { T::DEPTH == 0 } {
        T::from_constant(rule.value(map(x, |x| x.detach().into())))
    } else {
        let (y, partials) = linearize(rule, map(x, T::unseen_value));
        if const { T::TRACES } && T::any_labelled(x) {
            return T::linearized_in_trace(y, partials, x, &move || Ok(trace::rule(rule)));
        }
        T::linearized(y, partials, T::watched(R::NAME, y, x))
    }
}

/// The value of a scalar rule at `x`, and its partials.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn linearize<T: Real, const N: usize>(rule: impl ScalarRule<N>, x: [T; N]) -> (T, [T; N]) {
    let y = apply_scalar_rule(rule, x);
    (
        y,
        map(rule.partials(map(x, Single), Single(y)), |partial| {
            partial.0
        }),
    )
}

/// `array::map`, which is not always inlined and costs far more to compile.
#[cfg_attr(not(debug_assertions), inline(always))]
fn map<A: Copy, B: Copy, const N: usize>(x: [A; N], f: impl Fn(A) -> B) -> [B; N] {
    let mut y = [f(x[0]); N];
    for i in 1..N {
        y[i] = f(x[i]);
    }
    y
}

macro_rules! as_rule {
    ($Rule:ident $Pullback:ident $Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        as_rule!(@ $Rule $Pullback $Pushforward { [$($i),*].len() }: $(T $a $da $i),*);
    };
    (@ $Rule:ident $Pullback:ident $Pushforward:ident $N:tt: $($T:ident $a:ident $da:ident $i:tt),*) => {
        impl<F: ScalarRule<$N>, T: Real> $Rule<$($T),*> for F {
            type Output = T;
            type Error = Infallible;

            fn rrule(self, $($a: Input<T>),*) -> Result<(T, impl $Pullback<T, $($T),*>), Infallible> {
                let (y, partials) = linearize(self, [$(*$a),*]);
                Ok((y, move |dy: &T, $($da: Sink<T>),*| {
                    $($da.add(dy.strong_mul(partials[$i]));)*
                }))
            }

            fn describe_to_trace(&self, $($a: &trace::Described<T>),*) -> Option<trace::Description> {
                Some(trace::rule(*self).map(&[$($a.elements()),*]).into())
            }

            /// Goes the way that dual numbers do, so that testing the rule tests them.
            fn frule(self, $($a: Input<T>),*) -> Result<(T, impl $Pushforward<T, $($T),*>), Infallible> {
                let x = [$(*$a),*];
                Ok((apply_scalar_rule(self, x), move |$($da: Option<&T>),*| {
                    let x = [$(crate::Dual::new(x[$i], [$da.map_or(T::zero(), |seed| *seed)])),*];
                    apply_scalar_rule(self, x).tangents()[0]
                }))
            }
        }
    };
}
crate::__for_each_arity!(as_rule);

/// Declares a scalar function by its value and its partial derivatives.
///
/// The value is written for `f64`. The partials are written for any [`Number`], and may use the
/// result, which is named after the arrow. The macro defines the rule, a unit struct, and a function
/// that takes plain, dual and tracked scalars in any mix.
///
/// ```
/// use chainrules_core::{Dual, scalar_rule};
///
/// scalar_rule! {
///     /// The geometric mean.
///     pub fn geometric_mean(a, b) -> y as GeometricMean {
///         value: (a * b).sqrt(),
///         partials: [y / a * 0.5, y / b * 0.5],
///     }
/// }
///
/// assert_eq!(geometric_mean(2.0, 8.0), 4.0);
/// assert_eq!(geometric_mean(Dual::new(2.0, [1.0]), 8.0).tangents(), [1.0]);
/// ```
#[macro_export]
macro_rules! scalar_rule {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident($($x:ident),+) -> $y:tt as $Rule:ident {
        value: $value:expr, partials: $partials:expr $(,)?
    })*) => {$(
        $crate::__scalar_rules! {
            #[doc = concat!("The rule of [`", stringify!($name), "`].")]
            $visibility $Rule $name($($x),+) -> $y { $value, $partials }
        }

        $(#[$attribute])*
        #[track_caller]
        // Each argument's type is named after the argument.
        #[allow(non_camel_case_types)]
        $visibility fn $name<$($x: $crate::Argument<Form = $crate::Point>,)+ S: $crate::Real>($($x: $x),+) -> S
        where
            ($($x,)+): $crate::Arguments<Scalar = S>,
        {
            $crate::engine::apply_scalar_rule($Rule, [$($crate::Argument::promote::<S>(&$x)),+])
        }
    )*};
}

/// Declares rules alone, each with an optional value in SIMD lanes and in C.
#[doc(hidden)]
#[macro_export]
macro_rules! __scalar_rules {
    ($($(#[$attribute:meta])* $visibility:vis $Rule:ident $name:tt($($x:ident),+) -> $y:tt {
        $value:expr, $partials:expr $(, lanes: $lanes:expr)? $(, c: $c:literal)?
    })*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug)]
        $visibility struct $Rule;

        $crate::__scalar_rules!(@impl $Rule $name { [$(stringify!($x)),+].len() } [$($x),+] $y, [$($c)?] $value, $partials $(, $lanes)?);
    )*};
    (@impl $Rule:ident $name:tt $N:tt $x:tt $y:tt, [$($c:literal)?] $value:expr, $partials:expr $(, $lanes:expr)?) => {
        impl $crate::ScalarRule<$N> for $Rule {
            const NAME: &'static str = stringify!($name);
            const MODULE: &'static str = module_path!();
            $(const IN_C: Option<&'static str> = Some($c);)?

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn value(self, $x: [f64; $N]) -> f64 {
                $value
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            #[allow(unused_variables)]
            fn partials<T: $crate::Number>(self, $x: [T; $N], $y: T) -> [T; $N] {
                $partials
            }

            #[inline]
            fn compiled_value(self) -> ::std::option::Option<::std::boxed::Box<dyn Fn([f64; $N]) -> f64 + Send + Sync>> {
                ::std::option::Option::Some(::std::boxed::Box::new(|x| $crate::ScalarRule::<$N>::value($Rule, x)))
            }

            $(
                #[cfg_attr(not(debug_assertions), inline(always))]
                fn lanes<S: $crate::engine::Simd>(self, $x: [$crate::engine::Lanes<S>; $N]) -> $crate::engine::Lanes<S> {
                    $lanes
                }
            )?
        }
    };
}
