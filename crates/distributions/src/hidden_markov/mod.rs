//! A Markov chain of states that are not observed, summed over.

mod recursions;
mod weight;

use chainrules_core::engine::Lifted;
use chainrules_core::toolkit::{dim_of, elements, into_array};
use chainrules_core::*;
use measure_base::engine::plain;
use ndarray::{Array1, Array2, Dimension};
use rand::Rng;

use crate::discrete::rows::check_probabilities;
use crate::lookup::add_mapped;
use recursions::{Parts, marginal};

/// A hidden Markov model: a chain of states that are not seen, each of which gives an observation.
///
/// Its methods take `log_densities`, a matrix with a row for each step and a column for each state, which holds the log density
/// of that step's observation in that state. A row of zeros stands for a missing observation. No state is lost to underflow.
///
/// ```
/// use distributions::*;
/// use ndarray::{Array2, array};
///
/// let chain = HiddenMarkov::new(array![0.5, 0.5], array![[0.9, 0.1], [0.2, 0.8]])?;
/// let log_densities: Array2<f64> = Poisson::new(&[1.0, 10.0])?.logpdf(&array![[0], [2], [12]]);
/// assert!(f64::abs(chain.loglikelihood(&log_densities) + 8.1395) < 1e-4);
/// assert!(chain.state_probabilities(&log_densities)[(2, 1)] > 0.999);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Panics
/// Each method panics unless `log_densities` has a column for each state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HiddenMarkov<I, G> {
    initial: I,
    transition: G,
}

impl<I: Argument<Form = Vector>, G: Argument<Form = Matrix>> HiddenMarkov<I, G> {
    /// The chain whose first state has the probabilities `initial`, and which goes from state i to j with the probability
    /// `transition[(i, j)]`.
    ///
    /// # Errors
    /// Unless `initial` and each row of `transition` are probability vectors, and there is a row and a column for each state.
    #[track_caller]
    pub fn new(initial: I, transition: G) -> Result<Self, Error> {
        let (states, dim) = (dim_of(&initial), dim_of(&transition));
        if dim.slice() != [states[0]; 2] {
            return Err(Error::shape_mismatch(
                "HiddenMarkov",
                states.slice(),
                dim.slice(),
            ));
        }
        check_probabilities(["HiddenMarkov", "initial", "the sum of initial"], &initial)?;
        check_probabilities(
            [
                "HiddenMarkov",
                "transition",
                "the sum of a row of transition",
            ],
            &transition,
        )?;
        Ok(Self {
            initial,
            transition,
        })
    }

    #[track_caller]
    fn check_shape(&self, log_densities: &impl Argument<Form = Matrix>) {
        let (own, got) = (dim_of(&self.transition), dim_of(log_densities));
        assert!(
            own[1] == got[1],
            "{}",
            Error::shape_mismatch("HiddenMarkov", own.slice(), got.slice())
        );
    }

    #[track_caller]
    fn arguments<'a, L: Argument<Form = Matrix>, S: Real>(
        &'a self,
        log_densities: &'a L,
    ) -> (Lifted<'a, I, S>, Lifted<'a, G, S>, Lifted<'a, L, S>) {
        self.check_shape(log_densities);
        (
            Lifted::new(&self.initial),
            Lifted::new(&self.transition),
            Lifted::new(log_densities),
        )
    }

    /// The log density of all the observations, summed over all paths of states. If no path can give them it is −∞, with a zero
    /// gradient.
    #[track_caller]
    pub fn loglikelihood<L: Argument<Form = Matrix>, S: Real>(&self, log_densities: L) -> S
    where
        (I, G, L): Arguments<Scalar = S>,
    {
        apply(Marginal, self.arguments::<L, S>(&log_densities))
    }

    /// The probability of each state at each step, given all the observations. It is NaN unless their log density is finite.
    #[track_caller]
    pub fn state_probabilities<L: Argument<Form = Matrix>, S: Real>(
        &self,
        log_densities: L,
    ) -> At<Matrix, S>
    where
        (I, G, L): Arguments<Scalar = S>,
    {
        apply(StateProbabilities, self.arguments::<L, S>(&log_densities))
    }

    /// A draw of the whole path of states, given the observations. With all log densities 0, it is a draw from the chain.
    ///
    /// # Errors
    /// Unless the log density of the observations is finite.
    #[track_caller]
    pub fn sample_states<R: Rng + ?Sized>(
        &self,
        log_densities: impl Argument<Form = Matrix>,
        mut rng: &mut R,
    ) -> Result<Array1<usize>, Error> {
        self.check_shape(&log_densities);
        let parts = widened(
            &plain(&self.initial),
            &plain(&self.transition),
            &plain(&log_densities),
        );
        let path = recursions::draw(&parts, &mut rng);
        path.map(Array1::from).ok_or(Error::OutsideSupport {
            function: "sample_states",
        })
    }
}

fn widened<T: Real>(
    initial: &ndarray::ArrayRef1<T>,
    transition: &ndarray::ArrayRef2<T>,
    log_densities: &ndarray::ArrayRef2<T>,
) -> Parts<T::Wide> {
    [
        elements(initial),
        elements(transition),
        elements(log_densities),
    ]
    .map(|x| x.iter().map(|x| x.widen()).collect())
}

type Arrays<T> = (Array1<T>, Array2<T>, Array2<T>);

#[derive(Clone, Copy)]
struct Marginal;

impl<T: Real> Rule3<Array1<T>, Array2<T>, Array2<T>> for Marginal {
    type Output = T;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<Arrays<T>>> {
        Some(Replay::new(*self))
    }

    fn rrule(
        self,
        initial: Input<Array1<T>>,
        transition: Input<Array2<T>>,
        log_densities: Input<Array2<T>>,
    ) -> Result<(T, impl Pullback3<T, Array1<T>, Array2<T>, Array2<T>>), Infallible> {
        let is_tracked =
            initial.is_tracked() || transition.is_tracked() || log_densities.is_tracked();
        let (y, gradient) = marginal(&widened(&initial, &transition, &log_densities), is_tracked);
        let y = T::narrow(y);
        // A result that is NaN has no gradient, and one that is −∞ has a zero one.
        let lost = y.is_nan().then(|| {
            [initial.len(), transition.len(), log_densities.len()].map(|len| vec![y.widen(); len])
        });
        let gradient = gradient.or(lost);
        Ok((
            y,
            move |&dy: &T,
                  dinitial: Sink<Array1<T>>,
                  dtransition: Sink<Array2<T>>,
                  dlog_densities: Sink<Array2<T>>| {
                if let Some([of_initial, of_transition, of_states]) = &gradient {
                    let scaled = |slope| dy.strong_mul(T::narrow(slope));
                    add_mapped(dinitial, of_initial, scaled);
                    add_mapped(dtransition, of_transition, scaled);
                    add_mapped(dlog_densities, of_states, scaled);
                }
            },
        ))
    }
}

/// The probabilities are a part of the marginal's gradient. So by the symmetry of its Hessian, their pullback is the derivative
/// of the whole gradient along the cotangent.
#[derive(Clone, Copy)]
struct StateProbabilities;

/// The marginal's gradient, or NaN.
fn gradient<T: crate::family::Double>(parts: &Parts<T>) -> Parts<T> {
    let (y, gradient) = marginal(parts, true);
    gradient.unwrap_or_else(|| {
        let lost = parts.iter().flatten().fold(y, |sum, &x| sum + x * f64::NAN);
        parts.each_ref().map(|part| vec![lost; part.len()])
    })
}

impl<T: Real> Rule3<Array1<T>, Array2<T>, Array2<T>> for StateProbabilities {
    type Output = Array2<T>;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<Arrays<T>>> {
        Some(Replay::new(*self))
    }

    fn rrule(
        self,
        initial: Input<Array1<T>>,
        transition: Input<Array2<T>>,
        log_densities: Input<Array2<T>>,
    ) -> Result<
        (
            Array2<T>,
            impl Pullback3<Array2<T>, Array1<T>, Array2<T>, Array2<T>>,
        ),
        Infallible,
    > {
        let parts = widened(&initial, &transition, &log_densities);
        let [_, _, probabilities] = gradient(&parts);
        let y = into_array(
            log_densities.raw_dim(),
            probabilities.into_iter().map(T::narrow).collect(),
        );
        Ok((
            y,
            move |dy: &Array2<T>,
                  dinitial: Sink<Array1<T>>,
                  dtransition: Sink<Array2<T>>,
                  dlog_densities: Sink<Array2<T>>| {
                let mut moving = parts
                    .each_ref()
                    .map(|part| Vec::from_iter(part.iter().map(|&x| Dual::<_, 1>::constant(x))));
                for (x, dy) in moving[2].iter_mut().zip(dy) {
                    *x = Dual::new(x.value(), [dy.widen()]);
                }
                let [of_initial, of_transition, of_states] = gradient(&moving);
                let change = |slope: Dual<T::Wide>| T::narrow(slope.tangents()[0]);
                add_mapped(dinitial, &of_initial, change);
                add_mapped(dtransition, &of_transition, change);
                add_mapped(dlog_densities, &of_states, change);
            },
        ))
    }
}

#[test]
fn the_rules_are_right() {
    use ndarray::array;
    let initial = array![0.2, 0.5, 0.3];
    let transition = array![[0.6, 0.3, 0.1], [0.2, 0.2, 0.6], [0.25, 0.5, 0.25]];
    for steps in [0, 1, 5] {
        let log_densities =
            Array2::from_shape_fn((steps, 3), |(t, k)| 2.0 * ((3 * t + k) as f64).sin());
        chainrules_test::test_rule(Marginal, (&initial, &transition, &log_densities));
        chainrules_test::test_rule(StateProbabilities, (&initial, &transition, &log_densities));
    }
}
