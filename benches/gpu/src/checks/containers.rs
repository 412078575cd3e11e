//! What goes in and comes out, and the errors.

use std::panic::{AssertUnwindSafe, catch_unwind};

use autodiff::arrays::{MatrixOf, Tensor3Of, VectorOf};
use autodiff::prelude::*;

/// The text of the panic of `f`.
pub fn panic_of<R>(f: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(f))
        .err()
        .expect("there is a panic");
    *payload.downcast().expect("the panic has a text")
}

/// A `VectorOfArray` goes as one dense array, and its cotangent comes back as members.
pub fn a_cotangent_returns_in_its_container(device: &Device) {
    let members = VectorOfArray::from(vec![array![1.0, 2.0], array![3.0, 4.0], array![5.0, 6.0]]);
    let weights = to_device(&array![1.0, 10.0], device).unwrap();
    let loss = |x: Var<VectorOfArray<Array1<f64>>>| {
        Ok::<_, Error>(to_device(x, device)?.powi(2).matmul(&weights).sum())
    };
    let want = VectorOfArray::from(vec![
        array![2.0, 40.0],
        array![6.0, 80.0],
        array![10.0, 120.0],
    ]);
    assert_eq!(
        try_value_and_gradient(loss, &members).unwrap(),
        (595.0, want)
    );

    let ragged = VectorOfArray::from(vec![array![1.0, 2.0], array![3.0]]);
    let error = to_device(&ragged, device).unwrap_err().to_string();
    assert!(error.contains("member 1"), "{error}");

    let x = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let reversed = x.slice(s![.., ..;-1]).reversed_axes();
    assert_eq!(to_device(&reversed, device).unwrap().to_host(), reversed);
}

/// Parameters on the device, here in a derived struct, are trained there.
pub fn a_gradient_stays_on_the_device(device: &Device) {
    #[derive(Differentiable)]
    struct Line {
        slopes: DeviceArray<f64, Ix1>,
        unused: DeviceArray<f64, Ix2>,
        intercept: f64,
    }
    let x = to_device(&array![[1.0, 2.0], [3.0, 4.0]], device).unwrap();
    let slopes = to_device(&array![1.0, -1.0], device).unwrap();
    let mut line = Line {
        slopes: slopes.clone(),
        unused: x.clone(),
        intercept: 3.0,
    };
    let step = gradient(
        |line| (x.matmul(line.slopes()) + line.intercept()).powi(2).sum(),
        &line,
    );
    assert_eq!(step.unused.to_host(), Array2::<f64>::zeros((2, 2)));
    line.add_tangent(&(step * -0.25));
    assert_eq!(
        (line.slopes.to_host(), line.intercept),
        (array![-3.0, -7.0], 1.0)
    );
    assert_eq!(
        slopes.to_host(),
        array![1.0, -1.0],
        "a clone was written to"
    );
}

/// The array types of other ranks are device arrays too.
pub fn ranks_stay_on_the_device(device: &Device) {
    type Vector = DeviceArray<f32, Ix1>;
    let cube: Tensor3Of<Vector> = to_device(&Array3::<f32>::ones((2, 3, 4)), device).unwrap();
    let matrix: MatrixOf<Vector> = cube.sum_axis(Axis(2));
    let vector: VectorOf<MatrixOf<Vector>> = matrix.sum_axis(Axis(1));
    assert_eq!(vector.to_host(), array![12.0, 12.0]);
}

/// Each mistake gets its cause, and the device works afterwards.
pub fn mistakes_are_named(device: &Device) {
    let zeros = |rows, columns| to_device(&Array2::<f64>::zeros((rows, columns)), device).unwrap();
    let (a, b, beyond) = (
        zeros(2, 3),
        zeros(4, 3),
        DeviceIndices::new(&[0, 2], device).unwrap(),
    );
    let sigma = to_device(&array![1.0, -2.0, 3.0], device).unwrap();
    for (message, words) in [
        (panic_of(|| &a + &b), "[2, 3] and [4, 3]"),
        (panic_of(|| a.matmul(&b)), "[2, 3] and [4, 3]"),
        (panic_of(|| a.select(Axis(0), &beyond)), "index 2"),
        (panic_of(|| a.slice(s![..3, ..])), "[2, 3]"),
        (panic_of(|| a.sum_axis(Axis(2))), "axis 2"),
        (
            panic_of(|| zeros(1 << 20, 1) * zeros(1, 1 << 20)),
            "out of memory: 8796093022208 bytes",
        ),
        (
            Normal::new(0.0, &sigma).unwrap_err().to_string(),
            "sigma must be positive and finite, but is -2.0",
        ),
    ] {
        assert!(message.contains(words), "`{message}` lacks `{words}`");
    }
    assert_eq!((&a + 1.0).sum(), 6.0);
}
