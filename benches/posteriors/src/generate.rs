//! Simulated data in the shapes of the published sets, so that a clone can run the comparison.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use crate::models::{Known, Variant};

fn normal(rng: &mut StdRng) -> f64 {
    rng.sample(StandardNormal)
}

fn list<T>(len: usize, element: impl FnMut(usize) -> T) -> Vec<T> {
    (0..len).map(element).collect()
}

/// The data of a model, with `scale` times the usual number of observations.
fn data(model: &str, scale: f64, rng: &mut StdRng) -> Value {
    let scaled = |len: u32| (f64::from(len) * scale).ceil() as usize;
    let coin = |rng: &mut StdRng| u8::from(rng.random_bool(0.5));
    match model {
        "eight_schools" => {
            let n = scaled(8);
            json!({ "J": n, "y": list(n, |_| 8.0 + 10.0 * normal(rng)), "sigma": list(n, |_| rng.random_range(9.0..18.0)) })
        }
        "diamonds" => {
            let x = list(scaled(5000), |_| list(24, |_| normal(rng)));
            json!({ "N": x.len(), "K": 24, "X": x, "y": list(x.len(), |i| 8.0 + x[i][0] + normal(rng)) })
        }
        "radon" => {
            let n = scaled(12573);
            let mut county = list(n, |_| rng.random_range(1..=386));
            county.sort_unstable();
            json!({ "N": n, "J": 386, "county": county, "x": list(n, |_| coin(rng)), "y": list(n, |_| 1.0 + normal(rng)) })
        }
        "wells" => {
            let n = scaled(3020);
            json!({
                "N": n,
                "dist": list(n, |_| 40.0 * normal(rng).exp()),
                "arsenic": list(n, |_| rng.random_range(0.5..4.0)),
                "assoc": list(n, |_| coin(rng)),
                "educ": list(n, |_| rng.random_range(0..13)),
                "switched": list(n, |_| coin(rng)),
            })
        }
        "irt_2pl" => {
            json!({ "I": 20, "J": scaled(100), "y": list(20, |_| list(scaled(100), |_| coin(rng))) })
        }
        "gauss_mix" => {
            json!({ "N": scaled(1000), "y": list(scaled(1000), |_| 5.5 * f64::from(coin(rng)) - 2.75 + normal(rng)) })
        }
        "garch11" => {
            json!({ "T": scaled(200), "sigma1": 0.5, "y": list(scaled(200), |_| 5.0 + 2.0 * normal(rng)) })
        }
        "arma11" => json!({ "T": scaled(200), "y": list(scaled(200), |_| normal(rng)) }),
        "hmm" => {
            json!({ "N": scaled(100), "y": list(scaled(100), |n| if n / 7 % 3 == 0 { 3.0 } else { 9.0 } + normal(rng)) })
        }
        "gp_poisson" => {
            json!({ "N": scaled(11), "x": list(scaled(11), |i| 2 * i), "k": list(scaled(11), |_| rng.random_range(0..80)) })
        }
        "lotka_volterra" => {
            json!({ "N": scaled(20), "steps": 10, "y": list(scaled(20) + 1, |_| [normal(rng).exp(), normal(rng).exp()]) })
        }
        "mvn_wishart" => {
            json!({ "N": scaled(46), "K": 6, "y": list(scaled(46), |_| list(6, |_| normal(rng).exp())) })
        }
        _ => unreachable!("each known model has data"),
    }
}

/// Writes `data.json` and `reference.json`. Other data in their place is left alone.
pub(crate) fn write(dir: &Path, known: &Known, scale: f64) -> Result<()> {
    ensure!(
        scale > 0.0 && scale <= 100.0,
        "the scale is {scale}, but must be above 0 and at most 100"
    );
    let (mut rng, dir) = (StdRng::seed_from_u64(1), dir.join(known.name));
    let data = data(known.name, scale, &mut rng).to_string();
    let (data_path, reference_path) = (dir.join("data.json"), dir.join("reference.json"));
    let is_free = fs::read_to_string(&data_path)
        .map_or(!data_path.exists() && !reference_path.exists(), |old| {
            old == data
        });
    ensure!(
        is_free,
        "{} holds other data: choose a new folder",
        dir.display()
    );

    let model = (known.load)(&data)?;
    let point = |_| {
        let (theta, mut grad) = (
            list(model.dim(), |_| rng.random_range(-0.5..0.5)),
            vec![0.0; model.dim()],
        );
        let logp = model.gradient(Variant::Tuned)(&theta, &mut grad)?;
        Ok(json!({ "theta": theta, "logp": logp, "grad": grad }))
    };
    let reference =
        json!({ "dim": model.dim(), "points": (0..3).map(point).collect::<Result<Value>>()? });
    fs::create_dir_all(&dir)
        .and_then(|()| fs::write(data_path, data))
        .and_then(|()| fs::write(reference_path, reference.to_string()))
        .with_context(|| format!("cannot write to {}", dir.display()))
}

#[test]
fn a_repeated_gradient_allocates_nothing_that_grows_with_the_data() {
    let bytes = |known: Known, scale: f64| {
        let model =
            (known.load)(&data(known.name, scale, &mut StdRng::seed_from_u64(1)).to_string())
                .unwrap();
        let (theta, mut grad) = (vec![0.1; model.dim()], vec![0.0; model.dim()]);
        let mut gradient = model.gradient(Variant::Tuned);
        let mut once =
            || allocation_counter::measure(|| _ = gradient(&theta, &mut grad).unwrap()).bytes_total;
        [once(), once()][1]
    };
    let growing = crate::models::MODELS
        .into_iter()
        .filter(|known| known.name != "gp_poisson")
        .filter_map(|known| {
            // At both scales even the eight schools are an array, and not a list of scalars.
            let [small, large] = [2.5, 5.0].map(|scale| {
                std::thread::spawn(move || bytes(known, scale))
                    .join()
                    .unwrap()
            });
            (large > small).then_some((known.name, small, large))
        });
    assert_eq!(Vec::from_iter(growing), []);
}

#[test]
fn a_compiled_gradient_allocates_nothing() {
    for known in crate::models::MODELS {
        let data = data(known.name, 0.2, &mut StdRng::seed_from_u64(1));
        let model = (known.load)(&data.to_string()).unwrap();
        let (theta, mut grad) = (vec![0.1; model.dim()], vec![0.0; model.dim()]);
        for variant in [Variant::Compiled, Variant::LoopsCompiled] {
            let mut gradient = model.gradient(variant);
            let mut once = || _ = gradient(&theta, &mut grad).unwrap();
            (0..crate::commands::CALLS_TO_WARM_UP).for_each(|_| once());
            let count = allocation_counter::measure(once).count_total;
            assert_eq!(count, 0, "{}, {variant:?}", known.name);
        }
    }
}
