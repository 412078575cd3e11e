//! Code that is generic over the traits of num-traits, ndarray and nalgebra.

use std::fmt::LowerExp;

use autodiff::chainrules::to_scalars;
use autodiff::nalgebra::{
    ComplexField, DMatrix, Matrix2x3, Quaternion, RealField, Rotation3, UnitQuaternion, Vector3,
    convert,
};
use autodiff::ndarray::ScalarOperand;
use num_traits::{Bounded, Inv, MulAdd, NumRef, Pow, Signed};

use super::*;

#[test]
fn the_traits_of_num_traits_have_derivatives() {
    fn f<T>(x: T) -> T
    where
        T: Copy
            + Signed
            + Bounded
            + PartialOrd
            + LowerExp
            + NumRef
            + Inv<Output = T>
            + MulAdd<Output = T>,
        T: Pow<i32, Output = T> + Pow<f64, Output = T> + Pow<T, Output = T>,
    {
        assert!(x.is_negative() && x > T::min_value() && format!("{x:.1e}") == "-2.0e0");
        let (size, by_reference) = (x.abs(), &x);
        size.pow(size).mul_add(x.pow(2), size.pow(3.0)) + x.inv() * by_reference / size
    }
    let want = -(4.0 * (2.0_f64.ln() + 1.0) * 4.0 + 16.0 + 12.0 - 0.25);
    assert_near(
        &[gradient(f, &-2.0), derivative(f, -2.0)],
        &[want; 2],
        1e-14,
    );

    fn scaled<T: ScalarOperand + Float>(x: T) -> T {
        (array![x, x] * x).sum()
    }
    assert_eq!(derivative(scaled, 3.0), 12.0);
}

#[test]
fn a_rotation_has_the_slopes_of_its_values() {
    fn turned<T: RealField + Copy>(w: Vector3<T>) -> Vector3<T> {
        let point: Vector3<T> = convert(Vector3::new(1.0, -2.0, 0.5));
        Rotation3::new(w) * point
            + UnitQuaternion::from_euler_angles(w.x, w.y, w.z).inverse() * point
    }
    let w = Vector3::new(0.3, -0.2, 1.1);
    let differences = Array2::from_shape_fn((3, 3), |(i, j)| {
        (turned(w + Vector3::ith(j, 1e-6)) - turned(w - Vector3::ith(j, 1e-6)))[i] / 2e-6
    });
    assert_near(&jacobian_forward(turned, &w), &differences, 1e-8);
    assert_near(
        &[derivative(|x| derivative(ComplexField::sinc, x), 0.0)],
        &[-1.0 / 3.0],
        1e-15,
    );
}

#[test]
fn a_pose_is_fitted_from_no_rotation() -> Result<(), Error> {
    let (truth, points) = (
        Rotation3::new(Vector3::new(0.3, -0.2, 0.5)),
        [Vector3::x(), Vector3::y(), Vector3::new(1.0, 2.0, 3.0)],
    );
    fn rotation<T: RealField>(v: Vector3<T>) -> UnitQuaternion<T> {
        UnitQuaternion::new_normalize(Quaternion::from_parts(T::one(), v))
    }
    let residuals = |v| Ok(points.map(|point| rotation(v) * point.cast() - (truth * point).cast()));
    let fit = LeastSquares::new().fit_forward(residuals, &Vector3::<f64>::zeros())?;
    assert_near(
        rotation(fit.point).to_rotation_matrix().matrix(),
        truth.matrix(),
        1e-12,
    );
    Ok(())
}

#[test]
fn matrices_are_points_whose_order_is_by_rows() {
    let a = Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0);
    assert_eq!(
        jacobian_forward(|a| a[(0, 1)] * a[(1, 0)], &a),
        array![[0.0, 4.0, 0.0, 2.0, 0.0, 0.0]]
    );
    assert_eq!(
        autodiff::arrays::unflatten(&a, &array![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        a
    );
    let square = DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 3.0, 4.0]);
    let slopes = gradient(|a| (to_scalars(a) * to_scalars(a))[(0, 1)], &square);
    assert_eq!(slopes, DMatrix::from_row_slice(2, 2, &[2.0, 5.0, 0.0, 2.0]));
}
