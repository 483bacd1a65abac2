// How much each member should serve, given the speed of its link. Only + - * / are used, so every
// machine finds the same.
#pragma once

#include <vector>

#include "hub/view.hpp"

namespace longgrain::hub {

// Measured speeds that differ by less than this are taken to be the same.
inline constexpr double kNoise = 1.8;

// The upper one, of an even number. There is at least one value.
double median(std::vector<double> values);

// The bandwidth of each of `chosen` over that of their median host, in steps of sqrt(2). It is 1
// within the noise, and where nothing was measured.
std::vector<double> relative_speeds(const std::vector<Card>& members,
                                    const std::vector<int>& chosen);

// The part of the model that each of `servers` should sum. Each of `senders` sends all of it and
// gets all of it back, and if `replicated` each server also sends its part on and gets another.
//
// Hosts of the same speed get the same, which their servers divide. Otherwise the time of the
// slowest link is made least, and that may leave a host with nothing.
std::vector<double> fair_shares(const std::vector<Card>& members, const std::vector<int>& servers,
                                const std::vector<int>& senders, bool replicated);

}  // namespace longgrain::hub
