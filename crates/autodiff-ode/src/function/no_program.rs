//! What stands for `program.rs` without the feature `compile`. It answers nothing.

use chainrules_core::Error;

use super::Flat;
use crate::lu::Entry;

pub(crate) fn unobserved<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    work()
}

pub(super) struct Program;

impl Program {
    pub(super) fn new(_: &Flat) -> Self {
        Self
    }

    pub(super) fn value(&mut self, _: &[f64], _: &mut [f64]) -> Result<bool, Error> {
        Ok(false)
    }

    pub(super) fn pull(
        &mut self,
        _: &[f64],
        _: &[f64],
        _: &mut [f64],
        _: &mut [f64],
    ) -> Result<bool, Error> {
        Ok(false)
    }

    pub(super) fn push(
        &mut self,
        _: &[f64],
        _: (&[f64], usize),
        _: &mut [f64],
        _: &mut [f64],
    ) -> Result<bool, Error> {
        Ok(false)
    }

    pub(super) fn rows(
        &mut self,
        _: &[f64],
        _: &mut [f64],
        _: impl FnMut(usize, &[f64]),
    ) -> Result<bool, Error> {
        Ok(false)
    }

    pub(super) fn jacobian(
        &mut self,
        _: &[f64],
        _: usize,
        _: &mut Vec<Entry>,
    ) -> Result<bool, Error> {
        Ok(false)
    }
}
