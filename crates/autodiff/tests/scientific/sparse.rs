//! Sparse matrices against dense ones.

use autodiff::fit::{Model, Sampler};
use autodiff::linalg::{lstsq, solve_complex};
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

/// That of a torus in which each cell is tied to those within `reach`. A wide reach gives the factor supernodes.
fn laplacian(side: usize, reach: usize) -> SparseMatrix<f64> {
    let shifts = || {
        (0..=reach)
            .flat_map(|down| (0..=reach).map(move |right| (down, right)))
            .skip(1)
    };
    let edges = (0..side * side).flat_map(|i| {
        shifts().map(move |(down, right)| (i, (i / side + down) % side * side + (i + right) % side))
    });
    let springs = edges.flat_map(|(i, j)| [(i, i, 0.1), (j, j, 0.1), (i, j, -0.1), (j, i, -0.1)]);
    SparseMatrix::from_triplets((side * side, side * side), springs).unwrap()
}

#[test]
fn values_and_slopes_are_those_of_the_dense_matrix() -> Result<(), Error> {
    for (side, reach) in [(1, 0), (4, 1), (12, 3)] {
        let (n, b) = (side * side, waves(side * side));
        let a = laplacian(side, reach) + SparseMatrix::from_diag(&b + 1.5);
        let (dense, at) = (a.to_dense(), |matrix: &Array2<f64>| {
            Vec::from_iter(a.places().iter().map(|&place| matrix[place]))
        });
        let (inverse, tracked) = (inv(&dense)?, |values| {
            SparseMatrix::new((n, n), a.places(), values)
        });
        let (logdet, slopes) =
            try_value_and_gradient(|values| tracked(values)?.logdet(), a.values())?;
        assert_near([&logdet], [&logabsdet(&dense)?], 1e-13);
        assert_near(&slopes, &at(&inverse), 1e-13);
        assert_near(&a.inverse_diagonal()?, inverse.diag(), 1e-13);
        assert_near(&a.cholesky_solve(&b)?, &inverse.dot(&b), 1e-13);

        // The derivative of the inverse along the diagonal matrix of b.
        let along = Array1::from(at(&Array2::from_diag(&b)));
        let curvature = try_hvp(
            |values| SparseMatrix::new((n, n), a.places(), values)?.logdet(),
            a.values(),
            &along,
        )?;
        assert_near(&curvature, &at(&-(&inverse * &b).matmul(&inverse)), 1e-12);

        let skewed = SparseMatrix::new(
            (n, n),
            a.places(),
            a.values() + waves(a.places().len()) * 0.05,
        )?;
        let (dense, columns) = (
            skewed.to_dense(),
            waves(2 * n).into_shape_with_order((n, 2)).unwrap(),
        );
        assert_near(&skewed.solve(&columns)?, &solve(&dense, &columns)?, 1e-12);
        assert_near(
            &skewed.t().matmul(&columns),
            &dense.t().dot(&columns),
            1e-13,
        );
        assert_near(
            &(skewed.matmul_sparse(&a) - &a * 2.0).to_dense(),
            &(dense.matmul(a.to_dense()) - a.to_dense() * 2.0),
            1e-13,
        );
    }
    Ok(())
}

#[test]
fn every_operation_compiles() {
    let (ties, y) = (laplacian(3, 1), waves(9));
    differentiates_and_compiles(11, &|x| {
        let (u, corner) = (
            x.slice(s![2..]),
            SparseMatrix::from_triplets((9, 9), [(0, 8, x.at(1)), (0, 8, x.at(0))])?,
        );
        let q = &ties * x.at(0).exp() + SparseMatrix::from_diag(u.exp());
        let solved = (&q - corner.t() * 0.1).solve(&y)? * q.cholesky_solve(ties.matmul(u))?
            + q.inverse_diagonal()?;
        Ok(
            solved.sum()
                + q.matmul_sparse(&q).logdet()?
                + SparseNormal::new(x.at(1), &q)?.logpdf(u),
        )
    });
}

#[test]
fn single_precision_is_factorised_in_double() -> Result<(), Error> {
    let slopes = try_gradient(
        |d| SparseMatrix::from_diag(d).logdet(),
        &array![2.0_f32, 4.0],
    )?;
    assert_eq!(slopes, array![0.5, 0.25]);
    Ok(())
}

#[test]
fn bad_matrices_are_refused_with_the_cause() -> Result<(), Error> {
    let of =
        |triplets: &[(usize, usize, f64)]| SparseMatrix::from_triplets((3, 3), triplets.to_vec());
    assert_fails(
        of(&[(0, 0, 1.0), (1, 3, 1.0)]),
        "entry 1 is at (1, 3), which is outside the shape [3, 3]",
    );
    assert_fails(
        SparseMatrix::<f64>::from_triplets((usize::MAX, 1), []),
        "no memory",
    );
    assert_fails(
        SparseMatrix::new((3, 3), &[(0, 0)], &waves(2)),
        "[1] and [2]",
    );
    let (b, lower) = (
        waves(3),
        of(&[(0, 0, 1.0), (1, 1, 1.0), (2, 2, 1.0), (2, 0, 0.5)])?,
    );
    assert_fails(lower.logdet(), "an entry at (2, 0) and none at (0, 2)");
    assert_fails(
        SparseNormal::new(0.0, &(&lower + lower.t() * 2.0)),
        "precision must be symmetric",
    );
    assert_fails(
        SparseMatrix::from_diag(array![1.0, f64::NAN, 1.0]).solve(&b),
        "infinite or NaN",
    );
    assert_fails(of(&[(0, 0, 1.0), (2, 2, 1.0)])?.solve(&b), "singular");
    assert_fails(of(&[])?.logdet(), "not positive definite");
    assert_fails(
        SparseMatrix::from_diag(array![1.0, 0.0, 1.0]).solve(&b),
        "singular",
    );
    for (side, reach) in [(3, 1), (7, 1), (12, 3)] {
        // The rows sum to 0, which rounding hides from the pivots.
        let (ties, b) = (laplacian(side, reach), waves(side * side));
        assert!(
            ties.logdet().unwrap_err().is_rejection()
                && assert_fails(ties.solve(&b), "singular").is_rejection()
        );
        let dented = ties
            + SparseMatrix::from_diag(Array1::from_shape_fn(b.len(), |i| {
                if i == 5 { -9.0 } else { 1.0 }
            }));
        assert_fails(
            dented.cholesky_solve(&b),
            "cholesky_solve: the matrix is not positive definite: pivot 5 ",
        );
    }
    Ok(())
}

#[test]
fn units_and_growth_do_not_make_a_matrix_singular() -> Result<(), Error> {
    let doubling = (0..200)
        .map(|i| (i, i, 1.0))
        .chain((1..200).map(|i| (i, i - 1, -2.0)));
    let first = Array1::from_shape_fn(200, |i| f64::from(i == 0));
    assert_near(
        [&SparseMatrix::from_triplets((200, 200), doubling)?.solve(&first)?[199]],
        [&2.0_f64.powi(199)],
        1e-14,
    );
    let (a, units) = (
        laplacian(4, 1) + SparseMatrix::from_diag(waves(16) + 2.0),
        waves(16).mapv(|x| (60.0 * x).exp()),
    );
    let scaled = SparseMatrix::from_diag(&units)
        .matmul_sparse(&a)
        .matmul_sparse(&SparseMatrix::from_diag(&units));
    assert_near(
        &(scaled.cholesky_solve(&units)? * &units),
        &a.solve(Array1::<f64>::ones(16))?,
        1e-12,
    );
    assert_near(
        &SparseMatrix::from_diag(&units)
            .matmul_sparse(&a)
            .solve(&units)?,
        &a.solve(Array1::<f64>::ones(16))?,
        1e-12,
    );
    Ok(())
}

#[test]
fn the_normal_is_the_dense_one() -> Result<(), Error> {
    let (q, mu) = (
        laplacian(3, 1) * 5.0 + SparseMatrix::from_diag(waves(9).exp()),
        waves(9),
    );
    let (sparse, dense) = (
        SparseNormal::new(&mu, &q)?,
        MvNormal::with_precision(&mu, q.to_dense())?,
    );
    let mut rng = StdRng::seed_from_u64(1);
    let draws = Array2::from_shape_vec(
        (2000, 9),
        (0..2000).flat_map(|_| rng.sample(&sparse)).collect(),
    )
    .unwrap();
    assert_near(
        &sparse.logpdf(draws.slice(s![..5, ..])),
        &dense.logpdf(draws.slice(s![..5, ..])),
        1e-13,
    );
    let centred = draws - &mu;
    assert_near(
        &(centred.t().matmul(&centred) / 2000.0),
        &dense.covariance(),
        0.1,
    );

    let fit = Sampler::new()
        .seed(1)
        .chains(1)
        .warmup(50)
        .draws(100)
        .sample(|m: &mut Model| m.param("x", &sparse).map(drop))?;
    let draws = fit.get("x")?.into_shape_with_order((100, 9)).unwrap();
    assert_near(&draws.mean_axis(Axis(0)).unwrap(), &mu, 0.4);
    Ok(())
}

#[test]
fn a_long_root_holds_no_dense_matrix() -> Result<(), Error> {
    // A ring with chords, and in the second case an unknown that every equation has.
    for (n, shared) in [(1500, 0), (100, 1)] {
        let neighbours = [1, 7, n / 3].map(|shift| Vec::from_iter((0..n).map(|i| (i + shift) % n)));
        let left = |x: Vector| {
            let own = neighbours.iter().fold(5.0 * x + x.powi(3), |sum, others| {
                sum - x.select(Axis(0), others)
            });
            own + x.slice(s![..shared]).sum()
        };
        let (root, w) = (waves(n), waves(n).exp());
        let (p, mut slopes) = (evaluate(left, &root), Array1::zeros(0));
        let peak = allocation_counter::measure(|| {
            slopes = gradient(
                |p| (implicit_root(&root, p, |x, p| left(x) - p).unwrap() * &w).sum(),
                &p,
            );
        });
        assert_near(&pullback(left, &root).1.call(&slopes), &w, 1e-12);
        assert!(
            shared > 0 || peak.bytes_max < (4 * n * n) as u64,
            "{}",
            peak.bytes_max
        );
        assert_fails(
            try_gradient(
                |p| Ok(implicit_root(&(&root + 0.1), p, |x, p| left(x) - p)?.sum()),
                &p,
            ),
            "Newton step",
        );
    }
    Ok(())
}

#[test]
fn linear_least_squares_and_complex_systems() -> Result<(), Error> {
    let tall = array![[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]];
    assert_near(
        &lstsq(tall.t(), &array![3.0, 5.0])?,
        &[0.0, 1.0, 2.0],
        1e-14,
    );
    assert_fails(
        lstsq(&array![[1.0, 0.1], [3.0, 0.3], [7.0, 0.7]], &waves(3)),
        "lstsq: the matrix is singular",
    );
    let (a, z) = (
        complex(
            &array![[1.0, 2.0], [0.0, 1.0]],
            &array![[1.0, 0.0], [3.0, -1.0]],
        ),
        complex(&tall.t(), 0.5),
    );
    assert!(
        (solve_complex(&a, a.dot(&z))? - &z)
            .iter()
            .all(|gap| gap.norm() < 1e-14)
    );
    assert_fails(
        solve_complex(
            complex(
                &array![[1.0, 0.0], [0.0, -1.0]],
                &array![[0.0, 1.0], [1.0, 0.0]],
            ),
            &waves(2),
        ),
        "singular",
    );
    differentiates_and_compiles(6, &|x| {
        let (a, square) = (x.reshape((3, 2)) + &tall, x.slice(s![..4]).reshape((2, 2)));
        let z = solve_complex(complex(square, square.t().exp()), x.slice(s![4..]))?;
        Ok(lstsq(a, x.slice(s![3..]))?.sin().sum()
            + lstsq(a.t(), x.slice(s![..2]))?.exp().sum()
            + z.abs2().sum())
    });
    Ok(())
}
