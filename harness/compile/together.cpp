#include "harness/compile/together.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ranges>
#include <regex>

#include "base/gpus.h"
#include "base/process.h"
#include "base/text.h"
#include "harness/compile/cache.h"
#include "harness/compile/compiler_run.h"

namespace tilefuzz {
namespace {

struct Member {
  const Code* code;
  CacheKeys keys;
};

// Its entry holds the library's key, and the suffix.
std::string part_key(const CacheKeys& keys) { return hash_of(keys.output + " part"); }

std::string suffix_of(size_t member) { return fmt::format("{}{}", kSuffixStart, member); }

bool is_definition(const std::string& flag) { return flag.starts_with("-D"); }

// What its configs must have in common: all but their macros, and the text of their own files.
Code common_part(const Code& code) {
  Code common{.name = code.name, .include_paths = code.include_paths, .has_host_code = true};
  std::ranges::remove_copy_if(code.flags, std::back_inserter(common.flags), is_definition);
  return common;
}

bool may_share(const Code& code, const Code& other) {
  const Code ours = common_part(code);
  const Code theirs = common_part(other);
  return code.units.empty() && ours.flags == theirs.flags && ours.include_paths == theirs.include_paths;
}

// Each config's files lie in a folder of its own, which tells whose an error is. They end in different comments, since
// `#pragma once` goes by a file's content. A macro that all have is a flag, as it is for one alone.
Code merge(std::span<const Member> members, std::span<const std::string> names) {
  Code merged = common_part(*members.front().code);
  const auto is_common = [&](const std::string& flag) {
    return std::ranges::all_of(members,
                               [&](const Member& each) { return std::ranges::count(each.code->flags, flag) > 0; });
  };
  for (size_t index = 0; index < members.size(); ++index) {
    const Code& code = *members[index].code;
    const std::string suffix = suffix_of(index);
    std::map<std::string, std::string> files = code.headers;
    files[code.name] = code.bytes;
    for (const auto& [name, text] : files)
      merged.headers[fmt::format("{}/{}", suffix, name)] = fmt::format("{}\n// {}\n", text, suffix);

    std::map<std::string, std::string> macros;
    for (const std::string& name : names) macros[name] = name + suffix;
    for (const std::string& flag : code.flags | std::views::filter(is_definition)) {
      const size_t equals = flag.find('=');
      if (!is_common(flag)) {
        macros[flag.substr(2, equals - 2)] = equals == std::string::npos ? "1" : flag.substr(equals + 1);
      } else if (index == 0) {
        merged.flags.push_back(flag);
      }
    }
    for (const auto& [name, value] : macros) merged.bytes += fmt::format("#define {} {}\n", name, value);
    merged.bytes += fmt::format("#include \"{}/{}\"\n", suffix, code.name);
    for (const auto& macro : macros) merged.bytes += fmt::format("#undef {}\n", macro.first);
  }
  return merged;
}

// The first error of each member that has any. An error in a template is followed by where that was instantiated.
std::map<size_t, std::string> errors_by_member(const std::string& log) {
  const std::regex folder(fmt::format(R"({}(\d+)/)", kSuffixStart));
  std::map<size_t, std::string> errors;
  std::string latest;
  for (const std::string& line : split(log, '\n')) {
    if (line.find(": warning") != std::string::npos) latest.clear();
    if (line.find(": error") != std::string::npos) latest = trim(line);
    const size_t at = line.rfind(kSuffixStart);
    std::smatch number;
    const std::string end = at == std::string::npos ? "" : line.substr(at, kSuffixStart.size() + 4);
    if (!latest.empty() && std::regex_search(end, number, folder)) errors.emplace(std::stoul(number[1]), latest);
  }
  return errors;
}

void keep_library(std::span<const Member> members, const std::string& library) {
  const std::string key = hash_of(library);
  write_cache(key, library);
  for (size_t index = 0; index < members.size(); ++index)
    write_cache(part_key(members[index].keys), fmt::format("{} {}", key, suffix_of(index)));
}

// Gives those that are left. An error that is no refusal may be a finding, and is to be seen in a compile of its own.
std::vector<Member> drop_failed(std::span<const Member> members, const std::string& log) {
  const std::map<size_t, std::string> errors = errors_by_member(log);
  std::vector<Member> left;
  for (size_t index = 0; index < members.size(); ++index) {
    const Member& member = members[index];
    if (!errors.contains(index)) {
      left.push_back(member);
    } else if (const std::optional<std::string> reason = refusal_in(errors.at(index), *member.code)) {
      write_cache(member.keys.refusal, *reason);
    }
  }
  return left.size() < members.size() ? left : std::vector<Member>{};
}

}  // namespace

// nvcc takes 3 GiB for one of CUTLASS's configs, and 0.7 GiB for each further one of its family.
size_t most_compiled_together() {
  const double gibibytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) * 0x1p-30;
  return static_cast<size_t>(std::clamp((gibibytes / available_cores() - 3) / 0.7, 1.0, 8.0));
}

std::set<size_t> compile_together(std::span<const Code> codes, std::span<const std::string> names,
                                  const std::string& arch, const Cancel& cancel) {
  if (!gpu_of(arch).is_nvidia()) return {};
  const Toolchain& toolchain = toolchain_for(arch, true);
  std::vector<Member> members;
  for (const Code& code : codes) {
    const std::optional<CacheKeys> keys = cache_keys(code, toolchain, arch);
    const bool is_done = keys && (read_cache(keys->output) || read_cache(keys->refusal) || find_part(code, arch));
    if (keys && !is_done && may_share(code, codes.front())) members.push_back({.code = &code, .keys = *keys});
  }
  std::set<std::string> errors;
  while (members.size() > 1) {
    try {
      keep_library(members, run_compiler(merge(members, names), toolchain, arch, cancel));
      return {};
    } catch (const CompileFailed& failed) {
      members = drop_failed(members, failed.log);
      if (errors.insert(refusal_in(failed.result.reason, codes.front()).value_or(failed.log)).second) continue;
      std::set<size_t> left;
      for (const Member& member : members) left.insert(member.code - codes.data());
      return left;
    } catch (const Killed&) {
      members.resize(members.size() / 2);
    }
  }
  return {};
}

std::optional<SharedLibraryPart> find_part(const Code& code, const std::string& arch) {
  const std::optional<CacheKeys> keys = cache_keys(code, toolchain_for(arch, true), arch);
  const std::optional<std::string> part = keys ? read_cache(part_key(*keys)) : std::nullopt;
  if (!part) return std::nullopt;
  const std::vector<std::string> words = split(*part, ' ');
  std::optional<std::string> library = read_cache(words.front());
  if (!library) return std::nullopt;
  return SharedLibraryPart{.library = std::move(*library), .suffix = words.back()};
}

}  // namespace tilefuzz
