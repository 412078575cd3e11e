//! The stored format. Users' files look like `stored.json`, so it may gain cases but never change.

use std::fmt::Debug;

use chainrules_core::Differentiable;
use chainrules_core::num_complex::c64;
use ndarray::{Array1, array};
use recursive_arrays::*;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::vectors;

fn stored(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("stored.json")).unwrap()[name].take()
}

#[track_caller]
fn assert_stored<V: Serialize + DeserializeOwned + PartialEq + Debug>(name: &str, value: V) {
    assert_eq!(serde_json::to_value(&value).unwrap(), stored(name));
    assert_eq!(serde_json::from_value::<V>(stored(name)).unwrap(), value);
}

#[test]
fn the_layouts_are_pinned() {
    #[derive(Differentiable)]
    struct Scales(#[no_tangent] (), f64, f64);
    #[derive(Differentiable)]
    struct Layer {
        weight: Array1<f64>,
        #[no_tangent]
        _name: String,
        scales: Scales,
    }
    let solution = DiffEqArray::new(vectors![[1, 2], [3, 4]], array![0.0, 0.1]).unwrap();
    assert_stored("list", vectors![[1, 2], []]);
    assert_stored(
        "solution",
        solution
            .with_parameters(array![9.0])
            .with_names(["x", "v"])
            .unwrap(),
    );
    assert_stored("bare", DiffEqArray::new(vec![5.0], array![0.0]).unwrap());
    assert_stored(
        "partition",
        ArrayPartition::new((
            array![[1.0, 2.0], [3.0, 4.0]].reversed_axes(),
            ArrayPartition::new((5.0,)),
        )),
    );
    assert_stored("complex", VectorOfArray::from(vec![c64(1.0, 2.0)]));
    assert_stored(
        "tangent",
        Layer {
            weight: array![1.0],
            _name: String::new(),
            scales: Scales((), 2.0, 3.0),
        }
        .to_tangent(),
    );
}

#[test]
fn reading_checks_what_the_constructors_do() {
    for (field, value, cause) in [
        (
            "times",
            json!({"v": 1, "dim": [1], "data": [0.0]}),
            "states and times",
        ),
        (
            "times",
            json!({"v": 1, "dim": [2], "data": [0.0]}),
            "data and dimension",
        ),
        ("names", json!(["x"]), "names and a state"),
        ("names", json!(["x", "x"]), "given twice"),
        ("units", json!([]), "unknown field `units`"),
    ] {
        let mut solution = stored("solution");
        solution[field] = value;
        let error = serde_json::from_value::<DiffEqArray<Array1<f64>>>(solution)
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}
