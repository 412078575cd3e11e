functions {
  vector rate(real t, vector u, vector p) {
    real bound = p[7] * u[6] * u[8];
    real released = (p[2] + p[8] + p[9]) * u[7];
    return [-p[1] * u[1] + p[2] * u[2] + p[6] * u[3] + p[10],
            p[1] * u[1] - (p[2] + p[3]) * u[2],
            -(p[1] + p[6]) * u[3] + p[2] * u[4] + p[5] * u[5],
            p[3] * u[2] + p[1] * u[3] - (p[2] + p[4]) * u[4],
            -(p[1] + p[5]) * u[5] + p[2] * (u[6] + u[7]),
            -bound + p[4] * u[4] + p[1] * u[5] - p[2] * u[6] + p[8] * u[7],
            bound - released,
            released - bound]';
  }
}
data {
  int T;
  array[T] real times;
  array[T] vector[8] y;
  vector[8] first;
  real rtol;
  real atol;
}
parameters {
  vector[10] theta;
}
model {
  array[T] vector[8] u = ode_bdf_tol(rate, first, 0, times, rtol, atol, 100000, exp(theta));
  for (i in 1:T) y[i] ~ normal(log(u[i]), 0.25);
}
