//! Forms that elementwise rules work on.

use chainrules_math::slices::all_within;
use ndarray::{Array, ArrayRef, DimMax, Dimension, Ix0, Ix1};
use num_complex::Complex;

use crate::engine::{Extent, pool, retype_slice};
use crate::{Dense, Error, Form, Grid, Point, Real};

/// The form of a number or of an arrangement of numbers, wherever they are stored.
#[diagnostic::on_unimplemented(
    message = "there is no elementwise rule for a value of form `{Self}`",
    note = "elementwise operations take scalars and arrays: read a struct's fields first"
)]
pub trait Arranged: Form {
    /// [`Reals`], [`Complexes`], or the reals of a device.
    type Domain: Domain;

    /// The ndarray dimension of the arrangement.
    type Dim: Dimension + 'static;

    /// Whether it has members with shapes of their own, which broadcast member by member.
    #[doc(hidden)]
    const IS_RECURSIVE: bool = false;

    /// The shape, seen as one array.
    #[doc(hidden)]
    #[track_caller]
    fn dim<T: Real>(x: &Self::Ref<T>) -> Self::Dim;

    /// The first scalar that is NaN or not between `low` and `high`.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first_outside<T: Real>(x: &Self::Ref<T>, low: f64, high: f64) -> Option<f64> {
        #[inline(never)]
        fn among<T: Real>(x: &[T], low: f64, high: f64) -> Option<f64> {
            if const { T::DEPTH == 0 } && all_within::<T::Base>(retype_slice(x), low, high) {
                return None;
            }
            x.iter()
                .map(|x| x.plain())
                .find(|x| !(low..=high).contains(x))
        }
        let elements = Self::elements::<T>(x);
        if const { Self::IS_SCALAR } {
            Some(elements[0].plain()).filter(|x| !(low..=high).contains(x))
        } else {
            among(&elements, low, high)
        }
    }
}

/// The form of a real or complex number, or of an arrangement of such numbers on the host.
#[diagnostic::on_unimplemented(
    message = "this operation has no rule for a value of form `{Self}`",
    note = "it takes scalars and arrays on the host: read a struct's fields first"
)]
pub trait Numeric: Arranged {
    /// The form of the real parts.
    type Parts: Container<Dim = Self::Dim>;

    /// `dim`, with an error for a ragged value in place of the panic.
    #[doc(hidden)]
    fn try_dim<T: Real>(x: &Self::Ref<T>) -> Result<Self::Dim, Error> {
        Ok(Self::dim::<T>(x))
    }

    /// The inverse of `Form::elements`, in which a complex number is two scalars.
    #[doc(hidden)]
    fn from_elements<T: Real>(extent: &Extent<Self::Dim>, elements: Vec<T>) -> Self::Of<T>;

    /// A value whose scalars are arbitrary, for the caller to overwrite.
    #[doc(hidden)]
    fn blank<T: Real>(extent: &Extent<Self::Dim>) -> Self::Of<T> {
        Self::from_elements(
            extent,
            pool::take(extent.size() * Self::Domain::WIDTH, T::zero()),
        )
    }
}

/// The form of a real number, or of an arrangement of real numbers.
#[diagnostic::on_unimplemented(
    message = "this operation has no rule for a value of form `{Self}`",
    note = "it takes real scalars and arrays on the host: read a struct's fields first"
)]
pub trait Container:
    Numeric<Domain = Reals, Parts = Self> + Join<Point, Output = Self> + Join<Self, Output = Self>
{
    /// The same arrangement of complex numbers.
    type Complex: Numeric<Domain = Complexes, Dim = Self::Dim>;

    /// [`Point`] for a scalar and otherwise a vector, so that all ranks share their kernels.
    #[doc(hidden)]
    type Flat: Container;
}

/// The form that results from broadcasting two containers together.
#[diagnostic::on_unimplemented(
    message = "the forms `{Self}` and `{Other}` do not broadcast together"
)]
pub trait Join<Other>: Arranged {
    /// The one of higher rank.
    type Output: Container;
}

/// The kind of number in an [`Arranged`] form.
pub trait Domain: 'static {
    /// The smallest domain that holds both.
    type Or<Other: Domain>: Domain;

    /// The arrangement `K` of numbers of this domain.
    type Of<K: Container>: Numeric<Dim = K::Dim>;

    /// The scalars in one number.
    #[doc(hidden)]
    const WIDTH: usize;
}

/// The [`Domain`] of real numbers.
#[derive(Clone, Copy, Debug)]
pub struct Reals;

/// The [`Domain`] of complex numbers.
#[derive(Clone, Copy, Debug)]
pub struct Complexes;

impl Domain for Reals {
    type Or<Other: Domain> = Other;
    type Of<K: Container> = K;
    const WIDTH: usize = 1;
}

impl Domain for Complexes {
    type Or<Other: Domain> = Self;
    type Of<K: Container> = K::Complex;
    const WIDTH: usize = 2;
}

impl Arranged for Point {
    type Domain = Reals;
    type Dim = Ix0;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim<T: Real>(_: &T) -> Ix0 {
        Ix0()
    }
}

impl Numeric for Point {
    type Parts = Self;

    fn from_elements<T: Real>(_: &Extent<Ix0>, elements: Vec<T>) -> T {
        let only = elements[0];
        pool::give(elements);
        only
    }
}

impl Container for Point {
    type Complex = Complex<Self>;
    type Flat = Self;
}

impl<D: Dimension + 'static> Arranged for Dense<D> {
    type Domain = Reals;
    type Dim = D;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim<T: Real>(x: &ArrayRef<T, D>) -> D {
        x.raw_dim()
    }
}

impl<D: Dimension + 'static> Numeric for Dense<D> {
    type Parts = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_elements<T: Real>(extent: &Extent<D>, elements: Vec<T>) -> Array<T, D> {
        pool::into_array(extent.dim(), elements)
    }
}

impl<D: Dimension + 'static> Container for Dense<D> {
    type Complex = Grid<Complex<Point>, D>;
    type Flat = Dense<Ix1>;
}

impl<K: Container> Join<K> for Point {
    type Output = K;
}

impl<D: Dimension + 'static> Join<Point> for Dense<D> {
    type Output = Self;
}

impl<D: Dimension + DimMax<E> + 'static, E: Dimension + 'static> Join<Dense<E>> for Dense<D> {
    type Output = Dense<<D as DimMax<E>>::Output>;
}

/// A list or tuple of scalars acts as a vector.
macro_rules! list {
    ([$($generics:tt)*] $List:ty, |$elements:ident| $list:expr) => {
        impl<$($generics)*> Arranged for $List {
            type Domain = Reals;
            type Dim = Ix1;

            fn dim<T: Real>(x: &Self::Of<T>) -> Ix1 {
                Ix1(<Self as Form>::len::<T>(x))
            }
        }

        impl<$($generics)*> Numeric for $List {
            type Parts = Self;

            fn from_elements<T: Real>(_: &Extent<Ix1>, $elements: Vec<T>) -> Self::Of<T> {
                $list
            }
        }

        impl<$($generics)*> Container for $List {
            type Complex = Grid<Complex<Point>, Ix1>;
            type Flat = Dense<Ix1>;
        }

        impl<$($generics)*> Join<Point> for $List {
            type Output = Self;
        }

        impl<$($generics)*> Join<Self> for $List {
            type Output = Self;
        }

        impl<D: Dimension + 'static, $($generics)*> Join<Dense<D>> for $List where Ix1: DimMax<D> {
            type Output = Dense<<Ix1 as DimMax<D>>::Output>;
        }

        impl<D: Dimension + DimMax<Ix1> + 'static, $($generics)*> Join<$List> for Dense<D> {
            type Output = Dense<<D as DimMax<Ix1>>::Output>;
        }
    };
}
list!([] Vec<Point>, |elements| elements);
list!([const N: usize] [Point; N], |elements| std::array::from_fn(|i| elements[i]));

macro_rules! tuple {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        list!([] ($(crate::__repeat!($A Point),)*), |elements| ($(elements[$i],)*));
    };
}
crate::__for_each_arity!(tuple);
