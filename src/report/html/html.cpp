#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/units.h"
#include "embedded/explorer_css.h"
#include "embedded/explorer_js.h"
#include "embedded/report_css.h"
#include "embedded/report_js.h"
#include "report/bytes.h"
#include "report/grids.h"
#include "report/html/figures.h"
#include "report/writers.h"

namespace sonde::report {
namespace {

// The policy makes the browser itself refuse any request to the network.
constexpr std::string_view kHtmlHead =
    R"(<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">)"
    R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; )"
    R"(style-src 'unsafe-inline'; script-src 'unsafe-inline'"><link rel="icon" href="data:,">)";

constexpr double kThinnestBarPart = 0.005;

std::string_view tone_class(Tone tone) {
  constexpr std::array<std::string_view, 5> kClasses{"", "strong", "faint", "good", "bad"};
  return kClasses.at(static_cast<std::size_t>(tone));
}

// A long name or path may break anywhere, or it would push the columns after it off the page. Plain words stay whole.
std::string_view layout_class(const Cell& cell, const Column& column) {
  constexpr std::size_t kLongestWord = 22;
  if (column.numeric) return "n";
  const auto is_long = [](std::string_view word) { return word.size() > kLongestWord; };
  return is_long(cell.text) && std::ranges::any_of(split(cell.text, ' '), is_long) ? "symbol" : "";
}

class HtmlPage {
 public:
  // Several pages share one file, so their ids carry the page's number.
  HtmlPage(Markup& html, std::size_t number) : html_(html), id_prefix_(fmt::format("p{}-", number)) {}

  void write(const Page& page) {
    html_.open("article").element("h1", {}, page.title);
    if (!page.summary.empty()) {
      html_.open("div", {{"class", "summary"}});
      for (const std::string& sentence : page.summary) html_.element("p", {}, sentence);
      html_.close();
    }
    for (const Section& section : page.sections) write(section);
    html_.close();
  }

 private:
  void write(const Section& section) {
    if (section.blocks.empty()) return;
    html_.trusted("\n").open(section.detail ? "details" : "section",
                             {{"id", section.id.empty() ? "" : id_prefix_ + section.id}});
    if (!section.title.empty()) html_.element(section.detail ? "summary" : "h2", {}, section.title);
    for (const Block& block : section.blocks) std::visit([this](const auto& content) { this->write(content); }, block);
    html_.close();
  }

  void write(const Plot& plot) { write_figure(html_, plot); }
  void write(const HeatMap& map) { write_figure(html_, map); }
  void write(const Timeline& timeline) { write_figure(html_, timeline); }
  void write(const FlameGraph& graph) { write_figure(html_, graph); }
  void write(const Paragraph& paragraph) {
    html_.open("p", {{"class", tone_class(paragraph.tone)}});
    std::string_view rest = paragraph.text;
    // What stands between backticks is code.
    for (std::size_t open = rest.find('`'); open != std::string_view::npos; open = rest.find('`')) {
      const std::size_t close = rest.find('`', open + 1);
      if (close == std::string_view::npos) break;
      html_.text(rest.substr(0, open)).element("code", {}, rest.substr(open + 1, close - open - 1));
      rest.remove_prefix(close + 1);
    }
    html_.text(rest).close();
  }

  void write(const ProfileExplorer& explorer) {
    html_.open("div", {{"class", "explorer"}, {"aria-busy", "true"}});
    html_.element("noscript", {}, "The timeline, the flame graph and the source need JavaScript.");
    html_.open("script", {{"type", "application/gzip"}}).trusted(base64(explorer.packed)).close().close();
    if (!explorer.notes.empty()) html_.element("p", {{"class", "faint"}}, join(explorer.notes, " "));
  }

  void write(const Verbatim& verbatim) {
    html_.open("pre");
    for (const std::string& line : verbatim_lines(verbatim)) html_.text(line).trusted("\n");
    html_.close();
  }

  void write(const Table& table) {
    const bool is_tree = std::ranges::any_of(table.rows, [](const Row& row) { return row.depth > 0; });
    std::vector<std::size_t> filled;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const auto fills = [&](const Row& row) {
        return i < row.cells.size() && !(row.cells[i].text.empty() && row.cells[i].bar.empty());
      };
      if (std::ranges::any_of(table.rows, fills)) filled.push_back(i);
    }
    html_.open("div", {{"class", "scroll"}}).open("table", {{"class", is_tree ? "data tree" : "data"}});
    html_.open("thead").open("tr");
    for (const std::size_t i : filled) {
      html_.element("th", {{"class", table.columns[i].numeric ? "n" : ""}}, table.columns[i].title);
    }
    html_.close().close().open("tbody");
    for (const Row& row : table.rows) {
      html_.trusted("\n").open("tr", {{"data-depth", is_tree ? std::to_string(row.depth) : ""}});
      for (const std::size_t i : filled) write(i < row.cells.size() ? row.cells[i] : Cell{}, table.columns[i], table);
      html_.close();
    }
    html_.close().close().close();
    if (!table.bar_legend.empty()) write_legend(html_, table.bar_legend);
  }

  void write(const Cell& cell, const Column& column, const Table& table) {
    const std::string style = fmt::format("{} {}", layout_class(cell, column), tone_class(cell.tone));
    html_.open("td", {{"class", trim(style)},
                      {"title", cell.hint},
                      {"data-v", cell.value ? fmt::format("{:.7g}", *cell.value) : ""}});
    if (cell.link.empty()) {
      html_.text(cell.text);
    } else {
      html_.element("a", {{"href", "#" + id_prefix_ + cell.link}}, cell.text);
    }
    if (!cell.bar.empty()) write_bar(cell.bar, table.bar_legend);
    html_.close();
  }

  void write_bar(const std::vector<double>& shares, const std::vector<std::string>& names) {
    html_.open("span", {{"class", "bar"}});
    for (std::size_t series = 0; series < shares.size(); ++series) {
      if (!(shares[series] >= kThinnestBarPart)) continue;
      const std::string share = format_percent(std::min(shares[series], 1.0));
      html_.element("i", {{"class", series_class(series)},
                          {"style", "width:" + share},
                          {"title", series < names.size() ? names[series] + " " + share : share}});
    }
    html_.close();
  }

  Markup& html_;
  std::string id_prefix_;
};

bool has_explorer(const Page& page) {
  return std::ranges::any_of(page.sections, [](const Section& section) {
    return std::ranges::any_of(section.blocks,
                               [](const Block& block) { return holds_alternative<ProfileExplorer>(block); });
  });
}

}  // namespace

std::string to_html(const std::vector<Page>& pages) {
  Markup html;
  html.trusted("<!DOCTYPE html>\n").open("html", {{"lang", "en"}}).open("head").trusted(kHtmlHead);
  html.element("title", {}, pages.size() == 1 ? pages.front().title : "sonde report");
  const bool explores = std::ranges::any_of(pages, has_explorer);
  html.open("style").trusted(embedded::report_css());
  if (explores) html.trusted(embedded::explorer_css());
  html.close().close().open("body");
  for (std::size_t number = 0; number < pages.size(); ++number) HtmlPage(html, number).write(pages[number]);
  html.open("script").trusted(embedded::report_js()).close();
  if (explores) html.open("script", {{"type", "module"}}).trusted(embedded::explorer_js()).close();
  html.close().close().trusted("\n");
  return html.take();
}

}  // namespace sonde::report
