// Evaluates and times one compiled Stan model; `peers.py` links this with each model.
//
//   driver DATA.json SECONDS < points
//
// Standard input holds one unconstrained point per line. The output is one JSON
// object: value and gradient at every point, and the timings at the first.
#include <stan/model/model_header.hpp>

#include <stan/io/json/json_data.hpp>
#include <stan/version.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#ifdef __GLIBC__
#include <malloc.h>
#endif

// Defined by the C++ that stanc generates.
stan::model::model_base& new_model(stan::io::var_context&, unsigned int, std::ostream*);

namespace {

using Model = stan::model::model_base;
using Clock = std::chrono::steady_clock;

// The call that Stan's sampler makes at each leapfrog step, less its message buffer.
template <bool Propto>
double gradient(const Model& model, const Eigen::VectorXd& theta, Eigen::VectorXd& grad) {
  using Vars = Eigen::Matrix<stan::math::var, Eigen::Dynamic, 1>;
  double logp;
  stan::math::gradient(
      [&](Vars& x) { return model.log_prob<Propto, true>(x, nullptr); }, theta, logp, grad);
  return logp;
}

// Nanoseconds per gradient in the fastest batch; a batch lasts 2 ms or more.
template <bool Propto>
double best_ns(const Model& model, const Eigen::VectorXd& theta, double seconds) {
  Eigen::VectorXd grad(theta.size());
  volatile double sink;
  auto batch = [&](long calls) {
    const auto start = Clock::now();
    for (long i = 0; i < calls; ++i) sink = gradient<Propto>(model, theta, grad);
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  long calls = 1;
  while (std::min(batch(calls), batch(calls)) < 2e-3) calls *= 2;
  double best = INFINITY;
  for (double spent = 0, batches = 0; spent < seconds || batches < 5; ++batches) {
    const double took = batch(calls);
    best = std::min(best, took);
    spent += took;
  }
  return 1e9 * best / calls;
}

// Non-finite numbers are spelled as Python's JSON reader expects.
void print(double x) {
  if (std::isfinite(x))
    std::printf("%.17g", x);
  else
    std::fputs(std::isnan(x) ? "NaN" : x > 0 ? "Infinity" : "-Infinity", stdout);
}

void print(const Eigen::VectorXd& v) {
  std::printf("[");
  for (Eigen::Index i = 0; i < v.size(); ++i) {
    if (i) std::printf(",");
    print(v[i]);
  }
  std::printf("]");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: driver DATA.json SECONDS < points");
#ifdef __GLIBC__
  // Keep large temporaries on the heap, so that Stan is not charged for page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
#endif
  std::ifstream file(argv[1]);
  stan::json::json_data data(file);
  const Model& model = new_model(data, 0, &std::cerr);
  const double seconds = std::stod(argv[2]);

  std::vector<Eigen::VectorXd> points;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream in(line);
    std::vector<double> x{std::istream_iterator<double>(in), {}};
    if (x.size() != model.num_params_r())
      throw std::runtime_error("the model has " + std::to_string(model.num_params_r())
                               + " parameters but a point has " + std::to_string(x.size()));
    points.push_back(Eigen::Map<Eigen::VectorXd>(x.data(), x.size()));
  }
  if (points.empty()) throw std::runtime_error("no points on standard input");

  std::printf("{\"version\":\"%s.%s.%s\",\"points\":[", stan::MAJOR_VERSION.c_str(),
              stan::MINOR_VERSION.c_str(), stan::PATCH_VERSION.c_str());
  Eigen::VectorXd grad;
  for (size_t i = 0; i < points.size(); ++i) {
    std::printf("%s{\"logp\":", i ? "," : "");
    print(gradient<false>(model, points[i], grad));
    std::printf(",\"grad\":");
    print(grad);
    gradient<true>(model, points[i], grad);
    std::printf(",\"grad_propto\":");
    print(grad);
    std::printf("}");
  }
  const double propto = best_ns<true>(model, points[0], seconds / 2);
  const double full = best_ns<false>(model, points[0], seconds / 2);
  std::printf("],\"ns\":{\"ns_propto\":%.1f,\"ns_full\":%.1f}}\n", propto, full);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
