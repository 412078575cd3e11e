//! The sum of a formula whose first argument is a linear predictor, in one pass over the matrix.

use chainrules_core::engine::Level;
use chainrules_core::num_traits::Zero;
use chainrules_core::toolkit::is_plain;
use std::marker::PhantomData;

use chainrules_core::engine::elements::{Elements, strong_scale, write_elements};
use chainrules_core::engine::pool::Buffer;
use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::engine::{Extent, retype, retype_slice, retype_slice_mut};
use chainrules_core::*;
use chainrules_math::slices::Factor;
use chainrules_math::{Kernel, Lanes, Simd, dispatch};
use ndarray::{Array1, Dimension, Ix1};

use crate::described::traced;
use crate::design::{DesignMatrix, PANEL};
use crate::formula::{Formula, Partial};
use crate::frame::Frame;
use crate::kernel::{Pass, Plan, Planned, Stepper, Sums};
use crate::linearization::{Flat, template_of};
use crate::packed::{Duals, Floats, Packing};

use crate::shape::flatten;

/// The rule for Σᵢ f(a + xᵢ · b, …), whose arguments are b, a and the others of f. All but b are
/// scalars, or have an element per row of x.
#[derive(Clone, Copy, Debug)]
pub struct Regression<'a, F, P>(pub F, pub &'a DesignMatrix<P>);

impl<F, E: Primitive> Regression<'_, F, E> {
    /// Also writes the partials in `b` to `db`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run<P: Plan<N>, T: Real<Base = E>, const N: usize>(
        self,
        mut pass: Pass<T, N>,
        b: &[T],
        db: &mut [T],
    ) -> Sums<T, N>
    where
        F: Formula<N>,
    {
        const { assert!(!F::SHARED_READS[0], "the predictor differs per row") };
        let Self(formula, x) = self;
        let sums = if const { is_plain::<T>() } {
            self.in_lanes::<Floats<E>, P, T, N>(&mut pass, b, db)
        } else if const { T::IS_DUAL_DOUBLE } {
            self.in_lanes::<Duals, P, T, N>(&mut pass, b, db)
        } else {
            None
        };
        if let Some(sums) = sums {
            return sums;
        }
        let mut sums = Buffer::filled(b.len(), T::zero().widen());
        let predict =
            |row, a: T| a + T::narrow(x.row(row).zip(b).map(|(x, b)| b.widen() * x).sum());
        let totals = pass.one_by_one::<P, F>(formula, predict, |row, slope| {
            x.row(row)
                .zip(sums.iter_mut())
                .for_each(|(x, sum)| *sum += slope.widen().strong_mul(Real::from_constant(x)));
        });
        db.iter_mut()
            .zip(sums.iter())
            .for_each(|(db, &sum)| *db = T::narrow(sum));
        totals
    }

    /// `U` is the packing of `T`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn in_lanes<U: Packing, P: Plan<N>, T: Real, const N: usize>(
        self,
        pass: &mut Pass<T, N>,
        b: &[T],
        db: &mut [T],
    ) -> Option<Sums<T, N>>
    where
        F: Formula<N>,
    {
        if pass.len == 0 {
            return None;
        }
        let kernel = Panels::<U, _, F, P, N> {
            pass: pass.retyped::<U::Scalar>(),
            formula: self.0,
            plan: PhantomData::<P>,
            x: self.1,
            b: retype_slice(b),
            db: retype_slice_mut(db),
        };
        dispatch(kernel).map(retype)
    }
}

/// A register that straddles two cache lines costs double.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<T>(T);

struct Panels<'a, E: Packing, X, F, P, const N: usize> {
    pass: Pass<'a, E::Scalar, N>,
    formula: F,
    plan: PhantomData<P>,
    x: &'a DesignMatrix<X>,
    b: &'a [E::Scalar],
    db: &'a mut [E::Scalar],
}

impl<E: Packing, X: Primitive, F: Formula<N>, P: Plan<N>, const N: usize> Kernel
    for Panels<'_, E, X, F, P, N>
{
    /// `None` if a derivative is NaN.
    type Output = Option<Sums<E::Scalar, N>>;
    const PAIRED: bool = is_plain::<E::Scalar>();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        const REGISTERS: usize = 8;
        let Self {
            pass,
            formula,
            x,
            b,
            db,
            ..
        } = self;
        let (rows, width, zero) = (
            pass.len,
            Lanes::<S>::WIDTH,
            E::splat(simd, E::Scalar::zero()),
        );
        let mut stepper = Stepper::<S, E, F, P, N>::new(simd, pass, formula);
        let mut sums = Buffer::filled(b.len(), Aligned(zero));
        let sums = &mut sums[..b.len()];
        // A whole strip at a time where the registers allow, so that memory is read in order.
        let steps =
            (REGISTERS / S::REGISTERS / (1 + toolkit::order::<E::Scalar>())).min(PANEL / width);
        let group = steps * width;
        // The slopes of one group of rows are gathered while the next group streams in from memory.
        let mut slopes = [zero; REGISTERS];
        for start in (0..rows + group).step_by(group) {
            let (current, previous) = (start.min(rows - 1), start.saturating_sub(group));
            let mut predictors = [zero; REGISTERS];
            let (ahead, behind) = (&x.panel(current)[..b.len()], &x.panel(previous)[..b.len()]);
            let (offset, earlier) = (
                current % PANEL / group * group,
                previous % PANEL / group * group,
            );
            for j in 0..b.len() {
                let (weight, mut sum) = (E::splat(simd, b[j]), sums[j].0);
                for k in 0..steps {
                    predictors[k] = E::scale_add(
                        Lanes::load_whole(simd, &ahead[j].0[offset + k * width..]),
                        weight,
                        predictors[k],
                    );
                    sum = E::scale_add(
                        Lanes::load_whole(simd, &behind[j].0[earlier + k * width..]),
                        slopes[k],
                        sum,
                    );
                }
                sums[j].0 = sum;
            }

            for k in 0..steps {
                let row = start + k * width;
                slopes[k] = if row < rows {
                    stepper.step(row, Some(predictors[k]))
                } else {
                    zero
                };
            }
        }
        for (db, sum) in db.iter_mut().zip(sums.iter()) {
            let sum = E::total::<S>(sum.0);
            if E::has_nan(sum) {
                return None;
            }
            *db = E::Scalar::narrow(sum);
        }
        stepper.finish()
    }
}

macro_rules! rule {
    ($Rule:ident $Pullback:ident $N:literal: $($A:ident $a:ident $da:ident $i:tt),*) => {
        impl<F: Formula<$N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<Array1<T>, $($A),*> for Regression<'_, F, T::Base> {
            type Output = T;
            type Error = Infallible;

            fn describe_to_trace(&self, b: &Described<Array1<T>>, $($a: &Described<$A>),*) -> Option<Description> {
                let (Self(formula, x), b) = (self, b.elements());
                let operands = [$(traced($a)?),*];
                x.check(F::NAME, b.len(), &operands.each_ref().map(|operand| &operand.shape[..])).ok()?;
                let mut operands = operands.map(|operand| operand.stretched(&[x.nrows()]));
                let matrix = Vec::from_iter((0..x.nrows()).flat_map(|row| x.row(row)));
                operands[0] = operands[0] + Seq::data(&matrix).times_vector(x.nrows(), b);
                Some(template_of(*formula).sum(&operands).into())
            }

            #[inline]
            fn rrule(self, b: Input<Array1<T>>, $($a: Input<$A>),*) -> Result<(T, impl $Pullback<T, Array1<T>, $($A),*>), Infallible> {
                let (rows, columns) = (Extent::Axes(Ix1(self.1.nrows())), self.1.ncols());
                if let Err(error) = self.1.check(F::NAME, b.len(), &[$($A::Form::dim::<T>(&$a).slice()),*]) {
                    panic!("{error}");
                }
                let tracked = [$($a.is_tracked()),*];
                $(let $a = flatten::<$A::Form, Vector, T>(&$a, &rows);)*
                let (b, mut slopes_b) = (Elements::of_view(b.view()), Buffer::blank(columns, T::zero()));
                let flat = Flat { len: rows.size(), arguments: [$(&*$a),*], tracked, as_given: [false; $N] };
                let (y, slopes) = flat.linearize::<Planned<($($A::Form,)*), true>>([Partial::Computed; $N], &mut [], |pass| {
                    self.run::<Planned<($($A::Form,)*), true>, T, $N>(pass, &b, &mut slopes_b)
                });

                Ok((y, move |&dy: &T, db: Sink<Array1<T>>, $($da: Sink<$A>),*| {
                    write_elements(db, |db, add| strong_scale(db, add, &slopes_b, Factor::Uniform(dy)));
                    let frame = Frame::<Vector>::new(rows.clone());
                    $(frame.pull_sum($da, dy, &slopes[$i]);)*
                }))
            }
        }
    };
}
rule!(Rule3 Pullback3 2: A a da 0, K k dk 1);
rule!(Rule4 Pullback4 3: A a da 0, C c dc 1, K k dk 2);
