//! The vector functions that the transport of a Dirichlet distribution is built from.

use chainrules_arrays::{Along, LaneMap, Whole};
use chainrules_core::engine::Extent;
use chainrules_core::toolkit::{Elements, write_elements, write_slice};
use chainrules_core::*;
use ndarray::{Array1, ArrayRef1, Axis, Ix0, Ix1};

use crate::requirement::require;

/// The scalars of `v` with those of `a` at one end, where a real `a` gets an imaginary 0 if it needs one.
fn pushed<V: Numeric<Dim = Ix1>, A: Numeric, T: Real>(
    v: &[T],
    a: &[T],
    at_front: bool,
) -> Of<V, T> {
    const {
        assert!(
            A::Domain::WIDTH <= V::Domain::WIDTH,
            "a real vector cannot take a complex element"
        )
    };
    let element = &[a[0], a.get(1).copied().unwrap_or_default()][..V::Domain::WIDTH];
    let all = if at_front { [element, v] } else { [v, element] }.concat();
    V::from_elements(&Extent::Axes(Ix1(all.len() / V::Domain::WIDTH)), all)
}

macro_rules! ends {
    ($($end:literal $at_front:literal: $push:ident $Push:ident, $drop:ident $Drop:ident;)*) => {$(
        #[doc = concat!("The real or complex vector `v`, with the number `a` added at its ", $end, ".")]
        #[track_caller]
        pub fn $push<V, A>(v: V, a: A) -> At<V::Form, Promoted<(V, A)>>
        where
            V: Argument<Form: Numeric<Dim = Ix1, Parts = Vector>, Scalar: Promote<A::Scalar>>,
            A: Argument<Form: Numeric<Dim = Ix0>>,
        {
            apply($Push, (v, a))
        }

        #[doc = concat!("The rule of [`", stringify!($push), "`].")]
        #[derive(Clone, Copy, Debug)]
        pub struct $Push;

        impl<T: Real, V, A> Rule2<V, A> for $Push
        where
            V: Differentiable<Scalar = T, Form: Numeric<Dim = Ix1, Parts = Vector>>,
            A: Differentiable<Scalar = T, Form: Numeric<Dim = Ix0>>,
        {
            type Output = Tangent<V>;
            type Error = Infallible;

            __moves_elements!(Rule2(v: V, a: A));

            both_modes! {
                fn(self, v: V, a: A) {
                    let y = pushed::<V::Form, A::Form, T>(&V::Form::elements(&v), &A::Form::elements(&a), $at_front);
                }
                value: y,
                push: |dv, da| {
                    let dv = dv.map_or_else(|| vec![T::zero(); V::Form::len::<T>(&v)], tangent::flatten);
                    pushed::<V::Form, A::Form, T>(&dv, &da.map_or(vec![T::zero()], tangent::flatten), $at_front)
                },
                pull: |dy, dv, da| {
                    let (dy, width) = (Elements::<T>::of::<V::Form>(dy), <V::Form as Arranged>::Domain::WIDTH);
                    let (of_v, of_a) = if $at_front { (width, 0) } else { (0, dy.len() - width) };
                    write_elements(dv, |dv, add| write_slice(dv, add, &dy[of_v..][..dv.len()]));
                    write_elements(da, |da, add| write_slice(da, add, &dy[of_a..][..da.len()]));
                },
            }
        }

        #[doc = concat!("`v` without the element at its ", $end, ". An empty vector stays empty.")]
        #[track_caller]
        pub fn $drop<V: Argument<Form = Vector>>(v: V) -> At<Vector, V::Scalar> {
            apply($Drop, (v,))
        }

        #[doc = concat!("The rule of [`", stringify!($drop), "`].")]
        #[derive(Clone, Copy, Debug)]
        pub struct $Drop;

        impl<T: Real> Rule1<Array1<T>> for $Drop {
            type Output = Array1<T>;
            type Error = Infallible;

            __moves_elements!(Rule1(v: Array1<T>));

            fn rrule(self, v: Input<Array1<T>>) -> Result<(Array1<T>, impl Pullback1<Array1<T>, Array1<T>>), Infallible> {
                Ok((dropped(&v, $at_front), |dy: &Array1<T>, dv: Sink<Array1<T>>| {
                    dv.add_with(|dv| dv.iter_mut().skip($at_front.into()).zip(dy).for_each(|(dv, &dy)| *dv += dy));
                }))
            }

            fn frule(self, v: Input<Array1<T>>) -> Result<(Array1<T>, impl Pushforward1<Array1<T>, Array1<T>>), Infallible> {
                linear(v, |v| dropped(v, $at_front))
            }
        }
    )*};
}

ends! {
    "front" true: push_front PushFront, drop_front DropFront;
    "back" false: push_back PushBack, drop_back DropBack;
}

fn dropped<T: Real>(v: &ArrayRef1<T>, at_front: bool) -> Array1<T> {
    v.iter()
        .copied()
        .skip(at_front.into())
        .take(v.len().saturating_sub(1))
        .collect()
}

/// The running products of numbers that are not negative: yᵢ = exp Σ_{j ≤ i} ln xⱼ. The gradient is right at a
/// zero, and where the product underflows.
///
/// # Errors
/// If an element is negative or NaN.
#[track_caller]
pub fn exp_cumsum_log<A: Argument<Form = Vector>>(x: A) -> Result<At<Vector, A::Scalar>, Error> {
    try_apply(ExpCumsumLog, (x,))
}

/// The rule of [`exp_cumsum_log`], which is that of the running product.
#[derive(Clone, Copy, Debug)]
pub struct ExpCumsumLog;

const RUNNING_PRODUCT: Along<Whole> = Along(LaneMap::Cumprod, Whole);

fn check_signs<T: Real>(x: &ArrayRef1<T>) -> Result<(), Error> {
    for &x in x {
        let holds = x >= T::zero();
        require(holds, "exp_cumsum_log", "x", x.plain(), "at least 0")?;
    }
    Ok(())
}

impl<T: Real> Rule1<Array1<T>> for ExpCumsumLog {
    type Output = Array1<T>;
    type Error = Error;

    fn replay(&self) -> Option<Replay<(Array1<T>,)>> {
        Some(Replay::new(*self))
    }

    fn rrule(
        self,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pullback1<Array1<T>, Array1<T>>), Error> {
        check_signs(&x)?;
        Ok(RUNNING_PRODUCT.rrule(x)?)
    }

    fn frule(
        self,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pushforward1<Array1<T>, Array1<T>>), Error> {
        check_signs(&x)?;
        Ok(RUNNING_PRODUCT.frule(x)?)
    }
}

/// The running sums from the back: yᵢ = Σ_{j ≥ i} xⱼ.
#[track_caller]
pub fn rev_cumsum<A: Argument<Form = Vector>>(x: A) -> At<Vector, A::Scalar> {
    apply(RevCumsum, (x,))
}

/// The rule of [`rev_cumsum`].
#[derive(Clone, Copy, Debug)]
pub struct RevCumsum;

impl<T: Real> Rule1<Array1<T>> for RevCumsum {
    type Output = Array1<T>;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<(Array1<T>,)>> {
        Some(Replay::new(*self))
    }

    fn rrule(
        self,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pullback1<Array1<T>, Array1<T>>), Infallible> {
        Ok((from_the_back(&x), |dy: &Array1<T>, dx: Sink<Array1<T>>| {
            dx.add(Thunk(|| from_the_front(dy)))
        }))
    }

    fn frule(
        self,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pushforward1<Array1<T>, Array1<T>>), Infallible> {
        linear(x, from_the_back)
    }
}

fn from_the_front<T: Real>(x: &ArrayRef1<T>) -> Array1<T> {
    let mut sum = T::zero().widen();
    Vector::map(x, &mut |x: T| {
        sum += x.widen();
        T::narrow(sum)
    })
}

fn from_the_back<T: Real>(x: &ArrayRef1<T>) -> Array1<T> {
    let mut reversed = x.view();
    reversed.invert_axis(Axis(0));
    let mut y = from_the_front(&reversed);
    Vector::elements_mut(&mut y).reverse();
    y
}
