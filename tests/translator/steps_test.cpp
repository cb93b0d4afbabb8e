#include <cpuid.h>
#include <elf.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <vector>

#include "profile/count/masked_forms.h"
#include "translator/counting.h"
#include "x86/decode/decoder.h"

namespace sonde::test {
namespace {

// FLOPs, bytes loaded and bytes stored.
using Work = std::array<long long, 3>;

// Of an instruction that a stopped child is about to run, from its registers. The kernels have masks in k1 or ymm1.
int active_lanes(pid_t child, const x86::Decoded& decoded, bool has_mask_register) {
  std::array<std::uint8_t, 16384> state{};
  iovec buffer{state.data(), state.size()};
  ptrace(PTRACE_GETREGSET, child, NT_X86_XSTATE, &buffer);
  unsigned size = 0, masks_at = 0, flags = 0, unused = 0;
  __cpuid_count(0xD, 5, size, masks_at, flags, unused);
  const int element = (decoded.bytes_loaded + decoded.bytes_stored) / decoded.steps;
  int active = 0;
  for (int lane = 0; lane < decoded.steps; ++lane) {
    const int sign = (lane + 1) * element - 1;
    active += has_mask_register ? state[masks_at + 8 + lane / 8] >> lane % 8 & 1
                                : state[(sign < 16 ? 160 : 576) + 16 + sign % 16] >> 7;
  }
  return active;
}

// Adds what the child does in its next call, one instruction at a time.
void step_through_call(pid_t child, x86::CodeMode mode, Work& work) {
  for (bool inside = false, returned = false; !returned;) {
    user_regs_struct registers{};
    ASSERT_EQ(ptrace(PTRACE_GETREGS, child, 0, &registers), 0);
    const std::array words = {ptrace(PTRACE_PEEKTEXT, child, registers.rip, 0),
                              ptrace(PTRACE_PEEKTEXT, child, registers.rip + sizeof(long), 0)};
    const std::string_view code(reinterpret_cast<const char*>(words.data()), sizeof words);
    const x86::Decoded decoded = x86::decode_instruction(code, mode);
    if (inside) {
      const int lanes = std::max<int>(decoded.steps, 1);
      const int active = decoded.steps == 0 ? 1 : active_lanes(child, decoded, code[0] == 0x62);
      const int moved = decoded.bytes_by_step ? active : lanes;
      work[0] += decoded.flops * active / lanes;
      work[1] += decoded.bytes_loaded * moved / lanes;
      work[2] += decoded.bytes_stored * moved / lanes;
    }
    inside |= x86::mnemonic_name(decoded.mnemonic) == "call";
    returned = x86::mnemonic_name(decoded.mnemonic) == "ret";
    ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    waitpid(child, nullptr, 0);
  }
}

// Of all the calls that follow an int3. Nothing without ptrace.
std::optional<Work> single_step_kernels(const std::string& program, const char* name, x86::CodeMode mode) {
  const pid_t child = fork();
  if (child == 0) {
    close(STDOUT_FILENO);
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execl(program.c_str(), program.c_str(), name, nullptr);
    _exit(1);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) return {};
  Work work{};
  while (ptrace(PTRACE_CONT, child, 0, 0) == 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    step_through_call(child, mode, work);
  }
  return work;
}

class Steps : public InBothModes {
 protected:
  void expect_what_it_prints(const std::string& name) {
    const CountedRun counted = run_counted({program("steps"), name});
    ASSERT_EQ(counted.status, 0) << counted.err;
    if (counted.out.empty()) GTEST_SKIP() << "this CPU lacks the instructions";
    std::map<std::string, std::string> found;
    for (const Json& row : counted.document["rows"]) {
      found[row["function"]] = fmt::format("{} {} {} {}", row["function"].get<std::string>(), row.value("flops", 0LL),
                                           row.value("bytes_loaded", 0LL), row.value("bytes_stored", 0LL));
    }
    std::istringstream lines(counted.out);
    for (std::string line; std::getline(lines, line);) EXPECT_EQ(found[line.substr(0, line.find(' '))], line);
  }

  void expect_what_stepping_finds(const char* name) {
    const CountedRun counted = run_counted({program("steps"), name});
    if (counted.status == 0 && counted.out.empty()) GTEST_SKIP() << "this CPU lacks the instructions";
    Work work{};
    for (const Json& row : counted.document["rows"]) {
      if (("\n" + counted.out).find("\n" + row["function"].get<std::string>() + " ") == std::string::npos) continue;
      work[0] += row.value("flops", 0LL);
      work[1] += row.value("bytes_loaded", 0LL);
      work[2] += row.value("bytes_stored", 0LL);
    }
    const auto stepped =
        single_step_kernels(program("steps"), name, GetParam() == 64 ? x86::CodeMode::k64 : x86::CodeMode::k32);
    if (!stepped) GTEST_SKIP() << "ptrace is not permitted";
    EXPECT_GT(work[2], 0);
    EXPECT_EQ(work, *stepped);
  }
};
SONDE_IN_BOTH_MODES(Steps);

TEST_P(Steps, AreTheActiveLanesOfAMaskRegister) { expect_what_it_prints("mask_registers"); }
TEST_P(Steps, AreTheActiveLanesOfASignMask) { expect_what_it_prints("sign_masks"); }
TEST_P(Steps, OfMaskRegistersAgreeWithSingleStepping) { expect_what_stepping_finds("mask_registers"); }
TEST_P(Steps, OfSignMasksAgreeWithSingleStepping) { expect_what_stepping_finds("sign_masks"); }
TEST_P(Steps, AreEachLaneOnceWhereAGatherFaults) { expect_what_it_prints("halted_gathers"); }
TEST_P(Steps, AreTheRepetitionsOfARep) { expect_what_it_prints("repetitions"); }
TEST_P(Steps, FollowTheShapesOfTiles) { expect_what_it_prints("tiles"); }

// The runtime counts lanes by the table, and the report weighs them by the instruction. The two must agree.
TEST(MaskedForms, GiveTheLanesOfEveryWidthAndOperand) {
  std::vector<translator::MaskedForm> forms(translator::kMaskedForms);
  profile::fill_masked_forms(std::span<translator::MaskedForm, translator::kMaskedForms>(forms));
  int checked = 0;
  std::map<std::string_view, std::string> wrong;
  for (unsigned index = 0; index < translator::kMaskedForms; ++index) {
    const unsigned map = index >> 11;
    const unsigned payload = 0x7C | (index >> 10 & 1) << 7 | (index >> 8 & 3);
    const translator::MaskedForm form = forms[translator::masked_form_index(map, payload, index % 256)];
    if (map == 0 || map == 4 || map == 7) continue;
    for (const unsigned third : {0x09, 0x29, 0x49, 0x19, 0x59}) {
      for (const unsigned modrm : {0x14, 0x24, 0x34, 0xD3}) {
        const std::array<unsigned, 8> bytes = {0x62, 0xF0 | map, payload, third, index % 256, modrm, 0x38, 0};
        const x86::Decoded decoded = x86::decode_instruction(std::string(bytes.begin(), bytes.end()));
        if (decoded.steps == 0) continue;
        ++checked;
        const unsigned length = modrm >= 0xC0 && (third & 0x10) != 0 ? 2 : third >> 5;
        const bool divides =
            decoded.flops % decoded.steps == 0 &&
            (!decoded.bytes_by_step || (decoded.bytes_loaded + decoded.bytes_stored) % decoded.steps == 0);
        if (form.lanes.at(length) != decoded.steps || !divides || (decoded.flops > 0 && !form.has_flops)) {
          wrong[x86::mnemonic_name(decoded.mnemonic)] = fmt::format(
              "{:02x}: {} lanes, by the table {}", fmt::join(bytes, " "), decoded.steps, form.lanes.at(length));
        }
      }
    }
  }
  EXPECT_GT(checked, 3000);
  for (const auto& [mnemonic, how] : wrong) ADD_FAILURE() << mnemonic << " " << how;
}

}  // namespace
}  // namespace sonde::test
