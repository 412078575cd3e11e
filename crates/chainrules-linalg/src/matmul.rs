//! Products of vectors, matrices and stacks of matrices.

use chainrules_broadcast::complex::{complex, im, re};
use chainrules_broadcast::elementwise;
use chainrules_core::engine::{Extent, KnownReal, known_form};
use chainrules_core::toolkit::{Buffer, Elements, checked_size, write_elements};
use chainrules_core::*;
use ndarray::{Array, ArrayRef, ArrayView2, ArrayView3, Axis, Dimension, Ix0, Ix1, Ix2, Ix3};

use crate::gemm::multiply;
use crate::unrolled::{self, Described, Description};

/// The matrix product, as a method of plain and tracked arrays alike, real or complex.
pub trait Matmul: Argument + Sized {
    /// The product as NumPy's `@` forms it. A vector is a row on the left and a column on the right, and
    /// two vectors give a scalar. An array of rank 3 is a stack of matrices, and a single matrix or a stack
    /// of one multiplies each member of the other.
    ///
    /// Products keep IEEE arithmetic in the value and the gradient, so 0 · ∞ is NaN here.
    ///
    /// # Panics
    /// If the inner lengths differ, or the stacks' heights do.
    #[inline]
    #[track_caller]
    fn matmul<'a, B, K: Form, S: Real>(&'a self, other: B) -> At<K, S>
    where
        (ByRef<'a, Self>, B): Factors<Form = K, Scalar = S>,
    {
        (ByRef(self), other).product()
    }
}

impl<A: Argument<Form: Numeric<Parts = Dense<D>>>, D> Matmul for A {}

/// Two arrays that have a matrix product.
#[diagnostic::on_unimplemented(
    message = "`matmul` takes two arrays of rank 1, 2 or 3, not `{Self}`"
)]
pub trait Factors: Arguments {
    /// The form of the product.
    type Form: Form;

    #[doc(hidden)]
    #[track_caller]
    fn product(self) -> At<Self::Form, Self::Scalar>;
}

type DomainOf<A> = <<A as Argument>::Form as Arranged>::Domain;

impl<A, B, D: Multiplies<E>, E: Dimension + 'static> Factors for (A, B)
where
    A: Argument<Form: Numeric<Parts = Dense<D>>, Scalar: Promote<B::Scalar>>,
    B: Argument<Form: Numeric<Parts = Dense<E>>>,
{
    type Form = <<DomainOf<A> as Domain>::Or<DomainOf<B>> as Domain>::Of<D::Product>;

    #[inline]
    fn product(self) -> At<Self::Form, Self::Scalar> {
        let (a, b) = self;
        if const { DomainOf::<A>::WIDTH * DomainOf::<B>::WIDTH == 1 } {
            return known_form::<Self::Form, _>(apply(MatrixProduct, (KnownReal(a), KnownReal(b))));
        }
        let (a, b) = ([re(ByRef(&a)), im(a)], [re(ByRef(&b)), im(b)]);
        let term = |i: usize, j: usize| apply(MatrixProduct, (ByRef(&a[i]), ByRef(&b[j])));
        let first = apply(MatrixProduct, (ByRef(&a[0]), ByRef(&b[0])));
        known_form::<Self::Form, _>(match (DomainOf::<A>::WIDTH, DomainOf::<B>::WIDTH) {
            (1, _) => complex(first, term(0, 1)),
            (_, 1) => complex(first, term(1, 0)),
            _ => complex(
                elementwise(functions::Sub, (first, term(1, 1))),
                elementwise(functions::Add, (term(0, 1), term(1, 0))),
            ),
        })
    }
}

/// The rule of [`Matmul::matmul`] for real factors.
#[derive(Clone, Copy, Debug)]
pub struct MatrixProduct;

/// The dimension of a left factor that can multiply a right factor of dimension `Right`.
#[diagnostic::on_unimplemented(
    message = "`matmul` takes arrays of rank 1, 2 or 3, not `{Self}` and `{Right}`"
)]
pub trait Multiplies<Right>: Dimension + 'static {
    /// The form of the product.
    type Product: Container;

    #[doc(hidden)]
    fn product_dim(height: usize, rows: usize, columns: usize) -> <Self::Product as Arranged>::Dim;
}

macro_rules! multiplies {
    ($($Left:ident $Right:ident $Product:ty, |$height:pat_param, $rows:pat_param, $columns:pat_param| $dim:expr;)*) => {$(
        impl Multiplies<$Right> for $Left {
            type Product = $Product;

            #[inline]
            fn product_dim($height: usize, $rows: usize, $columns: usize) -> <$Product as Arranged>::Dim {
                $dim
            }
        }
    )*};
}
multiplies! {
    Ix1 Ix1 Point, |_, _, _| Ix0();
    Ix1 Ix2 Vector, |_, _, columns| Ix1(columns);
    Ix1 Ix3 Matrix, |height, _, columns| Ix2(height, columns);
    Ix2 Ix1 Vector, |_, rows, _| Ix1(rows);
    Ix2 Ix2 Matrix, |_, rows, columns| Ix2(rows, columns);
    Ix2 Ix3 Dense<Ix3>, |height, rows, columns| Ix3(height, rows, columns);
    Ix3 Ix1 Matrix, |height, rows, _| Ix2(height, rows);
    Ix3 Ix2 Dense<Ix3>, |height, rows, columns| Ix3(height, rows, columns);
    Ix3 Ix3 Dense<Ix3>, |height, rows, columns| Ix3(height, rows, columns);
}

/// `x` as a stack of matrices, in which a vector lacks the axis `missing`.
#[inline]
fn stack<T, D: Dimension>(x: &ArrayRef<T, D>, missing: Axis) -> ArrayView3<'_, T> {
    const RANK: &str = "the rank was just matched";
    match x.ndim() {
        1 => x
            .view()
            .into_dimensionality::<Ix1>()
            .expect(RANK)
            .insert_axis(missing)
            .insert_axis(Axis(0)),
        2 => x
            .view()
            .into_dimensionality::<Ix2>()
            .expect(RANK)
            .insert_axis(Axis(0)),
        _ => x.view().into_dimensionality().expect(RANK),
    }
}

#[inline]
fn left<T, D: Dimension>(a: &ArrayRef<T, D>) -> ArrayView3<'_, T> {
    stack(a, Axis(0))
}

#[inline]
fn right<T, D: Dimension>(b: &ArrayRef<T, D>) -> ArrayView3<'_, T> {
    stack(b, Axis(1))
}

fn transposed<T>(mut stack: ArrayView3<T>) -> ArrayView3<T> {
    stack.swap_axes(1, 2);
    stack
}

/// The product of two stacks, with `height` members. If `out` is one matrix, it gets their sum.
#[inline(never)]
fn multiply_stacks<T: Real>(
    out: &mut [T],
    add: bool,
    height: usize,
    a: ArrayView3<T>,
    b: ArrayView3<T>,
) {
    fn member<'a, T>(stack: &ArrayView3<'a, T>, index: usize) -> ArrayView2<'a, T> {
        stack.index_axis_move(Axis(0), index % stack.dim().0)
    }
    let size = a.dim().1 * b.dim().2;
    if height == 0 && !add {
        out.fill(T::zero());
    }
    for index in 0..height {
        let start = if out.len() == size { 0 } else { index * size };
        let (out, add) = (&mut out[start..][..size], add || (start == 0 && index > 0));
        multiply(out, add, member(&a, index), member(&b, index));
    }
}

/// The height, the rows and the columns of the product.
#[inline]
#[track_caller]
fn product_shape<T, D: Dimension, E: Dimension>(
    a: &ArrayRef<T, D>,
    b: &ArrayRef<T, E>,
) -> (usize, usize, usize) {
    let (height, rows, inner) = left(a).dim();
    let (other_height, other_inner, columns) = right(b).dim();
    if inner != other_inner || (height != other_height && height != 1 && other_height != 1) {
        panic!("{}", Error::shape_mismatch("matmul", a.shape(), b.shape()));
    }
    let height = if height == 1 { other_height } else { height };
    (height, rows, columns)
}

fn sum_of_products<T: Real, D: Multiplies<E>, E: Dimension>(
    (height, rows, columns): (usize, usize, usize),
    factors: [Option<(&ArrayRef<T, D>, &ArrayRef<T, E>)>; 2],
) -> Of<D::Product, T> {
    let mut y = Buffer::blank(checked_size(&[height, rows, columns]), T::zero());
    let mut add = false;
    for (a, b) in factors.into_iter().flatten() {
        multiply_stacks(&mut y, add, height, left(a), right(b));
        add = true;
    }
    if !add {
        y.fill(T::zero());
    }
    let extent = Extent::Axes(D::product_dim(height, rows, columns));
    D::Product::from_elements(&extent, y.into_vec())
}

impl<T: Real, D: Multiplies<E>, E: Dimension + 'static> Rule2<Array<T, D>, Array<T, E>>
    for MatrixProduct
{
    type Output = Of<D::Product, T>;
    type Error = Infallible;

    fn describe_to_trace(
        &self,
        a: &Described<Array<T, D>>,
        b: &Described<Array<T, E>>,
    ) -> Option<Description> {
        let (height, rows, columns) = product_shape(&a.input, &b.input);
        let inner = left(&a.input).dim().2;
        if height == 1
            && let Some(y) = unrolled::product([rows, inner, columns], a.elements(), b.elements())
        {
            return Some(y.into());
        }
        Replay::<(Array<T, D>, Array<T, E>)>::new(*self).described(a, b)
    }

    both_modes! {
        fn(self, a: Array<T, D>, b: Array<T, E>) { let shape = product_shape(&a, &b); }
        value: sum_of_products(shape, [Some((&*a, &*b)), None]),
        push: |da, db| sum_of_products(shape, [da.map(|da| (&**da, &*b)), db.map(|db| (&*a, &**db))]),
        keep: { let (a, b) = (a.keep_for(&b), b.keep_for(&a)); },
        pull: |dy, da, db| {
            let dy = Elements::<T>::of::<D::Product>(dy);
            let dy = ArrayView3::from_shape(shape, &dy).expect("a cotangent has its value's shape");
            if let Some(b) = &b {
                write_elements(da, |da, add| multiply_stacks(da, add, shape.0, dy, transposed(right(b))));
            }
            if let Some(a) = &a {
                write_elements(db, |db, add| multiply_stacks(db, add, shape.0, transposed(left(a)), dy));
            }
        },
    }
}
