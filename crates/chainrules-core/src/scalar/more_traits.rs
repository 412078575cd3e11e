//! The traits of num-traits that repeat the names of `Float`'s methods. A program that imports both could not call those
//! on a scalar that has both, so they come with a feature.

#[cfg(not(feature = "more-traits"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_more_traits {
    ($($_scalar:tt)*) => {};
}

#[cfg(feature = "more-traits")]
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_more_traits {
    ([$($generics:tt)*] $Scalar:ty) => {
        impl<$($generics)*> $crate::num_traits::Signed for $Scalar {
            #[track_caller]
            fn abs(&self) -> Self {
                Float::abs(*self)
            }

            #[track_caller]
            fn abs_sub(&self, other: &Self) -> Self {
                Float::abs_sub(*self, *other)
            }

            #[track_caller]
            fn signum(&self) -> Self {
                Float::signum(*self)
            }

            #[track_caller]
            fn is_positive(&self) -> bool {
                Float::is_sign_positive(*self)
            }

            #[track_caller]
            fn is_negative(&self) -> bool {
                Float::is_sign_negative(*self)
            }
        }

        impl<$($generics)*> $crate::num_traits::Bounded for $Scalar {
            fn min_value() -> Self {
                Float::min_value()
            }

            fn max_value() -> Self {
                Float::max_value()
            }
        }

        impl<$($generics)*> $crate::num_traits::MulAdd for $Scalar {
            type Output = Self;

            #[inline]
            #[track_caller]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                Float::mul_add(self, factor, addend)
            }
        }
    };
}
