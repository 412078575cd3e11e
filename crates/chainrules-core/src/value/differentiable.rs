//! Values that have a tangent.

use std::any::Any;

use ndarray::{ArcArray, Array, ArrayRef, Dimension};

use crate::engine::{Held, borrow, elements::add_into};
use crate::{Dense, Form, Of, Real, tangent};

/// A value that can be perturbed: a real or complex number, an ndarray array of numbers or of tuples
/// of scalars, or a tuple, fixed array, `Vec`, `Option`, `Box` or derived struct of such values, all
/// with one scalar type.
///
/// # Deriving
///
/// The derive needs the feature `derive` of `chainrules-core`, which `autodiff` turns on. For a struct
/// `Layer`, it adds two items beside it.
///
/// - `LayerTangent`, which is [`Tangent<Layer>`](Tangent). It has each field that is not marked
///   `#[no_tangent]`, and it adds, subtracts, negates and scales field by field. With the feature
///   `serde` it is stored as a struct of those fields.
/// - The trait `LayerFields`, which gives a tracked `Layer` a method per field. A tuple struct's
///   are `_0()`, `_1()` and so on, and a field called `value`, `constant`, `clone` or `into` gets a
///   trailing underscore.
///
/// Declare a struct as `Layer<T: Real>` to take its Hessian at that same struct type. Enums,
/// structs that borrow and structs that contain themselves cannot be derived.
///
/// ```
/// use chainrules_core::ndarray::{Array1, array};
/// use chainrules_core::{Differentiable, Tangent};
///
/// #[derive(Differentiable)]
/// struct Line {
///     slope: Array1<f64>,
///     intercept: f64,
///     #[no_tangent]
///     name: String,
/// }
///
/// let mut line = Line { slope: array![1.0, 2.0], intercept: 0.0, name: "fit".into() };
/// let step: Tangent<Line> = LineTangent { slope: array![2.0, 2.0], intercept: 4.0 };
/// line.add_tangent(&(step * -0.5));
/// assert_eq!((line.slope, line.intercept), (array![0.0, 1.0], -2.0));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not differentiable",
    note = "derive `Differentiable` for a struct, and mark a field of another kind `#[no_tangent]`"
)]
pub trait Differentiable: Sized + 'static {
    /// The type of every scalar in the value.
    type Scalar: Real;

    /// The value's type with that scalar left open.
    type Form: Form;

    /// The nearest type to this one that holds scalars `S`.
    type With<S: Real>: Differentiable<Scalar = S, Form = Self::Form>;

    /// A copy of the value's differentiable part.
    fn to_tangent(&self) -> Tangent<Self>;

    /// Moves the value along `tangent`. That can break a struct's own invariants.
    ///
    /// # Panics
    /// If the shapes differ.
    #[inline]
    #[track_caller]
    fn add_tangent(&mut self, tangent: &Tangent<Self>) {
        self.update(tangent, Update::Add);
    }

    /// Changes each scalar by its partner in `tangent`.
    #[doc(hidden)]
    #[track_caller]
    fn update(&mut self, tangent: &Tangent<Self>, update: Update<Self::Scalar>);

    #[doc(hidden)]
    fn into_tangent(self) -> Tangent<Self> {
        self.to_tangent()
    }

    #[doc(hidden)]
    fn hold(&self) -> Held<'_, Self::Form, Self::Scalar> {
        match (self as &dyn Any).downcast_ref::<Tangent<Self>>() {
            Some(same) if !Self::Form::IS_SCALAR => {
                Held::Borrowed(Self::Form::view(borrow::<Self::Form, Self::Scalar>(same)))
            }
            _ => Held::owned(self.to_tangent()),
        }
    }
}

/// How a scalar changes by its partner. It is data, since a device cannot run a closure.
#[derive(Clone, Copy, Debug)]
pub enum Update<T> {
    /// x += y.
    Add,
    /// x += factor · y.
    AddScaled(T),
    /// x = y.
    Assign,
}

impl<T: Real> Update<T> {
    /// Changes `x` by `y`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn apply(self, x: &mut T, y: T) {
        match self {
            Self::Add => *x += y,
            Self::AddScaled(factor) => *x += factor * y,
            Self::Assign => *x = y,
        }
    }
}

/// The tangent, and the cotangent, of a `V`. For a scalar or an array it is `V` itself, and a `Box`
/// has the tangent of its contents.
pub type Tangent<V> = Of<<V as Differentiable>::Form, <V as Differentiable>::Scalar>;

/// The items of `Differentiable` for a scalar.
#[doc(hidden)]
#[macro_export]
macro_rules! __differentiable_scalar {
    () => {
        type Scalar = Self;
        type Form = $crate::Point;
        type With<S: $crate::Real> = S;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn to_tangent(&self) -> Self {
            *self
        }

        #[inline]
        fn update(&mut self, tangent: &Self, update: $crate::engine::Update<Self>) {
            update.apply(self, *tangent);
        }
    };
}

impl Differentiable for f32 {
    __differentiable_scalar!();
}

impl Differentiable for f64 {
    __differentiable_scalar!();
}

#[inline(never)]
#[track_caller]
fn update_array<T: Real, D: Dimension + 'static>(
    x: &mut ArrayRef<T, D>,
    tangent: &ArrayRef<T, D>,
    update: Update<T>,
) {
    tangent::assert_same_shape::<Dense<D>, T, T>("a value and its tangent", x, tangent);
    if let Update::Add = update {
        return add_into(x, tangent);
    }
    let dx = &*Dense::elements(tangent);
    x.iter_mut()
        .enumerate()
        .for_each(|(i, x)| update.apply(x, dx[i]));
}

macro_rules! differentiable_array {
    ($Array:ident, $hold:expr) => {
        impl<T: Real, D: Dimension + 'static> Differentiable for $Array<T, D> {
            type Scalar = T;
            type Form = Dense<D>;
            type With<S: Real> = Array<S, D>;

            fn to_tangent(&self) -> Array<T, D> {
                Dense::copy::<T>(self)
            }

            fn update(&mut self, tangent: &Array<T, D>, update: Update<T>) {
                update_array(self, tangent, update);
            }

            #[inline]
            fn into_tangent(self) -> Array<T, D> {
                self.into_owned()
            }

            #[inline]
            fn hold(&self) -> Held<'_, Dense<D>, T> {
                $hold(self)
            }
        }
    };
}
differentiable_array!(Array, Held::borrowed_array);
differentiable_array!(ArcArray, Held::shared_array);

impl<V: Differentiable> Differentiable for Box<V> {
    type Scalar = V::Scalar;
    type Form = V::Form;
    type With<S: Real> = Box<V::With<S>>;

    fn to_tangent(&self) -> Tangent<V> {
        V::to_tangent(self)
    }

    fn update(&mut self, tangent: &Tangent<V>, update: Update<V::Scalar>) {
        V::update(self, tangent, update);
    }

    fn hold(&self) -> Held<'_, V::Form, V::Scalar> {
        V::hold(self)
    }
}
