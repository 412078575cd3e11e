//! The numbers in which the forward and backward recursions run.

use std::ops::{Add, Mul};

use chainrules_broadcast::engine::Operands;
use chainrules_core::Vector;
use chainrules_core::toolkit::into_scalars;
use ndarray::Array1;

use crate::family::Double;

/// A number that is not negative.
pub(super) trait Weight<T>:
    Copy + Add<Output = Self> + Mul<Output = Self> + 'static
{
    fn of(x: T) -> Self;
    fn exp_each(x: Array1<T>) -> Vec<Self>;
    fn value(self) -> T;
    fn ln(self) -> T;
    fn recip(self) -> Self;

    /// Whether it is above 0, and so not NaN.
    fn is_positive(self) -> bool;

    /// Whether a state this likely is safe from what underflow took from the others.
    fn is_safe(self) -> bool;
}

/// A float, which serves while no state gets very unlikely.
#[derive(Clone, Copy)]
pub(super) struct Ordinary<T>(T);

impl<T: Double> Add for Ordinary<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl<T: Double> Mul for Ordinary<T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }
}

impl<T: Double> Weight<T> for Ordinary<T> {
    fn of(x: T) -> Self {
        Self(x)
    }

    fn exp_each(x: Array1<T>) -> Vec<Self> {
        let y = into_scalars((&x,).broadcast_as::<Vector, T, _>(|(x,)| x.exp()));
        y.into_raw_vec_and_offset()
            .0
            .into_iter()
            .map(Self)
            .collect()
    }

    fn value(self) -> T {
        self.0
    }

    fn ln(self) -> T {
        self.0.ln()
    }

    fn recip(self) -> Self {
        Self(self.0.recip())
    }

    fn is_positive(self) -> bool {
        self.0.plain() > 0.0
    }

    fn is_safe(self) -> bool {
        self.0.plain() >= 1e-100
    }
}

/// 2²⁵⁶.
const BASE: f64 = f64::from_bits((1023 + 256) << 52);
const LN_BASE: f64 = 256.0 * std::f64::consts::LN_2;

/// `digits` · [`BASE`] to the whole `power`, which cannot underflow. The digits are 0, or within a factor of the base of 1.
#[derive(Clone, Copy)]
pub(super) struct Extended<T> {
    digits: T,
    power: f64,
}

impl<T: Double> Extended<T> {
    fn new(mut digits: T, mut power: f64) -> Self {
        while digits.plain() > 0.0 && digits.plain() < BASE.recip() {
            (digits, power) = (digits * BASE, power - 1.0);
        }
        while digits.plain() > BASE && digits.is_finite() {
            (digits, power) = (digits / BASE, power + 1.0);
        }
        Self { digits, power }
    }

    /// Its digits at another power.
    fn at(self, power: f64) -> T {
        let steps = (self.power - power).clamp(-6.0, 6.0);
        let factor = T::of(if steps < 0.0 { BASE.recip() } else { BASE });
        (0..steps.abs() as u8).fold(self.digits, |digits, _| digits * factor)
    }
}

impl<T: Double> Add for Extended<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let leads = other.digits.is_zero() || (self.power > other.power && !self.digits.is_zero());
        let power = if leads { self.power } else { other.power };
        Self::new(self.at(power) + other.at(power), power)
    }
}

impl<T: Double> Mul for Extended<T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.digits * other.digits, self.power + other.power)
    }
}

impl<T: Double> Weight<T> for Extended<T> {
    fn of(x: T) -> Self {
        Self::new(x, 0.0)
    }

    fn exp_each(x: Array1<T>) -> Vec<Self> {
        let exp = |&x: &T| match (x.plain() / LN_BASE).round() {
            power if power.is_finite() => {
                // Far out, the remainder is all rounding.
                let rest = x - power * LN_BASE;
                Self::new(
                    (rest - (rest.plain() - rest.plain().clamp(-LN_BASE, LN_BASE))).exp(),
                    power,
                )
            }
            _ => Self::of(x.exp()),
        };
        x.iter().map(exp).collect()
    }

    fn value(self) -> T {
        self.at(0.0)
    }

    fn ln(self) -> T {
        self.digits.ln() + self.power * LN_BASE
    }

    fn recip(self) -> Self {
        Self::new(self.digits.recip(), -self.power)
    }

    fn is_positive(self) -> bool {
        self.digits.plain() > 0.0
    }

    fn is_safe(self) -> bool {
        true
    }
}
