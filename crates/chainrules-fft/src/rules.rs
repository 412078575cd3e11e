//! Each transform is linear, and its adjoint is another of them.

use chainrules_core::num_complex::Complex;
use chainrules_core::toolkit::{into_scalars, is_plain};
use chainrules_core::*;
use ndarray::{Array, ArrayRef, Axis, Dimension};
use rustfft::FftDirection;

use crate::lanes;

/// A transform of length `n` along `axis`, with a factor for each term of its spectrum.
#[derive(Clone, Copy)]
pub(crate) struct Scaled {
    axis: Axis,
    n: usize,
    factor: f64,
    /// A further one for the terms that also stand for their conjugates.
    of_pairs: f64,
}

impl Scaled {
    pub(crate) fn whole(axis: Axis, n: usize) -> Self {
        Self {
            axis,
            n,
            factor: 1.0,
            of_pairs: 1.0,
        }
    }

    pub(crate) fn averaged(axis: Axis, n: usize) -> Self {
        Self {
            factor: (n as f64).recip(),
            ..Self::whole(axis, n)
        }
    }

    fn with_pairs_times(self, factor: f64) -> Self {
        Self {
            of_pairs: self.of_pairs * factor,
            ..self
        }
    }

    /// Applies the factors to the half spectra of real numbers.
    fn scale(self, mut spectra: Vec<Complex<f64>>) -> Vec<Complex<f64>> {
        for spectrum in spectra.chunks_exact_mut(self.n / 2 + 1) {
            spectrum.iter_mut().for_each(|z| *z *= self.factor);
            spectrum[1..self.n.div_ceil(2)]
                .iter_mut()
                .for_each(|z| *z *= self.of_pairs);
        }
        spectra
    }

    /// Lets `transform` turn the lanes of `x`, laid end to end, into lanes of length `len`.
    fn along<A: Copy, B: 'static, D: Dimension + 'static>(
        self,
        x: Array<A, D>,
        len: usize,
        transform: impl FnOnce(Vec<A>) -> Vec<B>,
    ) -> Array<B, D> {
        let (mut x, last) = (x.view(), x.ndim() - 1);
        x.swap_axes(self.axis.0, last);
        let mut dim = x.raw_dim();
        dim[last] = len;
        let lanes = x
            .as_slice()
            .map_or_else(|| x.iter().copied().collect(), <[A]>::to_vec);
        let mut y = toolkit::into_array(dim, transform(lanes));
        y.swap_axes(self.axis.0, last);
        y
    }
}

fn doubles<T: Real, D: Dimension>(z: &ArrayRef<Complex<T>, D>) -> Array<Complex<f64>, D> {
    z.mapv(|z| Complex::new(z.re.plain(), z.im.plain()))
}

fn rounded<T: Real, D: Dimension>(z: Array<Complex<f64>, D>, factor: f64) -> Array<Complex<T>, D> {
    z.as_standard_layout().mapv(|z| {
        Complex::new(
            T::from_constant(z.re * factor),
            T::from_constant(z.im * factor),
        )
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Fourier(pub(crate) FftDirection, pub(crate) Scaled);

#[derive(Clone, Copy)]
pub(crate) struct FromReals(pub(crate) Scaled);

#[derive(Clone, Copy)]
pub(crate) struct ToReals(pub(crate) Scaled);

/// `$value` is the transform of plain floats. Other scalars go through the same rule one level down.
macro_rules! transforms {
    ($($Rule:ident $this:pat, $From:ty => $To:ty, |$x:ident| $value:expr, adjoint: $adjoint:expr;)*) => {$(
        impl $Rule {
            fn of<T: Real, D: Dimension + 'static>(self, $x: &ArrayRef<$From, D>) -> Array<$To, D> {
                if const { !is_plain::<T>() } {
                    return into_scalars(apply(self, ($x,)));
                }
                let $this = self;
                $value
            }
        }

        impl<T: Real, D: Dimension + 'static> Rule1<Array<$From, D>> for $Rule {
            type Output = Array<$To, D>;
            type Error = Infallible;

            both_modes! {
                fn(self, x: Array<$From, D>) { let $this = self; }
                linear: |x| self.of::<T, D>(x),
                pull: |dy, dx| dx.add($adjoint.of::<T, D>(dy)),
            }

            fn replay(&self) -> Option<Replay<(Array<$From, D>,)>> {
                Some(Replay::new(*self))
            }
        }
    )*};
}

transforms! {
    Fourier Fourier(direction, it), Complex<T> => Complex<T>,
        |z| rounded(it.along(doubles(z), it.n, |z| lanes::complex(direction, it.n, z)), it.factor),
        adjoint: Fourier(direction.opposite_direction(), it);
    FromReals FromReals(it), T => Complex<T>,
        |x| rounded(it.along(x.mapv(T::plain), it.n / 2 + 1, |x| it.scale(lanes::from_reals(it.n, x))), 1.0),
        adjoint: ToReals(it.with_pairs_times(0.5));
    ToReals ToReals(it), Complex<T> => T,
        |z| toolkit::map(&it.along(doubles(z), it.n, |z| lanes::to_reals(it.n, it.scale(z))), T::from_constant),
        adjoint: FromReals(it.with_pairs_times(2.0));
}

#[cfg(test)]
mod tests {
    use chainrules_test::test_rule;
    use ndarray::{Array2, s};
    use rustfft::FftDirection::{Forward, Inverse};

    use super::*;
    use crate::{fft, ifft, irfft, rfft};

    fn numbers(dim: (usize, usize)) -> Array2<Complex<f64>> {
        Array2::from_shape_fn(dim, |(i, j)| {
            Complex::new(
                ((3 * i + j * j + 1) as f64).sin(),
                ((i * i + 2 * j) as f64).cos(),
            )
        })
    }

    #[test]
    fn the_rules_are_right() {
        for (dim, axis) in [
            ((1, 2), 0),
            ((2, 1), 0),
            ((5, 2), 0),
            ((2, 6), 1),
            ((0, 3), 1),
        ] {
            let (z, axis) = (numbers(dim), Axis(axis));
            let n = z.len_of(axis);
            test_rule(Fourier(Forward, Scaled::whole(axis, n)), (&z,));
            test_rule(Fourier(Inverse, Scaled::averaged(axis, n)), (&z,));
            test_rule(FromReals(Scaled::whole(axis, n)), (&z.mapv(|z| z.re),));
            test_rule(ToReals(Scaled::averaged(axis, 2 * n - 1)), (&z,));
            test_rule(ToReals(Scaled::averaged(axis, (2 * n - 2).max(1))), (&z,));
        }
    }

    #[test]
    fn values_are_those_of_the_definition_for_any_length() {
        let is_near = |a: &ArrayRef<Complex<f64>, _>, b: &ArrayRef<Complex<f64>, _>| {
            (a - b).iter().all(|gap| gap.norm() < 1e-12)
        };
        for n in 1..40 {
            let (z, turn) = (numbers((n, 3)), -std::f64::consts::TAU / n as f64);
            let waves =
                Array2::from_shape_fn((n, n), |(j, k)| Complex::cis(turn * (j * k % n) as f64));
            let (x, real) = (z.mapv(|z| z.re), z.mapv(|z| Complex::from(z.re)));
            assert!(is_near(&fft(&z, Axis(0)), &waves.dot(&z)));
            assert!(is_near(&ifft(waves.dot(&z).t(), Axis(1)), &z.t()));
            assert!(is_near(
                &rfft(&x, Axis(0)),
                &waves.dot(&real).slice(s![..=n / 2, ..])
            ));
            assert!(is_near(
                &irfft(rfft(&x, Axis(0)), n, Axis(0)).mapv(Complex::from),
                &real
            ));
        }
    }

    #[test]
    #[should_panic(expected = "irfft: the shapes [3, 2] and [4, 2] do not match")]
    fn a_spectrum_of_another_length_is_refused() {
        irfft(numbers((3, 2)), 6, Axis(0));
    }

    #[test]
    #[should_panic(expected = "fft: the shape [0, 2] has no axis 0 with an element")]
    fn an_empty_axis_is_refused() {
        fft(numbers((0, 2)), Axis(0));
    }
}
