functions {
  vector rate(real t, vector u, vector p) {
    return [(p[1] - p[2] * u[2]) * u[1], (p[4] * u[1] - p[3]) * u[2]]';
  }
}
data {
  int T;
  array[T] real times;
  array[T] vector[2] y;
  real rtol;
  real atol;
}
parameters {
  vector[6] theta;
}
model {
  array[T] vector[2] u = ode_rk45_tol(rate, exp(theta[1:2]), 0, times, rtol, atol, 100000, exp(theta[3:6]));
  for (i in 1:T) y[i] ~ normal(log(u[i]), 0.25);
}
