//! The state between the ends of steps.

use crate::stepper::Step;

/// No method's interpolant has a degree above 5, so its values at six points of a step give it exactly.
pub(crate) const NODES: [f64; 6] = [0.0, 0.125, 0.375, 0.625, 0.875, 1.0];

/// The steps of one stretch with no event, by the time since its start.
#[derive(Default)]
pub(crate) struct History {
    spans: Vec<[f64; 2]>,
    /// For each step and each node, a state.
    states: Vec<f64>,
}

impl History {
    /// Adds the first `n` components of a step.
    pub(crate) fn push(&mut self, step: &mut Step, n: usize) {
        self.spans.push(step.span);
        for share in NODES {
            self.states
                .extend_from_slice(&step.at(step.point(share))[..n]);
        }
    }

    pub(crate) fn state_at(&self, elapsed: f64, u: &mut [f64]) {
        let ended = self.spans.partition_point(|span| span[1] < elapsed);
        let step = ended.min(self.spans.len() - 1);
        let ([start, end], n) = (self.spans[step], u.len());
        let x = (elapsed - start) / (end - start);
        let states = &self.states[step * NODES.len() * n..];
        // Lagrange's form, in the differences from the first node so that a constant stays exact.
        u.copy_from_slice(&states[..n]);
        for i in 1..NODES.len() {
            let weight: f64 = (0..NODES.len())
                .filter(|&j| j != i)
                .map(|j| (x - NODES[j]) * (NODES[i] - NODES[j]).recip())
                .product();
            for ((u, node), first) in u.iter_mut().zip(&states[i * n..]).zip(states) {
                *u += weight * (node - first);
            }
        }
    }

    /// Raises each of `sizes` to the greatest of its component.
    pub(crate) fn widen(&self, sizes: &mut [f64]) {
        for state in self.states.chunks_exact(sizes.len()) {
            for (size, u) in sizes.iter_mut().zip(state) {
                *size = size.max(u.abs());
            }
        }
    }
}
