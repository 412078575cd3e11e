//! Random programs, compiled at one point and run at others. `AUTODIFF_PROGRAMS` sets their number.

#[path = "compile/answers.rs"]
mod answers;

use std::cell::{Cell, RefCell};

use autodiff::prelude::*;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use answers::{Matrix, Scalar, Vector, WARM_UP, answer, distance, on_tape};

const SCALARS: usize = 4;
const ROUND_NUMBERS: [f64; 6] = [0.0, 1.0, -1.0, 0.5, 2.0, 0.0];

/// An operation, and the earlier values that it reads.
type Step = [usize; 4];

#[derive(Debug)]
struct Program {
    /// The length of the vectors and loops, and the order of the matrices.
    len: usize,
    order: usize,
    steps: Vec<Step>,
    /// The body of each loop.
    body: Vec<Step>,
    data: Array1<f64>,
    indices: Vec<usize>,
}

fn pick<T: Copy>(values: &[T], which: usize) -> T {
    // Recent values are likelier, so that programs are deep.
    values[values.len()
        - 1
        - (which / 2)
            % if which.is_multiple_of(2) {
                values.len().min(2)
            } else {
                values.len()
            }]
}

/// A run of a program. With noise, results and the slopes of operands are off by a few roundings, which shows how far
/// rounding can move the answer.
struct Run<'a> {
    program: &'a Program,
    noise: Option<RefCell<StdRng>>,
}

impl Run<'_> {
    fn error(&self) -> f64 {
        self.noise.as_ref().map_or(0.0, |rng| {
            rng.borrow_mut().random_range(-8.0..8.0) * f64::EPSILON
        })
    }

    /// Round numbers stay round, so that noise excuses no fault at their ties and kinks.
    fn factor(&self, x: f64) -> f64 {
        if x.to_bits() << 28 == 0 || !x.is_finite() {
            1.0
        } else {
            1.0 + self.error()
        }
    }

    fn operand(&self, values: &[Scalar], which: usize) -> Scalar {
        let (x, factor) = (pick(values, which), 1.0 + self.error());
        if self.noise.is_some() {
            hook(x, move |d| d * factor)
        } else {
            x
        }
    }

    fn operands(&self, vectors: &[Vector], which: usize) -> Vector {
        let (x, factor) = (pick(vectors, which), 1.0 + self.error());
        if self.noise.is_some() {
            hook(x, move |d| d * factor)
        } else {
            x
        }
    }

    fn scalar(&self, [operation, i, j, k]: Step, values: &[Scalar]) -> Result<Scalar, Error> {
        let [a, b, c] = [i, j, k].map(|which| self.operand(values, which));
        let y = match operation % 40 {
            0..=2 => a + b,
            3..=4 => a - b,
            5..=7 => a * b,
            8 => a / b,
            9 => a * ROUND_NUMBERS[k % 6] + ROUND_NUMBERS[j % 6],
            10 => -a,
            11 => a.abs(),
            12 => a.max(b),
            13 => a.min(b),
            14 => a.abs().sqrt(),
            15 => a.tanh().exp(),
            16 => (a * a + 0.5).ln(),
            17 => a.logistic(),
            18 => a.softplus(),
            19 => a.logaddexp(b),
            20 => a.powi(k as i32 % 5 - 1),
            21 => a.sin() * b.cos(),
            22 => a.floor() + b,
            23 => a.hypot(b),
            24 => a.xlogy(b.abs()),
            25 => a.abs().powf(b.tanh()),
            26 => if_else(is_less(0.0, a), a.ln(), b),
            27 => if_else(is_less_or_equal(a, b), c, a.sqrt()),
            28 if a < b => c.exp_m1(),
            28 => c.erf(),
            29 if a == b || c > 3.0 => a * c,
            29 => ignore_derivatives(a) * b,
            30 => {
                let (mut y, mut halvings) = (a, 0);
                while y.abs() > 2.0 && halvings < 3 {
                    (y, halvings) = (y / 2.0, halvings + 1);
                }
                y
            }
            31 => Normal::new(a, b + 1.0)?.logpdf(c),
            32 => Normal::new(a, b.softplus())?.logcdf(c),
            33 => Gamma::new(a.softplus(), b.cosh())?.logpdf(c + 1.0),
            34 => StudentT::new(3.0, a, b.abs() + 0.1)?.logpdf(c),
            35 => BernoulliLogit::new(a)?.logpdf((k % 2) as f64),
            36 => PoissonLog::new(a.tanh())?.logpdf((k % 4) as f64),
            37 => Laplace::new(a, 2.0)?.logpdf(b),
            38 => Uniform::new(a.min(0.0) - 2.0, b + 3.0)?.logpdf(c),
            _ => a.copysign(b),
        };
        Ok(if self.noise.is_some() {
            y * self.factor(y.value())
        } else {
            y
        })
    }

    fn vector(
        &self,
        [operation, i, j, k]: Step,
        scalars: &[Scalar],
        vectors: &[Vector],
    ) -> Result<Vector, Error> {
        let Program {
            len,
            order,
            data,
            indices,
            ..
        } = self.program;
        let (u, v, a) = (
            self.operands(vectors, i),
            self.operands(vectors, j),
            self.operand(scalars, k),
        );
        let square = |u: Vector| -> Matrix {
            u.gather((0..order * order).map(|i| (i * i + i / order) % len))
                .reshape((*order, *order))
        };
        let filled = |m: Matrix| m.flatten().gather((0..*len).map(|i| i % (order * order)));
        let definite = || {
            let factor = square(self.noisy(u.tanh()));
            let noisy = self
                .noisy(factor.matmul(factor.t()).flatten())
                .reshape((*order, *order));
            (noisy + noisy.t()) / 2.0 + (a.tanh() + 0.5) * Array2::<f64>::eye(*order)
        };
        let y = match operation % 28 {
            0 => u + v,
            1 => u * v,
            2 => a * u - data,
            3 => u / (v.abs() + 0.5),
            4 => u * data + a,
            5 => u.max(v).min(a),
            6 => u.logaddexp(v).tanh(),
            7 => u.select(Axis(0), indices),
            8 => u.scatter_add(Axis(0), indices, v),
            9 => u.put(Axis(0), indices, v),
            10 => cat(Axis(0), (u.slice(s![k % len..]), v.slice(s![..k % len]))),
            11 => u.cumsum() / *len as f64,
            12 => u.log_softmax(),
            13 => u.sort(Axis(0)),
            14 => if_else(is_less(u, v), u.abs().sqrt(), v.logistic()),
            15 => broadcast_scan((a, u, v), |(state, u, v)| (0.5 * state * u.tanh()).max(v))
                .slice(s![1..]),
            16 => Normal::new(u, a + 1.5)?.logpdf(data),
            17 => BernoulliLogit::new(u)?.logpdf(data.mapv(|x| f64::from(x > 0.0))),
            18 => LogNormal::new(a, v.softplus())?.logpdf(u + 2.0),
            19 => outer(data, data.cos()).matmul(u) / *len as f64,
            20 => filled(square(u).matmul(square(v))),
            21 => filled(cholesky(definite())?),
            22 => filled(solve(definite(), square(v))?),
            23 => v + MvNormal::new(square(v).row(0), definite())?.loglikelihood(square(u)),
            24 => u - u.mean() + v.max_element(),
            25 => u * v.norm() / (v.logsumexp().abs() + 1.0),
            _ => self.looped([i, j, k], scalars, [u, v])?,
        };
        Ok(self.noisy(y))
    }

    fn noisy(&self, y: Vector) -> Vector {
        if self.noise.is_some() {
            y * y.value().mapv(|y| self.factor(y))
        } else {
            y
        }
    }

    /// A loop over scalars, with a state if `k` says so, and with running sums.
    fn looped(
        &self,
        [i, j, k]: [usize; 3],
        scalars: &[Scalar],
        [u, v]: [Vector; 2],
    ) -> Result<Vector, Error> {
        let Program {
            len,
            data,
            indices,
            body,
            ..
        } = self.program;
        let (mut state, mut total, mut results) = (pick(scalars, i), pick(scalars, j), Vec::new());
        for n in 0..*len {
            let mut values = vec![
                pick(scalars, k),
                Var::constant(data[n]),
                v.at(indices[n]),
                state,
                u.at(n),
            ];
            if k.is_multiple_of(5) {
                values.push((0..14).fold(state, |sum, m| {
                    sum + data[(n + m) % len] * u.at((m + n * (i % 2)) % len)
                }));
            }
            for &step in body {
                values.push(self.scalar(step, &values)?);
            }
            if k.is_multiple_of(3) {
                state = pick(&values, j).tanh();
            }
            total = if j.is_multiple_of(2) {
                total + pick(&values, i)
            } else {
                total - pick(&values, i) * data[n]
            };
            results.push(pick(&values, 0));
        }
        Ok(Var::from_iter(results) + total / *len as f64)
    }

    fn model(&self, x: Vector) -> Result<Scalar, Error> {
        let (mut scalars, mut vectors) = (
            x.slice(s![..SCALARS]).to_vec(),
            vec![x.slice(s![SCALARS..])],
        );
        for &[operation, i, j, k] in &self.program.steps {
            match operation % 5 {
                0 | 1 => scalars.push(self.scalar([operation / 5, i, j, k], &scalars)?),
                2 => scalars.push(pick(&vectors, i).at(j % self.program.len)),
                _ => vectors.push(self.vector([operation / 5, i, j, k], &scalars, &vectors)?),
            }
        }
        Ok(pick(&scalars, 0) + dot(pick(&vectors, 0), self.program.data.cos()))
    }
}

fn program(rng: &mut StdRng) -> Program {
    let (len, order) = (
        *[1, 3, 8, 17, 40, 65, 70, 260].choose(rng).unwrap(),
        *[1, 2, 3, 5, 13].choose(rng).unwrap(),
    );
    let mut steps = |most: usize| {
        let count = rng.random_range(1..most);
        Vec::from_iter((0..count).map(|_| [(); 4].map(|()| rng.random_range(0..1 << 20))))
    };
    let (steps, body) = (steps(14), steps(5));
    let (is_round, is_sorted) = (rng.random_bool(0.3), rng.random_bool(0.3));
    let data = Array1::from_shape_fn(len, |_| {
        if is_round {
            *ROUND_NUMBERS.choose(rng).unwrap()
        } else {
            rng.random_range(-1.0..1.0)
        }
    });
    let indices = (0..len)
        .map(|n| {
            if is_sorted {
                n / 9
            } else {
                rng.random_range(0..len)
            }
        })
        .collect();
    Program {
        len,
        order,
        steps,
        body,
        data,
        indices,
    }
}

/// The first point, then ones near it, far from it, with ties, and very far.
fn points(dim: usize, rng: &mut StdRng) -> Vec<Vec<f64>> {
    let mut point = |kind: usize, first: &[f64]| {
        let coordinate = |i: usize| match kind {
            0 => rng.random_range(-1.0..1.0),
            1 => first[i] + rng.random_range(-1e-4..1e-4),
            2 => rng.random_range(-3.0..3.0),
            3 => *ROUND_NUMBERS.choose(rng).unwrap(),
            _ => rng.random_range(-1.0..1.0) * [1.0, 1.0, 40.0, 800.0].choose(rng).unwrap(),
        };
        Vec::from_iter((0..dim).map(coordinate))
    };
    let first = point(if dim.is_multiple_of(7) { 3 } else { 0 }, &[]);
    let others = [1, 1, 0, 0, 2, 3, 3, 4].map(|kind| point(kind, &first));
    [vec![first; WARM_UP], others.to_vec()].concat()
}

#[test]
fn random_programs_agree_with_the_tape() {
    let count = std::env::var("AUTODIFF_PROGRAMS").map_or(300, |count| count.parse().unwrap());
    let (mut by_program, mut ill_conditioned, mut defined, mut faults) = (0, 0, 0, Vec::new());
    for seed in 0..count {
        let mut rng = StdRng::seed_from_u64(seed);
        let (program, calls) = (&program(&mut rng), Cell::new(0));
        let model = |noise: Option<u64>| {
            move |x| {
                let noise = noise.map(|seed| StdRng::seed_from_u64(seed).into());
                Run { program, noise }.model(x)
            }
        };
        let mut fast = Compiled::new(|x| {
            calls.set(calls.get() + 1);
            model(None)(x)
        });
        let mut is_ill_conditioned = false;
        for (call, x) in points(SCALARS + program.len, &mut rng).iter().enumerate() {
            let (before, got) = (calls.get(), answer(x, |out| fast.try_gradient_into(x, out)));
            by_program += u64::from(calls.get() == before);
            let mut expected = on_tape(&model(None), x);
            // Where infinite slopes cancel, the order of the chain rule decides between NaN and a number.
            if let (Ok(expected), Ok(got)) = (&mut expected, &got) {
                let undefined = expected
                    .iter_mut()
                    .zip(got)
                    .skip(1)
                    .filter(|(a, b)| a.is_nan() && !b.is_nan());
                defined += u64::from(undefined.map(|(expected, got)| *expected = *got).count() > 0);
            }
            // The tape has answered in place of a program that disagrees, but this counts too.
            let disagrees = !is_ill_conditioned && fast.plan().to_string().contains("disagree");
            let gap = distance(&expected, &got).max(if disagrees { 1e-6 } else { 0.0 });
            if gap > 1e-10 {
                let spread = (0..16)
                    .map(|noise| distance(&expected, &on_tape(&model(Some(noise)), x)))
                    .fold(0.0, f64::max);
                is_ill_conditioned = true;
                if gap > 4.0 * spread {
                    faults.push(format!(
                        "program {seed}, call {call}: off by {gap:e}, and by {spread:e} with noise"
                    ));
                }
            }
        }
        ill_conditioned += u64::from(is_ill_conditioned);
    }
    println!(
        "{count} programs answered {by_program} calls; {ill_conditioned} amplify rounding errors"
    );
    println!("{defined} calls gave a slope where the tape has NaN");
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(by_program > 4 * count && 50 * ill_conditioned < count && 1000 * defined <= count);
}
