//! Subviews chosen by a list of indices, and the adjoint, which needs no atomics and so repeats its bits.

use std::fmt;
use std::sync::Arc;

use chainrules_arrays::engine::{axis_len, check_indices};
use ndarray::Axis;

use super::Launch;
use super::reduce::{Combine, Team};
use crate::device::{Allocation, Device, DeviceError, THREADS};
use crate::raw::Raw;

/// A list of indices on a device, for [`select`](crate::DeviceOps::select) and
/// [`scatter_add`](crate::DeviceOps::scatter_add). Build it once, outside the model. Clones share it.
#[derive(Clone)]
pub struct DeviceIndices(Arc<Lists>);

struct Lists {
    device: Device,
    len: usize,
    largest: Option<usize>,
    distinct: usize,
    indices: Allocation,
    /// The positions in `indices`, sorted by their index.
    positions: Allocation,
    /// Where in `positions` each distinct index starts, and then the end.
    starts: Allocation,
}

impl DeviceIndices {
    /// Copies `indices`, which may repeat, to the device.
    ///
    /// # Errors
    /// If it is out of memory.
    pub fn new(indices: &[usize], device: &Device) -> Result<Self, DeviceError> {
        let mut positions = Vec::from_iter(0..indices.len());
        positions.sort_by_key(|&position| indices[position]);
        let is_start = |&k: &usize| {
            k == 0 || k == indices.len() || indices[positions[k - 1]] != indices[positions[k]]
        };
        let starts = Vec::from_iter((0..=indices.len()).filter(is_start));
        let upload = |list: &[usize]| {
            Allocation::upload(
                device,
                bytemuck::cast_slice(&Vec::from_iter(list.iter().map(|&index| index as u64))),
            )
        };
        Ok(Self(Arc::new(Lists {
            device: device.clone(),
            len: indices.len(),
            largest: positions.last().map(|&last| indices[last]),
            distinct: starts.len() - 1,
            indices: upload(indices)?,
            positions: upload(&positions)?,
            starts: upload(&starts)?,
        })))
    }

    /// The shape of the selection from an array of this shape.
    ///
    /// # Panics
    /// If the axis or an index is out of bounds; `function` is named as the cause.
    #[track_caller]
    pub(crate) fn selected(&self, function: &str, shape: &[usize], axis: Axis) -> Vec<usize> {
        check_indices(function, shape, axis, self.0.largest);
        let mut selected = shape.to_vec();
        selected[axis.0] = self.0.len;
        selected
    }

    /// A launch that knows `whole` as `[outer, len, inner]`, and its selection as `[outer, count, inner]`.
    #[track_caller]
    fn launch<'a>(&'a self, whole: &Raw, selection: &Raw, axis: Axis) -> Launch<'a> {
        assert!(
            self.selected("select", whole.shape(), axis) == selection.shape(),
            "a kernel would leave its array"
        );
        let mut launch = Launch::new(&self.0.device, whole.precision);
        launch.count("len", axis_len("select", whole.shape(), axis));
        launch.count("count", self.0.len);
        launch.count("inner", whole.shape()[axis.0 + 1..].iter().product());
        for (name, list) in [
            ("indices", &self.0.indices),
            ("positions", &self.0.positions),
            ("starts", &self.0.starts),
        ] {
            launch.pointer("const Word", name, list.address);
        }
        launch
    }

    #[track_caller]
    pub(crate) fn gather(&self, whole: &Raw, axis: Axis) -> Raw {
        let selection = Raw::blank(
            &whole.device,
            whole.precision,
            &self.selected("select", whole.shape(), axis),
        );
        let mut launch = self.launch(whole, &selection, axis);
        launch.array("const ", "whole", whole);
        launch.array("", "selection", &selection);
        launch.count("items", selection.len());
        let blocks = launch.blocks(selection.len(), THREADS);
        launch.run(
            blocks,
            "for (Word item = (Word)blockIdx.x * THREADS + threadIdx.x; item < items; item += (Word)gridDim.x * THREADS) {
const I row = (I)item / inner;
selection[item] = whole[(row / count * len + indices[row % count]) * inner + (I)item % inner];
}
",
        );
        selection
    }

    #[track_caller]
    pub(crate) fn scatter_add(&self, whole: &mut Raw, axis: Axis, selection: &Raw) {
        let Lists { len, distinct, .. } = *self.0;
        whole.unshare();
        let mut launch = self.launch(whole, selection, axis);
        let items = selection.len().checked_div(len).unwrap_or(0) * distinct;
        launch.array("", "whole", whole);
        launch.array("const ", "selection", selection);
        launch.count("distinct", distinct);
        launch.count("items", items);
        let team = if len >= distinct * THREADS / 4 {
            Team::Block
        } else {
            Team::Thread
        };
        let parts = [
            "const I j = (I)item % inner, group = (I)item / inner % distinct, block = (I)item / inner / distinct;
const I first = starts[group], end = starts[group + 1], step = 1;",
            "total += selection[(block * count + positions[r]) * inner + j];",
            "whole[(block * len + indices[positions[first]]) * inner + j] += total;",
        ];
        let blocks = launch.blocks(items * team.size(), THREADS);
        launch.run(blocks, &team.body(Combine::Sum, parts));
    }
}

impl fmt::Debug for DeviceIndices {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("DeviceIndices")
            .field("len", &self.0.len)
            .field("device", &self.0.device)
            .finish()
    }
}
