//! What makes the containers differentiable values and operands of the core's elementwise rules.

use chainrules_core::engine::elements::read_flat;
use chainrules_core::engine::{ArrayVisitor, Extent, borrow, pool};
use chainrules_core::*;
use ndarray::{DimMax, Dimension, Ix1};

use crate::diff_eq_array::Trajectory;
use crate::{ArrayPartition, DiffEqArray, VectorOfArray};

/// Makes a form of a wrapper that has its scalars in the field `$field`, of form `$Inner`. `$wrap` builds
/// a wrapper that is like `$like` around `$inner`.
macro_rules! wrapper_form {
    (@rebuild $field:tt: $Inner:ty, |$like:pat_param, $inner:ident| $wrap:expr; $($method:ident)*) => {$(
        fn $method<T: Real>(x: &Self::Of<T>) -> Self::Of<T> {
            let ($like, $inner) = (x, <$Inner>::$method::<T>(borrow::<$Inner, T>(&x.$field)));
            $wrap
        }
    )*};
    ($Form:ty, $Of:ty, $field:tt: $Inner:ty, |$like:pat_param, $inner:ident| $wrap:expr) => {
        impl<K: Form> Form for $Form {
            type Of<T: Real> = $Of;
            type At<S: Real> = S::Compound<Self>;
            const IS_ON_HOST: bool = K::IS_ON_HOST;
            __borrowed_whole!();

            fn len<T: Real>(x: &Self::Of<T>) -> usize {
                <$Inner as Form>::len::<T>(borrow::<$Inner, T>(&x.$field))
            }

            fn shape<T: Real>(x: &Self::Of<T>) -> Shape {
                <$Inner>::shape::<T>(borrow::<$Inner, T>(&x.$field))
            }

            fn same_shape<T: Real, U: Real>(x: &Self::Of<T>, y: &Self::Of<U>) -> bool {
                <$Inner>::same_shape::<T, U>(
                    borrow::<$Inner, T>(&x.$field),
                    borrow::<$Inner, U>(&y.$field),
                )
            }

            fn runs<'a, T: Real>(x: &'a Self::Of<T>, f: &mut impl FnMut(&'a [T])) {
                <$Inner>::runs(borrow::<$Inner, T>(&x.$field), f);
            }

            fn runs_mut<'a, T: Real>(x: &'a mut Self::Of<T>, f: &mut impl FnMut(&'a mut [T])) {
                <$Inner>::runs_mut(&mut x.$field, f);
            }

            fn map<T: Real, U: Real>(x: &Self::Of<T>, f: &mut impl FnMut(T) -> U) -> Self::Of<U> {
                let ($like, $inner) = (x, <$Inner as Form>::map(borrow::<$Inner, T>(&x.$field), f));
                $wrap
            }

            wrapper_form!(@rebuild $field: $Inner, |$like, $inner| $wrap; copy blank_like zeros_like);

            fn zip<T: Real, U: Real>(
                x: &mut Self::Of<T>,
                y: &Self::Of<U>,
                f: &mut impl FnMut(&mut T, U),
            ) {
                <$Inner as Form>::zip(&mut x.$field, borrow::<$Inner, U>(&y.$field), f);
            }

            fn for_each_array<T: Real>(x: &mut Self::Of<T>, visitor: &mut impl ArrayVisitor) {
                <$Inner>::for_each_array::<T>(&mut x.$field, visitor);
            }

            fn recycle<T: Real>(x: Self::Of<T>) {
                <$Inner as Form>::recycle::<T>(x.$field);
            }
        }
    };
}
wrapper_form!(VectorOfArray<K>, VectorOfArray<K::Of<T>>, members: Vec<K>, |_, members| VectorOfArray { members });
wrapper_form!(ArrayPartition<K>, ArrayPartition<K::Of<T>>, parts: K, |_, parts| ArrayPartition { parts });
wrapper_form!(Trajectory<K>, DiffEqArray<K::Of<T>>, numbers: (Vec<K>, Vector, Option<Vector>), |like, numbers| DiffEqArray {
    numbers,
    notes: like.notes.clone()
});

/// Makes the wrapper itself differentiable.
macro_rules! wrapper_value {
    ($Wrapper:ident of $Form:ident, $field:tt $(, $other:ident)?) => {
        impl<V: Differentiable> Differentiable for $Wrapper<V> {
            type Scalar = V::Scalar;
            type Form = $Form<V::Form>;
            type With<S: Real> = $Wrapper<V::With<S>>;

            fn to_tangent(&self) -> Tangent<Self> {
                $Wrapper { $field: self.$field.to_tangent() $(, $other: self.$other.clone())? }
            }

            fn into_tangent(self) -> Tangent<Self> {
                $Wrapper { $field: self.$field.into_tangent() $(, $other: self.$other)? }
            }

            fn update(&mut self, tangent: &Tangent<Self>, update: engine::Update<V::Scalar>) {
                self.$field.update(&tangent.$field, update);
            }
        }

        impl<V: Differentiable> Argument for $Wrapper<V> {
            __plain_argument!(Self);
        }

        impl<V: Differentiable> Argument for &$Wrapper<V> {
            __plain_argument!($Wrapper<V>);
        }

        impl<V: Differentiable> Cotangent<Self> for $Wrapper<V> {
            fn add_to(self, sink: Sink<Self>) {
                sink.add_value(self.into_tangent());
            }
        }
    };
}
wrapper_value!(VectorOfArray of VectorOfArray, members);
wrapper_value!(ArrayPartition of ArrayPartition, parts);
wrapper_value!(DiffEqArray of Trajectory, numbers, notes);

chainrules_broadcast::__operators!([V: Differentiable] VectorOfArray<V>, V::Scalar);
chainrules_broadcast::__operators!([V: Differentiable] ArrayPartition<V>, V::Scalar);

fn members(extent: &Extent<impl Dimension>) -> &[Shape] {
    match extent {
        Extent::Nested(shape) if let Shape::Parts(members) = &**shape => members,
        _ => unreachable!("a recursive array has members"),
    }
}

fn blank_member<K: Numeric, T: Real>(shape: &Shape) -> Of<K, T> {
    let axes = |axes: &[usize]| {
        let mut dim = K::Dim::zeros(axes.len());
        dim.slice_mut().copy_from_slice(axes);
        Extent::Axes(dim)
    };
    K::blank(&match shape {
        _ if K::IS_RECURSIVE => Extent::Nested(Box::new(shape.clone())),
        Shape::Axes(dim) => axes(dim.slice()),
        list => axes(&[list.size()]),
    })
}

/// The items of `Numeric` that follow from `blank`.
macro_rules! recursive {
    () => {
        fn from_elements<T: Real>(extent: &Extent<Self::Dim>, elements: Vec<T>) -> Self::Of<T> {
            let mut value = Self::blank::<T>(extent);
            read_flat::<Self, T>(&mut value, &elements);
            pool::give(elements);
            value
        }
    };
}

/// The shape of members as one array.
///
/// # Errors
/// If they are ragged.
pub(crate) fn stacked_dim<K: Numeric, T: Real>(
    members: &[Of<K, T>],
) -> Result<<K::Dim as Dimension>::Larger, Error> {
    let dim_of = |member| K::try_dim::<T>(borrow::<K, T>(member));
    let first = members
        .first()
        .map_or_else(|| Ok(K::Dim::zeros(K::Dim::NDIM.unwrap_or(0))), dim_of)?;
    for (member, value) in members.iter().enumerate().skip(1) {
        let dim = dim_of(value)?;
        if dim != first {
            return Err(Error::Ragged {
                member,
                shape: Box::new(dim.slice().into()),
                first: Box::new(first.slice().into()),
            });
        }
    }
    let mut dim = first.insert_axis(ndarray::Axis(0));
    dim[0] = members.len();
    Ok(dim)
}

impl<K: Numeric> Arranged for VectorOfArray<K> {
    type Domain = K::Domain;
    type Dim = <K::Dim as Dimension>::Larger;
    const IS_RECURSIVE: bool = true;

    fn dim<T: Real>(x: &Self::Of<T>) -> Self::Dim {
        match Self::try_dim::<T>(x) {
            Ok(dim) => dim,
            Err(error) => panic!("{error}"),
        }
    }
}

impl<K: Numeric> Numeric for VectorOfArray<K> {
    type Parts = VectorOfArray<K::Parts>;
    recursive!();

    fn try_dim<T: Real>(x: &Self::Of<T>) -> Result<Self::Dim, Error> {
        stacked_dim::<K, T>(&x.members)
    }

    fn blank<T: Real>(extent: &Extent<Self::Dim>) -> Self::Of<T> {
        members(extent).iter().map(blank_member::<K, T>).collect()
    }
}

impl<K: Container> Container for VectorOfArray<K> {
    type Complex = VectorOfArray<K::Complex>;
    type Flat = Vector;
}

/// The form of a tuple of parts, which are all real or all complex.
#[diagnostic::on_unimplemented(
    message = "the parts `{Self}` are not a tuple of arrays that are all real or all complex"
)]
pub trait Parts: Form {
    type Domain: Domain;
    type Real: RealParts;

    fn blank<T: Real>(shapes: &[Shape]) -> Of<Self, T>;
}

/// The form of a tuple of real parts.
pub trait RealParts: Parts<Domain = Reals, Real = Self> {
    type Complex: Parts<Domain = Complexes>;
}

macro_rules! parts {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($K:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        impl<Numbers: Domain, $($K: Numeric<Domain = Numbers>),*> Parts for ($($K,)*) {
            type Domain = Numbers;
            type Real = ($($K::Parts,)*);

            fn blank<T: Real>(shapes: &[Shape]) -> Of<Self, T> {
                ($(blank_member::<$K, T>(&shapes[$i]),)*)
            }
        }

        impl<$($K: Container),*> RealParts for ($($K,)*) {
            type Complex = ($($K::Complex,)*);
        }
    };
}
__for_each_arity!(parts);

impl<P: Parts> Arranged for ArrayPartition<P> {
    type Domain = P::Domain;
    type Dim = Ix1;
    const IS_RECURSIVE: bool = true;

    fn dim<T: Real>(x: &Self::Of<T>) -> Ix1 {
        Ix1(Self::len::<T>(x) / P::Domain::WIDTH)
    }
}

impl<P: Parts> Numeric for ArrayPartition<P> {
    type Parts = ArrayPartition<P::Real>;
    recursive!();

    fn blank<T: Real>(extent: &Extent<Ix1>) -> Self::Of<T> {
        ArrayPartition {
            parts: P::blank::<T>(members(extent)),
        }
    }
}

impl<P: RealParts> Container for ArrayPartition<P> {
    type Complex = ArrayPartition<P::Complex>;
    type Flat = Vector;
}

/// The array that two operands give when both are seen as dense.
type Densified<K, L> = Dense<<<K as Arranged>::Dim as DimMax<<L as Arranged>::Dim>>::Output>;

impl<K: Container> Join<Point> for VectorOfArray<K> {
    type Output = Self;
}

impl<K: Container + Join<L>, L> Join<VectorOfArray<L>> for VectorOfArray<K> {
    type Output = VectorOfArray<<K as Join<L>>::Output>;
}

impl<P: RealParts> Join<Point> for ArrayPartition<P> {
    type Output = Self;
}

impl<P: RealParts> Join<Self> for ArrayPartition<P> {
    type Output = Self;
}

macro_rules! densify {
    ($([$($generics:tt)*] $K:ty, $L:ty;)*) => {$(
        densify!(@ [$($generics)*] $K, $L);
        densify!(@ [$($generics)*] $L, $K);
    )*};
    (@ [$($generics:tt)*] $K:ty, $L:ty) => {
        impl<$($generics)*> Join<$L> for $K
        where
            <$K as Arranged>::Dim: DimMax<<$L as Arranged>::Dim>,
        {
            type Output = Densified<$K, $L>;
        }
    };
}
densify! {
    [K: Container, D: Dimension + 'static] VectorOfArray<K>, Dense<D>;
    [P: RealParts, D: Dimension + 'static] ArrayPartition<P>, Dense<D>;
    [K: Container, P: RealParts] VectorOfArray<K>, ArrayPartition<P>;
}
