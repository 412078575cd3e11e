//! The covariance matrices of Gaussian processes.

use std::f64::consts::PI;
use std::fmt;

use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::Lifted;
use chainrules_core::toolkit::{Buffer, Pooled, allocatable, blank, dim_of, into_scalars, len_of};
use chainrules_core::*;
use measure_base::engine::require;
use measure_base::lift;
use ndarray::{Array1, Array2, Dimension, Ix2};

use crate::discrete::rows::Rows;
use crate::family::{Double, FINITE, NOT_NEGATIVE, POSITIVE};
use crate::lookup::add_mapped;

/// The covariance function of a Gaussian process: σ² g(r), where r is the distance of two points in units of `length`.
///
/// `length` is a scalar, or has an element for each coordinate of a point. All parameters and points may be tracked.
///
/// ```
/// use distributions::GpKernel;
///
/// let k = GpKernel::squared_exponential(2.0, 0.5)?.covariance(&[0.0, 1.0])?;
/// assert_eq!(k, ndarray::array![[4.0, 4.0 * (-2.0_f64).exp()], [4.0 * (-2.0_f64).exp(), 4.0]]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone)]
pub struct GpKernel<S: Real> {
    profile: Profile,
    sigma: S,
    lengths: At<Vector, S>,
    period: S,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Profile {
    SquaredExponential,
    /// With twice its smoothness: 1, 3 or 5.
    Matern(u8),
    Periodic,
}

const NAME: &str = "GpKernel";

impl<S: Real> GpKernel<S> {
    /// g(r) = exp(−r²/2).
    ///
    /// # Errors
    /// Unless the parameters are finite, `sigma` is not negative, and `length` is a positive scalar or vector.
    #[track_caller]
    pub fn squared_exponential<A: Argument<Form = Point>, L: Argument<Form: Container>>(
        sigma: A,
        length: L,
    ) -> Result<Self, Error>
    where
        (A, L): Arguments<Scalar = S>,
    {
        Self::new(Profile::SquaredExponential, &sigma, &length, S::one())
    }

    /// Matérn's function with the smoothness `nu`. With t = √(2ν) r, g is exp(−t) times 1 for ν = ½, 1 + t for 3/2, and
    /// 1 + t + t²/3 for 5/2. The first has a kink where two points coincide, and its slope there counts as 0.
    ///
    /// # Errors
    /// As for [`squared_exponential`](Self::squared_exponential), and unless `nu` is one of those.
    #[track_caller]
    pub fn matern<A: Argument<Form = Point>, L: Argument<Form: Container>>(
        nu: f64,
        sigma: A,
        length: L,
    ) -> Result<Self, Error>
    where
        (A, L): Arguments<Scalar = S>,
    {
        require(
            [0.5, 1.5, 2.5].contains(&nu),
            NAME,
            "nu",
            nu,
            "0.5, 1.5 or 2.5",
        )?;
        Self::new(Profile::Matern((2.0 * nu) as u8), &sigma, &length, S::one())
    }

    /// g = exp(−2 Σ sin²(π d/`period`)/`length`²), summed over the differences d of the coordinates.
    ///
    /// # Errors
    /// As for [`squared_exponential`](Self::squared_exponential), and unless `period` is positive and finite.
    #[track_caller]
    pub fn periodic<
        A: Argument<Form = Point>,
        L: Argument<Form: Container>,
        P: Argument<Form = Point>,
    >(
        sigma: A,
        length: L,
        period: P,
    ) -> Result<Self, Error>
    where
        (A, L, P): Arguments<Scalar = S>,
    {
        POSITIVE.check(NAME, "period", &period)?;
        Self::new(Profile::Periodic, &sigma, &length, lift::<S, P>(&period))
    }

    #[track_caller]
    fn new(
        profile: Profile,
        sigma: &impl Argument<Form = Point>,
        length: &impl Argument<Form: Container>,
        period: S,
    ) -> Result<Self, Error> {
        NOT_NEGATIVE.check(NAME, "sigma", sigma)?;
        let dim = POSITIVE.check(NAME, "length", length)?;
        if dim.ndim() > 1 {
            return Err(Error::shape_mismatch(NAME, dim.slice(), &[dim.size()][..]));
        }
        let lengths = lift::<S, _>(&chainrules_arrays::flatten(ByRef(length)));
        Ok(Self {
            profile,
            sigma: lift::<S, _>(sigma),
            lengths,
            period,
        })
    }

    /// The matrix of the covariances of the points `x`: numbers, or the rows of a matrix. It is exactly symmetric. Add noise or
    /// a little jitter to its diagonal before it is factorised.
    ///
    /// # Errors
    /// If a point is not finite, or `length` is a vector of another length than a point's.
    #[track_caller]
    pub fn covariance<X: Argument<Form: Rows>, U: Real>(&self, x: X) -> Result<At<Matrix, U>, Error>
    where
        S: Promote<X::Scalar, Output = U>,
    {
        self.matrix::<U>(&x, &x, true)
    }

    /// The matrix with a row for each of the points `x`, and a column for each of `y`.
    ///
    /// # Errors
    /// As for [`covariance`](Self::covariance), and if the points of the two differ in length.
    #[track_caller]
    pub fn cross_covariance<X: Argument<Form: Rows>, Y: Argument<Form = X::Form>, U: Real>(
        &self,
        x: X,
        y: Y,
    ) -> Result<At<Matrix, U>, Error>
    where
        (S, X, Y): Arguments<Scalar = U>,
    {
        self.matrix::<U>(&x, &y, false)
    }

    #[track_caller]
    fn matrix<U: Real>(
        &self,
        x: &impl Argument<Form: Rows>,
        y: &impl Argument<Form: Rows>,
        is_symmetric: bool,
    ) -> Result<At<Matrix, U>, Error> {
        let (of_x, of_y) = (FINITE.check(NAME, "x", x)?, FINITE.check(NAME, "y", y)?);
        let (width, lengths) = (of_x.slice()[1..].iter().product(), len_of(&self.lengths));
        if of_x.slice()[1..] != of_y.slice()[1..] {
            return Err(Error::shape_mismatch(NAME, of_x.slice(), of_y.slice()));
        } else if lengths != 1 && lengths != width {
            return Err(Error::shape_mismatch(
                NAME,
                dim_of(&self.lengths).slice(),
                of_x.slice(),
            ));
        }
        let rule = Covariances {
            profile: self.profile,
            dim: Ix2(of_x[0], of_y[0]),
            width,
            is_symmetric,
        };
        let arguments = (
            Lifted::<_, U>::new(&self.sigma),
            Lifted::<_, U>::new(&self.lengths),
            Lifted::<_, U>::new(&self.period),
            Lifted::<_, U>::new(x),
            Lifted::<_, U>::new(y),
        );
        Ok(apply(rule, arguments))
    }
}

impl<S: Real> fmt::Debug for GpKernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct(NAME)
            .field("profile", &self.profile)
            .finish_non_exhaustive()
    }
}

impl Profile {
    /// The t for which g is exp(−t) times a polynomial.
    fn exponent<T: Double>(self, r2: T) -> T {
        match self {
            Self::Matern(twice) => (r2 * f64::from(twice)).sqrt(),
            _ => r2 * 0.5,
        }
    }

    /// g and its slope in r², from t and exp(−t).
    fn at<T: Double>(self, t: T, decay: T) -> (T, T) {
        match self {
            Self::Matern(1) if t.is_zero() => (decay, T::zero()),
            Self::Matern(1) => (decay, -decay / (t * 2.0)),
            Self::Matern(3) => (decay.strong_mul(t + 1.0), decay * -1.5),
            Self::Matern(_) => (
                decay.strong_mul((t / 3.0 + 1.0) * t + 1.0),
                decay.strong_mul(t + 1.0) * (-5.0 / 6.0),
            ),
            _ => (decay, decay * -0.5),
        }
    }

    /// What stands for a difference of coordinates in r, and its slope.
    fn chord<T: Double>(self, difference: T, period: T) -> (T, T) {
        if self != Self::Periodic {
            return (difference, T::one());
        }
        let (sin, cos) = (difference / period * PI).sin_cos();
        (sin * 2.0, cos * (2.0 * PI) / period)
    }
}

/// The rule for a matrix of this shape, between points of `width` coordinates. Its arguments are σ, the lengths, the period and
/// the two sets of points.
#[derive(Clone, Copy)]
struct Covariances {
    profile: Profile,
    dim: Ix2,
    width: usize,
    is_symmetric: bool,
}

impl Covariances {
    /// The number of elements of a row that are computed.
    fn columns(self, row: usize) -> usize {
        if self.is_symmetric {
            row + 1
        } else {
            self.dim[1]
        }
    }

    fn for_each_pair(self, mut f: impl FnMut(usize, usize, usize)) {
        let mut pair = 0;
        for i in 0..self.dim[0] {
            (0..self.columns(i)).for_each(|j| f(pair + j, i, j));
            pair += self.columns(i);
        }
    }
}

impl<T: Real, X, Y> Rule5<T, Array1<T>, T, X, Y> for Covariances
where
    X: Differentiable<Scalar = T, Form: Container> + 'static,
    Y: Differentiable<Scalar = T, Form: Container> + 'static,
{
    type Output = Array2<T>;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<(T, Array1<T>, T, X, Y)>> {
        Some(Replay::new(*self))
    }

    fn rrule(
        self,
        sigma: Input<T>,
        lengths: Input<Array1<T>>,
        period: Input<T>,
        x: Input<X>,
        y: Input<Y>,
    ) -> Result<(Array2<T>, impl Pullback5<Array2<T>, T, Array1<T>, T, X, Y>), Infallible> {
        let (profile, dim, width) = (self.profile, self.dim, self.width);
        let zero = T::zero().widen();
        let wide = |x: &[T]| Buffer::mapped(x, T::widen);
        let x = wide(&X::Form::elements::<T>(&x));
        let y = wide(&Y::Form::elements::<T>(&y));
        let (sigma, period) = (sigma.widen(), period.widen());
        let lengths = lengths.iter().cycle().take(width);
        let lengths = Vec::from_iter(lengths.map(|length| length.widen()));

        allocatable::<T::Wide>(dim.slice());
        let mut exponents =
            blank::<T::Wide, _>(ndarray::Ix1((0..dim[0]).map(|i| self.columns(i)).sum()));
        self.for_each_pair(|pair, i, j| {
            let z = |d: usize| {
                profile.chord(x[i * width + d] - y[j * width + d], period).0 / lengths[d]
            };
            exponents[pair] = profile.exponent((0..width).map(z).fold(zero, |r2, z| r2 + z * z));
        });
        let decays =
            into_scalars((&exponents,).broadcast_as::<Vector, T::Wide, _>(|(t,)| (-t).exp()));
        let exponents = Pooled::<Vector, T::Wide>::new(exponents);
        let decays = Pooled::<Vector, T::Wide>::new(decays);
        let mut k = blank::<T, _>(dim);
        self.for_each_pair(|pair, i, j| {
            k[(i, j)] = T::narrow(sigma * sigma * profile.at(exponents[pair], decays[pair]).0);
            if self.is_symmetric {
                k[(j, i)] = k[(i, j)];
            }
        });

        Ok((
            k,
            move |dk: &Array2<T>,
                  dsigma: Sink<T>,
                  dlengths: Sink<Array1<T>>,
                  dperiod: Sink<T>,
                  dx: Sink<X>,
                  dy: Sink<Y>| {
                let (mut of_variance, mut of_period) = (zero, zero);
                let moves = dx.is_wanted() || dy.is_wanted();
                let [mut of_lengths, mut of_x, mut of_y] =
                    [width, x.len(), y.len()].map(|len| Buffer::filled(len, zero));
                self.for_each_pair(|pair, i, j| {
                    let dk = dk[(i, j)].widen()
                        + if self.is_symmetric && i != j {
                            dk[(j, i)].widen()
                        } else {
                            zero
                        };
                    let (g, slope) = profile.at(exponents[pair], decays[pair]);
                    of_variance += dk.strong_mul(g);
                    let dr2 = dk.strong_mul(sigma * sigma * slope);
                    for d in 0..width {
                        let difference = x[i * width + d] - y[j * width + d];
                        let (chord, stretch) = profile.chord(difference, period);
                        let z = chord / lengths[d];
                        let dz = dr2.strong_mul(z * 2.0);
                        of_lengths[d] -= dz.strong_mul(z);
                        if moves || profile == Profile::Periodic {
                            let ddifference = dz * stretch / lengths[d];
                            of_x[i * width + d] += ddifference;
                            of_y[j * width + d] -= ddifference;
                            of_period -= ddifference * difference;
                        }
                    }
                });
                dsigma.add(T::narrow(of_variance * sigma * 2.0));
                dperiod.add(T::narrow(if profile == Profile::Periodic {
                    of_period / period
                } else {
                    zero
                }));
                dlengths.add_with(|dlengths| {
                    let len = dlengths.len();
                    (0..width)
                        .for_each(|d| dlengths[d % len] += T::narrow(of_lengths[d] / lengths[d]));
                });
                add_mapped(dx, &of_x, T::narrow);
                add_mapped(dy, &of_y, T::narrow);
            },
        ))
    }
}

#[test]
fn the_rules_are_right() {
    let points = |count: usize, phase: f64| {
        Array2::from_shape_fn((count, 2), |(i, d)| (phase + (3 * i + 2 * d) as f64).sin())
    };
    let (x, y) = (points(3, 0.3), points(4, 1.1));
    for profile in [
        Profile::SquaredExponential,
        Profile::Matern(1),
        Profile::Matern(3),
        Profile::Matern(5),
        Profile::Periodic,
    ] {
        for lengths in [ndarray::array![0.8], ndarray::array![0.8, 1.7]] {
            let rule = Covariances {
                profile,
                dim: Ix2(3, 4),
                width: 2,
                is_symmetric: false,
            };
            chainrules_test::test_rule(rule, (&1.3, &lengths, &2.1, &x, &y));
            let rule = Covariances {
                dim: Ix2(3, 3),
                is_symmetric: true,
                ..rule
            };
            chainrules_test::test_rule(rule, (&1.3, &lengths, &2.1, &x, &points(3, 1.1)));
        }
    }
}
