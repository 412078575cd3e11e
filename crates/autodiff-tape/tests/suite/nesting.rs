//! Derivatives of derivatives.

use crate::prelude::*;

use crate::{assert_close, assert_panics, assert_panics_here};

#[test]
fn two_levels_of_one_type_are_refused() {
    let confused = &["same scalar type", "Dual::constant"];
    assert_panics_here(confused, || {
        derivative(|x| x * derivative(|y| x + y, 1.0), 1.0)
    });
    assert_panics_here(confused, || {
        hessian(|x| x * hessian(|y| y * y, &1.0)[[0, 0]], &1.0)
    });

    let foreign = &["another tape", "Var::constant"];
    assert_panics_here(foreign, || {
        gradient(|x| x * gradient(|y| x + y, &1.0), &1.0)
    });
    assert_panics_here(foreign, || {
        gradient(|x| x * gradient(|y| y + x, &1.0), &1.0)
    });
    assert_panics_here(foreign, || gradient(|x| x * gradient(|_| x, &1.0), &1.0));
    let v = array![1.0];
    assert_panics_here(foreign, || {
        gradient(|x| (x * gradient(|y| (x * y).sum(), &v)).sum(), &v)
    });
    assert_eq!(derivative(|x| x * x, 3.0), 6.0);
}

#[test]
fn lifted_values_nest_in_all_four_pairs_of_modes() {
    fn forward<T: Real>(x: T) -> [T; 2] {
        let at_one = |f: fn(Dual<T>, Dual<T>) -> Dual<T>| {
            x * derivative(|y| f(Dual::constant(x), y), T::one())
        };
        [at_one(|x, y| x + y), at_one(|x, y| x * y)]
    }
    fn reverse<T: Real>(x: T) -> [T; 2] {
        let at_one =
            |f: fn(Var<T>, Var<T>) -> Var<T>| x * gradient(|y| f(Var::constant(x), y), &T::one());
        [at_one(|x, y| x + y), at_one(|x, y| x * y)]
    }
    for (i, x, want) in [(0, 1.0, 1.0), (1, 4.0, 8.0)] {
        assert_eq!(derivative(|x| forward(x)[i], x), want);
        assert_eq!(derivative(|x| reverse(x)[i], x), want);
        assert_eq!(gradient(|x| forward(x)[i], &x), want);
        assert_eq!(gradient(|x| reverse(x)[i], &x), want);
    }
}

#[test]
fn an_unrelated_inner_gradient_is_a_constant() {
    assert_eq!(
        gradient(|x| x * x * gradient(|y| y * y.sin(), &0.0) + x, &3.0),
        1.0
    );
}

#[test]
fn a_zero_that_carries_a_perturbation_is_not_skipped() {
    let (x, want) = (array![0.0, 1.0], array![[2.0, 0.0], [0.0, 0.0]]);
    assert_eq!(hessian(|x| (x.at(0) * x.at(1)).powi(2), &x), want);
    assert_eq!(
        hessian(|x| (x.slice(s![..1]) * x.slice(s![1..])).sum().powi(2), &x),
        want
    );
    assert_eq!(hessian(|x| x.sin().powi(2), &0.0), array![[2.0]]);
}

#[test]
fn rules_are_smooth_where_their_formulas_branch() {
    assert_eq!(
        (
            gradient(|x| x.softplus(), &0.0),
            hessian(|x| x.softplus(), &0.0)[[0, 0]]
        ),
        (0.5, 0.25)
    );
    assert_eq!(
        hessian(|x| x.softplus().sum(), &array![0.0]),
        array![[0.25]]
    );
    assert_eq!(
        derivative(|x| hessian(|x| x.logistic(), &x)[[0, 0]], 0.0),
        -0.125
    );
}

#[test]
fn reverse_over_reverse_agrees_with_the_hessian() {
    fn f<T: Real<Base = f64>>(x: Var<Array1<T>>) -> Var<T> {
        let a = array![[1.0, 2.0, 0.5], [0.3, -1.0, 2.0]];
        ((a * x).sum_axis(Axis(1)).tanh() * x.select(Axis(0), &[2, 0])).sum() * x.at(1)
    }
    let x = array![0.2, -0.3, 0.1];
    let h = hessian(f, &x);
    for i in 0..3 {
        assert_close(
            &gradient(|x| gradient(f, &x.to_array())[i], &x),
            &h.row(i).to_owned(),
        );
    }
}

#[test]
fn nesting_has_a_limit() {
    fn nest(depth: usize) -> f64 {
        if depth == 0 {
            1.0
        } else {
            gradient(|x| x * nest(depth - 1), &1.0)
        }
    }
    assert_eq!(nest(63), 1.0);
    assert_panics(&["nested 63 deep"], || nest(64));
}

#[cfg(debug_assertions)]
#[test]
fn a_dual_number_of_another_differentiation_is_refused() {
    let (confused, mut kept) = (&["another forward differentiation"], Dual::constant(0.0));
    derivative(|x| std::mem::replace(&mut kept, x), 2.0);
    assert_panics_here(confused, || derivative(|y| y * kept, 3.0));
    assert_panics_here(confused, || {
        derivative(|y| chainrules_arrays::sum(&[y, kept]), 3.0)
    });
    assert_panics_here(confused, || hessian(|y| y * y * Var::constant(kept), &3.0));
    assert_eq!(derivative(|y| y * kept.value() + y.max(kept), 3.0), 3.0);

    derivative(
        |x| {
            let other =
                std::thread::spawn(move || assert_panics(confused, || derivative(|y| y * x, 3.0)));
            other.join().map(|_| x).unwrap()
        },
        2.0,
    );
    let mut first = None;
    assert_panics_here(confused, || {
        jacobian_forward(|x| *first.get_or_insert(x[0]) * x[8], &[1.0; 9])
    });
}
