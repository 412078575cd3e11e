//! The vectorised functions against arbitrary-precision arithmetic, on every instruction set.

use astro_float::{BigFloat, Consts, RoundingMode::ToEven};
use chainrules_math::{InstructionSet, Kernel, Lanes, Simd, dispatch, special};
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[derive(Clone, Copy, Debug)]
enum Function {
    Exp,
    ExpM1,
    Ln,
    Ln1p,
    Tanh,
    Logistic,
    Softplus,
}
use Function::*;

struct Apply<'a>(Function, &'a mut [f64]);

impl Kernel for Apply<'_> {
    type Output = ();

    fn with_simd<S: Simd>(self, simd: S) {
        for i in (0..self.1.len()).step_by(Lanes::<S>::WIDTH) {
            let x = Lanes::load(simd, self.1, i);
            let y = match self.0 {
                Exp => x.exp(),
                ExpM1 => x.exp_m1(),
                Ln => x.ln(),
                Ln1p => x.ln_1p(),
                Tanh => x.tanh(),
                Logistic => x.logistic(),
                Softplus => x.softplus(),
            };
            y.store(self.1, i);
        }
    }
}

impl Function {
    fn scalar(self, x: f64) -> f64 {
        match self {
            Exp => x.exp(),
            ExpM1 => x.exp_m1(),
            Ln => x.ln(),
            Ln1p => x.ln_1p(),
            Tanh => x.tanh(),
            Logistic => special::logistic(x),
            Softplus => special::softplus(x),
        }
    }

    /// The defining formula, with enough bits to survive its cancellation.
    fn exact(self, x: f64, consts: &mut Consts) -> BigFloat {
        let cancelled = match self {
            Softplus => -1.5 * x,
            ExpM1 | Ln1p | Tanh => -x.abs().log2(),
            _ => 0.0,
        };
        let p = 128 + cancelled.max(0.0) as usize;
        let (x, one) = (big(x), big(1.0));
        match self {
            Exp => x.exp(p, ToEven, consts),
            ExpM1 => x.exp(p, ToEven, consts).sub(&one, p, ToEven),
            Ln => x.ln(p, ToEven, consts),
            Ln1p => x.add(&one, p, ToEven).ln(p, ToEven, consts),
            Tanh => x.tanh(p, ToEven, consts),
            Logistic => x
                .neg()
                .exp(p, ToEven, consts)
                .add(&one, p, ToEven)
                .reciprocal(p, ToEven),
            Softplus => x
                .exp(p, ToEven, consts)
                .add(&one, p, ToEven)
                .ln(p, ToEven, consts),
        }
    }
}

fn big(x: f64) -> BigFloat {
    // astro-float reads subnormal numbers as half their value, so go through a normal one.
    if x.is_subnormal() {
        let scale = 2_f64.powi(64);
        return big(x * scale).div(&big(scale), 128, ToEven);
    }
    BigFloat::from_f64(x, 128)
}

fn points() -> Vec<f64> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut x = vec![
        0.0,
        1.0,
        f64::INFINITY,
        f64::NAN,
        f64::MAX,
        f64::MIN_POSITIVE,
        5e-324,
    ];
    x.extend([
        709.782712893384,
        745.1332191019411,
        0.5_f64.sqrt(),
        2_f64.sqrt(),
        2_f64.ln() / 2.0,
    ]);
    x.extend(x.clone().iter().flat_map(|x| [x.next_down(), x.next_up()]));
    for _ in 0..500 {
        x.push(f64::from_bits(rng.random()));
        x.push(f64::from_bits(rng.random_range(0..1 << 52)));
        x.push(1.0 + rng.random_range(-1.0..1.0) * rng.random_range(-50.0..0.0_f64).exp2());
        x.push(rng.random_range(-60.0..0.0_f64).exp2());
        x.extend(
            [0.0..1.0, 0.0..4.0, 0.0..40.0, 0.0..750.0, 700.0..750.0].map(|r| rng.random_range(r)),
        );
    }
    // An extreme lane sends its whole register down another path, so each point also gets like neighbours.
    let mixed = Vec::from_iter(x.iter().flat_map(|&x| [x, -x]));
    let mut sorted = mixed.clone();
    sorted.sort_by(f64::total_cmp);
    [mixed, sorted].concat()
}

fn assert_within_4_ulp(function: Function) {
    let x = points();
    let mut consts = Consts::new().unwrap();
    let results = InstructionSet::available().into_iter().map(|set| {
        let mut y = x.clone();
        set.run(|| dispatch(Apply(function, &mut y)));
        (set.name(), y)
    });
    let results: Vec<_> = results.collect();

    for (i, &x) in x.iter().enumerate() {
        let rounded = function.scalar(x);
        // Beyond ±750 all but the logarithms have reached their limit exactly.
        let saturated = x.abs() > 750.0 && !matches!(function, Ln | Ln1p);
        let special = saturated || x == 0.0 || !rounded.is_finite();
        let exact = (!special).then(|| function.exact(x, &mut consts));
        for (set, y) in &results {
            let y = y[i];
            let agrees = match &exact {
                None => y.to_bits() == rounded.to_bits() || (y.is_nan() && rounded.is_nan()),
                Some(exact) => {
                    let ulp = rounded.abs() - rounded.abs().next_down();
                    big(y).sub(exact, 128, ToEven).abs() <= big(4.0 * ulp)
                }
            };
            assert!(
                agrees,
                "{function:?}({x:e}) on {set} is {y:e}, not {rounded:e}"
            );
        }
    }
}

macro_rules! accuracy_tests {
    ($($name:ident: $function:ident),*) => {$(
        #[test]
        fn $name() {
            assert_within_4_ulp($function);
        }
    )*};
}
accuracy_tests!(exp: Exp, exp_m1: ExpM1, ln: Ln, ln_1p: Ln1p, tanh: Tanh, logistic: Logistic, softplus: Softplus);
