//! The rules that need a factorisation. The first argument of each is the matrix's entries.

use chainrules_core::num_traits::Float;
use chainrules_core::toolkit::{copy, elements, into_scalars, is_plain};
use chainrules_core::*;
use ndarray::{Array, Array1, ArrayRef, ArrayRef1};

use super::cholesky::Analysis;
use super::factors::{Factorised, Factors, Method};
use crate::RightHandSide;

const KNOWN: &str = "the matrix has been factorised";

/// A⁻¹ b, or A⁻ᵀ b if it `transposes`.
#[derive(Clone)]
pub(super) struct Solve {
    pub(super) factors: Factors,
    pub(super) method: Method,
    pub(super) transposes: bool,
}

impl Solve {
    /// Scalars with derivatives of their own go through the same rule one level down.
    #[track_caller]
    fn of<T: Real, D: RightHandSide>(
        &self,
        a: &ArrayRef1<T>,
        b: &ArrayRef<T, D>,
    ) -> Result<Array<T, D>, Error> {
        if const { !is_plain::<T>() } {
            return try_apply(self.clone(), (a, b)).map(into_scalars);
        }
        let (layout, mut x) = (&self.factors.layout, toolkit::map(b, T::plain));
        let function = match self.method {
            Method::Lu => "solve",
            Method::Cholesky => "cholesky_solve",
        };
        let factor = self.factors.at(function, self.method, &elements(a))?;
        match (factor.as_deref(), toolkit::elements_mut(&mut x)) {
            (None, _) | (_, []) => {}
            (Some(Factorised::Lu(lu)), x) => lu.solve(layout, x, self.transposes),
            (Some(Factorised::Cholesky(l)), x) => Analysis::of(layout).solve(l, x),
        }
        Ok(toolkit::map(&x, T::from_constant))
    }

    /// A change of the entries, as the method sees it.
    fn projected<T: Real>(&self, da: &ArrayRef1<T>) -> Array1<T> {
        match self.method {
            Method::Lu => copy(da),
            Method::Cholesky => Array1::from(self.factors.symmetric(&elements(da))),
        }
    }
}

impl<T: Real, D: RightHandSide> Rule2<Array1<T>, Array<T, D>> for Solve {
    type Output = Array<T, D>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array1<T>, b: Array<T, D>) { let (x, layout) = (self.of(&a, &b)?, self.factors.layout.clone()); }
        value: copy(&x),
        push: |da, db| {
            let mut change = db.map_or_else(|| Array::zeros(x.raw_dim()), |db| copy(db));
            if let Some(da) = da {
                layout.add_product(&mut change, (&elements(&-self.projected(da)), self.transposes), &x, Real::strong_mul);
            }
            self.of(&a, &change).expect(KNOWN)
        },
        keep: { let (a, adjoint) = (a.keep(), Self { transposes: !self.transposes, ..self }); },
        pull: |dx, da, db| {
            let back = adjoint.of(&a, dx).expect(KNOWN);
            da.add(Thunk(|| -adjoint.projected(&if adjoint.transposes { layout.outer(&back, &x) } else { layout.outer(&x, &back) })));
            db.add(back);
        },
    }

    fn replay(&self) -> Option<Replay<(Array1<T>, Array<T, D>)>> {
        Some(Replay::new(self.clone()))
    }
}

impl Factors {
    /// The elements of the inverse at the positions that `wanted` picks.
    #[track_caller]
    fn inverse<T: Real>(
        &self,
        function: &'static str,
        a: &[T],
        wanted: fn(&Analysis) -> &[usize],
    ) -> Result<Array1<T>, Error> {
        self.with_cholesky(function, a, |analysis, l| {
            let z = analysis.inverse(l);
            wanted(analysis)
                .iter()
                .map(|&position| T::narrow(z[position]))
                .collect()
        })
    }

    /// Their derivative along `da`.
    fn change_of_inverse<T: Real>(
        &self,
        a: &[T],
        da: &[T],
        wanted: fn(&Analysis) -> &[usize],
    ) -> Array1<T> {
        let a = Vec::from_iter(a.iter().zip(da).map(|(&a, &da)| Dual::new(a, [da])));
        self.inverse("", &a, wanted)
            .expect(KNOWN)
            .mapv(|z| z.tangents()[0])
    }
}

/// ln det A, whose gradient is A⁻¹.
#[derive(Clone)]
pub(super) struct LogDet(pub(super) Factors, pub(super) &'static str);

impl<T: Real> Rule1<Array1<T>> for LogDet {
    type Output = T;
    type Error = Error;

    fn rrule(self, a: Input<Array1<T>>) -> Result<(T, impl Pullback1<T, Array1<T>>), Error> {
        let Self(factors, function) = self;
        let half = factors.with_cholesky(function, &elements(&a), |analysis, l| {
            let positions = analysis.of_diagonal.iter();
            T::narrow(positions.map(|&position| Float::ln(l[position])).sum())
        })?;
        let (a, inverse) = (a.keep(), std::cell::OnceCell::new());
        Ok((half + half, move |&dy: &T, da: Sink<Array1<T>>| {
            let inverse = || {
                inverse.get_or_init(|| {
                    factors
                        .inverse(function, &elements(&a), |it| &it.of_entries)
                        .expect(KNOWN)
                })
            };
            da.add(Thunk(|| toolkit::map(inverse(), |z| dy.strong_mul(z))));
        }))
    }

    fn replay(&self) -> Option<Replay<(Array1<T>,)>> {
        Some(Replay::new(self.clone()))
    }
}

/// The diagonal of A⁻¹. It is part of the gradient of ln det A, and so its derivative is symmetric.
#[derive(Clone)]
pub(super) struct InverseDiagonal(pub(super) Factors);

impl<T: Real> Rule1<Array1<T>> for InverseDiagonal {
    type Output = Array1<T>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array1<T>) {}
        value: self.0.inverse("inverse_diagonal", &elements(&a), |it| &it.of_diagonal)?,
        push: |da| self.0.change_of_inverse(&elements(&a), &elements(da), |it| &it.of_diagonal),
        keep: { let a = a.keep(); },
        pull: |dy, da| da.add(Thunk(|| {
            let diagonal = Vec::from_iter(self.0.layout.places.iter().map(|&(i, j)| if i == j { dy[i] } else { T::zero() }));
            self.0.change_of_inverse(&elements(&a), &diagonal, |it| &it.of_entries)
        })),
    }

    fn replay(&self) -> Option<Replay<(Array1<T>,)>> {
        Some(Replay::new(self.clone()))
    }
}

#[test]
fn the_rules_are_right() {
    use chainrules_test::test_rule;

    use super::{layout::Layout, product::Product};
    for (n, reach) in [(0, 0), (1, 0), (5, 1), (9, 3)] {
        let places = (0..n * n)
            .map(|k| (k / n, k % n))
            .filter(|&(i, j): &(usize, usize)| i.abs_diff(j) <= reach || i.abs_diff(j) + 1 == n);
        let layout = Layout::of((n, n), &Vec::from_iter(places)).unwrap();
        let entry = |&(i, j): &(usize, usize)| {
            0.4 * ((2 * i + j * j) as f64).cos() + if i == j { 4.0 } else { 0.0 }
        };
        let a = Array1::from_iter(layout.places.iter().map(entry));
        let factors = Factors::new(layout.clone());
        let b = ndarray::Array2::from_shape_fn((n, 2), |(i, j)| ((i + 3 * j) as f64).sin());
        test_rule(Product(layout), (&a, &b));
        for (method, transposes) in [
            (Method::Lu, false),
            (Method::Lu, true),
            (Method::Cholesky, false),
        ] {
            test_rule(
                Solve {
                    factors: factors.clone(),
                    method,
                    transposes,
                },
                (&a, &b),
            );
        }
        test_rule(LogDet(factors.clone(), "logdet"), (&a,));
        test_rule(InverseDiagonal(factors), (&a,));
    }
}
