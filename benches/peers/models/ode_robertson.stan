functions {
  vector rate(real t, vector u, vector p) {
    real a = p[1] * u[1];
    real b = p[2] * u[2] * u[3];
    real c = p[3] * square(u[2]);
    return [b - a, a - b - c, c]';
  }
}
data {
  int T;
  array[T] real times;
  array[T] vector[3] y;
  vector[3] first;
  real rtol;
  real atol;
}
parameters {
  vector[3] theta;
}
model {
  array[T] vector[3] u = ode_bdf_tol(rate, first, 0, times, rtol, atol, 100000, exp(theta));
  for (i in 1:T) y[i] ~ normal(log(u[i]), 0.25);
}
