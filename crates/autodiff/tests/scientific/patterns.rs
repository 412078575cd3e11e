//! Sparse Jacobians and Hessians against dense ones.

use std::cell::Cell;

use super::*;

#[test]
fn a_jacobian_has_its_pattern_whatever_is_zero_or_dense() -> Result<(), Error> {
    let shift = SparseMatrix::from_triplets((80, 80), (1..80).map(|i| (i, i - 1, 2.0)))?;
    // Bidiagonal, with a full first column and a full last row.
    let f = |x: Vector| Ok(vcat((shift.matmul(x) * x + x.at(0).sin(), x.powi(2).sum())));
    let mut jacobian = SparseJacobian::new(f);
    for x in (0..12).map(|k| waves(80) * f64::from(k)) {
        let got = jacobian.at(&x)?;
        assert_eq!(got.places().len(), 80 + 79 + 78 + 80);
        assert_near(&got.to_dense(), &try_jacobian_reverse(f, &x)?, 1e-14);
    }
    Ok(())
}

#[test]
fn a_branch_that_changes_a_pattern_is_noticed_however_small_its_entry() -> Result<(), Error> {
    let calls = Cell::new(0);
    let mut jacobian = SparseJacobian::new(|x| {
        calls.set(calls.get() + 1);
        Ok(Var::from_iter((0..20).map(|i| {
            x.at(i).exp()
                + if x.at(i) > 1.0 {
                    1e-30 * x.at(19 - i)
                } else {
                    Var::constant(0.0)
                }
        })))
    });
    let mut x = waves(20);
    (0..12).try_for_each(|_| jacobian.at(&x).map(drop))?;
    let before = calls.get();
    assert_eq!(
        (jacobian.at(&(&x * 0.5))?.places().len(), calls.get()),
        (20, before)
    );
    assert_near(jacobian.at(&x)?.values(), &x.exp(), 1e-14);
    x[3] = 2.0;
    assert_eq!(jacobian.at(&x)?.to_dense()[(3, 16)], 1e-30);
    assert_eq!(jacobian.at(&waves(20))?.places().len(), 20);
    Ok(())
}

#[test]
fn an_infinite_slope_stays_in_its_place() -> Result<(), Error> {
    let mut jacobian = SparseJacobian::new(|x| Ok(x.sqrt()));
    assert_eq!(
        jacobian.at(&[0.0, 4.0])?.values(),
        array![f64::INFINITY, 0.25]
    );
    assert_eq!(
        jacobian.at(&[1.0, 4.0, 0.0])?.values(),
        array![0.5, 0.25, f64::INFINITY]
    );
    Ok(())
}

#[test]
fn what_has_no_pattern_is_refused() {
    assert_fails(
        SparseJacobian::new(|x| Ok(x * x.at(0).value())).at(&[1.0]),
        "cannot be traced",
    );
    assert_fails(
        SparseHessian::new(|x| Ok(x.sum().exp()), |x| Ok(x.sum().exp())).at(&waves(17_000)),
        "not sparse",
    );
    let mut mismatched = SparseHessian::new(|x| Ok(x.at(0).powi(2)), |x| Ok(x.at(0) * x.at(1)));
    assert_fails(mismatched.at(&[1.0, 2.0]), "not the same");
}

/// A random walk with a scale, and a term that ties its ends if it starts high.
fn walk<T: Real<Base = f64>>(x: Var<Array1<T>>) -> Result<Var<T>, Error> {
    let (scale, steps) = (
        x.at(0).exp(),
        x.slice(s![2..]) - x.slice(s![1..x.len() - 1]),
    );
    let tie = if x.at(1) > 5.0 {
        x.at(1) * x.at(x.len() - 1)
    } else {
        x.at(1)
    };
    Ok(StudentT::new(4.0, 0.0, scale)?.loglikelihood(steps) + tie)
}

#[test]
fn a_hessian_takes_few_products_with_a_shared_parameter() -> Result<(), Error> {
    for n in [6, 70] {
        let products = Cell::new(0);
        let mut hessian = SparseHessian::new(walk, |x| {
            products.set(products.get() + 1);
            walk(x)
        });
        for (first, ties) in [(0.0, 0), (1.0, 0), (6.0, 2)] {
            let mut x = waves(n) * first;
            x[1] = first;
            products.set(0);
            let got = hessian.at(&x)?;
            assert!(
                got.places().len() == 2 * n - 1 + 3 * (n - 1) - 2 + ties && products.get() <= 7,
                "{got:?} {products:?}"
            );
            assert_near(&got.to_dense(), &try_hessian(walk, &x)?, 1e-13);
        }
    }
    Ok(())
}
