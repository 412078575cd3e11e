//! A loop over wide nodes. It takes a tile of elements through all its operations, so that they stay in the L1 cache.

use chainrules_core::engine::trace::Function;
use rustc_hash::FxHashMap;

use super::Guards;
use super::memory::{Layout, Place, STEP, room};
use crate::basic::Basic;
use crate::flow::{Flow, Id, Matrix, Op, Places, Shared};
use crate::kernels::Kernel;

/// The rows of a matrix that are stored together. A tile has whole panels.
pub(super) const PANEL: usize = 32;
const LONGEST_TILE: usize = 256;
/// A tile of a matrix has this many elements at most, since a derivative reads it again.
const MATRIX_TILE: usize = 3072;

/// Where an operation finds the current tile of a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Operand {
    pub(super) place: Place,
    /// All ones if the node is kept whole, so that the tile's start counts. Otherwise 0.
    pub(super) start_mask: usize,
    /// 0 for a scalar, which is stored once per lane. Otherwise all ones.
    pub(super) index_mask: usize,
}

impl Operand {
    fn whole(place: Place) -> Self {
        Self {
            place,
            start_mask: usize::MAX,
            index_mask: usize::MAX,
        }
    }
}

/// Places that follow each other, or for the step 0 are all one.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub(super) first: u32,
    pub(super) len: u16,
    pub(super) step: u16,
}

/// Places in a wide node.
pub(super) enum Indices {
    From(usize),
    /// Those of each tile.
    Segments(Vec<Vec<Segment>>),
    Each(Shared<[u32]>),
}

impl Indices {
    fn new(places: &Places, tile: usize) -> Self {
        /// Segments pay if they are this long on average.
        const LONG_SEGMENT: usize = 6;
        let Places::Each(all) = places else {
            return Self::From(places.at(0));
        };
        let segments = |mut rest: &[u32]| {
            let mut segments = Vec::new();
            while let [first, ..] = *rest {
                let step = u32::from(rest.get(1) != Some(&first));
                let len = rest
                    .iter()
                    .zip(0..)
                    .take_while(|&(&place, k)| place == first + k * step)
                    .count();
                segments.push(Segment {
                    first,
                    len: len as u16,
                    step: step as u16,
                });
                rest = &rest[len..];
            }
            segments
        };
        let tiles = Vec::from_iter(all.chunks(tile).map(segments));
        match LONG_SEGMENT * tiles.iter().map(Vec::len).sum::<usize>() <= all.len() {
            true => Self::Segments(tiles),
            false => Self::Each(all.clone()),
        }
    }
}

pub(super) enum Action {
    Basic(Basic),
    Kernel(Kernel),
    /// It has the function's operands, the distance between its results, and the number of its guard.
    Call(Function, Vec<Operand>, usize, u32),
    Guard([f64; 2], u32),
    /// These have the length of the node that the indices are into.
    Gather(Indices, usize),
    AddTo(Indices, usize),
    Sum,
    Dot,
    /// These have the matrix, panel by panel and then column by column, and the number of its columns.
    Product(Place, usize),
    TransposedProduct(Place, usize),
}

pub(super) struct Instruction {
    pub(super) action: Action,
    pub(super) operands: [Operand; 3],
    pub(super) result: Operand,
}

pub(super) struct Loop {
    pub(super) len: usize,
    pub(super) tile: usize,
    /// Each scalar operand, and where it is copied to every lane.
    pub(super) scalars: Vec<(Place, Place)>,
    pub(super) instructions: Vec<Instruction>,
}

/// The memory that all loops share.
#[derive(Default)]
pub(super) struct Scratch {
    tiles: Vec<Place>,
    registers: Vec<Place>,
    matrices: FxHashMap<Shared<Matrix>, Place>,
    /// The length of the `Scatter` of each `AddTo`.
    targets: Option<FxHashMap<Id, usize>>,
}

impl Scratch {
    fn matrix(&mut self, layout: &mut Layout, matrix: &Shared<Matrix>) -> Place {
        *self.matrices.entry(matrix.clone()).or_insert_with(|| {
            let Matrix {
                rows,
                columns,
                elements,
            } = &**matrix;
            layout.add_data((0..rows.next_multiple_of(PANEL) * columns).map(|i| {
                let (row, column) = (
                    i / (PANEL * columns) * PANEL + i % PANEL,
                    i / PANEL % columns,
                );
                elements.get(row * columns + column).copied().unwrap_or(0.0)
            }))
        })
    }

    fn target_len(&mut self, flow: &Flow, addition: Id) -> usize {
        let scatters = flow
            .nodes
            .iter()
            .filter(|node| matches!(node.op, Op::Scatter(_)));
        let all = || {
            scatters
                .flat_map(|node| node.operands.iter().map(|&addition| (addition, node.len)))
                .collect()
        };
        self.targets.get_or_insert_with(all)[&addition]
    }
}

impl Loop {
    pub(super) fn new(
        flow: &Flow,
        layout: &mut Layout,
        guards: &mut Guards,
        scratch: &mut Scratch,
        len: usize,
        body: &[Id],
    ) -> Self {
        let columns = body.iter().map(|&id| {
            if let Op::Product(matrix) = &flow[id].op {
                matrix.columns
            } else {
                0
            }
        });
        let tile = match MATRIX_TILE / columns.sum::<usize>().max(1) {
            // Short tiles would cost more than reading the matrix from the next cache.
            rows if rows < 2 * PANEL => LONGEST_TILE,
            rows => rows.min(LONGEST_TILE) / PANEL * PANEL,
        };
        let last_reader = FxHashMap::from_iter(
            body.iter()
                .flat_map(|&id| flow[id].operands.iter().map(move |&x| (x, id))),
        );
        let mut this = Self {
            len,
            tile,
            scalars: Vec::new(),
            instructions: Vec::new(),
        };
        let (mut known, mut free, mut tiles_taken) =
            (FxHashMap::<Id, Operand>::default(), Vec::new(), 0);

        for &id in body {
            let node = &flow[id];
            let operands = Vec::from_iter(node.operands.iter().map(|&x| {
                *known.entry(x).or_insert_with(|| {
                    if flow[x].len > 0 {
                        return Operand::whole(layout.of(x));
                    }
                    let place = nth(&mut scratch.registers, this.scalars.len(), || {
                        layout.allocate(0)
                    });
                    this.scalars.push((layout.of(x), place));
                    Operand {
                        place,
                        ..Operand::default()
                    }
                })
            }));
            let result = match layout.places[id.index()] {
                Some(place) => Operand::whole(place),
                None if matches!(node.op, Op::Guard(..)) => Operand::default(),
                None => {
                    let place = free.pop().unwrap_or_else(|| {
                        tiles_taken += 1;
                        nth(&mut scratch.tiles, tiles_taken - 1, || {
                            layout.allocate(LONGEST_TILE)
                        })
                    });
                    Operand {
                        place,
                        start_mask: 0,
                        index_mask: usize::MAX,
                    }
                }
            };
            // A result never takes the tile of its own operand.
            for x in &node.operands {
                if last_reader[x] == id && layout.places[x.index()].is_none() {
                    free.extend(known.remove(x).map(|operand| operand.place));
                }
            }
            if node.len > 0 {
                known.insert(id, result);
            }
            let action = match &node.op {
                Op::Basic(basic) => Action::Basic(*basic),
                Op::Kernel(kernel) => Action::Kernel(*kernel),
                Op::Call(function) => Action::Call(
                    function.clone(),
                    operands.clone(),
                    room(len),
                    guards.add(flow, id),
                ),
                Op::Guard(bounds, _) => {
                    Action::Guard(bounds.map(f64::from_bits), guards.add(flow, id))
                }
                Op::Gather(places) => {
                    Action::Gather(Indices::new(places, tile), flow[node.operands[0]].len)
                }
                Op::AddTo(places) => {
                    Action::AddTo(Indices::new(places, tile), scratch.target_len(flow, id))
                }
                Op::Dot if flow.as_constant(node.operands[1]) == Some(1.0) => Action::Sum,
                Op::Dot => Action::Dot,
                Op::Product(matrix) => {
                    Action::Product(scratch.matrix(layout, matrix), matrix.columns)
                }
                Op::TransposedProduct(matrix) => {
                    Action::TransposedProduct(scratch.matrix(layout, matrix), matrix.columns)
                }
                _ => unreachable!("no other operation runs in lanes"),
            };
            let operands = std::array::from_fn(|i| operands.get(i).copied().unwrap_or_default());
            this.instructions.push(Instruction {
                action,
                operands,
                result,
            });
        }
        const { assert!(PANEL.is_multiple_of(STEP)) };
        this
    }
}

/// The place at `index`, which is new if the list ends there.
fn nth(places: &mut Vec<Place>, index: usize, allocate: impl FnOnce() -> Place) -> Place {
    if index == places.len() {
        places.push(allocate());
    }
    places[index]
}
