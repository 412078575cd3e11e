//! Functions of one device array.

use std::marker::PhantomData;

use chainrules_arrays::Dropout;
use chainrules_arrays::engine::{axis_len, check_bounds};
use chainrules_broadcast::Unbroadcast;
use chainrules_core::*;
use ndarray::{Axis, Dimension, SliceInfoElem};

use super::fused::{Beside, Value};
use super::require_first_order;
use crate::kernels::map::Map;
use crate::kernels::reduce::Combine;
use crate::kernels::symbol::{Flag, Symbol};
use crate::kernels::{Operand, Window};
use crate::raw::Raw;
use crate::{DeviceArray, DeviceIndices};

/// Adds the share of a cotangent to that of the argument.
type Adjoint = Box<dyn Fn(Operand, &mut Raw)>;

/// A function of one array, with no types.
#[derive(Clone)]
pub(crate) enum Function {
    /// Of the whole if there is no axis.
    Reduce(Reduction, Option<Axis>),
    /// The sum to a shape that broadcasts to the argument's.
    Shrink(Vec<usize>),
    Slice(Vec<SliceInfoElem>),
    Transpose,
    Select(Axis, DeviceIndices),
    Dropout(Dropout),
}

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Sum,
    Max,
    LogSumExp,
}

impl Function {
    #[track_caller]
    fn evaluate(self, x: &Raw) -> (Raw, Adjoint) {
        match self {
            Self::Reduce(reduction, axis) => reduce(reduction, axis, x),
            Self::Shrink(shape) => (x.clone().shrunk(&shape), spread(x, shape, &[], |dy, _| dy)),
            Self::Slice(info) => {
                let (shape, window) = sliced(&info, x.shape());
                through_window(x, shape, window)
            }
            Self::Transpose => {
                let mut window = Window::stretched(x.shape(), x.shape().len());
                window.strides.reverse();
                through_window(x, x.shape().iter().rev().copied().collect(), window)
            }
            Self::Select(axis, indices) => (
                indices.gather(x, axis),
                Box::new(move |dy, dx| indices.scatter_add(dx, axis, array(dy))),
            ),
            Self::Dropout(rule) => (
                dropped(rule, x),
                Box::new(move |dy, dx| *dx = dx.plus(1.0, &dropped(rule, array(dy)))),
            ),
        }
    }
}

fn array(dy: Operand<'_>) -> &Raw {
    let Operand::Array(dy, _) = dy else {
        unreachable!("an array's cotangent is an array")
    };
    dy
}

/// The adjoint of a reduction of `x` to the shape `kept`. `share` of the cotangent and of `arrays` gives each
/// element's.
fn spread(
    x: &Raw,
    kept: Vec<usize>,
    arrays: &[&Raw],
    share: fn(Symbol, &[Symbol]) -> Symbol,
) -> Adjoint {
    let like = x.zeros(x.shape());
    let arrays = Vec::from_iter(arrays.iter().copied().cloned());
    Box::new(move |dy, dx| {
        let mut map = Map::over(&like, &Vec::from_iter(&arrays));
        map.operands.push(match dy {
            Operand::Array(dy, _) => {
                Operand::Array(dy, Window::stretched(&kept, like.shape().len()))
            }
            scalar => scalar,
        });
        *dx = dx.plus(1.0, &map.array(|x| share(x[arrays.len()], x)));
    })
}

/// exp(x − height), where elements that are +∞ count as equal, and −∞ has no mass.
fn mass(x: Symbol, height: Symbol) -> Symbol {
    let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(Symbol::number);
    let mass = Symbol::select(x.equal(height), one, (x - height).exp());
    Symbol::select(x.equal(-infinity), zero, mass)
}

fn wins(x: Symbol, best: Symbol) -> Symbol {
    Symbol::select(
        x.equal(best) | !x.equal(x),
        x.constant(1.0),
        x.constant(0.0),
    )
}

#[track_caller]
fn reduce(reduction: Reduction, axis: Option<Axis>, x: &Raw) -> (Raw, Adjoint) {
    let (mut kept, mut shape) = (vec![1; x.shape().len()], Vec::new());
    if let Some(axis) = axis {
        axis_len(
            ["sum_axis", "max_axis", "logsumexp_axis"][reduction as usize],
            x.shape(),
            axis,
        );
        (kept, shape) = (x.shape().to_vec(), x.shape().to_vec());
        kept[axis.0] = 1;
        shape.remove(axis.0);
    }
    let combine = if let Reduction::Sum = reduction {
        Combine::Sum
    } else {
        Combine::Max
    };
    let first = Map::over(x, &[x]).reduce(&kept, combine, |x| x[0]);
    let (y, adjoint) = match reduction {
        Reduction::Sum => (first, spread(x, kept, &[], |dy, _| dy)),
        Reduction::Max => {
            let ties = Map::over(x, &[x, &first]).reduce(&kept, Combine::Sum, |x| wins(x[0], x[1]));
            let share = |dy: Symbol, x: &[Symbol]| dy.chain(wins(x[0], x[1]) / x[2]);
            (first.clone(), spread(x, kept, &[x, &first, &ties], share))
        }
        Reduction::LogSumExp => {
            let total =
                Map::over(x, &[x, &first]).reduce(&kept, Combine::Sum, |x| mass(x[0], x[1]));
            let y = Map::over(&first, &[&first, &total]).array(|x| x[0] + x[1].ln());
            let share = |dy: Symbol, x: &[Symbol]| dy.chain(mass(x[0], x[1]).chain(x[2].recip()));
            (y, spread(x, kept, &[x, &first, &total], share))
        }
    };
    (y.reshaped(&shape), adjoint)
}

/// The shape and the place of the part that `info` describes, as ndarray slices.
#[track_caller]
fn sliced(info: &[SliceInfoElem], whole: &[usize]) -> (Vec<usize>, Window) {
    check_bounds(info, whole);
    let mut axes = whole
        .iter()
        .zip(Window::stretched(whole, whole.len()).strides);
    let (mut shape, mut strides, mut offset) = (Vec::new(), Vec::new(), 0);
    for &element in info {
        let (len, stride) = if element.is_new_axis() {
            (1, 0)
        } else {
            axes.next()
                .map(|(&len, stride)| (len as isize, stride))
                .expect("the rank was checked")
        };
        let absolute = |index: isize| if index < 0 { index + len } else { index };
        let (start, end, step) = match element {
            SliceInfoElem::Index(index) => {
                offset += absolute(index) * stride;
                continue;
            }
            SliceInfoElem::Slice { start, end, step } => {
                (absolute(start), absolute(end.unwrap_or(len)), step)
            }
            SliceInfoElem::NewAxis => (0, 1, 1),
        };
        let count = ((end - start).max(0) as usize).div_ceil(step.unsigned_abs());
        if count > 0 {
            offset += if step < 0 { end - 1 } else { start } * stride;
        }
        shape.push(count);
        strides.push(if count > 1 { step * stride } else { 0 });
    }
    let offset = offset as usize;
    (shape, Window { offset, strides })
}

#[track_caller]
fn through_window(x: &Raw, shape: Vec<usize>, window: Window) -> (Raw, Adjoint) {
    let y = x.part(&shape, window.clone());
    let adjoint = move |dy: Operand, dx: &mut Raw| {
        let dy = array(dy);
        Map::over(dy, &[dy]).write(dx, &window, true);
    };
    (y, Box::new(adjoint))
}

#[track_caller]
fn dropped(rule: Dropout, x: &Raw) -> Raw {
    let mut map = Map::over(x, &[x]);
    map.operands.push(Operand::Scalar(rule.scale));
    map.array(|x| {
        let is_kept = Flag::drawn(rule.key, rule.threshold);
        Symbol::select(is_kept, x[0] * x[1], Symbol::number(0.0))
    })
}

/// The rule of `function`, whose result has the form `K`.
#[track_caller]
fn linearize<K: Beside, T: Real, D: Dimension + 'static>(
    function: Function,
    x: &DeviceArray<T, D>,
) -> (
    Of<K, T>,
    impl Pullback1<Of<K, T>, DeviceArray<T, D>> + use<K, T, D>,
) {
    const { require_first_order::<T>() };
    let (y, adjoint) = function.evaluate(&x.raw);
    (
        K::typed::<T>(Value::Array(y)),
        move |dy: &Of<K, T>, dx: Sink<DeviceArray<T, D>>| {
            dx.add_with(|dx| match K::value::<T>(engine::borrow::<K, T>(dy)) {
                Value::Scalar(dy) => adjoint(Operand::Scalar(dy), &mut dx.raw),
                Value::Array(dy) => adjoint(Operand::of(&dy, dy.shape().len()), &mut dx.raw),
            });
        },
    )
}

/// A [`Function`] with a result of form `K`.
pub(crate) struct Typed<K>(pub(crate) Function, pub(crate) PhantomData<K>);

macro_rules! rules {
    ($([$($generics:tt)*] $Rule:ty => $K:ty, |$this:ident, $x:ident| $function:expr;)*) => {$(
        impl<T: Real, D: Dimension + 'static, $($generics)*> Rule1<DeviceArray<T, D>> for $Rule {
            type Output = Of<$K, T>;
            type Error = Infallible;

            fn rrule($this, $x: Input<DeviceArray<T, D>>) -> Result<(Self::Output, impl Pullback1<Self::Output, DeviceArray<T, D>>), Infallible> {
                Ok(linearize::<$K, T, D>($function, &$x))
            }
        }
    )*};
}
rules! {
    [K: Beside] Typed<K> => K, |self, x| self.0;
    [] Dropout => crate::OnDevice<D>, |self, x| Function::Dropout(self);
    [K: Beside] Unbroadcast<K> => K, |self, x| Function::Shrink(self.dim_within(ndarray::IxDyn(x.shape())).slice().to_vec());
}
