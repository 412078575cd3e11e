//! Copies between the host and a device.

use chainrules_core::engine::elements::{write_elements, write_slice};
use chainrules_core::engine::{pool, retype, retype_slice};
use chainrules_core::*;
use ndarray::{Array, Dimension};

use super::require_first_order;
use crate::array::dimension;
use crate::device::{DeviceError, or_panic};
use crate::raw::{Precision, Raw};
use crate::{Device, DeviceArray, OnDevice};

/// A copy on `device` of a plain or tracked array, or of a `VectorOfArray` as one dense array. The cotangent
/// comes back to the host, in the container that `x` has. [`to_host`](crate::DeviceOps::to_host) goes the other
/// way.
///
/// # Errors
/// If `x` is ragged, or the device is out of memory.
#[track_caller]
pub fn to_device<A: Argument<Form: Container<Dim = D>>, D: Dimension + 'static>(
    x: A,
    device: &Device,
) -> Result<At<OnDevice<D>, A::Scalar>, Error> {
    const { require_first_order::<A::Scalar>() };
    try_apply(ToDevice(device), (x,))
}

fn upload<T: Real>(device: &Device, shape: &[usize], elements: &[T]) -> Result<Raw, DeviceError> {
    match Precision::of::<T>() {
        Precision::Single => Raw::upload::<f32>(device, shape, retype_slice(elements)),
        Precision::Double => Raw::upload::<f64>(device, shape, retype_slice(elements)),
    }
}

#[track_caller]
fn download<T: Real>(raw: &Raw) -> Vec<T> {
    match raw.precision {
        Precision::Single => retype(raw.download::<f32>()),
        Precision::Double => retype(raw.download::<f64>()),
    }
}

struct ToDevice<'a>(&'a Device);

impl<T: Real, X: Differentiable<Scalar = T, Form: Container<Dim = D>>, D: Dimension + 'static>
    Rule1<X> for ToDevice<'_>
{
    type Output = DeviceArray<T, D>;
    type Error = Error;

    fn rrule(self, x: Input<X>) -> Result<(Self::Output, impl Pullback1<Self::Output, X>), Error> {
        let raw = upload(
            self.0,
            X::Form::try_dim::<T>(&x)?.slice(),
            &X::Form::elements::<T>(&x),
        )?;
        Ok((DeviceArray::new(raw), |dy: &Self::Output, dx: Sink<X>| {
            write_elements(dx, |dx, add| write_slice(dx, add, &download(&dy.raw)))
        }))
    }
}

pub(crate) struct ToHost;

impl<T: Real, D: Dimension + 'static> Rule1<DeviceArray<T, D>> for ToHost {
    type Output = Array<T, D>;
    type Error = Infallible;

    fn rrule(
        self,
        x: Input<DeviceArray<T, D>>,
    ) -> Result<(Array<T, D>, impl Pullback1<Array<T, D>, DeviceArray<T, D>>), Infallible> {
        let device = x.device().clone();
        Ok((
            pool::into_array(dimension(x.shape()), download(&x.raw)),
            move |dy: &Array<T, D>, dx: Sink<DeviceArray<T, D>>| {
                dx.add(DeviceArray::new(or_panic(upload(
                    &device,
                    dy.shape(),
                    &Dense::elements(dy),
                ))));
            },
        ))
    }
}
