//! The device array, and what makes it a differentiable value.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;

use chainrules_arrays::Ranked;
use chainrules_arrays::engine::Block;
use chainrules_arrays::engine::{RankedForm, SealedRanked};
use chainrules_core::engine::Update;
use chainrules_core::*;
use ndarray::Dimension;

use crate::Device;
use crate::kernels::map::Map;
use crate::kernels::symbol::Symbol;
use crate::raw::Raw;

/// An array of `f32` or `f64` in a GPU's memory, from [`to_device`](crate::to_device). Clones share that
/// memory.
pub struct DeviceArray<T, D> {
    pub(crate) raw: Raw,
    types: PhantomData<fn() -> (T, D)>,
}

/// The form of a [`DeviceArray`] with dimension `D`.
#[derive(Clone, Copy, Debug)]
pub struct OnDevice<D>(PhantomData<D>);

/// The [`Domain`] of the elements of a [`DeviceArray`].
#[derive(Clone, Copy, Debug)]
pub struct DeviceReals;

impl<T, D> DeviceArray<T, D> {
    pub(crate) fn new(raw: Raw) -> Self {
        Self {
            raw,
            types: PhantomData,
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The device that holds the array.
    pub fn device(&self) -> &Device {
        &self.raw.device
    }
}

/// `shape`, which has the rank of `D`.
pub(crate) fn dimension<D: Dimension>(shape: &[usize]) -> D {
    let mut dim = D::zeros(shape.len());
    dim.slice_mut().copy_from_slice(shape);
    dim
}

impl<T, D> Clone for DeviceArray<T, D> {
    fn clone(&self) -> Self {
        Self::new(self.raw.clone())
    }
}

/// It copies both arrays to the host.
impl<T, D> PartialEq for DeviceArray<T, D> {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape() && self.raw.read() == other.raw.read()
    }
}

impl<T, D> fmt::Debug for DeviceArray<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("DeviceArray")
            .field("shape", &self.shape())
            .field("element", &self.raw.precision.name())
            .field("device", self.device())
            .finish()
    }
}

/// The functions that users call refuse a device array when they are built. This stops any other.
#[cold]
fn not_on_the_host() -> ! {
    panic!("this operation has no rule for a device array: copy that with `to_host` first")
}

impl<D: Dimension + 'static> Form for OnDevice<D> {
    type Of<T: Real> = DeviceArray<T, D>;
    type At<S: Real> = S::Compound<Self>;
    const IS_ON_HOST: bool = false;
    __borrowed_whole!();

    fn shape<T: Real>(x: &DeviceArray<T, D>) -> Shape {
        x.shape().into()
    }

    fn len<T: Real>(x: &DeviceArray<T, D>) -> usize {
        x.raw.len()
    }

    fn copy<T: Real>(x: &DeviceArray<T, D>) -> DeviceArray<T, D> {
        x.clone()
    }

    fn zeros_like<T: Real>(x: &DeviceArray<T, D>) -> DeviceArray<T, D> {
        DeviceArray::new(x.raw.zeros(x.shape()))
    }

    fn runs<'a, T: Real>(_: &'a DeviceArray<T, D>, _: &mut impl FnMut(&'a [T])) {
        not_on_the_host()
    }

    fn runs_mut<'a, T: Real>(_: &'a mut DeviceArray<T, D>, _: &mut impl FnMut(&'a mut [T])) {
        not_on_the_host()
    }

    fn map<T: Real, U: Real>(
        _: &DeviceArray<T, D>,
        _: &mut impl FnMut(T) -> U,
    ) -> DeviceArray<U, D> {
        not_on_the_host()
    }

    fn zip<T: Real, U: Real>(
        _: &mut DeviceArray<T, D>,
        _: &DeviceArray<U, D>,
        _: &mut impl FnMut(&mut T, U),
    ) {
        not_on_the_host()
    }
}

impl<T: Real, D: Dimension + 'static> Differentiable for DeviceArray<T, D> {
    type Scalar = T;
    type Form = OnDevice<D>;
    type With<S: Real> = DeviceArray<S, D>;

    fn to_tangent(&self) -> Self {
        self.clone()
    }

    fn update(&mut self, tangent: &Self, update: Update<T>) {
        if self.shape() != tangent.shape() {
            panic!(
                "{}",
                Error::shape_mismatch("a value and its tangent", self.shape(), tangent.shape())
            );
        }
        self.raw = match update {
            Update::Add => self.raw.plus(1.0, &tangent.raw),
            Update::AddScaled(factor) => self.raw.plus(factor.detach().into(), &tangent.raw),
            Update::Assign => tangent.raw.clone(),
        };
    }
}

impl<T: Real, D: Dimension + 'static> Argument for DeviceArray<T, D> {
    __plain_argument!(Self);
}

impl<T: Real, D: Dimension + 'static> Argument for &DeviceArray<T, D> {
    __plain_argument!(DeviceArray<T, D>);
}

impl<T: Real, D: Dimension + 'static> Cotangent<Self> for DeviceArray<T, D> {
    fn add_to(self, sink: Sink<Self>) {
        sink.add_value(self);
    }
}

impl Domain for DeviceReals {
    type Or<Other: Domain> = Self;
    type Of<K: Container> = K;
    const WIDTH: usize = 1;
}

impl<D: Dimension + 'static> Arranged for OnDevice<D> {
    type Domain = DeviceReals;
    type Dim = D;

    fn dim<T: Real>(x: &DeviceArray<T, D>) -> D {
        dimension(x.shape())
    }

    fn first_outside<T: Real>(
        DeviceArray { raw, .. }: &DeviceArray<T, D>,
        low: f64,
        high: f64,
    ) -> Option<f64> {
        // In double precision, where the bounds are exact.
        let map = Map {
            precision: crate::raw::Precision::Double,
            ..Map::over(raw, &[raw])
        };
        let outside = map.sum(|x| {
            let (x, [low, high, zero, one]) = (x[0], [low, high, 0.0, 1.0].map(Symbol::number));
            Symbol::select(x.less(low) | high.less(x) | !x.equal(x), one, zero)
        });
        if outside == 0.0 {
            None
        } else {
            raw.read().into_iter().find(|x| !(low..=high).contains(x))
        }
    }
}

impl<T, E> SealedRanked for DeviceArray<T, E> {}

impl<T, E> Ranked for DeviceArray<T, E> {
    type WithDim<D: Dimension + 'static> = DeviceArray<T, D>;
}

impl<E: Dimension + 'static> RankedForm for OnDevice<E> {
    type WithDim<D: Dimension + 'static> = OnDevice<D>;
}

impl<D: Dimension + 'static> Block for OnDevice<D> {
    type Cell = DeviceReals;
    type Dim = D;

    fn storage<T: Real>(block: &mut DeviceArray<T, D>) -> &mut dyn Any {
        &mut block.raw
    }
}

chainrules_broadcast::__operators!([T: Real, D: Dimension + 'static] DeviceArray<T, D>, T);
