//! Reading the parts of a value in a loop is linear, and memory is given back.

use allocation_counter::measure;
use autodiff::arrays::{index_axis, logsumexp, select, slice};
use autodiff::prelude::*;

/// On a thread with no spare memory, four times the size must allocate less than eight times as much.
#[track_caller]
fn assert_linear(work: impl Fn(usize) + Sync) {
    let bytes = |len| {
        std::thread::scope(|scope| {
            scope
                .spawn(|| measure(|| work(len)).bytes_total)
                .join()
                .unwrap()
        })
    };
    let (small, large) = (bytes(100), bytes(400));
    assert!(large < 8 * small, "{small} and {large} bytes");
}

#[derive(Differentiable)]
struct Layer {
    w: Array1<f64>,
    others: Vec<Array1<f64>>,
}

#[test]
fn a_field_that_is_read_again_and_again() {
    assert_linear(|len| {
        let layer = Layer {
            w: Array1::ones(len),
            others: vec![Array1::ones(len); 2],
        };
        let slopes = gradient(
            |p| {
                (0..len)
                    .map(|i| p.w().at(i) + p.others().at(i % 2).at(i) * 3.0)
                    .sum()
            },
            &layer,
        );
        assert_eq!(
            (slopes.w.sum(), slopes.others[1][1], slopes.others[1][0]),
            (len as f64, 3.0, 0.0)
        );
    });
}

#[test]
fn a_part_that_is_read_again_and_again() {
    assert_linear(|len| {
        let x = ArrayPartition::new((Array1::<f64>::ones(len), Array1::<f64>::ones(2)));
        assert_eq!(
            gradient(|x| (0..len).map(|i| x.parts().0.at(i) * 2.0).sum(), &x)[len - 1],
            2.0
        );
    });
}

#[test]
fn a_field_that_was_first_read_in_a_closure() {
    use autodiff::chainrules::{EngineConfig, RuleConfig};
    let total = |p: Var<Layer>| {
        _ = EngineConfig::<Var<f64>>::default().rrule_via_ad(|x: Var<f64>| x * p.w().at(0), &1.0);
        let root = implicit_root(&2.0, p.w(), |x, w| x - w.at(0) * 2.0).unwrap();
        root + p.w().sum()
    };
    let slopes = gradient(
        total,
        &Layer {
            w: Array1::ones(20),
            others: Vec::new(),
        },
    );
    assert_eq!((slopes.w[0], slopes.w[1]), (3.0, 1.0));
}

#[test]
fn parts_in_forward_mode() {
    assert_linear(|len| {
        let x = Array1::<f64>::ones(len);
        let parts = |x: Array1<Dual<f64>>| {
            let (mut p, column) = (Unconstrained::new(&x), x.view().insert_axis(Axis(1)));
            (0..len)
                .map(|i| {
                    p.vector(1)[0]
                        + slice(&x, s![i..=i])[0]
                        + select(&x, Axis(0), &[i])[0]
                        + index_axis(column, Axis(0), i)[0]
                })
                .sum::<Dual<f64>>()
        };
        assert_eq!(pushforward(parts, &x, &x).1, 4.0 * len as f64);
    });
    assert_linear(|len| {
        let x = VectorOfArray::from(vec![array![1.0, 2.0]; len]);
        let members = |x: VectorOfArray<Array1<Dual<f64>>>| {
            (0..x.member_count())
                .map(|i| x.member(i)[0] + x.element(i, 1))
                .sum::<Dual<f64>>()
        };
        assert_eq!(pushforward(members, &x, &x).1, 3.0 * len as f64);
    });
}

#[test]
fn one_observation_at_a_time() {
    assert_linear(|len| {
        let (logits, uniform) = (
            Array1::<f64>::zeros(len),
            Array1::from_elem(len, 1.0 / len as f64),
        );
        let each = |x| {
            let categories = CategoricalLogit::new(x).unwrap();
            (1..len).map(|k| categories.logpdf(k)).sum()
        };
        assert!((gradient(each, &logits)[0] + 1.0 - uniform[0]).abs() < 1e-12);
        let each = |p| {
            let categories = Categorical::new(p).unwrap();
            (1..len).map(|k| categories.logpdf(k)).sum()
        };
        assert!((gradient(each, &uniform)[1] * uniform[1] - 1.0).abs() < 1e-12);
        let plain = CategoricalLogit::new(&logits).unwrap();
        assert!((0..len).all(|k| (plain.logpdf(k) - uniform[k].ln()).abs() < 1e-12));
    });
}

#[test]
fn memory_is_flat_over_many_forward_passes() {
    let x = Array1::linspace(0.0, 1.0, 50);
    let run =
        |calls| (0..calls).for_each(|_| _ = pushforward(|x| logsumexp(slice(&x, s![1..])), &x, &x));
    run(100);
    assert_eq!(measure(|| run(1000)).bytes_current, 0);
}

fn large(x: Var<f64>) -> Var<f64> {
    // Only a product of two slots is recorded.
    (0..1_100_000).fold(hook(x, |dx| dx), |y, _| y * x)
}

#[test]
fn the_memory_of_one_large_call_is_given_back() {
    let kept = |calls: &[fn(Var<f64>) -> Var<f64>]| {
        measure(|| calls.iter().for_each(|&f| _ = gradient(f, &1.0))).bytes_current
    };
    assert!(kept(&[large]) < 1 << 20);
    // The second in a row is likely not the last.
    assert!(kept(&[large]) > 30 << 20);
    assert!(kept(&[|x| x]) < -(30 << 20));
    assert!(kept(&[|x| checkpointed(x, large), |x| x]) < 1 << 20);
}

#[cfg(feature = "rayon")]
#[test]
fn a_worker_gives_back_the_memory_of_a_large_chunk() {
    let pool = rayon_core::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .unwrap();
    let both = std::sync::Barrier::new(2);
    let term = |x, _| {
        both.wait();
        large(x)
    };
    pool.install(|| gradient(|x| parallel_sum(x, 0..2, term), &1.0));
    // A small gradient frees whatever its thread still holds.
    let freed = pool.broadcast(|_| -measure(|| _ = gradient(|x| x, &1.0)).bytes_current);
    assert!(freed.iter().all(|&bytes| bytes < 1 << 20), "{freed:?}");
}
