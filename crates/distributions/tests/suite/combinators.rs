//! Distributions that are built from others, and parameters that are arrays.

use chainrules_core::{Error, Real, to_scalars};
use distributions::*;
use measure_base::{Measure, spike_mixture};
use ndarray::{Array1, Array2, Axis, array, stack};
use rand::distr::Distribution;

use crate::edges::expect;
use crate::through::through;
use crate::{assert_close, rng};

const INF: f64 = f64::INFINITY;

#[test]
fn arrays_agree_with_a_loop_over_scalars() {
    fn f<S: Real<Base = f64>>(p: &[S]) -> Result<Vec<S>, Error> {
        let (column, row, x) = (
            array![[p[0]], [p[1]]],
            array![p[2], p[3], p[4]],
            array![0.7, 1.1, 2.0],
        );
        let (w, mut all) = (array![p[5], -p[5] + 1.0], Vec::new());
        macro_rules! compare {
            ($(|$a:ident, $b:ident| $d:expr;)*) => {$(
                let ($a, $b) = (&column, &row);
                let (d, each) = ($d, to_scalars($d.logpdf(&x)));
                let (tails, means) = (to_scalars(d.logccdf(&x)), to_scalars(d.quantile(0.3)?));
                for ((i, j), got) in each.indexed_iter() {
                    let ($a, $b) = (column[(i, 0)], row[j]);
                    let want = [$d.logpdf(x[j]), $d.logccdf(x[j]), $d.quantile(0.3)?];
                    assert_close(&[*got, tails[(i, j)], means[(i, j)]].map(S::detach), &want.map(S::detach), 1e-12);
                }
                assert_close(&[d.loglikelihood(&x).detach()], &[each.sum().detach()], 1e-12);
                all.extend(each.into_iter().chain(tails).chain(means).chain([d.loglikelihood(&x)]));
            )*};
        }
        compare! {
            |a, b| Frechet::new(a, b)?;
            |a, b| Exponential::new(a)?.truncated(0.5, b)?;
            |a, b| Chi::new(a)?.affine(-1.0, b)?;
            |a, b| Mixture::new(&w, (Exponential::new(a)?, Normal::new(b, 1.0)?))?;
        }
        Ok(all)
    }
    through!(f).check("arrays", &[1.3, 2.1, 2.4, 2.9, 3.3, 0.4]);
}

#[test]
fn a_row_of_parameters_serves_each_observation() {
    fn f<S: Real<Base = f64>>(p: &[S]) -> Result<Vec<S>, Error> {
        let (rows, k) = (array![[p[0], p[1], p[2]], [p[3], p[0], p[1]]], [2_usize, 0]);
        let (eta, cuts) = (array![p[2], p[3]], array![p[0], p[1]]);
        let got = [
            CategoricalLogit::new(&rows)?.logpdf(&k),
            OrderedLogistic::new(&eta, &cuts)?.logpdf(&k),
            PoissonBinomial::new(&rows)?.logpdf(&k),
        ];
        let got = got.map(to_scalars);
        for i in 0..2 {
            let (row, k) = (rows.row(i), k[i]);
            let want = [
                CategoricalLogit::new(row)?.logpdf(k),
                OrderedLogistic::new(eta[i], &cuts)?.logpdf(k),
                PoissonBinomial::new(row)?.logpdf(k),
            ];
            assert_close(
                &got.each_ref().map(|got| got[i].detach()),
                &want.map(S::detach),
                1e-13,
            );
        }
        Ok(got.into_iter().flatten().collect())
    }
    through!(f).check("rows", &[0.2, 0.7, 0.4, 0.55]);
}

#[test]
fn products_have_the_axes_of_their_places_first() -> Result<(), Error> {
    let (a, b) = (
        MvNormal::diagonal(&[0.0, 1.0, 2.0], 1.0)?,
        MvNormal::diagonal(&[5.0; 3], 2.0)?,
    );
    let x = array![[0.5, 1.0, 1.5], [4.0, 3.0, 7.0]];
    let (unlike, alike) = (
        arraydist(vec![a.clone(), b.clone()])?,
        filldist(a.clone(), 2),
    );
    let want = [a.logpdf(x.row(0)) + b.logpdf(x.row(1)), a.loglikelihood(&x)];
    assert_close(&[unlike.logpdf(&x), alike.logdensityof(&x)], &want, 1e-14);
    assert_close(
        &unlike.logpdf(&stack![Axis(0), x, x]).to_vec(),
        &[want[0]; 2],
        1e-14,
    );
    assert_eq!(
        (unlike.mean(), unlike.dof(), unlike.sample(&mut rng()).dim()),
        (array![[0.0, 1.0, 2.0], [5.0; 3]], Some(6), (2, 3))
    );

    let grid = arraydist(x.mapv(|theta| Exponential::new(theta).unwrap()))?;
    assert_close(
        &[grid.logpdf(&x)],
        &[Exponential::new(&x)?.loglikelihood(&x)],
        1e-14,
    );
    assert_eq!(
        filldist(Normal::new(0.0, 1.0)?, 0).logpdf(&Array1::<f64>::zeros(0)),
        0.0
    );
    assert!(arraydist(vec![a, MvNormal::diagonal(&[0.0], 1.0)?]).is_err());
    Ok(())
}

#[test]
fn a_weight_of_zero_still_has_a_slope() {
    let mixture = |[w]: [autodiff_tape::Var<f64>; 1]| {
        Mixture::new(
            array![w, 1.0 - w],
            [Exponential::new(1.0)?, Exponential::new(0.5)?],
        )
    };
    expect(
        [0.0],
        |w| Ok(mixture(w)?.logpdf(0.0)),
        &[2.0_f64.ln(), -0.5],
    );
    expect(
        [0.0],
        |w| Ok(mixture(w)?.logccdf(1.0)),
        &[-2.0, 1.0_f64.exp_m1()],
    );
    let inflated = |[w]: [autodiff_tape::Var<f64>; 1]| {
        Ok(spike_mixture(Poisson::new(2.0_f64.ln())?, w)?.logdensityof(0.0))
    };
    expect([0.5], inflated, &[0.75_f64.ln(), -0.5 / 0.75]);
    expect([1.0], inflated, &[0.5_f64.ln(), -1.0]);
}

#[test]
fn a_truncation_keeps_its_digits_and_its_heavy_tails() -> Result<(), Error> {
    let sliver = Logistic::new(0.0, 1.0)?.truncated(1.0, 1.0 + 2.0_f64.powi(-40))?;
    assert_close(&[sliver.logpdf(1.0)], &[40.0 * 2.0_f64.ln()], 1e-12);
    let far = Exponential::new(1.0)?.truncated(5000.0, INF)?;
    assert_close(
        &[
            far.mean() - 5000.0,
            far.variance(),
            far.quantile(0.5)? - 5000.0,
        ],
        &[1.0, 1.0, 2.0_f64.ln()],
        1e-9,
    );
    let far = TruncatedNormal::new(0.0, 1.0, 1000.0, INF)?;
    assert_close(
        &[far.mean() - 1000.0, far.variance()],
        &[1e-3 - 2e-9, 1e-6 - 6e-12],
        1e-8,
    );
    let cauchy = Cauchy::new(0.0, 1.0)?;
    assert_eq!(
        [
            cauchy.truncated(0.0, INF)?.mean(),
            cauchy.truncated(-INF, 0.0)?.mean()
        ],
        [INF, -INF]
    );
    Ok(())
}

#[test]
fn a_bad_combination_is_named() -> Result<(), Error> {
    let (normal, poisson) = (Normal::new(0.0, 1.0)?, Poisson::new(1.0)?);
    for (error, words) in [
        (
            normal.truncated(1.0, 0.0).err(),
            "truncated: upper must be at least `lower`, but is 0.0",
        ),
        (
            normal.truncated(1.0, 1.0).err(),
            "the mass from lower to upper must be positive",
        ),
        (
            poisson.truncated(1.2, 1.8).err(),
            "the mass from lower to upper must be positive",
        ),
        (
            normal.truncated(&[0.0; 2], &[1.0; 3]).err(),
            "the shapes [2] and [3]",
        ),
        (
            normal.affine(0.0, 0.0).err(),
            "affine: scale must be other than 0",
        ),
        (
            poisson.affine(0.5, 1.0).err(),
            "whole for a discrete distribution",
        ),
        (
            normal.quantile(1.5).err(),
            "quantile: p must be from 0 to 1, but is 1.5",
        ),
        (
            Mixture::new(&[0.5, 0.6], [normal; 2]).err(),
            "the sum of the weights must be 1, but is 1.1",
        ),
        (
            Mixture::new(&[1.0], [normal; 2]).err(),
            "the shapes [1] and [2]",
        ),
        (
            Mixture::new(&[0.5, 0.5], (normal, poisson)).err(),
            "some components are discrete",
        ),
        (
            Binomial::new(2.5, 0.5).err(),
            "Binomial: n must be a whole number, but is 2.5",
        ),
        (
            Triangular::new(0.0, &[1.0, 3.0], 2.0).err(),
            "Triangular: c must be from `a` to `b`, but is 2.0",
        ),
        (
            Categorical::new(&array![[0.5, 0.5], [0.5, 0.25]]).err(),
            "the sum of p must be 1, but is 0.75",
        ),
        (
            CategoricalLogit::new(&Array2::<f64>::zeros((1, 0))).err(),
            "the greatest of the logits",
        ),
        (
            OrderedLogistic::new(0.0, &[1.0, 1.0]).err(),
            "greater than the one before",
        ),
        (
            Gamma::with_rate(1.0, -2.0).err(),
            "Gamma: rate must be positive and finite, but is -2.0",
        ),
    ] {
        assert!(
            error.is_some_and(|error| error.to_string().contains(words)),
            "{words}"
        );
    }
    Ok(())
}

#[test]
fn single_precision_goes_through_every_path() -> Result<(), Error> {
    let f = |theta| {
        Ok(Frechet::new(2.0_f32, theta)?
            .truncated(1.0_f32, f32::INFINITY)?
            .loglikelihood(&[1.5_f32, 3.0]))
    };
    let g = |theta| {
        Ok(Frechet::new(2.0, theta)?
            .truncated(1.0, INF)?
            .loglikelihood(&[1.5, 3.0]))
    };
    let (single, double): (f32, f64) = (
        autodiff_tape::try_gradient(f, &2.0_f32)?,
        autodiff_tape::try_gradient(g, &2.0)?,
    );
    assert_close(&[single.into()], &[double], 1e-5);
    let draw: f32 = Gamma::new(2.0_f32, 1.0_f32)?.sample(&mut rng());
    assert!(draw > 0.0);
    Ok(())
}
