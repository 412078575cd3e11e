//! The scalars that fill SIMD registers: plain floats, and the dual numbers of a second derivative.

use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

use chainrules_math::{Lanes, Mask, Simd};

use chainrules_core::engine::{Level, PerScalar, SealedNumber as Sealed};
use chainrules_core::{Dual, Number, Primitive, Real, ScalarRule};

/// How a kind of scalar fills registers. The methods are those of [`Lanes`].
pub(crate) trait Packing {
    type Scalar: Real;
    type Lanes<S: Simd>: Number + 'static;

    fn splat<S: Simd>(simd: S, x: Self::Scalar) -> Self::Lanes<S>;
    fn load<S: Simd>(simd: S, source: &[Self::Scalar], start: usize) -> Self::Lanes<S>;
    fn store<S: Simd>(x: Self::Lanes<S>, target: &mut [Self::Scalar], start: usize);
    fn first<S: Simd>(x: Self::Lanes<S>, count: usize) -> Self::Lanes<S>;
    fn total<S: Simd>(x: Self::Lanes<S>) -> <Self::Scalar as Level>::Wide;
    /// constant · x + addend.
    fn scale_add<S: Simd>(
        constant: Lanes<S>,
        x: Self::Lanes<S>,
        addend: Self::Lanes<S>,
    ) -> Self::Lanes<S>;
    /// The absolute value of each component, so that a sum of these is NaN only if a term is.
    fn magnitudes<S: Simd>(x: Self::Lanes<S>) -> Self::Lanes<S>;
    /// Whether any component is NaN.
    fn has_nan(x: <Self::Scalar as Level>::Wide) -> bool;
}

/// The packing of the float `P`.
pub(crate) struct Floats<P>(PhantomData<P>);

/// The packing of `Dual<f64>`.
pub(crate) struct Duals;

impl<P: Primitive> Packing for Floats<P> {
    type Scalar = P;
    type Lanes<S: Simd> = Lanes<S>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn splat<S: Simd>(simd: S, x: P) -> Lanes<S> {
        Lanes::splat(simd, x.into())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load<S: Simd>(simd: S, source: &[P], start: usize) -> Lanes<S> {
        Lanes::load(simd, source, start)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store<S: Simd>(x: Lanes<S>, target: &mut [P], start: usize) {
        x.store(target, start);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first<S: Simd>(x: Lanes<S>, count: usize) -> Lanes<S> {
        x.first(count)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn total<S: Simd>(x: Lanes<S>) -> f64 {
        x.sum()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scale_add<S: Simd>(constant: Lanes<S>, x: Lanes<S>, addend: Lanes<S>) -> Lanes<S> {
        constant.mul_add(x, addend)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn magnitudes<S: Simd>(x: Lanes<S>) -> Lanes<S> {
        x.abs()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_nan(x: f64) -> bool {
        x.is_nan()
    }
}

/// A dual number in each lane: the values, and the tangents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DualLanes<S: Simd>(Lanes<S>, Lanes<S>);

impl<S: Simd> DualLanes<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(&self, lane: usize) -> Dual<f64> {
        Dual::new(self.0.as_slice()[lane], [self.1.as_slice()[lane]])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set(&mut self, lane: usize, x: Dual<f64>) {
        (self.0.as_mut_slice()[lane], self.1.as_mut_slice()[lane]) = (x.value(), x.tangents()[0]);
    }
}

impl Packing for Duals {
    type Scalar = Dual<f64>;
    type Lanes<S: Simd> = DualLanes<S>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn splat<S: Simd>(simd: S, x: Dual<f64>) -> DualLanes<S> {
        DualLanes(
            Lanes::splat(simd, x.value()),
            Lanes::splat(simd, x.tangents()[0]),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load<S: Simd>(simd: S, source: &[Dual<f64>], start: usize) -> DualLanes<S> {
        let mut x = Self::splat(simd, Dual::constant(0.0));
        if let Some(source) = source.get(start..start.wrapping_add(S::LANES)) {
            for lane in 0..S::LANES {
                x.set(lane, source[lane]);
            }
        } else {
            for lane in 0..S::LANES {
                x.set(lane, source[(start + lane).min(source.len() - 1)]);
            }
        }
        x
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store<S: Simd>(x: DualLanes<S>, target: &mut [Dual<f64>], start: usize) {
        for lane in 0..S::LANES {
            if let Some(target) = target.get_mut(start + lane) {
                *target = x.get(lane);
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first<S: Simd>(x: DualLanes<S>, count: usize) -> DualLanes<S> {
        DualLanes(x.0.first(count), x.1.first(count))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn total<S: Simd>(x: DualLanes<S>) -> Dual<f64> {
        Dual::new(x.0.sum(), [x.1.sum()])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scale_add<S: Simd>(
        constant: Lanes<S>,
        x: DualLanes<S>,
        addend: DualLanes<S>,
    ) -> DualLanes<S> {
        DualLanes(
            constant.mul_add(x.0, addend.0),
            constant.mul_add(x.1, addend.1),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn magnitudes<S: Simd>(x: DualLanes<S>) -> DualLanes<S> {
        DualLanes(x.0.abs(), x.1.abs())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_nan(x: Dual<f64>) -> bool {
        x.value().is_nan() || x.tangents()[0].is_nan()
    }
}

impl<S: Simd> Sealed for DualLanes<S> {}

impl<S: Simd> Number for DualLanes<S> {
    type Mask = Mask<S>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn constant(self, value: f64) -> Self {
        Self(self.0.constant(value), self.0.constant(0.0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply<const N: usize>(rule: impl ScalarRule<N>, x: [Self; N]) -> Self {
        let mut values = [x[0].0; N];
        for i in 1..N {
            values[i] = x[i].0;
        }
        let y = rule.lanes(values);
        let partials = rule.partials(values, y);
        let mut tangent = partials[0] * x[0].1;
        for i in 1..N {
            tangent = partials[i].mul_add(x[i].1, tangent);
        }
        Self(y, tangent)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn less(self, other: Self) -> Mask<S> {
        self.0.less(other.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn equal(self, other: Self) -> Mask<S> {
        self.0.equal(other.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(mask: Mask<S>, if_true: Self, if_false: Self) -> Self {
        Self(
            mask.select(if_true.0, if_false.0),
            mask.select(if_true.1, if_false.1),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn any(mask: Mask<S>) -> bool {
        mask.any()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn chain(self, other: Self) -> Self {
        self * other
    }

    fn per_scalar<R: PerScalar<N>, const N: usize>(mut x: [Self; N]) -> [Self; N] {
        for lane in 0..S::LANES {
            let partials = R::partials_at(x.map(|x| x.get(lane)));
            for i in 0..N {
                x[i].set(lane, partials[i]);
            }
        }
        x
    }
}

/// Each operator's tangent for y = a ∘ b, and then that for a constant b.
macro_rules! operators {
    ($($Op:ident $op:ident |$a:pat_param, $da:ident, $b:pat_param, $db:ident, $y:pat_param| $tangent:expr, $with_constant:expr;)*) => {$(
        impl<S: Simd> $Op for DualLanes<S> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $op(self, other: Self) -> Self {
                let y = self.0.$op(other.0);
                let (Self($a, $da), Self($b, $db), $y) = (self, other, y);
                Self(y, $tangent)
            }
        }

        impl<S: Simd> $Op<f64> for DualLanes<S> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $op(self, other: f64) -> Self {
                let ($da, $b) = (self.1, other);
                Self(self.0.$op(other), $with_constant)
            }
        }
    )*};
}

operators! {
    Add add |_, da, _, db, _| da + db, da;
    Sub sub |_, da, _, db, _| da - db, da;
    Mul mul |a, da, b, db, _| a.mul_add(db, da * b), da * b;
    Div div |_, da, b, db, y| (da - y * db) / b, da / b;
}

impl<S: Simd> Neg for DualLanes<S> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}
