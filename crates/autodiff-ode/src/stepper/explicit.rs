//! Tsitouras's method, with diffsol's coefficients. In diffsol's own loop each sum is a call to a matrix library, which for a small
//! system costs several times its right-hand side.

use std::sync::LazyLock;

use chainrules_core::Error;
use diffsol::Tableau;

use super::calls::Calls;
use super::{Scheme, Setback, Tolerances};

const STAGES: usize = 7;
static TABLEAU: LazyLock<Tableau<f64>> = LazyLock::new(Tableau::tsit45);

pub(super) struct Explicit<'a, 'b> {
    calls: &'a mut Calls<'b>,
    tolerances: &'a Tolerances,
    tableau: &'static Tableau<f64>,
    /// Its weights of the earlier stages in each.
    weights: [&'static [f64]; STAGES],
    length: f64,
    /// The number of the components that a rate depends on. The others are integrals.
    coupled: usize,
    /// The last step: its ends, y at them, and the rate of each stage. The last stage is at its end.
    span: [f64; 2],
    ends: [Vec<f64>; 2],
    rates: [Vec<f64>; STAGES],
    buffer: Vec<f64>,
    next_step: &'a mut f64,
    ln_last_error: f64,
}

/// Writes `start` + `factor` Σ wⱼ `rates`ⱼ.
#[inline(always)]
fn combine<const N: usize>(
    out: &mut [f64],
    start: impl Fn(usize) -> f64,
    factor: f64,
    w: &[f64],
    rates: &[Vec<f64>],
) {
    let w: [f64; N] = std::array::from_fn(|j| factor * w[j]);
    let rates: [&[f64]; N] = std::array::from_fn(|j| &rates[j][..out.len()]);
    for i in 0..out.len() {
        out[i] = start(i) + (1..N).fold(w[0] * rates[0][i], |sum, j| sum + w[j] * rates[j][i]);
    }
}

impl<'a, 'b> Explicit<'a, 'b> {
    /// `next_step` is kept from one stretch to the next, and is NaN before the first.
    pub(super) fn new(
        calls: &'a mut Calls<'b>,
        tolerances: &'a Tolerances,
        (y, coupled): (&[f64], usize),
        length: f64,
        next_step: &'a mut f64,
    ) -> Result<Self, Error> {
        let mut rates = std::array::from_fn(|_| vec![0.0; y.len()]);
        calls.rate(0.0, y, &mut rates[STAGES - 1]);
        calls.take_fault(0.0).map_or(Ok(()), Err)?;
        if next_step.is_nan() {
            let [size, speed] =
                [y, &rates[STAGES - 1]].map(|x: &[f64]| tolerances.square_norm(x, [y, y]).sqrt());
            *next_step = (size.max(1.0) / speed).min(0.01 * length);
        }
        let ends = [y.to_vec(), y.to_vec()];
        Ok(Self {
            calls,
            tolerances,
            tableau: &TABLEAU,
            weights: std::array::from_fn(|i| TABLEAU.stage_coeffs(i)),
            length,
            coupled,
            span: [0.0; 2],
            ends,
            rates,
            buffer: y.to_vec(),
            next_step,
            ln_last_error: 0.0,
        })
    }

    #[inline(always)]
    fn stage<const I: usize>(&mut self, h: f64) {
        let ([start, y], point) = (&mut self.ends, self.span[0] + self.tableau.c()[I] * h);
        let is_last = I + 1 == STAGES;
        let len = if is_last { y.len() } else { self.coupled };
        let (start, out) = (&start[..len], &mut y[..len]);
        combine::<I>(out, |i| start[i], h, self.weights[I], &self.rates);
        self.calls.rate(point, y, &mut self.rates[I]);
    }

    /// The logarithm of the error of a step, in units of the tolerance.
    fn attempt(&mut self, h: f64) -> f64 {
        self.stage::<1>(h);
        self.stage::<2>(h);
        self.stage::<3>(h);
        self.stage::<4>(h);
        self.stage::<5>(h);
        self.stage::<6>(h);
        let (w, [start, end]) = (self.tableau.d().as_slice(), &self.ends);
        combine::<STAGES>(&mut self.buffer, |_| 0.0, h, w, &self.rates);
        0.5 * self.tolerances.square_norm(&self.buffer, [start, end]).ln()
    }
}

impl Scheme for Explicit<'_, '_> {
    fn step(&mut self) -> Result<f64, Setback> {
        self.span[0] = self.span[1];
        self.ends.swap(0, 1);
        self.rates.swap(0, STAGES - 1);
        let (rest, mut most_growth) = (self.length - self.span[0], 10.0);
        loop {
            let planned = *self.next_step;
            let h = if 1.01 * planned < rest { planned } else { rest };
            let ln_error = self.attempt(h);
            let had_rates = self.calls.check().map_err(Setback::Failure)?;
            let ln_error = if had_rates { ln_error } else { f64::INFINITY };
            if ln_error <= 0.0 {
                // Gustafsson's controller, whose memory of the last error avoids most rejections.
                let ln_error = ln_error.max(-30.0);
                let factor = 0.9 * (0.04 * self.ln_last_error - 0.17 * ln_error).exp();
                let least = if h == rest { planned } else { 0.0 };
                *self.next_step = (h * factor.min(most_growth)).max(least);
                self.ln_last_error = ln_error.max(-9.0);
                self.span[1] = if h == rest {
                    self.length
                } else {
                    self.span[0] + h
                };
                return Ok(self.span[1]);
            }
            (*self.next_step, most_growth) = (h * (0.9 * (-0.2 * ln_error).exp()).max(0.2), 1.0);
            if *self.next_step <= (f64::EPSILON * self.span[0]).max(1e-60 * self.length) {
                return Err(Setback::Underflow);
            }
        }
    }

    fn end(&self) -> &[f64] {
        &self.ends[1]
    }

    fn interpolate(&mut self, point: f64) -> &[f64] {
        let h = self.span[1] - self.span[0];
        let polynomials = self
            .tableau
            .beta_t()
            .expect("the method has an interpolant");
        let theta = (point - self.span[0]) / h;
        // The weight of a stage is θ times a polynomial in θ.
        let w: [f64; STAGES] = std::array::from_fn(|j| {
            let coefficients = polynomials.as_col_slice(j).iter();
            coefficients.rfold(0.0, |sum, c| sum * theta + c)
        });
        let start = &self.ends[0][..self.buffer.len()];
        combine::<STAGES>(&mut self.buffer, |i| start[i], h * theta, &w, &self.rates);
        &self.buffer
    }

    fn slope(&mut self, point: f64, n: usize) -> Vec<f64> {
        self.interpolate(point);
        let mut rate = self.buffer.clone();
        self.calls.rate(point, &self.buffer, &mut rate);
        if !matches!(self.calls.check(), Ok(true)) {
            rate.fill(f64::NAN);
        }
        rate[..n].to_vec()
    }

    fn fault(&mut self, point: f64) -> Option<Error> {
        self.calls.take_fault(point)
    }
}
