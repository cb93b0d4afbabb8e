// Heat spreads over a square plate from one hot edge.
#include <cstdio>
#include <vector>

constexpr int kSize = 256;
using Plate = std::vector<float>;

void step(const Plate& now, Plate& next) {
  for (int x = 1; x < kSize - 1; ++x) {
    for (int y = 1; y < kSize - 1; ++y) {
      const int i = y * kSize + x;
      next[i] = 0.25f * (now[i - 1] + now[i + 1] + now[i - kSize] + now[i + kSize]);
    }
  }
}

int main() {
  Plate now(kSize * kSize, 20);
  for (int x = 0; x < kSize; ++x) now[x] = 100;
  Plate next = now;
  for (int steps = 0; steps < 1500; ++steps) {
    step(now, next);
    now.swap(next);
  }
  std::printf("%.4f degrees\n", now[10 * kSize + kSize / 2]);
}
