data {
  int N;
  int P;
  int K;
  matrix[N, P] x;
  array[N] int y;
}
parameters {
  vector[P] beta;
  ordered[K - 1] cutpoints;
}
model {
  y ~ ordered_logistic_glm(x, beta, cutpoints);
}
