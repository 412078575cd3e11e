//! Tuples, and the tangents of derived structs, which are tuples with names.

/// Makes a product type a `Form` and `Differentiable`.
///
/// Each field is given as its type parameter, a local's name, its member and its position. The
/// last argument builds the product from the locals.
#[doc(hidden)]
#[macro_export]
macro_rules! __product {
    ($Product:ident, [$($F:ident $local:ident $member:tt $index:tt),*], $build:expr) => {
        impl<$($F: $crate::Form),*> $crate::Form for $Product<$($F),*> {
            type Of<T: $crate::Real> = $Product<$($F::Of<T>),*>;
            type At<S: $crate::Real> = S::Compound<Self>;
            const IS_ON_HOST: bool = $($F::IS_ON_HOST)&&*;
            $crate::__borrowed_whole!();

            fn shape<T: $crate::Real>(x: &Self::Of<T>) -> $crate::Shape {
                $crate::Shape::Parts(::std::vec![$($F::shape::<T>($crate::engine::borrow::<$F, T>(&x.$member))),*])
            }

            fn runs<'a, T: $crate::Real>(x: &'a Self::Of<T>, f: &mut impl FnMut(&'a [T])) {
                $($F::runs($crate::engine::borrow::<$F, T>(&x.$member), f);)*
            }

            fn runs_mut<'a, T: $crate::Real>(x: &'a mut Self::Of<T>, f: &mut impl FnMut(&'a mut [T])) {
                $($F::runs_mut(&mut x.$member, f);)*
            }

            fn len<T: $crate::Real>(x: &Self::Of<T>) -> usize {
                0 $(+ $F::len::<T>($crate::engine::borrow::<$F, T>(&x.$member)))*
            }

            fn zeros_like<T: $crate::Real>(x: &Self::Of<T>) -> Self::Of<T> {
                $(let $local = $F::zeros_like::<T>($crate::engine::borrow::<$F, T>(&x.$member));)*
                $build
            }

            fn copy<T: $crate::Real>(x: &Self::Of<T>) -> Self::Of<T> {
                $(let $local = $F::copy::<T>($crate::engine::borrow::<$F, T>(&x.$member));)*
                $build
            }

            fn blank_like<T: $crate::Real>(x: &Self::Of<T>) -> Self::Of<T> {
                $(let $local = $F::blank_like::<T>($crate::engine::borrow::<$F, T>(&x.$member));)*
                $build
            }

            fn map<T: $crate::Real, U: $crate::Real>(x: &Self::Of<T>, f: &mut impl FnMut(T) -> U) -> Self::Of<U> {
                $(let $local = $F::map($crate::engine::borrow::<$F, T>(&x.$member), f);)*
                $build
            }

            fn zip<T: $crate::Real, U: $crate::Real>(x: &mut Self::Of<T>, y: &Self::Of<U>, f: &mut impl FnMut(&mut T, U)) {
                $($F::zip(&mut x.$member, $crate::engine::borrow::<$F, U>(&y.$member), f);)*
            }

            fn for_each_array<T: $crate::Real>(x: &mut Self::Of<T>, visitor: &mut impl $crate::engine::ArrayVisitor) {
                $($F::for_each_array::<T>(&mut x.$member, visitor);)*
            }

            fn recycle<T: $crate::Real>(x: Self::Of<T>) {
                $($F::recycle::<T>(x.$member);)*
            }
        }

        impl<Scalar: $crate::Real, $($F: $crate::Differentiable<Scalar = Scalar>),*> $crate::Differentiable for $Product<$($F),*> {
            type Scalar = Scalar;
            type Form = $Product<$($F::Form),*>;
            type With<S: $crate::Real> = $Product<$($F::With<S>),*>;

            fn to_tangent(&self) -> $crate::Tangent<Self> {
                $(let $local = self.$member.to_tangent();)*
                $build
            }

            fn into_tangent(self) -> $crate::Tangent<Self> {
                $(let $local = self.$member.into_tangent();)*
                $build
            }

            fn update(&mut self, tangent: &$crate::Tangent<Self>, update: $crate::engine::Update<Scalar>) {
                $(self.$member.update(&tangent.$member, update);)*
            }
        }

        impl<Scalar: $crate::Real, $($F: $crate::Differentiable<Scalar = Scalar>),*> $crate::Argument for $Product<$($F),*> {
            $crate::__plain_argument!(Self);
        }

        $crate::__product!(@fields $Product [$($F),*] $($F $member $index),*);
    };
    (@fields $Product:ident $all:tt $($F:ident $member:tt $index:tt),*) => {
        $($crate::__product!(@field $Product $all $F $member $index);)*
    };
    (@field $Product:ident [$($All:ident),*] $F:ident $member:tt $index:tt) => {
        impl<Scalar: $crate::Real, $($All: $crate::Differentiable<Scalar = Scalar>),*> $crate::engine::Field<$index> for $Product<$($All),*> {
            $crate::__field!($F, $member);
        }
    };
}

/// The items of `Field`.
#[doc(hidden)]
#[macro_export]
macro_rules! __field {
    ($Type:ty, $member:tt) => {
        type Type = $Type;

        fn get(whole: &$crate::Tangent<Self>) -> &$crate::Tangent<$Type> {
            &whole.$member
        }

        fn get_mut(whole: &mut $crate::Tangent<Self>) -> &mut $crate::Tangent<$Type> {
            &mut whole.$member
        }
    };
}

/// The operators of a derived tangent.
#[doc(hidden)]
#[macro_export]
macro_rules! __product_algebra {
    ($Product:ident<$($F:ident),*>) => {
        impl<$($F,)* Other> ::std::ops::Add<Other> for $Product<$($F),*>
        where
            Self: $crate::Differentiable,
            Other: $crate::Cotangent<Self>,
            <Self as $crate::Differentiable>::Form: $crate::Form<Of<<Self as $crate::Differentiable>::Scalar> = Self>,
        {
            type Output = Self;

            #[track_caller]
            fn add(self, other: Other) -> Self {
                $crate::tangent::accumulate::<Self>(self, other)
            }
        }

        impl<$($F),*> ::std::ops::Sub for $Product<$($F),*>
        where
            Self: $crate::Differentiable,
            <Self as $crate::Differentiable>::Form: $crate::Form<Of<<Self as $crate::Differentiable>::Scalar> = Self>,
        {
            type Output = Self;

            #[track_caller]
            fn sub(mut self, other: Self) -> Self {
                $crate::Differentiable::add_tangent(&mut self, &-other);
                self
            }
        }

        impl<$($F),*> ::std::ops::Neg for $Product<$($F),*>
        where
            Self: $crate::Differentiable,
            <Self as $crate::Differentiable>::Form: $crate::Form<Of<<Self as $crate::Differentiable>::Scalar> = Self>,
        {
            type Output = Self;

            fn neg(self) -> Self {
                $crate::tangent::scaled(&self, $crate::Real::from_constant(-1.0))
            }
        }

        impl<$($F,)* T: $crate::Real> ::std::ops::Mul<T> for $Product<$($F),*>
        where
            Self: $crate::Differentiable<Scalar = T>,
            <Self as $crate::Differentiable>::Form: $crate::Form<Of<T> = Self>,
        {
            type Output = Self;

            fn mul(self, factor: T) -> Self {
                $crate::tangent::scaled(&self, factor)
            }
        }

        impl<$($F),*> $crate::Cotangent<Self> for $Product<$($F),*>
        where
            Self: $crate::Differentiable,
        {
            fn add_to(self, sink: $crate::Sink<Self>) {
                sink.add_value($crate::Differentiable::into_tangent(self));
            }
        }
    };
}

macro_rules! tuple {
    ($Tuple:ident: $($F:ident $local:ident $index:tt),*) => {
        type $Tuple<$($F),*> = ($($F,)*);
        __product!($Tuple, [$($F $local $index $index),*], ($($local,)*));

        impl<Scalar: crate::Real, $($F: crate::Differentiable<Scalar = Scalar>),*> crate::Argument for &$Tuple<$($F),*> {
            crate::__plain_argument!($Tuple<$($F),*>);
        }

        impl<$($F),*> crate::Cotangent<Self> for ($($F,)*)
        where
            Self: crate::Differentiable,
        {
            fn add_to(self, sink: crate::Sink<Self>) {
                sink.add_value(crate::Differentiable::into_tangent(self));
            }
        }
    };
}
tuple!(Tuple1: A a 0);
tuple!(Tuple2: A a 0, B b 1);
tuple!(Tuple3: A a 0, B b 1, C c 2);
tuple!(Tuple4: A a 0, B b 1, C c 2, D d 3);
tuple!(Tuple5: A a 0, B b 1, C c 2, D d 3, E e 4);
tuple!(Tuple6: A a 0, B b 1, C c 2, D d 3, E e 4, G g 5);
