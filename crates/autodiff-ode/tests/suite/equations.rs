//! Standard problems, which the benchmark uses too.

use autodiff::prelude::*;

pub(crate) fn lotka_volterra() -> Ode {
    Ode::new(|_, u, p| {
        let (prey, predators) = (u.at(0), u.at(1));
        [
            (p.at(0) - p.at(1) * predators) * prey,
            (p.at(3) * prey - p.at(2)) * predators,
        ]
    })
}

pub(crate) fn robertson() -> Ode {
    Ode::new(|_, u, p| {
        let (a, b, c) = (
            p.at(0) * u.at(0),
            p.at(1) * u.at(1) * u.at(2),
            p.at(2) * u.at(1).powi(2),
        );
        [b - a, a - b - c, c]
    })
}

/// Schäfer's model of a plant's response to light.
pub(crate) fn hires() -> Ode {
    Ode::new(|_, u, p| {
        let (u, p): ([_; 8], [_; 10]) = (
            std::array::from_fn(|i| u.at(i)),
            std::array::from_fn(|i| p.at(i)),
        );
        let (bound, released) = (p[6] * u[5] * u[7], (p[1] + p[7] + p[8]) * u[6]);
        [
            -p[0] * u[0] + p[1] * u[1] + p[5] * u[2] + p[9],
            p[0] * u[0] - (p[1] + p[2]) * u[1],
            -(p[0] + p[5]) * u[2] + p[1] * u[3] + p[4] * u[4],
            p[2] * u[1] + p[0] * u[2] - (p[1] + p[3]) * u[3],
            -(p[0] + p[4]) * u[4] + p[1] * (u[5] + u[6]),
            -bound + p[3] * u[3] + p[0] * u[4] - p[1] * u[5] + p[7] * u[6],
            bound - released,
            released - bound,
        ]
    })
}

/// Two chemicals that react and diffuse on a torus of `side` × `side` cells, with the parameters A, B and α, and their first state.
pub(crate) fn brusselator(side: usize) -> (Ode, Array1<f64>) {
    let cells = side * side;
    let neighbours = [(1, 0), (side - 1, 0), (0, 1), (0, side - 1)].map(|(down, right)| {
        Vec::from_iter((0..cells).map(|i| (i / side + down) % side * side + (i + right) % side))
    });
    let ode = Ode::new(move |_, state, p| {
        let (u, v) = (state.slice(s![..cells]), state.slice(s![cells..]));
        let spread = |x: Var<Array1<f64>>| {
            neighbours
                .iter()
                .fold(-4.0 * x, |sum, cells| sum + x.select(Axis(0), cells))
                * (p.at(2) * cells as f64)
        };
        let reaction = u * u * v - p.at(0) * u;
        vcat((spread(u) + reaction - u + p.at(1), spread(v) - reaction))
    });
    let bump = |i: usize| (i as f64 / side as f64 * (1.0 - i as f64 / side as f64)).powf(1.5);
    (
        ode,
        (0..cells)
            .map(|i| 22.0 * bump(i % side))
            .chain((0..cells).map(|i| 27.0 * bump(i / side)))
            .collect(),
    )
}
