//! A system in the terms of diffsol. Its matrices have a fixed pattern, so the true ones stay with the [`Calls`].

use std::cell::{RefCell, RefMut};

use diffsol::{
    ConstantOp, FaerContext, FaerSparseMat, FaerVec, LaError, LaLinearOp, LinearOp, Matrix,
    MatrixCommon, NonLinearOp, NonLinearOpJacobian, OdeEquations, OdeEquationsRef, Op, Vector,
    VectorCommon,
};
use diffsol_la::LinearSolver;

use super::calls::Calls;
use crate::lu::Entry;

/// diffsol's Jacobian has only this one entry, 2⁶⁰⁰. It swamps the mass in M − cJ, so that c can be read back.
const MARK: f64 = f64::from_bits((1023 + 600) << 52);

pub(super) fn elements(x: &FaerVec<f64>) -> &[f64] {
    x.inner().col_as_slice(0)
}

pub(super) fn elements_mut(x: &mut FaerVec<f64>) -> &mut [f64] {
    x.inner_mut().col_as_slice_mut(0)
}

pub(super) fn sparse(len: usize, entries: impl Iterator<Item = Entry>) -> FaerSparseMat<f64> {
    let (places, values) = entries.map(|(i, j, value)| ((i, j), value)).unzip();
    FaerSparseMat::try_from_triplets(len, len, places, values, FaerContext::new())
        .expect("the entries are in range")
}

/// The equations, and each of the operators that they consist of.
pub(super) struct Bridge<'a, 'b> {
    pub(super) calls: &'a RefCell<Calls<'b>>,
    pub(super) len: usize,
    pub(super) mass: Option<&'a FaerSparseMat<f64>>,
    pub(super) context: FaerContext,
}

type Sparsity = <FaerSparseMat<f64> as Matrix>::Sparsity;

fn sparsity(matrix: &FaerSparseMat<f64>) -> Option<Sparsity> {
    matrix.inner()[0].symbolic().to_owned().ok()
}

impl Op for Bridge<'_, '_> {
    type T = f64;
    type V = FaerVec<f64>;
    type M = FaerSparseMat<f64>;
    type C = FaerContext;

    fn context(&self) -> &FaerContext {
        &self.context
    }

    fn nstates(&self) -> usize {
        self.len
    }

    fn nout(&self) -> usize {
        self.len
    }

    fn nparams(&self) -> usize {
        0
    }
}

impl ConstantOp for Bridge<'_, '_> {
    fn call_inplace(&self, _: f64, y: &mut FaerVec<f64>) {
        elements_mut(y).copy_from_slice(&self.calls.borrow().accepted.1);
    }
}

impl NonLinearOp for Bridge<'_, '_> {
    fn call_inplace(&self, y: &FaerVec<f64>, point: f64, rate: &mut FaerVec<f64>) {
        self.calls
            .borrow_mut()
            .rate(point, elements(y), elements_mut(rate));
    }
}

impl NonLinearOpJacobian for Bridge<'_, '_> {
    fn jac_mul_inplace(&self, _: &FaerVec<f64>, _: f64, _: &FaerVec<f64>, _: &mut FaerVec<f64>) {
        unreachable!("only diffsol's own sensitivities take products");
    }

    fn jacobian_inplace(&self, _: &FaerVec<f64>, _: f64, jacobian: &mut FaerSparseMat<f64>) {
        self.calls.borrow_mut().linearize();
        jacobian.inner_mut()[0].val_mut()[0] = MARK;
    }

    fn jacobian_sparsity(&self) -> Option<Sparsity> {
        sparsity(&sparse(self.len, [(0, 0, MARK)].into_iter()))
    }
}

impl LinearOp for Bridge<'_, '_> {
    fn gemv_inplace(&self, x: &FaerVec<f64>, _: f64, beta: f64, y: &mut FaerVec<f64>) {
        self.mass.iter().for_each(|mass| mass.gemv(1.0, x, beta, y));
    }

    fn matrix_inplace(&self, _: f64, matrix: &mut FaerSparseMat<f64>) {
        self.mass.iter().for_each(|mass| matrix.copy_from(mass));
    }

    fn sparsity(&self) -> Option<Sparsity> {
        sparsity(self.mass?)
    }
}

impl<'r> OdeEquationsRef<'r> for Bridge<'_, '_> {
    type Mass = &'r Self;
    type Rhs = &'r Self;
    type Root = &'r Self;
    type Init = &'r Self;
    type Out = &'r Self;
    type Reset = &'r Self;
}

impl OdeEquations for Bridge<'_, '_> {
    fn rhs(&self) -> &Self {
        self
    }

    fn mass(&self) -> Option<&Self> {
        self.mass.map(|_| self)
    }

    fn init(&self) -> &Self {
        self
    }

    fn set_params(&mut self, _: &FaerVec<f64>) {}

    fn get_params(&self, _: &mut FaerVec<f64>) {}
}

/// diffsol asks for a default, which it makes only to clone a solver.
#[derive(Default)]
pub(super) struct NewtonSolver<'a, 'b> {
    pub(super) calls: Option<&'a RefCell<Calls<'b>>>,
    pub(super) matrix: Option<FaerSparseMat<f64>>,
}

impl<'b> NewtonSolver<'_, 'b> {
    fn calls(&self) -> RefMut<'_, Calls<'b>> {
        self.calls.expect("the solver is set up").borrow_mut()
    }
}

impl LinearSolver<FaerSparseMat<f64>> for NewtonSolver<'_, '_> {
    fn set_sparsity<
        C: LaLinearOp<T = f64, V = FaerVec<f64>, M = FaerSparseMat<f64>, C = FaerContext>,
    >(
        &mut self,
        op: &C,
    ) {
        let matrix =
            Matrix::new_from_sparsity(op.nrows(), op.ncols(), op.sparsity(), *op.context());
        self.matrix = Some(matrix);
    }

    fn set_linearisation<
        C: LaLinearOp<T = f64, V = FaerVec<f64>, M = FaerSparseMat<f64>, C = FaerContext>,
    >(
        &mut self,
        op: &C,
    ) {
        let matrix = self.matrix.as_mut().expect("the solver is set up");
        op.matrix_inplace(matrix);
        let c = -matrix.inner()[0].val()[0] / MARK;
        self.calls().factorize(c);
    }

    fn solve_in_place(&self, b: &mut FaerVec<f64>) -> Result<(), LaError> {
        self.calls().solve(elements_mut(b));
        Ok(())
    }

    fn solve_transpose_in_place(&self, _: &mut FaerVec<f64>) -> Result<(), LaError> {
        unreachable!("only diffsol's own adjoints transpose")
    }
}
