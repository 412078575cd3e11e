//! Reductions and runs at every length around the register widths, on every instruction set.

use chainrules_math::runs::encode;
use chainrules_math::slices::{all_within, dot, sum};
use chainrules_math::{InstructionSet, Kernel, Lanes, Simd, dispatch};

#[test]
fn reductions_match_closed_forms() {
    for set in InstructionSet::available() {
        set.run(|| {
            for n in 0..70_u16 {
                let x: Vec<f32> = (1..=n).map(f32::from).collect();
                let n = f64::from(n);
                assert_eq!(sum(&x), n * (n + 1.0) / 2.0);
                assert_eq!(dot(&x, &x), n * (n + 1.0) * (2.0 * n + 1.0) / 6.0);
                assert!(all_within(&x, 1.0, n));
                for i in 0..x.len() {
                    for outside in [f32::NAN, 0.5, 71.0] {
                        let mut x = x.clone();
                        x[i] = outside;
                        assert!(!all_within(&x, 1.0, n));
                    }
                }
            }
        });
    }
}

#[test]
fn a_run_can_end_anywhere() {
    for set in InstructionSet::available() {
        for (len, end) in (2..100).flat_map(|len| (1..len).map(move |end| (len, end))) {
            let indices = Vec::from_iter((0..len).map(|i| if i < end { 7 } else { 3 }));
            let mut runs = [(0, 0); 2];
            assert_eq!(set.run(|| encode(&mut runs, &indices)), Some(2));
            assert_eq!(runs, [(7, end), (3, len)]);
            assert_eq!(set.run(|| encode(&mut runs[..1], &indices)), None);
        }
    }
}

struct Width;

impl Kernel for Width {
    type Output = usize;

    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let ones = Lanes::splat(simd, 1.0);
        for count in 0..=Lanes::<S>::WIDTH {
            assert_eq!(ones.first(count).sum(), count as f64);
            assert_eq!(
                ones.first(count).equal(0.0).any(),
                count < Lanes::<S>::WIDTH
            );
        }
        Lanes::<S>::WIDTH
    }
}

#[test]
fn each_instruction_set_runs_at_its_width_and_the_best_is_the_default() {
    let mut widest = 0;
    for set in InstructionSet::available() {
        widest = set.run(|| dispatch(Width));
        let widths = [("portable", 1), ("neon", 2), ("avx2", 4), ("avx512", 8)];
        assert!(widths.contains(&(set.name(), widest)));
    }
    InstructionSet::available()[0].run(|| ());
    assert_eq!(dispatch(Width), widest);
}
