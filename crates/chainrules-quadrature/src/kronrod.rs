//! The points at which a piece of the interval is sampled, and their weights.

use chainrules_core::Real;

/// The nodes from 1 down to 0 of Kronrod's rule of 21 points on [−1, 1], each with its weight and its weight in Gauss's rule of 10.
const NODES: [[f64; 3]; 11] = [
    [0.9956571630258081, 0.011694638867371874, 0.0],
    [
        0.9739065285171717,
        0.032558162307964725,
        0.06667134430868814,
    ],
    [0.9301574913557082, 0.054755896574351995, 0.0],
    [0.8650633666889845, 0.07503967481091996, 0.1494513491505806],
    [0.7808177265864169, 0.0931254545836976, 0.0],
    [0.6794095682990244, 0.10938715880229764, 0.21908636251598204],
    [0.5627571346686047, 0.12349197626206584, 0.0],
    [0.4333953941292472, 0.13470921731147334, 0.26926671930999635],
    [0.2943928627014602, 0.14277593857706009, 0.0],
    [
        0.14887433898163122,
        0.14773910490133849,
        0.29552422471475287,
    ],
    [0.0, 0.1494455540029169, 0.0],
];

/// A part of one half of the interval. Its coordinate s runs from 0 at the limit to 1 where the halves meet.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub(crate) is_upper: bool,
    pub(crate) start: f64,
    pub(crate) width: f64,
}

impl Piece {
    pub(crate) const WHOLE: [Self; 2] = [
        Self {
            is_upper: false,
            start: 0.0,
            width: 1.0,
        },
        Self {
            is_upper: true,
            start: 0.0,
            width: 1.0,
        },
    ];

    pub(crate) fn halves(self) -> [Self; 2] {
        let width = 0.5 * self.width;
        [self.start, self.start + width].map(|start| Self {
            start,
            width,
            ..self
        })
    }

    /// Each node's share of the piece, its weight in the integral, and its weight in the estimate of the error.
    pub(crate) fn nodes() -> impl Iterator<Item = [f64; 3]> {
        let mirrored = NODES[..10]
            .iter()
            .map(|&[x, kronrod, gauss]| [-x, kronrod, gauss]);
        mirrored
            .chain(NODES)
            .map(|[x, kronrod, gauss]| [0.5 + 0.5 * x, 0.5 * kronrod, 0.5 * (kronrod - gauss)])
    }

    /// The point x at this share of the piece, and the length in x per share. The distance from a finite limit goes as s², which makes an
    /// inverse square root smooth. An infinite one is approached as 1/s².
    pub(crate) fn point<T: Real>(self, share: f64, [low, high]: [T; 2]) -> (T, T) {
        let (s, of) = (self.start + share * self.width, T::from_constant);
        let (limit, other, inwards) = if self.is_upper {
            (high, low, -1.0)
        } else {
            (low, high, 1.0)
        };
        // Beside a limit so large that 1 is lost in it, the halves meet further off.
        let reach = |limit: T| {
            of(limit
                .plain()
                .abs()
                .mul_add(T::epsilon().plain().cbrt(), 1.0))
        };
        let (origin, unit, offset, slope) = match (limit.is_finite(), other.is_finite()) {
            (true, true) => (limit, high * of(0.5) - low * of(0.5), s * s, 2.0 * s),
            (true, false) => (limit, reach(limit), s * s, 2.0 * s),
            (false, true) => (other, reach(other), -s.powi(-2), 2.0 * s.powi(-3)),
            (false, false) => (T::zero(), T::one(), 1.0 - s.powi(-2), 2.0 * s.powi(-3)),
        };
        (
            origin + unit * of(inwards * offset),
            unit * of(slope * self.width),
        )
    }
}

#[test]
fn both_rules_are_exact_to_their_degrees() {
    let sums = |degree| {
        Piece::nodes().fold([0.0; 2], |[sum, error], [x, weight, of_error]| {
            let height = f64::from(degree + 1) * (2.0 * x - 1.0).powi(degree);
            [sum + weight * height, error + of_error * height]
        })
    };
    assert!(
        (0..32)
            .step_by(2)
            .all(|degree| (sums(degree)[0] - 1.0).abs() < 1e-14)
    );
    assert!((0..20).all(|degree| sums(degree)[1].abs() < 1e-14) && sums(20)[1].abs() > 1e-6);
}
