//! Products, factorisations and substitutions, as a trace sees them. Those of small matrices are scalar operations, which
//! cost less than a call of the rule.

use std::ops::Add;

use chainrules_core::engine::trace;
pub(crate) use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::engine::trace::{LONG, Seq, Traced};
use chainrules_core::functions::{Ln, Sqrt};
use chainrules_core::toolkit::{copy, is_plain};
use chainrules_core::{Argument, ByRef, Real, Replay, Vector, detach};
use ndarray::{Array, Array2};

use crate::elimination::SMALL;
use crate::matrices::order;
use crate::{Cholesky, RightHandSide, Solve, Structure};

/// Whether an operation on matrices of this order is unrolled.
pub fn is_small(order: usize) -> bool {
    (1..=SMALL).contains(&order) && trace::unrolls()
}

fn sum(terms: impl Iterator<Item = Seq>) -> Seq {
    terms.reduce(Add::add).unwrap_or_else(|| 0.0.into())
}

/// The product of a `rows` × `inner` and an `inner` × `columns` matrix, unless the rule should be replayed.
pub(crate) fn product([rows, inner, columns]: [usize; 3], a: Seq, b: Seq) -> Option<Seq> {
    /// A constant matrix is read once for each of this many vectors, at most.
    const VECTORS: usize = 4;
    let work = rows * inner * columns;
    if work == 0 {
        None
    } else if rows * columns == 1 {
        Some(a.dot(b))
    } else if rows > SMALL && columns <= VECTORS && a.is_constant() {
        let vectors = b.columns(columns).into_iter();
        let products = Vec::from_iter(vectors.map(|b| a.times_vector(rows, b)));
        Some(Seq::of_columns(&products))
    } else if columns > SMALL && rows <= VECTORS && b.is_constant() {
        let transposed = Seq::join(&b.columns(columns));
        let row = |i| transposed.times_vector(columns, a.pick(i * inner..(i + 1) * inner));
        Some(Seq::join(&Vec::from_iter((0..rows).map(row))))
    } else if rows >= LONG && inner * columns <= VECTORS * VECTORS {
        let a = a.columns(inner);
        let column = |j| sum((0..inner).map(|k| a[k] * b.get(k * columns + j)));
        Some(Seq::of_columns(&Vec::from_iter((0..columns).map(column))))
    } else if work <= SMALL * SMALL * 3 && trace::unrolls() {
        let element =
            |i: usize, j| sum((0..inner).map(|k| a.get(i * inner + k) * b.get(k * columns + j)));
        Some(Seq::join(&Vec::from_iter(
            (0..rows * columns).map(|e| element(e / columns, e % columns)),
        )))
    } else {
        None
    }
}

/// A lower triangular matrix, by rows that end at the diagonal.
pub struct Lower(Vec<Vec<Seq>>);

impl Lower {
    /// The lower triangle of the matrix that has these elements.
    pub fn of(a: Seq, order: usize) -> Self {
        let row = |i: usize| (0..=i).map(|j| a.get(i * order + j)).collect();
        Self((0..order).map(row).collect())
    }

    /// The Cholesky factor of the symmetric part of that matrix, which must be finite and positive definite.
    pub fn cholesky(a: Seq, order: usize) -> Self {
        a.require_within(f64::MIN, f64::MAX);
        let mut l: Vec<Vec<Seq>> = vec![Vec::new(); order];
        for j in 0..order {
            let reduced =
                |x: Seq, row: &[Seq], known: &[Seq]| (0..j).fold(x, |x, k| x - row[k] * known[k]);
            let square = reduced(a.get(j * order + j), &l[j], &l[j]);
            square.require_within(0.0_f64.next_up(), f64::INFINITY);
            let pivot = square.apply(Sqrt);
            l[j].push(pivot);
            for i in j + 1..order {
                let mean = (a.get(i * order + j) + a.get(j * order + i)) * 0.5;
                let element = reduced(mean, &l[i], &l[j]) / pivot;
                l[i].push(element);
            }
        }
        Self(l)
    }

    pub(crate) fn elements(&self) -> Seq {
        let zero = Seq::from(0.0);
        let padded = self.0.iter().flat_map(|row| {
            row.iter()
                .copied()
                .chain(vec![zero; self.0.len() - row.len()])
        });
        Seq::join(&Vec::from_iter(padded))
    }

    /// Requires that the matrix is finite, with no zero on its diagonal.
    pub(crate) fn require_regular(&self) {
        for row in &self.0 {
            Seq::join(row).require_within(f64::MIN, f64::MAX);
            trace::Comparison::Equal.require(row[row.len() - 1], 0.0.into(), false);
        }
    }

    /// Σ ln Lᵢᵢ.
    pub fn ln_det(&self) -> Seq {
        sum(self.0.iter().map(|row| row[row.len() - 1].apply(Ln)))
    }

    /// The rows of L⁻¹ B, from those of B. If B has fewer rows than L, they are its last, and the others are 0.
    pub fn solve(&self, b: &[Seq]) -> Vec<Seq> {
        let (skipped, mut x) = (self.0.len() - b.len(), Vec::<Seq>::new());
        for (row, &b) in self.0[skipped..].iter().zip(b) {
            let rest = row[skipped..]
                .iter()
                .zip(&x)
                .fold(b, |rest, (&l, &x)| rest - l * x);
            x.push(rest * (Seq::from(1.0) / row[row.len() - 1]));
        }
        x
    }

    /// ‖L⁻¹ M‖², summed over all elements.
    pub fn squared_ratio(&self, m: &Self) -> Seq {
        let column = |j: usize| Vec::from_iter(m.0[j..].iter().map(|row| row[j]));
        sum((0..m.0.len())
            .flat_map(|j| self.solve(&column(j)))
            .map(|x| x * x))
    }
}

/// A substitution, or else the rule itself.
#[track_caller]
pub(crate) fn solve<T: Real, D: RightHandSide>(
    rule: Solve,
    a: &Described<Array2<T>>,
    b: &Described<Array<T, D>>,
) -> Option<Description> {
    let (order, len) = (a.input.nrows(), b.input.len());
    let is_lower = rule.0 == Structure::LowerTriangular;
    let fits = a.input.is_square() && b.input.shape()[0] == order && len > 0;
    if !(fits && is_small(order) && (is_lower || rule.0 == Structure::UpperTriangular)) {
        return Replay::<(Array2<T>, Array<T, D>)>::new(rule).described(a, b);
    }
    // An upper triangle is a lower one when everything is read backwards.
    let turned = |x: Seq| {
        if is_lower {
            x
        } else {
            x.pick((0..x.len()).rev())
        }
    };
    let l = Lower::of(turned(a.elements()), order);
    let (b, width) = (turned(b.elements()), len / order);
    l.require_regular();
    let rows = Vec::from_iter((0..order).map(|i| b.pick(i * width..(i + 1) * width)));
    Some(turned(Seq::join(&l.solve(&rows))).into())
}

/// The factor of a small matrix, or else the rule itself.
#[track_caller]
pub(crate) fn cholesky<T: Real>(a: &Described<Array2<T>>) -> Option<Description> {
    match order("cholesky", a.input.shape()) {
        order if is_small(order) => Some(Lower::cholesky(a.elements(), order).elements().into()),
        _ => Replay::<(Array2<T>,)>::new(Cholesky).described(a),
    }
}

/// The order of the rows from `lu`, which a trace requires of every later call.
#[track_caller]
pub(crate) fn pivots<A: Argument<Form = Vector>>(rows: A) -> Vec<usize> {
    let order = trace::paused(|| detach(ByRef(&rows))).mapv(Into::<f64>::into);
    if const { !is_plain::<A::Scalar>() } && trace::is_on() {
        let rows = Traced::of(&rows).elements;
        trace::Comparison::Equal.require(rows, Seq::data(&order.to_vec()), true);
    }
    order.iter().map(|&row| row as usize).collect()
}

/// A matrix with a structure.
pub(crate) fn project<T: Real>(structure: Structure, a: &Described<Array2<T>>) -> Description {
    if structure != Structure::Symmetric {
        return Seq::of_labels(structure.project(&a.labelled())).into();
    }
    let (elements, transposed) = (a.elements(), Seq::of_labels(copy(&a.labelled().t())));
    ((elements + transposed) * 0.5).into()
}
