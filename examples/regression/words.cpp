// Counts the words of a made-up text.
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <vector>

using Words = std::vector<std::string>;

Words make_text() {
  std::minstd_rand random;
  Words text(100000);
  for (std::string& word : text) word = "a-rather-long-word-" + std::to_string(random() % 500);
  return text;
}

std::map<std::string, int> count(const Words& text) {
  std::map<std::string, int> counts;
  for (const std::string& word : text) ++counts[word];
  return counts;
}

int main() {
  const auto counts = count(make_text());
  std::printf("%zu words\n", counts.size());
}
