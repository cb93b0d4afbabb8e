#include "x86/forms/database.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "x86/forms/instruction.h"

namespace sonde::x86::forms {
namespace {

using OpFlags = ax::InstDB::OpFlags;
using Kind = Argument::Kind;

struct Choice {
  OpFlags flags;
  Argument argument;
};

constexpr Argument any_register(File file, int bits) { return {.file = file, .bits = bits}; }
constexpr Argument any_memory(int bits, int index_bits = 0) {
  return {.kind = Kind::kMemory, .file = File::kMemory, .bits = bits, .index_bits = index_bits};
}
constexpr Argument any_immediate(int bits) { return {.kind = Kind::kImmediate, .bits = bits}; }
constexpr Argument foreign(const char* label) { return {.kind = Kind::kForeign, .label = label}; }

constexpr Choice kChoices[] = {
    {OpFlags::kRegGpbLo | OpFlags::kRegGpbHi, any_register(File::kGeneral, 8)},
    {OpFlags::kRegGpw, any_register(File::kGeneral, 16)},
    {OpFlags::kRegGpd, any_register(File::kGeneral, 32)},
    {OpFlags::kRegGpq, any_register(File::kGeneral, 64)},
    {OpFlags::kRegMm, any_register(File::kMmx, 64)},
    {OpFlags::kRegXmm, any_register(File::kVector, 128)},
    {OpFlags::kRegYmm, any_register(File::kVector, 256)},
    {OpFlags::kRegZmm, any_register(File::kVector, 512)},
    {OpFlags::kRegKReg, any_register(File::kMask, 64)},
    {OpFlags::kRegSt, any_register(File::kX87, 80)},
    {OpFlags::kRegTmm, any_register(File::kTile, 8192)},
    {OpFlags::kMem8, any_memory(8)},
    {OpFlags::kMem16, any_memory(16)},
    {OpFlags::kMem32, any_memory(32)},
    {OpFlags::kMem48, any_memory(48)},
    {OpFlags::kMem64, any_memory(64)},
    {OpFlags::kMem80, any_memory(80)},
    {OpFlags::kMem128, any_memory(128)},
    {OpFlags::kMem256, any_memory(256)},
    {OpFlags::kMem512, any_memory(512)},
    {OpFlags::kMemUnspecified, any_memory(0)},
    {OpFlags::kVm32x, any_memory(32, 128)},
    {OpFlags::kVm32y, any_memory(32, 256)},
    {OpFlags::kVm32z, any_memory(32, 512)},
    {OpFlags::kVm64x, any_memory(64, 128)},
    {OpFlags::kVm64y, any_memory(64, 256)},
    {OpFlags::kVm64z, any_memory(64, 512)},
    {OpFlags::kImmI4 | OpFlags::kImmU4, any_immediate(4)},
    {OpFlags::kImmI8 | OpFlags::kImmU8, any_immediate(8)},
    {OpFlags::kImmI16 | OpFlags::kImmU16, any_immediate(16)},
    {OpFlags::kImmI32 | OpFlags::kImmU32, any_immediate(32)},
    {OpFlags::kImmI64 | OpFlags::kImmU64, any_immediate(64)},
    {OpFlags::kRelMask, foreign("rel")},
    {OpFlags::kRegSReg, foreign("sreg")},
    {OpFlags::kRegCReg, foreign("creg")},
    {OpFlags::kRegDReg, foreign("dreg")},
    {OpFlags::kRegBnd, foreign("bnd")},
};

std::vector<Argument> address_shapes() {
  std::vector<Argument> shapes;
  const auto add = [&](const Address& address) {
    shapes.push_back(any_memory(0));
    shapes.back().computed = true;
    shapes.back().address = address;
  };
  for (const bool displaced : {false, true}) {
    for (const int index : {0, 1, 2}) add({.indexed = index > 0, .scaled = index > 1, .displaced = displaced});
  }
  add(kScaledIndexAlone);
  add(kRipRelative);
  return shapes;
}

OpFlags without_redundant_choices(OpFlags flags) {
  const OpFlags sizes = OpFlags::kMemMask & ~OpFlags::kMemUnspecified;
  if (asmjit::Support::test(flags, OpFlags::kMem1024)) return flags & ~sizes;  // any size is the same form
  if (asmjit::Support::test(flags, sizes)) flags &= ~OpFlags::kMemUnspecified;
  return asmjit::Support::test(flags, OpFlags::kRelMask) ? flags & ~OpFlags::kImmMask : flags;
}

std::vector<Argument> choices_for(asmjit::InstId id, const ax::InstDB::OpSignature& signature) {
  if (id == ax::Inst::kIdLea && signature.hasMem()) return address_shapes();
  const OpFlags flags = without_redundant_choices(signature.flags());
  const int only = std::has_single_bit(signature.regMask()) ? std::countr_zero(signature.regMask()) : -1;
  std::vector<Argument> choices;
  for (const Choice& choice : kChoices) {
    if (!asmjit::Support::test(flags, choice.flags)) continue;
    Argument& argument = choices.emplace_back(choice.argument);
    argument.implicit = signature.isImplicit();
    if (argument.kind == Kind::kRegister) argument.fixed = only;
    if (argument.kind == Kind::kMemory && signature.hasFlag(OpFlags::kFlagMemBase)) {
      argument.fixed = only >= 0 ? only : int{ax::Gp::kIdDi};
    }
  }
  if (only == ax::Gp::kIdCx && signature.hasImm()) choices.push_back(any_immediate(0));  // a shift's count
  return choices;
}

void expand(const ax::InstDB::InstSignature& signature, Form& form, std::vector<Form>& forms) {
  if (form.arguments.size() == signature.opCount()) {
    forms.push_back(form);
    return;
  }
  for (const Argument& argument : choices_for(form.id, signature.opSignature(form.arguments.size()))) {
    form.arguments.push_back(argument);
    expand(signature, form, forms);
    form.arguments.pop_back();
  }
}

bool has_argument(const Form& form, Kind kind) {
  return std::ranges::any_of(form.arguments, [&](const Argument& argument) { return argument.kind == kind; });
}

// asmjit calls movsb and movsq both `movs`, and tells them apart by operands that assembly does not write.
constexpr std::string_view kStringInstructions[] = {"cmps", "lods", "movs", "scas", "stos"};
constexpr std::string_view kStringSuffixes = "bwdq";

bool is_string_instruction(std::string_view mnemonic) {
  return std::ranges::find(kStringInstructions, mnemonic) != std::end(kStringInstructions);
}

std::string asmjit_name(asmjit::InstId id) {
  asmjit::StringTmp<32> name;
  asmjit::InstAPI::instIdToString(asmjit::Arch::kX64, id, name);
  return name.data();
}

std::vector<Form> forms_with_id(asmjit::InstId id) {
  const ax::InstDB::InstInfo& info = ax::InstDB::infoById(id);
  Form stem{.mnemonic = asmjit_name(id), .id = id};
  std::vector<Form> forms;
  for (const auto& signature : std::span(info.signatureData(), info.signatureCount())) {
    if (signature.supportsMode(ax::InstDB::Mode::kX64)) expand(signature, stem, forms);
  }
  // `faddp` alone is short for `faddp st(1)`.
  if (stem.mnemonic.starts_with('f') && forms.size() > 1)
    std::erase_if(forms, [](const Form& form) { return form.arguments.empty(); });
  for (std::size_t i = 0, unlocked = forms.size(); i < unlocked; ++i) {
    Form& form = forms[i];
    if (is_string_instruction(form.mnemonic)) {
      form.mnemonic += kStringSuffixes[std::countr_zero(unsigned(form.arguments[0].bits / 8))];
      for (Argument& argument : form.arguments) argument.implicit = true;
    }
    if (info.isVsibOp() && form.arguments.size() < 3) form.masking = Masking::kMerge;
    if (info.hasLockPrefix() && id != ax::Inst::kIdXchg && form.arguments[0].kind == Kind::kMemory) {
      forms.emplace_back(Form(form)).locked = true;
    }
  }
  std::set<std::string> seen;
  std::erase_if(forms, [&](const Form& form) {
    return !(has_argument(form, Kind::kForeign) || is_encodable(form)) || !seen.insert(name_of(form)).second;
  });
  if (forms.empty()) forms.push_back(stem);
  return forms;
}

const std::multimap<std::string, asmjit::InstId, std::less<>>& ids_by_mnemonic() {
  static const auto ids = [] {
    std::multimap<std::string, asmjit::InstId, std::less<>> all;
    for (asmjit::InstId id = 1; id < ax::Inst::_kIdCount; ++id) {
      const std::string name = asmjit_name(id);
      if (!is_string_instruction(name)) {
        all.emplace(name, id);
        continue;
      }
      for (const char suffix : kStringSuffixes) all.emplace(name + suffix, id);
    }
    return all;
  }();
  return ids;
}

}  // namespace

bool is_encodable(const Form& form) {
  const Instruction instruction = bind(form, distinct_binding(form));
  if (!instruction.is_valid()) return false;
  const auto decoded = assemble_and_decode(instruction);
  if (!decoded) return false;
  const auto immediate = std::ranges::find(form.arguments, Kind::kImmediate, &Argument::kind);
  return immediate == form.arguments.end() || immediate->bits == 4 ||
         immediate->bits == decoded->instruction.raw.imm[0].size;
}

const std::vector<std::string>& mnemonics() {
  static const auto names = [] {
    std::vector<std::string> all;
    for (const auto& [name, id] : ids_by_mnemonic()) {
      if (all.empty() || all.back() != name) all.push_back(name);
    }
    return all;
  }();
  return names;
}

bool is_mnemonic(std::string_view word) { return ids_by_mnemonic().contains(word); }

std::vector<Form> forms_of(std::string_view mnemonic) {
  std::vector<Form> forms;
  for (auto [entry, end] = ids_by_mnemonic().equal_range(mnemonic); entry != end; ++entry) {
    for (Form& form : forms_with_id(entry->second)) {
      if (form.mnemonic == mnemonic) forms.push_back(std::move(form));
    }
  }
  return forms;
}

std::vector<Form> all_forms() {
  std::vector<Form> forms;
  for (const std::string& mnemonic : mnemonics()) std::ranges::move(forms_of(mnemonic), std::back_inserter(forms));
  return forms;
}

}  // namespace sonde::x86::forms
