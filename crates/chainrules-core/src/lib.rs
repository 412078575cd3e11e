//! Tangents and differentiation rules, with no engine.
//!
//! A crate that depends on this one alone can say how its functions are differentiated. Each such
//! function then takes plain values, [`Dual`] numbers and an engine's tracked values alike.
//!
//! ```
//! use chainrules_core::ndarray::{Array1, array};
//! use chainrules_core::*;
//!
//! pub struct SumOfCubes;
//!
//! impl<T: Real> Rule1<Array1<T>> for SumOfCubes {
//!     type Output = T;
//!     type Error = Infallible;
//!
//!     fn rrule(self, x: Input<Array1<T>>) -> Result<(T, impl Pullback1<T, Array1<T>>), Infallible> {
//!         let (y, x) = (x.powi(3).sum(), x.keep());
//!         Ok((y, move |&dy: &T, dx: Sink<Array1<T>>| dx.add(x.mapv(|x| dy * x * (x + x + x)))))
//!     }
//! }
//!
//! pub fn sum_of_cubes<A: Argument<Form = Vector>>(x: A) -> A::Scalar {
//!     apply(SumOfCubes, (x,))
//! }
//!
//! let x = array![1.0, 2.0];
//! assert_eq!(sum_of_cubes(&x), 9.0);
//!
//! let (y, pullback) = rrule(SumOfCubes, (&x,))?;
//! assert_eq!((y, pullback.call(&1.0)), (9.0, (array![3.0, 12.0],)));
//! # Ok::<(), Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | write a rule | [`Rule1`], [`Input`], [`Sink`], [`apply`] |
//! | make a rule of arrays short and fast | [`both_modes!`], [`toolkit`] |
//! | write a scalar rule, or a function with no derivative | [`scalar_rule!`], [`non_differentiable!`] |
//! | give one call a gradient in place | [`custom_gradient`], [`hook`] |
//! | call a rule with no engine | [`rrule`], [`frule`] |
//! | differentiate a closure from inside a rule | [`RuleConfig`] |
//! | differentiate with respect to a struct | [`Differentiable`], [`Tangent`] |
//! | write code for every kind of scalar | [`Real`], [`Argument`] |

#![cfg_attr(docsrs, feature(doc_cfg))]

#[doc(hidden)]
pub mod engine;
mod error;
mod place;
mod rule;
mod scalar;
pub mod tangent;
pub mod toolkit;
mod value;

pub use std::convert::Infallible;

#[cfg(feature = "derive")]
pub use chainrules_derive::Differentiable;
#[cfg(feature = "nalgebra")]
pub use {::nalgebra, value::nalgebra::Nalgebra};
pub use {ndarray, num_complex, num_traits};

pub use engine::trace::Replay;
pub use error::{Breakdown, Error};
pub use rule::apply::{Apply, apply, try_apply};
pub use rule::argument::{Argument, Arguments, ByRef, Promoted, detach, ignore_derivatives};
pub use rule::bundle::{Bundle, Members, bundle, unbundle};
pub use rule::config::{EngineConfig, RuleConfig};
pub use rule::convert::{Term, from_scalars, to_double, to_scalars, to_single};
pub use rule::custom::{CustomGradient, Hook, custom_gradient, hook};
pub use rule::direct::{Primals, Pullback, Rule, frule, rrule};
pub use rule::input::{Input, Kept};
pub use rule::sink::{Cotangent, Sink};
pub use rule::traits::*;
pub use scalar::dual::Dual;
pub use scalar::functions;
pub use scalar::number::Number;
pub use scalar::real::{Primitive, Promote, Real};
pub use scalar::rule::ScalarRule;
pub use tangent::kinds::{InplaceThunk, NoTangent, NotImplemented, Thunk, ZeroTangent};
pub use tangent::project::{ProjectTo, project};
pub use value::container::{Arranged, Complexes, Container, Domain, Join, Numeric, Reals};
pub use value::differentiable::{Differentiable, Tangent};
pub use value::form::{At, Dense, Form, Matrix, Of, Point, Vector};
pub use value::grid::{Cell, Grid};
pub use value::shape::Shape;
