//! Matrices with a structure, whose cotangents have it too.

use chainrules_core::engine::Operand;
use chainrules_core::*;
use ndarray::{Array2, ArrayRef2};

use crate::matrices::{copy, masked, order, symmetric};
use crate::solve::{RightHandSide, Solve};
use crate::unrolled::{self, Described, Description};

/// The rule that projects a matrix onto a structure. It is linear, and its own adjoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Structure {
    /// Any matrix.
    General,
    /// See [`Diagonal`].
    Diagonal,
    /// See [`LowerTriangular`].
    LowerTriangular,
    /// See [`UpperTriangular`].
    UpperTriangular,
    /// See [`Symmetric`].
    Symmetric,
}

impl Structure {
    #[track_caller]
    fn check(self, shape: &[usize]) {
        if self == Self::Symmetric {
            order("Symmetric", shape);
        }
    }

    pub(crate) fn project<T: Real>(self, a: &ArrayRef2<T>) -> Array2<T> {
        match self {
            Self::General => copy(a),
            Self::Diagonal => masked(a, |i, j| i == j),
            Self::LowerTriangular => masked(a, |i, j| i >= j),
            Self::UpperTriangular => masked(a, |i, j| i <= j),
            Self::Symmetric => symmetric(a),
        }
    }
}

impl<T: Real> Rule1<Array2<T>> for Structure {
    type Output = Array2<T>;
    type Error = Infallible;

    fn describe_to_trace(&self, a: &Described<Array2<T>>) -> Option<Description> {
        self.check(a.input.shape());
        Some(unrolled::project(*self, a))
    }

    both_modes! {
        fn(self, a: Array2<T>) { self.check(a.shape()); }
        linear: |a| self.project(a),
        pull: |dy, da| da.add(self.project(dy)),
    }
}

macro_rules! wrappers {
    ($($(#[$doc:meta])* $Wrapper:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// It wraps a plain or tracked matrix, and goes wherever a matrix does. The gradient has the
        /// same structure.
        #[derive(Clone, Copy, Debug)]
        pub struct $Wrapper<A>(pub A);

        impl<A: Argument<Form = Matrix>> $Wrapper<A> {
            /// As [`solve`](crate::solve()), but using the structure.
            ///
            /// # Errors
            /// If the matrix is singular or not finite.
            ///
            /// # Panics
            /// If it is not square, or `b` has another number of rows.
            #[track_caller]
            pub fn solve<B: Argument<Form = Dense<D>>, D: RightHandSide>(&self, b: B) -> Result<At<Dense<D>, Promoted<(A, B)>>, Error>
            where
                A::Scalar: Promote<B::Scalar>,
            {
                try_apply(Solve(Structure::$Wrapper), (ByRef(&self.0), b))
            }
        }

        impl<A: Argument<Form = Matrix>> Argument for $Wrapper<A> {
            type Scalar = A::Scalar;
            type Form = Matrix;

            fn operand<S: Real>(this: &Self) -> Operand<'_, Matrix, S> {
                Argument::operand::<S>(&apply(Structure::$Wrapper, (ByRef(&this.0),))).into_owned()
            }
        }

        impl<T: Real> ProjectTo<'_, $Wrapper<Array2<T>>> for Array2<T> {
            type Output = Self;

            fn project_to(self, primal: &$Wrapper<Self>) -> Result<Self, Error> {
                match self.raw_dim() == primal.0.raw_dim() {
                    true => {
                        Structure::$Wrapper.check(self.shape());
                        Ok(Structure::$Wrapper.project(&self))
                    }
                    false => Err(Error::shape_mismatch("project", primal.0.shape(), self.shape())),
                }
            }
        }
    )*};
}

wrappers! {
    /// The diagonal of a matrix, with zeros elsewhere.
    Diagonal;
    /// The lower triangle of a matrix, with zeros above.
    LowerTriangular;
    /// The upper triangle of a matrix, with zeros below.
    UpperTriangular;
    /// (A + Aᵀ)/2 of a square matrix.
    Symmetric;
}
