//! The signatures of `rrule` and `frule`, written once.

/// Writes `rrule` and `frule` inside an impl of [`Rule1`](crate::Rule1) to [`Rule3`](crate::Rule3), from the parts that they share.
///
/// | Part | Is |
/// | --- | --- |
/// | `fn(self, x: X) { … }` | statements that run first, in which `x` is an [`Input`](crate::Input); `?` and panics belong here |
/// | `value: …` | the result |
/// | `push: \|dx\| …` | the result's tangent, from `&Tangent<X>`; with several arguments each tangent is an `Option`, and `None` for a constant |
/// | `keep: { … }` | optional statements for the pullback alone, which must own what it uses |
/// | `pull: \|dy, dx\| …` | adds to each argument's [`Sink`](crate::Sink), from the cotangent `&dy` |
///
/// A linear function of one argument is its own derivative, so `linear: |x| …` replaces `value` and `push`.
///
/// ```
/// use chainrules_core::ndarray::{Array1, array, s};
/// use chainrules_core::toolkit::{add_into, copy};
/// use chainrules_core::*;
///
/// struct Backwards;
///
/// impl<T: Real> Rule1<Array1<T>> for Backwards {
///     type Output = Array1<T>;
///     type Error = Infallible;
///
///     both_modes! {
///         fn(self, x: Array1<T>) {}
///         linear: |x| copy(&x.slice(s![..;-1])),
///         pull: |dy, dx| dx.add_with(|dx| add_into(dx, &dy.slice(s![..;-1]))),
///     }
/// }
///
/// assert_eq!(frule(Backwards, (&array![1.0, 0.0],), (&array![2.0, 3.0],))?, (array![3.0, 2.0], array![0.0, 1.0]));
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! both_modes {
    (fn($this:ident, $x:ident: $X:ty) $setup:tt linear: |$v:pat_param| $f:expr, $($pull:tt)*) => {
        $crate::both_modes! {
            fn($this, $x: $X) $setup
            value: { let $v = &*$x; $f },
            push: |dx| { let $v = $crate::engine::borrow::<<$X as $crate::Differentiable>::Form, <$X as $crate::Differentiable>::Scalar>(dx); $f },
            $($pull)*
        }
    };
    (fn($this:ident, $x:ident: $X:ty) { $($setup:tt)* } value: $y:expr, push: |$dx:pat_param| $push:expr, $($pull:tt)*) => {
        $crate::both_modes!(@reverse Pullback1 $this [$x: $X] { $($setup)* } $y, $($pull)*);

        #[allow(unused_variables)]
        fn frule($this, $x: $crate::Input<$X>) -> ::std::result::Result<(Self::Output, impl $crate::Pushforward1<Self::Output, $X>), Self::Error> {
            $($setup)*
            let y: Self::Output = $y;
            let zero = $crate::toolkit::Pooled::<<Self::Output as $crate::Differentiable>::Form, <Self::Output as $crate::Differentiable>::Scalar>::new($crate::tangent::zero(&y));
            Ok((y, move |dx: ::std::option::Option<&$crate::Tangent<$X>>| match dx {
                Some($dx) => $push,
                None => $crate::Differentiable::to_tangent(&*zero),
            }))
        }
    };
    (fn($this:ident, $a:ident: $A:ty, $b:ident: $B:ty) $($rest:tt)*) => {
        $crate::both_modes!(@several Pullback2 Pushforward2 $this [$a: $A, $b: $B] $($rest)*);
    };
    (fn($this:ident, $a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty) $($rest:tt)*) => {
        $crate::both_modes!(@several Pullback3 Pushforward3 $this [$a: $A, $b: $B, $c: $C] $($rest)*);
    };
    (@several $Pullback:ident $Pushforward:ident $this:ident [$($x:ident: $X:ty),+] { $($setup:tt)* } value: $y:expr, push: |$($dx:pat_param),+| $push:expr, $($pull:tt)*) => {
        $crate::both_modes!(@reverse $Pullback $this [$($x: $X),+] { $($setup)* } $y, $($pull)*);

        #[allow(unused_variables)]
        fn frule($this, $($x: $crate::Input<$X>),+) -> ::std::result::Result<(Self::Output, impl $crate::$Pushforward<Self::Output, $($X),+>), Self::Error> {
            $($setup)*
            Ok(($y, move |$($dx: ::std::option::Option<&$crate::Tangent<$X>>),+| $push))
        }
    };
    (@reverse $Pullback:ident $this:ident [$($x:ident: $X:ty),+] { $($setup:tt)* } $y:expr, $(keep: { $($keep:tt)* },)? pull: |$dy:pat_param, $($dx:pat_param),+| $pull:expr $(,)?) => {
        #[allow(unused_variables)]
        fn rrule($this, $($x: $crate::Input<$X>),+) -> ::std::result::Result<(Self::Output, impl $crate::$Pullback<Self::Output, $($X),+>), Self::Error> {
            $($setup)*
            let y = $y;
            $($($keep)*)?
            Ok((y, move |$dy: &$crate::Tangent<Self::Output>, $($dx: $crate::Sink<$X>),+| $pull))
        }
    };
}
