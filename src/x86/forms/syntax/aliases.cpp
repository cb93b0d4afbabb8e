#include <algorithm>
#include <map>
#include <optional>

#include "core/text.h"
#include "core/word_list.h"
#include "x86/forms/syntax/pattern.h"
#include "x86/forms/syntax/query.h"

namespace sonde::x86::forms {
namespace {

// Mnemonics that hold what is really an immediate: cmpltsd is cmpsd with 1.
struct PseudoFamily {
  std::string_view stems;
  std::string_view predicates;
  std::string_view endings;
};

constexpr PseudoFamily kPseudoFamilies[] = {
    {"cmp vcmp", "cc eq lt le unord neq nlt nle ord nge ngt false ge gt true", "ps pd ss sd ph sh"},
    {"vpcmp vpcom", "eq lt le false neq nlt nle true gt ge", "b w d q ub uw ud uq"},
    {"pclmul vpclmul", "lql hql lqh hqh", "qdq"},
};

std::optional<std::string> without_predicate(std::string_view mnemonic) {
  for (const PseudoFamily& family : kPseudoFamilies) {
    for (const std::string_view stem : split(family.stems, ' ')) {
      for (const std::string_view ending : split(family.endings, ' ')) {
        if (!mnemonic.starts_with(stem) || !mnemonic.substr(stem.size()).ends_with(ending)) continue;
        const std::string_view predicate = mnemonic.substr(stem.size(), mnemonic.size() - stem.size() - ending.size());
        // "eq_uq" and the like also say what a NaN does.
        if (is_one_of(predicate.substr(0, predicate.find('_')), family.predicates))
          return std::string(stem).append(ending);
      }
    }
  }
  return std::nullopt;
}

void add_renamed(const Query& query, std::vector<Query>& aliases) {
  static const std::multimap<std::string_view, std::string_view> kOtherNames{
      {"movd", "movq"},       {"vmovd", "vmovq"},     {"movsx", "movsxd"},    {"movabs", "mov"},
      {"wait", "fwait"},      {"xlat", "xlatb"},      {"ud2a", "ud2"},        {"fcompi", "fcomip"},
      {"fucompi", "fucomip"}, {"retn", "ret"},        {"movs", "movs[bwdq]"}, {"cmps", "cmps[bwdq]"},
      {"lods", "lods[bwdq]"}, {"stos", "stos[bwdq]"}, {"scas", "scas[bwdq]"}};
  for (auto [other, end] = kOtherNames.equal_range(query.mnemonic); other != end; ++other) {
    Query& alias = aliases.emplace_back(query);
    alias.mnemonic = other->second;
    if (alias.mnemonic == "xlatb") alias.operands.clear();
  }
  if (const std::optional<std::string> plain = without_predicate(query.mnemonic)) {
    Query& alias = aliases.emplace_back(query);
    alias.mnemonic = *plain;
    alias.operands.emplace_back(query.operands.empty() ? "*imm8" : "imm8");
  }
  // Agner Fog lists the VEX forms of SSE instructions under the old mnemonic.
  const auto is_table_vector = [](const std::string& operand) { return is_one_of(operand, "v x y z"); };
  if (!query.mnemonic.starts_with('v') && std::ranges::any_of(query.operands, is_table_vector)) {
    aliases.emplace_back(query).mnemonic.insert(0, "v");
    add_renamed(Query(aliases.back()), aliases);
  }
}

// Operands that assemblers let one leave out, exchange or widen.
void add_rearranged(const Query& query, std::vector<Query>& aliases) {
  const std::string_view mnemonic = query.mnemonic;
  const std::size_t count = query.operands.size();
  const auto operands = [&]() -> std::vector<std::string>& { return aliases.emplace_back(query).operands; };
  if (count == 1 && is_one_of(mnemonic, "shl shr sal sar rol ror rcl rcr")) operands().emplace_back("1");
  if (count == 2 && is_one_of(mnemonic, "shld shrd")) operands().emplace_back("cl");
  if (count == 2 && mnemonic == "test") std::ranges::reverse(operands());
  if (mnemonic.starts_with('f') && std::ranges::count(query.operands, "r") > 0) {
    Query with_stack = query;
    std::ranges::replace(with_stack.operands, std::string("r"), std::string("st(i)"));
    aliases.push_back(with_stack);
    add_rearranged(with_stack, aliases);
  }
  if (count == 1 && is_one_of(mnemonic, "fadd fsub fsubr fmul fdiv fdivr")) operands() = {"st(0)", query.operands[0]};
  const std::string_view legacy = mnemonic.substr(mnemonic.starts_with('v') ? 1 : 0);
  if (is_one_of(legacy, "pmovmskb movmskps movmskpd pextrb pextrw extractps pinsrb pinsrw")) {
    for (std::string& operand : operands()) {
      const std::vector<Pattern> readings = read_operand(operand, true);
      if (readings.size() == 1 &&
          name_of(Argument{readings[0].like.kind, readings[0].like.file, readings[0].like.bits}) == "r64") {
        operand = "r32";
      }
    }
  }
}

}  // namespace

bool is_branch(std::string_view mnemonic) {
  return mnemonic.starts_with('j') || mnemonic.starts_with("call") || mnemonic.starts_with("loop") ||
         mnemonic == "xbegin";
}

std::vector<Query> aliases_of(const Query& query) {
  std::vector<Query> aliases;
  add_renamed(query, aliases);
  add_rearranged(query, aliases);
  return aliases;
}

}  // namespace sonde::x86::forms
