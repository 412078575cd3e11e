//! A vector of parameters for each observation.

use autodiff_tape::try_value_and_gradient;
use chainrules_arrays::softmax_axis;
use chainrules_core::tangent::flatten;
use chainrules_core::{Error, Real, to_scalars};
use distributions::*;
use measure_base::{Measure, StdNormal, Transform, transport_to_power};
use ndarray::{Array2, Axis, array};
use rand::distr::Distribution;

use crate::through::through;
use crate::{assert_close, rng};

#[test]
fn each_row_has_the_density_of_its_own_distribution() {
    fn f<S: Real<Base = f64>>(p: &[S]) -> Result<Vec<S>, Error> {
        let (rows, cov) = (
            array![[p[0], p[1]], [p[2], p[0]], [p[1], p[2]]],
            array![[p[2], p[3]], [p[3], p[1]]],
        );
        let shares = to_scalars(softmax_axis(&rows, Axis(1)));
        let (x, k, n) = (
            array![[0.25, 0.75], [0.5, 0.5], [0.9, 0.1]],
            array![[3.0, 0.0], [1.0, 4.0], [0.0, 0.0]],
            [3, 5, 0],
        );
        let mut all = Vec::new();
        macro_rules! compare {
            ($($whole:expr, |$i:ident| $one:expr, at $x:ident;)*) => {$(
                let (each, total) = (to_scalars($whole?.logpdf(&$x)), $whole?.loglikelihood(&$x));
                for $i in 0..3 {
                    assert_close(&[each[$i].detach()], &[$one?.logpdf($x.row($i)).detach()], 1e-12);
                }
                assert_close(&[total.detach()], &[each.sum().detach()], 1e-12);
                all.extend(each.into_iter().chain([total]));
            )*};
        }
        compare! {
            MvNormal::with_covariance(&rows, &cov), |i| MvNormal::new(rows.row(i), &cov), at x;
            MvNormal::with_precision(&rows, &cov), |i| MvNormal::new(rows.row(i), chainrules_linalg::inv(&cov)?), at x;
            MvStudentT::with_scale(p[0], &rows, &cov), |i| MvStudentT::new(p[0], rows.row(i), &cov), at x;
            Dirichlet::by_row(&rows), |i| Dirichlet::new(rows.row(i)), at x;
            Multinomial::by_row(&n, &shares), |i| Multinomial::new(n[i], shares.row(i)), at k;
            MultinomialLogit::by_row(&n, &rows), |i| Multinomial::new(n[i], shares.row(i)), at k;
            DirichletMultinomial::by_row(&n, &rows), |i| DirichletMultinomial::new(n[i], rows.row(i)), at k;
        }
        let (y, components) = (
            array![0.3, -1.0, 2.0],
            [Normal::new(p[0], p[1])?, Normal::new(-p[2], p[3])?],
        );
        let mixture = Mixture::by_row(&shares, components)?;
        let got = [mixture.logpdf(&y), mixture.logccdf(&y), mixture.mean()].map(to_scalars);
        for i in 0..3 {
            let one = Mixture::new(shares.row(i), components)?;
            let want = [one.logpdf(y[i]), one.logccdf(y[i]), one.mean()];
            assert_close(
                &got.each_ref().map(|got| got[i].detach()),
                &want.map(S::detach),
                1e-12,
            );
        }
        Ok(all.into_iter().chain(got.into_iter().flatten()).collect())
    }
    through!(f).check("rows", &[0.7, 1.6, 2.2, 0.4]);
}

#[test]
fn a_row_outside_the_support_leaves_the_others_alone() -> Result<(), Error> {
    let (alpha, x) = (
        array![[2.0, 3.0], [2.0, 3.0], [1.0, 3.0]],
        array![[0.5, 0.5], [0.5, 0.8], [0.0, 1.0]],
    );
    let each = Dirichlet::by_row(&alpha)?.logpdf(&x);
    assert_close(
        &each.to_vec(),
        &[1.5_f64.ln(), f64::NEG_INFINITY, 3.0_f64.ln()],
        1e-14,
    );
    let counts = array![[1.0, 1.0], [1.0, 1.0], [2.0, 1.0]];
    let p = array![[0.25, 0.75], [0.0, 1.0], [0.5, 0.5]];
    let (total, slopes) = try_value_and_gradient(
        |p| Ok(Multinomial::by_row(2, p)?.loglikelihood(&counts)),
        &p,
    )?;
    assert_close(
        &flatten(&(total, slopes)),
        &[f64::NEG_INFINITY, 4.0, 4.0 / 3.0, 0.0, 0.0, 0.0, 0.0],
        1e-14,
    );
    Ok(())
}

#[test]
fn a_row_may_give_a_component_no_weight() -> Result<(), Error> {
    let components = [Exponential::new(1.0)?, Exponential::new(0.5)?];
    let f = |w| Ok(Mixture::by_row(w, components)?.loglikelihood(0.0));
    let got = try_value_and_gradient(f, &array![[0.0, 1.0], [0.5, 0.5]])?;
    assert_close(
        &flatten(&got),
        &[3.0_f64.ln(), 0.5, 1.0, 2.0 / 3.0, 4.0 / 3.0],
        1e-14,
    );
    Ok(())
}

#[test]
fn an_unlikely_or_impossible_category_keeps_its_log_mass() -> Result<(), Error> {
    let logits = array![[0.0_f64, 40.0], [0.0, 800.0], [f64::NEG_INFINITY, 0.0]];
    let all = CategoricalLogit::new(&logits)?;
    assert_close(
        &all.logpdf(&[1_usize, 1, 1]).to_vec(),
        &[-(-40.0_f64).exp(), 0.0, 0.0],
        1e-14,
    );
    assert_close(
        &all.logpdf(&[0_usize, 0, 0]).to_vec(),
        &[-40.0, -800.0, f64::NEG_INFINITY],
        1e-14,
    );
    assert_eq!(all.logpdf(&[1_usize, 2, 1])[1], f64::NEG_INFINITY);
    Ok(())
}

#[test]
fn a_scalar_mean_and_a_precision_give_the_same_distribution() -> Result<(), Error> {
    let (precision, cov) = (
        array![[2.0, 1.0], [1.0, 1.0]],
        array![[1.0, -1.0], [-1.0, 2.0]],
    );
    let (got, want) = (
        MvNormal::with_precision(0.5, &precision)?,
        MvNormal::new(&[0.5; 2], &cov)?,
    );
    assert_eq!(MvNormal::with_covariance(0.5, &cov)?, want);
    assert_close(
        &flatten(&(got.covariance(), got.variance(), got.mean())),
        &flatten(&(cov, want.variance(), want.mean())),
        1e-14,
    );
    let whitening = transport_to_power(StdNormal, got.clone())?;
    let z = whitening.apply(&[1.5, -1.5])?;
    assert_close(
        &[z.dot(&z), whitening.inverse().apply(&z)?[1]],
        &[2.0, -1.5],
        1e-14,
    );
    let products = got
        .sample_iter(rng())
        .take(4000)
        .map(|x| (x[0] - 0.5) * (x[1] - 0.5));
    assert!((products.sum::<f64>() / 4000.0 + 1.0).abs() < 0.15);
    Ok(())
}

#[test]
fn rows_have_draws_and_moments() -> Result<(), Error> {
    let counts = MultinomialLogit::by_row(&[4, 8], array![[0.0, 3.0_f64.ln()], [0.0, 0.0]])?;
    assert_close(
        &flatten(&(counts.mean(), counts.variance())),
        &[1.0, 3.0, 4.0, 4.0, 0.75, 0.75, 2.0, 2.0],
        1e-14,
    );
    let draws = Vec::from_iter((&counts).sample_iter(rng()).take(2000));
    assert!(draws.iter().all(|draw| counts.insupport(draw)));
    let mean = draws
        .iter()
        .fold(Array2::<f64>::zeros((2, 2)), |sum, draw| sum + draw)
        / 2000.0;
    assert!((mean - counts.mean()).abs().iter().all(|&gap| gap < 0.15));

    let none = MvNormal::with_cholesky(Array2::<f64>::zeros((0, 2)), Array2::<f64>::eye(2))?;
    assert_eq!(
        (
            none.loglikelihood(&none.sample(&mut rng())),
            none.mean().dim()
        ),
        (0.0, (0, 2))
    );
    Ok(())
}

#[test]
fn a_wrong_shape_names_both() {
    let (rows, cov) = (Array2::<f64>::from_elem((3, 2), 0.5), Array2::<f64>::eye(4));
    for (error, words) in [
        (
            MvNormal::with_covariance(&rows, &cov).err(),
            "MvNormal: the shapes [3, 2] and [4, 4]",
        ),
        (
            Multinomial::by_row(&[1, 2], &rows).err(),
            "Multinomial: the shapes [2] and [3, 2]",
        ),
        (
            Multinomial::by_row(1.5, &rows).err(),
            "n must be a whole number, but is 1.5",
        ),
        (
            Mixture::by_row(&rows, [Poisson::new(&[1.0; 2]).unwrap(); 2]).err(),
            "Mixture: the shapes [2] and [3]",
        ),
        (
            MvNormal::with_precision(0.0, -&cov).err(),
            "MvNormal: precision must be positive definite",
        ),
    ] {
        let message = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(message.contains(words), "{message} lacks {words}");
    }
    let panic =
        std::panic::catch_unwind(|| Dirichlet::by_row(&rows).unwrap().logpdf(&cov)).unwrap_err();
    assert_eq!(
        panic.downcast_ref::<String>().unwrap(),
        "Dirichlet: the shapes [3, 2] and [4, 4] do not match"
    );
}
