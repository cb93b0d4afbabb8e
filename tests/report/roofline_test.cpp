#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <regex>

#include "report/html/figures.h"
#include "report/html/label_layout.h"
#include "report/views/roofline_plot.h"

namespace sonde::report {
namespace {

const std::vector<Roofs> kTwoByTwoRoofs{{{{"tensor", 8e14}, {"f32", 6e13}}, {{"L2", 8e12}, {"memory", 3e12}}}};

std::vector<Box> label_boxes(const Plot& plot) {
  Markup html;
  write_figure(html, plot);
  const std::string svg = html.take();
  const std::regex note(R"re(class="note" x="([\d.]+)" y="([\d.]+)">([^<]*)<)re");
  std::vector<Box> boxes;
  for (std::sregex_iterator match(svg.begin(), svg.end(), note), end; match != end; ++match) {
    // The glyphs of an 11-pixel fixed-width font are 0.6 em wide.
    const Spot base{std::stod((*match)[1]), std::stod((*match)[2])};
    boxes.push_back({base.x, base.y - 9, base.x + 6.6 * static_cast<double>((*match)[3].length()), base.y + 3});
  }
  return boxes;
}

TEST(Roofline, CrowdedLabelsAreAllDrawnAndNoneOverprints) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> spread(0, 1e-12 + 0.05 * seed);
    Curve kernels;
    for (int index = 0; index < 16; ++index) {
      kernels.dots.push_back({std::exp(spread(random)), Estimate::exact(2e12 * std::exp(spread(random))),
                              fmt::format("vectorized_elementwise_kernel_{}", index)});
    }
    const std::vector<Box> boxes = label_boxes(roofline_plot("rate", kTwoByTwoRoofs, kernels));
    ASSERT_EQ(boxes.size(), 16U + 4) << seed;
    for (std::size_t a = 0; a < boxes.size(); ++a) {
      EXPECT_LE(boxes[a].right, 1120);
      for (std::size_t b = 0; b < a; ++b) EXPECT_FALSE(boxes[a].overlaps(boxes[b])) << seed;
    }
  }
}

TEST(Roofline, SlopesEndAtTheHighestCeilingAndCeilingsStartAtTheSteepestSlope) {
  const Plot plot = roofline_plot("rate", kTwoByTwoRoofs, {});
  ASSERT_EQ(plot.curves.size(), 4U);
  EXPECT_DOUBLE_EQ(plot.curves[1].dots.back().x, 8e14 / 3e12);
  EXPECT_DOUBLE_EQ(plot.curves[3].dots.front().x, 6e13 / 8e12);
  EXPECT_TRUE(plot.wide);
}

}  // namespace
}  // namespace sonde::report
