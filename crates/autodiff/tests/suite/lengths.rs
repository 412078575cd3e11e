//! A vector takes another route at each length: a list of scalars, a register's tail, or pairs of registers. Each must
//! agree with a loop over scalars.

use autodiff::prelude::*;
use chainrules_math::InstructionSet;

type Vector = Var<Array1<f64>>;

fn wave(len: usize, phase: f64) -> Array1<f64> {
    Array1::from_shape_fn(len, |i| (1.7 * i as f64 + phase).sin())
}

#[track_caller]
fn assert_agree(
    lengths: impl Iterator<Item = usize>,
    whole: impl Fn(Vector, Var<f64>, &Array1<f64>) -> Var<f64>,
    term: impl Fn(Var<f64>, Var<f64>, f64) -> Var<f64>,
) {
    for len in lengths {
        let (x, data) = (wave(len, 0.3), wave(len, 2.0));
        let by_terms =
            |(x, s): (Var<Vec<f64>>, _)| (0..len).map(|i| term(x.at(i), s, data[i])).sum();
        let (y, (dx, ds)) = value_and_gradient(by_terms, (&x.to_vec(), &0.4));
        for set in InstructionSet::available() {
            let got = set.run(|| value_and_gradient(|(x, s)| whole(x, s, &data), (&x, &0.4)));
            let pairs = got
                .1
                .0
                .iter()
                .zip(&dx)
                .chain([(&got.0, &y), (&got.1.1, &ds)]);
            for (got, want) in pairs {
                assert!(
                    (got - want).abs() <= 1e-12 * want.abs().max(1.0),
                    "{got} is not {want} at length {len} on {set:?}"
                );
            }
        }
    }
}

#[test]
fn operators_slices_and_sums() {
    assert_agree(
        0..=40,
        |x, s, data| {
            ((x * s).exp() * data - x.slice(s![..]) * x).sum() + Var::from_iter(x.to_vec()).sum()
        },
        |x, s, datum| (x * s).exp() * datum - x * x + x,
    );
}

#[test]
fn a_vector_that_is_read_both_whole_and_by_element() {
    assert_agree(
        0..=40,
        |x, s, data| {
            (x * s).reverse(Axis(0)).matmul(data.slice(s![..;-1]))
                + (0..x.len()).map(|i| x.at(i).sin()).sum::<Var<f64>>()
        },
        |x, s, datum| x * s * datum + x.sin(),
    );
}

#[test]
fn a_density_with_a_hoisted_term() {
    assert_agree(
        0..=40,
        |x, s, data| Normal::new(x, s).unwrap().loglikelihood(data),
        |x, s, datum| -0.5 * ((datum - x) / s).powi(2) - s.ln() - 0.5 * std::f64::consts::TAU.ln(),
    );
}

#[test]
fn terms_that_share_a_logarithm() {
    // Near a logit of 0 the shared product doubles with each term, and would overflow in a long sum.
    assert_agree(
        (0..=40).chain([20_000]),
        |x, s, data| {
            BernoulliLogit::new(x * s * 0.01)
                .unwrap()
                .loglikelihood(data.mapv(|datum| datum > 0.0))
        },
        |x, s, datum| -(x * s * if datum > 0.0 { -0.01 } else { 0.01 }).softplus(),
    );
}

#[test]
fn a_mixture_in_one_pass() {
    let components = |s: Var<f64>| {
        [
            Normal::new(s, s * s).unwrap(),
            Normal::new(-s, s.exp()).unwrap(),
        ]
    };
    assert_agree(
        (0..=40).chain([1000]),
        |_, s, data| {
            Mixture::new(&[s, 1.0 - s], components(s))
                .unwrap()
                .loglikelihood(data)
        },
        |_, s, datum| {
            let [a, b] = components(s).map(|component| component.logpdf(datum).exp());
            (s * a + (1.0 - s) * b).ln()
        },
    );
}
