//! Bundle adjustment: the sparse Jacobian of reprojection errors.

use std::array::from_fn;

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::rotation::rotated;
use crate::input::at_most;
use crate::timer::Timer;

/// The scalars that one observation depends on: a camera, a point and a weight.
const BLOCK: usize = 11 + 3 + 1;

struct Scene {
    cameras: Vec<[f64; 11]>,
    points: Vec<[f64; 3]>,
    weights: Vec<f64>,
    features: Vec<[f64; 2]>,
}

fn reprojection_error<T: Real<Base = f64>>(block: [T; BLOCK], feature: [T; 2]) -> [T; 2] {
    let [
        r0,
        r1,
        r2,
        c0,
        c1,
        c2,
        focal,
        p0,
        p1,
        kappa0,
        kappa1,
        x0,
        x1,
        x2,
        weight,
    ] = block;
    let v = rotated([r0, r1, r2], [x0 - c0, x1 - c1, x2 - c2]);
    let u = [v[0] / v[2], v[1] / v[2]];
    let square = u[0] * u[0] + u[1] * u[1];
    let scale = focal * ((kappa0 + kappa1 * square) * square + 1.0);
    [
        weight * (u[0] * scale + p0 - feature[0]),
        weight * (u[1] * scale + p1 - feature[1]),
    ]
}

fn weight_error<T: Real>(weight: T) -> T {
    T::one() - weight * weight
}

/// A matrix in compressed rows.
struct Sparse {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Sparse {
    fn push_row<const N: usize>(&mut self, columns: [usize; N], values: [f64; N]) {
        self.columns.extend(columns.map(|column| column as u32));
        self.values.extend(values);
        self.offsets.push(self.values.len() as u32);
    }
}

impl Scene {
    /// The scalars of observation `i`, and their columns.
    fn block(&self, i: usize) -> ([f64; BLOCK], [usize; BLOCK]) {
        let (n, m) = (self.cameras.len(), self.points.len());
        let (camera, point) = (i % n, i % m);
        let entries: [_; BLOCK] = from_fn(|k| match k {
            ..11 => (self.cameras[camera][k], 11 * camera + k),
            11..14 => (self.points[point][k - 11], 11 * n + 3 * point + k - 11),
            _ => (self.weights[i], 11 * n + 3 * m + i),
        });
        (entries.map(|entry| entry.0), entries.map(|entry| entry.1))
    }

    fn errors(&self) -> (Vec<[f64; 2]>, Vec<f64>) {
        let reprojections = self
            .features
            .iter()
            .enumerate()
            .map(|(i, &feature)| reprojection_error(self.block(i).0, feature));
        (
            reprojections.collect(),
            self.weights.iter().copied().map(weight_error).collect(),
        )
    }

    fn jacobian(&self) -> Result<Sparse, Error> {
        let (rows, entries) = (3 * self.weights.len(), (2 * BLOCK + 1) * self.weights.len());
        let mut jacobian = Sparse {
            offsets: Vec::with_capacity(rows + 1),
            columns: Vec::with_capacity(entries),
            values: Vec::with_capacity(entries),
        };
        jacobian.offsets.push(0);
        // The argument is a block, and then its feature.
        let mut error = SparseJacobian::new(|x| {
            Ok(Var::from_iter(reprojection_error(
                from_fn(|k| x.at(k)),
                from_fn(|k| x.at(BLOCK + k)),
            )))
        });
        for (i, feature) in self.features.iter().enumerate() {
            let ((block, columns), mut rows) = (self.block(i), [[0.0; BLOCK + 2]; 2]);
            let x: [f64; BLOCK + 2] = from_fn(|k| {
                if k < BLOCK {
                    block[k]
                } else {
                    feature[k - BLOCK]
                }
            });
            let (places, slopes) = error.entries_at(&x)?;
            places
                .iter()
                .zip(slopes)
                .for_each(|(&(i, j), &slope)| rows[i][j] = slope);
            rows.iter()
                .for_each(|row| jacobian.push_row(columns, from_fn(|k| row[k])));
        }
        for (i, &weight) in self.weights.iter().enumerate() {
            jacobian.push_row(
                [11 * self.cameras.len() + 3 * self.points.len() + i],
                weight_error(Dual::new(weight, [1.0])).tangents(),
            );
        }
        Ok(jacobian)
    }
}

/// The first 30 entries and the last.
fn abridged<T: Serialize>(list: &[T]) -> Value {
    json!(Vec::from_iter(
        list.iter().take(2 * BLOCK).chain(list.last())
    ))
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        n: usize,
        m: usize,
        p: usize,
        cam: [f64; 11],
        x: [f64; 3],
        w: f64,
        feat: [f64; 2],
    }
    let Input {
        n,
        m,
        p,
        cam,
        x,
        w,
        feat,
    } = Input::deserialize(input)?;
    ensure!(n > 0 && m > 0 && p > 0, "`n`, `m` and `p` must be positive");
    at_most(
        "the largest of `n`, `m` and `p`",
        &[n.max(m).max(p)],
        10_000_000,
    )?;
    let scene = Scene {
        cameras: vec![cam; n],
        points: vec![x; m],
        weights: vec![w; p],
        features: vec![feat; p],
    };
    match function {
        "objective" => {
            let (reprojections, weights) = timer.time(|| scene.errors());
            Ok(
                json!({ "reproj_error": { "elements": reprojections[0], "repeated": p }, "w_err": { "element": weights[0], "repeated": p } }),
            )
        }
        "jacobian" => {
            let jacobian = timer.time(|| scene.jacobian())?;
            Ok(
                json!({ "rows": abridged(&jacobian.offsets), "cols": abridged(&jacobian.columns), "vals": abridged(&jacobian.values) }),
            )
        }
        _ => super::unknown(function),
    }
}
