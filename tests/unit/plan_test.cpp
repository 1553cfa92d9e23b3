#include "commands/plan/plan.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "compat/select.h"
#include "models.h"

namespace gpuship::test {
namespace {

const auto& pick(const auto& rows) {
  return rows[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, rows.size()))];
}

struct Request {
  std::vector<Device> gpus;
  plan::Options options;
};

Request random_request() {
  Request request{.options = {.toolkit = {Vendor::nvidia, pick(tables().releases).cuda},
                              .ptx = *rc::gen::arbitrary<bool>()}};
  for (int count = *rc::gen::resize(100, rc::gen::inRange(1, 7)); count > 0; --count) {
    const Device device = tables().device(pick(tables().capabilities).sm);
    if (plan::why_unbuildable(device, request.options.toolkit, tables()).empty())
      request.gpus.push_back(device);
  }
  RC_PRE(!request.gpus.empty());
  return request;
}

bool serves_all(const Module& module, const Request& request) {
  return std::ranges::all_of(request.gpus, [&](const Device& named) {
    const Device device = plan::as_numbered_by(named, request.options.toolkit, tables());
    const Image* chosen = compat::select(module, device).image;
    return chosen != nullptr && chosen->kind == ImageKind::cubin;
  });
}

TEST(PlanProperty, EachGpuGetsMachineCodeThatTheToolkitCanMake) {
  EXPECT_TRUE(rc::check([] {
    const Request request = random_request();
    const plan::Plan made = plan::make_plan(request.gpus, request.options, tables());
    RC_ASSERT(serves_all(made.module(), request));
    RC_ASSERT(made.ptx.has_value() == request.options.ptx);
    for (const Target& target : made.targets)
      RC_ASSERT(tables().capability(target.sm)->built_by(request.options.toolkit.version));
  }));
}

TEST(PlanProperty, NoTargetIsSpare) {
  EXPECT_TRUE(rc::check([] {
    const Request request = random_request();
    const Module whole = plan::make_plan(request.gpus, request.options, tables()).module();
    for (const Image& dropped : whole.images) {
      if (dropped.kind != ImageKind::cubin) continue;
      Module rest = whole;
      rest.images.erase(rest.images.begin() + (&dropped - whole.images.data()));
      RC_ASSERT(!serves_all(rest, request));
    }
  }));
}

TEST(PlanProperty, TheOrderOfGpusDoesNotMatter) {
  EXPECT_TRUE(rc::check([] {
    Request request = random_request();
    const auto before = plan::make_plan(request.gpus, request.options, tables()).targets;
    std::ranges::reverse(request.gpus);
    const bool same = plan::make_plan(request.gpus, request.options, tables()).targets == before;
    RC_ASSERT(same);
  }));
}

}  // namespace
}  // namespace gpuship::test
