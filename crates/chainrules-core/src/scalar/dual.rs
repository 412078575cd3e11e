//! Dual numbers: the forward engine.

use std::array::from_fn;
use std::fmt;
use std::ops::*;

use crate::engine::trace::Comparison;
use crate::engine::{
    Call, Engine, Forward, Held, Level, Operand, Origin, apply_scalar_rule, borrow, is,
    promote_scalar, retype,
};
use crate::rule::argument::scalar_argument;
use crate::rule::config::pullback_from_columns;
use crate::scalar::rule::linearize;
use crate::{
    Argument, At, Differentiable, Form, Of, Primitive, Pullback, Real, functions, tangent,
};

/// A value with its derivatives along `N` directions.
///
/// ```
/// use chainrules_core::Dual;
/// use chainrules_core::num_traits::Float;
///
/// let (x, y) = (Dual::new(3.0, [1.0, 0.0]), Dual::new(4.0, [0.0, 1.0]));
/// let r = x.hypot(y);
/// assert_eq!((r.value(), r.tangents()), (5.0, [0.6, 0.8]));
/// ```
///
/// Derivatives that are seeded by hand are not told apart. To nest two differentiations, nest the
/// types, and lift the outer value with [`Dual::constant`].
///
/// A zero wins over NaN: a tangent of NaN does not pass a slope of 0. So NaN cannot probe which results depend on
/// an argument.
#[derive(Clone, Copy)]
// With the tangents first, the compiler's registers do not mix them with the value.
#[repr(C)]
pub struct Dual<T, const N: usize = 1> {
    tangents: [T; N],
    value: T,
    origin: Origin,
}

impl<T: Real, const N: usize> Dual<T, N> {
    /// A value and its derivative along each direction.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(value: T, tangents: [T; N]) -> Self {
        Self {
            value,
            tangents,
            origin: Origin::NONE,
        }
    }

    /// A value that does not change along any direction.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn constant(value: T) -> Self {
        Self::new(value, [T::zero(); N])
    }

    /// A number per direction, each of which changes along its own direction alone.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn variables(values: [T; N]) -> [Self; N] {
        from_fn(|i| Self::new(values[i], from_fn(|j| T::from_constant(f64::from(i == j)))))
    }

    /// The value, without these derivatives.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn value(self) -> T {
        self.value
    }

    /// The derivative along each direction.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tangents(self) -> [T; N] {
        self.tangents
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn origin(self) -> Origin {
        self.origin
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }
}

impl<T: fmt::Debug, const N: usize> fmt::Debug for Dual<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Dual")
            .field("tangents", &self.tangents)
            .field("value", &self.value)
            .finish()
    }
}

macro_rules! formats {
    ($($Format:ident $(+ $Bound:path)?),*) => {$(
        impl<T: Real $(+ $Bound)?, const N: usize> fmt::$Format for Dual<T, N> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::$Format::fmt(&self.value, f)
            }
        }
    )*};
}
formats!(Display, LowerExp + fmt::LowerExp, UpperExp + fmt::UpperExp);

impl<T: Real, const N: usize> ndarray::ScalarOperand for Dual<T, N> {}

impl<T: Real, const N: usize> Differentiable for Dual<T, N> {
    crate::__differentiable_scalar!();
}

impl<T: Real, const N: usize> Argument for Dual<T, N> {
    scalar_argument!();
}

crate::__impl_float!([T: Real, const N: usize] Dual<T, N>);

impl<T: Real, const N: usize> Level for Dual<T, N> {
    type Base = T::Base;
    type Inner = T;
    type Wide = Dual<T::Wide, N>;
    type Narrow = Dual<T::Narrow, N>;
    const DEPTH: usize = T::DEPTH + 1;
    const IS_DUAL_DOUBLE: bool = T::IS_DOUBLE && N == 1;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lift(value: T) -> Self {
        Self::constant(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unlift(self) -> T {
        self.value
    }

    #[inline]
    fn is_lifted(self) -> bool {
        self.tangents.iter().all(|tangent| tangent.is_hard_zero())
    }

    fn map_floats(mut this: Self, f: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        for x in std::iter::once(&mut this.value).chain(&mut this.tangents) {
            *x = T::map_floats(*x, f)?;
        }
        Some(this)
    }

    #[inline]
    fn widen(self) -> Self::Wide {
        Dual::new(self.value.widen(), self.tangents.map(T::widen)).with_origin(self.origin)
    }

    #[inline]
    fn narrow(wide: Self::Wide) -> Self {
        Self::new(T::narrow(wide.value), wide.tangents.map(T::narrow)).with_origin(wide.origin)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare_values(comparison: Comparison, a: Self, b: Self) -> bool {
        T::compare_values(comparison, a.value, b.value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn linearized<const M: usize>(value: T, partials: [T; M], arguments: [Self; M]) -> Self {
        let origin = origin_of(&partials, &arguments);
        if const { T::DEPTH > 0 || N == 1 } {
            return Self {
                value,
                tangents: combine(partials, arguments, T::strong_mul),
                origin,
            };
        }
        let mut are_ordinary = true;
        for i in 0..M {
            are_ordinary &= is_ordinary(partials[i]);
        }
        Self {
            value,
            tangents: combine_floats(partials, arguments, are_ordinary),
            origin,
        }
    }
}

/// That of the arguments whose derivatives get through.
#[cfg_attr(not(debug_assertions), inline(always))]
fn origin_of<T: Real, const N: usize, const M: usize>(
    partials: &[T; M],
    arguments: &[Dual<T, N>; M],
) -> Origin {
    /// Unlike `==`, this leaves no guard in a trace.
    fn is_zero<T: Real>(x: T) -> bool {
        if const { T::DEPTH == 0 } {
            x.is_zero()
        } else {
            is_zero(T::unseen_value(x))
        }
    }
    let mut origin = Origin::NONE;
    if const { cfg!(debug_assertions) } {
        crate::__unrolled!(i < M => {
            if origin.lacks(arguments[i].origin) && !is_zero(partials[i]) {
                origin = origin.and(arguments[i].origin);
            }
        });
    }
    origin
}

/// Whether `x` is finite and not zero.
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_ordinary<T: Real>(x: T) -> bool {
    let magnitude = Into::<f64>::into(x.detach()).to_bits() << 1;
    magnitude.wrapping_sub(1) < (f64::INFINITY.to_bits() << 1) - 1
}

/// One test of the partials, in place of one per product, leaves the directions to the vectoriser.
#[cfg_attr(not(debug_assertions), inline(always))]
fn combine_floats<T: Real, const N: usize, const M: usize>(
    partials: [T; M],
    arguments: [Dual<T, N>; M],
    are_ordinary: bool,
) -> [T; N] {
    if are_ordinary {
        return combine(partials, arguments, <T as Mul>::mul);
    }
    // With no call and no further branch, this costs the common path no registers.
    std::hint::cold_path();
    combine(partials, arguments, |a, b| {
        if a.is_zero() | b.is_zero() {
            T::zero()
        } else {
            a * b
        }
    })
}

/// The chain rule in each direction.
#[cfg_attr(not(debug_assertions), inline(always))]
fn combine<T: Real, const N: usize, const M: usize>(
    partials: [T; M],
    arguments: [Dual<T, N>; M],
    times: impl Fn(T, T) -> T,
) -> [T; N] {
    let mut tangents = arguments[0].tangents;
    for direction in 0..N {
        tangents[direction] = times(partials[0], tangents[direction]);
        for i in 1..M {
            tangents[direction] += times(partials[i], arguments[i].tangents[direction]);
        }
    }
    tangents
}

impl<T: Real, const N: usize> Engine<Self> for Dual<T, N> {
    type Compound<K: Form> = K::Of<Self>;
    type Link<K: Form> = ([K::Of<T>; N], Origin);
    type List<'a> = std::convert::Infallible;
    const INTERLEAVES: bool = true;

    fn split<K: Form>(duals: Held<'_, K, Self>) -> Operand<'_, K, Self> {
        let (mut constant, mut origin) = (true, Origin::NONE);
        let value = K::map(&*duals, &mut |x: Self| {
            constant &= x.is_lifted();
            origin = origin.and(x.origin);
            x.value
        });
        let tangents =
            || from_fn(|direction| K::map(&*duals, &mut |x: Self| x.tangents[direction]));
        Operand {
            value: Held::owned(value),
            link: (!constant).then(|| (tangents(), origin)),
        }
    }

    fn assemble<K: Form>(operand: Operand<'_, K, Self>) -> At<K, Self> {
        let origin = operand
            .link
            .as_ref()
            .map(Self::origin_of_link::<K>)
            .unwrap_or_default();
        let mut duals = K::map(&*operand.value, &mut |x| {
            Self::constant(x).with_origin(origin)
        });
        for (direction, tangent) in operand.link.iter().flat_map(|link| &link.0).enumerate() {
            set_direction::<K, T, N>(&mut duals, direction, tangent);
        }
        retype(duals)
    }

    fn run<C: Call<Self>>(call: C) -> Result<At<C::Form, Self>, C::Error> {
        if call.is_constant() {
            let value = Held::owned(call.plain()?);
            return Ok(Self::assemble::<C::Form>(Operand { value, link: None }));
        }
        call.forward()
    }

    fn rrule_via_ad<K: Form, Y: Argument<Scalar = Self>>(
        f: impl Fn(At<K, Self>) -> Y,
        x: Of<K, T>,
    ) -> (Of<Y::Form, T>, Pullback<Of<Y::Form, T>, Of<K, T>>) {
        refuse_captures::<K, Y, T, N>(&f, &x);
        pullback_from_columns(&x, |dx| along::<K, Y, T, N>(&f, &x, dx))
    }

    fn frule_via_ad<K: Form, Y: Argument<Scalar = Self>>(
        f: impl Fn(At<K, Self>) -> Y,
        x: Of<K, T>,
        dx: &Of<K, T>,
    ) -> (Of<Y::Form, T>, Of<Y::Form, T>) {
        refuse_captures::<K, Y, T, N>(&f, &x);
        along::<K, Y, T, N>(&f, &x, dx)
    }
}

impl<T: Real, const N: usize> Forward for Dual<T, N> {
    fn seed<K: Form>(link: &Self::Link<K>, direction: usize) -> &K::Of<T> {
        &link.0[direction]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn origin_of_link<K: Form>(link: &Self::Link<K>) -> Origin {
        link.1
    }

    fn join<K: Form>(
        value: &K::Of<T>,
        origin: Origin,
        mut tangent: impl FnMut(usize) -> K::Of<T>,
    ) -> At<K, Self> {
        let mut duals = tangent::map(value, |x| Self::constant(x).with_origin(origin));
        for direction in 0..N {
            let tangent = tangent(direction);
            set_direction::<K, T, N>(&mut duals, direction, &tangent);
            K::recycle::<T>(tangent);
        }
        retype(duals)
    }
}

#[track_caller]
fn set_direction<K: Form, T: Real, const N: usize>(
    duals: &mut K::Of<Dual<T, N>>,
    direction: usize,
    tangent: &K::Of<T>,
) {
    let tangent = borrow::<K, T>(tangent);
    tangent::assert_same_shape::<K, Dual<T, N>, T>(
        "a value and its tangent",
        borrow::<K, _>(duals),
        tangent,
    );
    K::zip(duals, tangent, &mut |x: &mut Dual<T, N>, dx| {
        x.tangents[direction] = dx
    });
}

/// `f(x)`, and its derivative along `dx`.
#[track_caller]
fn along<K: Form, Y: Argument<Scalar = Dual<T, N>>, T: Real, const N: usize>(
    f: &impl Fn(At<K, Dual<T, N>>) -> Y,
    x: &Of<K, T>,
    dx: &Of<K, T>,
) -> (Of<Y::Form, T>, Of<Y::Form, T>) {
    let y = f(Dual::<T, N>::join::<K>(x, Origin::NONE, |_| dx.clone()));
    let Operand { value, link } = Y::operand::<Dual<T, N>>(&y);
    let value = Y::Form::copy::<T>(&*value);
    let dy = link.and_then(|(tangents, _)| tangents.into_iter().next());
    let dy = dy.unwrap_or_else(|| tangent::zero(&value));
    (value, dy)
}

/// A captured derivative would be mistaken for that of the closure's argument.
#[track_caller]
fn refuse_captures<K: Form, Y: Argument<Scalar = Dual<T, N>>, T: Real, const N: usize>(
    f: &impl Fn(At<K, Dual<T, N>>) -> Y,
    x: &Of<K, T>,
) {
    let y = f(retype(tangent::map(x, Dual::<T, N>::constant)));
    assert!(
        Y::operand::<Dual<T, N>>(&y).link.is_none(),
        "in forward mode a closure that a rule differentiates cannot capture a derivative: pass that value as an argument"
    );
}

impl<T: Real, const N: usize> Neg for Dual<T, N> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        apply_scalar_rule(functions::Neg, [self])
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident $OpAssign:ident $op_assign:ident),*) => {$(
        impl<T: Real, const N: usize> $Op for Dual<T, N> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $op(self, other: Self) -> Self {
                if const { T::DEPTH == 0 && N > 1 } && is::<functions::$Op, functions::Mul>() {
                    // A product is ordinary only if both factors are.
                    let y = self.value * other.value;
                    let (partials, arguments) = ([other.value, self.value], [self, other]);
                    return Self::new(y, combine_floats(partials, arguments, is_ordinary(y))).with_origin(origin_of(&partials, &arguments));
                }
                apply_scalar_rule(functions::$Op, [self, other])
            }
        }

        impl<T: Real, const N: usize> $Op<&Self> for Dual<T, N> {
            type Output = Self;

            #[inline]
            fn $op(self, other: &Self) -> Self {
                $Op::$op(self, *other)
            }
        }

        impl<T: Real<Base = P>, P: Primitive, const N: usize> $Op<P> for Dual<T, N> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $op(self, other: P) -> Self {
                let (y, [slope, _]) = linearize(functions::$Op, [self.value, promote_scalar::<P, T>(other)]);
                Self::linearized(y, [slope], [self])
            }
        }

        impl<T: Real, const N: usize> $Op<Dual<T, N>> for f64 {
            type Output = Dual<T, N>;

            #[inline]
            fn $op(self, other: Dual<T, N>) -> Dual<T, N> {
                let (y, [_, slope]) = linearize(functions::$Op, [T::from_constant(self), other.value]);
                Dual::linearized(y, [slope], [other])
            }
        }

        impl<T: Real, const N: usize, Other> $OpAssign<Other> for Dual<T, N>
        where
            Self: $Op<Other, Output = Self>,
        {
            #[inline]
            fn $op_assign(&mut self, other: Other) {
                *self = $Op::$op(*self, other);
            }
        }
    )*};
}
operators!(Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, Div div DivAssign div_assign, Rem rem RemAssign rem_assign);
