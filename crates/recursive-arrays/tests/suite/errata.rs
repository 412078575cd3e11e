//! Cases that RecursiveArrayTools.jl and other libraries get wrong.

use autodiff_tape::{Var, gradient, pullback, try_gradient, try_pullback, value_and_gradient};
use chainrules_arrays::dot;
use chainrules_broadcast::{broadcast_tracked, unbroadcast};
use chainrules_core::num_complex::c64;
use ndarray::{Array2, Array3, array};
use recursive_arrays::*;

use crate::{Vectors, vectors};

#[test]
fn a_selection_hands_each_member_its_own_cotangent() {
    let through = |pick: Pick| {
        pullback(|a| a.select_members(pick), &vectors![[1], [2], [3]])
            .1
            .call(&vectors![[10], [20]])
    };
    assert_eq!(
        through([false, true, true].into()),
        vectors![[0], [10], [20]]
    );
    assert_eq!(through([2, 0].into()), vectors![[20], [0], [10]]);
    assert_eq!(through([0, 0].into()), vectors![[30], [0], [0]]);
}

#[test]
fn a_repeated_pick_adds() {
    let (_, back) = pullback(
        |a| a.pick(&[[1, 1].into(), 0.into()]),
        &vectors![[1], [2], [3]],
    );
    assert_eq!(
        back.call(&array![10.0, 20.0].into_dyn()),
        vectors![[0], [30], [0]]
    );
}

#[test]
fn a_broadcast_is_undone_by_shape() {
    let wide = vectors![[1, 2, 3], [4, 5, 6]];
    assert_eq!(
        gradient(|x| (x + &wide).sum(), &vectors![[1], [2]]),
        vectors![[3], [3]]
    );
    assert_eq!(unbroadcast(vectors![[0], [0]], &wide), vectors![[6], [15]]);
    assert_eq!(
        gradient(
            |x| (x + Array3::<f64>::ones((3, 2, 2))).sum(),
            &vectors![[1, 2], [3, 4]]
        ),
        vectors![[3, 3], [3, 3]]
    );

    let empty = VectorOfArray::from(vec![Array2::<f64>::zeros((0, 1))]);
    assert_eq!(
        gradient(
            |x| (x + VectorOfArray::from(vec![Array2::<f64>::zeros((0, 3))])).sum(),
            &empty
        ),
        empty
    );
    // One member grows by as much as the other shrinks.
    assert_eq!(
        value_and_gradient(|x| (x * vectors![[3, 4], []]).sum(), &vectors![[1], [2]]),
        (7.0, vectors![[7], [0]])
    );
}

#[test]
fn times_get_their_cotangents_and_no_others() {
    let (states, times) = (vec![array![1.0], array![2.0]], array![1.0, 2.0]);
    let of_times = try_gradient(
        |(u, t)| Ok(diff_eq_array(u, t)?.times().sum()),
        (&states, &times),
    );
    assert_eq!(
        of_times.unwrap(),
        (vec![array![0.0], array![0.0]], array![1.0, 1.0])
    );

    let solution = DiffEqArray::new(states, times)
        .unwrap()
        .with_parameters(array![7.0]);
    let (_, back) = try_pullback(|a| a.to_dense(), &solution).unwrap();
    let want = DiffEqArray::new(vec![array![0.5], array![0.25]], array![0.0, 0.0])
        .unwrap()
        .with_parameters(array![0.0]);
    assert_eq!(back.call(&array![[0.5], [0.25]]), want);
}

#[test]
fn elementwise_slopes_hold_at_special_values() {
    assert_eq!(gradient(|x| x.powi(0).sum(), &vectors![[0]]), vectors![[0]]);
    assert!(
        (gradient(|x| x.tanh().sum(), &vectors![[20]])[0][0] / 1.69934170211664e-17 - 1.0).abs()
            < 1e-12
    );
}

#[test]
fn a_real_array_gets_a_real_cotangent() {
    let (_, back) = pullback(|x| x * c64(0.0, 1.0), &vectors![[2]]);
    assert_eq!(
        back.call(&VectorOfArray::from(vec![array![c64(1.0, 1.0)]])),
        vectors![[1]]
    );
    assert_eq!(gradient(|x| x.im().sum(), &vectors![[2]]), vectors![[0]]);
}

#[test]
fn a_capturing_closure_keeps_the_shape() {
    let f =
        |(c, a): (Var<f64>, Var<Vectors>)| broadcast_tracked((a, 1.0), |(a, b)| c * a * b).sum();
    assert_eq!(
        gradient(f, (&2.0, &vectors![[1, 2], [3, 4]])),
        (10.0, vectors![[2, 2], [2, 2]])
    );
}

#[test]
fn parts_get_their_own_cotangents() {
    let parts = (array![[1.0, 2.0]], array![[3.0, 4.0]]);
    assert_eq!(
        pullback(array_partition, &parts)
            .1
            .call(&ArrayPartition::new(parts.clone())),
        parts
    );
    assert_eq!(
        pullback(|x| array_partition(x).to_flat(), &parts)
            .1
            .call(&array![1.0, 2.0, 3.0, 4.0]),
        parts
    );

    let x = ArrayPartition::new((array![1.0], array![2.0, 3.0]));
    assert_eq!(
        gradient(|x| 5.0 * x.parts().0.sum(), &x).parts,
        (array![5.0], array![0.0, 0.0])
    );
}

#[test]
fn a_plain_list_gets_a_plain_list() {
    let list = vec![array![1.0], array![2.0], array![3.0]];
    assert_eq!(
        gradient(|list| vector_of_array(list).sum(), &list),
        vec![array![1.0]; 3]
    );
}

#[test]
fn a_gradient_has_its_inputs_nesting() {
    let p = ArrayPartition::new((
        ArrayPartition::new((array![[1.0, 2.0], [2.0, 4.0]], array![0.0])),
        array![12.0],
    ));
    assert_eq!(value_and_gradient(|p| p.norm(), &p), (13.0, &p / 13.0));

    let weights = vectors![[1, 2], [3, 4], [5, 6]];
    assert_eq!(
        gradient(|u| dot(u.select_members([2, 0, 2]), &weights), &weights),
        vectors![[3, 4], [0, 0], [6, 8]]
    );
}
