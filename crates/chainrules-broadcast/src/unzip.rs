//! A collection of tuples as a tuple of collections.

use chainrules_core::engine::pool::into_array;
use chainrules_core::*;
use ndarray::{Array, Dimension};

/// One collection per member of the tuples in an array, a `Vec` or a tuple.
///
/// ```
/// use chainrules_broadcast::unzip;
/// use ndarray::array;
///
/// assert_eq!(unzip(array![(1.0, "a"), (2.0, "b")]), (array![1.0, 2.0], array!["a", "b"]));
/// assert_eq!(unzip(((1, 2), (3, 4), (5, 6))), ((1, 3, 5), (2, 4, 6)));
/// ```
///
/// Tuples of different lengths do not compile:
///
/// ```compile_fail,E0277
/// chainrules_broadcast::unzip(((1, 2), (3, 4, 5)));
/// ```
#[track_caller]
pub fn unzip<X: Tuples>(tuples: X) -> X::Unzipped {
    X::unzip(tuples)
}

/// An array, `Vec` or tuple of tuples of one type, with up to six members each, plain or tracked.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a collection of tuples of one type")]
pub trait Tuples {
    /// A tuple of collections.
    type Unzipped;

    #[doc(hidden)]
    #[track_caller]
    fn unzip(this: Self) -> Self::Unzipped;
}

/// Plain [`Tuples`], which can be put together again.
pub trait Zip: Tuples {
    /// The collections have one shape.
    fn zip(unzipped: Self::Unzipped) -> Self;
}

/// The rule of [`unzip`].
#[derive(Clone, Copy, Debug)]
pub struct Unzip;

impl<T: Real, X, Y> Rule1<X> for Unzip
where
    X: Differentiable<Scalar = T, Form: Form<Of<T> = X>> + Zip<Unzipped = Y>,
    Y: Differentiable<Scalar = T, Form: Form<Of<T> = Y>>,
{
    type Output = Y;
    type Error = Infallible;

    both_modes! {
        fn(self, x: X) {}
        linear: |x| unzip(X::Form::copy::<T>(x)),
        pull: |dy, dx| dx.add_value(X::zip(dy.to_tangent())),
    }
}

/// `$x.i.j` at the position (j, i).
macro_rules! transposed {
    ($x:ident [$($j:tt)*] $is:tt) => { ($(transposed!(@ $x $j $is),)*) };
    (@ $x:ident $j:tt [$($i:tt)*]) => { ($($x.$i.$j,)*) };
}

/// `$Member` once per row.
macro_rules! per_row {
    ([$($row:tt)*] $Member:ty) => { ($(__repeat!($row $Member),)*) };
}

macro_rules! tuples {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $_da:ident $i:tt),*) => {
        impl<$($A),*> Tuples for Vec<($($A,)*)> {
            type Unzipped = ($(Vec<$A>,)*);

            fn unzip(this: Self) -> Self::Unzipped {
                this.into_iter().collect()
            }
        }

        impl<$($A),*> Zip for Vec<($($A,)*)> {
            fn zip(unzipped: Self::Unzipped) -> Self {
                $(let mut $a = unzipped.$i.into_iter();)*
                std::iter::from_fn(|| Some(($($a.next()?,)*))).collect()
            }
        }

        impl<$($A: 'static,)* Dim: Dimension + 'static> Tuples for Array<($($A,)*), Dim> {
            type Unzipped = ($(Array<$A, Dim>,)*);

            fn unzip(this: Self) -> Self::Unzipped {
                let dim = this.raw_dim();
                let lists: ($(Vec<$A>,)*) = this.into_iter().collect();
                ($(into_array(dim.clone(), lists.$i),)*)
            }
        }

        impl<$($A: 'static,)* Dim: Dimension + 'static> Zip for Array<($($A,)*), Dim> {
            fn zip(unzipped: Self::Unzipped) -> Self {
                into_array(unzipped.0.raw_dim(), Zip::zip(($(Vec::from_iter(unzipped.$i),)*)))
            }
        }

        tuples!(@each [$($A $i),*] [0] [0 1] [0 1 2] [0 1 2 3] [0 1 2 3 4] [0 1 2 3 4 5]);
    };
    (@each $members:tt $($rows:tt)*) => {
        $(tuples!(@rows $members $rows);)*
    };
    (@rows [$($A:ident $i:tt),*] $rows:tt) => {
        impl<$($A),*> Tuples for per_row!($rows ($($A,)*)) {
            type Unzipped = ($(per_row!($rows $A),)*);

            fn unzip(this: Self) -> Self::Unzipped {
                transposed!(this [$($i)*] $rows)
            }
        }

        impl<$($A),*> Zip for per_row!($rows ($($A,)*)) {
            fn zip(unzipped: Self::Unzipped) -> Self {
                transposed!(unzipped $rows [$($i)*])
            }
        }
    };
}
__for_each_arity!(tuples);
