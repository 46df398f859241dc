#include "cmd/node/ranks/pmi_server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

std::string_view value_of(std::string_view line, std::string_view key) {
    for (const std::string_view word : split(trim(line), ' ')) {
        if (word.starts_with(key) && word.substr(key.size()).starts_with('='))
            return word.substr(key.size() + 1);
    }
    return {};
}

}  // namespace

PmiServer::PmiServer(std::span<const std::int64_t> ranks_by_node, Handlers handlers)
    : handlers_(std::move(handlers)) {
    // Each run of nodes with equal counts is written as `(first node, nodes, ranks on each)`.
    std::string& mapping = values_["PMI_process_mapping"] = "(vector";
    for (auto first = ranks_by_node.begin(); first != ranks_by_node.end();) {
        const auto last = std::find_if(first, ranks_by_node.end(),
                                       [&](std::int64_t count) { return count != *first; });
        mapping += fmt::format(",({},{},{})", first - ranks_by_node.begin(), last - first, *first);
        size_ += (last - first) * *first;
        first = last;
    }
    mapping += ')';
}

void PmiServer::take(std::int64_t rank, std::string_view line) {
    static const std::string store_name = "rmgr_" + random_hex(4);
    const std::string_view command = value_of(line, "cmd");
    const auto reply = [&](std::string_view words) {
        handlers_.reply(rank, fmt::format("cmd={}\n", words));
    };
    if (command == "init") {
        reply(fmt::format("response_to_init pmi_version=1 pmi_subversion=1 rc={}",
                          value_of(line, "pmi_version") == "1" ? 0 : -1));
    } else if (command == "get_maxes") {
        reply("maxes kvsname_max=256 keylen_max=64 vallen_max=1024");
    } else if (command == "get_appnum") {
        reply("appnum appnum=0");
    } else if (command == "get_my_kvsname") {
        reply("my_kvsname kvsname=" + store_name);
    } else if (command == "get_universe_size") {
        reply(fmt::format("universe_size size={}", size_));
    } else if (command == "put") {
        values_[std::string{value_of(line, "key")}] = value_of(line, "value");
        reply("put_result rc=0 msg=success");
    } else if (command == "get") {
        const auto found = values_.find(value_of(line, "key"));
        reply(found == values_.end() ? "get_result rc=-1 msg=not_found value=unknown"
                                     : "get_result rc=0 msg=success value=" + found->second);
    } else if (command == "barrier_in") {
        if (++at_barrier_ < size_) return;
        for (; at_barrier_ > 0; --at_barrier_)
            handlers_.reply(at_barrier_ - 1, "cmd=barrier_out\n");
    } else if (command == "finalize") {
        reply("finalize_ack");
    } else if (command == "abort") {
        handlers_.abort(parse_integer(value_of(line, "exitcode")).value_or(1));
    } else {
        reply("error rc=-1 msg=not_supported");
    }
}

}  // namespace rmgr
