//! Hand tracking: how far points are from a skinned skeleton.

use std::array::from_fn;

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::rotation::rotated;
use crate::input::rows;
use crate::timer::Timer;

const BONES: usize = 22;

type Transform<T> = [[T; 4]; 4];

#[derive(Deserialize)]
struct Model {
    parents: [isize; BONES],
    base_relatives: [Transform<f64>; BONES],
    inverse_base_absolutes: [Transform<f64>; BONES],
    base_positions: Vec<[f64; 4]>,
    weights: Vec<[f64; BONES]>,
    triangles: Vec<[usize; 3]>,
    is_mirrored: bool,
}

#[derive(Deserialize)]
struct Data {
    model: Model,
    correspondences: Vec<usize>,
    points: Vec<[f64; 3]>,
}

#[derive(Deserialize)]
struct Input {
    theta: [f64; 26],
    #[serde(default)]
    us: Vec<[f64; 2]>,
    data: Data,
}

fn compose<T: Real>(a: &Transform<T>, b: &Transform<T>) -> Transform<T> {
    from_fn(|i| from_fn(|j| (0..4).map(|k| a[i][k] * b[k][j]).sum()))
}

/// `a`, after a rotation that takes axis `i` towards axis `j`.
fn turned<T: Real>(a: Transform<T>, [i, j]: [usize; 2], angle: T) -> Transform<T> {
    let (sin, cos) = angle.sin_cos();
    a.map(|mut row| {
        (row[i], row[j]) = (row[i] * cos + row[j] * sin, row[j] * cos - row[i] * sin);
        row
    })
}

/// Per bone, the images of the four homogeneous axes, after the mirror and the global rotation.
fn pose<T: Real<Base = f64>>(model: &Model, theta: &[T; 26]) -> [[[T; 3]; 4]; BONES] {
    const ABOUT_X: [usize; 2] = [1, 2];
    const ABOUT_Z: [usize; 2] = [0, 1];
    let lifted = |a: Transform<f64>| a.map(|row| row.map(T::from_constant));
    let mut bones = model.base_relatives.map(lifted);
    for (finger, angles) in theta[6..].chunks(4).enumerate() {
        let joints = &mut bones[4 * finger + 2..];
        joints[0] = turned(turned(joints[0], ABOUT_Z, angles[1]), ABOUT_X, angles[0]);
        joints[1] = turned(joints[1], ABOUT_X, angles[2]);
        joints[2] = turned(joints[2], ABOUT_X, angles[3]);
    }
    for (bone, &parent) in model.parents.iter().enumerate() {
        if let Ok(parent) = usize::try_from(parent) {
            bones[bone] = compose(&bones[parent], &bones[bone]);
        }
    }
    let mirror = if model.is_mirrored { -1.0 } else { 1.0 };
    from_fn(|bone| {
        let a = compose(&bones[bone], &lifted(model.inverse_base_absolutes[bone]));
        from_fn(|j| {
            rotated(
                [theta[0], theta[1], theta[2]],
                [a[0][j] * mirror, a[1][j], a[2][j]],
            )
        })
    })
}

/// `shift` is added to every pair of `us`, so the derivative in it is each row's derivative in its own pair.
fn errors<T: Real<Base = f64>>(
    Input { us, data, .. }: &Input,
    shift: [T; 2],
    theta: &[T; 26],
) -> Vec<[T; 3]> {
    let (model, pose) = (&data.model, pose(&data.model, theta));
    let vertex = |v: usize| {
        let mut sum = [theta[3], theta[4], theta[5]];
        for (axes, weight) in pose
            .iter()
            .zip(model.weights[v])
            .filter(|&(_, weight)| weight != 0.0)
        {
            for (axis, coordinate) in axes.iter().zip(model.base_positions[v]) {
                for i in 0..3 {
                    sum[i] += axis[i] * (weight * coordinate);
                }
            }
        }
        sum
    };
    let error = |(n, (&target, point)): (usize, (&usize, &[f64; 3]))| {
        let position = us.get(n).map_or_else(
            || vertex(target),
            |u| {
                let ([a, b, c], u) = (
                    model.triangles[target].map(vertex),
                    [shift[0] + u[0], shift[1] + u[1]],
                );
                from_fn(|i| c[i] + u[0] * (a[i] - c[i]) + u[1] * (b[i] - c[i]))
            },
        );
        from_fn(|i| -position[i] + point[i])
    };
    data.correspondences
        .iter()
        .zip(&data.points)
        .enumerate()
        .map(error)
        .collect()
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    let input = Input::deserialize(input)?;
    let Input {
        theta,
        us,
        data: Data {
            model,
            correspondences,
            points,
        },
    } = &input;
    let (vertices, n) = (model.base_positions.len(), points.len());
    let targets = if us.is_empty() {
        vertices
    } else {
        model.triangles.len()
    };
    ensure!(
        correspondences.len() == n && [0, n].contains(&us.len()),
        "`points`, `correspondences` and `us` differ in length"
    );
    ensure!(
        correspondences.iter().all(|&target| target < targets),
        "`correspondences` has an index past {targets}"
    );
    ensure!(
        model.weights.len() == vertices,
        "`weights` does not have a row per vertex"
    );
    ensure!(
        model.triangles.as_flattened().iter().all(|&v| v < vertices),
        "`triangles` has an index past {vertices}"
    );
    ensure!(
        model
            .parents
            .iter()
            .zip(0..)
            .all(|(&parent, bone)| parent < bone),
        "a bone comes before its parent"
    );
    match function {
        "objective" => Ok(json!(
            timer
                .time(|| errors(&input, [0.0; 2], theta))
                .as_flattened()
        )),
        "jacobian" => Ok(json!(rows(&timer.time(|| match us.is_empty() {
            true => jacobian_forward(|theta| errors(&input, [Dual::zero(); 2], &theta), theta),
            false => jacobian_forward(
                |(shift, theta)| errors(&input, shift, &theta),
                &([0.0; 2], *theta)
            ),
        })))),
        _ => super::unknown(function),
    }
}
