//! The scalars that rules are generic over.

use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};

use chainrules_math::Element;
use num_traits::{Float, FloatConst, NumAssignOps, NumOps};

use crate::engine::trace::Comparison;
use crate::engine::{Call, Engine, Held, Level, Operand, apply_scalar_rule, retype};
use crate::{Argument, At, Differentiable, Error, Form, Of, Point, Pullback, functions};

macro_rules! methods {
    ($($doc:literal $name:ident $Rule:ident ($($other:ident),*);)*) => {$(
        #[doc = $doc]
        #[inline]
        #[track_caller]
        fn $name(self $(, $other: Self)*) -> Self {
            apply_scalar_rule(functions::$Rule, [self $(, $other)*])
        }
    )*};
}

/// A real scalar: `f32`, `f64`, a [`Dual`](crate::Dual) or a tracked `Var`, nested to any depth.
///
/// `T::Base` is the float at the bottom of the nest. It may stand to the right of an operator, so
/// code that mixes `T` with `f64` data or literals asks for `T: Real<Base = f64>`. Comparisons look
/// at values alone.
///
/// Only this project implements the trait. Of its hidden supertraits, `Base` alone is for users.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a real scalar",
    note = "the scalars are `f32`, `f64`, and `Dual` or `Var` of a scalar"
)]
pub trait Real:
    Level
    + Engine<Self>
    + Float
    + FloatConst
    + NumAssignOps
    + NumOps<Self::Base>
    + Sum
    + Product
    + Default
    + Debug
    + Display
    + Differentiable<Scalar = Self, Form = Point>
    + Argument<Scalar = Self, Form = Point>
    + Promote<Self, Output = Self>
    + Promote<Self::Base, Output = Self>
{
    /// The nearest value to `x`, with no derivative.
    #[inline(always)]
    fn from_constant(x: f64) -> Self {
        if const { Self::DEPTH == 0 } {
            retype(Self::Base::nearest(x))
        } else {
            Self::lift(Self::Inner::from_constant(x))
        }
    }

    /// The value, with the derivatives of every level left behind on purpose.
    #[inline(always)]
    #[track_caller]
    fn detach(self) -> Self::Base {
        if const { Self::DEPTH == 0 } {
            retype(self)
        } else {
            self.unlift().detach()
        }
    }

    /// Whether the derivative at every level is exactly zero.
    #[inline]
    #[track_caller]
    fn is_constant(self) -> bool {
        Self::DEPTH == 0 || (self.is_lifted() && self.unlift().is_constant())
    }

    /// Whether this is zero and stays zero under every perturbation. Only then may a rule skip it:
    /// `== 0` looks at the value alone, and would lose higher derivatives.
    #[inline]
    #[track_caller]
    fn is_hard_zero(self) -> bool {
        self.is_zero() && self.is_constant()
    }

    crate::__special_functions!(methods);
}

/// `f32` or `f64`.
pub trait Primitive: Real<Base = Self, Inner = Self, Wide = f64> + Element {}

/// The scalar that results when two are used together: a plain float gives way to any scalar that
/// is built on it.
#[diagnostic::on_unimplemented(
    message = "the scalars `{Self}` and `{Other}` cannot be used together",
    note = "they need the same precision, and a value from an outer differentiation must be lifted with `Var::constant` or `Dual::constant`"
)]
pub trait Promote<Other>: sealed::Scalars<Other> {
    /// The one that carries derivatives, if either does.
    type Output: Real;
}

mod sealed {
    pub trait Scalars<Other> {}

    impl<A: super::Level, B: super::Level> Scalars<B> for A {}
}

impl<P: Primitive, S: Real<Base = P>> Promote<S> for P {
    type Output = S;
}

macro_rules! primitive {
    ($($P:ty),*) => {$(
        impl Level for $P {
            type Base = Self;
            type Inner = Self;
            type Wide = f64;
            type Narrow = f32;
            const DEPTH: usize = 0;
            const IS_DOUBLE: bool = <$P>::MANTISSA_DIGITS == f64::MANTISSA_DIGITS;

            #[inline(always)]
            fn lift(value: Self) -> Self {
                value
            }

            #[inline(always)]
            fn unlift(self) -> Self {
                self
            }

            #[inline(always)]
            fn is_lifted(self) -> bool {
                true
            }

            fn map_floats(this: Self, f: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
                Some(Self::nearest(f(this.into())))
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn narrow(wide: f64) -> Self {
                Self::nearest(wide)
            }

            #[inline(always)]
            fn compare_values(comparison: Comparison, a: Self, b: Self) -> bool {
                comparison.of(a, b)
            }

            #[inline(always)]
            fn linearized<const N: usize>(value: Self, _: [Self; N], _: [Self; N]) -> Self {
                value
            }
        }

        impl Real for $P {}
        impl Primitive for $P {}
    )*};
}
primitive!(f32, f64);

// One impl for both floats lets a result have its type while that of a literal is still open.
impl<P: Primitive> Engine<P> for P {
    type Compound<K: Form> = K::Of<Self>;
    type Link<K: Form> = std::convert::Infallible;
    type List<'a> = std::convert::Infallible;

    #[inline(always)]
    fn split<K: Form>(value: Held<'_, K, Self>) -> Operand<'_, K, Self> {
        Operand { value, link: None }
    }

    fn assemble<K: Form>(operand: Operand<'_, K, Self>) -> At<K, Self> {
        retype(K::copy::<Self>(&*operand.value))
    }

    #[inline]
    fn run<C: Call<Self>>(call: C) -> Result<At<C::Form, Self>, C::Error> {
        call.plain().map(retype)
    }

    fn rrule_via_ad<K: Form, Y: Argument<Scalar = Self>>(
        f: impl Fn(At<K, Self>) -> Y,
        x: Of<K, Self>,
    ) -> (Of<Y::Form, Self>, Pullback<Of<Y::Form, Self>, Of<K, Self>>) {
        let y = crate::detach(f(retype(x)));
        let pullback = Pullback::from_fn(&y, |_| {
            Err(Error::other(
                "a closure of plain floats cannot be differentiated: use the config of `Var` or `Dual`",
            ))
        });
        (y, pullback)
    }
}
