//! Concatenation.

use chainrules_arrays::*;
use chainrules_core::num_complex::Complex;
use chainrules_test::test_rule;
use ndarray::{Array1, Array2, Axis, Ix1, Ix2, Ix3, Ix4, array, s};

use crate::block;

#[test]
fn blocks_of_rank_3() {
    let x = block();
    for axis in (0..3).map(Axis) {
        let blocks = vec![x.clone(), select(&x, axis, &[]), select(&x, axis, &[1])];
        let views = Vec::from_iter(blocks.iter().map(|block| block.view()));
        assert_eq!(
            cat(axis, &blocks),
            ndarray::concatenate(axis, &views).unwrap()
        );
        test_rule(Cat::<Ix3>::along(axis), (&blocks,));
    }
    assert_eq!(hcat([&x, &x]), ndarray::concatenate![Axis(1), x, x]);
    let (a, b) = (
        x.slice(s![.., ..2, ..]).to_owned(),
        x.slice(s![.., 2.., ..]).to_owned(),
    );
    for axis in (0..4).map(Axis) {
        assert_eq!(stack(axis, (&a, &b)), ndarray::stack![axis, a, b]);
        test_rule(Cat::<Ix4>::stacked(axis), (&(a.clone(), b.clone()),));
    }
}

#[test]
fn a_vector_is_a_column() {
    let (v, m, none) = (
        array![1.0, 2.0],
        array![[3.0], [4.0]],
        Array2::<f64>::zeros((2, 0)),
    );
    assert_eq!(hcat((&v, &none, &m)), array![[1.0, 3.0], [2.0, 4.0]]);
    assert_eq!(hcat([&v, &v]), array![[1.0, 1.0], [2.0, 2.0]]);
    assert_eq!(vcat((&m, &v)), array![[3.0], [4.0], [1.0], [2.0]]);
    assert_eq!(
        vcat((&v, 5.0, Array1::<f64>::zeros(0))),
        array![1.0, 2.0, 5.0]
    );
    assert_eq!(stack(Axis(0), [1.0, 2.0]), v);

    let mixed = vec![v.clone().into_dyn(), m.clone().into_dyn()];
    assert_eq!(hcat(&mixed), array![[1.0, 3.0], [2.0, 4.0]].into_dyn());
    assert_eq!(hcat(&mixed[..1]), array![[1.0], [2.0]].into_dyn());
    test_rule(Cat::<Ix2>::along(Axis(1)), (&(v.clone(), none, m.clone()),));
    test_rule(Cat::<Ix2>::along(Axis(0)), (&(m, 0.5, v),));
}

#[test]
fn a_tuple_is_one_element() {
    let pairs = array![(3.0, 4.0), (5.0, 6.0)];
    assert_eq!(
        vcat(((1.0, 2.0), &pairs)),
        array![(1.0, 2.0), (3.0, 4.0), (5.0, 6.0)]
    );
    assert_eq!(
        hcat((&pairs, &pairs)),
        array![[(3.0, 4.0), (3.0, 4.0)], [(5.0, 6.0), (5.0, 6.0)]]
    );
    test_rule(
        Cat::<Ix1>::along(Axis(0)),
        (&((1.0, 2.0), pairs, (7.0, 8.0)),),
    );

    let z = Complex::new(1.0, 2.0);
    assert_eq!(vcat((array![z * z], z)), array![z * z, z]);
}
