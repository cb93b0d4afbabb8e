#include "model/catalogue/card_name.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "core/text.h"
#include "core/word_list.h"

namespace sonde::model {
namespace {

constexpr std::string_view kNvidiaWords = "nvidia geforce gtx rtx tesla quadro titan";
constexpr std::string_view kAmdWords = "amd ati radeon rx instinct";
constexpr std::string_view kIntelWords = "intel arc";
constexpr std::string_view kSeriesWords = "gtx rtx gt gts gs rx hd uhd fx mx r5 r7 r9";
constexpr std::string_view kSuffixWords = "ti super xt xtx gre";
constexpr std::string_view kBoardWords = "sxm pcie nvl";
constexpr std::string_view kLaptopWords = "laptop notebook mobile mobility embedded";
constexpr std::string_view kOtherCardWords =
    "gb gib mb mib oc ada pro graphics gpu corporation blackwell measured hbm gddr";

bool is_brand(std::string_view word) {
  return is_one_of(word, kNvidiaWords) || is_one_of(word, kAmdWords) || is_one_of(word, kIntelWords);
}

bool is_card_word(std::string_view word) {
  return is_brand(word) || is_one_of(word, kSeriesWords) || is_one_of(word, kSuffixWords) ||
         is_one_of(word, kBoardWords) || is_one_of(word, kOtherCardWords) || word == "laptop" || word == "mobile";
}

bool is_numeral(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return c >= 'a' && c <= 'z'; }

// A run of letters, a number, a slash or an ellipsis.
struct Atom {
  std::string text;
  bool is_glued = false;  // to the one before

  bool is_number() const { return !text.empty() && is_numeral(text[0]); }
  bool is_word() const { return !text.empty() && is_letter(text[0]); }
};

std::string without_trimmings(std::string_view typed) {
  std::string text = lowercase(typed);
  text.resize(std::min(text.find("uuid"), text.size()));
  constexpr std::pair<std::string_view, std::string_view> kRewrites[] = {
      {"(r)", " "},           {"(...", " "},           {"(rev ", " rev"},  {"(tm)", " "},
      {"/pcie/sse2", " "},    {"/pci/sse2", " "},      {"max-q", "maxq"},  {"max q", "maxq"},
      {"pci-e ", "pcie "},    {"pci express", "pcie"}, {"\u2026", "..."},  {"rtx titan", "titan rtx"},
      {"gd5", "gb gddr5"},    {"gd6", "gb gddr6"},     {"d6x", " gddr6x"}, {"\u0413\u0411", "gb"},
      {"\u0413\u0431", "gb"}, {"\u0433\u0431", "gb"}};
  text += ' ';
  // A Grace Hopper is named after its CPU's memory, and Intel's Max series by words that a laptop's Max-Q has too.
  constexpr auto kModelRewrites =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"gh200 480gb", "gh200"},
                                                                    {"gh200 120gb", "gh200"},
                                                                    {"data center", " "},
                                                                    {"gpu max 1", "intel 1"},
                                                                    {"intel max 1", "intel 1"}});
  for (const auto& [from, to] : kModelRewrites) {
    if (const std::size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
  }
  for (const auto& [from, to] : kRewrites) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos;) text.replace(at, from.size(), to);
  }
  return text;
}

// "geforcegtx" and "tisuper" are two words each, and "rtxa" ends in the letter of a model.
std::vector<std::string_view> words_within(std::string_view letters) {
  std::vector<std::string_view> words;
  for (std::string_view rest = letters; !rest.empty(); rest.remove_prefix(words.back().size())) {
    std::size_t length = std::min<std::size_t>(rest.size(), 11);
    while (length > 0 && !is_card_word(rest.substr(0, length))) --length;
    if (length == 0 && rest.size() > 1 && rest != "mi") return {letters};
    words.push_back(length == 0 ? rest : rest.substr(0, length));
  }
  return words;
}

std::vector<Atom> atoms_of(std::string_view text) {
  std::vector<Atom> atoms;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end++) {
    const bool is_glued = at > 0 && (is_letter(text[at - 1]) || is_numeral(text[at - 1]));
    const auto has_numeral_at = [&](std::size_t i) { return i < text.size() && is_numeral(text[i]); };
    if (is_numeral(text[at])) {
      // A driver's version, 470.57, is no 470.
      while (has_numeral_at(end) || (has_numeral_at(end + 1) && text[end] == '.')) ++end;
      atoms.push_back({std::string(text.substr(at, end - at)), is_glued});
    } else if (is_letter(text[at])) {
      while (end < text.size() && is_letter(text[end])) ++end;
      std::string_view letters = text.substr(at, end - at);
      if (letters.size() == 2 && letters[0] == 'x' && has_numeral_at(end)) letters.remove_prefix(1);  // 8xH100
      for (const std::string_view word : words_within(letters)) {
        atoms.push_back({std::string(word), word.data() == &text[at] ? is_glued : true});
      }
    } else if (text[at] == '/' || text.substr(at).starts_with("...")) {
      atoms.push_back({text[at] == '/' ? "/" : "..."});
    }
  }
  return atoms;
}

class NameReader {
 public:
  explicit NameReader(std::string_view text) : atoms_(atoms_of(text)), is_read_(atoms_.size()) {}

  CardName read() && {
    for (std::ptrdiff_t i = 0; i < std::ssize(atoms_); ++i) {
      note_whole_word(i);
      if (atom(i).is_word()) read_word(i);
      if (atom(i).is_number() && !is_read_[i] && !read_memory(i)) read_model(i);
    }
    for (std::ptrdiff_t i = 0; i < std::ssize(atoms_); ++i) {
      const bool is_count = word(i) == "x" || (atom(i).is_number() && word(i).size() <= 2);
      name_.has_other_words |= !is_read_[i] && !is_count && !is_card_word(word(i));
    }
    // The Max-Q of the RTX PRO 6000 is a desktop card.
    name_.is_laptop |= name_.has("maxq") && !(name_.has("pro") && name_.has("6000"));
    return std::move(name_);
  }

 private:
  const Atom& atom(std::ptrdiff_t i) const {
    static const Atom kNone;
    return i >= 0 && i < std::ssize(atoms_) ? atoms_[i] : kNone;
  }
  const std::string& word(std::ptrdiff_t i) const { return atom(i).text; }
  bool is_glued_number(std::ptrdiff_t i) const { return atom(i).is_number() && atom(i).is_glued; }

  // Such as "gddr6x" and "2048sp".
  void note_whole_word(std::ptrdiff_t i) {
    if (is_card_word(word(i)) || word(i).size() > 2) name_.words.insert(word(i));
    if (atom(i).is_glued) return;
    std::string whole = word(i);
    while (atom(++i).is_glued) whole += word(i);
    name_.words.insert(whole);
  }

  void read_word(std::ptrdiff_t i) {
    const std::string& text = word(i);
    if (is_one_of(text, kNvidiaWords)) name_.makers.insert(Maker::kNvidia);
    if (is_one_of(text, kAmdWords)) name_.makers.insert(Maker::kAmd);
    if (is_one_of(text, kIntelWords)) name_.makers.insert(Maker::kIntel);
    if (is_one_of(text, kSuffixWords)) name_.suffixes.insert(text);
    name_.is_laptop |= is_one_of(text, kLaptopWords);
    name_.is_slice |= text == "grid" || text == "mig";
    // An NVL board, and many an SXM one, is also said to have PCIe.
    if (is_one_of(text, kBoardWords) && (name_.board.empty() || name_.board == "pcie")) {
      name_.board = text == "sxm" && is_glued_number(i + 1) ? text + word(i + 1) : text;
    }
    if ((is_one_of(text, kBoardWords) || text == "hbm" || text == "gddr") && is_glued_number(i + 1)) {
      is_read_[i + 1] = true;
      if (atom(i + 2).is_glued && word(i + 2).size() == 1) is_read_[i + 2] = true;
    }
    if (text == "vii") add_model(i, i, text);
    if (text == "titan" && atom(i + 1).is_word()) add_model(i, i + 1, text + word(i + 1));
  }

  // "24GB", "24 GB", "24G", the French "24 Go", ASUS's "O24G" and "24564MiB".
  bool read_memory(std::ptrdiff_t i) {
    double size = 0;
    std::from_chars(word(i).data(), word(i).data() + word(i).size(), size);
    const std::string& unit = word(i + 1);
    const bool has_letter = atom(i).is_glued && word(i - 1) != "o" && word(i - 1).size() == 1;
    const bool is_short_gb = unit == "g" && atom(i + 1).is_glued;
    if (has_letter || (word(i + 2) == "/" && word(i + 3) == "s")) return false;
    if (unit == "mib" || unit == "mb") {
      name_.usable_gigabytes = std::max(name_.usable_gigabytes.value_or(0), size / 1024);
    } else if ((unit == "gb" || unit == "gib" || unit == "go" || is_short_gb) && size < 400) {
      name_.gigabytes.push_back(size);
    } else {
      return false;
    }
    is_read_[i] = is_read_[i + 1] = true;
    return true;
  }

  void read_model(std::ptrdiff_t i) {
    const std::string& before = word(i - 1);
    // These are boards, though named as chips are.
    if (atom(i).is_glued && is_one_of(before + word(i), "gh200 gb200 gb10"))
      return add_model(i - 1, i, before + word(i));
    const bool may_stand_apart =
        before == "mi" || before == "vega" || (is_one_of(before, "a b h l t k p v") && !atom(i - 1).is_glued);
    const bool has_prefix =
        atom(i - 1).is_word() && !is_read_[i - 1] && !is_card_word(before) && (atom(i).is_glued || may_stand_apart);
    const std::string& after = word(i + 1);
    const bool is_count = after == "x" && atom(i + 2).is_number();
    const bool has_ending = atom(i + 1).is_word() && !is_card_word(after) && !is_count &&
                            (atom(i + 1).is_glued || (is_one_of(after, "d m s g x") && !atom(i + 2).is_glued));
    // lspci names a laptop's chip GA106M or GP104BM.
    const bool is_chip = atom(i).is_glued && is_one_of(before, "gf gk gm gp gv tu ga ad gh gb");
    name_.is_laptop |= is_chip && has_ending && after.ends_with('m');
    if (is_chip) return;
    name_.is_laptop |= after == "mx" && atom(i + 1).is_glued;  // GTX 680MX
    if (word(i).find('.') != std::string::npos || (!has_prefix && word(i).size() != 3 && word(i).size() != 4)) return;
    if (!has_prefix && has_ending && after.size() > 1) return;  // 256bit, 2048SP
    add_model(has_prefix ? i - 1 : i, has_ending ? i + 1 : i,
              (has_prefix ? before : "") + word(i) + (has_ending ? after : ""));
  }

  void add_model(std::ptrdiff_t first, std::ptrdiff_t last, std::string number) {
    for (std::ptrdiff_t i = first; i <= last; ++i) is_read_[i] = true;
    ModelMention model{.number = std::move(number), .is_listed = word(first - 1) == "/"};
    std::ptrdiff_t before = first - 1;
    for (; word(before) == "graphics" || word(before) == "pro"; --before) {
      if (word(before) == "pro") model.suffixes.insert("pro");
    }
    // NVIDIA's older series may follow the number: 8800 GT.
    if (is_one_of(word(last + 1), "gtx gt gts gs")) before = ++last;
    if (is_one_of(word(before), kSeriesWords)) model.series = word(before);
    std::ptrdiff_t after = last + 1;
    for (; is_one_of(word(after), kSuffixWords); ++after) model.suffixes.insert(word(after));
    model.is_introduced = !model.series.empty() || is_brand(word(before)) || after > last + 1;
    model.is_cut_short =
        word(after) == "..." || (atom(after).is_word() && word(after + 1) == "..." && word(after).size() < 3);
    // NVIDIA's virtual GPUs: A10-4Q, H100-80C.
    name_.is_slice |= !model.is_bare_number() && atom(after).is_number() && atom(after + 1).is_glued &&
                      is_one_of(word(after + 1), "q c");
    name_.models.push_back(std::move(model));
  }

  std::vector<Atom> atoms_;
  std::vector<bool> is_read_;
  CardName name_;
};

}  // namespace

CardName read_card_name(std::string_view text) { return NameReader(without_trimmings(text)).read(); }

}  // namespace sonde::model
