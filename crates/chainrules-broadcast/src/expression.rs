//! Elementwise expressions, held in types so that they inline into one loop.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Rem, Sub};

use chainrules_core::{Number, ScalarRule, functions};

use crate::formula::{Formula, Function, Partial};

/// An expression in the elements of a [`broadcast`](crate::broadcast).
#[derive(Clone, Copy, Debug)]
pub struct Expr<E>(pub(crate) E);

/// A comparison of expressions. Conditions combine with `&`, `|` and `!`.
#[derive(Clone, Copy, Debug)]
pub struct Condition<C>(C);

mod sealed {
    pub trait Sealed {}
}

/// An [`Expr`], one of its nodes, or an `f64` constant.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a fused expression",
    note = "the closure can capture `f64` constants; pass an array or a tracked value in the tuple of arguments"
)]
pub trait Expression: sealed::Sealed + Copy + 'static {
    /// The intermediate values that `backward` needs.
    #[doc(hidden)]
    type Trace<T: Number>: Copy;

    #[doc(hidden)]
    fn forward<T: Number, const N: usize>(self, x: [T; N]) -> (T, Self::Trace<T>);

    /// Adds `seed` times each partial derivative to `partials`.
    #[doc(hidden)]
    fn backward<T: Number, const N: usize>(
        self,
        trace: Self::Trace<T>,
        seed: T,
        partials: &mut [T; N],
    );

    /// What is known beforehand of the value, and of its partial in `argument`.
    #[doc(hidden)]
    fn known(self, argument: usize) -> (Partial, Partial);
}

/// The chain rule on what is known of the operands of `rule`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn known_of<const N: usize>(
    rule: impl ScalarRule<N>,
    operands: [(Partial, Partial); N],
) -> (Partial, Partial) {
    let mut partial = Partial::Constant(0.0);
    for i in 0..N {
        let slope = match Function(rule).partial(i) {
            Partial::Argument(j) => operands[j].0,
            slope => slope,
        };
        partial = partial.plus(slope.times(operands[i].1));
    }
    (Partial::Computed, partial)
}

impl<E: Expression, const N: usize> Formula<N> for Expr<E> {
    const NAME: &'static str = "broadcast";
    type Shared<T: Number> = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, _: [T; N], _: [bool; N]) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, x: [T; N], (): ()) -> (T, [T; N]) {
        let (y, trace) = self.0.forward(x);
        let mut partials = no_partials(y);
        self.0.backward(trace, y.constant(1.0), &mut partials);
        (y, partials)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn partial(self, argument: usize) -> Partial {
        self.0.known(argument).1
    }
}

/// The compiler can drop an addition of −0, but not one of +0.
#[cfg_attr(not(debug_assertions), inline(always))]
fn no_partials<T: Number, const N: usize>(like: T) -> [T; N] {
    [like.constant(-0.0); N]
}

/// Implements `Expression` from the trace's type and the bodies of its methods.
macro_rules! node {
    ([$($generics:tt)*] $Node:ty: $Trace:ty,
        |$this:ident, $x:ident| $forward:expr,
        |$trace:pat_param, $seed:pat_param, $partials:pat_param| $backward:expr,
        |$argument:pat_param| $known:expr) => {
        impl<$($generics)*> sealed::Sealed for $Node {}

        impl<$($generics)*> Expression for $Node {
            type Trace<T: Number> = $Trace;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn forward<T: Number, const N: usize>($this, $x: [T; N]) -> (T, $Trace) {
                $forward
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn backward<T: Number, const N: usize>($this, $trace: $Trace, $seed: T, $partials: &mut [T; N]) {
                $backward
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn known($this, $argument: usize) -> (Partial, Partial) {
                $known
            }
        }
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Placeholder<const I: usize>;

#[derive(Clone, Copy, Debug)]
pub struct Unary<R, A>(R, A);

#[derive(Clone, Copy, Debug)]
pub struct Binary<R, A, B>(R, A, B);

#[derive(Clone, Copy, Debug)]
pub struct Ternary<R, A, B, C>(R, A, B, C);

#[derive(Clone, Copy, Debug)]
pub struct Selection<C, A, B>(C, A, B);

node!([] f64: (), |self, x| (x[0].constant(self), ()), |(), _, _| (), |_| (Partial::Constant(self), Partial::Constant(0.0)));

node!([E: Expression] Expr<E>: E::Trace<T>, |self, x| self.0.forward(x), |trace, seed, partials| self.0.backward(trace, seed, partials), |i| self.0.known(i));

node!([const I: usize] Placeholder<I>: (), |self, x| (x[I], ()), |(), seed, partials| partials[I] = partials[I] + seed,
    |i| (Partial::Argument(I), Partial::Constant(f64::from(i == I))));

node!(
    [R: ScalarRule<1>, A: Expression] Unary<R, A>: ([T; 1], T, A::Trace<T>),
    |self, x| {
        let (a, trace) = self.1.forward(x);
        let y = T::apply(self.0, [a]);
        (y, ([a], y, trace))
    },
    |(inputs, y, trace), seed, partials| self.1.backward(trace, seed.chain(self.0.partials(inputs, y)[0]), partials),
    |i| known_of(self.0, [self.1.known(i)])
);

node!(
    [R: ScalarRule<2>, A: Expression, B: Expression] Binary<R, A, B>: ([T; 2], T, A::Trace<T>, B::Trace<T>),
    |self, x| {
        let ((a, trace_a), (b, trace_b)) = (self.1.forward(x), self.2.forward(x));
        let y = T::apply(self.0, [a, b]);
        (y, ([a, b], y, trace_a, trace_b))
    },
    |(inputs, y, trace_a, trace_b), seed, partials| {
        let [da, db] = self.0.partials(inputs, y);
        self.1.backward(trace_a, seed.chain(da), partials);
        self.2.backward(trace_b, seed.chain(db), partials);
    },
    |i| known_of(self.0, [self.1.known(i), self.2.known(i)])
);

node!(
    [R: ScalarRule<3>, A: Expression, B: Expression, C: Expression] Ternary<R, A, B, C>:
        ([T; 3], T, A::Trace<T>, B::Trace<T>, C::Trace<T>),
    |self, x| {
        let (a, b, c) = (self.1.forward(x), self.2.forward(x), self.3.forward(x));
        let y = T::apply(self.0, [a.0, b.0, c.0]);
        (y, ([a.0, b.0, c.0], y, a.1, b.1, c.1))
    },
    |(inputs, y, trace_a, trace_b, trace_c), seed, partials| {
        let [da, db, dc] = self.0.partials(inputs, y);
        self.1.backward(trace_a, seed.chain(da), partials);
        self.2.backward(trace_b, seed.chain(db), partials);
        self.3.backward(trace_c, seed.chain(dc), partials);
    },
    |i| known_of(self.0, [self.1.known(i), self.2.known(i), self.3.known(i)])
);

node!(
    [C: Test, A: Expression, B: Expression] Selection<C, A, B>: (T::Mask, A::Trace<T>, B::Trace<T>),
    |self, x| {
        let (mask, (a, trace_a), (b, trace_b)) = (self.0.test(x), self.1.forward(x), self.2.forward(x));
        (T::select(mask, a, b), (mask, trace_a, trace_b))
    },
    // Selecting afterwards keeps a NaN of the untaken side from forcing the slow path.
    |(mask, trace_a, trace_b), seed, partials| {
        let (mut if_true, mut if_false) = (*partials, *partials);
        self.1.backward(trace_a, seed, &mut if_true);
        self.2.backward(trace_b, seed, &mut if_false);
        for i in 0..N {
            partials[i] = T::select(mask, if_true[i], if_false[i]);
        }
    },
    |_| (Partial::Computed, Partial::Computed)
);

macro_rules! methods {
    ($($doc:literal $name:ident $Rule:ident $other:tt;)*) => {
        $(methods!(@ $doc $name $Rule $other);)*
    };
    (@ $doc:literal $name:ident $Rule:ident ()) => {
        #[doc = $doc]
        #[inline]
        pub fn $name(self) -> Expr<Unary<functions::$Rule, E>> {
            self.apply(functions::$Rule)
        }
    };
    (@ $doc:literal $name:ident $Rule:ident ($other:ident)) => {
        #[doc = $doc]
        #[inline]
        pub fn $name<B: Expression>(self, $other: B) -> Expr<Binary<functions::$Rule, E, B>> {
            self.apply_with(functions::$Rule, $other)
        }
    };
    (@ $doc:literal $name:ident $Rule:ident ($b:ident, $c:ident)) => {
        #[doc = $doc]
        #[inline]
        pub fn $name<B: Expression, C: Expression>(self, $b: B, $c: C) -> Expr<Ternary<functions::$Rule, E, B, C>> {
            Expr(Ternary(functions::$Rule, self.0, $b, $c))
        }
    };
}

macro_rules! comparisons {
    ($($symbol:literal $name:ident $Node:ident |$a:ident, $b:ident| $mask:expr;)*) => {$(
        #[derive(Clone, Copy, Debug)]
        pub struct $Node<A, B>(A, B);

        impl<A: Expression, B: Expression> Test for $Node<A, B> {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn test<T: Number, const N: usize>(self, x: [T; N]) -> T::Mask {
                let ($a, $b) = (self.0.forward(x).0, self.1.forward(x).0);
                $mask
            }
        }

        impl<E: Expression> Expr<E> {
            #[doc = concat!("Where `self ", $symbol, " other`.")]
            #[inline]
            pub fn $name<B: Expression>(self, other: B) -> Condition<$Node<E, B>> {
                Condition($Node(self.0, other))
            }
        }
    )*};
}

impl<E: Expression> Expr<E> {
    /// Any function of one scalar that has a rule, such as one from `scalar_rule!`.
    #[inline]
    pub fn apply<R: ScalarRule<1>>(self, rule: R) -> Expr<Unary<R, E>> {
        Expr(Unary(rule, self.0))
    }

    /// Any function of two scalars that has a rule.
    #[inline]
    pub fn apply_with<R: ScalarRule<2>, B: Expression>(
        self,
        rule: R,
        other: B,
    ) -> Expr<Binary<R, E, B>> {
        Expr(Binary(rule, self.0, other))
    }

    /// x to a whole power.
    #[inline]
    pub fn powi(self, n: i32) -> Expr<Unary<functions::Powi, E>> {
        self.apply(functions::Powi(n))
    }

    chainrules_core::__float_functions!(methods);
    chainrules_core::__special_functions!(methods);
}

comparisons! {
    "<" lt Less |a, b| a.less(b);
    "<=" le LessOrEqual |a, b| a.less(b) | a.equal(b);
    ">" gt Greater |a, b| b.less(a);
    ">=" ge GreaterOrEqual |a, b| b.less(a) | a.equal(b);
    "==" eq Equal |a, b| a.equal(b);
    "!=" ne NotEqual |a, b| !a.equal(b);
}

macro_rules! operators {
    ($($Op:ident $op:ident),*) => {$(
        impl<A: Expression, B: Expression> $Op<B> for Expr<A> {
            type Output = Expr<Binary<functions::$Op, A, B>>;

            #[inline]
            fn $op(self, other: B) -> Self::Output {
                self.apply_with(functions::$Op, other)
            }
        }

        impl<B: Expression> $Op<Expr<B>> for f64 {
            type Output = Expr<Binary<functions::$Op, f64, B>>;

            #[inline]
            fn $op(self, other: Expr<B>) -> Self::Output {
                Expr(Binary(functions::$Op, self, other.0))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);

impl<A: Expression> Neg for Expr<A> {
    type Output = Expr<Unary<functions::Neg, A>>;

    #[inline]
    fn neg(self) -> Self::Output {
        self.apply(functions::Neg)
    }
}

/// A node of a [`Condition`].
pub trait Test: Copy + 'static {
    fn test<T: Number, const N: usize>(self, x: [T; N]) -> T::Mask;
}

impl<C: Test> Condition<C> {
    /// `if_true` where the condition holds, and `if_false` elsewhere. The other one has no effect
    /// on the value or the gradient, even where it is NaN.
    #[inline]
    pub fn select<A: Expression, B: Expression>(
        self,
        if_true: A,
        if_false: B,
    ) -> Expr<Selection<C, A, B>> {
        Expr(Selection(self.0, if_true, if_false))
    }
}

macro_rules! connectives {
    ($($Op:ident $op:ident $Node:ident),*) => {$(
        #[derive(Clone, Copy, Debug)]
        pub struct $Node<A, B>(A, B);

        impl<A: Test, B: Test> Test for $Node<A, B> {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn test<T: Number, const N: usize>(self, x: [T; N]) -> T::Mask {
                self.0.test(x).$op(self.1.test(x))
            }
        }

        impl<A, B> $Op<Condition<B>> for Condition<A> {
            type Output = Condition<$Node<A, B>>;

            #[inline]
            fn $op(self, other: Condition<B>) -> Self::Output {
                Condition($Node(self.0, other.0))
            }
        }
    )*};
}
connectives!(BitAnd bitand Both, BitOr bitor Either);

#[derive(Clone, Copy, Debug)]
pub struct Opposite<C>(C);

impl<C: Test> Test for Opposite<C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn test<T: Number, const N: usize>(self, x: [T; N]) -> T::Mask {
        !self.0.test(x)
    }
}

impl<C> Not for Condition<C> {
    type Output = Condition<Opposite<C>>;

    #[inline]
    fn not(self) -> Self::Output {
        Condition(Opposite(self.0))
    }
}
