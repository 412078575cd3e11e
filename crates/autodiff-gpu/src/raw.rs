//! A device array with its scalar and its rank known at run time, which is all that kernels need.

use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use chainrules_core::engine::pool::checked_size;
use chainrules_core::engine::{Level, is};
use chainrules_core::{Number, Real};
use ndarray::{Dimension, IxDyn};

use crate::device::{Address, Allocation, Device, DeviceError, or_panic};
use crate::kernels::map::Map;
use crate::kernels::symbol::Symbol;
use crate::kernels::{Operand, Window};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Precision {
    Single,
    Double,
}

impl Precision {
    pub(crate) fn of<T: Real>() -> Self {
        if is::<<T as Level>::Base, f64>() {
            Self::Double
        } else {
            Self::Single
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Single => "float",
            Self::Double => "double",
        }
    }

    fn bytes(self) -> usize {
        match self {
            Self::Single => size_of::<f32>(),
            Self::Double => size_of::<f64>(),
        }
    }
}

/// Contiguous elements in logical order. Clones share them until one is written to.
#[derive(Clone)]
pub struct Raw {
    pub(crate) device: Device,
    pub(crate) precision: Precision,
    shape: IxDyn,
    /// Unset for zeros that nothing has read, as most of a fresh cotangent is.
    storage: Arc<OnceLock<Allocation>>,
}

#[track_caller]
fn allocate(device: &Device, precision: Precision, shape: &[usize]) -> Allocation {
    or_panic(Allocation::new(
        device,
        checked_size(shape).saturating_mul(precision.bytes()),
    ))
}

impl Raw {
    fn new(
        device: &Device,
        precision: Precision,
        shape: &[usize],
        storage: OnceLock<Allocation>,
    ) -> Self {
        Self {
            device: device.clone(),
            precision,
            shape: IxDyn(shape),
            storage: storage.into(),
        }
    }

    /// Arbitrary elements, for a kernel to overwrite.
    #[track_caller]
    pub(crate) fn blank(device: &Device, precision: Precision, shape: &[usize]) -> Self {
        Self::new(
            device,
            precision,
            shape,
            allocate(device, precision, shape).into(),
        )
    }

    pub(crate) fn zeros(&self, shape: &[usize]) -> Self {
        Self::new(&self.device, self.precision, shape, OnceLock::new())
    }

    pub(crate) fn upload<P: Pod + Real>(
        device: &Device,
        shape: &[usize],
        elements: &[P],
    ) -> Result<Self, DeviceError> {
        assert_eq!(checked_size(shape), elements.len());
        Ok(Self::new(
            device,
            Precision::of::<P>(),
            shape,
            Allocation::upload(device, bytemuck::cast_slice(elements))?.into(),
        ))
    }

    #[track_caller]
    pub(crate) fn download<P: Pod>(&self) -> Vec<P> {
        let mut elements = vec![P::zeroed(); self.len()];
        if let Some(allocation) = self.storage.get() {
            or_panic(allocation.download(bytemuck::cast_slice_mut(&mut elements)));
        }
        elements
    }

    /// The elements in double precision.
    #[track_caller]
    pub(crate) fn read(&self) -> Vec<f64> {
        match self.precision {
            Precision::Single => self.download::<f32>().into_iter().map(f64::from).collect(),
            Precision::Double => self.download(),
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.shape.slice()
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.size()
    }

    pub(crate) fn is_known_zero(&self) -> bool {
        self.storage.get().is_none()
    }

    #[track_caller]
    pub(crate) fn address(&self) -> Address {
        let zeros = || {
            let filled = Map::over(self, &[]).array(|_| Symbol::number(0.0));
            Arc::into_inner(filled.storage)
                .and_then(OnceLock::into_inner)
                .expect("a kernel's result is new")
        };
        self.storage.get_or_init(zeros).address
    }

    /// Gives this array storage of its own, which a kernel may write.
    #[track_caller]
    pub(crate) fn unshare(&mut self) {
        if Arc::get_mut(&mut self.storage).is_none() {
            self.storage = Arc::new(
                self.storage
                    .get()
                    .map_or_else(OnceLock::new, |shared| or_panic(shared.duplicate()).into()),
            );
        }
    }

    pub(crate) fn reshaped(self, shape: &[usize]) -> Self {
        assert_eq!(checked_size(shape), self.len());
        Self {
            shape: IxDyn(shape),
            ..self
        }
    }

    /// A copy of the elements of `shape` that lie at `window`.
    #[track_caller]
    pub(crate) fn part(&self, shape: &[usize], window: Window) -> Self {
        Map {
            shape,
            operands: vec![Operand::Array(self, window)],
            ..Map::over(self, &[])
        }
        .array(|x| x[0])
    }

    /// `factor` times each element, where an exact zero wins over infinity and NaN.
    #[track_caller]
    pub(crate) fn times(&self, factor: f64) -> Self {
        if factor == 1.0 || self.is_known_zero() {
            return self.clone();
        }
        let mut map = Map::over(self, &[self]);
        map.operands.push(Operand::Scalar(factor));
        map.array(|x| x[0].strong_mul(x[1]))
    }

    /// This array plus `factor` times another of its shape.
    #[track_caller]
    pub(crate) fn plus(&self, factor: f64, other: &Self) -> Self {
        self.device.check_same(&other.device);
        match (self.is_known_zero(), other.is_known_zero()) {
            (_, true) => self.clone(),
            (true, _) => other.times(factor),
            _ => {
                let mut map = Map::over(self, &[self, other]);
                map.operands.push(Operand::Scalar(factor));
                map.array(|x| x[0] + x[2] * x[1])
            }
        }
    }
}
