//! Jobs of two and three ranks on this machine. Each test starts itself again under `mpirun`.

use std::process::Command;

use autodiff::fit::{Model, Sampler};
use autodiff::prelude::*;
use autodiff_mpi::Ranks;

/// Runs `job` on `count` ranks, and gives what each that did not panic had to say.
fn on_ranks(count: usize, job: fn(&Ranks) -> String) -> Vec<String> {
    let name = std::thread::current().name().unwrap().to_owned();
    if std::env::var_os("IS_RANK").is_some() {
        let answer = std::panic::catch_unwind(|| {
            Ranks::new().map(|ranks| format!("{} {}", ranks.index(), job(&ranks)))
        });
        answer
            .into_iter()
            .for_each(|answer| print!("\nanswer {}\n", answer.unwrap()));
        std::process::exit(0);
    }
    let mut command = Command::new("mpirun");
    command
        .args(["-n", &count.to_string()])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", &name, "--nocapture"]);
    let output = command
        .env("IS_RANK", "1")
        .env("MPIEXEC_TIMEOUT", "120")
        .output()
        .expect("mpirun is installed");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let text = String::from_utf8(output.stdout).unwrap();
    let mut answers = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("answer ")));
    answers.sort();
    answers
        .into_iter()
        .map(|answer| answer[2..].to_owned())
        .collect()
}

fn shard(index: usize) -> Array1<f64> {
    Array1::from_shape_fn(5 + index, |i| ((i + 7 * index) as f64).sin())
}

fn likelihood<T: Real<Base = f64>>(
    (mu, sigma): (Var<T>, Var<T>),
    y: ArrayView1<f64>,
) -> Result<Var<T>, Error> {
    Ok(Normal::new(mu, sigma)?.loglikelihood(y))
}

#[test]
fn all_ranks_get_the_derivatives_of_the_whole_with_the_same_bits() {
    let answers = on_ranks(3, |ranks| {
        let (own, all) = (
            shard(ranks.index()),
            Array1::from_iter((0..3).flat_map(shard)),
        );
        let sharded = |x| {
            ranks.sum(x, |x| {
                try_parallel_sum(x, own.axis_chunks_iter(Axis(0), 2), likelihood)
            })
        };
        let got = try_value_gradient_hessian(sharded, (&0.3_f64, &1.7_f64)).unwrap();
        let want = try_value_gradient_hessian(|x| likelihood(x, all.view()), (&0.3_f64, &1.7_f64))
            .unwrap();
        let gaps = [
            got.0 - want.0,
            got.1.0 - want.1.0,
            got.1.1 - want.1.1,
            (&got.2 - want.2).abs().sum(),
        ];
        assert!(gaps.iter().all(|gap: &f64| gap.abs() < 1e-12), "{gaps:?}");
        format!("{:?}", (got.0, got.1, got.2.as_slice()))
    });
    assert!(
        answers.len() == 3 && answers.iter().all(|answer| *answer == answers[0]),
        "{answers:?}"
    );
}

#[test]
fn a_sampler_has_the_same_draws_on_all_ranks_though_one_rejects_points() {
    let answers = on_ranks(2, |ranks| {
        let fit = Sampler::new()
            .chains(2)
            .warmup(40)
            .draws(20)
            .sample(|m: &mut Model| {
                let mu = m.param("mu", Normal::new(0.0, 1.0)?)?;
                let sigma = |mu| {
                    if ranks.index() == 1 {
                        mu
                    } else {
                        Var::constant(1.0)
                    }
                };
                m.add_term(ranks.sum(mu, |mu| {
                    likelihood((mu, sigma(mu)), shard(ranks.index()).view())
                })?)
            });
        let draws = fit.unwrap().get("mu").unwrap().into_raw_vec_and_offset().0;
        assert!(draws.iter().all(|&mu| mu > 0.0) && draws[0] != draws[39]);
        format!("{draws:?}")
    });
    assert!(
        answers.len() == 2 && answers[0] == answers[1],
        "{answers:?}"
    );
}

/// The outcome of a sum at `x` whose term on rank 1 is `odd`.
fn outcome(ranks: &Ranks, x: f64, odd: fn() -> Result<Var<f64>, Error>) -> String {
    match try_gradient(
        |x| ranks.sum(x, |x| if ranks.index() == 1 { odd() } else { Ok(x) }),
        &x,
    ) {
        Ok(slope) => format!("slope {slope};"),
        Err(error) => format!("{} {error};", error.is_rejection()),
    }
}

#[test]
fn a_rejection_or_an_error_on_one_rank_is_one_on_all_and_the_next_sum_works() {
    let answers = on_ranks(2, |ranks| {
        let terms: [fn() -> _; 3] = [
            || Err(Normal::new(0.0, -1.0).unwrap_err()),
            || Err(Error::other("no such file")),
            || Ok(Var::constant(2.0)),
        ];
        terms.map(|term| outcome(ranks, 1.0, term)).concat()
    });
    assert_eq!(
        answers,
        [
            "true the term of another rank: the point is outside the support;false rank 1: no such file;slope 1;",
            "true Normal: sigma must be positive and finite, but is -1.0;false no such file;slope 1;"
        ]
    );
}

#[test]
fn a_panic_reaches_the_others_and_nothing_waits_for_its_rank() {
    let answers = on_ranks(3, |ranks| {
        [0; 3]
            .map(|_| outcome(ranks, 1.0, || panic!("out of {}", "cheese")))
            .concat()
    });
    let gone = "false Ranks: rank 1 has left the job, as after an error or a panic of its own;";
    assert_eq!(
        answers,
        [0; 2].map(|_| format!("false rank 1: it panicked: out of cheese;{gone}{gone}"))
    );
}

#[test]
fn ranks_at_different_points_are_refused() {
    let answers = on_ranks(2, |ranks| {
        outcome(ranks, ranks.index() as f64, || Ok(Var::constant(0.0)))
            + &Ranks::new().unwrap_err().to_string()
    });
    assert!(
        answers.len() == 2
            && answers
                .iter()
                .all(|answer| answer.contains("rank 1 is at another point")
                    && answer.ends_with("only once"))
    );
}
