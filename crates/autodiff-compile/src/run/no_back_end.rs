//! What stands for the code generator where Cranelift has no back end.

use super::memory::Layout;
use super::{Function, Guards};
use crate::flow::{Flow, Id};
use crate::plan::Reason;
use crate::schedule::Kind;

pub(super) struct Code {
    pub(super) functions: Vec<Function>,
}

pub(super) enum Generator {}

impl Generator {
    pub(super) fn new() -> Result<Self, Reason> {
        Err(Reason::NoCode(
            "Cranelift has no back end for this processor".into(),
        ))
    }

    pub(super) fn define(
        &mut self,
        _: &Flow,
        _: &Layout,
        _: &mut Guards,
        _: &[Kind],
        _: &[Id],
    ) -> Result<usize, Reason> {
        match *self {}
    }

    pub(super) fn finish(self) -> Result<Code, Reason> {
        match self {}
    }
}
