//! What the file of a family needs.

pub(crate) use std::f64::consts::*;

pub(crate) use chainrules_broadcast::engine::{Formula, on_scalars};
pub(crate) use chainrules_core::Number;
pub(crate) use chainrules_core::engine::Single;
pub(crate) use chainrules_math::special::LN_SQRT_2PI;

pub(crate) use crate::family;
pub(crate) use crate::family::declare::also_on_device;
pub(crate) use crate::family::{Double, Probability, Rng, RngExt};
pub(crate) use crate::law::*;
pub(crate) use crate::location_scale::*;
pub(crate) use crate::quadrature::*;
pub(crate) use crate::scores::{Hazard, LnLower, Probit, unless_lost};
pub(crate) use crate::stable::*;
