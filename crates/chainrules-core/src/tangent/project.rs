//! Projection of a cotangent onto the tangent space of a primal.

use ndarray::{Array, Dimension};
use num_complex::Complex;

use crate::{Error, NoTangent, NotImplemented, Primitive, Thunk, ZeroTangent};

/// Maps `cotangent` into the tangent space of `primal`. The map is linear and idempotent.
///
/// | Primal | Projection |
/// | --- | --- |
/// | real | the real part, in the primal's precision |
/// | complex | the number, in the primal's precision |
/// | integer, `bool` | [`NoTangent`] |
/// | array | by element; axes of length 1 at either end may be added or dropped |
/// | tuple, `Vec` | by member |
///
/// [`NoTangent`], [`ZeroTangent`] and [`NotImplemented`] pass through, and a [`Thunk`] stays lazy.
///
/// ```
/// use chainrules_core::{ndarray::array, num_complex::Complex, project};
///
/// let cotangent = array![[Complex::new(1.0, 2.0), Complex::new(3.0, 4.0)]];
/// assert_eq!(project(&array![0.0_f32, 0.0], cotangent)?, array![1.0_f32, 3.0]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// If the shapes differ in any other way.
pub fn project<'a, P, C: ProjectTo<'a, P>>(
    primal: &'a P,
    cotangent: C,
) -> Result<C::Output, Error> {
    cotangent.project_to(primal)
}

/// A cotangent that [`project`] can map into the tangent space of a `P`.
pub trait ProjectTo<'a, P> {
    /// The projected cotangent.
    type Output;

    /// See [`project`].
    ///
    /// # Errors
    /// As [`project`].
    fn project_to(self, primal: &'a P) -> Result<Self::Output, Error>;
}

macro_rules! projections {
    ($([$($generics:tt)*] $From:ty => $Primal:ty as $Output:ty, |$d:pat_param| $result:expr;)*) => {$(
        impl<$($generics)*> ProjectTo<'_, $Primal> for $From {
            type Output = $Output;

            fn project_to(self, _: &$Primal) -> Result<$Output, Error> {
                let $d = self;
                Ok($result)
            }
        }
    )*};
}

macro_rules! onto_floats {
    ($($P:ty),*) => {$(
        projections! {
            [Q: Primitive] Q => $P as $P, |d| d.into() as $P;
            [Q: Primitive] Complex<Q> => $P as $P, |d| d.re.into() as $P;
            [Q: Primitive] Q => Complex<$P> as Complex<$P>, |d| Complex::from(d.into() as $P);
            [Q: Primitive] Complex<Q> => Complex<$P> as Complex<$P>, |d| Complex::new(d.re.into() as $P, d.im.into() as $P);
        }
    )*};
}
onto_floats!(f32, f64);

macro_rules! onto_discrete {
    ($($P:ty),*) => {$(
        projections! {
            [Q: Primitive] Q => $P as NoTangent, |_| NoTangent;
            [Q: Primitive] Complex<Q> => $P as NoTangent, |_| NoTangent;
        }
    )*};
}
onto_discrete!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

projections! {
    [P] NoTangent => P as Self, |d| d;
    [P] ZeroTangent => P as Self, |d| d;
    [P] NotImplemented => P as Self, |d| d;
}

impl<'a, P, C: ProjectTo<'a, P>, F: FnOnce() -> C + 'a> ProjectTo<'a, P> for Thunk<F>
where
    P: 'a,
{
    type Output = Thunk<Box<dyn FnOnce() -> Result<C::Output, Error> + 'a>>;

    fn project_to(self, primal: &'a P) -> Result<Self::Output, Error> {
        Ok(Thunk(Box::new(move || self.unthunk().project_to(primal))))
    }
}

impl<'a, P, C: ProjectTo<'a, P> + Clone, D: Dimension, E: Dimension> ProjectTo<'a, Array<P, D>>
    for Array<C, E>
{
    type Output = Array<C::Output, D>;

    fn project_to(self, primal: &'a Array<P, D>) -> Result<Self::Output, Error> {
        if !differ_by_unit_axes(primal.shape(), self.shape()) {
            return Err(Error::shape_mismatch(
                "project",
                primal.shape(),
                self.shape(),
            ));
        }
        let projected = self
            .iter()
            .zip(primal)
            .map(|(d, x)| d.clone().project_to(x));
        let projected = projected.collect::<Result<_, _>>()?;
        Ok(Array::from_shape_vec(primal.raw_dim(), projected).expect("the lengths are equal"))
    }
}

/// Whether the longer shape is the shorter one between axes of length 1.
fn differ_by_unit_axes(a: &[usize], b: &[usize]) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    (0..=long.len() - short.len()).any(|start| {
        let (before, rest) = long.split_at(start);
        let (middle, after) = rest.split_at(short.len());
        middle == short && before.iter().chain(after).all(|&len| len == 1)
    })
}

impl<'a, P, C: ProjectTo<'a, P>> ProjectTo<'a, Vec<P>> for Vec<C> {
    type Output = Vec<C::Output>;

    fn project_to(self, primal: &'a Vec<P>) -> Result<Self::Output, Error> {
        if self.len() != primal.len() {
            return Err(Error::shape_mismatch(
                "project",
                &[primal.len()][..],
                &[self.len()][..],
            ));
        }
        self.into_iter()
            .zip(primal)
            .map(|(d, x)| d.project_to(x))
            .collect()
    }
}

macro_rules! onto_tuple {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($P:ident $C:ident $_a:ident $_da:ident $i:tt),*) => {
        impl<'a, $($P, $C: ProjectTo<'a, $P>),*> ProjectTo<'a, ($($P,)*)> for ($($C,)*) {
            type Output = ($($C::Output,)*);

            fn project_to(self, primal: &'a ($($P,)*)) -> Result<Self::Output, Error> {
                Ok(($(self.$i.project_to(&primal.$i)?,)*))
            }
        }
    };
}
crate::__for_each_arity!(onto_tuple);
