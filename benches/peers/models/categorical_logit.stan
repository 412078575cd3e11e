data {
  int N;
  int P;
  int K;
  matrix[N, P] x;
  array[N] int y;
}
parameters {
  vector[K] alpha;
  matrix[P, K] beta;
}
model {
  y ~ categorical_logit_glm(x, alpha, beta);
}
