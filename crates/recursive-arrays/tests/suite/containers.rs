//! The plain containers, and their errors.

use autodiff_tape::gradient;
use chainrules_core::{Differentiable, Dual, tangent};
use ndarray::{Array1, Array2, array, s};
use recursive_arrays::*;

use crate::{Vectors, vectors};

#[test]
fn a_list_is_like_a_vec() {
    let mut x: Vectors = (1..3).map(Array1::ones).collect();
    let copy = x.clone();
    x.extend([array![5.0]]);
    x.push(array![6.0, 7.0]);
    x[0][0] = 2.0;
    x.iter_mut().for_each(|member| *member *= 2.0);
    assert_eq!(x.pop(), Some(array![12.0, 14.0]));
    assert_eq!((x.member_count(), x.scalar_count(), x.get(3)), (3, 4, None));
    x += 1.0;
    assert_eq!(
        (&x, &copy),
        (&vectors![[5], [3, 3], [11]], &vectors![[1], [1, 1]])
    );
    x.fill(0.5);
    assert_eq!(1.0 / x, vectors![[2], [2, 2], [2]]);
}

#[test]
fn views_share_storage() {
    let mut x = vectors![[1, 2], [3, 4], [5, 6, 7]];
    x.view_mut_of(1.., s![1..])
        .iter_mut()
        .for_each(|view| view.fill(0.0));
    assert_eq!(x.view()[1].as_ptr(), x[1].as_ptr());
    assert_eq!(
        vector_of_array(x.view_of(.., s![..;-1]).as_slice()),
        vectors![[2, 1], [0, 3], [0, 0, 5]]
    );
}

#[test]
fn dense_conversion_names_the_ragged_member() {
    assert_eq!(
        vectors![[1, 2], [3, 4]].to_dense().unwrap(),
        array![[1.0, 2.0], [3.0, 4.0]]
    );
    assert_eq!(
        from_dense(array![[1.0, 2.0], [3.0, 4.0]].t()),
        vectors![[1, 3], [2, 4]]
    );
    assert_eq!(
        Vectors::new().to_dense().unwrap(),
        Array2::<f64>::zeros((0, 0))
    );
    let error = vectors![[1, 2], [3, 4], [5]].to_dense().unwrap_err();
    assert_eq!(
        error.to_string(),
        "the array is ragged: member 2 has the shape [1], but member 0 has [2]"
    );
}

#[test]
fn an_empty_pick_keeps_the_other_axes() {
    assert_eq!(
        vectors![[1, 2], [3, 4]]
            .pick(&[(..0).into(), (..).into()])
            .shape(),
        [0, 2]
    );
}

macro_rules! panics {
    ($($name:ident: $message:literal, $call:expr;)*) => {$(
        #[test]
        #[should_panic(expected = $message)]
        fn $name() {
            _ = $call;
        }
    )*};
}
panics! {
    a_missing_member: "member: the index 1 is out of bounds for 1 members", vectors![[1]].member(1);
    a_short_mask: "Mask([true]) does not fit axis 0, of length 2", vectors![[1], [2]].select_members([true]);
    a_long_range: "does not fit axis 0, of length 2", vectors![[1], [2]].select_members(1..3);
    a_short_member: "series: member 1 has 1 elements, so none at 1", vectors![[1, 2], [3]].series(1);
    a_ragged_pick: "member 1 gives the shape [1], but an earlier one [2]", vectors![[1, 2], [3]].pick(&[(..).into(), (..).into()]);
    unequal_counts: "add: the operands have 1 and 2 members", vectors![[1]] + vectors![[1], [2]];
    unequal_members: "add: the shapes [2] and [3] do not match", vectors![[1, 2]] + vectors![[1, 2, 3]];
    ragged_with_dense: "ragged: member 1", vectors![[1, 2], [3]] + array![1.0];
    a_flat_index: "the index [2] is out of bounds for the shape [2]", ArrayPartition::new((1.0, array![2.0]))[2];
}

#[test]
fn a_solution_checks_its_lengths_and_names() {
    let message = |result: Result<DiffEqArray<Array1<f64>>, chainrules_core::Error>| {
        result.unwrap_err().to_string()
    };
    let mut solution = DiffEqArray::new(vectors![[1, 2]], array![0.0]).unwrap();
    assert!(
        message(DiffEqArray::new(vectors![[1]], array![0.0, 1.0]))
            .contains("states and times: the shapes [1] and [2]")
    );
    assert!(message(diff_eq_array([array![1.0]], &[0.0, 1.0])).contains("states and times"));
    assert!(message(solution.named(["x"])).contains("names and a state: the shapes [1] and [2]"));
    assert!(message(solution.named(["x", "x"])).contains("`x` is given twice"));

    solution = solution
        .with_names(["x", "v"])
        .unwrap()
        .with_parameters(array![9.0]);
    assert!(solution.push(1.0, array![3.0]).is_err());
    solution.push(2.0, array![3.0, 4.0]).unwrap();
    let reversed = solution.select_members([1, 0]);
    assert_eq!(
        Vec::from_iter(reversed.iter()),
        [(2.0, &solution[1]), (0.0, &solution[0])]
    );
    assert_eq!(
        (
            reversed.variable("v"),
            reversed.variable("z"),
            reversed.parameters()
        ),
        (Some(array![4.0, 2.0]), None, Some(array![9.0]))
    );

    let d = gradient(
        |s| s.variable("x").unwrap().at(1) * s.parameters().unwrap().at(0) + s.time(1),
        &solution,
    );
    assert_eq!(
        (d.states(), d.times(), d.parameters()),
        (
            vectors![[0, 0], [9, 0]],
            array![0.0, 1.0],
            Some(array![3.0])
        )
    );
}

#[test]
fn interpolation_at_the_stored_times_and_beyond() {
    let jump = DiffEqArray::new(vec![0.0_f64, 2.0, 10.0, 7.0], array![0.0, 1.0, 1.0, 2.0]).unwrap();
    let at = |time: f64| {
        jump.interpolate(Dual::new(time, [1.0]))
            .map(|y| (y.value(), y.tangents()[0]))
            .ok()
    };
    assert_eq!(
        [0.0, 0.5, 1.0, 2.0].map(at),
        [(0.0, 2.0), (1.0, 2.0), (10.0, -3.0), (7.0, -3.0)].map(Some)
    );
    assert_eq!([-0.1, 2.1, f64::NAN].map(at), [None; 3]);
    assert_eq!(jump.select_members(..3).interpolate(1.0).unwrap(), 10.0);
    assert!(jump.select_members(..0).interpolate(0.0).is_err());
    assert!(
        jump.select_members([0, 3, 1])
            .interpolate(0.5)
            .unwrap_err()
            .to_string()
            .contains("not less than the one before")
    );
    assert!(
        DiffEqArray::new(vectors![[1], [1, 2]], array![0.0, 1.0])
            .unwrap()
            .interpolate(0.5)
            .is_err()
    );
}

#[test]
fn a_partition_is_one_flat_vector() {
    let mut x = ArrayPartition::new((
        array![[1.0, 3.0], [2.0, 4.0]].reversed_axes(),
        ArrayPartition::new((5.0, array![6.0])),
    ));
    assert_eq!(
        (x.len(), x[1], x.at(4), x.dot(&x), x.norm()),
        (6, 2.0, 5.0, 91.0, 91.0_f64.sqrt())
    );
    x[2] = 0.0;
    x.axpy(2.0, &x.with_flat(Array1::<f64>::ones(6)).unwrap());
    assert_eq!(Vec::from_iter(x.iter()), [3.0, 4.0, 2.0, 6.0, 7.0, 8.0]);
    assert!(
        x.with_flat(array![1.0])
            .unwrap_err()
            .to_string()
            .contains("([2, 2], ([], [1])) and [1]")
    );
    x.fill(1.0);
    assert_eq!(array![2.0] * &x, Array1::from_elem(6, 2.0));
}

#[test]
fn a_derived_struct_is_a_partition_with_names() {
    #[derive(Debug, Differentiable, PartialEq)]
    struct State {
        position: Array1<f64>,
        spin: Array2<f64>,
    }
    let mut state = State {
        position: array![1.0, 2.0],
        spin: array![[3.0]],
    };
    assert_eq!(chainrules_arrays::flatten(&state), array![1.0, 2.0, 3.0]);
    let step = tangent::unflatten(&state, &[1.0, 0.0, -1.0]);
    tangent::axpy(&mut state, 2.0, &(step.clone() + step.clone() * 0.5));
    assert_eq!(
        state,
        State {
            position: array![4.0, 2.0],
            spin: array![[0.0]]
        }
    );
    tangent::assign(&mut state, &step);
    assert_eq!(tangent::flatten(&state), [1.0, 0.0, -1.0]);
}
