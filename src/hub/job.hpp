// Checking a job's description, and putting jobs and members into words.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hub/messages.hpp"
#include "hub/view.hpp"

namespace longgrain::hub {

// Each throws std::invalid_argument for what is meaningless or past a limit.
void check_job(const Job& job);
void check_member(const MemberOptions& options);

// The first thing in which `theirs` differs from `ours`, as "has X, but the job has Y". Or nothing.
std::string difference(const Job& theirs, const Job& ours);

std::string name_of(const Card& card);                      // Such as "worker 2 (node7)".
const char* name_of(Mode mode);                             // The call that a user makes for it.
std::string name_ranks(const std::vector<int>& ranks);      // Such as "ranks 1, 3 and 4".
std::string counted(std::int64_t count, const char* noun);  // Such as "1 chunk" or "2 chunks".
std::string one_line(std::string text);                     // Without control characters.

}  // namespace longgrain::hub
