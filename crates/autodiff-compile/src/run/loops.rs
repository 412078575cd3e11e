//! A loop over wide nodes. It takes a tile of elements through all its operations, so that they stay in the L1 cache.

use std::ops::Range;

use chainrules_core::engine::trace::Function;
use chainrules_math::InstructionSet;
use rustc_hash::FxHashMap;

use super::Guards;
use super::chain::{Code, Link};
use super::memory::{Layout, Memory, Place, STEP, room};
use super::order::order;
use crate::flow::{Flow, Id, Matrix, Op, Places, Shared};
use crate::kernels::Kernel;

/// The rows of a matrix that are stored together. A tile has whole panels.
pub(super) const PANEL: usize = 32;
const LONGEST_TILE: usize = 256;
/// A tile of a matrix has this many elements at most, since a derivative reads it again.
const MATRIX_TILE: usize = 3072;

/// How much of a node is in memory.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Reach {
    /// A step of equal numbers.
    #[default]
    Scalar,
    Tile,
    Whole,
    /// All of it, among the data.
    Data,
}

impl Reach {
    /// For each reach, where the element `index` of the tile from `start` is at the offset 0.
    #[inline(always)]
    pub(super) fn origins(memory: Memory, start: usize, index: usize) -> [*mut f64; 4] {
        let Memory { workspace, data } = memory;
        [
            workspace,
            workspace.wrapping_add(index),
            workspace.wrapping_add(start + index),
            data.cast_mut().wrapping_add(start + index),
        ]
    }
}

/// Where an operation finds a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Operand {
    pub(super) reach: Reach,
    pub(super) offset: usize,
}

impl Operand {
    fn whole(Place { is_data, offset }: Place) -> Self {
        Self {
            reach: if is_data { Reach::Data } else { Reach::Whole },
            offset,
        }
    }

    /// That of the first element of the tile from `start`.
    #[inline(always)]
    pub(super) fn place(self, start: usize) -> Place {
        let is_whole = matches!(self.reach, Reach::Whole | Reach::Data);
        Place {
            is_data: self.reach == Reach::Data,
            offset: self.offset + if is_whole { start } else { 0 },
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

/// Segments pay if they are this long on average.
pub(super) const LONG_SEGMENT: usize = 6;

/// Places in a wide node.
pub(super) enum Indices {
    From(usize),
    /// Those of each tile.
    Segments(Vec<Vec<Segment>>),
    /// One short run again and again, as when a vector is stretched over the rows of a matrix.
    Cycle(Range<usize>),
    Each(Shared<[u32]>),
}

impl Indices {
    fn new(places: &Places, tile: usize) -> Self {
        let Places::Each(all) = places else {
            return Self::From(places.at(0));
        };
        let first = all.first().map_or(0, |&first| first as usize);
        let mut runs = (2..=LONG_SEGMENT).map(|len| first..first + len);
        if let Some(run) = runs.find(|run| {
            all.len() > run.len()
                && all
                    .iter()
                    .zip(run.clone().cycle())
                    .all(|(&place, i)| place as usize == i)
        }) {
            return Self::Cycle(run);
        }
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
    Chain(Vec<Link>),
    Kernel(Kernel),
    /// It has the function's operands, the distance between its results, and the number of its guard.
    Call(Function, Vec<Operand>, usize, u32),

    /// These have the length of the node that the indices are into.
    Gather(Indices, usize),
    AddTo(Indices, usize),
    SumOfLn1p,
    /// These have the matrix, panel by panel and then column by column, and the number of its columns.
    Product(Place, usize),
    TransposedProduct(Place, usize),
}

pub(super) struct Instruction {
    pub(super) action: Action,
    pub(super) operand: Operand,
    pub(super) result: Operand,
}

pub(super) struct Loop {
    pub(super) len: usize,
    pub(super) tile: usize,
    /// What it runs on in place of the best instruction set.
    pub(super) narrower: Option<InstructionSet>,
    /// Each scalar operand, and where it is copied to every lane.
    pub(super) scalars: Vec<(Place, Place)>,
    /// Each result of a chain's sum, and where it runs in lanes.
    pub(super) sums: Vec<(Place, Place)>,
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
            let (rows, columns, elements) = (matrix.rows, matrix.columns, &matrix.elements);
            layout.add_data((0..rows.next_multiple_of(PANEL) * columns).map(|i| {
                let row = i / (PANEL * columns) * PANEL + i % PANEL;
                let column = i / PANEL % columns;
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
        let columns = body.iter().map(|&id| match &flow[id].op {
            Op::Product(matrix) => matrix.columns,
            _ => 0,
        });
        let tile = match MATRIX_TILE / columns.sum::<usize>().max(1) {
            // Short tiles would cost more than reading the matrix from the next cache.
            rows if rows < STEP => LONGEST_TILE,
            rows => rows.min(LONGEST_TILE) / STEP * STEP,
        };
        let works = order(flow, layout, body);
        let mut last_reader = FxHashMap::default();
        for (position, work) in works.iter().enumerate() {
            last_reader.extend(work.reads.iter().map(|&x| (x, position)));
        }
        let mut this = Self {
            len,
            tile,
            narrower: None,
            scalars: Vec::new(),
            sums: Vec::new(),
            instructions: Vec::new(),
        };
        let (mut known, mut free, mut tiles_taken) =
            (FxHashMap::<Id, Operand>::default(), Vec::new(), 0);

        for (position, work) in works.iter().enumerate() {
            let (code, id, reads) = (work.code, work.node, &work.reads);
            let mut register = |layout: &mut Layout, scalar: Id, is_sum: bool| {
                let taken = this.scalars.len() + this.sums.len();
                let place = nth(&mut scratch.registers, taken, || layout.allocate(0));
                match is_sum {
                    true => this.sums.push((layout.of(scalar), place)),
                    false => this.scalars.push((layout.of(scalar), place)),
                }
                Operand {
                    reach: Reach::Scalar,
                    offset: place.offset,
                }
            };
            let mut operands = Vec::from_iter(reads.iter().map(|&x| {
                *known.entry(x).or_insert_with(|| match flow[x].len {
                    0 => register(layout, x, false),
                    _ => Operand::whole(layout.of(x)),
                })
            }));
            let result = match (code, layout.places[id.index()]) {
                (Some(Code::Sum), _) => Some(register(layout, id, true)),
                (None | Some(Code::Store), Some(place)) => Some(Operand::whole(place)),
                (None | Some(Code::Store), None) => {
                    let offset = free.pop().unwrap_or_else(|| {
                        tiles_taken += 1;
                        let allocate = || layout.allocate(LONGEST_TILE);
                        nth(&mut scratch.tiles, tiles_taken - 1, allocate).offset
                    });
                    Some(*known.entry(id).or_insert(Operand {
                        reach: Reach::Tile,
                        offset,
                    }))
                }
                _ => None,
            };
            // A result never takes the tile of its own operand.
            for x in reads.iter().filter(|x| last_reader[x] == position) {
                let tile = known.remove(x).filter(|x| x.reach == Reach::Tile);
                free.extend(tile.map(|x| x.offset));
            }

            let Some(code) = code else {
                let action = match &flow[id].op {
                    Op::Kernel(kernel) => Action::Kernel(*kernel),
                    Op::Call(function) => Action::Call(
                        function.clone(),
                        operands.clone(),
                        room(len),
                        guards.add(flow, id),
                    ),
                    Op::Gather(places) => {
                        Action::Gather(Indices::new(places, tile), flow[reads[0]].len)
                    }
                    Op::AddTo(places) => {
                        Action::AddTo(Indices::new(places, tile), scratch.target_len(flow, id))
                    }
                    Op::SumOfLn1p => Action::SumOfLn1p,
                    Op::Product(matrix) => {
                        Action::Product(scratch.matrix(layout, matrix), matrix.columns)
                    }
                    Op::TransposedProduct(matrix) => {
                        Action::TransposedProduct(scratch.matrix(layout, matrix), matrix.columns)
                    }
                    _ => unreachable!("no other operation runs in lanes"),
                };
                this.instructions.push(Instruction {
                    action,
                    operand: operands[0],
                    result: result.unwrap_or_default(),
                });
                continue;
            };
            operands.extend(result);
            let (bounds, guard) = match flow[id].op {
                Op::Guard(bounds, _) if code == Code::Guard => {
                    (bounds.map(f64::from_bits), guards.add(flow, id))
                }
                _ => Default::default(),
            };
            let operands = std::array::from_fn(|i| operands.get(i).copied().unwrap_or_default());
            this.add_link(Link {
                code,
                operands,
                bounds,
                guard,
            });
        }
        const { assert!(STEP.is_multiple_of(PANEL)) };
        this
    }

    fn add_link(&mut self, link: Link) {
        match self.instructions.last_mut().map(|last| &mut last.action) {
            Some(Action::Chain(links)) => links.push(link),
            _ => self.instructions.push(Instruction {
                action: Action::Chain(vec![link]),
                operand: Operand::default(),
                result: Operand::default(),
            }),
        }
    }
}

/// The place at `index`, which is new if the list ends there.
fn nth(places: &mut Vec<Place>, index: usize, allocate: impl FnOnce() -> Place) -> Place {
    if index == places.len() {
        places.push(allocate());
    }
    places[index]
}
