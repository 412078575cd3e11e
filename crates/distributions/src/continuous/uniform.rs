//! Flat and triangular densities on an interval.

use crate::formulas::*;

/// The position of a point that has these amounts on its two sides.
fn between<T: Double>(below: T, above: T, total: T) -> Probability<T> {
    if below < above {
        Probability::from_lower(below / total)
    } else {
        Probability::from_upper(above / total)
    }
}

family! {
    /// The uniform distribution on a ≤ x ≤ b.
    continuous Uniform(a: A is FINITE, b: B is FINITE);
    require b "greater than `a`, by a finite amount": |a, b| a < b && (b - a).is_finite();
    origins: 1;
}

impl<T: Double> Law<T> for Uniform<T, T> {
    fn bounds(&self) -> (T, T) {
        (self.a, self.b)
    }

    fn ln_density(&self, _: T) -> T {
        -(self.b - self.a).ln()
    }

    fn tails(&self, x: T) -> Probability<T> {
        between(x - self.a, self.b - x, self.b - self.a)
    }

    fn invert(&self, p: Probability<T>) -> T {
        let Self { a, b } = *self;
        if p.is_high() {
            b - (b - a) * p.upper()
        } else {
            a + (b - a) * p.lower()
        }
    }

    fn moments(&self) -> (T, T) {
        (
            self.a * 0.5 + self.b * 0.5,
            (self.b - self.a).powi(2) / 12.0,
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Uniform::new_inclusive(self.a.plain(), self.b.plain());
        from_sampler(rng, sampler)
    }
}

family! {
    /// The distribution on a ≤ x ≤ b whose logarithm is uniform. The density is 1/(x ln(b/a)).
    continuous LogUniform(a: A is POSITIVE, b: B is POSITIVE);
    require b "greater than `a`": |a, b| a < b;
}

impl<T: Double> Law<T> for LogUniform<T, T> {
    fn bounds(&self) -> (T, T) {
        (self.a, self.b)
    }

    fn ln_density(&self, x: T) -> T {
        -x.ln() - ln_ratio(self.b, self.a).ln()
    }

    fn tails(&self, x: T) -> Probability<T> {
        between(
            ln_ratio(x, self.a),
            ln_ratio(self.b, x),
            ln_ratio(self.b, self.a),
        )
    }

    fn invert(&self, p: Probability<T>) -> T {
        let width = ln_ratio(self.b, self.a);
        if p.is_high() {
            self.b * (-width * p.upper()).exp()
        } else {
            self.a * (width * p.lower()).exp()
        }
    }

    fn moments(&self) -> (T, T) {
        let width = ln_ratio(self.b, self.a);
        let mean = (self.b - self.a) / width;
        // The variance is mean² (h coth h − 1), with h half the width.
        let h = width * 0.5;
        let excess = match h.plain() < 0.01 {
            true => h * h * (h * h * (h * h * (2.0 / 945.0) - 1.0 / 45.0) + 1.0 / 3.0),
            false => h / h.tanh() - 1.0,
        };
        (mean, mean * excess * mean)
    }
}

family! {
    /// The triangular distribution on a ≤ x ≤ b, with its peak at `c`.
    continuous Triangular(a: A is FINITE, b: B is FINITE, c: C is FINITE);
    require b "greater than `a`, by a finite amount": |a, b| a < b && (b - a).is_finite();
    require c "from `a` to `b`": |a, c, b| a <= c && c <= b;
}

impl<T: Double> Triangular<T, T, T> {
    /// Whether `x` is on the falling side, and if so the triangle and the point in a mirror.
    fn rising(&self, x: T) -> (bool, Self, T) {
        let Self { a, b, c } = *self;
        if x > c || c == a {
            let (a, b, c) = (-b, -a, -c);
            (true, Self { a, b, c }, -x)
        } else {
            (false, *self, x)
        }
    }
}

/// ln(part/whole), where `rest` is their difference.
fn ln_share<T: Double>(part: T, rest: T, whole: T) -> T {
    if rest < part {
        (-rest / whole).ln_1p()
    } else {
        ln_ratio(part, whole)
    }
}

impl<T: Double> Law<T> for Triangular<T, T, T> {
    fn bounds(&self) -> (T, T) {
        (self.a, self.b)
    }

    fn ln_density(&self, x: T) -> T {
        let (_, Self { a, b, c }, x) = self.rising(x);
        ln_share(x - a, c - x, c - a) - (b - a).ln() + LN_2
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (is_mirrored, Self { a, b, c }, x) = self.rising(x);
        Probability::from_ln_lower(ln_share(x - a, b - x, b - a) + ln_share(x - a, c - x, c - a))
            .mirrored_if(is_mirrored)
    }

    fn invert(&self, p: Probability<T>) -> T {
        let Self { a, b, c } = *self;
        let is_rising = c == b || (c > a && p.plain().logit() < ((c - a) / (b - c)).plain().ln());
        let (near, far, ln_tail) = if is_rising {
            (a, b, p.ln_lower())
        } else {
            (b, a, p.ln_upper())
        };
        // The logarithm of the share of the base that lies between x and the near end.
        let ln_way = (ln_tail + ln_share((c - near).abs(), (far - c).abs(), b - a)) * 0.5;
        if ln_way.plain() < -LN_2 {
            near + (far - near) * ln_way.exp()
        } else {
            far + (far - near) * ln_way.exp_m1()
        }
    }

    fn moments(&self) -> (T, T) {
        let Self { a, b, c } = *self;
        (
            a + ((b - a) + (c - a)) / 3.0,
            ((b - a).powi(2) + (c - a).powi(2) + (b - c).powi(2)) / 36.0,
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let (a, width) = (self.a.plain(), (self.b - self.a).plain());
        let sampler = rand_distr::Triangular::new(0.0, 1.0, (self.c.plain() - a) / width);
        from_sampler(rng, sampler).map(|z| a + width * z)
    }
}

family! {
    /// The [`Triangular`] distribution from μ − σ to μ + σ, with its peak at μ.
    continuous SymTriangular(mu: M is FINITE, sigma: S is POSITIVE);
}

same_as! {
    SymTriangular<T, T>: |d| crate::Affine { base: Triangular { a: -T::one(), b: T::one(), c: T::zero() }, shift: d.mu, scale: d.sigma };
}
