//! Reductions of a whole array or of each lane, other than sums.

use chainrules_broadcast::complex::{im, re};
use chainrules_broadcast::elementwise;
use chainrules_core::engine::elements::strong_scale;
use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::engine::{Extent, KnownReal, Level, known_form};
use chainrules_core::num_complex::Complex;
use chainrules_core::num_traits::Zero;
use chainrules_core::toolkit::{Buffer, Elements, is_plain, strong_dot, sum};
use chainrules_core::*;
use chainrules_math::slices::Factor;
use ndarray::{Axis, RemoveAxis};

use crate::described;
use crate::lanes::{AxisLanes, Direction, Whole};
use crate::parts::{Like, Reduced, by_parts};
use crate::softmax::{Peak, exponentiate};
use crate::sum::PerLane;

/// A reduction that takes complex numbers names the function that combines those of the two parts.
macro_rules! functions {
    ($($(#[$doc:meta])* $whole:ident $along:ident($($ddof:ident)?) $Reduction:ident of $Kind:ident $(by $Combine:ident)?;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $whole<A: Argument<Form: $Kind>>(x: A $(, $ddof: usize)?) -> A::Scalar {
            functions!(@ A x Reduce(Reduction::$Reduction $({ $ddof })?, Whole) $(, $Combine)?)
        }

        #[doc = concat!("The [`", stringify!($whole), "()`] along `axis`.")]
        ///
        /// # Panics
        /// If there is no such axis.
        #[track_caller]
        pub fn $along<A: Argument<Form: $Kind<Dim: RemoveAxis>>>(x: A, axis: Axis $(, $ddof: usize)?) -> At<PerLane<A>, A::Scalar> {
            functions!(@ A x Reduce(Reduction::$Reduction $({ $ddof })?, axis) $(, $Combine)?)
        }
    )*};
    (@ $A:ident $x:ident $rule:expr) => { apply($rule, ($x,)) };
    (@ $A:ident $x:ident $rule:expr, $Combine:ident) => {
        by_parts!($A, |$x| apply($rule, ($x,)), |re, im| elementwise(functions::$Combine, (re, im)))
    };
}

functions! {
    /// The greatest element: NaN if any is NaN, and −∞ if there is none. Ties share the derivative.
    max_element max_axis() Max of Container;
    /// The least element: NaN if any is NaN, and ∞ if there is none. Ties share the derivative.
    min_element min_axis() Min of Container;
    /// The variance Σ |x − x̄|²/(n − `ddof`), which is NaN unless there are more than `ddof` elements.
    var var_axis(ddof) Variance of Numeric by Add;
    /// The standard deviation, the root of [`var`], with slope 0 where it is 0.
    std std_axis(ddof) StandardDeviation of Numeric by Hypot;
    /// The Euclidean or Frobenius norm, with no overflow or underflow on the way, and slope 0 at 0.
    ///
    /// So the Hessian of its square is 0 there: for a squared norm, sum the squares.
    norm norm_axis() Norm of Numeric by Hypot;
    /// ln Σ eˣ. Where every element is −∞ so is the result, and the slopes are 0.
    logsumexp logsumexp_axis() LogSumExp of Container;
}

/// The product of all elements, real or complex. Its gradient is right where some of them are zero.
#[track_caller]
pub fn product<A: Argument<Form: Numeric>>(x: A) -> Like<A, Point> {
    product_over(x, Whole)
}

/// The [`product`] along `axis`.
///
/// # Panics
/// If there is no such axis.
#[track_caller]
pub fn product_axis<A: Argument<Form: Numeric<Dim: RemoveAxis>>>(
    x: A,
    axis: Axis,
) -> Like<A, PerLane<A>> {
    product_over(x, axis)
}

#[track_caller]
fn product_over<A: Argument<Form: Numeric<Parts = K>>, K: Container, Over: Direction<K>>(
    x: A,
    over: Over,
) -> Like<A, Over::Reduced> {
    if const { <A::Form as Arranged>::Domain::WIDTH == 1 } {
        return known_form::<Reduced<A::Form, Over::Reduced>, _>(apply(
            Reduce(Reduction::Product, over),
            (KnownReal(x),),
        ));
    }
    let parts = [to_scalars(re(ByRef(&x))), to_scalars(im(x))];
    let (lanes, dim) = over.lanes::<A::Scalar>("product_axis", engine::borrow::<K, _>(&parts[0]));
    let parts = parts.each_ref().map(Elements::<A::Scalar>::of::<K>);
    let [re, im] = parts.each_ref().map(|part| lanes.gather(part));
    let products = lanes.of(&re).zip(lanes.of(&im)).flat_map(|(re, im)| {
        let product: Complex<_> = re
            .iter()
            .zip(im)
            .map(|(&re, &im)| Complex::new(re, im))
            .product();
        [product.re, product.im].map(A::Scalar::narrow)
    });
    type Products<K> = <K as Container>::Complex;
    known_form::<Reduced<A::Form, Over::Reduced>, _>(from_scalars(
        Products::<Over::Reduced>::from_elements(&Extent::Axes(dim), products.collect()),
    ))
}

/// What [`Reduce`] computes of each lane.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Reduction {
    /// See [`product`].
    Product,
    /// See [`max_element`].
    Max,
    /// See [`min_element`].
    Min,
    /// See [`var`].
    Variance {
        /// What is subtracted from the count.
        ddof: usize,
    },
    /// See [`std()`].
    StandardDeviation {
        /// What is subtracted from the count.
        ddof: usize,
    },
    /// See [`norm`].
    Norm,
    /// See [`logsumexp`].
    LogSumExp,
}

/// The rule of a reduction over an [`Axis`] or the [`Whole`].
#[derive(Clone, Copy, Debug)]
pub struct Reduce<Over>(pub Reduction, pub Over);

impl Reduction {
    /// Only the functions that take an axis can fail.
    fn name(self) -> &'static str {
        match self {
            Self::Product => "product_axis",
            Self::Max => "max_axis",
            Self::Min => "min_axis",
            Self::Variance { .. } => "var_axis",
            Self::StandardDeviation { .. } => "std_axis",
            Self::Norm => "norm_axis",
            Self::LogSumExp => "logsumexp_axis",
        }
    }

    /// The result per lane, and its slope in each element.
    fn linearize<W: Real<Base = f64>>(self, lanes: AxisLanes, x: &[W]) -> (Buffer<W>, Buffer<W>) {
        let (mut y, mut slopes) = (
            Buffer::blank(lanes.count(), W::zero()),
            Buffer::blank(x.len(), W::zero()),
        );
        let peaks = matches!(self, Self::LogSumExp).then(|| exponentiate(lanes, x, &mut slopes));
        let mut peaks = peaks.iter().flat_map(|peaks| peaks.iter());
        for ((y, x), slopes) in y.iter_mut().zip(lanes.of(x)).zip(lanes.of_mut(&mut slopes)) {
            let degrees = |ddof: usize| {
                if x.len() > ddof {
                    (x.len() - ddof) as f64
                } else {
                    f64::NAN
                }
            };
            *y = match self {
                Self::Product => product_of(x, slopes),
                Self::Max => extreme(x, slopes, 1.0),
                Self::Min => extreme(x, slopes, -1.0),
                Self::Variance { ddof } => {
                    centre(x, slopes);
                    let squares = strong_dot(slopes, slopes);
                    scale(slopes, W::from_constant(2.0 / degrees(ddof)));
                    squares / degrees(ddof)
                }
                Self::StandardDeviation { ddof } => {
                    centre(x, slopes);
                    let length = normalize(slopes);
                    scale(slopes, W::from_constant(degrees(ddof).sqrt().recip()));
                    length / degrees(ddof).sqrt()
                }
                Self::Norm => {
                    slopes.copy_from_slice(x);
                    normalize(slopes)
                }
                Self::LogSumExp => {
                    let Peak { height, rest } = *peaks.next().expect("there is a peak per lane");
                    if height != W::neg_infinity() {
                        scale(slopes, (rest + 1.0).recip());
                    }
                    height + rest.ln_1p()
                }
            };
        }
        (y, slopes)
    }
}

pub(crate) fn scale<W: Real>(x: &mut [W], factor: W) {
    x.iter_mut().for_each(|x| *x *= factor);
}

/// Each slope is the product of what comes before and after, so nothing is divided by.
fn product_of<W: Real>(x: &[W], slopes: &mut [W]) -> W {
    let (mut before, mut after) = (W::one(), W::one());
    for (slope, &x) in slopes.iter_mut().zip(x) {
        (*slope, before) = (before, before * x);
    }
    for (slope, &x) in slopes.iter_mut().zip(x).rev() {
        (*slope, after) = (slope.strong_mul(after), after.strong_mul(x));
    }
    before
}

/// The greatest element if `sign` is 1, and the least if it is −1.
fn extreme<W: Real<Base = f64>>(x: &[W], slopes: &mut [W], sign: f64) -> W {
    let beats = |best: f64, x: f64| if x > best || x.is_nan() { x } else { best };
    let best = sign
        * x.iter()
            .map(|x| sign * x.detach())
            .fold(f64::NEG_INFINITY, beats);
    let wins = |x: &W| x.detach() == best || x.is_nan();
    let share = W::from_constant(1.0 / x.iter().filter(|x| wins(x)).count() as f64);
    slopes
        .iter_mut()
        .zip(x)
        .for_each(|(slope, x)| *slope = if wins(x) { share } else { W::zero() });
    match !is_plain::<W>() && best.is_finite() {
        // The sum is zero, and brings the winners' derivatives.
        true => {
            x.iter()
                .filter(|x| wins(x))
                .map(|&x| (x - best) * share)
                .sum::<W>()
                + best
        }
        false => x
            .iter()
            .copied()
            .find(wins)
            .unwrap_or(W::from_constant(best)),
    }
}

fn centre<W: Real<Base = f64>>(x: &[W], centred: &mut [W]) {
    // Measured from the first element, equal elements give exact zeros.
    let origin = x.first().map_or(0.0, |x| x.detach());
    centred
        .iter_mut()
        .zip(x)
        .for_each(|(centred, &x)| *centred = x - origin);
    let mean = sum(centred) / x.len() as f64;
    centred.iter_mut().for_each(|centred| *centred -= mean);
}

/// Divides `x` by its norm, and returns that.
fn normalize<W: Real<Base = f64>>(x: &mut [W]) -> W {
    const EXPONENT: u64 = 0x7ff << 52;
    // The bits of a magnitude are ordered as it is, with NaN on top.
    let largest = f64::from_bits(
        x.iter()
            .map(|x| x.detach().abs().to_bits())
            .max()
            .unwrap_or(0),
    );
    if largest == 0.0 {
        x.fill(W::zero());
        return W::zero();
    }
    if largest == f64::INFINITY {
        x.iter_mut().for_each(|x| {
            *x = if x.is_infinite() {
                x.signum()
            } else {
                W::zero()
            }
        });
        return normalize(x) + largest;
    }
    // Scaling by a power of two is exact.
    let unit = f64::from_bits(largest.to_bits() & EXPONENT).clamp(f64::MIN_POSITIVE, f64::MAX);
    scale(x, W::from_constant(unit.recip()));
    let length = strong_dot(x, x).sqrt();
    x.iter_mut().for_each(|x| *x /= length);
    length * unit
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>, Over: Direction<X::Form>> Rule1<X>
    for Reduce<Over>
{
    type Output = Of<Over::Reduced, T>;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<X>) -> Option<Description> {
        match described::reduce(self.0, self.1.lanes::<T>(self.0.name(), &x.input).0, || {
            x.elements()
        }) {
            Some(elements) => Some(elements.into()),
            None => Replay::<(X,)>::new(Reduce(self.0, Over::Sendable::from(self.1))).described(x),
        }
    }

    both_modes! {
        fn(self, x: X) {
            let (lanes, dim) = self.1.lanes::<T>(self.0.name(), &x);
            let (y, slopes) = self.0.linearize(lanes, &lanes.gather(&X::Form::elements::<T>(&x)));
            let extent = Extent::Axes(dim);
        }
        value: Over::Reduced::from_elements(&extent, Buffer::mapped(&y, T::narrow).into_vec()),
        push: |dx| {
            let dx = Elements::<T>::of::<X::Form>(dx);
            let dx = lanes.gather(&dx);
            let dy = lanes.of(&dx).zip(lanes.of(&slopes)).map(|(dx, slopes)| T::narrow(strong_dot(dx, slopes)));
            Over::Reduced::from_elements(&extent, dy.collect())
        },
        pull: |dy, dx| {
            let (mut terms, dy) = (Buffer::blank(slopes.len(), T::Wide::zero()), Elements::<T>::of::<Over::Reduced>(dy));
            for ((terms, slopes), dy) in lanes.of_mut(&mut terms).zip(lanes.of(&slopes)).zip(&*dy) {
                strong_scale(terms, false, slopes, Factor::Uniform(dy.widen()));
            }
            lanes.scatter_into(dx, &terms);
        },
    }
}
