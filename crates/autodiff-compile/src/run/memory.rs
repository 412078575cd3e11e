//! Where a program keeps its numbers.

use crate::flow::{Flow, Id, Op, Places};
use crate::schedule::{Kind, Schedule};

/// The most elements that a kernel takes at once. Every run of numbers has room for that many past its end.
pub(super) const STEP: usize = 64;

/// A register that straddles two cache lines costs double.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Line([f64; 8]);

/// Numbers that start on a cache line.
#[derive(Clone, Default)]
pub(super) struct Aligned(Vec<Line>);

impl Aligned {
    pub(super) fn len(&self) -> usize {
        8 * self.0.len()
    }

    /// Adds room for `len` zeros and their overrun, and returns its offset.
    pub(super) fn grow(&mut self, len: usize) -> usize {
        let offset = self.len();
        self.0.resize((offset + room(len)) / 8, Line::default());
        offset
    }

    pub(super) fn set(&mut self, offset: usize, value: f64) {
        self.0[offset / 8].0[offset % 8] = value;
    }

    pub(super) fn as_ptr(&self) -> *const f64 {
        self.0.as_ptr().cast()
    }

    pub(super) fn as_mut_ptr(&mut self) -> *mut f64 {
        self.0.as_mut_ptr().cast()
    }
}

pub(super) fn room(len: usize) -> usize {
    len.next_multiple_of(8) + STEP
}

/// An offset into the workspace of a run, or into the data that all runs share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Place {
    pub(super) is_data: bool,
    pub(super) offset: usize,
}

impl Place {
    pub(super) fn plus(self, count: usize) -> Self {
        Self {
            offset: self.offset + count,
            ..self
        }
    }
}

/// The starts of both kinds of memory, during one run.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub(super) workspace: *mut f64,
    pub(super) data: *const f64,
}

#[allow(unsafe_code)]
impl Memory {
    #[inline(always)]
    pub(super) fn at(self, Place { is_data, offset }: Place) -> *mut f64 {
        if is_data {
            self.data.cast_mut()
        } else {
            self.workspace
        }
        .wrapping_add(offset)
    }

    /// # Safety
    /// The layout gave `place` room for `len` numbers, and nothing writes them while the slice lives.
    #[inline(always)]
    pub(super) unsafe fn read<'a>(self, place: Place, len: usize) -> &'a [f64] {
        // SAFETY: The caller's.
        unsafe { std::slice::from_raw_parts(self.at(place), len) }
    }

    /// # Safety
    /// The layout gave `place` room for `len` numbers in the workspace, and nothing else uses them while the slice lives.
    #[inline(always)]
    pub(super) unsafe fn write<'a>(self, place: Place, len: usize) -> &'a mut [f64] {
        // SAFETY: The caller's.
        unsafe { std::slice::from_raw_parts_mut(self.at(place), len) }
    }
}

/// The place of each node that is kept. No two overlap, but for a part of a node, or a scalar in its `Pack`.
pub(super) struct Layout {
    pub(super) places: Vec<Option<Place>>,
    /// The size of the workspace, and the constants in it.
    pub(super) size: usize,
    pub(super) constants: Vec<(usize, f64)>,
    pub(super) data: Aligned,
}

/// What a workspace holds before the first run.
pub(super) struct Image {
    size: usize,
    constants: Vec<(usize, f64)>,
    pub(super) data: Aligned,
}

impl Image {
    pub(super) fn workspace(&self) -> Aligned {
        let mut workspace = Aligned::default();
        workspace.grow(self.size);
        self.constants
            .iter()
            .for_each(|&(offset, value)| workspace.set(offset, value));
        workspace
    }
}

impl Layout {
    pub(super) fn new(flow: &Flow, Schedule { kinds, is_kept, .. }: &Schedule) -> Self {
        let mut layout = Self {
            places: vec![None; kinds.len()],
            size: 0,
            constants: Vec::new(),
            data: Aligned::default(),
        };
        let used = || flow.ids().filter(|id| kinds[id.index()] != Kind::Unused);
        // A scalar is computed straight into the first pack that has it.
        for id in used().filter(|&id| flow[id].op == Op::Pack) {
            let pack = layout.allocate(flow[id].len);
            layout.places[id.index()] = Some(pack);
            for (index, &x) in flow[id].operands.iter().enumerate() {
                match flow[x].op {
                    Op::Basic(_) | Op::Kernel(_) | Op::Dot => {
                        _ = layout.places[x.index()].get_or_insert(pack.plus(index))
                    }
                    Op::Constant(bits) => layout
                        .constants
                        .push((pack.offset + index, f64::from_bits(bits))),
                    _ => {}
                }
            }
        }
        for id in used() {
            let (node, is_carried) = (&flow[id], kinds[id.index()] == Kind::Carried);
            let len = if is_carried { 0 } else { node.len };
            let of_operand = || layout.of(node.operands[0]);
            let stride = if len == 0 { 1 } else { room(len) };
            let place = match &node.op {
                _ if layout.places[id.index()].is_some() => continue,
                Op::Element(index) | Op::Gather(Places::From(index)) => of_operand().plus(*index),
                Op::Result(k) => of_operand().plus(k * stride),
                Op::Call(function) if len == 0 => layout.scalars(function.results),
                Op::Call(function) => layout.allocate(function.results * stride),
                Op::Constant(bits) => {
                    layout.constants.push((layout.size, f64::from_bits(*bits)));
                    layout.scalars(1)
                }
                Op::Data(values) => layout.add_data(values.iter().copied()),
                Op::Scatter(_) => {
                    let place = layout.allocate(len);
                    node.operands
                        .iter()
                        .for_each(|addition| layout.places[addition.index()] = Some(place));
                    place
                }
                Op::AddTo(_) | Op::Guard(..) => continue,
                Op::Input(_) | Op::Rule(_) | Op::Pullback | Op::Scan { .. } => layout.allocate(len),
                _ if is_carried || !is_kept[id.index()] => continue,
                _ if len == 0 => layout.scalars(1),
                _ => layout.allocate(len),
            };
            layout.places[id.index()] = Some(place);
        }
        layout
    }

    pub(super) fn of(&self, id: Id) -> Place {
        self.places[id.index()].expect("a node that is read from memory is kept")
    }

    fn scalars(&mut self, count: usize) -> Place {
        self.size += count;
        Place {
            is_data: false,
            offset: self.size - count,
        }
    }

    pub(super) fn allocate(&mut self, len: usize) -> Place {
        self.size = self.size.next_multiple_of(8);
        self.scalars(room(len))
    }

    pub(super) fn add_data(&mut self, values: impl ExactSizeIterator<Item = f64>) -> Place {
        let offset = self.data.grow(values.len());
        values
            .enumerate()
            .for_each(|(index, value)| self.data.set(offset + index, value));
        Place {
            is_data: true,
            offset,
        }
    }

    pub(super) fn into_image(mut self) -> Image {
        self.data.0.shrink_to_fit();
        Image {
            size: self.size,
            constants: self.constants,
            data: self.data,
        }
    }
}
