//! `num_traits::Float` and its relatives, once for `Dual` and `Var`.

/// The methods of `Float` that are scalar rules.
#[doc(hidden)]
#[macro_export]
macro_rules! __float_methods {
    ($($doc:literal $name:ident $Rule:ident ($($other:ident)?);)*) => {$(
        #[inline]
        #[track_caller]
        fn $name(self $(, $other: Self)?) -> Self {
            $crate::engine::apply_scalar_rule($crate::functions::$Rule, [self $(, $other)?])
        }
    )*};
}

/// Implements the numeric traits for a scalar that has its operators and its `Engine`.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_float {
    ([$($generics:tt)*] $Scalar:ty) => {
        const _: () = {
            use ::std::{cmp::Ordering, iter, num::FpCategory};
            use $crate::engine::{Level, apply_scalar_rule, trace::Comparison};
            use $crate::num_traits::{Float, FloatConst, FromPrimitive, Inv, Num, NumCast, One, Pow, ToPrimitive, Zero};
            use $crate::{Primitive, Promote, Real, functions};

            impl<$($generics)*> Real for $Scalar {}
            impl<$($generics)*> $crate::engine::SealedPlain for $Scalar {}

            impl<$($generics)*> $crate::engine::Plain for $Scalar {
                #[inline]
                #[track_caller]
                fn plain(self) -> f64 {
                    self.detach().into()
                }
            }

            impl<$($generics)*> Promote<Self> for $Scalar {
                type Output = Self;
            }

            impl<$($generics)*, P: Primitive> Promote<P> for $Scalar where T: Level<Base = P> {
                type Output = Self;
            }

            impl<$($generics)*> Default for $Scalar {
                fn default() -> Self {
                    Self::zero()
                }
            }

            impl<$($generics)*> Zero for $Scalar {
                #[inline]
                fn zero() -> Self {
                    Self::from_constant(0.0)
                }

                #[inline]
                #[track_caller]
                fn is_zero(&self) -> bool {
                    *self == Self::zero()
                }
            }

            impl<$($generics)*> One for $Scalar {
                #[inline]
                fn one() -> Self {
                    Self::from_constant(1.0)
                }
            }

            impl<$($generics)*> Num for $Scalar {
                type FromStrRadixErr = <f64 as Num>::FromStrRadixErr;

                fn from_str_radix(text: &str, radix: u32) -> Result<Self, Self::FromStrRadixErr> {
                    f64::from_str_radix(text, radix).map(Self::from_constant)
                }
            }

            /// Every conversion answers `None` for a value that carries a derivative.
            impl<$($generics)*> ToPrimitive for $Scalar {
                #[track_caller]
                fn to_f64(&self) -> Option<f64> {
                    self.is_constant().then_some(self.detach().into())
                }

                #[track_caller]
                fn to_i64(&self) -> Option<i64> {
                    self.to_f64()?.to_i64()
                }

                #[track_caller]
                fn to_u64(&self) -> Option<u64> {
                    self.to_f64()?.to_u64()
                }

                #[track_caller]
                fn to_usize(&self) -> Option<usize> {
                    self.to_f64()?.to_usize()
                }
            }

            impl<$($generics)*> NumCast for $Scalar {
                #[inline]
                fn from<Source: ToPrimitive>(source: Source) -> Option<Self> {
                    source.to_f64().map(Self::from_constant)
                }
            }

            impl<$($generics)*> FromPrimitive for $Scalar {
                $crate::__impl_float!(@from from_i64 i64, from_u64 u64, from_f64 f64);
            }

            $crate::__impl_float!(@compare [$($generics)*] $Scalar, $Scalar, |a, b| (*a, *b));
            $crate::__impl_float!(@compare [$($generics)*, P: Primitive] $Scalar, P where [T: Level<Base = P>], |a, b| (*a, <$Scalar>::from_constant((*b).into())));
            $crate::__impl_float!(@compare [$($generics)*] f64, $Scalar, |a, b| (<$Scalar>::from_constant(*a), *b));

            impl<$($generics)*> iter::Sum for $Scalar {
                #[inline]
                fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                    terms.fold(Self::zero(), |sum, term| sum + term)
                }
            }

            impl<'a, $($generics)*> iter::Sum<&'a Self> for $Scalar {
                fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
                    terms.copied().sum()
                }
            }

            impl<$($generics)*> iter::Product for $Scalar {
                fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
                    factors.fold(Self::one(), |product, factor| product * factor)
                }
            }

            impl<'a, $($generics)*> iter::Product<&'a Self> for $Scalar {
                fn product<I: Iterator<Item = &'a Self>>(factors: I) -> Self {
                    factors.copied().product()
                }
            }

            impl<$($generics)*> Inv for $Scalar {
                type Output = Self;

                #[inline]
                #[track_caller]
                fn inv(self) -> Self {
                    Float::recip(self)
                }
            }

            $crate::__impl_float!(@power [$($generics)*] $Scalar, Self, |x, p| Float::powf(x, p));
            $crate::__impl_float!(@power [$($generics)*] $Scalar, i32, |x, n| Float::powi(x, n));
            $crate::__impl_float!(@power [$($generics)*] $Scalar, f32 where [T: Level<Base = f32>], |x, p| Float::powf(x, Self::from_constant(p.into())));
            $crate::__impl_float!(@power [$($generics)*] $Scalar, f64 where [T: Level<Base = f64>], |x, p| Float::powf(x, Self::from_constant(p)));
            $crate::__impl_more_traits!([$($generics)*] $Scalar);

            impl<$($generics)*> FloatConst for $Scalar {
                $crate::__impl_float!(@constants E FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4
                    FRAC_PI_6 FRAC_PI_8 LN_10 LN_2 LOG10_E LOG2_E PI SQRT_2);
            }

            impl<$($generics)*> Float for $Scalar {
                $crate::__impl_float!(@constants nan infinity neg_infinity neg_zero min_value min_positive_value max_value epsilon);
                $crate::__impl_float!(@queries |x|
                    is_nan bool: !Self::compare_values(Comparison::Equal, x, x);
                    is_finite bool: Self::compare_values(Comparison::Smaller, x, Self::infinity());
                    is_infinite bool: !Float::is_finite(x) && !Float::is_nan(x);
                    is_normal bool: Float::is_finite(x) && !Self::compare_values(Comparison::Smaller, x, Self::min_positive_value());
                    is_sign_negative bool: Self::compare_values(Comparison::Negative, x, x);
                    is_sign_positive bool: !Float::is_sign_negative(x);
                    classify FpCategory: if Float::is_normal(x) { FpCategory::Normal } else { x.detach().classify() };
                    integer_decode (u64, i16, i8): x.detach().integer_decode();
                );
                $crate::__float_functions!($crate::__float_methods);

                #[inline]
                #[track_caller]
                fn powi(self, n: i32) -> Self {
                    apply_scalar_rule(functions::Powi(n), [self])
                }

                #[inline]
                #[track_caller]
                fn mul_add(self, factor: Self, addend: Self) -> Self {
                    apply_scalar_rule(functions::MulAdd, [self, factor, addend])
                }

                #[track_caller]
                fn log(self, base: Self) -> Self {
                    Float::ln(self) / Float::ln(base)
                }

                #[track_caller]
                fn abs_sub(self, other: Self) -> Self {
                    let difference = self - other;
                    if difference.is_nan() { difference } else { Float::max(difference, Self::zero()) }
                }

                #[track_caller]
                fn clamp(self, low: Self, high: Self) -> Self {
                    assert!(low <= high, "clamp: the bounds {low} and {high} are out of order");
                    if self.is_nan() { self } else { Float::min(Float::max(self, low), high) }
                }

                fn sin_cos(self) -> (Self, Self) {
                    (Float::sin(self), Float::cos(self))
                }

                fn to_degrees(self) -> Self {
                    self * Self::from_constant(1.0_f64.to_degrees())
                }

                fn to_radians(self) -> Self {
                    self * Self::from_constant(1.0_f64.to_radians())
                }
            }
        };
    };
    (@power [$($generics:tt)*] $Scalar:ty, $Power:ty $(where [$($bounds:tt)*])?, |$x:ident, $p:ident| $value:expr) => {
        impl<$($generics)*> Pow<$Power> for $Scalar $(where $($bounds)*)? {
            type Output = Self;

            #[inline]
            #[track_caller]
            fn pow(self, $p: $Power) -> Self {
                let $x = self;
                $value
            }
        }
    };
    (@constants $($name:ident)*) => {$(
        #[inline]
        fn $name() -> Self {
            Self::from_constant(T::Base::$name().into())
        }
    )*};
    (@compare [$($generics:tt)*] $Left:ty, $Right:ty $(where [$($bounds:tt)*])?, |$a:ident, $b:ident| $scalars:expr) => {
        impl<$($generics)*> PartialEq<$Right> for $Left $(where $($bounds)*)? {
            $crate::__impl_float!(@relations $Right, |$a, $b| $scalars; eq Equal 0 1);
        }

        impl<$($generics)*> PartialOrd<$Right> for $Left $(where $($bounds)*)? {
            $crate::__impl_float!(@relations $Right, |$a, $b| $scalars; lt Less 0 1, le LessOrEqual 0 1, gt Less 1 0, ge LessOrEqual 1 0);

            #[inline]
            #[track_caller]
            fn partial_cmp(&self, other: &$Right) -> Option<Ordering> {
                if self < other {
                    Some(Ordering::Less)
                } else if self > other {
                    Some(Ordering::Greater)
                } else {
                    (self == other).then_some(Ordering::Equal)
                }
            }
        }
    };
    (@relations $Right:ty, |$a:ident, $b:ident| $scalars:expr; $($name:ident $Comparison:ident $left:tt $right:tt),*) => {$(
        #[inline]
        #[track_caller]
        fn $name(&self, $b: &$Right) -> bool {
            let $a = self;
            let scalars = $scalars;
            Level::compare_values(Comparison::$Comparison, scalars.$left, scalars.$right)
        }
    )*};
    (@queries |$x:ident| $($name:ident $Answer:ty: $answer:expr;)*) => {$(
        #[inline]
        #[track_caller]
        fn $name(self) -> $Answer {
            let $x = self;
            $answer
        }
    )*};
    (@from $($name:ident $Source:ty),*) => {$(
        fn $name(source: $Source) -> Option<Self> {
            NumCast::from(source)
        }
    )*};
}
