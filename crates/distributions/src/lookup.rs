//! Reading a table, with constants where it has no entry.

use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::toolkit::{Elements, add_in_double_precision, write_elements};
use chainrules_core::*;

use crate::query::tabulate;

/// The position of a scalar of the table, or the constant that stands in for one.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    Entry(usize),
    Constant(f64),
}

impl Pick {
    /// What stands for the log density of a point that is impossible or NaN.
    pub(crate) fn outside(is_nan: bool) -> Self {
        Self::Constant(if is_nan { f64::NAN } else { f64::NEG_INFINITY })
    }
}

/// The rule whose result has the form `J`, this shape, and an element per pick. An entry of −∞ gets no cotangent.
#[derive(Clone)]
pub(crate) struct Lookup<J: Container>(pub(crate) J::Dim, pub(crate) Vec<Pick>);

impl<J: Container> Lookup<J> {
    fn read<T: Real>(&mut self, table: &[T]) -> Of<J, T> {
        tabulate::<J, T>(&self.0, |i| match self.1[i] {
            Pick::Entry(entry) if table[entry] == T::neg_infinity() => {
                self.1[i] = Pick::outside(false);
                T::neg_infinity()
            }
            Pick::Entry(entry) => table[entry],
            Pick::Constant(constant) => T::from_constant(constant),
        })
    }
}

impl<J: Container, T: Real, X: Differentiable<Scalar = T, Form: Container>> Rule1<X> for Lookup<J> {
    type Output = Of<J, T>;
    type Error = Infallible;

    fn describe_to_trace(&self, table: &Described<X>) -> Option<Description> {
        let table = table.elements();
        let address = |pick: &Pick| match *pick {
            Pick::Entry(entry) => table.at(entry),
            Pick::Constant(constant) => Seq::from(constant).at(0),
        };
        Some(Seq::of(&Vec::from_iter(self.1.iter().map(address))).into())
    }

    both_modes! {
        fn(self, table: X) {
            let mut lookup = self;
            let y = lookup.read(&X::Form::elements::<T>(&table));
        }
        value: y,
        push: |dtable| {
            let dtable = tangent::flatten(dtable);
            tabulate::<J, T>(&lookup.0, |i| if let Pick::Entry(entry) = lookup.1[i] { dtable[entry] } else { T::zero() })
        },
        pull: |dy, dtable| write_elements(dtable, |dtable, add| {
            if !add {
                dtable.fill(T::zero());
            }
            add_in_double_precision(dtable, |dtable| {
                for (pick, dy) in lookup.1.iter().zip(&*Elements::<T>::of::<J>(dy)) {
                    if let Pick::Entry(entry) = *pick {
                        dtable[entry] += dy.widen();
                    }
                }
            });
        }),
    }
}

/// Adds `f` of each slope to a cotangent.
pub(crate) fn add_mapped<V: Differentiable, U: Copy>(
    dx: Sink<V>,
    slopes: &[U],
    f: impl Fn(U) -> V::Scalar,
) {
    write_elements(dx, |dx, adds| {
        for (dx, &slope) in dx.iter_mut().zip(slopes) {
            *dx = if adds { *dx + f(slope) } else { f(slope) };
        }
    });
}

#[test]
fn the_rules_are_right() {
    let picks = vec![
        Pick::Entry(2),
        Pick::Constant(7.0),
        Pick::Entry(0),
        Pick::Entry(2),
    ];
    chainrules_test::test_rule(
        Lookup::<Matrix>(ndarray::Ix2(2, 2), picks),
        (&ndarray::array![0.5, 1.5, -2.0],),
    );
}
