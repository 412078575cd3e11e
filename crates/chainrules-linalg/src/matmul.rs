//! Products of matrices and vectors.

use chainrules_core::engine::borrow;
use chainrules_core::engine::elements::write_elements;
use chainrules_core::*;
use ndarray::{ArrayView1, ArrayView2, Axis, Dimension, Ix0, Ix1, Ix2};

use crate::gemm::multiply;

/// The matrix product, as a method of plain and tracked arrays alike.
pub trait Matmul: Argument + Sized {
    /// The product as NumPy's `@` forms it: a vector is a row on the left and a column on the right,
    /// and two vectors give a scalar.
    ///
    /// Products keep IEEE arithmetic in the value and the gradient, so 0 · ∞ is NaN here.
    ///
    /// # Panics
    /// If the inner lengths differ.
    #[track_caller]
    fn matmul<'a, B>(&'a self, other: B) -> <(ByRef<'a, Self>, B) as Apply<MatrixProduct>>::Output
    where
        (ByRef<'a, Self>, B): Apply<MatrixProduct, Error = Infallible>,
    {
        apply(MatrixProduct, (ByRef(self), other))
    }
}

impl<A: Argument<Form = Dense<D>>, D> Matmul for A {}

/// The rule of [`Matmul::matmul`].
#[derive(Clone, Copy, Debug)]
pub struct MatrixProduct;

/// The form of a left factor that can multiply a right factor of form `Right`.
#[diagnostic::on_unimplemented(
    message = "`matmul` takes vectors and matrices, not `{Self}` and `{Right}`"
)]
pub trait Multiplies<Right: Container>: Container {
    /// The form of the product.
    type Product: Container;

    #[doc(hidden)]
    fn product_dim(rows: usize, columns: usize) -> <Self::Product as Container>::Dim;
}

macro_rules! multiplies {
    ($($Left:ident $Right:ident $Product:ident |$rows:pat_param, $columns:pat_param| $dim:expr;)*) => {$(
        impl Multiplies<$Right> for $Left {
            type Product = $Product;

            fn product_dim($rows: usize, $columns: usize) -> <$Product as Container>::Dim {
                $dim
            }
        }
    )*};
}
multiplies! {
    Matrix Matrix Matrix |rows, columns| Ix2(rows, columns);
    Matrix Vector Vector |rows, _| Ix1(rows);
    Vector Matrix Vector |_, columns| Ix1(columns);
    Vector Vector Point |_, _| Ix0();
}

/// `x` with the axes that it lacks: first `missing`, and then the other.
fn as_matrix<K: Container, T: Real>(x: &K::Ref<T>, missing: Axis) -> ArrayView2<'_, T> {
    let x = K::array(x);
    match x.ndim() {
        0 => ArrayView1::from(x.to_slice().expect("a scalar is contiguous")).insert_axis(missing),
        1 => x
            .into_dimensionality::<Ix1>()
            .expect("the rank is 1")
            .insert_axis(missing),
        _ => x.into_dimensionality().expect("the rank is 2"),
    }
}

fn left<K: Container, T: Real>(a: &K::Ref<T>) -> ArrayView2<'_, T> {
    as_matrix::<K, T>(a, Axis(0))
}

fn right<K: Container, T: Real>(b: &K::Ref<T>) -> ArrayView2<'_, T> {
    as_matrix::<K, T>(b, Axis(1))
}

type Product<A, B> =
    <<A as Differentiable>::Form as Multiplies<<B as Differentiable>::Form>>::Product;

/// The sum of the products of `factors`, of which all have the shapes of `a` and `b`.
#[track_caller]
fn sum_of_products<L: Multiplies<R>, R: Container, T: Real>(
    a: &L::Ref<T>,
    b: &R::Ref<T>,
    factors: [Option<(&L::Ref<T>, &R::Ref<T>)>; 2],
) -> Of<L::Product, T> {
    let ((rows, inner), (other_inner, columns)) = (left::<L, T>(a).dim(), right::<R, T>(b).dim());
    if inner != other_inner {
        panic!(
            "{}",
            Error::shape_mismatch("matmul", L::shape(a), R::shape(b))
        );
    }
    let mut y = L::Product::blank::<T>(L::product_dim(rows, columns));
    let (out, mut add) = (L::Product::elements_mut(&mut y), false);
    for (a, b) in factors.into_iter().flatten() {
        multiply(out, add, left::<L, T>(a), right::<R, T>(b));
        add = true;
    }
    if !add {
        out.fill(T::zero());
    }
    y
}

impl<T: Real, A, B> Rule2<A, B> for MatrixProduct
where
    A: Differentiable<Scalar = T, Form: Multiplies<B::Form>>,
    B: Differentiable<Scalar = T, Form: Container>,
{
    type Output = Of<Product<A, B>, T>;
    type Error = Infallible;

    fn rrule(
        self,
        a: Input<A>,
        b: Input<B>,
    ) -> Result<(Self::Output, impl Pullback2<Self::Output, A, B>), Infallible> {
        let y = sum_of_products::<A::Form, B::Form, T>(&a, &b, [Some((&a, &b)), None]);
        let (dim_a, dim_b) = (
            A::Form::array::<T>(&a).raw_dim(),
            B::Form::array::<T>(&b).raw_dim(),
        );
        let (a, b) = (a.keep_for(&b), b.keep_for(&a));

        Ok((y, move |dy: &Self::Output, da: Sink<A>, db: Sink<B>| {
            let missing = Axis(if dim_a.ndim() == 1 { 0 } else { 1 });
            let dy = as_matrix::<Product<A, B>, T>(borrow::<Product<A, B>, T>(dy), missing);
            if let Some(b) = &b {
                write_elements(da, dim_a.clone(), |da, add| {
                    multiply(da, add, dy, right::<B::Form, T>(b).t())
                });
            }
            if let Some(a) = &a {
                write_elements(db, dim_b.clone(), |db, add| {
                    multiply(db, add, left::<A::Form, T>(a).t(), dy)
                });
            }
        }))
    }

    fn frule(
        self,
        a: Input<A>,
        b: Input<B>,
    ) -> Result<(Self::Output, impl Pushforward2<Self::Output, A, B>), Infallible> {
        let y = sum_of_products::<A::Form, B::Form, T>(&a, &b, [Some((&a, &b)), None]);
        Ok((
            y,
            move |da: Option<&Tangent<A>>, db: Option<&Tangent<B>>| {
                let terms = [
                    da.map(|da| (borrow::<A::Form, T>(da), &*b)),
                    db.map(|db| (&*a, borrow::<B::Form, T>(db))),
                ];
                sum_of_products::<A::Form, B::Form, T>(&a, &b, terms)
            },
        ))
    }
}
