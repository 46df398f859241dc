// The broker's machine: its accounts, its config file and its listener for workers.
#pragma once

#include <fmt/core.h>

#include <map>
#include <set>
#include <string>

#include "core/control/context/ports.hpp"
#include "tests/sim/dice.hpp"

namespace rmgr::sim {

constexpr std::int64_t admin_group_id = 10;

// Bob is in the group of admins, and Mallory may not submit.
inline const std::map<std::string, control::Account>& accounts() {
    static const std::map<std::string, control::Account> all{
        {"root", {0}},
        {"rmgr", {900}},
        {"alice", {1000, {}, true}},
        {"bob", {1001, {admin_group_id}, true}},
        {"carol", {1002, {}, true}},
        {"mallory", {1003}},
    };
    return all;
}

class FakeHost final : public control::Host {
public:
    explicit FakeHost(Dice& dice) : dice_(&dice) {}

    std::string user_name(UserId id) override {
        for (const auto& [name, account] : accounts()) {
            if (account.id == id) return name;
        }
        return std::to_string(id);
    }
    std::optional<control::Account> find_account(const std::string& name) override {
        return accounts().contains(name) ? std::optional{accounts().at(name)} : std::nullopt;
    }
    std::optional<std::int64_t> find_group(const std::string& name) override {
        return name == "admins" ? std::optional{admin_group_id} : std::nullopt;
    }
    std::map<std::string, UserId> personal_accounts() override { return {{"alice", 1000}}; }

    std::string random_hex(std::size_t bytes) override {
        std::string text;
        while (text.size() < 2 * bytes) text += fmt::format("{:02x}", dice_->pick(0, 255));
        return text;
    }
    std::string digest_of(const std::string& secret) override { return "digest of " + secret; }
    std::string new_private_key() override { return random_hex(16); }
    std::string public_key_of(const std::string& private_key) override { return private_key; }

    std::optional<std::string> listen(const std::optional<std::string>& wanted,
                                      const std::optional<std::string>& last_port,
                                      const std::function<std::string()>& private_key) override {
        if (wanted == busy_address) throw Error{ErrorKind::system, "the address is in use"};
        if (wanted && key.empty()) key = private_key();
        address = wanted;
        return wanted == ":0" ? std::optional{last_port.value_or("4000")} : std::nullopt;
    }
    std::vector<std::string> addresses() override {
        return address ? std::vector{"head" + *address} : std::vector<std::string>{};
    }

    Config load_config() override {
        if (!config_file) throw Error{ErrorKind::usage, "the config has a mistake"};
        return *config_file;
    }
    double load_average() override { return static_cast<double>(dice_->pick(0, 2)); }
    control::ProcessStatus watch_run_client(JobId job, const ProcessIdentity& process) override {
        if (!run_clients.contains(process.pid)) return control::ProcessStatus::exited;
        watched_run_clients[process.pid] = job;
        return control::ProcessStatus::watched;
    }
    bool could_next_broker_find_jobs() override { return true; }
    bool ends_jobs_at_logout() override { return false; }
    std::vector<Limitation> hardware_restrictions() override { return {}; }
    std::vector<std::string> limit_warnings(const std::vector<std::string>& /*soft*/,
                                            const std::vector<std::string>& /*hard*/) override {
        return {};
    }

    static constexpr const char* busy_address = ":80";
    std::optional<Config> config_file;   // It is not set while the file has a mistake.
    std::set<std::int64_t> run_clients;  // These are the pids of the `rmgr run` that are alive.

    // The next three end with the broker.
    std::optional<std::string> address;
    std::string key;
    std::map<std::int64_t, JobId> watched_run_clients;

private:
    Dice* dice_;
};

}  // namespace rmgr::sim
